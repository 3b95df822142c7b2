//! Kafka's own two placement algorithms, with the same results for the same start.

use super::{Broker, Brokers};
use crate::model::{Assignment, BrokerId, Result};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, Debug)]
pub struct Start {
    /// Where partition 0's leader sits in the broker list.
    pub index: usize,
    /// How far the followers start from their leader.
    pub shift: usize,
    /// The first partition to place.
    pub partition: usize,
}

impl Start {
    /// Continues a topic of `partitions` whose partition 0 prefers `first_replica`.
    pub fn continuing(brokers: &Brokers, first_replica: BrokerId, partitions: usize) -> Self {
        let index = brokers.0.iter().position(|broker| broker.id >= first_replica).unwrap_or(0);
        Self { index, shift: index, partition: partitions }
    }
}

/// The brokers in the order in which partitions go round them: one of each rack in turn (KIP-36).
struct Ring<'a> {
    brokers: Vec<&'a Broker>,
    racks: usize,
}

/// Without racks every broker is in the same one, which turns the rack-aware algorithm into the plain one.
pub fn assign(brokers: &Brokers, partitions: usize, factor: usize, start: Start) -> Result<Assignment> {
    brokers.check_factor(factor)?;
    let ring = Ring::new(brokers);
    let mut assignment = Assignment::with_capacity(partitions);
    let mut shift = start.shift;
    for partition in start.partition..start.partition + partitions {
        // After each lap the followers move on, so that a leader does not always have the same ones.
        if partition > 0 && partition.is_multiple_of(brokers.count()) {
            shift += 1;
        }
        let leader = (partition + start.index) % brokers.count();
        assignment.push(ring.replicas(leader, shift, factor));
    }
    Ok(assignment)
}

impl<'a> Ring<'a> {
    fn new(brokers: &'a Brokers) -> Self {
        // Racks sort as Java's strings do, by UTF-16 unit.
        let mut racks = BTreeMap::<Vec<u16>, Vec<&Broker>>::new();
        for broker in &brokers.0 {
            let name = broker.rack.as_deref().unwrap_or_default();
            racks.entry(name.encode_utf16().collect()).or_default().push(broker);
        }
        let mut by_turn: Vec<(usize, &Broker)> =
            racks.values().flat_map(|rack| rack.iter().copied().enumerate()).collect();
        by_turn.sort_by_key(|(turn, _)| *turn);
        Self { brokers: by_turn.into_iter().map(|(_, broker)| broker).collect(), racks: racks.len() }
    }

    /// The broker at position `leader`, and followers from further round the ring. No rack is used twice before all are
    /// used once.
    fn replicas(&self, leader: usize, shift: usize, factor: usize) -> Vec<BrokerId> {
        let count = self.brokers.len();
        let first = self.brokers[leader];
        let mut replicas = vec![first.id];
        let mut used_brokers = BTreeSet::from([first.id]);
        let mut used_racks = BTreeSet::from([&first.rack]);
        let mut step = shift * self.racks;
        while replicas.len() < factor {
            let candidate = self.brokers[(leader + 1 + step % (count - 1)) % count];
            step += 1;
            let rack_is_allowed = used_racks.len() == self.racks || !used_racks.contains(&candidate.rack);
            if rack_is_allowed && used_brokers.insert(candidate.id) {
                replicas.push(candidate.id);
                used_racks.insert(&candidate.rack);
            }
        }
        replicas
    }
}
