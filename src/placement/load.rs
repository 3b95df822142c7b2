//! Placement that counts what each broker holds already.

use super::Brokers;
use crate::model::topic::{Partition, Topic};
use crate::model::{Assignment, BrokerId, Result};
use std::cmp::Reverse;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Held {
    replicas: usize,
    leaders: usize,
}

/// Replicas and preferred leaders per broker. Each placement adds to the count, so a batch spreads too.
#[derive(Debug, Default)]
pub struct Load(std::collections::HashMap<BrokerId, Held>);

impl Load {
    pub fn of(topics: &[Topic]) -> Self {
        let mut load = Self::default();
        topics.iter().flat_map(|topic| &topic.partitions).for_each(|partition| load.add(partition.target()));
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

    pub fn place(&mut self, brokers: &Brokers, partitions: usize, factor: usize) -> Result<Assignment> {
        brokers.require(factor)?;
        let racks = brokers.rack_numbers();
        let place_one = |_| {
            let mut replicas = Vec::with_capacity(factor);
            self.fill(brokers, &racks, &mut replicas, factor);
            let leader = (0..factor).min_by_key(|position| self.held(replicas[*position]).leaders).unwrap_or(0);
            replicas[..=leader].rotate_right(1);
            self.add(&replicas);
            replicas
        };
        Ok((0..partitions).map(place_one).collect())
    }

    /// New replica lists of length `factor` that keep as many replicas as possible, and every preferred leader that
    /// is in sync. Where one has to go, the replica that leads takes its place, so that no election is due.
    pub fn resize(&mut self, brokers: &Brokers, partitions: &[&Partition], factor: usize) -> Result<Assignment> {
        let racks = brokers.rack_numbers();
        let mut resize_one = |partition: &Partition| {
            let mut replicas = partition.replicas.clone();
            if factor > replicas.len() {
                brokers.require(factor)?;
                self.fill(brokers, &racks, &mut replicas, factor);
                replicas[partition.replicas.len()..].iter().for_each(|id| self.0.entry(*id).or_default().replicas += 1);
            }
            while replicas.len() > factor {
                let dropped = replicas.remove(self.most_dispensable(brokers, &racks, partition, &replicas));
                self.0.entry(dropped).and_modify(|held| held.replicas = held.replicas.saturating_sub(1));
            }
            if replicas.first() != partition.replicas.first()
                && let Some(leader) = replicas.iter().position(|id| Some(*id) == partition.leader)
            {
                replicas[..=leader].rotate_right(1);
            }
            Ok(replicas)
        };
        partitions.iter().map(|partition| resize_one(partition)).collect()
    }

    /// Adds brokers: from the rack that the partition uses least, and there the least loaded.
    fn fill(&self, brokers: &Brokers, racks: &[usize], replicas: &mut Vec<BrokerId>, factor: usize) {
        let mut in_rack = vec![0; racks.len()];
        replicas.iter().filter_map(|id| brokers.position(*id)).for_each(|position| in_rack[racks[position]] += 1);
        while replicas.len() < factor {
            let free = brokers.0.iter().zip(racks).filter(|(broker, _)| !replicas.contains(&broker.id));
            let Some((broker, rack)) = free.min_by_key(|(broker, rack)| (in_rack[**rack], self.held(broker.id))) else {
                return;
            };
            in_rack[*rack] += 1;
            replicas.push(broker.id);
        }
    }

    /// The replica to drop: one that is down, then one that is out of sync. Among equals it is a follower, then one
    /// whose rack has others, then one that is not leading just now, then the most loaded.
    fn most_dispensable(
        &self,
        brokers: &Brokers,
        racks: &[usize],
        partition: &Partition,
        replicas: &[BrokerId],
    ) -> usize {
        let rack = |id: BrokerId| brokers.position(id).map(|position| racks[position]);
        let merit = |position: &usize| {
            let id = replicas[*position];
            let rack_mates = replicas.iter().filter(|other| rack(**other) == rack(id)).count();
            let health = (rack(id).is_some(), partition.isr.contains(&id));
            let is_preferred = id == partition.replicas[0];
            (health, is_preferred, Reverse(rack_mates), partition.leader == Some(id), Reverse(self.held(id).replicas))
        };
        (0..replicas.len()).min_by_key(merit).unwrap_or(0)
    }
}
