//! The route through Kafka's own protocol, for Kafka 2.0 and later in either mode.

mod configs;
mod create;
mod delete;
mod discovery;
mod moves;

use super::{
    Capabilities, ConfigChange, Created, Cut, Deletion, Detail, Growth, Mode, NewTopic, Reads, Writes, records,
};
use crate::brokers::{BrokerPool, BrokerRequirements, Brokers, as_brokers};
use crate::model::address::Address;
use crate::model::attempt::per_item;
use crate::model::config::Settings;
use crate::model::config::SettingsQuery;
use crate::model::moves::{Move, Moving, PartitionRef};
use crate::model::topic::{Cluster, EligibleLeaders, ListedTopic, Topic};
use crate::model::{Attempt, BrokerId, TopicName};
use crate::wire::Dialer;
use crate::wire::batcher::RequestBatcher;
use async_trait::async_trait;
use discovery::Discovery;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A KRaft controller refuses a request that makes more metadata records than this.
const KRAFT_RECORD_CAP: usize = 10_000;
/// The records that we put into one request: well under the cap, and quick enough to answer.
const RECORDS_PER_REQUEST: usize = 5000;
/// How long the controller may keep a request: positive, or KRaft does nothing, and below our own limit on a reply.
const CONTROLLER_MS: i32 = 5000;

pub struct BrokerRoute {
    discovery: Arc<Discovery>,
    creates: RequestBatcher<NewTopic, Created>,
    patches: RequestBatcher<ConfigChange, ()>,
    deletes: RequestBatcher<Topic, ()>,
}

impl BrokerRoute {
    pub fn new(bootstrap: Vec<Address>, dialer: Arc<Dialer>, cluster_id: Option<String>) -> Self {
        Self {
            discovery: Arc::new(Discovery::new(
                bootstrap,
                BrokerPool::new(dialer),
                BrokerRequirements { cluster_id, legacy: false, may_be_hidden: false },
            )),
            creates: RequestBatcher::exclusive(|topic| topic.name.collision_key()),
            patches: RequestBatcher::exclusive(|change| change.resource.name()),
            deletes: RequestBatcher::exclusive(|topic| topic.name.to_string()),
        }
    }
}

#[async_trait]
impl Reads for BrokerRoute {
    fn awaited(&self) -> Option<String> {
        self.discovery.pool.awaited()
    }

    async fn capabilities(&self) -> Attempt<Capabilities> {
        self.discovery.capabilities().await
    }

    async fn cluster(&self) -> Attempt<Arc<Cluster>> {
        Ok(self.discovery.refresh().await?.cluster)
    }

    async fn brokers(&self, cluster: &Cluster) -> Attempt<Brokers> {
        Ok(as_brokers(self.discovery.peers(cluster)))
    }

    async fn list(&self) -> Attempt<Vec<ListedTopic>> {
        let view = self.discovery.view().await?;
        view.contact.list().await.inspect_err(|error| self.discovery.note(&view.contact, error))
    }

    async fn topics(&self, names: Vec<TopicName>, _: Detail) -> Vec<Attempt<Option<Topic>>> {
        let count = names.len();
        let read = async {
            let contact = self.discovery.view().await?.contact;
            Ok(self.discovery.noting(&contact, contact.topics(names).await))
        };
        per_item(count, read.await)
    }

    async fn eligible_leaders(&self, names: &[TopicName]) -> Attempt<BTreeMap<PartitionRef, EligibleLeaders>> {
        let contact = self.discovery.view().await?.contact;
        contact.eligible_leaders(names).await.inspect_err(|error| self.discovery.note(&contact, error))
    }

    async fn settings(&self, queries: Vec<SettingsQuery>) -> Vec<Attempt<Settings>> {
        per_item(queries.len(), configs::read(&self.discovery, queries).await)
    }

    async fn deletions(&self, topics: Vec<Topic>) -> Vec<Attempt<Deletion>> {
        per_item(topics.len(), delete::progress(&self.discovery, topics).await)
    }

    async fn moving(&self, topics: Option<&[TopicName]>) -> Attempt<Vec<Moving>> {
        moves::list(&self.discovery, topics).await
    }
}

#[async_trait]
impl Writes for BrokerRoute {
    async fn create(&self, topics: Vec<NewTopic>, mode: Mode) -> Vec<Attempt<Created>> {
        let dry_run = mode == Mode::Validate;
        let discovery = self.discovery.clone();
        if dry_run {
            return per_item(topics.len(), create::create(discovery, topics, true).await);
        }
        self.creates.submit(topics, &discovery, |discovery, topics| create::create(discovery, topics, false)).await
    }

    async fn patch(&self, changes: Vec<ConfigChange>, mode: Mode) -> Vec<Attempt<()>> {
        let dry_run = mode == Mode::Validate;
        let discovery = self.discovery.clone();
        if dry_run {
            return per_item(changes.len(), configs::patch(discovery, changes, true).await);
        }
        self.patches.submit(changes, &discovery, |discovery, changes| configs::patch(discovery, changes, false)).await
    }

    async fn grow(&self, growth: &Growth, mode: Mode) -> Attempt<()> {
        let dry_run = mode == Mode::Validate;
        create::grow(&self.discovery, growth, dry_run).await
    }

    async fn delete(&self, topics: Vec<Topic>, mode: Mode) -> Vec<Attempt<()>> {
        let dry_run = mode == Mode::Validate;
        // The protocol has no way to validate a deletion.
        if dry_run {
            return vec![Ok(()); topics.len()];
        }
        let discovery = self.discovery.clone();
        self.deletes.submit(topics, &discovery, delete::delete).await
    }

    async fn start_moves(&self, moves: Vec<Move>, mode: Mode) -> Vec<Attempt<()>> {
        let dry_run = mode == Mode::Validate;
        per_item(moves.len(), moves::start(&self.discovery, moves, dry_run).await)
    }

    async fn cancel_moves(&self, partitions: Vec<PartitionRef>) -> Vec<Attempt<()>> {
        per_item(partitions.len(), moves::cancel(&self.discovery, partitions).await)
    }

    async fn elect(&self, partitions: Vec<PartitionRef>) -> Vec<Attempt<bool>> {
        per_item(partitions.len(), moves::elect(&self.discovery, partitions).await)
    }

    async fn drop_records(&self, cluster: &Cluster, leader: BrokerId, cuts: Vec<Cut>) -> Vec<Attempt<()>> {
        per_item(cuts.len(), records::drop_records(&self.discovery.peers(cluster), leader, cuts).await)
    }
}
