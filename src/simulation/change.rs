//! One item of a write, by a call or by the operator, and how it reaches the cluster.

use crate::model::attempt::single;
use crate::model::config::Resource;
use crate::model::moves::{Move, PartitionRef};
use crate::model::topic::Topic;
use crate::model::{Attempt, BrokerId, TopicName};
use crate::route::memory::{MemoryCluster, MemoryRoute, Records};
use crate::route::{ConfigChange, Created, Cut, Growth, Mode, NewTopic, Reads, Writes};
use futures::FutureExt;
use std::sync::Arc;

/// With the rates that calls and the operator set, a move of a few appends takes about a second.
const RECORD_BYTES: i64 = 100;

#[derive(Clone)]
pub enum Change {
    Create(NewTopic),
    Patch(ConfigChange),
    Grow(Growth),
    Delete(Topic),
    Move(Move),
    Cancel(PartitionRef),
    Elect(PartitionRef),
    DropRecords { leader: BrokerId, cut: Cut },
    Append { at: PartitionRef, records: i64, timestamp: i64 },
    StopBroker(BrokerId),
    StartBroker(BrokerId),
}

/// What the cluster says of a change that it accepts. Most kinds use neither field.
#[derive(Default)]
pub struct Receipt {
    pub created: Created,
    pub is_elected: bool,
}

impl Change {
    pub fn resource(&self) -> Resource {
        let topic = match self {
            Self::Patch(change) => return change.resource.clone(),
            Self::StopBroker(id) | Self::StartBroker(id) => return Resource::Broker(*id),
            Self::Create(topic) => &topic.name,
            Self::Grow(Growth { topic, .. }) | Self::Delete(topic) => &topic.name,
            Self::Move(step) => &step.topic,
            Self::Cancel(at) | Self::Elect(at) | Self::Append { at, .. } => &at.topic,
            Self::DropRecords { cut, .. } => &cut.at.topic,
        };
        Resource::Topic(topic.clone())
    }

    pub fn topic(&self) -> Option<TopicName> {
        self.resource().topic().cloned()
    }

    /// The partition whose log it changes.
    pub fn log(&self) -> Option<&PartitionRef> {
        match self {
            Self::Append { at, .. } | Self::DropRecords { cut: Cut { at, .. }, .. } => Some(at),
            _ => None,
        }
    }

    /// No time passes and no other task runs, so the truth before and after it differs by this change alone.
    pub fn serve(&self, cluster: &Arc<MemoryCluster>, mode: Mode) -> Attempt<Receipt> {
        self.clone().send(cluster, mode).now_or_never().expect("a memory cluster answers at once")
    }

    async fn send(self, cluster: &Arc<MemoryCluster>, mode: Mode) -> Attempt<Receipt> {
        let route = MemoryRoute::new(cluster.clone(), None);
        let mut receipt = Receipt::default();
        match self {
            Self::Create(topic) => receipt.created = single(route.create(vec![topic], mode).await)?,
            Self::Patch(change) => single(route.patch(vec![change], mode).await)?,
            Self::Grow(growth) => single(route.grow(vec![growth], mode).await)?,
            Self::Delete(topic) => single(route.delete(vec![topic], mode).await)?,
            Self::Move(step) => single(route.start_moves(vec![step], mode).await)?,
            Self::Cancel(at) => single(route.cancel_moves(vec![at]).await)?,
            Self::Elect(at) => receipt.is_elected = single(route.elect(vec![at]).await)?,
            Self::DropRecords { leader, cut } => {
                single(route.drop_records(&*route.cluster().await?, leader, vec![cut]).await)?;
            }
            Self::Append { at, records: count, timestamp } => {
                cluster.append(&at, Records { count, bytes: count * RECORD_BYTES, timestamp })?
            }
            Self::StopBroker(id) => cluster.stop_broker(id)?,
            Self::StartBroker(id) => cluster.start_broker(id)?,
        }
        Ok(receipt)
    }
}
