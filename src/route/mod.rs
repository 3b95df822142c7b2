//! The ways to a cluster, behind one trait.
//!
//! Each method makes one attempt, and a list gives one result per item, in order. Retrying and waiting are the
//! engine's.

pub mod broker;
mod capabilities;
mod kraft;
pub mod memory;
mod records;
pub mod zookeeper;

pub use capabilities::{Capabilities, Feature, Server};

use crate::brokers::{Brokers, Delays};
use crate::model::config::{Config, Patch, Resource, Settings, SettingsQuery};
use crate::model::moves::{Move, Moving, PartitionRef};
use crate::model::topic::{Cluster, EligibleLeaders, ListedTopic, Overview, Topic};
use crate::model::{Assignment, Attempt, BrokerId, TopicId, TopicName};
use async_trait::async_trait;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The metadata records that we put into one request: well under KRaft's cap, and quick enough to answer.
pub const RECORDS_PER_REQUEST: usize = 5000;

/// It has two halves so that the engine can hand out the reads freely, and the writes only through its gate.
pub trait Route: Reads + Writes {}

impl<T: Reads + Writes> Route for T {}

#[async_trait]
pub trait Reads: Send + Sync {
    fn delays(&self) -> Delays {
        Delays::default()
    }

    /// It costs no request once the route has seen the cluster.
    async fn capabilities(&self) -> Attempt<Capabilities>;

    /// Asks for a retry until a broker is live.
    async fn cluster(&self) -> Attempt<Arc<Cluster>>;

    /// The cluster without a request, if a reply has confirmed it within the last second. That is recent enough to know
    /// which cluster a write goes to, but not to place replicas by.
    fn recent_cluster(&self) -> Option<Arc<Cluster>> {
        None
    }

    /// Starts to connect to the brokers, for a wait that is to come.
    fn connect_ahead(&self, _cluster: &Cluster) {}

    /// The live brokers, for what only they know. `UNSUPPORTED` where they are out of reach.
    async fn brokers(&self, cluster: &Cluster) -> Attempt<Brokers>;

    async fn list(&self) -> Attempt<Vec<ListedTopic>>;

    /// Topics without their configs.
    async fn topics(&self, names: Vec<TopicName>, detail: Detail) -> Vec<Attempt<Option<Topic>>>;

    /// [`Self::topics`] with their states. A route that reads partitions one by one can ask for them all at once.
    async fn expected_topics(&self, topics: Vec<ExpectedTopic>) -> Vec<Attempt<Option<Topic>>> {
        self.topics(topics.into_iter().map(|topic| topic.name).collect(), Detail::State).await
    }

    /// These topics with their states, for a watch, which asks again and again. So it has to be cheap, and may be
    /// behind.
    async fn glance(&self, Glance { names, lists_all, .. }: Glance) -> Attempt<Overview> {
        let listed = if lists_all { self.list().await? } else { Vec::new() };
        Ok(Overview { listed, topics: self.topics(names, Detail::State).await })
    }

    /// Empty before Kafka 4.
    async fn eligible_leaders(&self, names: &[TopicName]) -> Attempt<BTreeMap<PartitionRef, EligibleLeaders>>;

    async fn settings(&self, queries: Vec<SettingsQuery>) -> Vec<Attempt<Settings>>;

    /// For topics, with the care of [`Broker::settings_sparingly`](crate::brokers::Broker::settings_sparingly).
    async fn settings_sparingly(&self, queries: Vec<SettingsQuery>) -> Vec<Attempt<Settings>> {
        self.settings(queries).await
    }

    /// How far the deletions that [`Writes::delete`] asked for have come.
    async fn deletions(&self, topics: Vec<Topic>) -> Vec<Attempt<Deletion>>;

    /// The running moves of these topics, or of all.
    async fn moving(&self, topics: Option<&[TopicName]>) -> Attempt<Vec<Moving>>;
}

#[async_trait]
pub trait Writes: Send + Sync {
    async fn create(&self, topics: Vec<NewTopic>, mode: Mode) -> Vec<Attempt<Created>>;

    async fn patch(&self, changes: Vec<ConfigChange>, mode: Mode) -> Vec<Attempt<()>>;

    /// Each topic is named once. The caller passes one growth, or several that together add at most
    /// [`RECORDS_PER_REQUEST`] partitions.
    async fn grow(&self, growths: Vec<Growth>, mode: Mode) -> Vec<Attempt<()>>;

    /// Asks for the deletion of exactly these incarnations. `TOPIC_NOT_FOUND` for one that is gone.
    async fn delete(&self, topics: Vec<Topic>, mode: Mode) -> Vec<Attempt<()>>;

    async fn start_moves(&self, moves: Vec<Move>, mode: Mode) -> Vec<Attempt<()>>;

    /// A move that has ended counts as cancelled.
    async fn cancel_moves(&self, partitions: Vec<PartitionRef>) -> Vec<Attempt<()>>;

    /// `false` where the preferred replica cannot lead.
    async fn elect(&self, partitions: Vec<PartitionRef>) -> Vec<Attempt<bool>>;

    /// Has `leader` drop the records before each offset. Doing so twice is harmless.
    async fn drop_records(&self, cluster: &Cluster, leader: BrokerId, cuts: Vec<Cut>) -> Vec<Attempt<()>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Write,
    /// Makes the checks that need no write. For some requests Kafka has none.
    Validate,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Replica lists are enough, which saves a znode per partition.
    Layout,
    /// Leaders and in-sync replicas too.
    State,
}

#[derive(Clone)]
pub struct Glance {
    pub names: Vec<TopicName>,
    /// Whether the names of all topics are wanted too.
    pub lists_all: bool,
    /// How many this watch has taken before.
    pub turn: u64,
}

/// A topic to read, with a guess at its size.
pub struct ExpectedTopic {
    pub name: TopicName,
    /// How many it is likely to have. A wrong number only costs time.
    pub partitions: usize,
}

#[derive(Clone)]
pub struct ConfigChange {
    pub resource: Resource,
    pub patch: Patch,
    /// The settings against which the patch was judged. ZooKeeper can hold a write to them, and to `czxid`.
    pub before: Arc<Settings>,
    pub czxid: Option<i64>,
}

#[derive(Clone)]
pub enum Layout {
    Assigned(Arc<Assignment>),
    /// The broker chooses, and takes the cluster's default for a count that is left out.
    Counts {
        partitions: Option<usize>,
        factor: Option<usize>,
    },
}

#[derive(Clone)]
pub struct NewTopic {
    pub name: TopicName,
    pub layout: Layout,
    pub config: Config,
    /// The same on every attempt, so that the ZooKeeper route knows its own write.
    pub id: TopicId,
}

/// What the cluster told of a topic that it accepted.
#[derive(Clone, Default)]
pub struct Created {
    /// A validation may make one up.
    pub id: Option<TopicId>,
    pub partitions: Option<usize>,
    pub factor: Option<usize>,
    /// Only where no other writer can have overwritten it.
    pub settings: Option<Settings>,
}

#[derive(Clone)]
pub struct Growth {
    pub topic: Topic,
    pub total: usize,
    /// For the new partitions only.
    pub assignment: Option<Assignment>,
}

/// The records of a partition before an offset.
#[derive(Clone, Debug)]
pub struct Cut {
    pub at: PartitionRef,
    pub before: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deletion {
    Pending,
    /// Gone from the metadata, but still holding its name.
    Hidden,
    Done,
    /// Done, and a new topic has the name.
    Replaced,
    /// Out of sight, but this user may not ask whether the name is free.
    Unverified,
}

impl Growth {
    pub fn added(&self) -> usize {
        self.total - self.topic.partitions.len()
    }
}

impl ExpectedTopic {
    pub fn of_unknown_size(name: TopicName) -> Self {
        Self { name, partitions: 0 }
    }
}

impl ConfigChange {
    pub fn of_topic(topic: &Topic, before: Settings, patch: Patch) -> Self {
        Self { czxid: topic.czxid, ..Self::new(Resource::Topic(topic.name.clone()), before, patch) }
    }

    pub fn new(resource: Resource, before: Settings, patch: Patch) -> Self {
        Self { resource, patch, before: Arc::new(before), czxid: None }
    }
}
