//! The groups that read each topic, and how far behind they are.

use super::groups;
use crate::engine::{Context, WarningCode, optional};
use crate::model::moves::PartitionRef;
use crate::model::topic::{Offsets, Partition, Topic};
use crate::model::usage::{Consumer, Group, GroupDetail, Position};
use crate::model::{Attempt, Code, Result, Setback, TopicName};
use std::collections::BTreeMap;
use std::time::Duration;
use tokio::time::{Instant, timeout};

/// How long a description waits for a coordinator to be elected, or for a rebalance to end.
const PATIENCE: Duration = Duration::from_secs(2);
/// A coordinator that takes longer than this is taken to be frozen.
const LONGEST_READ: Duration = Duration::from_secs(8);

/// `None`, with a warning, where they cannot be read.
pub async fn read_groups(context: &Context) -> Result<Option<Vec<Group>>> {
    let started = Instant::now();
    let attempt = || async {
        let groups = try_read_in_time(context).await?;
        match groups.iter().filter_map(groups::doubt_about).find(Setback::may_pass) {
            Some(rebalancing) if started.elapsed() < PATIENCE => Err(rebalancing),
            _ => Ok(groups),
        }
    };
    let error = match optional::read_for(&context.leaving_time(), PATIENCE, attempt).await {
        Ok(groups) => return Ok(Some(groups)),
        Err(error) if error.code == Code::Aborted => return Err(error),
        Err(error) => error,
    };
    context.warn(WarningCode::CheckSkipped, None, format!("The consumer groups cannot be read. {error}"));
    Ok(None)
}

async fn try_read_in_time(context: &Context) -> Attempt<Vec<Group>> {
    let read = timeout(LONGEST_READ, groups::try_read(context, GroupDetail::Offsets)).await;
    read.unwrap_or_else(|_| {
        let silent = context.route().delays().silent.unwrap_or_else(|| "a coordinator".to_owned());
        Err(Setback::not_yet(format!("There is no answer from {silent}.")))
    })
}

/// `topics` have their offsets, which were read after `groups`, so that no group is ahead of a log.
pub fn add_to(context: &Context, topics: &mut [Topic], groups: Option<&[Group]>) {
    let Some(groups) = groups else {
        return topics.iter_mut().for_each(|topic| topic.consumers = Some(None));
    };
    let doubt = groups.iter().find_map(groups::doubt_about);
    if let Some(doubt) = &doubt {
        context.warn(WarningCode::CheckSkipped, None, format!("Some consumers may be missing. {doubt}"));
    }
    let mut readers = readers_by_topic(groups);
    for topic in topics {
        let readers = readers.remove(&topic.name).unwrap_or_default();
        if !readers.is_empty() && topic.partitions.iter().any(|partition| partition.offsets.flatten().is_none()) {
            let message = format!("The lag on '{}' leaves out the partitions that have no leader.", topic.name);
            context.warn(WarningCode::CheckSkipped, Some(&topic.name), message);
        }
        // Beside members that may be on any topic, only a topic that is known to have one cannot look unused.
        let is_known = doubt.is_none() || readers.iter().any(|reader| reader.members > 0);
        topic.consumers = Some(is_known.then(|| readers.iter().map(|reader| reader.on(topic)).collect()));
    }
}

/// A group that has a member on some topic, or an offset in it.
struct Reader<'a> {
    group: &'a Group,
    members: usize,
}

fn readers_by_topic(groups: &[Group]) -> BTreeMap<&TopicName, Vec<Reader<'_>>> {
    let mut readers = BTreeMap::<&TopicName, Vec<Reader>>::new();
    for group in groups {
        for (name, members) in group.members_by_topic() {
            readers.entry(name).or_default().push(Reader { group, members });
        }
    }
    readers
}

impl Reader<'_> {
    fn on(&self, topic: &Topic) -> Consumer {
        let position_in = |Partition { id, offsets, .. }: &Partition| {
            let offset = self.group.offsets.get(&PartitionRef::new(&topic.name, *id)).copied();
            Some(Position { id: *id, offset, lag: lag(offset, offsets.flatten()?) })
        };
        let partitions: Vec<Position> = topic.partitions.iter().filter_map(position_in).collect();
        let lag = partitions.iter().map(|position| position.lag).sum();
        Consumer { group: self.group.id.clone(), members: self.members, lag, partitions }
    }
}

/// Only records that are still there count. A group can commit any number, also one past the end.
fn lag(committed: Option<i64>, Offsets { earliest, latest }: Offsets) -> i64 {
    (latest - committed.unwrap_or(earliest).max(earliest)).max(0)
}
