//! Every znode path. Each starts with `/`, since the client library lets any other escape the chroot.

use crate::model::config::Resource;
use crate::model::{BrokerId, TopicName};

pub const ADMIN: &str = "/admin";
pub const BROKERS: &str = "/brokers/ids";
pub const CHANGES: &str = "/config/changes";
pub const CHANGE: &str = "/config/changes/config_change_";
pub const CLUSTER_ID: &str = "/cluster/id";
pub const CONFIG: &str = "/config";
pub const BROKER_CONFIGS: &str = "/config/brokers";
pub const TOPIC_CONFIGS: &str = "/config/topics";
pub const CONTROLLER: &str = "/controller";
pub const DELETIONS: &str = "/admin/delete_topics";
pub const ELECTION: &str = "/admin/preferred_replica_election";
pub const FEATURE: &str = "/feature";
pub const REASSIGNMENT: &str = "/admin/reassign_partitions";
pub const TOPICS: &str = "/brokers/topics";

pub fn broker(id: BrokerId) -> String {
    format!("{BROKERS}/{id}")
}

pub fn topic(name: &TopicName) -> String {
    format!("{TOPICS}/{name}")
}

pub fn state(name: &TopicName, partition: i32) -> String {
    format!("{TOPICS}/{name}/partitions/{partition}/state")
}

pub fn config(resource: &Resource) -> String {
    match resource {
        Resource::Topic(name) => format!("{TOPIC_CONFIGS}/{name}"),
        Resource::Broker(id) => format!("{BROKER_CONFIGS}/{id}"),
    }
}

pub fn deletion(name: &TopicName) -> String {
    format!("{DELETIONS}/{name}")
}

/// Ours alone: Kafka ignores it. Names that would collide share one lock.
pub fn lock(name: &TopicName) -> String {
    format!("{ADMIN}/kafka-topic-admin-create-{}", name.collision_key())
}
