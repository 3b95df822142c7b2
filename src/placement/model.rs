//! The cluster as placement, factor changes and rebalancing all see it: the brokers that can take replicas, their
//! racks, what they hold, and what they have room for.

use super::Brokers;
use super::room::{Capacity, Outlook, Rooms};
use crate::model::BrokerId;
use crate::model::topic::Topic;
use std::cmp::Reverse;

/// What one broker holds, once the running moves and everything planned so far have ended.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Held {
    pub replicas: usize,
    /// Preferred ones.
    pub leaders: usize,
    /// Of the replicas whose size is known.
    pub bytes: i64,
    /// What it can still be given. `None` where its free space is not known.
    pub capacity: Option<Capacity>,
}

/// How well a replica fits on a broker, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Comfortable,
    /// Only for a replica that has to go somewhere. Like the next it holds the spare bytes, of which more are better.
    Tight(Reverse<i64>),
    NoRoom(Reverse<i64>),
}

/// In its methods, a `usize` names a broker by its position among `brokers`.
#[derive(Clone, Debug)]
pub struct ClusterModel {
    pub(super) brokers: Brokers,
    /// A small number for each broker's rack. Without racks all are 0.
    pub(super) racks: Vec<usize>,
    pub(super) held: Vec<Held>,
}

impl ClusterModel {
    /// Partitions count with the sizes that they carry, and one that is being moved where it will end up.
    pub fn new(brokers: Brokers, topics: &[Topic]) -> Self {
        let mut model = Self { racks: brokers.rack_numbers(), held: vec![Held::default(); brokers.count()], brokers };
        for partition in topics.iter().flat_map(|topic| &topic.partitions) {
            model.add(partition.target(), partition.size());
        }
        model
    }

    pub fn with_rooms(mut self, rooms: &Rooms, outlook: Outlook) -> Self {
        for (broker, held) in self.brokers.0.iter().zip(&mut self.held) {
            held.capacity = rooms.capacity_of(broker.id, outlook);
        }
        self
    }

    /// Each topic of a batch may treat racks in its own way.
    pub fn use_brokers(&mut self, brokers: Brokers) {
        let held_by = |id| self.brokers.position(id).map(|position| self.held[position]).unwrap_or_default();
        let held = brokers.0.iter().map(|broker| held_by(broker.id)).collect();
        *self = Self { racks: brokers.rack_numbers(), held, brokers };
    }

    /// Counts a partition that is there already, or has been placed by other means.
    pub fn add(&mut self, replicas: &[BrokerId], size: Option<i64>) {
        for (rank, id) in replicas.iter().enumerate() {
            let Some(broker) = self.brokers.position(*id) else { continue };
            let held = &mut self.held[broker];
            held.replicas += 1;
            held.leaders += usize::from(rank == 0);
            held.bytes += size.unwrap_or(0);
        }
    }

    pub(super) fn id_of(&self, broker: usize) -> BrokerId {
        self.brokers.0[broker].id
    }

    /// A replica of unknown size is planned as the smallest that takes any space. It is measured before it moves.
    pub(super) fn fit(&self, broker: usize, size: Option<i64>) -> Fit {
        let (Some(capacity), size @ 1..) = (self.held[broker].capacity, size.unwrap_or(1)) else {
            return Fit::Comfortable;
        };
        if size > capacity.spare.min(capacity.largest) {
            Fit::NoRoom(Reverse(capacity.spare))
        } else if size > capacity.comfortable {
            Fit::Tight(Reverse(capacity.spare))
        } else {
            Fit::Comfortable
        }
    }

    /// How many of `others` are in the rack of `broker`.
    pub(super) fn in_rack_of(&self, broker: usize, others: impl IntoIterator<Item = usize>) -> usize {
        others.into_iter().filter(|other| self.racks[*other] == self.racks[broker]).count()
    }

    /// The broker for one more replica of a partition that is on `taken`: in a rack that it lacks if there is one, with
    /// room if one has it, and then the first by `rank`.
    pub(super) fn best_home<R: Ord>(
        &self,
        taken: &[usize],
        size: Option<i64>,
        rank: impl Fn(usize) -> R,
    ) -> Option<usize> {
        let free = (0..self.held.len()).filter(|broker| !taken.contains(broker));
        free.min_by_key(|&broker| {
            (self.in_rack_of(broker, taken.iter().copied()) > 0, self.fit(broker, size), rank(broker))
        })
    }
}

impl Held {
    pub fn gain(&mut self, size: Option<i64>) {
        self.replicas += 1;
        self.bytes += size.unwrap_or(0);
    }

    /// This frees no capacity, since the replica stays until its move has ended.
    pub fn lose(&mut self, size: Option<i64>) {
        self.replicas = self.replicas.saturating_sub(1);
        self.bytes -= size.unwrap_or(0);
    }

    /// Sets space aside for a copy. Negative `bytes` give it back.
    pub fn reserve(&mut self, bytes: i64) {
        if let Some(capacity) = &mut self.capacity {
            capacity.spare -= bytes;
            capacity.comfortable -= bytes;
        }
    }
}
