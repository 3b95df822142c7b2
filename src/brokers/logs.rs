//! A leader's logs: their offsets and timestamps, and emptying them.

use super::convert::{by_topic, fan_out};
use super::kafka_error::{self, Kafka};
use super::{Edge, Endpoint, Search};
use crate::bail;
use crate::model::acl::Privilege;
use crate::model::moves::PartitionRef;
use crate::model::usage::Stamp;
use crate::model::{Attempt, Code, Setback, TopicName};
use crate::wire::{Access, ConnectionPool};
use kafka_protocol::messages::delete_records_request::{DeleteRecordsPartition, DeleteRecordsTopic};
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::{DeleteRecordsRequest, ListOffsetsRequest, ListOffsetsResponse};
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

/// How long a leader waits for its followers to drop records too.
const FOLLOWERS_MS: i32 = 5000;

/// The first version of ListOffsets that takes [`NEWEST`] (KIP-734).
const FINDS_NEWEST: i16 = 7;

// Kafka's special timestamps.
const LATEST: i64 = -1;
const EARLIEST: i64 = -2;
const NEWEST: i64 = -3;

// Kafka's special replica ids. A consumer sees up to the high watermark, and a debugging tool the whole log.
const CONSUMER: i32 = -1;
const DEBUGGER: i32 = -2;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct OffsetQuery {
    pub at: PartitionRef,
    pub edge: Edge,
}

/// One request for each edge, since a request may name a partition only once.
pub async fn offsets(broker: Arc<Endpoint>, queries: Vec<OffsetQuery>) -> Attempt<Vec<Attempt<i64>>> {
    let broker = &broker.connections;
    let mut answers = HashMap::new();
    for edge in [Edge::Earliest, Edge::Latest, Edge::LogEnd] {
        let asked: BTreeSet<&PartitionRef> =
            queries.iter().filter(|query| query.edge == edge).map(|query| &query.at).collect();
        if asked.is_empty() {
            continue;
        }
        let reply = broker.send(Access::Read(asked.len()), offsets_request(asked, edge)).await?;
        answers.extend(offsets_in(broker, reply).into_iter().map(|(at, offset)| (OffsetQuery { at, edge }, offset)));
    }
    Ok(fan_out(&queries, answers, |query| Err(kafka_error::unanswered(&query.at.to_string()))))
}

fn offsets_request(partitions: BTreeSet<&PartitionRef>, edge: Edge) -> ListOffsetsRequest {
    let timestamp = if edge == Edge::Earliest { EARLIEST } else { LATEST };
    let asker = if edge == Edge::LogEnd { DEBUGGER } else { CONSUMER };
    request_for(partitions, timestamp, asker)
}

fn request_for(partitions: BTreeSet<&PartitionRef>, timestamp: i64, asker: i32) -> ListOffsetsRequest {
    let partitions = partitions.into_iter().map(|at| {
        (&at.topic, ListOffsetsPartition::default().with_partition_index(at.partition).with_timestamp(timestamp))
    });
    let topics = by_topic(partitions, |name, partitions| {
        ListOffsetsTopic::default().with_name(name).with_partitions(partitions)
    });
    ListOffsetsRequest::default().with_replica_id(asker.into()).with_topics(topics)
}

pub fn leadership_request(partitions: &[PartitionRef]) -> ListOffsetsRequest {
    offsets_request(partitions.iter().collect(), Edge::Latest)
}

pub fn offsets_in(broker: &ConnectionPool, reply: ListOffsetsResponse) -> HashMap<PartitionRef, Attempt<i64>> {
    stamps_in(broker, reply).into_iter().map(|(at, stamp)| (at, stamp.map(|stamp| stamp.offset))).collect()
}

/// Either number is -1 where there is none.
fn stamps_in(broker: &ConnectionPool, reply: ListOffsetsResponse) -> Vec<(PartitionRef, Attempt<Stamp>)> {
    let mut stamps = Vec::new();
    for topic in reply.topics {
        let name = TopicName::listed(&topic.name);
        for partition in topic.partitions {
            let at = PartitionRef::new(&name, partition.partition_index);
            let stamp = Stamp { offset: partition.offset, timestamp: partition.timestamp };
            let checked = check_partition(broker, partition.error_code, Privilege::DescribeTopic(&name), &at);
            stamps.push((at, checked.map(|()| stamp)));
        }
    }
    stamps
}

/// Only a broker that leads a partition, and has opened its log, tells a consumer its latest offset.
pub fn shows_leadership(latest_offset: Attempt<i64>) -> Attempt<()> {
    match latest_offset {
        // A broker before Kafka 0.10.1 cannot be asked, so its metadata has to do.
        Err(setback) if setback.has_code(Code::Unsupported) => Ok(()),
        // A new leader takes writes before it is sure of its high watermark (KIP-207).
        Err(setback) if kafka_error::is(&setback, Kafka::OffsetNotAvailable) => Ok(()),
        offset => offset.map(drop),
    }
}

pub async fn stamps(
    broker: &ConnectionPool,
    partitions: &[PartitionRef],
    search: Search,
) -> Attempt<Vec<Attempt<Option<Stamp>>>> {
    let timestamp = match search {
        Search::FirstSince(timestamp) => timestamp,
        Search::Newest if broker.versions_for_read().await?.of::<ListOffsetsRequest>() >= Some(FINDS_NEWEST) => NEWEST,
        Search::Newest => {
            bail!(Unsupported, "{} cannot find a partition's newest record, which needs Kafka 3.0.", broker.address)
        }
    };
    // A consumer is told "none" where the record that was found has yet to be replicated.
    let request = request_for(partitions.iter().collect(), timestamp, DEBUGGER);
    let mut found = HashMap::new();
    for (at, stamp) in stamps_in(broker, broker.send(Access::Read(partitions.len()), request).await?) {
        found.insert(at, stamp.map(|stamp| Some(stamp).filter(|stamp| stamp.offset >= 0 && stamp.timestamp >= 0)));
    }
    Ok(fan_out(partitions, found, |at| Err(kafka_error::unanswered(&at.to_string()))))
}

pub async fn drop_records(broker: &ConnectionPool, before: &[(PartitionRef, i64)]) -> Attempt<Vec<Attempt<()>>> {
    let partitions = before.iter().map(|(at, offset)| {
        (&at.topic, DeleteRecordsPartition::default().with_partition_index(at.partition).with_offset(*offset))
    });
    let topics = by_topic(partitions, |name, partitions| {
        DeleteRecordsTopic::default().with_name(name).with_partitions(partitions)
    });
    let request = DeleteRecordsRequest::default().with_topics(topics).with_timeout_ms(FOLLOWERS_MS);
    let reply = broker.send(Access::Write(before.len()), request).await?;
    let mut answers = HashMap::new();
    for topic in reply.topics {
        let name = TopicName::listed(&topic.name);
        for partition in topic.partitions {
            let at = PartitionRef::new(&name, partition.partition_index);
            let dropped = check_partition(broker, partition.error_code, Privilege::DropRecords(&name), &at);
            answers.insert(at, dropped);
        }
    }
    let asked: Vec<PartitionRef> = before.iter().map(|(at, _)| at.clone()).collect();
    Ok(fan_out(&asked, answers, |at| Err(kafka_error::unanswered(&at.to_string()))))
}

/// We ask a broker only about partitions that it is said to have, so one that does not know them has not caught up yet.
fn check_partition(broker: &ConnectionPool, code: i16, needs: Privilege, at: &PartitionRef) -> Attempt<()> {
    let address = &broker.address;
    match kafka_error::check(code, None, needs, || format!("partition {at} at {address}")) {
        Ok(()) => Ok(()),
        Err(setback) if setback.has_code(Code::TopicNotFound) => {
            Err(Setback::not_yet(format!("{address} does not know {at} yet.")))
        }
        Err(setback) => Err(setback.topic(&at.topic)),
    }
}
