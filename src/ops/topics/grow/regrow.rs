//! Keeping a growth from being lost, through brokers in ZooKeeper mode.
//!
//! There a broker grows a topic by reading and replacing its whole znode, so of two growths at once the smaller can be
//! written last. If the controller has seen the larger, its partitions take writes until the next controller drops
//! them. Metadata cannot show that, but a broker validates a growth against the znode.

use crate::bail;
use crate::engine::{Change, Context, Verdict, WarningCode, Writer};
use crate::model::attempt::single;
use crate::model::topic::Topic;
use crate::model::{Assignment, Attempt, Code, Error, Result, Setback, TopicName};
use crate::ops::configs::patch::MOST_SENDS;
use crate::ops::configs::shown::pause_for_rivals;
use crate::route::Growth;
use async_trait::async_trait;
use std::time::Duration;
use tokio::time::Instant;

enum Finding {
    Stored,
    /// Holds the reason.
    Unchecked(String),
    SentAgain,
    Refused(Error),
}

/// Returns once the znode has all the partitions that were asked for and all that are running, or with a warning if
/// that cannot be checked.
pub async fn keep_growth(context: &Context, growth: &Growth, mut send_time: Duration) -> Result<()> {
    let name = &growth.topic.name;
    let mut obstacle = String::new();
    for _ in 0..MOST_SENDS {
        outwait_rivals(context, name, pause_for_rivals(send_time)).await?;
        let started = Instant::now();
        match context.write(RestorePartitions { growth }).await? {
            Finding::Stored => return Ok(()),
            Finding::Unchecked(reason) => {
                let message = format!("Could not check that ZooKeeper has kept the new partitions. {reason}");
                context.warn(WarningCode::CheckSkipped, Some(name), message);
                return Ok(());
            }
            Finding::SentAgain => obstacle = "Another client keeps overwriting them.".to_owned(),
            Finding::Refused(error) => obstacle = error.to_string(),
        }
        send_time = started.elapsed();
    }
    bail!(Timeout, "ZooKeeper may lack partitions of '{name}' that were sent {MOST_SENDS} more times. {obstacle}")
}

async fn outwait_rivals(context: &Context, name: &TopicName, pause: Duration) -> Result<()> {
    let reason = format!("'{name}' has grown, but a growth from another client may still overwrite that.");
    context.within_deadline(&reason, tokio::time::sleep(pause)).await?;
    context.deadline().note_progress();
    Ok(())
}

struct RestorePartitions<'a> {
    growth: &'a Growth,
}

#[async_trait]
impl Change for RestorePartitions<'_> {
    type Write = Growth;
    type Output = Finding;

    async fn judge(&mut self, context: &Context) -> Attempt<Verdict<Growth, Finding>> {
        match try_missing(context, self.growth).await {
            Ok(Some(rest)) => Ok(Verdict::Write(rest)),
            Ok(None) => Ok(Verdict::Done(Finding::Stored)),
            Err(Setback::Failed(error)) => Ok(Verdict::Done(Finding::Unchecked(error.to_string()))),
            Err(setback) => Err(setback),
        }
    }

    async fn send(&mut self, writer: Writer<'_>, rest: Growth) -> Attempt<Finding> {
        match single(writer.grow(vec![rest]).await) {
            Ok(()) => Ok(Finding::SentAgain),
            // The znode has changed since it was counted, or a replica's broker is down. Either may pass.
            Err(setback) if setback.has_code(Code::InvalidPartitions) || setback.has_code(Code::InvalidAssignment) => {
                Ok(Finding::Refused(setback.into_error()))
            }
            Err(setback) => Err(setback),
        }
    }
}

/// The growth that the znode needs next. Partitions that are running come first, on the brokers that they have, since
/// the controller would not move them.
async fn try_missing(context: &Context, growth: &Growth) -> Attempt<Option<Growth>> {
    let wanted = try_running(context, &growth.topic).await?.partitions.len().max(growth.total);
    let stored = try_count_stored(context, growth, wanted).await?;
    if stored == wanted {
        return Ok(None);
    }
    // Counting has taken several round trips, and may have counted a namesake.
    let running = try_running(context, &growth.topic).await?.partitions;
    let topic = growth.topic.clone();
    if stored < running.len() {
        let replicas = running[stored..].iter().map(|partition| partition.replicas.clone()).collect();
        return Ok(Some(Growth { topic, total: running.len(), assignment: Some(replicas) }));
    }
    if stored < growth.total {
        let added = stored - topic.partitions.len();
        let assignment = growth.assignment.as_ref().map(|lists| lists[added..].to_vec());
        return Ok(Some(Growth { topic, total: growth.total, assignment }));
    }
    Ok(None)
}

/// This very topic, as the controller shows it: any other broker may lag behind the one that takes the growth.
async fn try_running(context: &Context, before: &Topic) -> Attempt<Topic> {
    let name = &before.name;
    let cluster = context.route().cluster().await?;
    let brokers = context.route().brokers(&cluster).await?;
    let Some(controller) = cluster.controller.and_then(|id| brokers.get(&id)) else {
        return Err(Setback::no_controller());
    };
    let now = single(controller.topics(vec![name.clone()]).await)?.ok_or_else(|| Error::not_found(name))?;
    before.expect_same(&now)?;
    // Before Kafka 2.8 there are no ids, and only the old partitions' replicas can give a namesake away.
    let has_old_layout =
        before.partitions.iter().all(|old| now.partition(old.id).is_some_and(|now| now.replicas == old.replicas));
    if before.id.is_none() && !has_old_layout {
        bail!(TopicNotFound, "Topic '{name}' has been moved or replaced.");
    }
    Ok(now)
}

/// How many partitions the znode has, up to `most`: a binary search over the totals that a broker would accept. It
/// takes one request if the znode has that many.
async fn try_count_stored(context: &Context, growth: &Growth, mut most: usize) -> Attempt<usize> {
    let mut least = growth.topic.partitions.len();
    let mut total = most;
    while least < most {
        let probe = Growth { topic: growth.topic.clone(), total, assignment: None };
        match single(context.validator().grow(vec![probe]).await) {
            Ok(()) => most = total - 1,
            Err(setback) if setback.has_code(Code::InvalidPartitions) => least = total,
            Err(setback) => return Err(setback),
        }
        total = (least + most).div_ceil(2);
    }
    Ok(least)
}

/// A broker accepts both of two growths at once, and the controller starts the one that it sees first.
pub fn check_placed(grown: &Topic, first_new: usize, assignment: &Assignment) -> Result<()> {
    for (partition, asked) in grown.partitions.iter().skip(first_new).zip(assignment) {
        if partition.replicas != *asked {
            bail!(
                InvalidPartitions,
                "Another client grew '{}' too, and partition {} runs on other brokers than you named: {:?}.",
                grown.name,
                partition.id,
                partition.replicas
            );
        }
    }
    Ok(())
}
