//! What a run of many histories has covered, by which a checker that judges nothing is found out.

use super::check::{Check, RULES};
use super::history::History;
use std::collections::BTreeMap;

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

#[derive(Default)]
pub struct Tally {
    resolved: BTreeMap<&'static str, usize>,
    rejected: BTreeMap<&'static str, usize>,
    exercised: BTreeMap<Check, usize>,
    excused: BTreeMap<&'static str, Excused>,
    calls: usize,
    writes: usize,
}

struct Excused {
    count: usize,
    first_seed: u64,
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
        self.calls += history.calls.len();
        self.writes += history.writes.len();
    }

    pub fn add_excused(&mut self, limit: &'static str, seed: u64) {
        let excused = self.excused.entry(limit).or_insert(Excused { count: 0, first_seed: seed });
        excused.count += 1;
        excused.first_seed = excused.first_seed.min(seed);
    }

    /// What has come up too seldom for a pass to mean much.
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
        for (limit, Excused { count, first_seed }) in &self.excused {
            write!(f, "\nExcused {count} times from seed {first_seed} on: {limit}")?;
        }
        Ok(())
    }
}

fn count(counts: &BTreeMap<&'static str, usize>, key: &str) -> usize {
    counts.get(key).copied().unwrap_or(0)
}
