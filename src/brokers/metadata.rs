//! One broker's view of the cluster and its topics. Nothing here can create a topic.

use super::convert::{fan_out, ids, wire_name};
use super::endpoint::Listing;
use super::{Endpoint, kafka_error};
use crate::error;
use crate::model::acl::Privilege;
use crate::model::address::Address;
use crate::model::error::excerpt;
use crate::model::moves::PartitionRef;
use crate::model::topic::{
    BrokerInfo, Cluster, EligibleLeaders, ListedTopic, Overview, Partition, RouteKind, Topic, expect_cluster,
};
use crate::model::{Attempt, BrokerId, Code, Setback, TopicId, TopicName};
use crate::wire::{Access, ConnectionPool, Moment, Reply};
use kafka_protocol::messages::describe_topic_partitions_request::{Cursor, TopicRequest};
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::metadata_response::{
    MetadataResponseBroker, MetadataResponsePartition, MetadataResponseTopic,
};
use kafka_protocol::messages::{
    DescribeTopicPartitionsRequest, DescribeTopicPartitionsResponse, MetadataRequest, MetadataResponse,
};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

// Versions of Metadata.
const HAS_CLUSTER_ID: i16 = 2;
/// Before this version, naming a missing topic creates it.
const CAN_REFUSE_CREATION: i16 = 4;
const FIRST_OF_KAFKA_1: i16 = 5;
/// Before this version, which came with Kafka 2.8, naming a missing internal topic creates it whatever the request says.
const SPARES_INTERNAL_TOPICS: i16 = 10;
const FIRST_OF_KAFKA_4: i16 = 13;

#[derive(Clone)]
pub struct ClusterReply {
    pub cluster: Cluster,
    /// On KRaft it is a random broker.
    pub named_controller: Option<BrokerId>,
}

#[derive(Clone, Copy)]
enum Wanted<'a> {
    AllTopics,
    Topics(&'a [TopicName]),
}

pub async fn cluster(broker: Arc<Endpoint>) -> Attempt<ClusterReply> {
    let reply = fetch(&broker, Wanted::Topics(&[])).await?;
    let kraft = !broker.connections.versions().is_some_and(|versions| versions.in_zookeeper_mode());
    let named_controller = Some(reply.controller_id.0).filter(|id| *id >= 0);
    let brokers = read_brokers(&reply);
    let cluster = Cluster {
        id: reply.cluster_id.map(|id| id.to_string()),
        route: RouteKind::Broker,
        controller: if kraft { None } else { named_controller },
        brokers,
        kraft,
    };
    Ok(ClusterReply { cluster, named_controller })
}

pub fn keeps_replica_order(broker: &ConnectionPool) -> bool {
    broker.version_of::<MetadataRequest>() >= Some(FIRST_OF_KAFKA_1)
}

pub async fn list(broker: Arc<Endpoint>) -> Attempt<Vec<ListedTopic>> {
    Ok(names_in(&fetch(&broker, Wanted::AllTopics).await?))
}

pub async fn list_with(broker: &Endpoint, names: &[TopicName]) -> Attempt<Overview> {
    let reply = fetch(broker, Wanted::AllTopics).await?;
    Ok(Overview { listed: names_in(&reply), topics: topics_in(&reply, names) })
}

fn names_in(reply: &MetadataResponse) -> Vec<ListedTopic> {
    let mut listed = Vec::new();
    for topic in &reply.topics {
        let Some(name) = &topic.name else { continue };
        let name = TopicName::listed(name);
        listed.push(ListedTopic { internal: topic.is_internal || name.is_internal(), name });
    }
    listed
}

pub async fn topics(broker: Arc<Endpoint>, names: Vec<TopicName>) -> Attempt<Vec<Attempt<Option<Topic>>>> {
    let reply = broker.connections.send_versioned(Access::Read(names.len()), |version| request_for(&names, version));
    read_topics(&broker, &names, reply.await?)
}

pub fn request_for(names: &[TopicName], version: i16) -> MetadataRequest {
    request(Wanted::Topics(names), version)
}

/// From the reply to [`request_for`].
pub fn read_topics(
    broker: &Endpoint,
    names: &[TopicName],
    reply: Reply<MetadataRequest>,
) -> Attempt<Vec<Attempt<Option<Topic>>>> {
    Ok(topics_in(&accept(broker, reply)?, names))
}

fn topics_in(reply: &MetadataResponse, names: &[TopicName]) -> Vec<Attempt<Option<Topic>>> {
    let live: HashSet<BrokerId> = reply.brokers.iter().map(|broker| broker.node_id.0).collect();
    let asked: HashMap<&str, &TopicName> = names.iter().map(|name| (&**name, name)).collect();
    let mut answers = HashMap::with_capacity(asked.len());
    // The reply may have others too, since an old broker is always asked for all.
    for topic in &reply.topics {
        if let Some(name) = &topic.name
            && let Some(&name) = asked.get(name.as_str())
        {
            answers.insert(name.clone(), read_topic(name, topic, &live));
        }
    }
    fan_out(names, answers, |_| Ok(None))
}

async fn fetch(broker: &Endpoint, wanted: Wanted<'_>) -> Attempt<MetadataResponse> {
    let access = match wanted {
        Wanted::AllTopics => Access::ReadAll,
        Wanted::Topics(names) => Access::Read(names.len()),
    };
    accept(broker, broker.connections.send_versioned(access, |version| request(wanted, version)).await?)
}

/// Only a reply from a broker that is up, and in the right cluster.
fn accept(broker: &Endpoint, Reply { body: reply, version }: Reply<MetadataRequest>) -> Attempt<MetadataResponse> {
    // A reply that is refused must not leave an earlier one standing.
    *broker.last_listing.lock() = None;
    kafka_error::check(reply.error_code, None, Privilege::DescribeCluster, || "the cluster's metadata".to_owned())?;
    let address = &broker.connections.address;
    if reply.brokers.is_empty() {
        return Err(Setback::Retry(error!(ConnectionFailed, "The broker at {address} knows of no live broker yet.")));
    }
    // ZooKeeper can have an id which its older brokers do not show. An id that the caller expects has to be shown.
    if version >= HAS_CLUSTER_ID || !broker.requirements.may_be_hidden {
        expect_cluster(broker.requirements.cluster_id.as_deref(), reply.cluster_id.as_deref(), address)?;
    }
    *broker.last_listing.lock() = Some(Listing { brokers: read_brokers(&reply), at: Moment::now() });
    Ok(reply)
}

/// Names topics only in a version that can forbid creating them, and otherwise asks for all.
fn request(wanted: Wanted, version: i16) -> MetadataRequest {
    let request = MetadataRequest::default();
    if version >= CAN_REFUSE_CREATION {
        let topics = match wanted {
            Wanted::AllTopics => None,
            Wanted::Topics(names) if version < SPARES_INTERNAL_TOPICS && names.iter().any(TopicName::is_internal) => {
                None
            }
            Wanted::Topics(names) => Some(request_topics(names)),
        };
        return request.with_topics(topics).with_allow_auto_topic_creation(false);
    }
    // Version 0 reads the empty list as "all". Later ones read it as "none", and null as "all".
    if version == 0 || matches!(wanted, Wanted::Topics([])) {
        return request.with_topics(Some(Vec::new()));
    }
    request.with_topics(None)
}

fn request_topics(names: &[TopicName]) -> Vec<MetadataRequestTopic> {
    let distinct: BTreeSet<&TopicName> = names.iter().collect();
    distinct.into_iter().map(|name| MetadataRequestTopic::default().with_name(Some(wire_name(name)))).collect()
}

/// In the order of their ids.
fn read_brokers(reply: &MetadataResponse) -> Vec<BrokerInfo> {
    let mut brokers: Vec<BrokerInfo> = reply.brokers.iter().map(read_broker).collect();
    brokers.sort_by_key(|broker| broker.id);
    brokers
}

fn read_broker(broker: &MetadataResponseBroker) -> BrokerInfo {
    let address = Address { host: broker.host.to_string(), port: broker.port.try_into().unwrap_or(0) };
    BrokerInfo::new(broker.node_id.0, address, broker.rack.as_ref().map(ToString::to_string))
}

fn read_topic(name: &TopicName, topic: &MetadataResponseTopic, live: &HashSet<BrokerId>) -> Attempt<Option<Topic>> {
    match kafka_error::check_topic(topic.error_code, None, Privilege::DescribeTopic(name), name) {
        Err(setback) if setback.has_code(Code::TopicNotFound) => return Ok(None),
        checked => checked?,
    }
    let partitions = topic.partitions.iter().map(|partition| read_partition(partition, live)).collect();
    let mut described = Topic::new(name.clone(), TopicId::from_wire(topic.topic_id), partitions);
    described.internal |= topic.is_internal;
    Ok(Some(described))
}

/// A partition's error code is not read: it stands for a state to report, such as a missing leader, and no failure.
fn read_partition(partition: &MetadataResponsePartition, live: &HashSet<BrokerId>) -> Partition {
    let replicas = ids(&partition.replica_nodes);
    let reported_offline = ids(&partition.offline_replicas);
    let offline = replicas.iter().copied().filter(|id| !live.contains(id) || reported_offline.contains(id));
    Partition {
        id: partition.partition_index,
        leader: Some(partition.leader_id.0).filter(|leader| live.contains(leader)),
        isr: ids(&partition.isr_nodes),
        offline_replicas: offline.collect(),
        replicas,
        ..Partition::default()
    }
}

/// The lists of KIP-966, which come in pages, in the order of the topics' names.
pub async fn eligible_leaders(
    broker: &ConnectionPool,
    names: &[TopicName],
) -> Attempt<BTreeMap<PartitionRef, EligibleLeaders>> {
    let mut found = BTreeMap::new();
    // Kafka 3.8 and 3.9 take the request, but keep no lists. Kafka 4 shows itself by a newer Metadata.
    if broker.connect().await?.of::<MetadataRequest>() < Some(FIRST_OF_KAFKA_4) {
        return Ok(found);
    }
    let mut left: BTreeSet<&TopicName> = names.iter().collect();
    let mut cursor: Option<Cursor> = None;
    while !left.is_empty() {
        let topics = left.iter().map(|name| TopicRequest::default().with_name(wire_name(name))).collect();
        let request = DescribeTopicPartitionsRequest::default().with_topics(topics).with_cursor(cursor.clone());
        let page = match broker.send(Access::Read(left.len()), request).await {
            Err(setback) if setback.has_code(Code::Unsupported) => break,
            page => page?,
        };
        read_page(&page, &mut found);
        let Some(next) = page.next_cursor else { break };
        let next = Cursor::default().with_topic_name(next.topic_name).with_partition_index(next.partition_index);
        // A cursor that stands still would keep us here for ever.
        if cursor.as_ref() == Some(&next) {
            return Err(kafka_error::unanswered(&format!("the next page of '{}'", excerpt(&next.topic_name))));
        }
        let resumes_at = TopicName::listed(&next.topic_name);
        left.retain(|name| **name >= resumes_at);
        cursor = Some(next);
    }
    Ok(found)
}

fn read_page(page: &DescribeTopicPartitionsResponse, found: &mut BTreeMap<PartitionRef, EligibleLeaders>) {
    for topic in &page.topics {
        let name = TopicName::listed(topic.name.as_ref().map_or("", |name| name));
        for partition in &topic.partitions {
            let lists = EligibleLeaders {
                current: ids(partition.eligible_leader_replicas.as_deref().unwrap_or_default()),
                last_known: ids(partition.last_known_elr.as_deref().unwrap_or_default()),
            };
            found.insert(PartitionRef::new(&name, partition.partition_index), lists);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_version_of_the_request_can_create_a_topic() {
        let names = [TopicName::listed("missing")];
        for version in 0..=FIRST_OF_KAFKA_4 {
            let request = request(Wanted::Topics(&names), version);
            let names_it = request.topics.is_some_and(|topics| !topics.is_empty());
            assert_eq!(names_it, version >= CAN_REFUSE_CREATION, "version {version}");
            assert!(!(names_it && request.allow_auto_topic_creation), "version {version}");
        }
    }

    #[test]
    fn a_broker_before_kafka_2_8_is_not_asked_for_an_internal_topic_by_name() {
        let names = [TopicName::listed("orders"), TopicName::listed("__consumer_offsets")];
        assert_eq!(request(Wanted::Topics(&names), 9).topics, None);
        assert_eq!(request(Wanted::Topics(&names), 11).topics.map(|topics| topics.len()), Some(2));
    }
}
