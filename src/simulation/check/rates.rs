//! The part of "We clean up only after ourselves" that is about a broker's rates.

use super::Verdicts;
use super::belief::unexcused;
use super::clean_up::{RATE_IS_NOT_RAISED, RATE_IS_PUT_BACK};
use super::throttles::{Entry, SIDES, claims, is_listed, rate};
use crate::model::BrokerId;
use crate::model::config::Resource;
use crate::model::moves::PartitionRef;
use crate::route::memory::Metadata;
use crate::simulation::change::Change;
use crate::simulation::history::{Call, History, Write};

/// A write of one of a broker's two rates.
struct RateWrite<'a> {
    history: &'a History,
    call: &'a Call,
    write: &'a Write,
    broker: BrokerId,
    side: usize,
    /// The rate that the operator has set.
    found: Option<i64>,
    /// A race may have lost a note, after which nothing on the broker tells whose the rate is.
    has_raced: bool,
}

pub fn judge(history: &History, call: &Call, write: &Write, broker: BrokerId, verdicts: &mut Verdicts) {
    let foreign = history.last_foreign_rate(broker, write.origin.sent);
    let since = foreign.map(|by| by.landed).unwrap_or_default();
    let has_raced = history.has_raced(&Resource::Broker(broker), since, write.landed);
    let is_last = !claims(&write.before, broker).is_empty() && claims(&write.after, broker).is_empty();
    for side in SIDES {
        let (found, new) = (foreign.and_then(|by| rate(&by.after, broker, side)), rate(&write.after, broker, side));
        let rate_write = RateWrite { history, call, write, broker, side, found, has_raced };
        if !rate_write.dependents(&write.before).is_empty() {
            let problem = unexcused(call, write, |state| rate_write.harmful_raise(state));
            verdicts.on_write(RATE_IS_NOT_RAISED, call, write, problem);
        }
        if is_last && call.operation != "clearThrottles" && !has_raced {
            let problem = (new != found).then(|| format!("the rate was {found:?}, and is left at {new:?}"));
            verdicts.on_write(RATE_IS_PUT_BACK, call, write, problem);
        }
    }
}

impl RateWrite<'_> {
    /// A move depends on the rate that was asked for it. One that is lower for another move's sake may go back up.
    fn harmful_raise(&self, state: &Metadata) -> Option<String> {
        let new = rate(&self.write.after, self.broker, self.side).unwrap_or(i64::MAX);
        let old = rate(state, self.broker, self.side).filter(|old| *old < new)?;
        let claims = claims(state, self.broker);
        for at in self.dependents(state) {
            let asked = match claims.get(&at) {
                Some(_) if self.is_operators(&at) => self.found.unwrap_or(old),
                Some(claim) => claim.rate,
                None if self.has_raced || self.has_passed_over_broker(state, &at) => continue,
                None if self.is_throttled_by_chance(&at) => continue,
                None => self.found.unwrap_or(old),
            };
            if new > asked {
                return Some(format!("{at} was given {asked} and is moving at {old}, and the rate goes above both"));
            }
        }
        None
    }

    /// Others' running moves that this rate holds back.
    fn dependents(&self, state: &Metadata) -> Vec<PartitionRef> {
        let mut dependents = Vec::new();
        for (at, partition) in state.partitions() {
            let is_involved = partition.is_moving() && partition.replicas.contains(&self.broker);
            if is_involved && is_listed(state, &at, self.side, self.broker) && !self.is_own(state, &at) {
                dependents.push(at);
            }
        }
        dependents
    }

    fn is_own(&self, state: &Metadata, at: &PartitionRef) -> bool {
        let is_rerun = self.is_rerun_of(state, at) && !self.is_operators(at);
        self.call.is_to_move(at) && (self.has_started(at) || self.is_first_to_list(at) || is_rerun)
    }

    /// The operator has both throttled and started the move, and a call that waits for it does not make it ours. But
    /// "a note names a partition, and not its move" (`docs/guarantees.md`), and a race may have lost one.
    fn is_operators(&self, at: &PartitionRef) -> bool {
        let is_listed_by_operator = |entry: Entry| {
            let lister = self.history.writer_of_entry(&entry, self.write.landed);
            entry.is_in(&self.write.before) && lister.is_some_and(|write| write.origin.call.is_none())
        };
        let entries = [self.entry_of(at), Entry { text: "*".to_owned(), ..self.entry_of(at) }];
        let Some(start) = self.start_of(at).filter(|start| start.origin.call.is_none()) else { return false };
        let was_claimed = claims(&start.before, self.broker).contains_key(at);
        !self.has_raced && !was_claimed && entries.into_iter().any(is_listed_by_operator)
    }

    fn has_started(&self, at: &PartitionRef) -> bool {
        self.starter(at) == Some(self.call.id)
    }

    /// The call that has started the move, or `None` for the operator.
    fn starter(&self, at: &PartitionRef) -> Option<usize> {
        self.start_of(at)?.origin.call
    }

    fn start_of(&self, at: &PartitionRef) -> Option<&Write> {
        let mut earlier = self.history.writes.iter().filter(|write| write.landed < self.write.landed);
        earlier.rfind(|write| write.has_changed() && matches!(&write.change, Change::Move(step) if step.at() == *at))
    }

    /// Nobody has asked for a rate for this move: it runs under entries that a call has listed for a move of its own.
    fn is_throttled_by_chance(&self, at: &PartitionRef) -> bool {
        let entry = self.entry_of(at);
        let lister = self.history.writer_of_entry(&entry, self.write.landed).and_then(|write| write.origin.call);
        lister.is_some() && self.starter(at).is_some_and(|call| self.history.calls[call].throttle().is_none())
    }

    /// The move had no throttle here until this call gave it one.
    fn is_first_to_list(&self, at: &PartitionRef) -> bool {
        self.history.has_listed(self.call, &self.entry_of(at))
    }

    /// The entry that puts the partition under this rate.
    fn entry_of(&self, at: &PartitionRef) -> Entry {
        Entry { topic: at.topic.clone(), side: self.side, text: format!("{}:{}", at.partition, self.broker) }
    }

    /// A move of ours has no rate on a broker that was down when it was throttled, and its call has warned of that.
    fn has_passed_over_broker(&self, state: &Metadata, at: &PartitionRef) -> bool {
        let claimed_on = state.brokers.keys().filter(|broker| claims(state, **broker).contains_key(at));
        let mut claimings =
            claimed_on.filter_map(|broker| self.history.writer_of_claim(*broker, at, self.write.landed));
        claimings.any(|write| !write.before.is_running(self.broker))
    }

    /// "A call that names a running move of ours counts as a rerun, and replaces that move's throttle. Any rebalance
    /// counts as a rerun of an earlier rebalance whose moves are running in its topics" (`docs/guarantees.md`).
    fn is_rerun_of(&self, state: &Metadata, at: &PartitionRef) -> bool {
        let is_rebalance = self.call.arguments["moves"].is_object();
        let mut notes = state.brokers.keys().filter_map(|broker| claims(state, *broker).remove(at));
        notes.any(|claim| claim.by_rebalance || !is_rebalance)
    }
}
