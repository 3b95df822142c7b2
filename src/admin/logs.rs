//! What only leaders know: offsets and sizes.

use super::Job;
use super::legacy::{Edge, Node, Peers};
use super::retry::{Stakes, advance};
use crate::model::error::spread;
use crate::model::moves::PartitionRef;
use crate::model::topic::{Offsets, Topic};
use crate::model::{BrokerId, Error, Result};
use crate::route::Detail;
use futures::future::join_all;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Copy, Default)]
pub struct LogDetails {
    pub offsets: bool,
    pub sizes: bool,
}

pub type Answers<T> = BTreeMap<PartitionRef, Result<T>>;

impl Job<'_> {
    pub(super) async fn add_log_details(&self, topics: Vec<Topic>, wanted: LogDetails) -> Result<Vec<Topic>> {
        if !wanted.offsets && !wanted.sizes {
            return Ok(topics);
        }
        let attempt = |topics: Vec<Topic>| async move {
            let current = self.with_current_leaders(topics).await;
            advance(current, |topics| async move { spread(topics.len(), self.try_log_details(topics, wanted).await) })
                .await
        };
        self.each(&topics, Stakes::Read, attempt).await.into_iter().collect()
    }

    /// Leaders may have changed since the last attempt. A topic that has gone keeps its description, with no leaders.
    async fn with_current_leaders(&self, topics: Vec<Topic>) -> Vec<Result<Topic>> {
        let current = self.route.topics(topics.iter().map(|topic| topic.name.clone()).collect(), Detail::State).await;
        let update = |(mut topic, current): (Topic, Result<Option<Topic>>)| {
            let current = if topic.partitions.is_empty() { None } else { current? };
            for partition in &mut topic.partitions {
                partition.leader = current.as_ref().and_then(|current| current.partition(partition.id)?.leader);
            }
            Ok(topic)
        };
        topics.into_iter().zip(current).map(update).collect()
    }

    async fn try_log_details(&self, topics: Vec<Topic>, wanted: LogDetails) -> Result<Vec<Result<Topic>>> {
        let peers = self.leading_peers(&topics).await?;
        let asked = |is_wanted: bool| if is_wanted { &topics[..] } else { &[] };
        let (mut offsets, mut sizes) = tokio::join!(
            ask_leaders(&peers, asked(wanted.offsets), offsets),
            ask_leaders(&peers, asked(wanted.sizes), |node, partitions| async move {
                spread(partitions.len(), node.sizes(&partitions).await)
            }),
        );
        let fill = |mut topic: Topic| {
            for partition in &mut topic.partitions {
                let at = PartitionRef::new(&topic.name, partition.id);
                partition.offsets = wanted.offsets.then_some(offsets.remove(&at).transpose()?);
                partition.size_bytes = wanted.sizes.then_some(sizes.remove(&at).transpose()?);
            }
            Ok(topic)
        };
        Ok(topics.into_iter().map(fill).collect())
    }

    /// With no leader to ask, no broker has to be up.
    pub(super) async fn leading_peers(&self, topics: &[Topic]) -> Result<Peers> {
        if topics.iter().flat_map(|topic| &topic.partitions).all(|partition| partition.leader.is_none()) {
            return Ok(Peers::new());
        }
        self.route.peers(&*self.route.cluster().await?).await
    }
}

async fn offsets(node: Arc<Node>, partitions: Vec<PartitionRef>) -> Vec<Result<Offsets>> {
    let (earliest, latest) =
        tokio::join!(node.offsets(&partitions, Edge::Earliest), node.offsets(&partitions, Edge::Latest));
    earliest
        .into_iter()
        .zip(latest)
        .map(|(earliest, latest)| Ok(Offsets { earliest: earliest?, latest: latest? }))
        .collect()
}

/// One request to each leader. A partition without a leader gets no answer.
pub async fn ask_leaders<T, F>(
    peers: &Peers,
    topics: &[Topic],
    ask: impl Fn(Arc<Node>, Vec<PartitionRef>) -> F,
) -> Answers<T>
where
    F: Future<Output = Vec<Result<T>>>,
{
    let mut led = BTreeMap::<BrokerId, Vec<PartitionRef>>::new();
    for topic in topics {
        for (leader, id) in topic.partitions.iter().filter_map(|partition| Some((partition.leader?, partition.id))) {
            led.entry(leader).or_default().push(PartitionRef::new(&topic.name, id));
        }
    }
    let mut asking = Vec::new();
    for (leader, partitions) in led {
        let question = peers.get(&leader).map(|node| ask(node.clone(), partitions.clone()));
        asking.push(async move {
            let answers = match question {
                Some(question) => question.await,
                None => spread(partitions.len(), Err(Error::pending(format!("Broker {leader} cannot be reached.")))),
            };
            partitions.into_iter().zip(answers).collect::<Vec<_>>()
        });
    }
    join_all(asking).await.into_iter().flatten().collect()
}
