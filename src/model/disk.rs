//! What the brokers' log directories hold, and what they have left.

use super::moves::PartitionRef;
use super::topic::{Partition, Topic};
use super::{BrokerId, TopicName};
use std::collections::BTreeMap;

/// One broker's log directories.
#[derive(Clone, Debug, Default)]
pub struct Disk {
    pub directories: Vec<LogDirectory>,
    /// These count for nothing.
    pub failed_directories: usize,
}

#[derive(Clone, Debug, Default)]
pub struct LogDirectory {
    /// The bytes of each replica.
    pub logs: BTreeMap<PartitionRef, i64>,
    /// Of the copies that are on their way here from another of the broker's directories.
    pub arriving_bytes: i64,
    /// `None` before Kafka 3.3.
    pub volume: Option<Volume>,
}

/// The file system that a log directory is on. Several may be on one.
#[derive(Clone, Copy, Debug)]
pub struct Volume {
    pub total_bytes: i64,
    pub free_bytes: i64,
}

/// Those of the brokers that have shown theirs.
#[derive(Debug, Default)]
pub struct Disks(pub BTreeMap<BrokerId, Disk>);

impl LogDirectory {
    pub fn used_bytes(&self) -> i64 {
        self.logs.values().sum::<i64>() + self.arriving_bytes
    }
}

impl Disk {
    pub fn used_bytes(&self) -> i64 {
        self.directories.iter().map(LogDirectory::used_bytes).sum()
    }

    pub fn free_bytes(&self) -> Option<i64> {
        let volumes = self.directories.iter().filter_map(|directory| directory.volume);
        volumes.map(|volume| volume.free_bytes).reduce(i64::saturating_add)
    }

    pub fn size_of(&self, at: &PartitionRef) -> Option<i64> {
        self.directories.iter().find_map(|directory| directory.logs.get(at).copied())
    }
}

impl Disks {
    pub fn show_free_space(&self) -> bool {
        self.0.values().any(|disk| disk.free_bytes().is_some())
    }

    /// `None` if the broker has no such log, or has not shown its disk.
    pub fn held_by(&self, broker: BrokerId, at: &PartitionRef) -> Option<i64> {
        self.0.get(&broker)?.size_of(at)
    }

    /// The largest of these brokers' logs.
    pub fn largest_on(&self, brokers: &[BrokerId], at: &PartitionRef) -> Option<i64> {
        brokers.iter().filter_map(|id| self.held_by(*id, at)).max()
    }

    /// What a new replica has to copy: the leader's log, or one that is in sync with it.
    pub fn size_of(&self, topic: &TopicName, partition: &Partition) -> Option<i64> {
        let at = PartitionRef::new(topic, partition.id);
        match partition.leader {
            Some(leader) => self.held_by(leader, &at).or_else(|| self.largest_on(&partition.isr, &at)),
            // It cannot be copied, but what is left of it still takes space.
            None => self.largest_on(&partition.replicas, &at),
        }
    }

    pub fn add_sizes(&self, topics: &mut [Topic]) {
        for Topic { name, partitions, .. } in topics {
            for partition in partitions {
                partition.size_bytes = Some(self.size_of(name, partition));
            }
        }
    }
}
