//! What a run of many histories has covered, by which a checker that judges nothing is found out.

use super::check::{Check, RULES};
use super::history::History;
use std::collections::{BTreeMap, BTreeSet};

const OPERATIONS: [&str; 16] = [
    "createTopic",
    "createTopics",
    "ensureTopic",
    "ensureTopics",
    "alterTopicConfig",
    "increasePartitions",
    "purgeTopic",
    "deleteTopic",
    "deleteTopics",
    "plan",
    "apply",
    "setReplicationFactor",
    "planRebalance",
    "reassign",
    "cancelReassignments",
    "clearThrottles",
];

/// How often each thing has to come up in a run of the default length.
const HEALTHY_COUNT: usize = 10;
/// A limit is a rare corner. One that is met more often than this is hiding a fault.
const MOST_EXCUSED_PERCENT: usize = 2;

#[derive(Default)]
pub struct Tally {
    resolved: BTreeMap<&'static str, usize>,
    rejected: BTreeMap<&'static str, usize>,
    exercised: BTreeMap<Check, usize>,
    /// For each limit, the seeds of the histories that have met it.
    excused: BTreeMap<&'static str, BTreeSet<u64>>,
    histories: usize,
    calls: usize,
    writes: usize,
}

impl Tally {
    pub fn add(&mut self, history: &History, exercised: &BTreeMap<Check, usize>) {
        for call in &history.calls {
            *self.resolved.entry(call.operation).or_default() += usize::from(call.result().is_some());
            *self.rejected.entry(call.operation).or_default() += usize::from(call.error().is_some());
        }
        for (check, count) in exercised {
            *self.exercised.entry(check).or_default() += count;
        }
        self.histories += 1;
        self.calls += history.calls.len();
        self.writes += history.writes.len();
    }

    pub fn add_excused(&mut self, limit: &'static str, seed: u64) {
        self.excused.entry(limit).or_default().insert(seed);
    }

    /// What has come up too seldom, or was excused too often, for a pass to mean much.
    pub fn gaps(&self) -> Vec<String> {
        let mut gaps = Vec::new();
        for operation in OPERATIONS {
            if count(&self.resolved, operation) < HEALTHY_COUNT {
                gaps.push(format!("{operation} seldom resolves"));
            }
            if count(&self.rejected, operation) < HEALTHY_COUNT {
                gaps.push(format!("{operation} seldom rejects"));
            }
        }
        for check in RULES.iter().flat_map(|rule| rule.checks) {
            if count(&self.exercised, check) < HEALTHY_COUNT {
                gaps.push(format!("seldom judged: {check}"));
            }
        }
        for (limit, seeds) in &self.excused {
            if seeds.len() * 100 > self.histories * MOST_EXCUSED_PERCENT {
                gaps.push(format!("often excused: {limit}"));
            }
        }
        gaps
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        writeln!(f, "{} calls and {} writes\n\nresolved rejected", self.calls, self.writes)?;
        for name in OPERATIONS {
            writeln!(f, "{:>8} {:>8}  {name}", count(&self.resolved, name), count(&self.rejected, name))?;
        }
        for rule in &RULES {
            writeln!(f, "\n{}", rule.name)?;
            for check in rule.checks {
                writeln!(f, "{:>8}  {check}", count(&self.exercised, check))?;
            }
        }
        for (limit, seeds) in &self.excused {
            let examples = Vec::from_iter(seeds.iter().take(3));
            write!(f, "\nExcused in {} histories, first in {examples:?}: {limit}", seeds.len())?;
        }
        Ok(())
    }
}

fn count(counts: &BTreeMap<&'static str, usize>, key: &str) -> usize {
    counts.get(key).copied().unwrap_or(0)
}
