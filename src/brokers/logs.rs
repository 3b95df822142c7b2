//! A leader's logs: their offsets and sizes, and emptying them.

use super::{BrokerClient, Edge, by_topic, fan_out, kafka_error, wire_name};
use crate::model::moves::PartitionRef;
use crate::model::{Attempt, Code, Setback, TopicName};
use crate::wire::Access;
use crate::{bail, error};
use kafka_protocol::messages::delete_records_request::{DeleteRecordsPartition, DeleteRecordsTopic};
use kafka_protocol::messages::describe_log_dirs_request::DescribableLogDirTopic;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::{DeleteRecordsRequest, DescribeLogDirsRequest, ListOffsetsRequest};
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

/// How long a leader waits for its followers to drop records too.
const FOLLOWERS_MS: i32 = 5000;

impl Edge {
    /// Kafka's special timestamps.
    fn timestamp(self) -> i64 {
        if self == Self::Earliest { -2 } else { -1 }
    }

    /// Kafka's special replica ids: that of a debugging tool, and that of a consumer.
    fn asker(self) -> i32 {
        if self == Self::LogEnd { -2 } else { -1 }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct OffsetQuery {
    pub at: PartitionRef,
    pub edge: Edge,
}

impl BrokerClient {
    /// But for [`Edge::LogEnd`], an answer proves that this broker leads the partition and has opened its log.
    pub async fn offsets(&self, partitions: &[PartitionRef], edge: Edge) -> Vec<Attempt<i64>> {
        let queries = partitions.iter().map(|at| OffsetQuery { at: at.clone(), edge }).collect();
        self.offset_reads.submit(queries, &self.shared(), Self::read_offsets).await
    }

    async fn read_offsets(self: Arc<Self>, queries: Vec<OffsetQuery>) -> Attempt<Vec<Attempt<i64>>> {
        let mut answers = HashMap::new();
        // One request may name a partition only once.
        for edge in [Edge::Earliest, Edge::Latest, Edge::LogEnd] {
            let asked: BTreeSet<&PartitionRef> = queries.iter().filter(|q| q.edge == edge).map(|q| &q.at).collect();
            if asked.is_empty() {
                continue;
            }
            let partition =
                |id| ListOffsetsPartition::default().with_partition_index(id).with_timestamp(edge.timestamp());
            let topics = by_topic(asked.iter().map(|at| (&at.topic, partition(at.partition)))).into_iter().map(
                |(name, partitions)| ListOffsetsTopic::default().with_name(wire_name(name)).with_partitions(partitions),
            );
            let request =
                ListOffsetsRequest::default().with_replica_id(edge.asker().into()).with_topics(topics.collect());
            let reply = self.pool.send(Access::Read, request).await.map_err(needs("Offsets", "0.10.1"))?;
            for topic in reply.topics {
                let name = TopicName::listed(&topic.name);
                for partition in topic.partitions {
                    let at = PartitionRef::new(&name, partition.partition_index);
                    let offset = self.check_leader(partition.error_code, &at).map(|()| partition.offset);
                    answers.insert(OffsetQuery { at, edge }, offset);
                }
            }
        }
        Ok(fan_out(&queries, answers, |query| Err(kafka_error::unanswered(&query.at.to_string()))))
    }

    /// The bytes that this broker's replicas take.
    pub async fn sizes(&self, partitions: &[PartitionRef]) -> Attempt<Vec<Attempt<i64>>> {
        let topics = by_topic(partitions.iter().map(|at| (&at.topic, at.partition)))
            .into_iter()
            .map(|(name, ids)| DescribableLogDirTopic::default().with_topic(wire_name(name)).with_partitions(ids));
        let request = DescribeLogDirsRequest::default().with_topics(Some(topics.collect()));
        let reply = self.pool.send(Access::Read, request).await.map_err(needs("Sizes", "2.0"))?;
        kafka_error::check(reply.error_code, None, || "the sizes of logs".to_owned())?;
        if reply.results.is_empty() {
            bail!(NotAuthorized, "Reading sizes needs the Describe permission on the cluster.");
        }
        let mut sizes = HashMap::new();
        for topic in reply.results.iter().flat_map(|directory| &directory.topics) {
            let name = TopicName::listed(&topic.name);
            let current = topic.partitions.iter().filter(|replica| !replica.is_future_key);
            sizes.extend(
                current.map(|replica| (PartitionRef::new(&name, replica.partition_index), Ok(replica.partition_size))),
            );
        }
        Ok(fan_out(partitions, sizes, |at| {
            Err(Setback::not_yet(format!("{} has no log for {at}.", self.pool.address)))
        }))
    }

    /// Drops the records before each offset. Doing so twice is harmless.
    pub async fn drop_records(&self, before: &[(PartitionRef, i64)]) -> Attempt<Vec<Attempt<()>>> {
        let partition = |id, offset| DeleteRecordsPartition::default().with_partition_index(id).with_offset(offset);
        let topics = by_topic(before.iter().map(|(at, offset)| (&at.topic, partition(at.partition, *offset))))
            .into_iter()
            .map(|(name, partitions)| {
                DeleteRecordsTopic::default().with_name(wire_name(name)).with_partitions(partitions)
            });
        let request = DeleteRecordsRequest::default().with_topics(topics.collect()).with_timeout_ms(FOLLOWERS_MS);
        let effect = Access::Write(before.len());
        let reply = self.pool.send(effect, request).await.map_err(needs("Purges", "0.11"))?;
        let mut answers = HashMap::new();
        for topic in reply.topics {
            for partition in topic.partitions {
                let at = PartitionRef::new(&TopicName::listed(&topic.name), partition.partition_index);
                answers.insert(at.clone(), self.check_leader(partition.error_code, &at));
            }
        }
        let asked: Vec<PartitionRef> = before.iter().map(|(at, _)| at.clone()).collect();
        Ok(fan_out(&asked, answers, |at| Err(kafka_error::unanswered(&at.to_string()))))
    }

    /// A leader that does not know its partition has not caught up yet.
    fn check_leader(&self, code: i16, at: &PartitionRef) -> Attempt<()> {
        let checked = kafka_error::check(code, None, || format!("partition {at} at {}", self.pool.address));
        checked.map_err(|error| match error.has_code(Code::TopicNotFound) {
            true => Setback::not_yet(format!("{} does not know {at} yet.", self.pool.address)),
            false => error.topic(&at.topic),
        })
    }
}

pub fn shows_leadership(offset: Attempt<i64>) -> Attempt<()> {
    match offset {
        // Before Kafka 0.10.1 the metadata has to do, and does.
        Err(setback) if setback.has_code(Code::Unsupported) => Ok(()),
        // A new leader takes writes before it knows its latest offset.
        Err(setback) if kafka_error::is(&setback, kafka_error::Kafka::OffsetNotAvailable) => Ok(()),
        offset => offset.map(drop),
    }
}

fn needs(feature: &str, release: &str) -> impl FnOnce(Setback) -> Setback {
    move |setback| match setback.has_code(Code::Unsupported) {
        true => error!(Unsupported, "{feature} need Kafka {release} or later. {setback}").into(),
        false => setback,
    }
}
