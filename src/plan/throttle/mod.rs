//! A broker's replication rates, and the notes by which any run of ours can tell whose they are.
//!
//! A broker has one pair of rates for all moves, and Kafka does not record who set them. The run that removes a
//! throttle may not be the one that set it, so we keep notes in the broker's own config, written in one patch with
//! the rates. A broker hides the values of keys that it does not know, so a note is all in its key:
//!
//! - `kafka-topic-admin.throttle.orders.0_3.200000`: partitions 0 and 3 of `orders` claim 200,000 bytes a second.
//! - `kafka-topic-admin.rebalance.orders.0_3.200000`: the same, for moves of a rebalance, which its rerun takes over.
//! - `kafka-topic-admin.foreign.orders.3`: of the claimed partitions, 3 was found moving under someone else's throttle.
//! - `kafka-topic-admin.found.5000000.none`: the leader's and the follower's rate before the first claim.

#[cfg(test)]
mod tests;

use crate::model::TopicName;
use crate::model::config::{Patch, Settings, Source, THROTTLED_RATES};
use crate::model::moves::PartitionRef;
use std::collections::{BTreeMap, BTreeSet};

const CLAIM: &str = "kafka-topic-admin.throttle.";
const REBALANCE_CLAIM: &str = "kafka-topic-admin.rebalance.";
const FOREIGN: &str = "kafka-topic-admin.foreign.";
const FOUND: &str = "kafka-topic-admin.found.";
const NO_RATE: &str = "none";

pub struct Ledger<'a> {
    settings: &'a Settings,
    claims: BTreeMap<PartitionRef, Claim>,
    /// Claimed by a call that only waits for their moves. Those still depend on the rate that was found.
    foreign: BTreeSet<PartitionRef>,
    /// In the order of [`THROTTLED_RATES`].
    rates: [Rate; 2],
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Claim {
    /// Bytes a second: what the call has asked for, or the rate that it was held to if no other claim names that.
    pub rate: i64,
    pub by_rebalance: bool,
}

#[derive(Clone, Copy)]
struct Rate {
    /// The rate in force, if a claim names it. Any other has been set or changed by someone else, and is theirs. Where
    /// the broker hides the value, this is the lowest claim, which is the least that our rate can be.
    ours: Option<i64>,
    /// Someone else's rate: the one in force, or the one that ours has displaced.
    found: Option<i64>,
}

pub struct Update {
    /// Empty if the broker is as it should be.
    pub patch: Patch,
    /// Another move depends on a lower rate than was asked for, or on one that was to be removed.
    pub kept: bool,
}

pub fn is_note(key: &str) -> bool {
    [CLAIM, REBALANCE_CLAIM, FOREIGN, FOUND].iter().any(|prefix| key.starts_with(prefix))
}

impl<'a> Ledger<'a> {
    pub fn read(settings: &'a Settings) -> Self {
        let mut claims = BTreeMap::new();
        let mut foreign = BTreeSet::new();
        let mut claimed_rates = BTreeSet::new();
        let mut recorded = [None; 2];
        for key in settings.own_keys(Source::Broker) {
            if let Some((partitions, claim)) = parse_claim(key) {
                claimed_rates.insert(claim.rate);
                for at in partitions {
                    claims.entry(at).and_modify(|other: &mut Claim| *other = claim.min(*other)).or_insert(claim);
                }
            } else if let Some(partitions) = key.strip_prefix(FOREIGN).and_then(parse_partitions) {
                foreign.extend(partitions);
            } else if let Some((leader, follower)) = key.strip_prefix(FOUND).and_then(|rates| rates.split_once('.')) {
                recorded = [leader.parse().ok(), follower.parse().ok()];
            }
        }
        let rates = [0, 1].map(|side| {
            let key = THROTTLED_RATES[side];
            let is_in_force = |rate: &i64| settings.shows(key, Source::Broker, Some(&rate.to_string()));
            let ours = claimed_rates.iter().copied().find(is_in_force);
            let shown = settings.own(key, Source::Broker).and_then(|rate| rate.trim().parse().ok());
            Rate { ours, found: if ours.is_some() { recorded[side] } else { shown } }
        });
        Self { settings, claims, foreign, rates }
    }

    pub fn claim_on(&self, at: &PartitionRef) -> Option<Claim> {
        self.claims.get(at).copied()
    }

    pub fn is_foreign(&self, at: &PartitionRef) -> bool {
        self.foreign.contains(at)
    }

    /// In the order of [`THROTTLED_RATES`].
    pub fn rates_in_force(&self) -> [Option<i64>; 2] {
        self.rates.map(|Rate { ours, found }| ours.or(found))
    }

    pub fn into_claims(self) -> BTreeMap<PartitionRef, Claim> {
        self.claims
    }

    /// Whether someone else's rate is set, and the broker does not say to what, so that it could not be put back.
    pub fn has_hidden_rate(&self) -> bool {
        let is_hidden = |key: &&str| THROTTLED_RATES.contains(key) && self.settings.own(key, Source::Broker).is_none();
        self.claims.is_empty() && self.settings.own_keys(Source::Broker).any(|key| is_hidden(&key))
    }

    /// Sets the rate for these partitions, in place of any that they had. `running` are the throttled moves on this
    /// broker. Those of `partitions` that are in `foreign` are moving under a throttle that is not ours.
    pub fn claim(
        mut self,
        partitions: &[PartitionRef],
        claim: Claim,
        running: &BTreeSet<PartitionRef>,
        foreign: &BTreeSet<PartitionRef>,
    ) -> Update {
        self.claims.extend(partitions.iter().map(|at| (at.clone(), claim)));
        self.set_rates(partitions, claim.rate, running, foreign)
    }

    /// [`Self::claim`] for moves that the user has named, and whose rate is theirs to set, whoever has throttled them.
    /// A rebalance's rerun still takes over those that are `rebalancing`.
    pub fn take_over(
        mut self,
        partitions: &[PartitionRef],
        rate: i64,
        running: &BTreeSet<PartitionRef>,
        rebalancing: &BTreeSet<PartitionRef>,
    ) -> Update {
        self.claims
            .extend(partitions.iter().map(|at| (at.clone(), Claim { rate, by_rebalance: rebalancing.contains(at) })));
        self.set_rates(partitions, rate, running, &BTreeSet::new())
    }

    fn set_rates(
        mut self,
        partitions: &[PartitionRef],
        asked: i64,
        running: &BTreeSet<PartitionRef>,
        foreign: &BTreeSet<PartitionRef>,
    ) -> Update {
        self.foreign.retain(|at| !partitions.contains(at));
        self.foreign.extend(partitions.iter().filter(|at| foreign.contains(at)).cloned());
        let has_foreign = self.has_foreign_move(running.iter().chain(partitions));
        let shared = self.shared_rate().filter(|_| has_foreign);
        let limit = self.lowest_claim_of(running).into_iter().chain(shared).fold(asked, i64::min);
        // A rate that no claim names would pass for someone else's, and never be removed.
        if self.claims.values().all(|other| other.rate != limit) {
            for at in partitions {
                self.claims.entry(at.clone()).and_modify(|claim| claim.rate = limit);
            }
        }
        let is_another_running = running.iter().any(|at| !partitions.contains(at));
        let wanted = self.rates.map(|Rate { ours, found }| {
            let is_depended_on = has_foreign || (is_another_running && ours.is_none());
            found.filter(|_| is_depended_on).map_or(limit, |found| found.min(limit))
        });
        let rates = THROTTLED_RATES.into_iter().zip(wanted.map(Some));
        Update { patch: self.patch(rates.collect()), kept: wanted.iter().any(|wanted| *wanted < asked) }
    }

    /// Drops the claims of these partitions. The last to go puts back the rates that the first found.
    pub fn release(mut self, over: &BTreeSet<PartitionRef>, running: &BTreeSet<PartitionRef>) -> Update {
        let count = self.claims.len();
        self.claims.retain(|at, _| !over.contains(at));
        if self.claims.len() == count {
            return Update { patch: Patch::new(), kept: false };
        }
        let served = self.moves_to_serve(running);
        let limit = self.lowest_claim_of(&served);
        let shared = self.shared_rate().filter(|_| self.has_foreign_move(running));
        // Without these claims a shared rate would rise or go. They stay with it, so that a later call removes both.
        if shared.is_some_and(|shared| limit.is_none_or(|limit| limit > shared)) {
            return Update { patch: Patch::new(), kept: true };
        }
        let rates = self.rates.map(|Rate { ours, found }| match (limit, found) {
            // Theirs is written as it is. Without it, this patch could take the notes from a racing call's rate.
            _ if ours.is_none() => found,
            (Some(limit), Some(found)) if self.has_foreign_move(&served) => Some(limit.min(found)),
            _ => limit.or(found),
        });
        Update { patch: self.patch(THROTTLED_RATES.into_iter().zip(rates).collect()), kept: false }
    }

    /// The moves that the rate is for: the running ones and, if none of those has a claim, the claimed ones, which may
    /// be about to start.
    fn moves_to_serve(&self, running: &BTreeSet<PartitionRef>) -> BTreeSet<PartitionRef> {
        if running.iter().any(|at| self.claims.contains_key(at)) {
            return running.clone();
        }
        running.iter().chain(self.claims.keys()).cloned().collect()
    }

    fn lowest_claim_of(&self, moves: &BTreeSet<PartitionRef>) -> Option<i64> {
        moves.iter().filter_map(|at| self.claims.get(at)).map(|claim| claim.rate).min()
    }

    /// Our rate on a broker that had none before. Someone else's throttled move shares it: nothing else holds that move
    /// back, and its owner may have set the very same number.
    fn shared_rate(&self) -> Option<i64> {
        self.rates.iter().filter(|rate| rate.found.is_none()).filter_map(|rate| rate.ours).min()
    }

    /// Whether one of these moves has its throttle from someone else, also if a call of ours waits for it.
    fn has_foreign_move<'b>(&self, moves: impl IntoIterator<Item = &'b PartitionRef>) -> bool {
        moves.into_iter().any(|at| !self.claims.contains_key(at) || self.foreign.contains(at))
    }

    /// Holds every note, changed or not, so that the later of two racing patches finds its own rates and notes in
    /// force. It cannot remove a note that only the other has.
    fn patch(&self, rates: Vec<(&str, Option<i64>)>) -> Patch {
        let old_notes = self.settings.own_keys(Source::Broker).filter(|key| is_note(key));
        let mut patch: Patch = old_notes.map(|key| (key.to_owned(), None)).collect();
        patch.extend(self.notes().into_iter().map(|key| (key, Some("true".to_owned()))));
        patch.extend(rates.into_iter().map(|(key, rate)| (key.to_owned(), rate.map(|rate| rate.to_string()))));
        if patch.iter().all(|(key, value)| self.settings.shows(key, Source::Broker, value.as_deref())) {
            patch.clear();
        }
        patch
    }

    fn notes(&self) -> Vec<String> {
        let mut groups = BTreeMap::<(&TopicName, Claim), Vec<String>>::new();
        for (at, claim) in &self.claims {
            groups.entry((&at.topic, *claim)).or_default().push(at.partition.to_string());
        }
        let mut foreign = BTreeMap::<&TopicName, Vec<String>>::new();
        for at in self.foreign.iter().filter(|at| self.claims.contains_key(at)) {
            foreign.entry(&at.topic).or_default().push(at.partition.to_string());
        }
        let mut notes =
            Vec::from_iter(foreign.iter().map(|(topic, ids)| format!("{FOREIGN}{topic}.{}", ids.join("_"))));
        for ((topic, Claim { rate, by_rebalance }), ids) in groups {
            let prefix = if by_rebalance { REBALANCE_CLAIM } else { CLAIM };
            notes.push(format!("{prefix}{topic}.{}.{rate}", ids.join("_")));
        }
        if !notes.is_empty() && self.rates.iter().any(|rate| rate.found.is_some()) {
            let [leader, follower] =
                self.rates.map(|rate| rate.found.map_or(NO_RATE.to_owned(), |rate| rate.to_string()));
            notes.push(format!("{FOUND}{leader}.{follower}"));
        }
        notes
    }
}

fn parse_claim(key: &str) -> Option<(Vec<PartitionRef>, Claim)> {
    let text = key.strip_prefix(CLAIM).or(key.strip_prefix(REBALANCE_CLAIM))?;
    let (partitions, rate) = text.rsplit_once('.')?;
    let claim = Claim { rate: rate.parse().ok()?, by_rebalance: key.starts_with(REBALANCE_CLAIM) };
    Some((parse_partitions(partitions)?, claim))
}

/// Reads `orders.0_3` from the right, since a topic's name may hold dots.
fn parse_partitions(text: &str) -> Option<Vec<PartitionRef>> {
    let (topic, ids) = text.rsplit_once('.')?;
    let topic = TopicName::parse(topic).ok()?;
    ids.split('_').map(|id| Some(PartitionRef::new(&topic, id.parse().ok()?))).collect()
}
