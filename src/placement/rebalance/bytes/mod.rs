//! Evening out the bytes that the brokers hold.
//!
//! The best plan is as hard to find as the best packing of bins. With many partitions, handing over the largest that
//! fit comes close enough. With few, it matters which are taken, so several orders are tried.

mod descent;
mod limits;
mod obstacles;
mod shares;

pub use obstacles::obstacles;

use super::layout::{Layout, Row};
use crate::model::BrokerId;
use crate::placement::model::Held;
use descent::Descent;
use limits::Limits;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use shares::Shares;
use std::cmp::Reverse;

/// What a plan may copy, in percent of the least that any plan could.
const BUDGET_PERCENT: i64 = 120;
/// A plan that leaves some brokers off their share has to bring them nearer by this part of one.
const LEAST_GAIN_PART: i64 = 50;
/// How many partitions the tries may look at in all, and how many tries there may be.
const WORK: usize = 20_000;
const MOST_TRIES: usize = 100;
const MOST_FOLLOW_UPS: usize = 8;

/// Less is better, and the fields are compared in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    violation: i64,
    shortfall: i64,
    copied: i64,
}

pub fn balance(mut layout: Layout, drain: &[BrokerId]) -> Layout {
    let limits = Limits::of(&layout);
    let load = |held: &Held, row: &Row| limits.load(held, row);
    let loads_before = loads(&layout);
    let order = largest_first(&layout);
    layout.evacuate(&order, drain, &load);
    let drained = layout.copied;
    layout.spread_over_racks(&order, &load);

    let for_racks = layout.copied - drained;
    let budget = budget_for(drained + Shares::of(&layout).excess(&loads_before)) + for_racks;
    let has_to_copy = layout.copied > 0;
    layout = if has_to_copy {
        search(&layout, limits, budget)
    } else {
        let Some(better) = worthwhile(&layout, limits, budget) else { return layout };
        better
    };
    // What a second plan would do is done now.
    for _ in 0..MOST_FOLLOW_UPS {
        layout.take_as_done();
        let budget = budget_for(Shares::of(&layout).excess(&loads(&layout)));
        let Some(better) = worthwhile(&layout, limits, budget) else { break };
        layout = better;
    }
    layout
}

fn budget_for(least: i64) -> i64 {
    least * BUDGET_PERCENT / 100
}

/// A better layout, if this one calls for a plan and the gain is worth one.
fn worthwhile(layout: &Layout, limits: Limits, budget: i64) -> Option<Layout> {
    let shares = Shares::of(layout);
    let before = shares.violation(layout);
    if before == 0 {
        return None;
    }
    let better = search(layout, limits, budget);
    let after = score(&better).violation;
    (after == 0 || before - after > shares.even / LEAST_GAIN_PART).then_some(better)
}

/// The best of several tries. The seed is fixed, so the same cluster gives the same plan.
fn search(start: &Layout, limits: Limits, budget: i64) -> Layout {
    let order = largest_first(start);
    let mut random = StdRng::seed_from_u64(0);
    let mut best = descend(start, &start.movable(), &order, limits, budget);
    let mut best_score = score(&best);
    for _ in 1..(WORK / order.len().max(1)).min(MOST_TRIES) {
        if best_score.shortfall == 0 {
            break;
        }
        let some: Vec<usize> = order.iter().copied().filter(|_| random.random()).collect();
        let other = descend(start, &[], &some, limits, budget);
        let other_score = score(&other);
        if other_score < best_score {
            (best, best_score) = (other, other_score);
        }
    }
    best
}

fn descend(start: &Layout, scattered: &[usize], by_size: &[usize], limits: Limits, budget: i64) -> Layout {
    let mut layout = start.clone();
    let mut descent = Descent::new(&mut layout, limits, budget);
    descent.sprinkle(scattered);
    descent.pour(by_size);
    descent.refine();
    layout
}

fn score(layout: &Layout) -> Score {
    let shares = Shares::of(layout);
    Score { violation: shares.violation(layout), shortfall: shares.shortfall(layout), copied: layout.copied }
}

fn loads(layout: &Layout) -> Vec<i64> {
    layout.model.held.iter().map(|held| held.bytes).collect()
}

/// The movable partitions, so that the small ones can fill the gaps that the large ones leave.
fn largest_first(layout: &Layout) -> Vec<usize> {
    let mut order = layout.movable();
    order.sort_by_key(|partition| Reverse(layout.rows[*partition].size));
    order
}
