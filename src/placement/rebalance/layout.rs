//! A rebalance plan in the making, and the steps that it takes whatever it evens out.
//!
//! A partition is a position in `rows`, and a broker a position among those that stay.

use crate::model::BrokerId;
use crate::model::topic::Partition;
use crate::placement::ClusterModel;
use crate::placement::model::{Fit, Held};

/// Where one replica is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Slot {
    /// On a broker that stays.
    Target(usize),
    /// On a broker that is drained or down.
    Other(BrokerId),
}

#[derive(Clone)]
pub struct Row {
    pub slots: Vec<Slot>,
    /// Before the plan.
    origin: Vec<Slot>,
    pub size: Option<i64>,
    pub is_movable: bool,
    /// The plan has changed it already.
    pub is_touched: bool,
}

#[derive(Clone)]
pub struct Layout {
    pub model: ClusterModel,
    pub rows: Vec<Row>,
    /// The bytes that the plan copies so far.
    pub copied: i64,
}

impl Slot {
    fn target(&self) -> Option<usize> {
        match self {
            Self::Target(position) => Some(*position),
            Self::Other(_) => None,
        }
    }
}

impl Row {
    pub fn targets(&self) -> impl Iterator<Item = usize> {
        self.slots.iter().filter_map(Slot::target)
    }

    pub fn is_on(&self, broker: usize) -> bool {
        self.slots.contains(&Slot::Target(broker))
    }

    /// What it counts for on each of its brokers. A plan by bytes moves no partition of unknown size.
    pub fn bytes(&self) -> i64 {
        self.size.unwrap_or(0)
    }

    /// What the plan has to copy to have a replica in this slot.
    fn cost_in(&self, slot: Slot) -> i64 {
        if self.origin.contains(&slot) { 0 } else { self.bytes() }
    }

    /// How many more bytes the plan copies after this hand-over. Changing its mind about a replica costs nothing.
    pub fn cost_of(&self, from: usize, to: usize) -> i64 {
        self.cost_in(Slot::Target(to)) - self.cost_in(Slot::Target(from))
    }
}

impl Layout {
    pub fn new(model: ClusterModel) -> Self {
        Self { model, rows: Vec::new(), copied: 0 }
    }

    /// For a partition that the model counts already.
    pub fn push(&mut self, partition: &Partition, is_movable: bool) {
        let slot_of = |id: &BrokerId| self.model.brokers.position(*id).map_or(Slot::Other(*id), Slot::Target);
        let slots: Vec<Slot> = partition.target().iter().map(slot_of).collect();
        self.rows.push(Row { origin: slots.clone(), slots, size: partition.size(), is_movable, is_touched: false });
    }

    pub fn broker_count(&self) -> usize {
        self.model.held.len()
    }

    pub fn replicas_of(&self, partition: usize) -> Vec<BrokerId> {
        let id_of = |slot: &Slot| match *slot {
            Slot::Target(broker) => self.model.id_of(broker),
            Slot::Other(id) => id,
        };
        self.rows[partition].slots.iter().map(id_of).collect()
    }

    /// Takes the plan for carried out, as a later plan would find it.
    pub fn take_as_done(&mut self) {
        for row in &mut self.rows {
            row.origin.clone_from(&row.slots);
        }
        self.copied = 0;
    }

    /// Whether `from` has a replica that `to` has ample room for, and the partition would be in no fewer racks.
    pub fn allows(&self, partition: usize, from: usize, to: usize) -> bool {
        let row = &self.rows[partition];
        if !row.is_on(from) || row.is_on(to) {
            return false;
        }
        let keeps_racks = self.model.racks[from] == self.model.racks[to]
            || self.in_rack_of(partition, to) == 0
            || self.in_rack_of(partition, from) > 1;
        keeps_racks && (self.model.fit(to, row.size) == Fit::Comfortable || row.origin.contains(&Slot::Target(to)))
    }

    pub fn hand_over(&mut self, partition: usize, from: usize, to: usize) {
        let (row, giver) = (&self.rows[partition], &mut self.model.held[from]);
        let cost = row.cost_in(Slot::Target(from));
        giver.lose(row.size);
        giver.reserve(-cost);
        self.copied -= cost;
        self.fill(partition, Slot::Target(from), to);
    }

    /// Gives `to` the place of the replica in `slot`.
    fn fill(&mut self, partition: usize, slot: Slot, to: usize) {
        let (row, taker) = (&mut self.rows[partition], &mut self.model.held[to]);
        let cost = row.cost_in(Slot::Target(to));
        taker.gain(row.size);
        taker.reserve(cost);
        self.copied += cost;
        for other in row.slots.iter_mut().filter(|other| **other == slot) {
            *other = Slot::Target(to);
        }
        row.is_touched = true;
    }

    /// `load` says how full a broker counts as, for one partition.
    pub fn evacuate<R: Ord>(&mut self, order: &[usize], drain: &[BrokerId], load: &impl Fn(&Held, &Row) -> R) {
        for &partition in order {
            for leaving in drain.iter().map(|id| Slot::Other(*id)) {
                if self.rows[partition].slots.contains(&leaving)
                    && let Some(home) = self.best_home(partition, load)
                {
                    self.fill(partition, leaving, home);
                }
            }
        }
    }

    pub fn spread_over_racks<R: Ord>(&mut self, order: &[usize], load: &impl Fn(&Held, &Row) -> R) {
        let has_several_racks = self.model.racks.iter().any(|rack| *rack > 0);
        if !has_several_racks {
            return;
        }
        for &partition in order {
            while let Some(from) = self.most_crowded(partition, load)
                && let Some(home) = self.best_home(partition, load)
                && self.in_rack_of(partition, home) == 0
                && self.allows(partition, from, home)
            {
                self.hand_over(partition, from, home);
            }
        }
    }

    /// The movable partitions: first those that move anyway, and within that scattered, so that a new broker gets a
    /// little of every topic and not the whole of one.
    pub fn movable(&self) -> Vec<usize> {
        // Multiplying by 2^64 over the golden ratio sends neighbours far apart, the same way on every run.
        const SCATTER: u64 = 0x9e37_79b9_7f4a_7c15;
        let mut order: Vec<usize> = (0..self.rows.len()).filter(|partition| self.rows[*partition].is_movable).collect();
        order.sort_by_key(|&partition| (!self.rows[partition].is_touched, (partition as u64).wrapping_mul(SCATTER)));
        order
    }

    /// How many of the partition's replicas are in the rack of `broker`.
    fn in_rack_of(&self, partition: usize, broker: usize) -> usize {
        self.model.in_rack_of(broker, self.rows[partition].targets())
    }

    fn best_home<R: Ord>(&self, partition: usize, load: &impl Fn(&Held, &Row) -> R) -> Option<usize> {
        let row = &self.rows[partition];
        self.model.best_home(&Vec::from_iter(row.targets()), row.size, |broker| load(&self.model.held[broker], row))
    }

    /// The most loaded of the partition's brokers that share a rack.
    fn most_crowded<R: Ord>(&self, partition: usize, load: &impl Fn(&Held, &Row) -> R) -> Option<usize> {
        let row = &self.rows[partition];
        let crowded = row.targets().filter(|broker| self.in_rack_of(partition, *broker) > 1);
        crowded.max_by_key(|broker| load(&self.model.held[*broker], row))
    }
}
