//! Placement that counts what each broker holds already.

use super::{Brokers, move_to_front};
use crate::model::topic::{Partition, Topic};
use crate::model::{Assignment, BrokerId, Result};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Ordered by replicas first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Held {
    replicas: usize,
    leaders: usize,
}

/// Replicas and preferred leaders per broker. Each placement adds to the count, so a batch spreads too.
#[derive(Debug, Default)]
pub struct Load(BTreeMap<BrokerId, Held>);

/// The brokers to choose from, with their racks as numbers.
struct Candidates<'a> {
    brokers: &'a Brokers,
    /// By the broker's position.
    racks: Vec<usize>,
}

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

impl Load {
    /// A partition that is being moved counts where it will end up.
    pub fn of(topics: &[Topic]) -> Self {
        let mut load = Self::default();
        for partition in topics.iter().flat_map(|topic| &topic.partitions) {
            load.add(partition.target());
        }
        load
    }

    pub fn add(&mut self, replicas: &[BrokerId]) {
        for (position, id) in replicas.iter().enumerate() {
            let held = self.0.entry(*id).or_default();
            held.replicas += 1;
            held.leaders += usize::from(position == 0);
        }
    }

    fn held(&self, id: BrokerId) -> Held {
        self.0.get(&id).copied().unwrap_or_default()
    }

    /// Replica lists for new partitions. Of each list's brokers, the one that leads the least comes first.
    pub fn place(&mut self, brokers: &Brokers, partitions: usize, factor: usize) -> Result<Assignment> {
        brokers.check_factor(factor)?;
        let candidates = Candidates::new(brokers);
        let mut assignment = Assignment::with_capacity(partitions);
        for _ in 0..partitions {
            let mut replicas = Vec::with_capacity(factor);
            self.fill(&candidates, &mut replicas, factor);
            let leader = (0..factor).min_by_key(|position| self.held(replicas[*position]).leaders).unwrap_or(0);
            move_to_front(&mut replicas, leader);
            self.add(&replicas);
            assignment.push(replicas);
        }
        Ok(assignment)
    }

    /// New replica lists of length `factor` that keep as many replicas as possible, and every preferred leader that
    /// is in sync. Where one has to go, the replica that leads takes its place, so that no election is due.
    pub fn resize(&mut self, brokers: &Brokers, partitions: &[&Partition], factor: usize) -> Result<Assignment> {
        let candidates = Candidates::new(brokers);
        let mut assignment = Assignment::with_capacity(partitions.len());
        for partition in partitions {
            if factor > partition.replicas.len() {
                brokers.check_factor(factor)?;
                assignment.push(self.raise_factor(&candidates, partition, factor));
            } else {
                assignment.push(self.lower_factor(&candidates, partition, factor));
            }
        }
        Ok(assignment)
    }

    fn raise_factor(&mut self, candidates: &Candidates, partition: &Partition, factor: usize) -> Vec<BrokerId> {
        let mut replicas = partition.replicas.clone();
        self.fill(candidates, &mut replicas, factor);
        for added in &replicas[partition.replicas.len()..] {
            self.0.entry(*added).or_default().replicas += 1;
        }
        replicas
    }

    fn lower_factor(&mut self, candidates: &Candidates, partition: &Partition, factor: usize) -> Vec<BrokerId> {
        let mut replicas = partition.replicas.clone();
        while replicas.len() > factor {
            let positions = 0..replicas.len();
            let least = positions.min_by_key(|position| self.worth(candidates, partition, &replicas, *position));
            let dropped = replicas.remove(least.unwrap_or(0));
            if let Some(held) = self.0.get_mut(&dropped) {
                held.replicas = held.replicas.saturating_sub(1);
            }
        }
        let has_lost_preferred_leader = replicas.first() != partition.replicas.first();
        if has_lost_preferred_leader && let Some(leader) = replicas.iter().position(|id| Some(*id) == partition.leader)
        {
            move_to_front(&mut replicas, leader);
        }
        replicas
    }

    /// Adds brokers until there are `factor`: from the rack that the partition uses least, and there the least loaded.
    fn fill(&self, candidates: &Candidates, replicas: &mut Vec<BrokerId>, factor: usize) {
        let mut in_rack = vec![0; candidates.racks.len()];
        for rack in replicas.iter().filter_map(|id| candidates.rack_of(*id)) {
            in_rack[rack] += 1;
        }
        while replicas.len() < factor {
            let free = candidates.with_racks().filter(|(id, _)| !replicas.contains(id));
            let Some((id, rack)) = free.min_by_key(|(id, rack)| (in_rack[*rack], self.held(*id))) else { return };
            in_rack[rack] += 1;
            replicas.push(id);
        }
    }

    /// Of the replica at `position` among those that the partition has `left`.
    fn worth(&self, candidates: &Candidates, partition: &Partition, left: &[BrokerId], position: usize) -> Worth {
        let id = left[position];
        let rack = candidates.rack_of(id);
        Worth {
            is_live: rack.is_some(),
            is_in_sync: partition.isr.contains(&id),
            is_preferred_leader: id == partition.replicas[0],
            replicas_in_its_rack: Reverse(left.iter().filter(|other| candidates.rack_of(**other) == rack).count()),
            is_leading: partition.leader == Some(id),
            replicas_on_its_broker: Reverse(self.held(id).replicas),
        }
    }
}

impl<'a> Candidates<'a> {
    fn new(brokers: &'a Brokers) -> Self {
        Self { brokers, racks: brokers.rack_numbers() }
    }

    /// `None` for a broker that is not among them.
    fn rack_of(&self, id: BrokerId) -> Option<usize> {
        Some(self.racks[self.brokers.position(id)?])
    }

    fn with_racks(&self) -> impl Iterator<Item = (BrokerId, usize)> {
        self.brokers.0.iter().map(|broker| broker.id).zip(self.racks.iter().copied())
    }
}
