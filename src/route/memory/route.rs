//! One client's way into a memory cluster. As on the broker route, reads go to one broker and writes to the controller.

use super::MemoryCluster;
use super::broker::MemoryBroker;
use super::metadata::Metadata;
use super::state::State;
use crate::brokers::{Broker, Brokers};
use crate::error;
use crate::model::address::Address;
use crate::model::attempt::{per_item, single};
use crate::model::config::{Resource, Settings, SettingsQuery};
use crate::model::error::Fault;
use crate::model::moves::{Move, Moving, PartitionRef};
use crate::model::topic::{BrokerInfo, Cluster, EligibleLeaders, ListedTopic, RouteKind, Topic, expect_cluster};
use crate::model::{Attempt, BrokerId, Error, Setback, TopicName};
use crate::route::{Capabilities, ConfigChange, Created, Cut, Deletion, Detail, Growth, Mode, NewTopic, Reads, Writes};
use async_trait::async_trait;
use std::collections::BTreeMap;
use std::sync::Arc;

pub struct MemoryRoute {
    cluster: Arc<MemoryCluster>,
    expected_cluster_id: Option<String>,
    /// The broker to read from while it runs. Otherwise it is the first that does.
    favourite: Option<BrokerId>,
}

impl MemoryRoute {
    pub fn new(cluster: Arc<MemoryCluster>, expected_cluster_id: Option<String>) -> Self {
        Self { cluster, expected_cluster_id, favourite: None }
    }

    #[cfg(test)]
    pub fn reading_from(self, broker: BrokerId) -> Self {
        Self { favourite: Some(broker), ..self }
    }

    /// A client that is given one broker's own address reads from that broker.
    pub fn entering_at(self, bootstrap: &[Address]) -> Self {
        let favourite =
            self.cluster.metadata().brokers.keys().copied().find(|id| *bootstrap == [self.cluster.broker_address(*id)]);
        Self { favourite, ..self }
    }

    fn contact(&self) -> Attempt<MemoryBroker> {
        Ok(MemoryBroker::new(&self.cluster, self.contact_id(&self.cluster.metadata())?))
    }

    fn contact_id(&self, metadata: &Metadata) -> Attempt<BrokerId> {
        let Some(id) = self.favourite.filter(|id| metadata.is_running(*id)).or(metadata.running().next()) else {
            let error = error!(ConnectionFailed, "Every broker of the MemoryCluster is stopped. Start one.");
            return Err(Setback::Retry(error.fault(Fault::Refused)));
        };
        expect_cluster(self.expected_cluster_id.as_deref(), Some(self.cluster.id()), self.cluster.bootstrap_address())?;
        Ok(id)
    }

    /// One request to the controller, which a running broker has to forward.
    fn request<I, T>(&self, items: &[I], serve: impl Fn(&mut State, &I) -> Attempt<T>) -> Vec<Attempt<T>> {
        let mut state = self.cluster.state();
        let forwarded = self.contact_id(&state.metadata);
        let answers = forwarded.map(|_| items.iter().map(|item| serve(&mut state, item)).collect());
        state.publish();
        per_item(items.len(), answers)
    }

    async fn settings_of(&self, query: SettingsQuery) -> Attempt<Settings> {
        let contact = self.contact()?;
        let broker = match query.resource {
            Resource::Topic(_) => contact,
            Resource::Broker(id) if contact.metadata()?.is_running(id) => MemoryBroker::new(&self.cluster, id),
            Resource::Broker(id) => return Err(Error::broker_down(id).into()),
        };
        single(broker.settings(vec![query]).await)
    }

    fn deletion(&self, topic: &Topic) -> Attempt<Deletion> {
        Ok(match self.contact()?.metadata()?.topics.get(&topic.name) {
            None => Deletion::Done,
            Some(shown) if Some(shown.id) == topic.id => Deletion::Pending,
            Some(_) => Deletion::Replaced,
        })
    }
}

#[async_trait]
impl Reads for MemoryRoute {
    async fn capabilities(&self) -> Attempt<Capabilities> {
        Ok(Capabilities::IN_MEMORY)
    }

    async fn cluster(&self) -> Attempt<Arc<Cluster>> {
        let metadata = self.contact()?.metadata()?;
        let mut brokers = Vec::new();
        for id in metadata.running() {
            let (address, rack) = (self.cluster.broker_address(id), metadata.brokers[&id].rack.clone());
            brokers.push(BrokerInfo::new(id, address, rack));
        }
        let id = Some(self.cluster.id().to_owned());
        Ok(Arc::new(Cluster { id, route: RouteKind::Broker, controller: None, brokers, kraft: true }))
    }

    async fn brokers(&self, cluster: &Cluster) -> Attempt<Brokers> {
        let mut brokers = Brokers::new();
        for broker in &cluster.brokers {
            brokers.insert(broker.id, Arc::new(MemoryBroker::new(&self.cluster, broker.id)));
        }
        Ok(brokers)
    }

    async fn list(&self) -> Attempt<Vec<ListedTopic>> {
        let metadata = self.contact()?.metadata()?;
        Ok(metadata
            .topics
            .keys()
            .map(|name| ListedTopic { name: name.clone(), internal: name.is_internal() })
            .collect())
    }

    async fn topics(&self, names: Vec<TopicName>, _: Detail) -> Vec<Attempt<Option<Topic>>> {
        match self.contact() {
            Ok(contact) => contact.topics(names).await,
            Err(setback) => per_item(names.len(), Err(setback)),
        }
    }

    async fn eligible_leaders(&self, names: &[TopicName]) -> Attempt<BTreeMap<PartitionRef, EligibleLeaders>> {
        let metadata = self.contact()?.metadata()?;
        let mut found = BTreeMap::new();
        for (name, topic) in names.iter().filter_map(|name| metadata.topics.get_key_value(name)) {
            for (id, partition) in (0..).zip(&topic.partitions) {
                let last_known = Vec::from_iter(partition.last_leader);
                found.insert(
                    PartitionRef::new(name, id),
                    EligibleLeaders { current: partition.eligible.clone(), last_known },
                );
            }
        }
        Ok(found)
    }

    async fn settings(&self, queries: Vec<SettingsQuery>) -> Vec<Attempt<Settings>> {
        let mut answers = Vec::with_capacity(queries.len());
        for query in queries {
            answers.push(self.settings_of(query).await);
        }
        answers
    }

    async fn deletions(&self, topics: Vec<Topic>) -> Vec<Attempt<Deletion>> {
        topics.iter().map(|topic| self.deletion(topic)).collect()
    }

    /// The controller answers this, so it is never behind.
    async fn moving(&self, topics: Option<&[TopicName]>) -> Attempt<Vec<Moving>> {
        let metadata = self.cluster.metadata();
        self.contact_id(&metadata)?;
        Ok(metadata.moves().filter(|moving| topics.is_none_or(|names| names.contains(&moving.topic))).collect())
    }
}

#[async_trait]
impl Writes for MemoryRoute {
    async fn create(&self, topics: Vec<NewTopic>, mode: Mode) -> Vec<Attempt<Created>> {
        self.request(&topics, |state, topic| state.create(topic, mode))
    }

    async fn patch(&self, changes: Vec<ConfigChange>, mode: Mode) -> Vec<Attempt<()>> {
        self.request(&changes, |state, change| state.patch(change, mode))
    }

    async fn grow(&self, growths: Vec<Growth>, mode: Mode) -> Vec<Attempt<()>> {
        self.request(&growths, |state, growth| state.grow(growth, mode))
    }

    /// Kafka has no way to validate a deletion.
    async fn delete(&self, topics: Vec<Topic>, mode: Mode) -> Vec<Attempt<()>> {
        self.request(&topics, |state, topic| if mode == Mode::Write { state.delete(topic) } else { Ok(()) })
    }

    /// Kafka has no way to validate a move.
    async fn start_moves(&self, moves: Vec<Move>, mode: Mode) -> Vec<Attempt<()>> {
        self.request(&moves, |state, step| if mode == Mode::Write { state.start_move(step) } else { Ok(()) })
    }

    async fn cancel_moves(&self, partitions: Vec<PartitionRef>) -> Vec<Attempt<()>> {
        self.request(&partitions, State::cancel_move)
    }

    async fn elect(&self, partitions: Vec<PartitionRef>) -> Vec<Attempt<bool>> {
        self.request(&partitions, State::elect)
    }

    async fn drop_records(&self, _: &Cluster, leader: BrokerId, cuts: Vec<Cut>) -> Vec<Attempt<()>> {
        MemoryBroker::new(&self.cluster, leader).drop_records(&cuts)
    }
}
