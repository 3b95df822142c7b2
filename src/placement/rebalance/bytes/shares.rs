//! How many bytes each broker should hold: an even share, unless something rules that out.
//!
//! Think of the bytes as water that is poured over the brokers. Each has a floor of what cannot leave it and a ceiling
//! of what fits, and so has each rack. The rest comes to one level.

use crate::placement::rebalance::layout::Layout;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// How far a broker may be from its share, in percent.
pub const TOLERANCE: i64 = 5;
/// A plan that moves anything goes on to this, so that a little growth does not call for the next.
const AIM: i64 = 2;

/// Why a broker's share is not the even one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limit {
    Racks,
    /// It holds partitions that the plan may not move.
    Pinned,
    /// It holds this partition, which is larger than a share.
    Giant(usize),
    Disk,
}

pub struct Share {
    pub bytes: i64,
    /// A load outside this calls for a plan.
    pub tolerated: RangeInclusive<i64>,
    /// A plan stops at a load inside this.
    pub aim: RangeInclusive<i64>,
    pub limit: Option<Limit>,
}

pub struct Shares {
    pub even: i64,
    /// By broker.
    pub of: Vec<Share>,
}

#[derive(Clone, Copy, Default)]
struct Bounds {
    floor: i64,
    ceiling: i64,
}

#[derive(Clone, Default)]
struct Rack {
    brokers: Vec<usize>,
    /// Of all its brokers together.
    bounds: Bounds,
}

/// What bounds one broker's share.
#[derive(Clone, Copy, Default)]
struct Basin {
    bounds: Bounds,
    cause_of_floor: Option<Limit>,
}

impl Shares {
    /// For a layout whose drained brokers are empty.
    pub fn of(layout: &Layout) -> Self {
        let total: i64 = layout.model.held.iter().map(|held| held.bytes).sum();
        let even = total / layout.broker_count() as i64;
        let basins = basins(layout, total);
        let racks = racks(layout);
        let fill = |rack: &Rack, level| rack.brokers.iter().map(|broker| basins[*broker].bounds.at(level)).sum::<i64>();
        let level = level_for(total, |level| racks.iter().map(|rack| rack.bounds.at(fill(rack, level))).sum());
        let levels: Vec<i64> =
            racks.iter().map(|rack| level_for(rack.bounds.at(fill(rack, level)), |level| fill(rack, level))).collect();

        let share_of = |(basin, rack): (&Basin, &usize)| {
            let (bounds, level) = (basin.bounds, levels[*rack]);
            let limit = if bounds.floor > level {
                basin.cause_of_floor
            } else if bounds.ceiling < level {
                Some(Limit::Disk)
            } else {
                racks[*rack].rules_out(even).then_some(Limit::Racks)
            };
            Share::new(bounds.at(level), even, limit)
        };
        Self { even, of: basins.iter().zip(&layout.model.racks).map(share_of).collect() }
    }

    /// By how many bytes the brokers are outside what is tolerated, all together.
    pub fn violation(&self, layout: &Layout) -> i64 {
        self.of.iter().zip(&layout.model.held).map(|(share, held)| distance(held.bytes, &share.tolerated)).sum()
    }

    /// The same for the aim.
    pub fn shortfall(&self, layout: &Layout) -> i64 {
        self.of.iter().zip(&layout.model.held).map(|(share, held)| distance(held.bytes, &share.aim)).sum()
    }

    /// The bytes above each share, for brokers that hold these. No plan that evens them out can copy less.
    pub fn excess(&self, loads: &[i64]) -> i64 {
        self.of.iter().zip(loads).map(|(share, load)| (load - share.bytes).max(0)).sum()
    }
}

impl Share {
    fn new(bytes: i64, even: i64, limit: Option<Limit>) -> Self {
        let tolerated = around(if around(even).contains(&bytes) { even } else { bytes });
        let towards = |edge: &i64| bytes + (edge - bytes) * AIM / TOLERANCE;
        Self { bytes, aim: towards(tolerated.start())..=towards(tolerated.end()), tolerated, limit }
    }
}

pub fn around(share: i64) -> RangeInclusive<i64> {
    // A share is rounded down, and a load that is exactly at the limit is within it.
    let margin = share * TOLERANCE / 100 + 1;
    share - margin..=share + margin
}

fn distance(load: i64, range: &RangeInclusive<i64>) -> i64 {
    (range.start() - load).max(load - range.end()).max(0)
}

impl Bounds {
    fn at(self, level: i64) -> i64 {
        level.min(self.ceiling).max(self.floor)
    }
}

impl Rack {
    fn rules_out(&self, even: i64) -> bool {
        let tolerated = around(even * self.brokers.len() as i64);
        self.bounds.floor > *tolerated.end() || self.bounds.ceiling < *tolerated.start()
    }
}

/// The lowest level at which `held_at` comes to `bytes`.
fn level_for(bytes: i64, held_at: impl Fn(i64) -> i64) -> i64 {
    let (mut low, mut high) = (0, bytes);
    while low < high {
        let middle = low + (high - low) / 2;
        if held_at(middle) >= bytes { high = middle } else { low = middle + 1 }
    }
    low
}

fn basins(layout: &Layout, total: i64) -> Vec<Basin> {
    let mut basins = vec![Basin::default(); layout.broker_count()];
    for row in layout.rows.iter().filter(|row| !row.is_movable) {
        for broker in row.targets() {
            basins[broker].bounds.floor += row.bytes();
            basins[broker].cause_of_floor = Some(Limit::Pinned);
        }
    }
    // A broker's largest replica would be just as large on any other.
    for (partition, row) in layout.rows.iter().enumerate() {
        for broker in row.targets() {
            if row.bytes() > basins[broker].bounds.floor {
                basins[broker].bounds.floor = row.bytes();
                basins[broker].cause_of_floor = Some(Limit::Giant(partition));
            }
        }
    }
    for (basin, held) in basins.iter_mut().zip(&layout.model.held) {
        basin.bounds.ceiling =
            held.capacity.map_or(total, |capacity| held.bytes + capacity.comfortable.clamp(0, total));
    }
    basins
}

/// A partition is in as many racks as it can be, which bounds the number of its replicas in each.
fn racks(layout: &Layout) -> Vec<Rack> {
    let mut racks = vec![Rack::default(); layout.model.racks.iter().max().map_or(0, |last| last + 1)];
    for (broker, rack) in layout.model.racks.iter().enumerate() {
        racks[*rack].brokers.push(broker);
    }
    let mut bytes_by_factor = BTreeMap::<usize, i64>::new();
    for row in &layout.rows {
        if row.is_movable {
            *bytes_by_factor.entry(row.slots.len()).or_default() += row.bytes();
            continue;
        }
        for broker in row.targets() {
            let bounds = &mut racks[layout.model.racks[broker]].bounds;
            bounds.floor += row.bytes();
            bounds.ceiling += row.bytes();
        }
    }
    let rack_count = racks.len();
    for rack in &mut racks {
        let (inside, outside) = (rack.brokers.len(), layout.broker_count() - rack.brokers.len());
        for (&factor, bytes) in &bytes_by_factor {
            let least = factor.saturating_sub(outside).max(usize::from(factor >= rack_count));
            let most = (factor.saturating_sub(rack_count) + 1).min(inside);
            rack.bounds.floor += least as i64 * bytes;
            rack.bounds.ceiling += most as i64 * bytes;
        }
    }
    racks
}
