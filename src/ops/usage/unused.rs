//! Whether nobody needs a topic. What cannot be found out is a failure here, and never a "no".

use super::groups;
use crate::brokers::{Broker, Edge};
use crate::engine::Context;
use crate::error;
use crate::model::error::{excerpt, listing};
use crate::model::moves::PartitionRef;
use crate::model::topic::Topic;
use crate::model::usage::{Group, GroupDetail};
use crate::model::{Attempt, Error, Result, TopicName};
use crate::ops::lookup::logs::{self, Answers};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

const MOST_GROUPS_NAMED: usize = 5;
const UNKNOWN: &str = "It is not known who reads the topic. ";

/// For `ifUnused`, just before a write: for each topic, `TOPIC_IN_USE` if a group has a member on it.
pub async fn try_refuse_used(context: &Context, names: &[&TopicName]) -> Attempt<Vec<Attempt<()>>> {
    let groups = groups::try_read(context, GroupDetail::Members).await.map_err(|setback| setback.prefixed(UNKNOWN))?;
    let doubt = groups.iter().find_map(groups::doubt_about).map(|setback| setback.prefixed(UNKNOWN));
    let mut readers = BTreeMap::<&TopicName, BTreeSet<&str>>::new();
    for group in &groups {
        for (name, _) in group.members_by_topic().into_iter().filter(|(_, members)| *members > 0) {
            readers.entry(name).or_default().insert(&group.id);
        }
    }
    let judge = |name: &&TopicName| match readers.get(name) {
        Some(ids) => Err(in_use(name, ids).into()),
        None => doubt.clone().map_or(Ok(()), |doubt| Err(doubt.topic(name))),
    };
    Ok(names.iter().map(judge).collect())
}

fn in_use(name: &TopicName, ids: &BTreeSet<&str>) -> Error {
    let mut named = listing(ids.iter().take(MOST_GROUPS_NAMED).map(|id| format!("'{}'", excerpt(id))));
    if ids.len() > MOST_GROUPS_NAMED {
        named += &format!(" and {} more", ids.len() - MOST_GROUPS_NAMED);
    }
    let groups = if ids.len() == 1 { "group" } else { "groups" };
    error!(TopicInUse, "Topic '{name}' is being read by {groups} {named}. Stop those consumers first.").topic(name)
}

/// Those of `topics` on which no group has a member or an offset.
pub async fn without_consumers(context: &Context, topics: &[Topic]) -> Result<BTreeSet<TopicName>> {
    if topics.is_empty() {
        return Ok(BTreeSet::new());
    }
    let attempt = || async { try_without_consumers(&groups::try_read(context, GroupDetail::Offsets).await?, topics) };
    context.read(attempt).await.map_err(|error| error.prefixed("It is not known which topics have consumers. "))
}

fn try_without_consumers(groups: &[Group], topics: &[Topic]) -> Attempt<BTreeSet<TopicName>> {
    let mut unread: BTreeSet<TopicName> = topics.iter().map(|topic| topic.name.clone()).collect();
    for group in groups {
        for name in group.members_by_topic().into_keys() {
            unread.remove(name);
        }
    }
    match groups.iter().find_map(groups::doubt_about) {
        Some(doubt) if !unread.is_empty() => Err(doubt),
        _ => Ok(unread),
    }
}

/// Those of `topics` that have no record.
pub async fn empty(context: &Context, topics: &[Topic]) -> Result<BTreeSet<TopicName>> {
    // A topic without partitions has a damaged znode, of which the caller has been warned.
    let readable: Vec<Topic> = topics.iter().filter(|topic| !topic.partitions.is_empty()).cloned().collect();
    let mut names = BTreeSet::new();
    for answer in logs::read_from_leaders(context, readable, try_has_records, is_empty).await {
        if answer.result? {
            names.insert(answer.item.name);
        }
    }
    Ok(names)
}

/// A record that has yet to be replicated counts too.
async fn try_has_records(broker: Arc<dyn Broker>, partitions: Vec<PartitionRef>) -> Vec<Attempt<bool>> {
    let spans = logs::try_spans(&*broker, &partitions, Edge::LogEnd).await;
    spans.into_iter().map(|span| Ok(!span?.is_empty())).collect()
}

fn is_empty(topic: Topic, answers: &mut Answers<bool>) -> Attempt<bool> {
    let mut unknown = None;
    for partition in &topic.partitions {
        let at = PartitionRef::new(&topic.name, partition.id);
        match answers.remove(&at) {
            Some(Ok(true)) => return Ok(false),
            Some(Ok(false)) => {}
            Some(Err(setback)) => unknown = Some(setback),
            None => {
                let error =
                    error!(ClusterError, "Partition {at} has no leader, so it is not known whether it is empty.");
                unknown = Some(error.topic(&topic.name).into());
            }
        }
    }
    unknown.map_or(Ok(true), Err)
}
