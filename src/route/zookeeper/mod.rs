//! The route through ZooKeeper, for Kafka 0.8.2 to 3.9: we write znodes, and the controller does the rest.

mod change;
mod create;
pub mod formats;
mod manager;
mod moves;
mod paths;
mod preflight;
mod reach;
mod read;
mod session;
mod snapshot;

use super::{
    Capabilities, ConfigChange, Created, Cut, Deletion, Detail, Growth, Mode, NewTopic, Reads, Writes, records,
};
use crate::brokers::{BrokerPool, Brokers, as_brokers};
use crate::error;
use crate::model::address::Ensemble;
use crate::model::attempt::per_item;
use crate::model::config::Settings;
use crate::model::config::SettingsQuery;
use crate::model::config::catalogue::Release;
use crate::model::moves::{Move, Moving, PartitionRef};
use crate::model::options::AdminOptions;
use crate::model::topic::{Cluster, EligibleLeaders, ListedTopic, Topic};
use crate::model::{Attempt, BrokerId, TopicName};
use crate::wire::Dialer;
use crate::wire::batcher::RequestBatcher;
use async_trait::async_trait;
use futures::future::join_all;
use manager::{SessionManager, ZkContext};
use reach::Reach;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

const FIRST_WITH_API_VERSIONS: Release = Release(0, 10, 0);

const CAPABILITIES: Capabilities = Capabilities {
    cancels_moves: false,
    has_default_counts: false,
    places_replicas: false,
    checks_assignments: false,
    takes_mixed_racks: false,
    caps_min_isr: false,
    creates_atomically: false,
    locks_creates: true,
    updates_atomically: true,
    announces_configs: false,
    reads_source: true,
    overlaps_moves: false,
    has_permissions: false,
};

pub struct ZooKeeperRoute {
    link: Arc<SessionManager>,
    reach: Reach,
    /// Whether the last snapshot found a broker that cannot be asked for its versions.
    legacy: AtomicBool,
    creates: RequestBatcher<NewTopic, Created>,
    patches: RequestBatcher<ConfigChange, ()>,
}

impl ZooKeeperRoute {
    pub fn new(ensemble: Ensemble, dialer: Arc<Dialer>, options: &AdminOptions) -> Self {
        Self {
            link: Arc::new(SessionManager::new(
                ensemble,
                options.zookeeper_auth.clone(),
                options.expected_cluster_id.clone(),
            )),
            reach: Reach::new(BrokerPool::new(dialer)),
            legacy: AtomicBool::new(false),
            creates: RequestBatcher::exclusive(|topic| topic.name.collision_key()),
            patches: RequestBatcher::exclusive(|change| change.resource.name()),
        }
    }

    /// A cluster with topics and no broker is down, which is worth describing. One with neither is not up yet.
    async fn to_describe(&self) -> Attempt<ZkContext> {
        let visit = self.link.to_read().await?;
        if visit.snapshot.cluster.brokers.is_empty() && visit.names().await?.is_empty() {
            return Err(self.link.no_brokers());
        }
        Ok(visit)
    }
}

#[async_trait]
impl Reads for ZooKeeperRoute {
    fn awaited(&self) -> Option<String> {
        self.reach.awaited().or_else(|| Some(self.link.ensemble.to_string()))
    }

    async fn capabilities(&self) -> Attempt<Capabilities> {
        Ok(CAPABILITIES)
    }

    async fn cluster(&self) -> Attempt<Arc<Cluster>> {
        let snapshot = self.link.with_brokers().await?.snapshot;
        self.legacy.store(snapshot.releases.oldest < FIRST_WITH_API_VERSIONS, Ordering::Relaxed);
        Ok(snapshot.cluster.clone())
    }

    async fn brokers(&self, cluster: &Cluster) -> Attempt<Brokers> {
        self.reach.clients(cluster, self.legacy.load(Ordering::Relaxed)).await.map(as_brokers)
    }

    async fn list(&self) -> Attempt<Vec<ListedTopic>> {
        let names = self.to_describe().await?.names().await?;
        Ok(names.into_iter().map(|name| ListedTopic { internal: name.is_internal(), name }).collect())
    }

    async fn topics(&self, names: Vec<TopicName>, detail: Detail) -> Vec<Attempt<Option<Topic>>> {
        per_item(names.len(), async { self.to_describe().await?.topics(&names, detail).await }.await)
    }

    async fn eligible_leaders(&self, _: &[TopicName]) -> Attempt<BTreeMap<PartitionRef, EligibleLeaders>> {
        Ok(BTreeMap::new())
    }

    async fn settings(&self, queries: Vec<SettingsQuery>) -> Vec<Attempt<Settings>> {
        match self.to_describe().await {
            Ok(visit) => join_all(queries.iter().map(|query| visit.settings(&query.resource))).await,
            Err(error) => per_item(queries.len(), Err(error)),
        }
    }

    async fn deletions(&self, topics: Vec<Topic>) -> Vec<Attempt<Deletion>> {
        match self.link.to_read().await {
            Ok(visit) => join_all(topics.iter().map(|topic| visit.deletion(topic))).await,
            Err(error) => per_item(topics.len(), Err(error)),
        }
    }

    async fn moving(&self, topics: Option<&[TopicName]>) -> Attempt<Vec<Moving>> {
        self.to_describe().await?.moving(topics).await
    }
}

#[async_trait]
impl Writes for ZooKeeperRoute {
    async fn create(&self, topics: Vec<NewTopic>, mode: Mode) -> Vec<Attempt<Created>> {
        let dry_run = mode == Mode::Validate;
        let send = move |link: Arc<SessionManager>, topics: Vec<NewTopic>| async move {
            link.to_write().await?.create(&topics, dry_run).await
        };
        if dry_run {
            per_item(topics.len(), send(self.link.clone(), topics).await)
        } else {
            self.creates.submit(topics, &self.link, send).await
        }
    }

    async fn patch(&self, changes: Vec<ConfigChange>, mode: Mode) -> Vec<Attempt<()>> {
        let dry_run = mode == Mode::Validate;
        let send = move |link: Arc<SessionManager>, changes: Vec<ConfigChange>| async move {
            let visit = link.to_write().await?;
            Ok(join_all(changes.iter().map(|change| visit.patch(change, dry_run))).await)
        };
        if dry_run {
            per_item(changes.len(), send(self.link.clone(), changes).await)
        } else {
            self.patches.submit(changes, &self.link, send).await
        }
    }

    async fn grow(&self, growth: &Growth, mode: Mode) -> Attempt<()> {
        let dry_run = mode == Mode::Validate;
        self.link.to_write().await?.grow(growth, dry_run).await
    }

    async fn delete(&self, topics: Vec<Topic>, mode: Mode) -> Vec<Attempt<()>> {
        let dry_run = mode == Mode::Validate;
        let requested = async {
            let visit = self.link.to_write().await?;
            let acl = visit.session.acl_under(paths::DELETIONS).await?;
            Ok(join_all(topics.iter().map(|topic| visit.delete(topic, &acl, dry_run))).await)
        };
        per_item(topics.len(), requested.await)
    }

    async fn start_moves(&self, moves: Vec<Move>, mode: Mode) -> Vec<Attempt<()>> {
        let dry_run = mode == Mode::Validate;
        vec![async { self.link.to_write().await?.start_moves(&moves, dry_run).await }.await; moves.len()]
    }

    async fn cancel_moves(&self, partitions: Vec<PartitionRef>) -> Vec<Attempt<()>> {
        per_item(partitions.len(), Err(cannot_cancel().into()))
    }

    async fn elect(&self, partitions: Vec<PartitionRef>) -> Vec<Attempt<bool>> {
        let requested = async { self.link.to_write().await?.elect(&partitions).await };
        vec![requested.await.map(|()| true); partitions.len()]
    }

    async fn drop_records(&self, cluster: &Cluster, leader: BrokerId, cuts: Vec<Cut>) -> Vec<Attempt<()>> {
        let count = cuts.len();
        let dropped = async {
            let peers = self.reach.clients(cluster, self.legacy.load(Ordering::Relaxed)).await?;
            Ok(records::drop_records(&peers, leader, cuts).await)
        };
        per_item(count, dropped.await)
    }
}

pub fn cannot_cancel() -> crate::model::Error {
    error!(Unsupported, "A move cannot be cancelled through ZooKeeper. Use the broker route, on Kafka 2.4 or later.")
}
