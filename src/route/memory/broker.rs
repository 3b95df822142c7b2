//! One broker of a memory cluster. It answers from its own copy of the metadata, which may be behind.

use super::metadata::{Metadata, TopicState};
use super::{Log, MemoryCluster, configs};
use crate::brokers::kafka_error::{self, Kafka};
use crate::brokers::{Broker, Edge, Search};
use crate::error;
use crate::model::address::Address;
use crate::model::attempt::per_item;
use crate::model::config::{Settings, SettingsQuery};
use crate::model::disk::{Disk, LogDirectory, Volume};
use crate::model::error::Fault;
use crate::model::moves::PartitionRef;
use crate::model::topic::Topic;
use crate::model::usage::{Group, GroupDetail, Stamp};
use crate::model::{Attempt, BrokerId, Error, Setback, TopicName};
use crate::route::Cut;
use async_trait::async_trait;
use std::collections::BTreeMap;
use std::sync::Arc;

const DISK_BYTES: i64 = 1 << 40;

pub struct MemoryBroker {
    cluster: Arc<MemoryCluster>,
    id: BrokerId,
    address: Address,
}

impl MemoryBroker {
    pub fn new(cluster: &Arc<MemoryCluster>, id: BrokerId) -> Self {
        Self { cluster: cluster.clone(), id, address: cluster.broker_address(id) }
    }

    pub fn metadata(&self) -> Attempt<Arc<Metadata>> {
        self.cluster.state().seen_by(self.id).ok_or_else(|| {
            let error = error!(ConnectionFailed, "Broker {} of the MemoryCluster is stopped.", self.id);
            Setback::Retry(error.fault(Fault::Refused))
        })
    }

    pub fn drop_records(&self, cuts: &[Cut]) -> Vec<Attempt<()>> {
        self.answer_each(cuts, |metadata, cut| self.drop_before(metadata, cut))
    }

    fn drop_before(&self, metadata: &Metadata, Cut { at, before }: &Cut) -> Attempt<()> {
        let topic = self.led_topic(metadata, at)?;
        let policy = configs::in_force(&topic.config, "cleanup.policy");
        if !policy.is_empty() && !policy.contains("delete") {
            return Err(self.refusal(Kafka::PolicyViolation, at));
        }
        let mut state = self.cluster.state();
        if *before > state.logs.get(topic.id, at.partition).high_watermark {
            return Err(self.refusal(Kafka::OffsetOutOfRange, at));
        }
        state.logs.drop_before(topic.id, at.partition, *before);
        Ok(())
    }

    fn answer_each<I, T>(&self, items: &[I], answer: impl Fn(&Metadata, &I) -> Attempt<T>) -> Vec<Attempt<T>> {
        let answers = self.metadata().map(|metadata| items.iter().map(|item| answer(&metadata, item)).collect());
        per_item(items.len(), answers)
    }

    /// The topic of a partition of which this broker believes that it has a replica.
    fn held_topic<'m>(&self, metadata: &'m Metadata, at: &PartitionRef) -> Attempt<&'m TopicState> {
        let Some(partition) = metadata.partition(at) else {
            return Err(Setback::not_yet(format!("{} does not know {at} yet.", self.address)));
        };
        if !partition.replicas.contains(&self.id) {
            return Err(self.refusal(Kafka::NotLeaderOrFollower, at));
        }
        Ok(&metadata.topics[&at.topic])
    }

    /// The topic of a partition of which this broker believes that it is the leader.
    fn led_topic<'m>(&self, metadata: &'m Metadata, at: &PartitionRef) -> Attempt<&'m TopicState> {
        let topic = self.held_topic(metadata, at)?;
        if metadata.partition(at).and_then(|partition| partition.leader) != Some(self.id) {
            return Err(self.refusal(Kafka::NotLeaderOrFollower, at));
        }
        Ok(topic)
    }

    fn offset(&self, metadata: &Metadata, at: &PartitionRef, edge: Edge) -> Attempt<i64> {
        Ok(match edge {
            Edge::Earliest => self.log(self.led_topic(metadata, at)?, at).start,
            Edge::Latest => self.log(self.led_topic(metadata, at)?, at).high_watermark,
            Edge::LogEnd => self.log(self.held_topic(metadata, at)?, at).end,
        })
    }

    fn log(&self, topic: &TopicState, at: &PartitionRef) -> Log {
        self.cluster.log(topic.id, at.partition)
    }

    fn held_bytes(&self, topic: &TopicState, at: &PartitionRef) -> i64 {
        let state = self.cluster.state();
        (state.logs.get(topic.id, at.partition).bytes - state.bytes_behind(at, self.id)).max(0)
    }

    fn refusal(&self, kafka: Kafka, at: &PartitionRef) -> Setback {
        kafka_error::setback(kafka, "", &format!("partition {at} at {}", self.address)).topic(&at.topic)
    }
}

#[async_trait]
impl Broker for MemoryBroker {
    fn address(&self) -> &Address {
        &self.address
    }

    fn may_be_hidden(&self) -> bool {
        false
    }

    fn keeps_replica_order(&self) -> bool {
        true
    }

    async fn topics(&self, names: Vec<TopicName>) -> Vec<Attempt<Option<Topic>>> {
        self.answer_each(&names, |metadata, name| Ok(metadata.describe(name)))
    }

    async fn settings(&self, queries: Vec<SettingsQuery>) -> Vec<Attempt<Settings>> {
        self.answer_each(&queries, configs::describe)
    }

    async fn offsets(&self, partitions: &[PartitionRef], edge: Edge) -> Vec<Attempt<i64>> {
        self.answer_each(partitions, |metadata, at| self.offset(metadata, at, edge))
    }

    async fn stamps(&self, partitions: &[PartitionRef], search: Search) -> Vec<Attempt<Option<Stamp>>> {
        self.answer_each(partitions, |metadata, at| {
            let topic = self.held_topic(metadata, at)?;
            Ok(self.cluster.state().logs.find(topic.id, at.partition, search))
        })
    }

    async fn confirm_leadership(&self, partitions: &[PartitionRef]) -> Vec<Attempt<()>> {
        self.answer_each(partitions, |metadata, at| self.led_topic(metadata, at).map(drop))
    }

    async fn sizes(&self, partitions: &[PartitionRef]) -> Vec<Attempt<i64>> {
        // Kafka just leaves out the logs that it lacks.
        let no_log = |at: &PartitionRef| Setback::not_yet(format!("{} has no log for {at}.", self.address));
        self.answer_each(partitions, |metadata, at| {
            Ok(self.held_bytes(self.held_topic(metadata, at).map_err(|_| no_log(at))?, at))
        })
    }

    async fn disk(&self) -> Attempt<Disk> {
        let metadata = self.metadata()?;
        let held = metadata.partitions().filter(|(_, partition)| partition.replicas.contains(&self.id));
        let logs = held.map(|(at, _)| (at.clone(), self.held_bytes(&metadata.topics[&at.topic], &at))).collect();
        let mut directory = LogDirectory { logs, ..LogDirectory::default() };
        let free_bytes = (DISK_BYTES - directory.used_bytes()).max(0);
        directory.volume = Some(Volume { total_bytes: DISK_BYTES, free_bytes });
        Ok(Disk { directories: vec![directory], failed_directories: 0 })
    }

    async fn groups(&self, _: GroupDetail) -> Attempt<Vec<Group>> {
        self.metadata()?;
        let state = self.cluster.state();
        let is_coordinator = state.metadata.running().next() == Some(self.id);
        Ok(if is_coordinator { state.groups.values().cloned().collect() } else { Vec::new() })
    }

    async fn caps_min_isr(&self) -> Attempt<bool> {
        self.metadata().map(|_| true)
    }

    async fn refusal_of_purges(&self) -> Attempt<Option<Error>> {
        self.metadata().map(|_| None)
    }

    /// There are no ACLs, so everything is allowed.
    async fn may_delete(&self, names: &[TopicName]) -> Attempt<BTreeMap<TopicName, bool>> {
        self.metadata().map(|_| names.iter().map(|name| (name.clone(), true)).collect())
    }

    async fn may_alter_cluster(&self) -> Attempt<Option<bool>> {
        self.metadata().map(|_| Some(true))
    }

    async fn registered_brokers(&self) -> Attempt<Vec<BrokerId>> {
        Ok(self.metadata()?.brokers.keys().copied().collect())
    }
}
