//! Where replicas go. No I/O, and no randomness but what the caller passes in.

pub mod kafka;
mod leveller;
pub mod load;
pub mod rebalance;

#[cfg(test)]
mod tests;

use crate::bail;
use crate::model::error::listing;
use crate::model::spec::RackMode;
use crate::model::topic::Cluster;
use crate::model::{BrokerId, Result};

/// A broker that can take replicas.
#[derive(Clone, Debug)]
pub struct Site {
    pub id: BrokerId,
    pub rack: Option<String>,
}

/// Brokers by id, of which all have a rack or none has.
#[derive(Clone, Debug)]
pub struct Sites(Vec<Site>);

impl Sites {
    pub fn new(mut sites: Vec<Site>, mode: RackMode) -> Result<Self> {
        sites.sort_by_key(|site| site.id);
        if let Some(pair) = sites.windows(2).find(|pair| pair[0].id == pair[1].id) {
            bail!(InvalidArgument, "Broker {} is listed twice.", pair[0].id);
        }
        let rackless: Vec<BrokerId> = sites.iter().filter(|site| site.rack.is_none()).map(|site| site.id).collect();
        if mode == RackMode::Enforced && !rackless.is_empty() && rackless.len() < sites.len() {
            bail!(
                InvalidAssignment,
                "Some brokers have a rack and these have none: {}. Set their broker.rack, or pass rackAware: 'safe' \
                 to ignore racks.",
                listing(rackless)
            );
        }
        if mode == RackMode::Disabled || !rackless.is_empty() {
            sites.iter_mut().for_each(|site| site.rack = None);
        }
        Ok(Self(sites))
    }

    pub fn live(cluster: &Cluster, mode: RackMode) -> Result<Self> {
        Self::new(
            cluster.brokers.iter().map(|broker| Site { id: broker.id, rack: broker.rack.clone() }).collect(),
            mode,
        )
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    fn position(&self, id: BrokerId) -> Option<usize> {
        self.0.binary_search_by_key(&id, |site| site.id).ok()
    }

    /// A small number for each broker's rack, by position. Without racks all are 0.
    fn rack_numbers(&self) -> Vec<usize> {
        let mut names: Vec<&Option<String>> = self.0.iter().map(|site| &site.rack).collect();
        names.sort();
        names.dedup();
        self.0.iter().map(|site| names.partition_point(|name| **name < site.rack)).collect()
    }

    fn require(&self, factor: usize) -> Result<()> {
        if factor > self.count() {
            bail!(
                InvalidReplicationFactor,
                "Replication factor {factor} needs {factor} brokers, and only {} can take replicas. Lower the factor, \
                 or start more brokers.",
                self.count()
            );
        }
        Ok(())
    }
}
