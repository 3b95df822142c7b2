//! What a broker can do, what it lets this user do, and which brokers the cluster knows.

use super::{BrokerClient, kafka_error, wire_name};
use crate::model::{Attempt, BrokerId, Code, TopicName};
use crate::wire::Access;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::{
    DeleteRecordsRequest, DescribeClusterRequest, DescribeClusterResponse, MetadataRequest,
};
use std::collections::BTreeMap;

/// Versions of Metadata.
const LISTS_PERMISSIONS: i16 = 8;
/// Versions of DescribeCluster.
const FIRST_OF_KAFKA_3_7: i16 = 1;
const LISTS_FENCED_BROKERS: i16 = 2;

/// Kafka's numbers, each a bit in a set of permissions (KIP-430).
#[derive(Clone, Copy)]
enum Operation {
    Delete = 6,
    Alter = 7,
    Describe = 8,
}

impl BrokerClient {
    pub async fn caps_min_isr(&self) -> Attempt<bool> {
        Ok(self.pool.connect().await?.of::<DescribeClusterRequest>() >= Some(FIRST_OF_KAFKA_3_7))
    }

    pub async fn can_drop_records(&self) -> Attempt<bool> {
        Ok(self.pool.connect().await?.of::<DeleteRecordsRequest>().is_some())
    }

    /// Without the topics of which the broker does not say, as none does before Kafka 2.3.
    pub async fn may_delete(&self, names: &[TopicName]) -> Attempt<BTreeMap<TopicName, bool>> {
        if self.pool.connect().await?.of::<MetadataRequest>() < Some(LISTS_PERMISSIONS) {
            return Ok(BTreeMap::new());
        }
        let topics = names.iter().map(|name| MetadataRequestTopic::default().with_name(Some(wire_name(name))));
        let request = MetadataRequest::default()
            .with_topics(Some(topics.collect()))
            .with_allow_auto_topic_creation(false)
            .with_include_topic_authorized_operations(true);
        let reply = self.pool.send(Access::Read, request).await?;
        let answers = reply.topics.iter().filter_map(|topic| {
            Some((
                TopicName::listed(topic.name.as_ref()?),
                allows(topic.topic_authorized_operations, Operation::Delete)?,
            ))
        });
        Ok(answers.collect())
    }

    /// `None` if the broker does not say, as none does before Kafka 2.8.
    pub async fn may_alter_cluster(&self) -> Attempt<Option<bool>> {
        Ok(self
            .describe_cluster()
            .await?
            .and_then(|reply| allows(reply.cluster_authorized_operations, Operation::Alter)))
    }

    /// From Kafka 4 on this includes the brokers that have stopped.
    pub async fn registered_brokers(&self) -> Attempt<Vec<BrokerId>> {
        let reply = self.describe_cluster().await?;
        Ok(reply.iter().flat_map(|reply| &reply.brokers).map(|broker| broker.broker_id.0).collect())
    }

    async fn describe_cluster(&self) -> Attempt<Option<DescribeClusterResponse>> {
        let build = |version| {
            DescribeClusterRequest::default()
                .with_include_cluster_authorized_operations(true)
                .with_include_fenced_brokers(version >= LISTS_FENCED_BROKERS)
        };
        let reply = match self.pool.send_versioned(Access::Read, build).await {
            Err(error) if error.has_code(Code::Unsupported) => return Ok(None),
            reply => reply?.body,
        };
        kafka_error::check(reply.error_code, reply.error_message.as_ref(), || "the cluster".to_owned())?;
        Ok(Some(reply))
    }
}

/// We only ask about what we have just described. A set without that permission was not filled in.
fn allows(permissions: i32, operation: Operation) -> Option<bool> {
    let has = |operation: Operation| permissions & (1 << operation as i32) != 0;
    has(Operation::Describe).then(|| has(operation))
}
