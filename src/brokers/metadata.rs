//! One broker's view of the cluster and its topics. Nothing here can create a topic.

use super::{BrokerClient, fan_out, ids, kafka_error, wire_name};
use crate::error;
use crate::model::error::excerpt;
use crate::model::moves::PartitionRef;
use crate::model::topic::{
    BrokerInfo, Cluster, EligibleLeaders, ListedTopic, Partition, RouteKind, Topic, expect_cluster,
};
use crate::model::{Attempt, BrokerId, Code, Setback, TopicId, TopicName};
use crate::wire::Access;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::metadata_response::MetadataResponseTopic;
use kafka_protocol::messages::{
    DescribeTopicPartitionsRequest, MetadataRequest, MetadataResponse, describe_topic_partitions_request as paging,
};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

/// Before this version, naming a missing topic creates it.
const CAN_REFUSE_CREATION: i16 = 4;
const HAS_CLUSTER_ID: i16 = 2;
const FIRST_OF_KAFKA_1: i16 = 5;
const FIRST_OF_KAFKA_4: i16 = 13;

impl BrokerClient {
    /// The cluster, and the broker that takes admin requests: on KRaft that is any of them.
    pub async fn cluster(&self) -> Attempt<(Cluster, Option<BrokerId>)> {
        let reply = self.metadata(Some(&[])).await?;
        let kraft = !self.pool.versions().is_some_and(|versions| versions.in_zookeeper_mode());
        let contact = Some(reply.controller_id.0).filter(|id| *id >= 0);
        let mut brokers: Vec<BrokerInfo> = reply
            .brokers
            .iter()
            .map(|broker| BrokerInfo {
                id: broker.node_id.0,
                host: broker.host.to_string(),
                port: broker.port.try_into().unwrap_or(0),
                rack: broker.rack.as_ref().map(ToString::to_string),
                dialable: true,
            })
            .collect();
        brokers.sort_by_key(|broker| broker.id);
        let id = reply.cluster_id.map(|id| id.to_string());
        Ok((Cluster { id, route: RouteKind::Broker, controller: contact.filter(|_| !kraft), brokers, kraft }, contact))
    }

    /// Older brokers may list a partition's replicas in any order.
    pub fn keeps_replica_order(&self) -> bool {
        self.pool.versions().and_then(|versions| versions.of::<MetadataRequest>()) >= Some(FIRST_OF_KAFKA_1)
    }

    pub async fn list(&self) -> Attempt<Vec<ListedTopic>> {
        let mut listed = Vec::new();
        for topic in self.metadata(None).await?.topics {
            let Some(name) = topic.name.as_ref().map(|name| TopicName::listed(name)) else { continue };
            listed.push(ListedTopic { internal: topic.is_internal || name.is_internal(), name });
        }
        Ok(listed)
    }

    pub async fn topics(&self, names: Vec<TopicName>) -> Vec<Attempt<Option<Topic>>> {
        self.topic_reads.submit(names, &self.shared(), Self::read_topics).await
    }

    async fn read_topics(self: Arc<Self>, names: Vec<TopicName>) -> Attempt<Vec<Attempt<Option<Topic>>>> {
        let reply = self.metadata(Some(&names)).await?;
        let live: HashSet<BrokerId> = reply.brokers.iter().map(|broker| broker.node_id.0).collect();
        let asked: HashMap<&str, &TopicName> = names.iter().map(|name| (&**name, name)).collect();
        let answers = reply.topics.iter().filter_map(|topic| {
            let name = *asked.get(topic.name.as_ref()?.as_str())?;
            Some((name.clone(), read_topic(name, topic, &live)))
        });
        Ok(fan_out(&names, answers.collect(), |_| Ok(None)))
    }

    /// `None` asks for all topics.
    async fn metadata(&self, names: Option<&[TopicName]>) -> Attempt<MetadataResponse> {
        let build = |version| {
            let named = |names: &[TopicName]| {
                let distinct: BTreeSet<&TopicName> = names.iter().collect();
                distinct
                    .into_iter()
                    .map(|name| MetadataRequestTopic::default().with_name(Some(wire_name(name))))
                    .collect()
            };
            let request = MetadataRequest::default();
            match (version, names) {
                (CAN_REFUSE_CREATION.., _) => {
                    request.with_topics(names.map(named)).with_allow_auto_topic_creation(false)
                }
                // Version 0 reads the empty list as "all", and later ones as "none".
                (0, _) | (_, Some([])) => request.with_topics(Some(Vec::new())),
                _ => request.with_topics(None),
            }
        };
        let crate::wire::Reply { body: reply, version } = self.pool.send_versioned(Access::Read, build).await?;
        kafka_error::check(reply.error_code, None, || "the cluster's metadata".to_owned())?;
        let address = &self.pool.address;
        if reply.brokers.is_empty() {
            return Err(Setback::Retry(error!(
                ConnectionFailed,
                "The broker at {address} knows of no live broker yet."
            )));
        }
        if version >= HAS_CLUSTER_ID {
            expect_cluster(self.cluster_id.as_deref(), reply.cluster_id.as_deref(), address)?;
        }
        Ok(reply)
    }

    /// Empty where the cluster keeps no such lists.
    pub async fn eligible_leaders(&self, names: &[TopicName]) -> Attempt<BTreeMap<PartitionRef, EligibleLeaders>> {
        let mut found = BTreeMap::new();
        // Kafka 3.8 and 3.9 take the request, but keep no lists. Kafka 4 shows itself by a newer Metadata.
        if self.pool.connect().await?.of::<MetadataRequest>() < Some(FIRST_OF_KAFKA_4) {
            return Ok(found);
        }
        let mut left: BTreeSet<&str> = names.iter().map(|name| &**name).collect();
        let mut cursor: Option<paging::Cursor> = None;
        while !left.is_empty() {
            let topics =
                left.iter().map(|name| paging::TopicRequest::default().with_name(crate::wire::text(name).into()));
            let request =
                DescribeTopicPartitionsRequest::default().with_topics(topics.collect()).with_cursor(cursor.clone());
            let reply = match self.pool.send(Access::Read, request).await {
                Err(error) if error.has_code(Code::Unsupported) => break,
                reply => reply?,
            };
            for topic in &reply.topics {
                let name = TopicName::listed(topic.name.as_ref().map_or("", |name| name));
                for partition in &topic.partitions {
                    let lists = EligibleLeaders {
                        current: ids(partition.eligible_leader_replicas.as_deref().unwrap_or_default()),
                        last_known: ids(partition.last_known_elr.as_deref().unwrap_or_default()),
                    };
                    found.insert(PartitionRef::new(&name, partition.partition_index), lists);
                }
            }
            let Some(next) = reply.next_cursor else { break };
            let next =
                paging::Cursor::default().with_topic_name(next.topic_name).with_partition_index(next.partition_index);
            if cursor.as_ref() == Some(&next) {
                return Err(kafka_error::unanswered(&format!("the next page of '{}'", excerpt(&next.topic_name))));
            }
            left.retain(|name| *name >= next.topic_name.as_str());
            cursor = Some(next);
        }
        Ok(found)
    }
}

/// An error on a partition is a state to report, such as a missing leader, and no failure.
fn read_topic(name: &TopicName, topic: &MetadataResponseTopic, live: &HashSet<BrokerId>) -> Attempt<Option<Topic>> {
    match kafka_error::check_topic(topic.error_code, None, name) {
        Err(error) if error.has_code(Code::TopicNotFound) => return Ok(None),
        checked => checked?,
    }
    let partitions = topic.partitions.iter().map(|partition| {
        let (replicas, offline) = (ids(&partition.replica_nodes), ids(&partition.offline_replicas));
        Partition {
            id: partition.partition_index,
            leader: Some(partition.leader_id.0).filter(|leader| live.contains(leader)),
            isr: ids(&partition.isr_nodes),
            offline_replicas: replicas
                .iter()
                .copied()
                .filter(|id| !live.contains(id) || offline.contains(id))
                .collect(),
            replicas,
            ..Partition::default()
        }
    });
    let mut described = Topic::new(name.clone(), TopicId::from_wire(topic.topic_id), partitions.collect());
    described.internal |= topic.is_internal;
    Ok(Some(described))
}
