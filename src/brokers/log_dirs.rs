//! A broker's log directories: what its replicas take, and what is left.

use super::convert::{by_topic, fan_out};
use super::kafka_error;
use crate::bail;
use crate::model::acl::Privilege;
use crate::model::disk::{Disk, LogDirectory, Volume};
use crate::model::moves::PartitionRef;
use crate::model::{Attempt, Setback, TopicName};
use crate::wire::{Access, ConnectionPool};
use kafka_protocol::messages::DescribeLogDirsRequest;
use kafka_protocol::messages::describe_log_dirs_request::DescribableLogDirTopic;
use kafka_protocol::messages::describe_log_dirs_response::DescribeLogDirsResult;
use std::collections::HashMap;

/// How the path starts under which Redpanda lists what a partition has in object storage.
const TIERED_STORAGE: &str = "remote://";

pub async fn sizes(broker: &ConnectionPool, partitions: &[PartitionRef]) -> Attempt<Vec<Attempt<i64>>> {
    let directories = local_directories(broker, Some(partitions)).await?;
    // Redpanda refuses by listing its directories without their logs, which on Kafka is a broker that has yet to open
    // them.
    let is_kafka = broker.versions().is_some_and(|versions| versions.is_kafka());
    if !is_kafka && directories.iter().all(|directory| directory.topics.is_empty()) {
        return refusal();
    }
    let mut sizes = HashMap::new();
    for topic in directories.iter().flat_map(|directory| &directory.topics) {
        let name = TopicName::listed(&topic.name);
        // A future log is a copy that is on its way to another of the broker's directories.
        for replica in topic.partitions.iter().filter(|replica| !replica.is_future_key) {
            sizes.insert(PartitionRef::new(&name, replica.partition_index), Ok(replica.partition_size));
        }
    }
    Ok(fan_out(partitions, sizes, |at| Err(Setback::not_yet(format!("{} has no log for {at}.", broker.address)))))
}

pub async fn disk(broker: &ConnectionPool) -> Attempt<Disk> {
    let mut disk = Disk::default();
    for directory in local_directories(broker, None).await? {
        if directory.error_code != 0 {
            disk.failed_directories += 1;
            continue;
        }
        disk.directories.push(log_directory(&directory));
    }
    Ok(disk)
}

fn log_directory(reply: &DescribeLogDirsResult) -> LogDirectory {
    // Both are -1 in the versions that lack them.
    let volume = Volume { total_bytes: reply.total_bytes, free_bytes: reply.usable_bytes };
    let mut directory = LogDirectory { volume: (volume.free_bytes >= 0).then_some(volume), ..LogDirectory::default() };
    for topic in &reply.topics {
        let name = TopicName::listed(&topic.name);
        for replica in &topic.partitions {
            if replica.is_future_key {
                directory.arriving_bytes += replica.partition_size;
            } else {
                directory.logs.insert(PartitionRef::new(&name, replica.partition_index), replica.partition_size);
            }
        }
    }
    directory
}

/// With these partitions' logs, or with all.
pub(super) async fn local_directories(
    broker: &ConnectionPool,
    partitions: Option<&[PartitionRef]>,
) -> Attempt<Vec<DescribeLogDirsResult>> {
    let access = partitions.map_or(Access::ReadAll, |partitions| Access::Read(partitions.len()));
    let request = DescribeLogDirsRequest::default().with_topics(partitions.map(request_topics));
    let mut reply = broker.send(access, request).await?;
    kafka_error::check(reply.error_code, None, Privilege::ReadLogDirs, || "the sizes of logs".to_owned())?;
    // Older versions of the reply have no error code, and refuse by listing no directory.
    if reply.results.is_empty() {
        return refusal();
    }
    reply.results.retain(|directory| !directory.log_dir.starts_with(TIERED_STORAGE));
    Ok(reply.results)
}

fn request_topics(partitions: &[PartitionRef]) -> Vec<DescribableLogDirTopic> {
    by_topic(partitions.iter().map(|at| (&at.topic, at.partition)), |name, ids| {
        DescribableLogDirTopic::default().with_topic(name).with_partitions(ids)
    })
}

fn refusal<T>() -> Attempt<T> {
    bail!(NotAuthorized, "Reading sizes needs {}.", Privilege::ReadLogDirs)
}
