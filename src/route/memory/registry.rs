//! The memory clusters of this process, by address.
//!
//! A cluster's options hold only its address, so they survive being copied, put into the environment, or sent to a
//! worker. For the same reason nothing tells when the last copy has gone, and a cluster lives as long as the process.

use super::MemoryCluster;
use crate::bail;
use crate::model::Result;
use crate::model::address::Address;
use crate::placement;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;

const SUFFIX: &str = ".memory-cluster.invalid";

static CLUSTERS: Mutex<BTreeMap<String, Arc<MemoryCluster>>> = Mutex::new(BTreeMap::new());

pub(super) fn domain(seed: u64) -> String {
    format!("{seed:016x}{SUFFIX}")
}

pub fn open(brokers: Vec<placement::Broker>, seed: u64) -> Result<Arc<MemoryCluster>> {
    let cluster = MemoryCluster::new(brokers, seed)?;
    CLUSTERS.lock().insert(cluster.domain.clone(), cluster.clone());
    Ok(cluster)
}

/// The cluster that these bootstrap addresses name, or `None` if they are all real.
pub fn find(addresses: &[Address]) -> Result<Option<Arc<MemoryCluster>>> {
    let Some(domain) = addresses.iter().find_map(domain_of) else { return Ok(None) };
    if addresses.iter().any(|address| domain_of(address).as_ref() != Some(&domain)) {
        bail!(InvalidArgument, "brokers mixes a MemoryCluster's address with another. Pass only the cluster's own.");
    }
    match CLUSTERS.lock().get(&domain) {
        Some(cluster) => Ok(Some(cluster.clone())),
        None => bail!(
            InvalidArgument,
            "{domain} is a MemoryCluster of another process. Make the cluster in the process that uses it."
        ),
    }
}

/// A single broker's address leads to its cluster too.
fn domain_of(address: &Address) -> Option<String> {
    let cluster = address.host.strip_suffix(SUFFIX)?.rsplit('.').next()?;
    Some(format!("{cluster}{SUFFIX}"))
}
