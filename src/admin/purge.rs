//! Dropping a topic's records.
//!
//! Kafka drops records only up to the high watermark, and a record that was acknowledged with `acks=1` can be beyond
//! it. So the end of each log is noted first, and what is beyond the watermark is dropped once that has caught up.

use super::describe::DescribeOptions;
use super::legacy::{Edge, Node};
use super::logs::{Answers, LogDetails, ask_leaders};
use super::retry::{Stakes, Verdict};
use super::{Changed, Job};
use crate::error;
use crate::model::config::Scope;
use crate::model::error::{listing, only, spread};
use crate::model::moves::PartitionRef;
use crate::model::topic::Topic;
use crate::model::{Code, Error, Outcome, Result, TopicId, TopicName};
use crate::route::Detail;
use std::collections::BTreeMap;
use std::sync::Arc;

/// An offset for each partition.
type Offsets = BTreeMap<PartitionRef, i64>;

impl Job<'_> {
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
        self.check_purgeable(&before).await?;
        if dry_run {
            self.rehearse_purge(name).await?;
            return Ok(Changed { value: before, dry_run });
        }
        self.drop_all(&before).await.map_err(|error| error.topic(name))?;
        Ok(Changed { value: self.describe_with(name, &with_offsets).await?, dry_run })
    }

    async fn check_purgeable(&self, topic: &Topic) -> Result<()> {
        let name = &topic.name;
        topic.refuse_internal("purged")?;
        let settings = self.settings_if_readable(name, Scope::Keys(&["cleanup.policy"])).await?;
        if settings
            .as_ref()
            .and_then(|settings| settings.effective("cleanup.policy"))
            .is_some_and(|policy| !policy.contains("delete"))
        {
            return Err(compacted(name));
        }
        if let Some(offline) = topic.partitions.iter().find(|partition| partition.leader.is_none()) {
            let (id, replicas) = (offline.id, &offline.replicas);
            return Err(error!(
                ClusterError,
                "Partition {name}-{id} has no leader, so nothing was purged. Start one of brokers {replicas:?}."
            )
            .topic(name));
        }
        Ok(())
    }

    async fn drop_all(&self, topic: &Topic) -> Result<()> {
        let ends = self.read(|| self.try_offsets(topic, Edge::LogEnd)).await?;
        let watermark =
            |at: &PartitionRef| topic.partition(at.partition).and_then(|p| p.offsets.flatten()).map_or(0, |o| o.latest);
        let watermarks: Offsets = ends.keys().map(|at| (at.clone(), watermark(at))).collect();
        // What can go now goes now, since the watermark of a partition that is short of replicas may never move.
        self.drop_before(topic, &watermarks).await?;
        if ends != watermarks {
            let replicated = self.read(|| self.try_replicated(topic, &ends)).await?;
            self.drop_before(topic, &replicated).await?;
        }
        Ok(())
    }

    /// `ends`, once the watermarks have reached them. A new leader may have cut a log short meanwhile.
    async fn try_replicated(&self, topic: &Topic, ends: &Offsets) -> Result<Offsets> {
        let (watermarks, log_ends) =
            tokio::try_join!(self.try_offsets(topic, Edge::Latest), self.try_offsets(topic, Edge::LogEnd))?;
        let ends: Offsets = ends.iter().map(|(at, end)| (at.clone(), log_ends[at].min(*end))).collect();
        let behind = ends.iter().filter(|(at, end)| watermarks[*at] < **end);
        let left: Vec<String> = behind.map(|(at, end)| format!("{} of {at}", end - watermarks[at])).take(20).collect();
        if left.is_empty() {
            return Ok(ends);
        }
        Err(Error::pending(format!(
            "The newest records are left, since Kafka drops only those that are replicated: {}. Purge again when \
             enough replicas are in sync.",
            listing(left)
        )))
    }

    async fn try_offsets(&self, topic: &Topic, edge: Edge) -> Result<Offsets> {
        let now = [self.try_same_topic(topic).await?];
        let ask = |node: Arc<Node>, partitions: Vec<PartitionRef>| async move { node.offsets(&partitions, edge).await };
        let answers = ask_leaders(&self.leading_peers(&now).await?, &now, ask).await;
        check_all_led(topic, &answers)?;
        answers.into_iter().map(|(at, offset)| Ok((at, offset?))).collect()
    }

    /// The topic with its present leaders, and without partitions that were added since.
    async fn try_same_topic(&self, topic: &Topic) -> Result<Topic> {
        let now = only(self.route.topics(vec![topic.name.clone()], Detail::State).await)?;
        let mut now = now.ok_or_else(|| Error::not_found(&topic.name))?;
        topic.expect_same(&now)?;
        now.partitions.truncate(topic.partitions.len());
        Ok(now)
    }

    /// Fixed offsets, so that a resend cannot take newer records, nor a namesake's.
    async fn drop_before(&self, topic: &Topic, offsets: &Offsets) -> Result<()> {
        let judge = || async { Ok(Verdict::Write(self.try_same_topic(topic).await?)) };
        self.one_judged(Stakes::Write, judge, |now| self.try_drop(topic, now, offsets)).await
    }

    async fn try_drop(&self, topic: &Topic, now: Topic, offsets: &Offsets) -> Result<()> {
        let drop_records = |node: Arc<Node>, partitions: Vec<PartitionRef>| async move {
            let ends: Vec<_> = partitions.iter().map(|at| (at.clone(), offsets[at])).collect();
            spread(ends.len(), node.drop_records(&ends).await)
        };
        let now = [now];
        let answers = ask_leaders(&self.leading_peers(&now).await?, &now, drop_records).await;
        let some_dropped =
            answers.values().any(|answer| answer.as_ref().err().is_none_or(|error| error.outcome == Outcome::Unknown));
        let result = match answers.values().find_map(|answer| answer.as_ref().err()) {
            Some(error) if error.code == Code::PolicyViolation => Err(compacted(&topic.name)),
            Some(error) => Err(error.clone()),
            None => check_all_led(topic, &answers),
        };
        result.map_err(|failure| if some_dropped { failure.outcome(Outcome::Unknown) } else { failure })
    }
}

fn check_all_led<T>(topic: &Topic, answers: &Answers<T>) -> Result<()> {
    if answers.len() < topic.partitions.len() {
        return Err(Error::pending(format!("A partition of '{}' has no leader.", topic.name)));
    }
    Ok(())
}

fn compacted(name: &TopicName) -> Error {
    error!(
        PolicyViolation,
        "Topic '{name}' is compacted, and Kafka only drops records where cleanup.policy includes delete. Set it to \
         compact,delete (with retention.ms -1), purge, and set it back; or delete the topic and create it again."
    )
    .topic(name)
}
