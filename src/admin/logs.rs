//! What only leaders know: offsets and sizes, and purging.

use super::describe::DescribeOptions;
use super::retry::{Stakes, advance, applied};
use super::{Changed, Job};
use crate::error;
use crate::model::error::{only, spread};
use crate::model::moves::PartitionRef;
use crate::model::topic::{Offsets, Topic};
use crate::model::{BrokerId, Code, Error, Outcome, Result, TopicId, TopicName};
use crate::route::direct::{Edge, Node, Peers};
use crate::route::{Detail, Scope};
use futures::future::join_all;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

#[derive(Clone, Copy, Default)]
pub struct LogDetails {
    pub offsets: bool,
    pub sizes: bool,
}

type Answers<T> = HashMap<PartitionRef, Result<T>>;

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
    async fn leading_peers(&self, topics: &[Topic]) -> Result<Peers> {
        if topics.iter().flat_map(|topic| &topic.partitions).all(|partition| partition.leader.is_none()) {
            return Ok(Peers::new());
        }
        self.route.peers(&*self.route.cluster().await?).await
    }

    pub(super) async fn purge(
        &self,
        name: &TopicName,
        expected_id: Option<TopicId>,
        dry_run: bool,
    ) -> Result<Changed<Topic>> {
        self.permit(dry_run)?;
        name.refuse_internal("purged")?;
        let with_offsets =
            DescribeOptions { logs: LogDetails { offsets: true, sizes: false }, ..DescribeOptions::default() };
        let before = self.describe_with(name, &with_offsets).await?;
        before.expect_id(expected_id)?;
        let settings = self.settings_if_readable(name, Scope::Keys(&["cleanup.policy"])).await?;
        if settings
            .as_ref()
            .and_then(|settings| settings.effective("cleanup.policy"))
            .is_some_and(|policy| !policy.contains("delete"))
        {
            return Err(compacted(name));
        }
        if let Some(offline) = before.partitions.iter().find(|partition| partition.leader.is_none()) {
            let (id, replicas) = (offline.id, &offline.replicas);
            return Err(error!(
                ClusterError,
                "Partition {name}-{id} has no leader, so nothing was purged. Start one of brokers {replicas:?}."
            )
            .topic(name));
        }
        if dry_run {
            return Ok(Changed { value: before, dry_run });
        }
        self.one(Stakes::Write, || self.try_purge(&before)).await.map_err(|error| error.topic(name))?;
        Ok(Changed { value: self.describe_with(name, &with_offsets).await.map_err(applied)?, dry_run })
    }

    /// Drops what `before` held and no more, so that a resend cannot take newer records, nor a namesake's.
    async fn try_purge(&self, before: &Topic) -> Result<()> {
        let name = &before.name;
        let now = only(self.route.topics(vec![name.clone()], Detail::State).await)?;
        let mut now =
            [now.filter(|now| now.incarnation() == before.incarnation()).ok_or_else(|| Error::not_found(name))?];
        now[0].partitions.truncate(before.partitions.len());
        let end = |at: &PartitionRef| {
            before.partition(at.partition).and_then(|p| p.offsets.flatten()).map_or(0, |offsets| offsets.latest)
        };
        let drop_records = |node: Arc<Node>, partitions: Vec<PartitionRef>| async move {
            let ends: Vec<_> = partitions.iter().map(|at| (at.clone(), end(at))).collect();
            spread(ends.len(), node.drop_records(&ends).await)
        };
        let answers = ask_leaders(&self.leading_peers(&now).await?, &now, drop_records).await;
        let some_dropped =
            answers.values().any(|answer| answer.as_ref().err().is_none_or(|error| error.outcome == Outcome::Unknown));
        let failure = match answers.values().find_map(|answer| answer.as_ref().err()) {
            Some(error) if error.code == Code::PolicyViolation => compacted(name),
            Some(error) => error.clone(),
            None if answers.len() < before.partitions.len() => {
                Error::pending(format!("A partition of '{name}' has no leader."))
            }
            None => return Ok(()),
        };
        Err(if some_dropped { failure.outcome(Outcome::Unknown) } else { failure })
    }
}

fn compacted(name: &TopicName) -> Error {
    error!(
        PolicyViolation,
        "Topic '{name}' is compacted, and Kafka only drops records where cleanup.policy includes delete. Set it to \
         compact,delete (with retention.ms -1), purge, and set it back; or delete the topic and create it again."
    )
    .topic(name)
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
async fn ask_leaders<T, F>(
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
