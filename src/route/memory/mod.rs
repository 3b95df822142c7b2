//! A Kafka cluster in memory, as a third route under the real operations. It behaves as Kafka 4 on KRaft does.
//!
//! A controller holds the truth, and each broker a copy that it gets a little later. Nothing runs in the background:
//! whoever looks at the cluster first lets it catch up with the clock.

mod broker;
mod configs;
mod controller;
mod logs;
mod metadata;
pub mod registry;
mod replication;
mod route;
mod state;

#[cfg(test)]
mod tests;

pub use logs::{Log, Records};
pub use metadata::Metadata;
#[cfg(test)]
pub use metadata::{BrokerState, PartitionState, TopicState};
pub use route::MemoryRoute;

use crate::model::address::{Address, BROKER_PORT};
use crate::model::config::Config;
use crate::model::moves::PartitionRef;
use crate::model::usage::Group;
use crate::model::{BrokerId, Result, TopicId};
use crate::placement;
use parking_lot::{Mutex, MutexGuard};
use state::State;
use std::sync::Arc;
#[cfg(test)]
use std::time::Duration;

pub struct MemoryCluster {
    /// It ends in `.invalid`, which no name server resolves (RFC 6761).
    domain: String,
    id: String,
    state: Mutex<State>,
}

impl MemoryCluster {
    /// The ids of the cluster and of its topics follow from `seed`.
    pub fn new(brokers: Vec<placement::Broker>, seed: u64) -> Result<Arc<Self>> {
        let mut state = State::new(brokers, seed)?;
        let id = state.new_id().to_string();
        Ok(Arc::new(Self { domain: registry::domain(seed), id, state: Mutex::new(state) }))
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn bootstrap_address(&self) -> Address {
        Address { host: self.domain.clone(), port: BROKER_PORT }
    }

    /// A clean shutdown: the broker's partitions get other leaders at once. Does nothing to one that is stopped.
    pub fn stop_broker(&self, id: BrokerId) -> Result<()> {
        self.state().stop_broker(id)
    }

    /// Does nothing to a broker that is running.
    pub fn start_broker(&self, id: BrokerId) -> Result<()> {
        self.state().start_broker(id)
    }

    /// Adds records as a producer with `acks=1` would. They give moves something to copy, and purges something to drop.
    pub fn append(&self, at: &PartitionRef, records: Records) -> Result<()> {
        self.state().append(at, records)
    }

    /// Adds a group of consumers, or replaces the one with its id. The first running broker coordinates them all.
    pub fn set_group(&self, group: Group) {
        self.state().groups.insert(group.id.clone(), group);
    }

    /// Replaces all of a broker's dynamic settings, as an operator can.
    pub fn set_broker_config(&self, id: BrokerId, config: Config) -> Result<()> {
        let mut state = self.state();
        state.require_broker(id)?;
        state.edit().brokers.entry(id).and_modify(|broker| broker.config = config);
        state.publish();
        Ok(())
    }

    /// How long this broker takes to learn of the changes that are made from now on.
    #[cfg(test)]
    pub fn set_metadata_lag(&self, id: BrokerId, lag: Duration) {
        self.state().set_metadata_lag(id, lag);
    }

    /// How long a follower takes to fetch anything at all, be it new records or an empty log.
    #[cfg(test)]
    pub fn set_replication_lag(&self, lag: Duration) {
        self.state().replication_lag = lag;
    }

    /// The truth, as the controller has it now.
    pub fn metadata(&self) -> Arc<Metadata> {
        self.state().metadata.clone()
    }

    /// This broker's copy of the metadata, or `None` if it is not running.
    pub fn metadata_of(&self, broker: BrokerId) -> Option<Arc<Metadata>> {
        self.state().seen_by(broker)
    }

    pub fn log(&self, topic: TopicId, partition: i32) -> Log {
        self.state().logs.get(topic, partition)
    }

    fn broker_address(&self, id: BrokerId) -> Address {
        Address { host: format!("broker-{id}.{}", self.domain), port: BROKER_PORT }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        state.catch_up_with_clock();
        state
    }
}
