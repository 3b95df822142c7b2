//! Where replicas go. No I/O, and no randomness but what the caller passes in.

pub mod kafka;
mod model;
mod place;
pub mod rebalance;
pub mod room;
pub mod schedule;

#[cfg(test)]
mod tests;

pub use model::ClusterModel;

use crate::bail;
use crate::model::error::{counted, listing};
use crate::model::input::Input;
use crate::model::spec::RackMode;
use crate::model::topic::Cluster;
use crate::model::{BrokerId, Result};

/// A broker that can take replicas.
#[derive(Clone, Debug)]
pub struct Broker {
    pub id: BrokerId,
    pub rack: Option<String>,
}

/// Brokers by id, of which all have a rack or none has.
#[derive(Clone, Debug)]
pub struct Brokers(Vec<Broker>);

impl Broker {
    /// An id, or a broker as `describeCluster` gives it.
    pub fn read(input: Input) -> Result<Self> {
        if !input.value.is_object() {
            return Ok(Self { id: input.index()?, rack: None });
        }
        let fields = input.fields(&["id", "rack", "host", "port"])?;
        Ok(Self {
            id: fields.required("id", Input::index)?,
            rack: fields.optional("rack", |rack| rack.nullable(Input::string))?.flatten(),
        })
    }
}

impl Brokers {
    /// Where only some brokers have a rack, `mode` decides between an error and ignoring racks.
    pub fn new(mut brokers: Vec<Broker>, mode: RackMode) -> Result<Self> {
        brokers.sort_by_key(|broker| broker.id);
        if let Some(pair) = brokers.windows(2).find(|pair| pair[0].id == pair[1].id) {
            bail!(InvalidArgument, "Broker {} is listed twice.", pair[0].id);
        }
        let rackless: Vec<BrokerId> =
            brokers.iter().filter(|broker| broker.rack.is_none()).map(|broker| broker.id).collect();
        if mode == RackMode::Enforced && !rackless.is_empty() && rackless.len() < brokers.len() {
            bail!(
                InvalidAssignment,
                "Some brokers have a rack and these have none: {}. Set their broker.rack, or pass rackAware: 'safe' \
                 to ignore racks.",
                listing(rackless)
            );
        }
        if mode == RackMode::Disabled || !rackless.is_empty() {
            for broker in &mut brokers {
                broker.rack = None;
            }
        }
        Ok(Self(brokers))
    }

    pub fn live(cluster: &Cluster, mode: RackMode) -> Result<Self> {
        let brokers = cluster.brokers.iter().map(|broker| Broker { id: broker.id, rack: broker.rack.clone() });
        Self::new(brokers.collect(), mode)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The planners keep their counts in lists, by this position.
    fn position(&self, id: BrokerId) -> Option<usize> {
        self.0.binary_search_by_key(&id, |broker| broker.id).ok()
    }

    /// A small number for each broker's rack, by position. Without racks all are 0.
    fn rack_numbers(&self) -> Vec<usize> {
        let mut names: Vec<&Option<String>> = self.0.iter().map(|broker| &broker.rack).collect();
        names.sort();
        names.dedup();
        self.0.iter().map(|broker| names.partition_point(|name| **name < broker.rack)).collect()
    }

    fn check_factor(&self, factor: usize) -> Result<()> {
        if factor > self.count() {
            bail!(
                InvalidReplicationFactor,
                "Replication factor {factor} needs {}, and only {} can take replicas. Lower the factor, or start more \
                 brokers.",
                counted(factor, "broker"),
                self.count()
            );
        }
        Ok(())
    }
}

/// Makes the replica at `position` the preferred leader, and keeps the order of the others.
fn move_to_front<T>(replicas: &mut [T], position: usize) {
    replicas[..=position].rotate_right(1);
}
