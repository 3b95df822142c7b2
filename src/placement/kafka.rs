//! Kafka's own two placement algorithms, with the same results for the same start.

use super::{Broker, Brokers};
use crate::model::{Assignment, BrokerId, Result};
use std::collections::{BTreeMap, HashSet};

#[derive(Clone, Copy, Debug)]
pub struct Start {
    /// Where partition 0's leader sits in the broker list.
    pub index: usize,
    /// How far the followers start from their leader.
    pub shift: usize,
    pub partition: usize,
}

impl Start {
    /// Continues a topic of `partitions` whose partition 0 prefers `first_replica`.
    pub fn continuing(brokers: &Brokers, first_replica: BrokerId, partitions: usize) -> Self {
        let index = brokers.0.iter().position(|broker| broker.id >= first_replica).unwrap_or(0);
        Self { index, shift: index, partition: partitions }
    }
}

/// Without racks every broker is in the same one, which turns the rack-aware algorithm into the plain one.
pub fn assign(brokers: &Brokers, partitions: usize, factor: usize, start: Start) -> Result<Assignment> {
    brokers.require(factor)?;
    let (order, racks) = alternate_racks(brokers);
    let n = order.len();
    let mut shift = start.shift;
    let mut place = |partition: usize| {
        if partition > 0 && partition.is_multiple_of(n) {
            shift += 1;
        }
        let first = (partition + start.index) % n;
        let mut replicas = vec![order[first].id];
        let mut used_brokers = HashSet::from([order[first].id]);
        let mut used_racks = HashSet::from([&order[first].rack]);
        let mut step = shift * racks;
        while replicas.len() < factor {
            let candidate = order[(first + 1 + step % (n - 1)) % n];
            step += 1;
            if (used_racks.len() == racks || !used_racks.contains(&candidate.rack)) && used_brokers.insert(candidate.id)
            {
                replicas.push(candidate.id);
                used_racks.insert(&candidate.rack);
            }
        }
        replicas
    };
    Ok((start.partition..start.partition + partitions).map(&mut place).collect())
}

/// One broker of each rack in turn, and the number of racks. Racks sort as Java's strings do, by UTF-16 unit.
fn alternate_racks(brokers: &Brokers) -> (Vec<&Broker>, usize) {
    let mut racks = BTreeMap::<Vec<u16>, Vec<&Broker>>::new();
    for broker in &brokers.0 {
        racks.entry(broker.rack.as_deref().unwrap_or_default().encode_utf16().collect()).or_default().push(broker);
    }
    let mut order: Vec<(usize, &Broker)> = racks.values().flat_map(|rack| rack.iter().copied().enumerate()).collect();
    order.sort_by_key(|(turn, _)| *turn);
    (order.into_iter().map(|(_, broker)| broker).collect(), racks.len())
}
