//! Keeping a growth from being lost, through brokers in ZooKeeper mode.
//!
//! There a broker grows a topic by reading and replacing its whole znode, so of two growths at once the smaller can be
//! written last. If the controller has seen the larger, its partitions take writes until the next controller drops
//! them. Metadata cannot show that, but a broker validates a growth against the znode.

use super::Job;
use super::call::Concern;
use super::patch::{MOST_SENDS, pause_for_rivals};
use super::retry::{Stakes, Verdict};
use crate::bail;
use crate::model::error::only;
use crate::model::topic::Topic;
use crate::model::{Assignment, Code, Error, Result, TopicName};
use crate::route::Growth;
use std::time::Duration;
use tokio::time::Instant;

enum Finding {
    Stored,
    /// Holds the reason.
    Unchecked(String),
    SentAgain,
    Refused(Error),
}

impl Job<'_> {
    /// Returns once the znode has all the partitions that were asked for and all that are running, or with a warning
    /// if that cannot be checked.
    pub(super) async fn keep_growth(&self, growth: &Growth, mut send_time: Duration) -> Result<()> {
        let name = &growth.topic.name;
        let mut obstacle = String::new();
        for _ in 0..MOST_SENDS {
            self.outwait_rivals(name, pause_for_rivals(send_time)).await?;
            let started = Instant::now();
            match self.one_judged(Stakes::Write, || self.judge_znode(growth), |rest| self.try_regrow(rest)).await? {
                Finding::Stored => return Ok(()),
                Finding::Unchecked(reason) => {
                    let message = format!("Could not check that ZooKeeper has kept the new partitions. {reason}");
                    self.call.warn(Concern::CheckSkipped, Some(name), message);
                    return Ok(());
                }
                Finding::SentAgain => obstacle = "Another client keeps overwriting them.".to_owned(),
                Finding::Refused(error) => obstacle = error.to_string(),
            }
            send_time = started.elapsed();
        }
        bail!(Timeout, "ZooKeeper may lack partitions of '{name}' that were sent {MOST_SENDS} more times. {obstacle}")
    }

    async fn outwait_rivals(&self, name: &TopicName, pause: Duration) -> Result<()> {
        let since = Instant::now();
        self.read(|| async move {
            if since.elapsed() >= pause {
                return Ok(());
            }
            Err(Error::pending(format!(
                "'{name}' has grown, but a growth from another client may still overwrite that."
            )))
        })
        .await
    }

    async fn judge_znode(&self, growth: &Growth) -> Result<Verdict<Growth, Finding>> {
        match self.try_missing(growth).await {
            Ok(Some(rest)) => Ok(Verdict::Write(rest)),
            Ok(None) => Ok(Verdict::Done(Finding::Stored)),
            Err(error) if error.transient => Err(error),
            Err(error) => Ok(Verdict::Done(Finding::Unchecked(error.to_string()))),
        }
    }

    /// The growth that the znode needs next. Partitions that are running come first, on the brokers that they have,
    /// since the controller would not move them.
    async fn try_missing(&self, growth: &Growth) -> Result<Option<Growth>> {
        let wanted = self.try_running(&growth.topic).await?.partitions.len().max(growth.total);
        let stored = self.try_count_stored(growth, wanted).await?;
        if stored == wanted {
            return Ok(None);
        }
        // Counting has taken several round trips, and may have counted a namesake.
        let running = self.try_running(&growth.topic).await?.partitions;
        let (total, assignment) = if stored < running.len() {
            (running.len(), Some(running[stored..].iter().map(|partition| partition.replicas.clone()).collect()))
        } else if stored < growth.total {
            let added = stored - growth.topic.partitions.len();
            (growth.total, growth.assignment.as_ref().map(|lists| lists[added..].to_vec()))
        } else {
            return Ok(None);
        };
        Ok(Some(Growth { topic: growth.topic.clone(), total, assignment }))
    }

    /// This very topic, as the controller shows it: any other broker may lag behind the one that takes the growth.
    async fn try_running(&self, before: &Topic) -> Result<Topic> {
        let name = &before.name;
        let cluster = self.route.cluster().await?;
        let peers = self.route.peers(&cluster).await?;
        let controller = cluster.controller.and_then(|id| peers.get(&id));
        let controller = controller.ok_or_else(|| Error::pending("The cluster has no controller.".to_owned()))?;
        let now = only(controller.topics(vec![name.clone()]).await)?.ok_or_else(|| Error::not_found(name))?;
        before.expect_same(&now)?;
        // Before Kafka 2.8 there are no ids, and only the old partitions' replicas can give a namesake away.
        let has_old_layout =
            before.partitions.iter().all(|old| now.partition(old.id).is_some_and(|now| now.replicas == old.replicas));
        if before.id.is_none() && !has_old_layout {
            bail!(TopicNotFound, "Topic '{name}' has been moved or replaced.");
        }
        Ok(now)
    }

    /// How many partitions the znode has, up to `most`. It takes one request if it has that many.
    async fn try_count_stored(&self, growth: &Growth, mut most: usize) -> Result<usize> {
        let (mut least, mut total) = (growth.topic.partitions.len(), most);
        while least < most {
            match self.route.grow(&Growth { topic: growth.topic.clone(), total, assignment: None }, true).await {
                Ok(()) => most = total - 1,
                Err(error) if error.code == Code::InvalidPartitions => least = total,
                Err(error) => return Err(error),
            }
            total = (least + most).div_ceil(2);
        }
        Ok(least)
    }

    async fn try_regrow(&self, rest: Growth) -> Result<Finding> {
        match self.route.grow(&rest, false).await {
            // The znode has changed since it was counted, or a replica's broker is down. Either may pass.
            Err(error) if matches!(error.code, Code::InvalidPartitions | Code::InvalidAssignment) => {
                Ok(Finding::Refused(error))
            }
            result => result.map(|()| Finding::SentAgain),
        }
    }
}

/// A broker accepts both of two growths at once, and the controller starts the one that it sees first.
pub fn check_placed(grown: &Topic, first_new: usize, assignment: &Assignment) -> Result<()> {
    let mut pairs = grown.partitions.iter().skip(first_new).zip(assignment);
    if let Some((partition, _)) = pairs.find(|(partition, asked)| partition.replicas != **asked) {
        bail!(
            InvalidPartitions,
            "Another client grew '{}' too, and partition {} runs on other brokers than you named: {:?}.",
            grown.name,
            partition.id,
            partition.replicas
        );
    }
    Ok(())
}
