//! Routes and brokers for callers that read `Error::transient` and not a `Setback`.

use crate::brokers::Broker;
use crate::model::address::Address;
use crate::model::config::{Settings, SettingsQuery};
use crate::model::moves::{Move, Moving, PartitionRef};
use crate::model::topic::{Cluster, EligibleLeaders, ListedTopic, RouteKind, Topic};
use crate::model::{Attempt, BrokerId, Result, TopicName};
use crate::route::{self, ConfigChange, Created, Cut, Deletion, Detail, Growth, Mode, NewTopic};
use futures::FutureExt;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

pub use crate::brokers::Edge;

pub type Peers = BTreeMap<BrokerId, Arc<Node>>;

pub struct Route {
    inner: Arc<dyn route::Route>,
    kind: OnceLock<RouteKind>,
}

pub struct Node {
    inner: Arc<dyn Broker>,
    id: BrokerId,
    route: Arc<dyn route::Route>,
    cluster: Arc<Cluster>,
}

fn one<T>(attempt: Attempt<T>) -> Result<T> {
    attempt.map_err(|setback| if setback.may_pass() { setback.into_error().transient() } else { setback.into_error() })
}

fn all<T>(attempts: Vec<Attempt<T>>) -> Vec<Result<T>> {
    attempts.into_iter().map(one).collect()
}

fn mode(dry_run: bool) -> Mode {
    if dry_run { Mode::Validate } else { Mode::Write }
}

impl Route {
    pub fn new(inner: Arc<dyn route::Route>) -> Arc<Self> {
        Arc::new(Self { inner, kind: OnceLock::new() })
    }

    /// A route that reads the source knows so without a request.
    pub fn kind(&self) -> RouteKind {
        *self.kind.get_or_init(|| match self.inner.capabilities().now_or_never() {
            Some(Ok(capabilities)) if capabilities.reads_source => RouteKind::ZooKeeper,
            _ => RouteKind::Broker,
        })
    }

    pub fn awaited(&self) -> Option<String> {
        self.inner.awaited()
    }

    pub async fn peers(&self, cluster: &Cluster) -> Result<Peers> {
        let cluster = Arc::new(cluster.clone());
        let mut peers = Peers::new();
        for (id, inner) in one(self.inner.brokers(&cluster).await)? {
            peers.insert(id, Arc::new(Node { inner, id, route: self.inner.clone(), cluster: cluster.clone() }));
        }
        Ok(peers)
    }

    pub async fn cluster(&self) -> Result<Arc<Cluster>> {
        one(self.inner.cluster().await)
    }

    pub async fn list(&self) -> Result<Vec<ListedTopic>> {
        one(self.inner.list().await)
    }

    pub async fn topics(&self, names: Vec<TopicName>, detail: Detail) -> Vec<Result<Option<Topic>>> {
        all(self.inner.topics(names, detail).await)
    }

    pub async fn eligible_leaders(&self, names: &[TopicName]) -> Result<BTreeMap<PartitionRef, EligibleLeaders>> {
        one(self.inner.eligible_leaders(names).await)
    }

    pub async fn settings(&self, queries: Vec<SettingsQuery>) -> Vec<Result<Settings>> {
        all(self.inner.settings(queries).await)
    }

    pub async fn create(&self, topics: Vec<NewTopic>, dry_run: bool) -> Vec<Result<Created>> {
        all(self.inner.create(topics, mode(dry_run)).await)
    }

    pub async fn patch(&self, changes: Vec<ConfigChange>, dry_run: bool) -> Vec<Result<()>> {
        all(self.inner.patch(changes, mode(dry_run)).await)
    }

    pub async fn grow(&self, growth: &Growth, dry_run: bool) -> Result<()> {
        one(self.inner.grow(growth, mode(dry_run)).await)
    }

    pub async fn delete(&self, topics: Vec<Topic>, dry_run: bool) -> Vec<Result<()>> {
        all(self.inner.delete(topics, mode(dry_run)).await)
    }

    pub async fn deletions(&self, topics: Vec<Topic>) -> Vec<Result<Deletion>> {
        all(self.inner.deletions(topics).await)
    }

    pub async fn moving(&self, topics: Option<&[TopicName]>) -> Result<Vec<Moving>> {
        one(self.inner.moving(topics).await)
    }

    pub async fn start_moves(&self, moves: Vec<Move>, dry_run: bool) -> Vec<Result<()>> {
        all(self.inner.start_moves(moves, mode(dry_run)).await)
    }

    pub async fn cancel_moves(&self, partitions: Vec<PartitionRef>) -> Vec<Result<()>> {
        all(self.inner.cancel_moves(partitions).await)
    }

    pub async fn elect(&self, partitions: Vec<PartitionRef>) -> Vec<Result<bool>> {
        all(self.inner.elect(partitions).await)
    }
}

impl Node {
    pub fn address(&self) -> &Address {
        self.inner.address()
    }

    pub fn may_be_hidden(&self) -> bool {
        self.inner.may_be_hidden()
    }

    pub fn keeps_replica_order(&self) -> bool {
        self.inner.keeps_replica_order()
    }

    pub async fn sizes(&self, partitions: &[PartitionRef]) -> Result<Vec<Result<i64>>> {
        Ok(all(self.inner.sizes(partitions).await))
    }

    pub async fn drop_records(&self, before: &[(PartitionRef, i64)]) -> Result<Vec<Result<()>>> {
        let cuts = before.iter().cloned().map(|(at, before)| Cut { at, before }).collect();
        Ok(all(self.route.drop_records(&self.cluster, self.id, cuts).await))
    }

    pub async fn topics(&self, names: Vec<TopicName>) -> Vec<Result<Option<Topic>>> {
        all(self.inner.topics(names).await)
    }

    pub async fn settings(&self, queries: Vec<SettingsQuery>) -> Vec<Result<Settings>> {
        all(self.inner.settings(queries).await)
    }

    pub async fn offsets(&self, partitions: &[PartitionRef], edge: Edge) -> Vec<Result<i64>> {
        all(self.inner.offsets(partitions, edge).await)
    }

    pub async fn confirm_leadership(&self, partitions: &[PartitionRef]) -> Vec<Result<()>> {
        all(self.inner.confirm_leadership(partitions).await)
    }

    pub async fn caps_min_isr(&self) -> Result<bool> {
        one(self.inner.caps_min_isr().await)
    }

    pub async fn can_drop_records(&self) -> Result<bool> {
        one(self.inner.can_drop_records().await)
    }

    pub async fn may_delete(&self, names: &[TopicName]) -> Result<BTreeMap<TopicName, bool>> {
        one(self.inner.may_delete(names).await)
    }

    pub async fn may_alter_cluster(&self) -> Result<Option<bool>> {
        one(self.inner.may_alter_cluster().await)
    }

    pub async fn registered_brokers(&self) -> Result<Vec<BrokerId>> {
        one(self.inner.registered_brokers().await)
    }
}
