//! What a topic and a cluster are now.

use super::address::Address;
use super::config::Config;
use super::error::Fault;
use super::error::{excerpt, listing};
use super::moves::{Move, Moving};
use super::usage::Consumer;
use super::{Assignment, Attempt, BrokerId, Error, Result, TopicId, TopicName};
use crate::error;
use serde::Serialize;

/// As in [`Partition`], an outer `None` means "not asked for".
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Topic {
    pub name: TopicName,
    pub id: Option<TopicId>,
    pub internal: bool,
    pub marked_for_deletion: bool,
    pub replication_factor: usize,
    pub config: Option<Config>,
    pub partitions: Vec<Partition>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub consumers: Option<Option<Vec<Consumer>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_write: Option<Option<i64>>,
    /// The transaction that created the topic's znode, on the ZooKeeper route.
    #[serde(skip)]
    pub czxid: Option<i64>,
}

/// A topic in a listing.
#[derive(Clone)]
pub struct ListedTopic {
    pub name: TopicName,
    pub internal: bool,
}

/// The names of all topics, and the states of some.
pub struct Overview {
    pub listed: Vec<ListedTopic>,
    /// One for each topic that was asked for, in that order.
    pub topics: Vec<Attempt<Option<Topic>>>,
}

/// An outer `None` means "not asked for" and leaves the field out; an inner one is `null`.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Partition {
    pub id: i32,
    pub leader: Option<BrokerId>,
    pub replicas: Vec<BrokerId>,
    pub isr: Vec<BrokerId>,
    pub offline_replicas: Vec<BrokerId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offsets: Option<Option<Offsets>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size_bytes: Option<Option<i64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub eligible_leaders: Option<Option<Box<EligibleLeaders>>>,
    /// The controller has yet to choose this partition's first leader.
    #[serde(skip)]
    pub starting: bool,
    #[serde(skip)]
    pub moving: Option<Box<Moving>>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Offsets {
    pub earliest: i64,
    pub latest: i64,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EligibleLeaders {
    pub current: Vec<BrokerId>,
    pub last_known: Vec<BrokerId>,
}

impl Topic {
    pub fn new(name: TopicName, id: Option<TopicId>, mut partitions: Vec<Partition>) -> Self {
        partitions.sort_by_key(|partition| partition.id);
        Self {
            internal: name.is_internal(),
            replication_factor: partitions.first().map_or(0, Partition::factor),
            name,
            id,
            marked_for_deletion: false,
            config: None,
            partitions,
            consumers: None,
            last_write: None,
            czxid: None,
        }
    }

    /// Tells this topic from an earlier or later one of the same name, where the cluster allows.
    pub fn incarnation(&self) -> Option<String> {
        self.id.map(|id| id.to_string()).or(self.czxid.map(|czxid| czxid.to_string()))
    }

    /// Refuses `now` if it is a later topic of the same name. One that has been given an id since keeps its czxid.
    pub fn expect_same(&self, now: &Self) -> Result<()> {
        if self.czxid == now.czxid && self.id.zip(now.id).is_none_or(|(id, now)| id == now) {
            return Ok(());
        }
        Err(self.replaced())
    }

    /// For a topic whose name another has taken since it was read.
    pub fn replaced(&self) -> Error {
        let name = &self.name;
        let error = error!(TopicNotFound, "Topic '{name}' was deleted during this call, and another has its name now.");
        error.topic(name).fault(Fault::Overtaken)
    }

    pub fn partition(&self, id: i32) -> Option<&Partition> {
        self.partitions.binary_search_by_key(&id, |partition| partition.id).ok().map(|index| &self.partitions[index])
    }

    pub fn set_moving(&mut self, moving: Moving) {
        if let Ok(index) = self.partitions.binary_search_by_key(&moving.partition, |partition| partition.id) {
            self.partitions[index].moving = Some(Box::new(moving));
            self.replication_factor = self.partitions[0].factor();
        }
    }

    /// Unlike [`TopicName::refuse_internal`], this knows what the broker flags.
    pub fn refuse_internal(&self, action: &str) -> Result<()> {
        if self.internal { Err(Error::internal_topic(&self.name, action)) } else { Ok(()) }
    }

    pub fn expect_id(&self, expected: Option<TopicId>) -> Result<()> {
        let name = &self.name;
        let problem = match (expected, self.id) {
            (Some(_), None) => {
                error!(Unsupported, "expectedId cannot be checked: the server shows no id for topic '{name}'.")
            }
            (Some(expected), Some(id)) if expected != id => error!(
                TopicNotFound,
                "Topic '{name}' has id {id}, not the expected {expected}: it is another topic of the same name."
            ),
            _ => return Ok(()),
        };
        Err(problem.topic(name))
    }
}

impl Partition {
    /// Partitions that do not exist yet, numbered from `first`.
    pub fn planned(first: usize, assignment: Assignment) -> impl Iterator<Item = Self> {
        (first as i32..).zip(assignment).map(|(id, replicas)| Self { id, replicas, ..Self::default() })
    }

    /// In bytes, if that was asked for and is known.
    pub fn size(&self) -> Option<i64> {
        self.size_bytes.flatten()
    }

    /// The number of replicas, not counting those being added.
    pub fn factor(&self) -> usize {
        if self.moving.is_none() { self.replicas.len() } else { self.origin().len() }
    }

    /// How many replicas a healthy partition has in sync. In ZooKeeper the last steps of a move are separate writes, and
    /// the old replicas leave `isr` before they leave the list. So during a move only their number says anything.
    pub fn due_in_sync(&self) -> usize {
        self.factor().min(self.target().len())
    }

    /// Where the replicas were before a running move began.
    pub fn origin(&self) -> Vec<BrokerId> {
        let Some(moving) = &self.moving else { return self.replicas.clone() };
        if moving.adding.is_some() {
            return moving.origin();
        }
        // Before Kafka 2.4 nothing records which replicas are new; those still catching up are.
        self.replicas.iter().copied().filter(|id| self.isr.contains(id) || !moving.replicas.contains(id)).collect()
    }

    /// The move that it is in, as a rerun has to wait for it.
    pub fn running_move(&self, topic: &TopicName) -> Move {
        Move { topic: topic.clone(), partition: self.id, replicas: self.target().to_vec(), from: Some(self.origin()) }
    }

    /// A replica whose broker has just died stays in `isr` for a while, and the last one for good.
    pub fn in_sync(&self) -> impl Iterator<Item = BrokerId> {
        self.isr.iter().copied().filter(|id| !self.offline_replicas.contains(id))
    }

    /// Where the replicas will be once a running move has ended.
    pub fn target(&self) -> &[BrokerId] {
        self.moving.as_ref().map_or(&self.replicas, |moving| &moving.replicas)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RouteKind {
    ZooKeeper,
    Broker,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BrokerInfo {
    pub id: BrokerId,
    pub host: String,
    pub port: u16,
    pub rack: Option<String>,
    /// An outer `None` means "not asked for".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used_bytes: Option<Option<i64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub free_bytes: Option<Option<i64>>,
    /// The addresses whose protocol this client speaks. Only ZooKeeper shows more than one, or none.
    #[serde(skip)]
    pub listeners: Vec<Address>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Cluster {
    pub id: Option<String>,
    pub route: RouteKind,
    pub controller: Option<BrokerId>,
    /// The live brokers, by id.
    pub brokers: Vec<BrokerInfo>,
    #[serde(skip)]
    pub kraft: bool,
}

impl BrokerInfo {
    pub fn new(id: BrokerId, address: Address, rack: Option<String>) -> Self {
        Self {
            id,
            host: address.host.clone(),
            port: address.port,
            rack,
            used_bytes: None,
            free_bytes: None,
            listeners: vec![address],
        }
    }

    pub fn address(&self) -> Address {
        Address { host: self.host.clone(), port: self.port }
    }
}

impl Cluster {
    pub fn is_live(&self, id: BrokerId) -> bool {
        self.brokers.binary_search_by_key(&id, |broker| broker.id).is_ok()
    }

    /// A sentence for a user who has named some other broker.
    pub fn name_live_brokers(&self) -> String {
        const MOST_NAMED: usize = 20;
        match &self.brokers[..] {
            [only] => format!("The only live broker is {}.", only.id),
            all => format!("The live brokers are {}.", listing(all.iter().take(MOST_NAMED).map(|broker| broker.id))),
        }
    }
}

pub fn expect_cluster(expected: Option<&str>, found: Option<&str>, place: impl std::fmt::Display) -> Result<()> {
    match expected {
        Some(expected) if Some(expected) != found => Err(error!(
            WrongCluster,
            "Expected cluster {expected}, but {place} belongs to {}. Check the address.",
            found.map_or("a cluster without an id".to_owned(), |id| format!("cluster {}", excerpt(id)))
        )),
        _ => Ok(()),
    }
}
