//! What a broker can do, what it lets this user do, and which brokers the cluster knows.

use super::convert::wire_name;
use super::{kafka_error, log_dirs};
use crate::bail;
use crate::model::acl::Privilege;
use crate::model::{Attempt, BrokerId, Code, Error, TopicName};
use crate::wire::{Access, ConnectionPool};
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::{
    DeleteRecordsRequest, DescribeClusterRequest, DescribeClusterResponse, MetadataRequest,
};
use std::collections::BTreeMap;

// A version of Metadata.
const LISTS_PERMISSIONS: i16 = 8;

// Versions of DescribeCluster.
const FIRST_OF_KAFKA_3_7: i16 = 1;
const LISTS_FENCED_BROKERS: i16 = 2;

/// What a reply holds where the broker has not worked out the user's permissions.
const NOT_FILLED_IN: i32 = i32::MIN;

/// Kafka's numbers, each a bit in a set of permissions (KIP-430).
#[derive(Clone, Copy)]
enum Operation {
    Delete = 6,
    Alter = 7,
    Describe = 8,
}

/// No request reports this behaviour, which came with Kafka 3.7. The version of DescribeCluster shows that release.
pub async fn caps_min_isr(broker: &ConnectionPool) -> Attempt<bool> {
    Ok(broker.connect().await?.of::<DescribeClusterRequest>() >= Some(FIRST_OF_KAFKA_3_7))
}

pub async fn refusal_of_purges(broker: &ConnectionPool) -> Attempt<Option<Error>> {
    Ok(broker.connect().await?.require::<DeleteRecordsRequest>(&broker.address).err())
}

pub async fn may_delete(broker: &ConnectionPool, names: &[TopicName]) -> Attempt<BTreeMap<TopicName, bool>> {
    let mut answers = BTreeMap::new();
    if broker.connect().await?.of::<MetadataRequest>() < Some(LISTS_PERMISSIONS) {
        return Ok(answers);
    }
    let topics = names.iter().map(|name| MetadataRequestTopic::default().with_name(Some(wire_name(name))));
    let request = MetadataRequest::default()
        .with_topics(Some(topics.collect()))
        .with_allow_auto_topic_creation(false)
        .with_include_topic_authorized_operations(true);
    for topic in broker.send(Access::Read(names.len()), request).await?.topics {
        if let Some(name) = &topic.name
            && let Some(is_allowed) = allows(topic.topic_authorized_operations, Operation::Delete)
        {
            answers.insert(TopicName::listed(name), is_allowed);
        }
    }
    Ok(answers)
}

pub async fn may_alter_cluster(broker: &ConnectionPool) -> Attempt<Option<bool>> {
    let Some(reply) = describe_cluster(broker).await? else { return Ok(None) };
    Ok(allows(reply.cluster_authorized_operations, Operation::Alter))
}

/// From Kafka 2.1 on, a user without Describe on the cluster is listed only some groups, and is not told (KIP-231).
pub async fn require_all_groups_visible(broker: &ConnectionPool) -> Attempt<()> {
    match may_describe_cluster(broker).await? {
        Some(true) => Ok(()),
        Some(false) => bail!(NotAuthorized, "Seeing every group needs {}.", Privilege::ListGroups),
        None => bail!(Unsupported, "The server at {} does not say whether this user sees every group.", broker.address),
    }
}

async fn may_describe_cluster(broker: &ConnectionPool) -> Attempt<Option<bool>> {
    if let Some(reply) = describe_cluster(broker).await? {
        let permissions = reply.cluster_authorized_operations;
        return Ok((permissions != NOT_FILLED_IN).then(|| Operation::Describe.is_in(permissions)));
    }
    if !broker.versions().is_some_and(|versions| versions.is_kafka()) {
        return Ok(None);
    }
    // An older Kafka guards its log directories by the same permission.
    match log_dirs::local_directories(broker, Some(&[])).await {
        Ok(_) => Ok(Some(true)),
        Err(setback) if setback.has_code(Code::NotAuthorized) => Ok(Some(false)),
        // One that lacks even that request lists all groups or refuses.
        Err(setback) if setback.has_code(Code::Unsupported) => Ok(Some(true)),
        Err(setback) => Err(setback),
    }
}

pub async fn registered_brokers(broker: &ConnectionPool) -> Attempt<Vec<BrokerId>> {
    let Some(reply) = describe_cluster(broker).await? else { return Ok(Vec::new()) };
    Ok(reply.brokers.iter().map(|registered| registered.broker_id.0).collect())
}

/// `None` from a broker that lacks the request.
async fn describe_cluster(broker: &ConnectionPool) -> Attempt<Option<DescribeClusterResponse>> {
    let reply = match broker.send_versioned(Access::Read(1), describe_cluster_request).await {
        Err(setback) if setback.has_code(Code::Unsupported) => return Ok(None),
        reply => reply?.body,
    };
    let words = reply.error_message.as_ref();
    kafka_error::check(reply.error_code, words, Privilege::DescribeCluster, || "the cluster".to_owned())?;
    Ok(Some(reply))
}

fn describe_cluster_request(version: i16) -> DescribeClusterRequest {
    DescribeClusterRequest::default()
        .with_include_cluster_authorized_operations(true)
        .with_include_fenced_brokers(version >= LISTS_FENCED_BROKERS)
}

/// `None` if the broker has not filled the set in. We only ask about what we have just described, so a set that was
/// filled in has at least that permission.
fn allows(permissions: i32, operation: Operation) -> Option<bool> {
    Operation::Describe.is_in(permissions).then(|| operation.is_in(permissions))
}

impl Operation {
    fn is_in(self, permissions: i32) -> bool {
        permissions & (1 << self as i32) != 0
    }
}
