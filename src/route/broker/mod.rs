//! The route through Kafka's own protocol, as far as a server offers it.

mod capabilities;
mod configs;
mod contact;
mod controller;
mod create;
mod delete;
mod discovery;
mod glance;
mod grow;
mod migration;
mod moves;

use super::{
    Capabilities, ConfigChange, Created, Cut, Deletion, Detail, Glance, Growth, Mode, NewTopic, Reads, Writes, records,
};
use crate::brokers::{BrokerPool, BrokerRequirements, Brokers, Delays, as_brokers};
use crate::model::address::Address;
use crate::model::attempt::per_item;
use crate::model::config::{Settings, SettingsQuery};
use crate::model::moves::{Move, Moving, PartitionRef};
use crate::model::topic::{Cluster, EligibleLeaders, ListedTopic, Overview, Topic};
use crate::model::{Attempt, BrokerId, TopicName};
use crate::wire::Dialer;
use crate::wire::batcher::RequestBatcher;
use crate::wire::pace::ReadKind;
use async_trait::async_trait;
use discovery::Discovery;
use kafka_protocol::messages::{DescribeTopicPartitionsRequest, MetadataRequest};
use std::collections::BTreeMap;
use std::sync::Arc;

pub struct BrokerRoute {
    discovery: Arc<Discovery>,
    creates: RequestBatcher<NewTopic, Created>,
    patches: RequestBatcher<ConfigChange, ()>,
    deletes: RequestBatcher<Topic, ()>,
}

impl BrokerRoute {
    /// Opens no connection. With `cluster_id`, a broker of any other cluster is refused.
    pub fn new(bootstrap: Vec<Address>, dialer: Arc<Dialer>, cluster_id: Option<String>) -> Self {
        let requirements = BrokerRequirements { cluster_id, legacy: false, may_be_hidden: false };
        Self {
            discovery: Arc::new(Discovery::new(bootstrap, BrokerPool::new(dialer), requirements)),
            creates: RequestBatcher::exclusive(|topic| topic.name.collision_key()),
            patches: RequestBatcher::exclusive(|change| change.resource.name()),
            deletes: RequestBatcher::exclusive(|topic| topic.name.to_string()),
        }
    }
}

#[async_trait]
impl Reads for BrokerRoute {
    fn delays(&self) -> Delays {
        self.discovery.delays()
    }

    async fn capabilities(&self) -> Attempt<Capabilities> {
        self.discovery.capabilities().await
    }

    async fn cluster(&self) -> Attempt<Arc<Cluster>> {
        Ok(self.discovery.refresh().await?.cluster)
    }

    fn recent_cluster(&self) -> Option<Arc<Cluster>> {
        self.discovery.recent_cluster()
    }

    fn connect_ahead(&self, cluster: &Cluster) {
        for broker in self.discovery.clients(cluster).values() {
            broker.connect_ahead();
        }
    }

    async fn brokers(&self, cluster: &Cluster) -> Attempt<Brokers> {
        Ok(as_brokers(self.discovery.clients(cluster)))
    }

    async fn list(&self) -> Attempt<Vec<ListedTopic>> {
        let kind = ReadKind::of_all::<MetadataRequest>();
        contact::read(&self.discovery, kind, |broker| async move { broker.list().await }).await
    }

    async fn topics(&self, names: Vec<TopicName>, _: Detail) -> Vec<Attempt<Option<Topic>>> {
        contact::topics(&self.discovery, &names).await
    }

    async fn glance(&self, glance: Glance) -> Attempt<Overview> {
        glance::read(&self.discovery, &glance).await
    }

    async fn eligible_leaders(&self, names: &[TopicName]) -> Attempt<BTreeMap<PartitionRef, EligibleLeaders>> {
        let kind = ReadKind::of::<DescribeTopicPartitionsRequest>(names.len());
        contact::read(&self.discovery, kind, |broker| async move { broker.eligible_leaders(names).await }).await
    }

    async fn settings(&self, queries: Vec<SettingsQuery>) -> Vec<Attempt<Settings>> {
        per_item(queries.len(), configs::read(&self.discovery, queries).await)
    }

    async fn settings_sparingly(&self, queries: Vec<SettingsQuery>) -> Vec<Attempt<Settings>> {
        per_item(queries.len(), configs::read_sparingly(&self.discovery, queries).await)
    }

    async fn deletions(&self, topics: Vec<Topic>) -> Vec<Attempt<Deletion>> {
        per_item(topics.len(), delete::progress(&self.discovery, &topics).await)
    }

    async fn moving(&self, topics: Option<&[TopicName]>) -> Attempt<Vec<Moving>> {
        moves::list(&self.discovery, topics).await
    }
}

#[async_trait]
impl Writes for BrokerRoute {
    async fn create(&self, topics: Vec<NewTopic>, mode: Mode) -> Vec<Attempt<Created>> {
        if mode == Mode::Validate {
            return per_item(topics.len(), create::create(self.discovery.clone(), topics, mode).await);
        }
        self.creates.submit(topics, &self.discovery, |discovery, all| create::create(discovery, all, Mode::Write)).await
    }

    async fn patch(&self, changes: Vec<ConfigChange>, mode: Mode) -> Vec<Attempt<()>> {
        if mode == Mode::Validate {
            return per_item(changes.len(), configs::patch(self.discovery.clone(), changes, mode).await);
        }
        self.patches
            .submit(changes, &self.discovery, |discovery, all| configs::patch(discovery, all, Mode::Write))
            .await
    }

    async fn grow(&self, growths: Vec<Growth>, mode: Mode) -> Vec<Attempt<()>> {
        per_item(growths.len(), grow::grow(&self.discovery, &growths, mode).await)
    }

    async fn delete(&self, topics: Vec<Topic>, mode: Mode) -> Vec<Attempt<()>> {
        // The protocol has no way to validate a deletion.
        if mode == Mode::Validate {
            return vec![Ok(()); topics.len()];
        }
        self.deletes.submit(topics, &self.discovery, delete::delete).await
    }

    async fn start_moves(&self, moves: Vec<Move>, mode: Mode) -> Vec<Attempt<()>> {
        // The protocol has no way to validate a move.
        if mode == Mode::Validate {
            return vec![Ok(()); moves.len()];
        }
        per_item(moves.len(), moves::start(&self.discovery, moves).await)
    }

    async fn cancel_moves(&self, partitions: Vec<PartitionRef>) -> Vec<Attempt<()>> {
        per_item(partitions.len(), moves::cancel(&self.discovery, partitions).await)
    }

    async fn elect(&self, partitions: Vec<PartitionRef>) -> Vec<Attempt<bool>> {
        per_item(partitions.len(), moves::elect(&self.discovery, &partitions).await)
    }

    async fn drop_records(&self, cluster: &Cluster, leader: BrokerId, cuts: Vec<Cut>) -> Vec<Attempt<()>> {
        records::drop_records(&self.discovery.clients(cluster), leader, cuts).await
    }
}
