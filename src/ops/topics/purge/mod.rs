//! Dropping a topic's records: all of them, or with a trim the older ones.

mod drop;
mod options;
mod trim;

pub use options::PurgeOptions;

use super::describe::{DescribeOptions, describe_topic};
use super::permissions::DeletePermissions;
use crate::brokers::Edge;
use crate::engine::{Context, optional};
use crate::model::attempt::single;
use crate::model::config::Scope;
use crate::model::error::{listing, one_of_brokers};
use crate::model::moves::PartitionRef;
use crate::model::topic::Topic;
use crate::model::{Attempt, Code, Error, Result, Setback, TopicName};
use crate::ops::lookup::{logs, settings};
use crate::ops::usage::unused;
use drop::{DropRecords, Offsets};
use options::{OffsetsByPartition, Timestamp};
use serde::Serialize;
use std::slice;

const CLEANUP_POLICY: &str = "cleanup.policy";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Purged {
    #[serde(flatten)]
    topic: Topic,
    /// Only of a trim.
    #[serde(skip_serializing_if = "Option::is_none")]
    dropped_records: Option<i64>,
}

pub async fn purge_topic(context: &Context, name: &TopicName, options: &PurgeOptions) -> Result<Purged> {
    name.refuse_internal("purged")?;
    let with_offsets = DescribeOptions { offsets: true, ..DescribeOptions::default() };
    let topic = describe_topic(context, name, &with_offsets).await?;
    topic.expect_id(options.expected_id)?;
    check_purgeable(context, &topic, options).await?;
    let about_topic = |error: Error| error.topic(name);
    let cuts = cuts_of_trim(context, &topic, options).await.map_err(about_topic)?;
    let dropped_records = cuts.as_ref().map(|cuts| cuts.iter().map(|(at, cut)| cut - earliest_in(&topic, at)).sum());
    let if_unused = options.if_unused;
    if context.is_dry_run() {
        rehearse(context, name, if_unused).await?;
        return Ok(Purged { topic: as_cut(topic, &cuts.unwrap_or_default()), dropped_records });
    }
    let dropped = match &cuts {
        Some(cuts) => context.write(DropRecords { topic: &topic, before: cuts, if_unused }).await,
        None => drop_all(context, &topic, if_unused).await,
    };
    dropped.map_err(about_topic)?;
    Ok(Purged { topic: describe_topic(context, name, &with_offsets).await?, dropped_records })
}

/// Those that would drop something. `None` for a purge of every record.
async fn cuts_of_trim(context: &Context, topic: &Topic, options: &PurgeOptions) -> Result<Option<Offsets>> {
    let mut cuts = match (options.before, &options.before_offsets) {
        (Some(Timestamp(before)), _) => trim::at_time(context, topic, before).await?,
        (None, Some(OffsetsByPartition(offsets))) => trim::at_offsets(topic, offsets)?,
        (None, None) => return Ok(None),
    };
    cuts.retain(|at, cut| *cut > earliest_in(topic, at));
    Ok(Some(cuts))
}

fn earliest_in(topic: &Topic, at: &PartitionRef) -> i64 {
    topic.partition(at.partition).and_then(|partition| partition.offsets?).map_or(0, |offsets| offsets.earliest)
}

/// With the offsets that the cuts would leave.
fn as_cut(mut topic: Topic, cuts: &Offsets) -> Topic {
    for partition in &mut topic.partitions {
        if let Some(&cut) = cuts.get(&PartitionRef::new(&topic.name, partition.id))
            && let Some(Some(offsets)) = &mut partition.offsets
        {
            offsets.earliest = cut;
            offsets.latest = offsets.latest.max(cut);
        }
    }
    topic
}

async fn check_purgeable(context: &Context, topic: &Topic, options: &PurgeOptions) -> Result<()> {
    let name = &topic.name;
    topic.refuse_internal("purged")?;
    let settings = settings::if_readable(context, name, Scope::Keys(&[CLEANUP_POLICY])).await?.unwrap_or_default();
    if settings.effective(CLEANUP_POLICY).is_some_and(|policy| !policy.contains("delete")) {
        return Err(drop::compacted(name));
    }
    let mut concerned = topic.partitions.iter().filter(|partition| options.concerns(partition.id));
    if let Some(offline) = concerned.find(|partition| partition.leader.is_none()) {
        let (id, broker) = (offline.id, one_of_brokers(&offline.replicas));
        let message = format!("Partition {name}-{id} has no leader, so nothing was purged. Start {broker}.");
        return Err(Error::new(Code::ClusterError, message).topic(name));
    }
    Ok(())
}

async fn rehearse(context: &Context, name: &TopicName, if_unused: bool) -> Result<()> {
    if if_unused {
        context.read(|| async { single(unused::try_refuse_used(context, &[name]).await?) }).await?;
    }
    let refusal = optional::ask_any_broker(context, |broker| async move { broker.refusal_of_purges().await }).await;
    if let Some(refusal) = refusal.flatten() {
        return Err(refusal);
    }
    DeletePermissions::read(context, slice::from_ref(name)).await.check(context, name)
}

/// Kafka drops records only up to the high watermark, and a record that was acknowledged with `acks=1` can be beyond
/// it. So the end of each log is noted first, and what is beyond the watermark is dropped once that has caught up.
async fn drop_all(context: &Context, topic: &Topic, if_unused: bool) -> Result<()> {
    let ends = context.read(|| try_offsets(context, topic, Edge::LogEnd)).await?;
    let mut watermarks = Offsets::new();
    for partition in &topic.partitions {
        let watermark = partition.offsets.flatten().map_or(0, |offsets| offsets.latest);
        watermarks.insert(PartitionRef::new(&topic.name, partition.id), watermark);
    }
    // What can go now goes now, since the watermark of a partition that is short of replicas may never move.
    context.write(DropRecords { topic, before: &watermarks, if_unused }).await?;
    if ends != watermarks {
        let replicated = context.read(|| try_replicated(context, topic, &ends)).await?;
        context.write(DropRecords { topic, before: &replicated, if_unused }).await?;
    }
    Ok(())
}

/// `ends`, once the watermarks have reached them. A new leader may have cut a log short meanwhile.
async fn try_replicated(context: &Context, topic: &Topic, ends: &Offsets) -> Attempt<Offsets> {
    let (watermarks, log_ends) =
        tokio::try_join!(try_offsets(context, topic, Edge::Latest), try_offsets(context, topic, Edge::LogEnd))?;
    let ends: Offsets = ends.iter().map(|(at, end)| (at.clone(), log_ends[at].min(*end))).collect();
    let behind = ends.iter().filter(|(at, end)| watermarks[*at] < **end);
    let left: Vec<String> = behind.map(|(at, end)| format!("{} of {at}", end - watermarks[at])).take(20).collect();
    if left.is_empty() {
        return Ok(ends);
    }
    Err(Setback::not_yet(format!(
        "The newest records are left, since Kafka drops only those that are replicated: {}. Purge again when enough \
         replicas are in sync.",
        listing(left)
    )))
}

async fn try_offsets(context: &Context, topic: &Topic, edge: Edge) -> Attempt<Offsets> {
    let now = [drop::try_with_leaders(context, topic).await?];
    let brokers = logs::try_brokers_if_led(context, &now).await?;
    let answers =
        logs::ask_leaders(&brokers, &now, |broker, led| async move { broker.offsets(&led, edge).await }).await;
    answers.into_iter().map(|(at, offset)| Ok((at, offset?))).collect()
}
