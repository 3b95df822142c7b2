//! An address, and what we expect to find there.

use crate::model::address::Address;
use crate::model::topic::BrokerInfo;
use crate::wire::{ConnectionPool, Dialer, Moment};
use parking_lot::Mutex;
use std::sync::Arc;

/// How to treat the brokers of one cluster.
#[derive(Clone, PartialEq, Eq)]
pub struct BrokerRequirements {
    /// Every Metadata reply has to carry this id.
    pub cluster_id: Option<String>,
    /// Some broker is older than Kafka 0.10, and cannot be asked for its versions.
    pub legacy: bool,
    /// The addresses come from ZooKeeper, so this client may have no path to them.
    pub may_be_hidden: bool,
}

pub struct Endpoint {
    pub connections: ConnectionPool,
    pub requirements: BrokerRequirements,
    /// Every Metadata reply lists the brokers, whatever it was asked.
    pub last_listing: Mutex<Option<Listing>>,
}

pub struct Listing {
    /// In the order of their ids.
    pub brokers: Vec<BrokerInfo>,
    pub at: Moment,
}

impl Endpoint {
    pub fn new(dialer: Arc<Dialer>, address: Address, requirements: BrokerRequirements) -> Self {
        let connections = ConnectionPool::new(dialer, address, requirements.legacy);
        Self { connections, requirements, last_listing: Mutex::default() }
    }
}
