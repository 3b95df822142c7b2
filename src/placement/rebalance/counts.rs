//! Evening out the number of replicas, and of preferred leaders.

use super::balancer::{Holdings, balance};
use super::layout::{Layout, Row, Slot};
use crate::model::BrokerId;
use crate::model::error::listing;
use crate::placement::model::{Fit, Held};
use crate::placement::move_to_front;

/// How many of a partition's replicas count, from the front.
const ALL_REPLICAS: usize = usize::MAX;
const LEADER_ONLY: usize = 1;

pub fn balance_replicas(layout: &mut Layout, drain: &[BrokerId]) {
    let load = |held: &Held, _: &Row| held.replicas;
    layout.evacuate(&layout.movable(), drain, &load);
    layout.spread_over_racks(&layout.movable(), &load);
    let mut counts: Vec<usize> = layout.model.held.iter().map(|held| held.replicas).collect();
    balance(&mut Replicas(layout), &mut counts);
}

/// Names the brokers that stay short of replicas since their disks are too full.
pub fn obstacles(layout: &Layout) -> Vec<String> {
    let held = &layout.model.held;
    let replicas: usize = held.iter().map(|held| held.replicas).sum();
    let usual_size = held.iter().map(|held| held.bytes).sum::<i64>() / replicas.max(1) as i64;
    let is_blocked = |broker: &usize| {
        held[*broker].replicas < replicas / held.len()
            && layout.model.fit(*broker, Some(usual_size)) != Fit::Comfortable
    };
    let blocked: Vec<BrokerId> = (0..held.len()).filter(is_blocked).map(|broker| layout.model.id_of(broker)).collect();
    match &blocked[..] {
        [] => Vec::new(),
        [only] => {
            vec![format!("Broker {only} gets less than its share of the replicas, since its disks are too full.")]
        }
        several => vec![format!(
            "These brokers get less than their share of the replicas, since their disks are too full: {}.",
            listing(several)
        )],
    }
}

pub fn balance_leaders(layout: &mut Layout) {
    let mut counts = vec![0; layout.broker_count()];
    for row in &layout.rows {
        if let Some(Slot::Target(leader)) = row.slots.first() {
            counts[*leader] += 1;
        }
    }
    balance(&mut Leaders(layout), &mut counts);
}

/// For each broker, the movable partitions that have it among their first `depth` replicas.
fn offers(layout: &Layout, depth: usize) -> Vec<Vec<usize>> {
    let mut offers = vec![Vec::new(); layout.broker_count()];
    for partition in layout.movable() {
        for broker in layout.rows[partition].targets().take(depth) {
            offers[broker].push(partition);
        }
    }
    offers
}

/// Handing over a replica copies its data.
struct Replicas<'a>(&'a mut Layout);

impl Holdings for Replicas<'_> {
    fn offers(&self) -> Vec<Vec<usize>> {
        offers(self.0, ALL_REPLICAS)
    }

    fn allows(&self, partition: usize, from: usize, to: usize) -> bool {
        self.0.allows(partition, from, to)
    }

    fn hand_over(&mut self, partition: usize, from: usize, to: usize) {
        self.0.hand_over(partition, from, to);
    }
}

/// Handing over the preferred leadership only reorders a partition's replicas.
struct Leaders<'a>(&'a mut Layout);

impl Holdings for Leaders<'_> {
    fn offers(&self) -> Vec<Vec<usize>> {
        offers(self.0, LEADER_ONLY)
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
