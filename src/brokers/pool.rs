//! The brokers that an `Admin` has connections to.

use super::logs::OffsetQuery;
use super::{Broker, Brokers, Edge};
use crate::model::Attempt;
use crate::model::address::Address;
use crate::model::attempt::per_item;
use crate::model::config::Settings;
use crate::model::config::SettingsQuery;
use crate::model::moves::PartitionRef;
use crate::model::topic::{Cluster, Topic};
use crate::model::{BrokerId, TopicName};
use crate::wire::batcher::RequestBatcher;
use crate::wire::{ConnectionPool, Dialer, text};
use async_trait::async_trait;
use parking_lot::Mutex;
use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::sync::{Arc, Weak};

/// One broker, by one address.
pub struct BrokerClient {
    pub pool: ConnectionPool,
    /// Every Metadata reply has to carry this id.
    pub(super) cluster_id: Option<String>,
    may_be_hidden: bool,
    this: Weak<BrokerClient>,
    pub(super) topic_reads: RequestBatcher<TopicName, Option<Topic>>,
    pub(super) offset_reads: RequestBatcher<OffsetQuery, i64>,
    pub(super) setting_reads: RequestBatcher<SettingsQuery, Settings>,
}

impl BrokerClient {
    /// A handle for a task that outlives the caller.
    pub(super) fn shared(&self) -> Arc<Self> {
        self.this.upgrade().expect("a node is only reached through its Arc")
    }
}

#[async_trait]
impl Broker for BrokerClient {
    fn address(&self) -> &Address {
        &self.pool.address
    }

    fn may_be_hidden(&self) -> bool {
        self.may_be_hidden && !self.pool.has_answered()
    }

    fn keeps_replica_order(&self) -> bool {
        BrokerClient::keeps_replica_order(self)
    }

    async fn topics(&self, names: Vec<TopicName>) -> Vec<Attempt<Option<Topic>>> {
        BrokerClient::topics(self, names).await
    }

    async fn settings(&self, queries: Vec<SettingsQuery>) -> Vec<Attempt<Settings>> {
        BrokerClient::settings(self, queries).await
    }

    async fn offsets(&self, partitions: &[PartitionRef], edge: Edge) -> Vec<Attempt<i64>> {
        BrokerClient::offsets(self, partitions, edge).await
    }

    async fn confirm_leadership(&self, partitions: &[PartitionRef]) -> Vec<Attempt<()>> {
        BrokerClient::offsets(self, partitions, Edge::Latest)
            .await
            .into_iter()
            .map(super::logs::shows_leadership)
            .collect()
    }

    async fn sizes(&self, partitions: &[PartitionRef]) -> Vec<Attempt<i64>> {
        per_item(partitions.len(), BrokerClient::sizes(self, partitions).await)
    }

    async fn caps_min_isr(&self) -> Attempt<bool> {
        BrokerClient::caps_min_isr(self).await
    }

    async fn can_drop_records(&self) -> Attempt<bool> {
        BrokerClient::can_drop_records(self).await
    }

    async fn may_delete(&self, names: &[TopicName]) -> Attempt<BTreeMap<TopicName, bool>> {
        BrokerClient::may_delete(self, names).await
    }

    async fn may_alter_cluster(&self) -> Attempt<Option<bool>> {
        BrokerClient::may_alter_cluster(self).await
    }

    async fn registered_brokers(&self) -> Attempt<Vec<BrokerId>> {
        BrokerClient::registered_brokers(self).await
    }
}

/// How to treat the brokers of one cluster.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct BrokerRequirements {
    pub cluster_id: Option<String>,
    /// Some broker is older than Kafka 0.10.
    pub legacy: bool,
    /// The addresses come from ZooKeeper, so this client may have no path to them.
    pub may_be_hidden: bool,
}

/// The nodes that an `Admin` has connections to.
pub struct BrokerPool {
    dialer: Arc<Dialer>,
    nodes: Mutex<HashMap<Address, (BrokerRequirements, Arc<BrokerClient>)>>,
}

impl BrokerPool {
    pub fn new(dialer: Arc<Dialer>) -> Self {
        Self { dialer, nodes: Mutex::default() }
    }

    pub fn node(&self, address: &Address, requirements: &BrokerRequirements) -> Arc<BrokerClient> {
        let mut nodes = self.nodes.lock();
        if let Some((known, node)) = nodes.get(address)
            && known == requirements
        {
            return node.clone();
        }
        let node = Arc::new_cyclic(|this| BrokerClient {
            this: this.clone(),
            may_be_hidden: requirements.may_be_hidden,
            pool: ConnectionPool::new(self.dialer.clone(), address.clone(), requirements.legacy),
            cluster_id: requirements.cluster_id.clone(),
            topic_reads: RequestBatcher::default(),
            offset_reads: RequestBatcher::default(),
            setting_reads: RequestBatcher::default(),
        });
        nodes.insert(address.clone(), (requirements.clone(), node.clone()));
        node
    }

    pub fn peers(&self, cluster: &Cluster, requirements: &BrokerRequirements) -> BTreeMap<BrokerId, Arc<BrokerClient>> {
        let dialable = cluster.brokers.iter().filter(|broker| broker.dialable);
        let peers: BTreeMap<_, _> =
            dialable.map(|broker| (broker.id, self.node(&broker.address(), requirements))).collect();
        // Brokers that keep changing their address would otherwise leave a node behind each time.
        let mut nodes = self.nodes.lock();
        if nodes.len() > peers.len() * 2 + 16 {
            nodes.retain(|_, (_, node)| Arc::strong_count(node) > 1);
        }
        peers
    }

    pub fn awaited(&self) -> Option<String> {
        let nodes = self.nodes.lock();
        let awaited: Vec<_> =
            nodes.iter().filter(|(_, (_, node))| node.pool.is_awaited()).map(|(at, _)| at).take(3).collect();
        (!awaited.is_empty()).then(|| crate::model::error::listing(awaited))
    }
}

pub fn as_brokers(nodes: BTreeMap<BrokerId, Arc<BrokerClient>>) -> Brokers {
    nodes.into_iter().map(|(id, node)| (id, node as Arc<dyn Broker>)).collect()
}

pub fn wire_name(name: &TopicName) -> kafka_protocol::messages::TopicName {
    text(name).into()
}

pub fn ids(brokers: &[kafka_protocol::messages::BrokerId]) -> Vec<BrokerId> {
    brokers.iter().map(|id| id.0).collect()
}

pub fn wire_ids(brokers: &[BrokerId]) -> Vec<kafka_protocol::messages::BrokerId> {
    brokers.iter().map(|id| (*id).into()).collect()
}

/// Kafka's requests list partitions under their topic.
pub fn by_topic<'a, T>(items: impl Iterator<Item = (&'a TopicName, T)>) -> BTreeMap<&'a TopicName, Vec<T>> {
    let mut groups = BTreeMap::<_, Vec<T>>::new();
    items.for_each(|(topic, item)| groups.entry(topic).or_default().push(item));
    groups
}

/// Hands each asker its answer, cloning one only for a question that was asked more than once.
pub fn fan_out<K: Eq + Hash, V: Clone>(asked: &[K], mut answers: HashMap<K, V>, missing: impl Fn(&K) -> V) -> Vec<V> {
    let mut askers = HashMap::<&K, usize>::with_capacity(asked.len());
    asked.iter().for_each(|key| *askers.entry(key).or_default() += 1);
    let mut answer = |key| {
        let left = askers.entry(key).and_modify(|left| *left -= 1).or_default();
        if *left == 0 { answers.remove(key) } else { answers.get(key).cloned() }
    };
    asked.iter().map(|key| answer(key).unwrap_or_else(|| missing(key))).collect()
}
