//! Plans the moves that empty some brokers and even out the rest.
//!
//! In order: replicas leave the drained brokers, partitions spread over as many racks as they can, replica counts
//! are balanced, and last the preferred leaders, which only reorders lists and copies no data.

use super::balancer::{Holdings, balance};
use super::{Brokers, move_to_front};
use crate::error;
use crate::model::moves::{Move, PartitionRef};
use crate::model::topic::{Partition, Topic};
use crate::model::{BrokerId, Result, TopicName};

/// How many of a partition's replicas count, from the front.
const ALL_REPLICAS: usize = usize::MAX;
const LEADER_ONLY: usize = 1;

/// Where one replica is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Slot {
    /// On a broker that stays, by its position among those.
    Target(usize),
    /// On a broker that is drained or down.
    Other(BrokerId),
}

/// One partition of the plan. In its methods, a broker is a position among those that stay.
struct Row {
    slots: Vec<Slot>,
    is_movable: bool,
    /// The plan has changed it already.
    is_touched: bool,
}

/// The plan so far. Partitions are positions in `rows`.
struct Layout {
    /// Each broker's rack.
    racks: Vec<usize>,
    rows: Vec<Row>,
}

/// `brokers` are the live brokers that stay. All `topics` count as load; only those that `may_move` are moved.
pub fn plan(
    brokers: &Brokers,
    topics: &[Topic],
    drain: &[BrokerId],
    may_move: impl Fn(&TopicName) -> bool,
) -> Result<Vec<Move>> {
    let mut layout = Layout { racks: brokers.rack_numbers(), rows: Vec::new() };
    for (name, partition) in partitions(topics) {
        let is_movable = may_move(name) && can_move(brokers, name, partition, drain)?;
        let slots = partition.target().iter().map(|id| Slot::of(brokers, *id)).collect();
        layout.rows.push(Row { slots, is_movable, is_touched: false });
    }

    let mut replica_counts = layout.count(ALL_REPLICAS);
    layout.evacuate(drain, &mut replica_counts);
    layout.spread_over_racks(&mut replica_counts);
    balance(&mut Replicas(&mut layout), &mut replica_counts);
    let mut leader_counts = layout.count(LEADER_ONLY);
    balance(&mut Leaders(&mut layout), &mut leader_counts);

    let mut moves = Vec::new();
    for ((name, partition), row) in partitions(topics).zip(&layout.rows) {
        let replicas: Vec<BrokerId> = row.slots.iter().map(|slot| slot.broker_id(brokers)).collect();
        if replicas != partition.target() {
            let from = Some(partition.replicas.clone());
            moves.push(Move { topic: name.clone(), partition: partition.id, replicas, from });
        }
    }
    Ok(moves)
}

fn partitions(topics: &[Topic]) -> impl Iterator<Item = (&TopicName, &Partition)> {
    topics.iter().flat_map(|topic| topic.partitions.iter().map(|partition| (&topic.name, partition)))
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

impl Slot {
    fn of(brokers: &Brokers, id: BrokerId) -> Self {
        brokers.position(id).map_or(Self::Other(id), Self::Target)
    }

    fn broker_id(self, brokers: &Brokers) -> BrokerId {
        match self {
            Self::Target(position) => brokers.0[position].id,
            Self::Other(id) => id,
        }
    }

    fn target(&self) -> Option<usize> {
        match self {
            Self::Target(position) => Some(*position),
            Self::Other(_) => None,
        }
    }
}

impl Row {
    fn targets(&self) -> impl Iterator<Item = usize> {
        self.slots.iter().filter_map(Slot::target)
    }

    fn is_on(&self, broker: usize) -> bool {
        self.slots.contains(&Slot::Target(broker))
    }

    fn replace(&mut self, from: Slot, to: usize) {
        for slot in &mut self.slots {
            if *slot == from {
                *slot = Slot::Target(to);
            }
        }
        self.is_touched = true;
    }
}

impl Layout {
    /// How often each broker is among the first `depth` replicas.
    fn count(&self, depth: usize) -> Vec<usize> {
        let mut counts = vec![0; self.racks.len()];
        for row in &self.rows {
            for broker in row.slots.iter().take(depth).filter_map(Slot::target) {
                counts[broker] += 1;
            }
        }
        counts
    }

    /// How many of the partition's replicas are in the rack of `broker`.
    fn in_rack_of(&self, partition: usize, broker: usize) -> usize {
        self.rows[partition].targets().filter(|other| self.racks[*other] == self.racks[broker]).count()
    }

    /// The least loaded broker that the partition lacks, from a rack that it lacks if there is one.
    fn best_home(&self, partition: usize, load: &[usize]) -> Option<usize> {
        let free = (0..load.len()).filter(|broker| !self.rows[partition].is_on(*broker));
        free.min_by_key(|broker| (self.in_rack_of(partition, *broker) > 0, load[*broker]))
    }

    /// The most loaded of the partition's brokers that share a rack.
    fn most_crowded(&self, partition: usize, load: &[usize]) -> Option<usize> {
        let crowded = self.rows[partition].targets().filter(|broker| self.in_rack_of(partition, *broker) > 1);
        crowded.max_by_key(|broker| load[*broker])
    }

    fn evacuate(&mut self, drain: &[BrokerId], load: &mut [usize]) {
        for partition in self.movable() {
            for leaving in drain.iter().map(|id| Slot::Other(*id)) {
                if self.rows[partition].slots.contains(&leaving)
                    && let Some(home) = self.best_home(partition, load)
                {
                    self.rows[partition].replace(leaving, home);
                    load[home] += 1;
                }
            }
        }
    }

    fn spread_over_racks(&mut self, load: &mut [usize]) {
        let has_several_racks = self.racks.iter().any(|rack| *rack > 0);
        if !has_several_racks {
            return;
        }
        for partition in self.movable() {
            while let Some(from) = self.most_crowded(partition, load)
                && let Some(home) = self.best_home(partition, load)
                && self.in_rack_of(partition, home) == 0
            {
                self.rows[partition].replace(Slot::Target(from), home);
                load[from] -= 1;
                load[home] += 1;
            }
        }
    }

    /// The movable partitions: first those that move anyway, and within that scattered, so that a new broker gets a
    /// little of every topic and not the whole of one.
    fn movable(&self) -> Vec<usize> {
        // Multiplying by 2^64 over the golden ratio sends neighbours far apart, the same way on every run.
        const SCATTER: u64 = 0x9e37_79b9_7f4a_7c15;
        let mut order: Vec<usize> = (0..self.rows.len()).filter(|partition| self.rows[*partition].is_movable).collect();
        order.sort_by_key(|&partition| (!self.rows[partition].is_touched, (partition as u64).wrapping_mul(SCATTER)));
        order
    }

    /// For each broker, the movable partitions that have it among their first `depth` replicas.
    fn offers(&self, depth: usize) -> Vec<Vec<usize>> {
        let mut offers = vec![Vec::new(); self.racks.len()];
        for partition in self.movable() {
            for broker in self.rows[partition].targets().take(depth) {
                offers[broker].push(partition);
            }
        }
        offers
    }
}

/// Handing over a replica copies its data.
struct Replicas<'a>(&'a mut Layout);

impl Holdings for Replicas<'_> {
    fn offers(&self) -> Vec<Vec<usize>> {
        self.0.offers(ALL_REPLICAS)
    }

    fn allows(&self, partition: usize, from: usize, to: usize) -> bool {
        let layout = &self.0;
        let row = &layout.rows[partition];
        if !row.is_on(from) || row.is_on(to) {
            return false;
        }
        // The partition must not end up in fewer racks.
        layout.racks[from] == layout.racks[to]
            || layout.in_rack_of(partition, to) == 0
            || layout.in_rack_of(partition, from) > 1
    }

    fn hand_over(&mut self, partition: usize, from: usize, to: usize) {
        self.0.rows[partition].replace(Slot::Target(from), to);
    }
}

/// Handing over the preferred leadership only reorders a partition's replicas.
struct Leaders<'a>(&'a mut Layout);

impl Holdings for Leaders<'_> {
    fn offers(&self) -> Vec<Vec<usize>> {
        self.0.offers(LEADER_ONLY)
    }

    fn allows(&self, partition: usize, from: usize, to: usize) -> bool {
        let row = &self.0.rows[partition];
        row.slots[0] == Slot::Target(from) && row.is_on(to)
    }

    fn hand_over(&mut self, partition: usize, _: usize, to: usize) {
        let row = &mut self.0.rows[partition];
        let position = row.slots.iter().position(|slot| *slot == Slot::Target(to)).unwrap_or(0);
        move_to_front(&mut row.slots, position);
        row.is_touched = true;
    }
}
