//! The route through ZooKeeper, for Kafka 0.8.2 to 3.9: we write znodes, and the controller does the rest.

mod configs;
mod copies;
mod create;
mod delete;
pub mod formats;
mod frames;
mod grow;
mod login;
mod manager;
mod migration;
mod moves;
mod nodelay;
mod paths;
mod preflight;
mod queue;
mod reach;
mod read;
mod relay;
mod rewrite;
mod security;
mod session;
mod snapshot;

use super::{
    Capabilities, ConfigChange, Created, Cut, Deletion, Detail, ExpectedTopic, Glance, Growth, Mode, NewTopic, Reads,
    Server, Writes, records,
};
use crate::brokers::{BrokerClients, BrokerPool, Brokers, Delays, as_brokers};
use crate::error;
use crate::model::address::Ensemble;
use crate::model::attempt::per_item;
use crate::model::config::catalogue::Release;
use crate::model::config::{Settings, SettingsQuery};
use crate::model::moves::{Move, Moving, PartitionRef};
use crate::model::options::AdminOptions;
use crate::model::topic::{Cluster, EligibleLeaders, ListedTopic, Overview, Topic};
use crate::model::{Attempt, BrokerId, Result, TopicName};
use crate::wire::batcher::RequestBatcher;
use crate::wire::{Dialer, TokenSource};
use async_trait::async_trait;
use futures::future::join_all;
use manager::{SessionManager, ZkContext};
use reach::Reach;
use security::Security;
use session::{Freshness, Session};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

const FIRST_WITH_API_VERSIONS: Release = Release(0, 10, 0);

const CAPABILITIES: Capabilities = Capabilities {
    server: Server::ZooKeeper,
    cancels_moves: false,
    has_default_counts: false,
    places_replicas: false,
    orders_replicas: true,
    checks_assignments: false,
    takes_mixed_racks: false,
    creates_atomically: false,
    locks_creates: true,
    updates_atomically: true,
    announces_configs: false,
    reads_source: true,
    overlaps_moves: false,
    has_permissions: false,
    leaves_validation_to_server: false,
};

pub struct ZooKeeperRoute {
    sessions: Arc<SessionManager>,
    reach: Arc<Reach>,
    /// Whether the cluster, when last asked for, had a broker that cannot be asked for its versions.
    legacy: AtomicBool,
    creates: RequestBatcher<NewTopic, Created>,
    patches: RequestBatcher<ConfigChange, ()>,
    growths: RequestBatcher<Growth, ()>,
}

impl ZooKeeperRoute {
    /// Checks the TLS options, and opens no connection.
    pub fn new(ensemble: Ensemble, dialer: Arc<Dialer>, options: &AdminOptions, tokens: TokenSource) -> Result<Self> {
        Ok(Self {
            sessions: Arc::new(SessionManager::new(ensemble, Security::new(options, tokens)?, options)),
            reach: Arc::new(Reach::new(BrokerPool::new(dialer), options.broker_protocol())),
            legacy: AtomicBool::new(false),
            creates: RequestBatcher::exclusive(|topic| topic.name.collision_key()),
            patches: RequestBatcher::exclusive(|change| change.resource.name()),
            growths: RequestBatcher::exclusive(|growth| growth.topic.name.to_string()),
        })
    }

    /// What `read` finds. A cluster with topics and no broker is down, which is worth describing. One with neither is
    /// not up yet.
    async fn describe<T, F>(&self, read: impl Fn(Arc<Session>) -> F) -> Attempt<(ZkContext, T)>
    where
        F: Future<Output = T>,
    {
        let (zk, found) = self.sessions.with_read(read).await?;
        if !zk.snapshot.has_brokers() && read::names(&zk.session).await?.is_empty() {
            return Err(self.sessions.no_brokers());
        }
        Ok((zk, found))
    }

    async fn read_topics(
        &self,
        wanted: &[ExpectedTopic],
        detail: Detail,
        freshness: Freshness,
    ) -> Attempt<Vec<Attempt<Option<Topic>>>> {
        let read =
            |session: Arc<Session>| async move { read::stored_topics(&session, wanted, detail, freshness).await };
        let (zk, stored) = self.describe(read).await?;
        let topics = read::as_seen_in(&zk.snapshot, stored?);
        if zk.snapshot.kraft_owned && detail == Detail::State {
            let names: Vec<_> = wanted.iter().map(|topic| topic.name.clone()).collect();
            return migration::correct_leaders(&zk, &self.reach, &names, topics).await;
        }
        Ok(topics)
    }

    async fn clients(&self, cluster: &Cluster) -> Attempt<BrokerClients> {
        self.reach.clients(cluster, self.legacy.load(Ordering::Relaxed)).await
    }
}

#[async_trait]
impl Reads for ZooKeeperRoute {
    fn delays(&self) -> Delays {
        let of_brokers = self.reach.delays();
        let ensemble = of_brokers.quota.is_none().then(|| self.sessions.ensemble.to_string());
        Delays {
            awaited: of_brokers.awaited.or(ensemble),
            login: self.sessions.security.awaited_login().or(of_brokers.login),
            ..of_brokers
        }
    }

    async fn capabilities(&self) -> Attempt<Capabilities> {
        Ok(CAPABILITIES)
    }

    async fn cluster(&self) -> Attempt<Arc<Cluster>> {
        let zk = self.sessions.with_brokers().await?;
        self.legacy.store(zk.snapshot.releases.oldest < FIRST_WITH_API_VERSIONS, Ordering::Relaxed);
        if zk.snapshot.kraft_owned {
            return migration::cluster(&zk, &self.reach).await;
        }
        Ok(zk.snapshot.cluster.clone())
    }

    fn connect_ahead(&self, cluster: &Cluster) {
        self.reach.connect_ahead(cluster, self.legacy.load(Ordering::Relaxed));
    }

    async fn brokers(&self, cluster: &Cluster) -> Attempt<Brokers> {
        Ok(as_brokers(self.clients(cluster).await?))
    }

    async fn list(&self) -> Attempt<Vec<ListedTopic>> {
        let (_, names) = self.describe(|session| async move { read::names(&session).await }).await?;
        Ok(names?.into_iter().map(|name| ListedTopic { internal: name.is_internal(), name }).collect())
    }

    async fn topics(&self, names: Vec<TopicName>, detail: Detail) -> Vec<Attempt<Option<Topic>>> {
        let wanted: Vec<_> = names.into_iter().map(ExpectedTopic::of_unknown_size).collect();
        per_item(wanted.len(), self.read_topics(&wanted, detail, Freshness::Current).await)
    }

    async fn expected_topics(&self, topics: Vec<ExpectedTopic>) -> Vec<Attempt<Option<Topic>>> {
        per_item(topics.len(), self.read_topics(&topics, Detail::State, Freshness::Current).await)
    }

    async fn glance(&self, Glance { names, lists_all, .. }: Glance) -> Attempt<Overview> {
        let wanted: Vec<_> = names.into_iter().map(ExpectedTopic::of_unknown_size).collect();
        let listed = async { if lists_all { self.list().await } else { Ok(Vec::new()) } };
        let (listed, topics) = tokio::try_join!(listed, self.read_topics(&wanted, Detail::State, Freshness::Watched))?;
        Ok(Overview { listed, topics })
    }

    async fn eligible_leaders(&self, _: &[TopicName]) -> Attempt<BTreeMap<PartitionRef, EligibleLeaders>> {
        Ok(BTreeMap::new())
    }

    async fn settings(&self, queries: Vec<SettingsQuery>) -> Vec<Attempt<Settings>> {
        let queries = &queries[..];
        let found = self.describe(|session| async move { configs::read_each(&session, queries).await }).await;
        per_item(queries.len(), found.map(|(_, settings)| settings))
    }

    async fn deletions(&self, topics: Vec<Topic>) -> Vec<Attempt<Deletion>> {
        match self.sessions.for_reading().await {
            Ok(zk) => join_all(topics.iter().map(|topic| delete::progress(&zk, topic))).await,
            Err(setback) => vec![Err(setback); topics.len()],
        }
    }

    async fn moving(&self, topics: Option<&[TopicName]>) -> Attempt<Vec<Moving>> {
        let (zk, ()) = self.describe(|_| async {}).await?;
        moves::list(&zk, topics).await
    }
}

#[async_trait]
impl Writes for ZooKeeperRoute {
    async fn create(&self, topics: Vec<NewTopic>, mode: Mode) -> Vec<Attempt<Created>> {
        if mode == Mode::Validate {
            return per_item(topics.len(), create::create(self.sessions.clone(), topics, mode).await);
        }
        self.creates.submit(topics, &self.sessions, |sessions, all| create::create(sessions, all, Mode::Write)).await
    }

    async fn patch(&self, changes: Vec<ConfigChange>, mode: Mode) -> Vec<Attempt<()>> {
        if mode == Mode::Validate {
            return per_item(changes.len(), patch_all(self.sessions.clone(), changes, mode).await);
        }
        self.patches.submit(changes, &self.sessions, |sessions, all| patch_all(sessions, all, Mode::Write)).await
    }

    async fn grow(&self, growths: Vec<Growth>, mode: Mode) -> Vec<Attempt<()>> {
        if mode == Mode::Validate {
            return per_item(growths.len(), grow_all(self.sessions.clone(), growths, mode).await);
        }
        self.growths.submit(growths, &self.sessions, |sessions, all| grow_all(sessions, all, Mode::Write)).await
    }

    async fn delete(&self, topics: Vec<Topic>, mode: Mode) -> Vec<Attempt<()>> {
        match self.sessions.for_writing().await {
            Ok(zk) => per_item(topics.len(), delete::delete(&zk, &topics, mode).await),
            Err(setback) => vec![Err(setback); topics.len()],
        }
    }

    async fn start_moves(&self, moves: Vec<Move>, mode: Mode) -> Vec<Attempt<()>> {
        let started = match self.sessions.for_writing().await {
            Ok(zk) => moves::start(&zk, &moves, mode).await,
            Err(setback) => Err(setback),
        };
        vec![started; moves.len()]
    }

    async fn cancel_moves(&self, partitions: Vec<PartitionRef>) -> Vec<Attempt<()>> {
        let refusal = error!(Unsupported, "ZooKeeper has no way to cancel a move.");
        vec![Err(refusal.into()); partitions.len()]
    }

    async fn elect(&self, partitions: Vec<PartitionRef>) -> Vec<Attempt<bool>> {
        let requested = match self.sessions.for_writing().await {
            Ok(zk) => moves::elect(&zk, &partitions).await,
            Err(setback) => Err(setback),
        };
        // The controller gives no answer, so we never hear that a preferred replica cannot lead.
        vec![requested.map(|()| true); partitions.len()]
    }

    async fn drop_records(&self, cluster: &Cluster, leader: BrokerId, cuts: Vec<Cut>) -> Vec<Attempt<()>> {
        match self.clients(cluster).await {
            Ok(brokers) => records::drop_records(&brokers, leader, cuts).await,
            Err(setback) => vec![Err(setback); cuts.len()],
        }
    }
}

async fn patch_all(sessions: Arc<SessionManager>, changes: Vec<ConfigChange>, mode: Mode) -> Attempt<Vec<Attempt<()>>> {
    let zk = sessions.for_writing().await?;
    Ok(join_all(changes.iter().map(|change| configs::patch(&zk, change, mode))).await)
}

async fn grow_all(sessions: Arc<SessionManager>, growths: Vec<Growth>, mode: Mode) -> Attempt<Vec<Attempt<()>>> {
    let zk = sessions.for_writing().await?;
    Ok(join_all(growths.iter().map(|growth| grow::grow(&zk, growth, mode))).await)
}
