//! How far groups have read, in every topic that this user may describe.

use super::{ByGroup, check_group, require_all};
use crate::bail;
use crate::model::moves::PartitionRef;
use crate::model::{Attempt, TopicName};
use crate::wire::{Access, ConnectionPool};
use futures::future::try_join_all;
use kafka_protocol::messages::describe_share_group_offsets_request::DescribeShareGroupOffsetsRequestGroup;
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestGroup;
use kafka_protocol::messages::{DescribeShareGroupOffsetsRequest, GroupId, OffsetFetchRequest};
use std::collections::BTreeMap;

// Versions of OffsetFetch.
const TAKES_ALL_TOPICS: i16 = 2;
const TAKES_MANY_GROUPS: i16 = 8;

type Offsets = BTreeMap<PartitionRef, i64>;

/// One request from Kafka 3.0 on, and before that one for each group.
pub async fn committed(broker: &ConnectionPool, ids: Vec<GroupId>) -> Attempt<ByGroup<Offsets>> {
    if ids.is_empty() {
        return Ok(ByGroup::new());
    }
    match broker.versions_for_read().await?.require::<OffsetFetchRequest>(&broker.address)? {
        TAKES_MANY_GROUPS.. => of_many(broker, &ids).await,
        TAKES_ALL_TOPICS.. => {
            Ok(try_join_all(ids.into_iter().map(|id| of_one(broker, id))).await?.into_iter().collect())
        }
        _ => bail!(Unsupported, "Reading the offsets of groups needs Kafka 0.10.2."),
    }
}

async fn of_many(broker: &ConnectionPool, ids: &[GroupId]) -> Attempt<ByGroup<Offsets>> {
    let asked = ids.iter().map(|id| OffsetFetchRequestGroup::default().with_group_id(id.clone()).with_topics(None));
    let request = OffsetFetchRequest::default().with_groups(asked.collect());
    let mut groups = ByGroup::new();
    for group in broker.send(Access::Read(ids.len()), request).await?.groups {
        let mut found = Found::new(group.group_id, group.error_code)?;
        for topic in &group.topics {
            let partitions = topic.partitions.iter();
            found.add(&topic.name, partitions.map(|at| (at.partition_index, at.committed_offset, at.error_code)))?;
        }
        groups.insert(found.id, found.offsets);
    }
    require_all(ids, groups)
}

async fn of_one(broker: &ConnectionPool, id: GroupId) -> Attempt<(GroupId, Offsets)> {
    let request = OffsetFetchRequest::default().with_group_id(id.clone()).with_topics(None);
    let reply = broker.send(Access::Read(1), request).await?;
    let mut found = Found::new(id, reply.error_code)?;
    for topic in &reply.topics {
        let partitions = topic.partitions.iter();
        found.add(&topic.name, partitions.map(|at| (at.partition_index, at.committed_offset, at.error_code)))?;
    }
    Ok((found.id, found.offsets))
}

/// A share group commits nothing. Its place is the first record that it has yet to finish with.
pub async fn of_share(broker: &ConnectionPool, ids: Vec<GroupId>) -> Attempt<ByGroup<Offsets>> {
    let mut groups = ByGroup::new();
    if ids.is_empty() {
        return Ok(groups);
    }
    let of_group =
        |id: &GroupId| DescribeShareGroupOffsetsRequestGroup::default().with_group_id(id.clone()).with_topics(None);
    let request = DescribeShareGroupOffsetsRequest::default().with_groups(ids.iter().map(of_group).collect());
    for group in broker.send(Access::Read(ids.len()), request).await?.groups {
        let mut found = Found::new(group.group_id, group.error_code)?;
        for topic in &group.topics {
            let partitions = topic.partitions.iter();
            found.add(&topic.topic_name, partitions.map(|at| (at.partition_index, at.start_offset, at.error_code)))?;
        }
        groups.insert(found.id, found.offsets);
    }
    require_all(&ids, groups)
}

/// One group's part of a reply. The three kinds of reply have types of their own for the same fields.
struct Found {
    id: GroupId,
    offsets: Offsets,
}

impl Found {
    fn new(id: GroupId, error_code: i16) -> Attempt<Self> {
        check_group(error_code, None, &id)?;
        Ok(Self { id, offsets: Offsets::new() })
    }

    /// Takes each partition's number, offset and error code. An offset of -1 stands for none.
    fn add(&mut self, topic: &str, partitions: impl Iterator<Item = (i32, i64, i16)>) -> Attempt<()> {
        let name = TopicName::listed(topic);
        for (partition, offset, error_code) in partitions {
            check_group(error_code, None, &self.id)?;
            if offset >= 0 {
                self.offsets.insert(PartitionRef::new(&name, partition), offset);
            }
        }
        Ok(())
    }
}
