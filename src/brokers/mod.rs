//! What single brokers know: their own view of topics and configs, their logs, and the groups that they coordinate.

mod access;
mod client;
pub mod convert;
mod endpoint;
mod groups;
pub mod kafka_error;
mod log_dirs;
mod logs;
mod metadata;
mod moves;
mod pool;
mod settings;
mod sightings;

pub use client::BrokerClient;
pub use endpoint::BrokerRequirements;
pub use metadata::ClusterReply;
pub use pool::{BrokerClients, BrokerPool, Delays, as_brokers};
pub use settings::setting;

use crate::model::address::Address;
use crate::model::config::{Settings, SettingsQuery};
use crate::model::disk::Disk;
use crate::model::moves::PartitionRef;
use crate::model::topic::{Cluster, Topic};
use crate::model::usage::{Group, GroupDetail, Stamp};
use crate::model::{Attempt, BrokerId, Error, TopicName};
use async_trait::async_trait;
use endpoint::Endpoint;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

/// How long the controller may keep a request: positive, or KRaft does nothing, and below our own limit on a reply.
pub const CONTROLLER_MS: i32 = 5000;

/// The live brokers that this client has an address for.
pub type Brokers = BTreeMap<BrokerId, Arc<dyn Broker>>;

/// One broker, which may lag behind the controller. Nothing here writes. Each method makes one attempt, and a list
/// gives one result per item, in order.
#[async_trait]
pub trait Broker: Send + Sync {
    fn address(&self) -> &Address;

    /// Whether this client may have no path to the broker at all, which no waiting would mend. That is so on the
    /// ZooKeeper route, until the broker has answered once.
    fn may_be_hidden(&self) -> bool;

    /// How long it has kept reads waiting since its last reply, over all calls.
    fn silent_for(&self) -> Duration {
        Duration::ZERO
    }

    /// Brokers before Kafka 1.0 may list a partition's replicas in any order.
    fn keeps_replica_order(&self) -> bool;

    /// Topics without their configs and without their moves.
    async fn topics(&self, names: Vec<TopicName>) -> Vec<Attempt<Option<Topic>>>;

    /// [`Self::topics`], and with them what [`Self::confirm_leadership`] would answer, where that costs no further round
    /// trip.
    async fn sightings(&self, guesses: Vec<Guess>) -> Vec<Attempt<Sighting>> {
        let topics = self.topics(guesses.into_iter().map(|guess| guess.name).collect()).await;
        topics.into_iter().map(|topic| Ok(Sighting { topic: topic?, leadership: BTreeMap::new() })).collect()
    }

    /// Whether its last Metadata reply has listed other brokers than `cluster` has.
    fn has_listed_others(&self, _cluster: &Cluster) -> bool {
        false
    }

    /// A broker's own config has to be asked of that broker.
    async fn settings(&self, queries: Vec<SettingsQuery>) -> Vec<Attempt<Settings>>;

    /// [`Self::settings`] for reads that are repeated unattended. In ZooKeeper mode a broker asks ZooKeeper for a topic's
    /// config, and while that is down each such request takes one of its few threads, until it serves no producer. So
    /// none is sent while the last is unanswered, and the caller has to limit its wait.
    async fn settings_sparingly(&self, queries: Vec<SettingsQuery>) -> Vec<Attempt<Settings>> {
        self.settings(queries).await
    }

    async fn offsets(&self, partitions: &[PartitionRef], edge: Edge) -> Vec<Attempt<i64>>;

    /// From this broker's whole log, even if it does not lead. `None` where the search finds no record.
    async fn stamps(&self, partitions: &[PartitionRef], search: Search) -> Vec<Attempt<Option<Stamp>>>;

    /// Succeeds where this broker leads the partition and would take a write. Metadata alone does not prove that.
    async fn confirm_leadership(&self, partitions: &[PartitionRef]) -> Vec<Attempt<()>>;

    /// The bytes that this broker's replicas take.
    async fn sizes(&self, partitions: &[PartitionRef]) -> Vec<Attempt<i64>>;

    async fn disk(&self) -> Attempt<Disk>;

    /// Every group that it coordinates. It fails where this user may not see them all.
    async fn groups(&self, detail: GroupDetail) -> Attempt<Vec<Group>>;

    /// From Kafka 3.7 on, `min.insync.replicas` asks for no more than all the replicas.
    async fn caps_min_isr(&self) -> Attempt<bool>;

    /// `None` if it offers the request that drops records.
    async fn refusal_of_purges(&self) -> Attempt<Option<Error>>;

    /// Without the topics of which the broker does not say, as none does before Kafka 2.3.
    async fn may_delete(&self, names: &[TopicName]) -> Attempt<BTreeMap<TopicName, bool>>;

    /// `None` if the broker does not say, as none does before Kafka 2.8.
    async fn may_alter_cluster(&self) -> Attempt<Option<bool>>;

    /// From Kafka 4 on this includes the brokers that have stopped.
    async fn registered_brokers(&self) -> Attempt<Vec<BrokerId>>;
}

/// A topic, and the partitions of it that a broker may turn out to lead.
pub struct Guess {
    pub name: TopicName,
    pub leads: Vec<i32>,
}

pub struct Sighting {
    pub topic: Option<Topic>,
    /// What the broker has said of each guess, after it had shown the topic. Of any other partition nothing is known.
    pub leadership: BTreeMap<i32, Attempt<()>>,
}

/// A place in a partition's log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Edge {
    Earliest,
    /// The high watermark: the end of what every replica in sync has.
    Latest,
    /// The end of this broker's own log. It answers this even if it does not lead.
    LogEnd,
}

/// A record to find by its timestamp.
#[derive(Clone, Copy)]
pub enum Search {
    /// The one with the highest, from Kafka 3.0 on. It may have been dropped, while its segment is still on disk.
    Newest,
    /// The first that has this timestamp or a higher one. Kafka looks only in the first segment that seems to have such
    /// a record. If that was dropped or compacted away, or the segment has no timestamps, it finds none, even where a
    /// later segment has some.
    FirstSince(i64),
}
