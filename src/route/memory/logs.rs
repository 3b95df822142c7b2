//! Partitions' logs, as numbers: no record is stored.

use super::state::State;
use crate::brokers::Search;
use crate::model::moves::PartitionRef;
use crate::model::usage::Stamp;
use crate::model::{Error, Result, TopicId};
use crate::{bail, error};
use std::collections::BTreeMap;
use std::ops::Range;
use tokio::time::Instant;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Log {
    pub start: i64,
    /// The end of what every replica in sync has.
    pub high_watermark: i64,
    pub end: i64,
    pub bytes: i64,
}

/// Records that were appended together.
#[derive(Clone, Copy)]
pub struct Records {
    pub count: i64,
    pub bytes: i64,
    pub timestamp: i64,
}

struct Batch {
    offsets: Range<i64>,
    timestamp: i64,
}

#[derive(Default)]
pub(super) struct Logs {
    /// By id, so that a broker that still believes in a deleted topic does not touch its namesake.
    logs: BTreeMap<(TopicId, i32), Log>,
    /// Oldest first. Those that have been dropped stay, as they do on Kafka until their segment goes.
    batches: BTreeMap<(TopicId, i32), Vec<Batch>>,
    /// The partitions with records beyond their high watermark, and when the followers will have fetched those.
    unreplicated: BTreeMap<PartitionRef, Instant>,
}

impl Logs {
    pub fn get(&self, topic: TopicId, partition: i32) -> Log {
        self.logs.get(&(topic, partition)).copied().unwrap_or_default()
    }

    pub fn remove_topic(&mut self, topic: TopicId) {
        self.logs.retain(|(id, _), _| *id != topic);
        self.batches.retain(|(id, _), _| *id != topic);
    }

    /// Searches as Kafka would if each batch had a segment of its own.
    pub fn find(&self, topic: TopicId, partition: i32, search: Search) -> Option<Stamp> {
        let mut batches = self.batches.get(&(topic, partition))?.iter();
        match search {
            Search::Newest => {
                let batch = batches.max_by_key(|batch| batch.timestamp)?;
                Some(Stamp { offset: batch.offsets.end - 1, timestamp: batch.timestamp })
            }
            Search::FirstSince(timestamp) => {
                let batch = batches.find(|batch| batch.timestamp >= timestamp)?;
                let offset = batch.offsets.start.max(self.get(topic, partition).start);
                batch.offsets.contains(&offset).then_some(Stamp { offset, timestamp: batch.timestamp })
            }
        }
    }

    pub fn drop_before(&mut self, topic: TopicId, partition: i32, offset: i64) {
        if let Some(log) = self.logs.get_mut(&(topic, partition)).filter(|log| offset > log.start) {
            log.bytes = log.bytes / (log.end - log.start) * (log.end - offset);
            log.start = offset;
        }
    }
}

impl State {
    pub fn append(&mut self, at: &PartitionRef, Records { count, bytes, timestamp }: Records) -> Result<()> {
        let topic = self.metadata.topics.get(&at.topic).ok_or_else(|| Error::not_found(&at.topic))?;
        let partition = self.metadata.partition(at).ok_or_else(|| error!(InvalidPartitions, "There is no {at}."))?;
        if partition.leader.is_none() {
            bail!(ClusterError, "Partition {at} has no leader.");
        }
        let log = self.logs.logs.entry((topic.id, at.partition)).or_default();
        let batch = Batch { offsets: log.end..log.end + count, timestamp };
        self.logs.batches.entry((topic.id, at.partition)).or_default().push(batch);
        log.end += count;
        log.bytes += bytes;
        self.logs.unreplicated.insert(at.clone(), self.now + self.replication_lag);
        self.fall_behind(at, bytes);
        Ok(())
    }

    /// From Kafka 4 on a watermark stands still while too few replicas are in sync (KIP-966).
    pub fn raise_watermarks(&mut self) {
        let Self { logs: Logs { logs, unreplicated, .. }, metadata, now, .. } = self;
        unreplicated.retain(|at, fetched| {
            let (Some(topic), Some(partition)) = (metadata.topics.get(&at.topic), metadata.partition(at)) else {
                return false;
            };
            let is_replicated = *fetched <= *now && partition.isr.len() >= metadata.required_in_sync(at);
            if is_replicated && let Some(log) = logs.get_mut(&(topic.id, at.partition)) {
                log.high_watermark = log.end;
            }
            !is_replicated
        });
    }
}
