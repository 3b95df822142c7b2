//! One try at evening out the bytes, by steps that each bring two brokers nearer to their shares.

use super::limits::Limits;
use super::shares::Shares;
use crate::placement::rebalance::layout::Layout;
use std::collections::BTreeSet;

/// A step of `refine` has to bring its brokers nearer by this part of a share.
const LEAST_GAIN_PART: i64 = 1000;
/// In choosing a step, a byte copied counts as this part of a byte gained.
const COST_PART: i64 = 4;
/// These three keep the search for one step short, however large the cluster is.
const PARTNERS_TO_COMPARE: usize = 6;
const SIZES_TO_COMPARE: usize = 12;
const REPLICAS_TO_SCAN: usize = 200;

/// A broker's movable replicas, as sizes and partitions.
type BySize = BTreeSet<(i64, usize)>;

pub struct Descent<'a> {
    layout: &'a mut Layout,
    shares: Shares,
    limits: Limits,
    /// What the plan may copy in all.
    budget: i64,
    /// By broker, the partitions that have no other replica.
    sole_replicas: Vec<usize>,
}

/// A replica goes from one broker to another, and perhaps a smaller one comes back.
#[derive(Clone, Copy)]
struct Step {
    from: usize,
    to: usize,
    partition: usize,
    in_exchange: Option<usize>,
}

impl<'a> Descent<'a> {
    pub fn new(layout: &'a mut Layout, limits: Limits, budget: i64) -> Self {
        let mut sole_replicas = vec![0; layout.broker_count()];
        for broker in layout.rows.iter().filter(|row| row.slots.len() == 1).flat_map(|row| row.targets()) {
            sole_replicas[broker] += 1;
        }
        Self { shares: Shares::of(layout), layout, limits, budget, sole_replicas }
    }

    /// Hands over partitions of any size where that evens out the counts too. Otherwise a new broker would get only the
    /// largest and busiest, and next to nothing to lead.
    pub fn sprinkle(&mut self, order: &[usize]) {
        let average = self.limits.average_replicas;
        self.hand_over_fitting(order, |layout, step| {
            let held = &layout.model.held;
            held[step.from].replicas > average && held[step.to].replicas < average
        });
    }

    pub fn pour(&mut self, order: &[usize]) {
        let least_bytes = self.limits.least_bytes;
        self.hand_over_fitting(order, |layout, step| layout.rows[step.partition].bytes() >= least_bytes);
    }

    /// Takes the wanted steps that bring neither broker past its share. So no byte is copied in vain.
    fn hand_over_fitting(&mut self, order: &[usize], is_wanted: impl Fn(&Layout, &Step) -> bool) {
        let takers: Vec<usize> = (0..self.layout.broker_count()).filter(|broker| self.surplus(*broker) < 0).collect();
        for &partition in order {
            let size = self.layout.rows[partition].bytes();
            for from in Vec::from_iter(self.layout.rows[partition].targets()) {
                if self.surplus(from) < size || self.surplus(from) <= 0 {
                    continue;
                }
                let steps = takers.iter().map(|&to| Step { from, to, partition, in_exchange: None });
                let fitting = steps.filter(|step| -self.surplus(step.to) >= size && self.is_needed(step));
                let allowed = fitting.filter(|step| is_wanted(self.layout, step) && self.allows(step));
                if let Some(step) = allowed.min_by_key(|step| self.surplus(step.to)) {
                    self.take(step);
                }
            }
        }
    }

    /// Goes on with steps that overshoot, go by way of a third broker or swap two replicas, while the budget lasts.
    pub fn refine(&mut self) {
        if self.shares.shortfall(self.layout) == 0 {
            return;
        }
        let mut by_size = vec![BySize::new(); self.layout.broker_count()];
        for (partition, row) in self.layout.rows.iter().enumerate().filter(|(_, row)| row.is_movable) {
            for broker in row.targets() {
                by_size[broker].insert((row.bytes(), partition));
            }
        }
        while self.refine_each(&mut by_size) {}
    }

    /// Serves the broker that is furthest from its share, until none has a step left. Returns whether it took any.
    fn refine_each(&mut self, by_size: &mut [BySize]) -> bool {
        let mut is_stuck = vec![false; by_size.len()];
        let mut has_changed = false;
        loop {
            let open = (0..by_size.len()).filter(|broker| !is_stuck[*broker] && !self.is_settled(*broker));
            let Some(broker) = open.max_by_key(|broker| self.surplus(*broker).abs()) else { return has_changed };
            let Some(step) = self.best_step_for(broker, by_size) else {
                is_stuck[broker] = true;
                continue;
            };
            for (partition, from, to) in step.hand_overs() {
                let replica = (self.layout.rows[partition].bytes(), partition);
                by_size[from].remove(&replica);
                by_size[to].insert(replica);
            }
            self.take(step);
            has_changed = true;
        }
    }

    fn best_step_for(&self, broker: usize, by_size: &[BySize]) -> Option<Step> {
        let is_giver = self.surplus(broker) > 0;
        let pair_with = |partner| if is_giver { (broker, partner) } else { (partner, broker) };
        let gap = |(from, to): &(usize, usize)| self.surplus(*from) - self.surplus(*to);
        let mut pairs: Vec<(usize, usize)> = (0..by_size.len()).map(pair_with).filter(|pair| gap(pair) > 0).collect();
        pairs.sort_by_key(|pair| -gap(pair));
        let steps = pairs.into_iter().filter_map(|(from, to)| self.best_step_between(from, to, by_size));
        steps.take(PARTNERS_TO_COMPARE).max_by_key(|step| self.merit(step))
    }

    fn best_step_between(&self, from: usize, to: usize, by_size: &[BySize]) -> Option<Step> {
        let ideal = (self.surplus(from) - self.surplus(to)) / 2;
        let mut steps = Vec::new();
        for (size, partition) in self.nearest(&by_size[from], ideal, (from, to), SIZES_TO_COMPARE) {
            let plain = Step { from, to, partition, in_exchange: None };
            steps.push(plain);
            if size > ideal || !self.allows(&plain) {
                let smaller = self.nearest(&by_size[to], size - ideal, (to, from), 2);
                steps.extend(smaller.map(|(_, other)| Step { in_exchange: Some(other), ..plain }));
            }
        }
        let least_gain = (self.shares.even / LEAST_GAIN_PART).max(1);
        steps.retain(|step| self.gain(step) >= least_gain && self.allows(step));
        steps.into_iter().max_by_key(|step| self.merit(step))
    }

    /// Up to `count` replicas on either side of `size` that may go from one broker of `pair` to the other.
    fn nearest(
        &self,
        replicas: &BySize,
        size: i64,
        (from, to): (usize, usize),
        count: usize,
    ) -> impl Iterator<Item = (i64, usize)> {
        let may_go = move |(_, partition): &(i64, usize)| self.layout.allows(*partition, from, to);
        let below = replicas.range(..(size, 0)).rev().take(REPLICAS_TO_SCAN).copied().filter(may_go).take(count);
        below.chain(replicas.range((size, 0)..).take(REPLICAS_TO_SCAN).copied().filter(may_go).take(count))
    }

    fn surplus(&self, broker: usize) -> i64 {
        self.layout.model.held[broker].bytes - self.shares.of[broker].bytes
    }

    fn is_settled(&self, broker: usize) -> bool {
        self.shares.of[broker].aim.contains(&self.layout.model.held[broker].bytes)
    }

    fn is_needed(&self, step: &Step) -> bool {
        !self.is_settled(step.from) || !self.is_settled(step.to)
    }

    /// How much nearer the two brokers come to their shares, where the one further off counts for more.
    fn gain(&self, step: &Step) -> i64 {
        let bytes_of = |partition: usize| self.layout.rows[partition].bytes();
        let moved = bytes_of(step.partition) - step.in_exchange.map_or(0, bytes_of);
        let distance = |moved: i64| {
            let (giver, taker) =
                (i128::from(self.surplus(step.from) - moved), i128::from(self.surplus(step.to) + moved));
            (giver * giver + taker * taker).isqrt() as i64
        };
        distance(0) - distance(moved)
    }

    fn cost(&self, step: &Step) -> i64 {
        step.hand_overs().map(|(partition, from, to)| self.layout.rows[partition].cost_of(from, to)).sum()
    }

    fn merit(&self, step: &Step) -> i64 {
        self.gain(step) - self.cost(step) / COST_PART
    }

    fn allows(&self, step: &Step) -> bool {
        let is_sole = |partition: usize| self.layout.rows[partition].slots.len() == 1;
        let piles_leaders = match (is_sole(step.partition), step.in_exchange.is_some_and(is_sole)) {
            (true, false) => self.sole_replicas[step.to] >= self.limits.most_sole_replicas,
            (false, true) => self.sole_replicas[step.from] >= self.limits.most_sole_replicas,
            _ => false,
        };
        let piles_replicas =
            step.in_exchange.is_none() && self.layout.model.held[step.to].replicas >= self.limits.most_replicas;
        !piles_leaders
            && !piles_replicas
            && self.layout.copied + self.cost(step) <= self.budget.max(self.layout.copied)
            && step.hand_overs().all(|(partition, from, to)| self.layout.allows(partition, from, to))
    }

    fn take(&mut self, step: Step) {
        for (partition, from, to) in step.hand_overs() {
            self.layout.hand_over(partition, from, to);
            if self.layout.rows[partition].slots.len() == 1 {
                self.sole_replicas[from] -= 1;
                self.sole_replicas[to] += 1;
            }
        }
    }
}

impl Step {
    /// Each as a partition, its giver and its taker.
    fn hand_overs(&self) -> impl Iterator<Item = (usize, usize, usize)> + use<> {
        let Self { from, to, partition, in_exchange } = *self;
        std::iter::once((partition, from, to)).chain(in_exchange.map(|other| (other, to, from)))
    }
}
