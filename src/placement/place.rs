//! New partitions and new replication factors, by what each broker holds already. Each placement adds to the model, so
//! a batch spreads too.

use super::{ClusterModel, move_to_front};
use crate::model::topic::Partition;
use crate::model::{Assignment, BrokerId, Result};
use std::cmp::Reverse;

/// How much a replica is worth keeping. The fields are compared in order, and the least goes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Worth {
    is_live: bool,
    is_in_sync: bool,
    is_preferred_leader: bool,
    replicas_in_its_rack: Reverse<usize>,
    is_leading: bool,
    replicas_on_its_broker: Reverse<usize>,
}

impl ClusterModel {
    /// Replica lists for new partitions. Of each list's brokers, the one that leads the least comes first.
    pub fn place(&mut self, partitions: usize, factor: usize) -> Result<Assignment> {
        self.brokers.check_factor(factor)?;
        let mut assignment = Assignment::with_capacity(partitions);
        for _ in 0..partitions {
            let mut homes = self.add_replicas(Vec::new(), factor, Some(0));
            let leader = (0..factor).min_by_key(|rank| self.held[homes[*rank]].leaders).unwrap_or(0);
            move_to_front(&mut homes, leader);
            self.held[homes[0]].leaders += 1;
            assignment.push(homes.into_iter().map(|broker| self.id_of(broker)).collect());
        }
        Ok(assignment)
    }

    /// New replica lists of length `factor` that keep as many replicas as possible, and every preferred leader that
    /// is in sync. Where one has to go, the replica that leads takes its place, so that no election is due.
    pub fn resize(&mut self, partitions: &[Partition], factor: usize) -> Result<Assignment> {
        let mut assignment = Assignment::with_capacity(partitions.len());
        for partition in partitions {
            if factor > partition.replicas.len() {
                self.brokers.check_factor(factor)?;
                assignment.push(self.raise_factor(partition, factor));
            } else {
                assignment.push(self.lower_factor(partition, factor));
            }
        }
        Ok(assignment)
    }

    fn raise_factor(&mut self, partition: &Partition, factor: usize) -> Vec<BrokerId> {
        let taken = partition.replicas.iter().filter_map(|id| self.brokers.position(*id)).collect();
        let added = self.add_replicas(taken, factor - partition.replicas.len(), partition.size());
        partition.replicas.iter().copied().chain(added.into_iter().map(|broker| self.id_of(broker))).collect()
    }

    fn lower_factor(&mut self, partition: &Partition, factor: usize) -> Vec<BrokerId> {
        let mut replicas = partition.replicas.clone();
        while replicas.len() > factor {
            let least = (0..replicas.len()).min_by_key(|rank| self.worth(partition, &replicas, replicas[*rank]));
            if let Some(broker) = self.brokers.position(replicas.remove(least.unwrap_or(0))) {
                self.held[broker].lose(partition.size());
            }
        }
        let has_lost_preferred_leader = replicas.first() != partition.replicas.first();
        if has_lost_preferred_leader && let Some(leader) = replicas.iter().position(|id| Some(*id) == partition.leader)
        {
            move_to_front(&mut replicas, leader);
        }
        replicas
    }

    /// The brokers for `count` more replicas: each from the rack that the partition uses least, and there the least
    /// loaded that has room.
    fn add_replicas(&mut self, mut taken: Vec<usize>, count: usize, size: Option<i64>) -> Vec<usize> {
        let known = taken.len();
        for _ in 0..count {
            let rank = |broker: usize| {
                let held = self.held[broker];
                (self.in_rack_of(broker, taken.iter().copied()), held.replicas, held.leaders)
            };
            let Some(home) = self.best_home(&taken, size, rank) else { break };
            self.held[home].gain(size);
            self.held[home].reserve(size.unwrap_or(0));
            taken.push(home);
        }
        taken.split_off(known)
    }

    /// Of the replica on broker `id`, among those that the partition has `left`.
    fn worth(&self, partition: &Partition, left: &[BrokerId], id: BrokerId) -> Worth {
        let rack_of = |id| self.brokers.position(id).map(|broker| self.racks[broker]);
        let broker = self.brokers.position(id);
        Worth {
            is_live: broker.is_some(),
            is_in_sync: partition.isr.contains(&id),
            is_preferred_leader: id == partition.replicas[0],
            replicas_in_its_rack: Reverse(left.iter().filter(|other| rack_of(**other) == rack_of(id)).count()),
            is_leading: partition.leader == Some(id),
            replicas_on_its_broker: Reverse(broker.map_or(0, |broker| self.held[broker].replicas)),
        }
    }
}
