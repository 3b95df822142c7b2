//! Plans the moves that empty some brokers and even out the rest.
//!
//! In order: replicas leave the drained brokers, partitions spread over as many racks as they can, replica counts
//! are levelled, and last the preferred leaders, which only reorders lists and copies no data.

use super::Brokers;
use super::balancer::{Holdings, level};
use crate::error;
use crate::model::moves::{Move, PartitionRef};
use crate::model::topic::{Partition, Topic};
use crate::model::{BrokerId, Result, TopicName};

/// A broker's position among the targets, or the id of a broker that is drained or down.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Slot {
    Target(usize),
    Other(BrokerId),
}

struct Layout {
    racks: Vec<usize>,
    slots: Vec<Vec<Slot>>,
    movable: Vec<bool>,
    touched: Vec<bool>,
}

/// `brokers` are the live brokers that stay. All `topics` count as load; only those that `may_move` are moved.
pub fn plan(
    brokers: &Brokers,
    topics: &[Topic],
    drain: &[BrokerId],
    may_move: impl Fn(&TopicName) -> bool,
) -> Result<Vec<Move>> {
    let partitions: Vec<(&TopicName, &Partition)> = topics
        .iter()
        .flat_map(|topic| topic.partitions.iter().map(move |partition| (&topic.name, partition)))
        .collect();
    let slot = |id: &BrokerId| brokers.position(*id).map_or(Slot::Other(*id), Slot::Target);
    let mut layout = Layout {
        racks: brokers.rack_numbers(),
        slots: partitions.iter().map(|(_, partition)| partition.target().iter().map(slot).collect()).collect(),
        movable: Vec::with_capacity(partitions.len()),
        touched: vec![false; partitions.len()],
    };
    for (name, partition) in &partitions {
        layout.movable.push(may_move(name) && can_move(brokers, name, partition, drain)?);
    }

    let mut load = layout.count(usize::MAX);
    layout.evacuate(drain, &mut load);
    layout.spread_over_racks(&mut load);
    level(&mut Replicas(&mut layout), &mut load);
    let mut leaders = layout.count(1);
    level(&mut Leaders(&mut layout), &mut leaders);

    let id = |slot: &Slot| match *slot {
        Slot::Target(position) => brokers.0[position].id,
        Slot::Other(id) => id,
    };
    let changes = partitions.iter().zip(&layout.slots).filter_map(|((name, partition), slots)| {
        let replicas: Vec<BrokerId> = slots.iter().map(id).collect();
        (replicas != partition.target()).then(|| Move {
            topic: (*name).clone(),
            partition: partition.id,
            replicas,
            from: Some(partition.replicas.clone()),
        })
    });
    Ok(changes.collect())
}

/// A move ends only when all its target replicas are in sync, so a partition with a replica on a broker that is down
/// and not drained stays put. An error says why a partition that has to move cannot.
fn can_move(brokers: &Brokers, name: &TopicName, partition: &Partition, drain: &[BrokerId]) -> Result<bool> {
    let at = PartitionRef::new(name, partition.id);
    let replicas = partition.target();
    let stranded = replicas.iter().find(|id| brokers.position(**id).is_none() && !drain.contains(id));
    let Some(drained) = replicas.iter().find(|id| drain.contains(id)) else {
        return Ok(partition.moving.is_none() && partition.leader.is_some() && stranded.is_none());
    };
    let obstacle = if partition.moving.is_some() {
        error!(ReassignmentInProgress, "{at} is being moved to {replicas:?}. Wait for that move, or cancel it.")
    } else if partition.leader.is_none() {
        error!(InvalidAssignment, "{at} has no leader to copy from. Start one of its brokers, {replicas:?}, first.")
    } else if replicas.len() > brokers.count() {
        error!(
            InvalidReplicationFactor,
            "{at} has {} replicas, and only {} brokers would remain. Add a broker, or lower the replication factor.",
            replicas.len(),
            brokers.count()
        )
    } else if let Some(down) = stranded {
        error!(InvalidAssignment, "{at} also has a replica on broker {down}, which is down. Start it, or drain it too.")
    } else {
        return Ok(true);
    };
    Err(obstacle.topic(name).prefixed(format!("Broker {drained} cannot be drained: ")))
}

impl Layout {
    fn targets(&self, partition: usize) -> impl Iterator<Item = usize> {
        self.slots[partition].iter().filter_map(|slot| match slot {
            Slot::Target(position) => Some(*position),
            Slot::Other(_) => None,
        })
    }

    /// How often each broker is among the first `depth` replicas.
    fn count(&self, depth: usize) -> Vec<usize> {
        let mut counts = vec![0; self.racks.len()];
        for slot in self.slots.iter().flat_map(|slots| slots.iter().take(depth)) {
            if let Slot::Target(position) = slot {
                counts[*position] += 1;
            }
        }
        counts
    }

    fn in_rack_of(&self, partition: usize, broker: usize) -> usize {
        self.targets(partition).filter(|other| self.racks[*other] == self.racks[broker]).count()
    }

    fn holds(&self, partition: usize, broker: usize) -> bool {
        self.slots[partition].contains(&Slot::Target(broker))
    }

    fn replace(&mut self, partition: usize, from: Slot, to: usize) {
        self.slots[partition].iter_mut().filter(|slot| **slot == from).for_each(|slot| *slot = Slot::Target(to));
        self.touched[partition] = true;
    }

    /// The least loaded broker that the partition lacks, from a rack that it lacks if there is one.
    fn best_home(&self, partition: usize, load: &[usize]) -> Option<usize> {
        let free = (0..load.len()).filter(|broker| !self.holds(partition, *broker));
        free.min_by_key(|broker| (self.in_rack_of(partition, *broker) > 0, load[*broker]))
    }

    fn evacuate(&mut self, drain: &[BrokerId], load: &mut [usize]) {
        for partition in self.order() {
            for leaving in drain.iter().map(|id| Slot::Other(*id)) {
                if self.slots[partition].contains(&leaving)
                    && let Some(home) = self.best_home(partition, load)
                {
                    self.replace(partition, leaving, home);
                    load[home] += 1;
                }
            }
        }
    }

    fn spread_over_racks(&mut self, load: &mut [usize]) {
        let racks = self.racks.iter().max().map_or(0, |last| last + 1);
        for partition in self.order() {
            loop {
                let crowded = self.targets(partition).filter(|broker| self.in_rack_of(partition, *broker) > 1);
                let Some(from) = crowded.max_by_key(|broker| load[*broker]).filter(|_| racks > 1) else { break };
                let home = self.best_home(partition, load).filter(|home| self.in_rack_of(partition, *home) == 0);
                let Some(home) = home else { break };
                self.replace(partition, Slot::Target(from), home);
                load[from] -= 1;
                load[home] += 1;
            }
        }
    }

    /// The movable partitions: first those that move anyway, and within that scattered, so that a new broker gets a
    /// little of every topic and not the whole of one.
    fn order(&self) -> Vec<usize> {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        let mut order: Vec<usize> = (0..self.slots.len()).filter(|partition| self.movable[*partition]).collect();
        order.sort_by_key(|partition| (!self.touched[*partition], (*partition as u64).wrapping_mul(GOLDEN_RATIO)));
        order
    }

    fn offers(&self, depth: usize) -> Vec<Vec<usize>> {
        let mut offers = vec![Vec::new(); self.racks.len()];
        for partition in self.order() {
            self.targets(partition).take(depth).for_each(|broker| offers[broker].push(partition));
        }
        offers
    }
}

struct Replicas<'a>(&'a mut Layout);

impl Holdings for Replicas<'_> {
    fn offers(&self) -> Vec<Vec<usize>> {
        self.0.offers(usize::MAX)
    }

    /// Never to fewer racks.
    fn allows(&self, partition: usize, from: usize, to: usize) -> bool {
        let layout = &self.0;
        layout.holds(partition, from)
            && !layout.holds(partition, to)
            && (layout.racks[from] == layout.racks[to]
                || layout.in_rack_of(partition, to) == 0
                || layout.in_rack_of(partition, from) > 1)
    }

    fn hand_over(&mut self, partition: usize, from: usize, to: usize) {
        self.0.replace(partition, Slot::Target(from), to);
    }
}

struct Leaders<'a>(&'a mut Layout);

impl Holdings for Leaders<'_> {
    fn offers(&self) -> Vec<Vec<usize>> {
        self.0.offers(1)
    }

    fn allows(&self, partition: usize, from: usize, to: usize) -> bool {
        self.0.slots[partition][0] == Slot::Target(from) && self.0.holds(partition, to)
    }

    fn hand_over(&mut self, partition: usize, _: usize, to: usize) {
        let slots = &mut self.0.slots[partition];
        let position = slots.iter().position(|slot| *slot == Slot::Target(to)).unwrap_or(0);
        slots[..=position].rotate_right(1);
        self.0.touched[partition] = true;
    }
}
