//! A real broker behind the [`Broker`] trait.

use super::logs::{self, OffsetQuery};
use super::metadata::{self, ClusterReply};
use super::{Broker, BrokerRequirements, Edge, Endpoint, Guess, Search, Sighting};
use super::{access, groups, log_dirs, moves, settings, sightings};
use crate::model::address::Address;
use crate::model::attempt::per_item;
use crate::model::config::{Settings, SettingsQuery};
use crate::model::disk::Disk;
use crate::model::moves::{Moving, PartitionRef};
use crate::model::topic::{Cluster, EligibleLeaders, ListedTopic, Overview, Topic};
use crate::model::usage::{Group, GroupDetail, Stamp};
use crate::model::{Attempt, BrokerId, Error, TopicName};
use crate::wire::batcher::RequestBatcher;
use crate::wire::{ConnectionPool, Dialer};
use async_trait::async_trait;
use std::collections::BTreeMap;
use std::sync::{Arc, Once};
use std::time::Duration;

/// One broker, by one address. Concurrent reads of the same kind share requests.
///
/// A shared read runs to its end even if its caller gives up, so the next call knows how slow this broker is.
pub struct BrokerClient {
    endpoint: Arc<Endpoint>,
    cluster_reads: RequestBatcher<(), ClusterReply>,
    listings: RequestBatcher<(), Vec<ListedTopic>>,
    move_listings: RequestBatcher<(), Vec<Moving>>,
    member_listings: RequestBatcher<(), Vec<Group>>,
    group_listings: RequestBatcher<(), Vec<Group>>,
    topic_reads: RequestBatcher<TopicName, Option<Topic>>,
    sighting_reads: RequestBatcher<Guess, Sighting>,
    offset_reads: RequestBatcher<OffsetQuery, i64>,
    setting_reads: RequestBatcher<SettingsQuery, Settings>,
    sparing_setting_reads: RequestBatcher<SettingsQuery, Settings>,
    connects_ahead: Once,
}

impl BrokerClient {
    pub(super) fn new(dialer: Arc<Dialer>, address: Address, requirements: BrokerRequirements) -> Self {
        Self {
            endpoint: Arc::new(Endpoint::new(dialer, address, requirements)),
            cluster_reads: RequestBatcher::default(),
            listings: RequestBatcher::default(),
            move_listings: RequestBatcher::default(),
            member_listings: RequestBatcher::default(),
            group_listings: RequestBatcher::default(),
            topic_reads: RequestBatcher::default(),
            sighting_reads: RequestBatcher::default(),
            offset_reads: RequestBatcher::default(),
            setting_reads: RequestBatcher::default(),
            sparing_setting_reads: RequestBatcher::default(),
            connects_ahead: Once::new(),
        }
    }

    pub(super) fn requirements(&self) -> &BrokerRequirements {
        &self.endpoint.requirements
    }

    /// For the requests that only the broker route sends.
    pub fn connections(&self) -> &ConnectionPool {
        &self.endpoint.connections
    }

    pub fn is_late(&self) -> bool {
        self.connections().pace.is_late()
    }

    /// It is taken to until it has listed its versions.
    pub fn reads_configs_from_zookeeper(&self) -> bool {
        self.connections().versions().is_none_or(|versions| versions.in_zookeeper_mode())
    }

    /// Starts to open a connection, if there has never been one.
    pub fn connect_ahead(&self) {
        if self.connections().versions().is_none() {
            let endpoint = self.endpoint.clone();
            self.connects_ahead
                .call_once(|| drop(tokio::spawn(async move { endpoint.connections.connect_ahead().await })));
        }
    }

    /// Whether it has shown just these brokers a moment ago, and is still connected.
    pub fn has_just_confirmed(&self, cluster: &Cluster) -> bool {
        let listing = self.endpoint.last_listing.lock();
        listing
            .as_ref()
            .is_some_and(|last| last.brokers == cluster.brokers && self.connections().is_ready_for_write(last.at))
    }

    pub async fn cluster(&self) -> Attempt<ClusterReply> {
        self.cluster_reads.share(&self.endpoint, metadata::cluster).await
    }

    pub async fn list(&self) -> Attempt<Vec<ListedTopic>> {
        self.listings.share(&self.endpoint, metadata::list).await
    }

    /// Every topic's name, and these topics, from one request.
    pub async fn list_with(&self, names: &[TopicName]) -> Attempt<Overview> {
        metadata::list_with(&self.endpoint, names).await
    }

    pub async fn running_moves(&self) -> Attempt<Vec<Moving>> {
        self.move_listings.share(&self.endpoint, moves::list).await
    }

    /// Empty where the cluster keeps no such lists.
    pub async fn eligible_leaders(&self, names: &[TopicName]) -> Attempt<BTreeMap<PartitionRef, EligibleLeaders>> {
        metadata::eligible_leaders(self.connections(), names).await
    }

    /// Drops the records before each offset. Doing so twice is harmless.
    pub async fn drop_records(&self, before: &[(PartitionRef, i64)]) -> Attempt<Vec<Attempt<()>>> {
        logs::drop_records(self.connections(), before).await
    }
}

#[async_trait]
impl Broker for BrokerClient {
    fn address(&self) -> &Address {
        &self.connections().address
    }

    fn may_be_hidden(&self) -> bool {
        self.requirements().may_be_hidden && !self.connections().has_answered()
    }

    fn silent_for(&self) -> Duration {
        self.connections().silent_for()
    }

    fn keeps_replica_order(&self) -> bool {
        metadata::keeps_replica_order(self.connections())
    }

    async fn topics(&self, names: Vec<TopicName>) -> Vec<Attempt<Option<Topic>>> {
        self.topic_reads.submit(names, &self.endpoint, metadata::topics).await
    }

    async fn sightings(&self, guesses: Vec<Guess>) -> Vec<Attempt<Sighting>> {
        self.sighting_reads.submit(guesses, &self.endpoint, sightings::read).await
    }

    /// By their ids alone, since ZooKeeper may know a broker by another of its listeners.
    fn has_listed_others(&self, cluster: &Cluster) -> bool {
        let ids = cluster.brokers.iter().map(|broker| broker.id);
        let listing = self.endpoint.last_listing.lock();
        listing.as_ref().is_some_and(|last| last.brokers.iter().map(|broker| broker.id).ne(ids))
    }

    async fn settings(&self, queries: Vec<SettingsQuery>) -> Vec<Attempt<Settings>> {
        self.setting_reads.submit(queries, &self.endpoint, settings::read).await
    }

    async fn settings_sparingly(&self, queries: Vec<SettingsQuery>) -> Vec<Attempt<Settings>> {
        if self.reads_configs_from_zookeeper() {
            return self.sparing_setting_reads.submit(queries, &self.endpoint, settings::read_sparingly).await;
        }
        self.settings(queries).await
    }

    async fn offsets(&self, partitions: &[PartitionRef], edge: Edge) -> Vec<Attempt<i64>> {
        let queries = partitions.iter().map(|at| OffsetQuery { at: at.clone(), edge }).collect();
        self.offset_reads.submit(queries, &self.endpoint, logs::offsets).await
    }

    async fn stamps(&self, partitions: &[PartitionRef], search: Search) -> Vec<Attempt<Option<Stamp>>> {
        per_item(partitions.len(), logs::stamps(self.connections(), partitions, search).await)
    }

    async fn confirm_leadership(&self, partitions: &[PartitionRef]) -> Vec<Attempt<()>> {
        self.offsets(partitions, Edge::Latest).await.into_iter().map(logs::shows_leadership).collect()
    }

    async fn sizes(&self, partitions: &[PartitionRef]) -> Vec<Attempt<i64>> {
        per_item(partitions.len(), log_dirs::sizes(self.connections(), partitions).await)
    }

    async fn disk(&self) -> Attempt<Disk> {
        log_dirs::disk(self.connections()).await
    }

    async fn groups(&self, detail: GroupDetail) -> Attempt<Vec<Group>> {
        let (endpoint, of_members, of_all) = (&self.endpoint, &self.member_listings, &self.group_listings);
        match detail {
            GroupDetail::Members => of_members.share(endpoint, |at| groups::read(at, GroupDetail::Members)).await,
            GroupDetail::Offsets => of_all.share(endpoint, |at| groups::read(at, GroupDetail::Offsets)).await,
        }
    }

    async fn caps_min_isr(&self) -> Attempt<bool> {
        access::caps_min_isr(self.connections()).await
    }

    async fn refusal_of_purges(&self) -> Attempt<Option<Error>> {
        access::refusal_of_purges(self.connections()).await
    }

    async fn may_delete(&self, names: &[TopicName]) -> Attempt<BTreeMap<TopicName, bool>> {
        access::may_delete(self.connections(), names).await
    }

    async fn may_alter_cluster(&self) -> Attempt<Option<bool>> {
        access::may_alter_cluster(self.connections()).await
    }

    async fn registered_brokers(&self) -> Attempt<Vec<BrokerId>> {
        access::registered_brokers(self.connections()).await
    }
}
