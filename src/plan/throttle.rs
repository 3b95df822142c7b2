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
    /// Bytes a second.
    pub rate: i64,
    pub by_rebalance: bool,
}

#[derive(Clone, Copy)]
struct Rate {
    /// The rate in force is one that we set. If not, someone has set or changed it, and it is theirs.
    is_ours: bool,
    in_force: Option<i64>,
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
            let is_ours = claimed_rates.iter().any(|rate| settings.shows(key, Source::Broker, Some(&rate.to_string())));
            let in_force = settings.own(key, Source::Broker).and_then(|rate| rate.trim().parse().ok());
            Rate { is_ours, in_force, found: if is_ours { recorded[side] } else { in_force } }
        });
        Self { settings, claims, foreign, rates }
    }

    pub fn claim_on(&self, at: &PartitionRef) -> Option<Claim> {
        self.claims.get(at).copied()
    }

    pub fn is_foreign(&self, at: &PartitionRef) -> bool {
        self.foreign.contains(at)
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
        let asked = claim.rate;
        self.claims.extend(partitions.iter().map(|at| (at.clone(), claim)));
        self.foreign.retain(|at| !partitions.contains(at));
        self.foreign.extend(partitions.iter().filter(|at| foreign.contains(at)).cloned());
        let is_found_needed = self.any_depends_on_found_rate(running.iter().chain(partitions));
        let shared = self.sole_rate().filter(|_| is_found_needed);
        let limit = self.lowest_claim_of(running).into_iter().chain(shared).fold(asked, i64::min);
        // A rate that no claim names would pass for someone else's, and never be removed.
        if self.claims.values().all(|claim| claim.rate != limit) {
            self.claims.extend(partitions.iter().map(|at| (at.clone(), Claim { rate: limit, ..claim })));
        }
        let is_another_running = running.iter().any(|at| !partitions.contains(at));
        let wanted = self.rates.map(|Rate { is_ours, found, .. }| {
            let is_depended_on = is_found_needed || (is_another_running && !is_ours);
            found.filter(|_| is_depended_on).map_or(limit, |found| found.min(limit))
        });
        let rates = THROTTLED_RATES.into_iter().zip(wanted.map(Some));
        Update { patch: self.patch(rates.collect()), kept: wanted.iter().any(|wanted| *wanted < asked) }
    }

    /// Drops the claims of these partitions. The last to go puts back the rates that the first found.
    pub fn release(mut self, over: &BTreeSet<PartitionRef>, running: &BTreeSet<PartitionRef>) -> Update {
        let shared = self.sole_rate().filter(|_| self.any_depends_on_found_rate(running));
        let count = self.claims.len();
        self.claims.retain(|at, _| !over.contains(at));
        if self.claims.len() == count {
            return Update { patch: Patch::new(), kept: false };
        }
        // With none of ours running, the rate is for the claims whose moves may be about to start.
        let is_ours_running = self.lowest_claim_of(running).is_some();
        let served: BTreeSet<PartitionRef> =
            if is_ours_running { running.clone() } else { running.iter().chain(self.claims.keys()).cloned().collect() };
        let (limit, is_found_needed) = (self.lowest_claim_of(&served), self.any_depends_on_found_rate(&served));
        // Without these claims a shared rate would rise or go. They stay with it, so that a later call removes both.
        if shared.is_some_and(|shared| limit.is_none_or(|limit| limit > shared)) {
            return Update { patch: Patch::new(), kept: true };
        }
        let rates = self.rates.map(|Rate { is_ours, found, .. }| match (limit, found) {
            // Theirs is written as it is. Without it, this patch could take the notes from a racing call's rate.
            _ if !is_ours => found,
            (Some(limit), Some(found)) if is_found_needed => Some(limit.min(found)),
            _ => limit.or(found),
        });
        Update { patch: self.patch(THROTTLED_RATES.into_iter().zip(rates).collect()), kept: false }
    }

    fn lowest_claim_of(&self, moves: &BTreeSet<PartitionRef>) -> Option<i64> {
        moves.iter().filter_map(|at| self.claims.get(at)).map(|claim| claim.rate).min()
    }

    /// Our rate, if it has displaced none. Someone else's throttled move then shares it: nothing else holds that move
    /// back, and its owner may have set the very same number.
    fn sole_rate(&self) -> Option<i64> {
        let sole_rates = self.rates.iter().filter(|rate| rate.is_ours && rate.found.is_none());
        sole_rates.filter_map(|rate| rate.in_force).min()
    }

    /// Whether one of these moves has its throttle from someone else, also if a call of ours waits for it.
    fn any_depends_on_found_rate<'b>(&self, moves: impl IntoIterator<Item = &'b PartitionRef>) -> bool {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::config::{Config, patched};

    /// A broker's config, taken through claims and releases of partition 0 of the named topics.
    #[derive(Default)]
    struct Broker(Config);

    fn at(topic: &str) -> PartitionRef {
        PartitionRef::new(&TopicName::listed(topic), 0)
    }

    fn set(topics: &[&str]) -> BTreeSet<PartitionRef> {
        topics.iter().copied().map(at).collect()
    }

    impl Broker {
        fn with_rate(mut self, rate: i64) -> Self {
            self.0.extend(THROTTLED_RATES.map(|key| (key.to_owned(), rate.to_string())));
            self
        }

        fn update(&mut self, change: impl FnOnce(Ledger) -> Update) -> bool {
            let update = change(Ledger::read(&Settings::from_overrides(self.0.clone(), Source::Broker)));
            self.0 = patched(self.0.clone(), &update.patch);
            update.kept
        }

        fn claim(&mut self, topic: &str, rate: i64, running: &[&str]) -> bool {
            self.update(|ledger| {
                ledger.claim(&[at(topic)], Claim { rate, by_rebalance: topic == "evened" }, &set(running), &set(&[]))
            })
        }

        /// As a call does that finds the move running under someone else's throttle.
        fn join(&mut self, topic: &str, rate: i64) -> bool {
            let (claim, moving) = (Claim { rate, by_rebalance: false }, set(&[topic]));
            self.update(|ledger| ledger.claim(&[at(topic)], claim, &moving, &moving))
        }

        fn release(&mut self, topic: &str, running: &[&str]) -> bool {
            self.update(|ledger| ledger.release(&set(&[topic]), &set(running)))
        }

        fn rate(&self) -> &str {
            &self.0[THROTTLED_RATES[0]]
        }
    }

    #[test]
    fn the_notes_keep_their_form() {
        let mut broker = Broker::default().with_rate(70);
        broker.claim("a.b", 5, &[]);
        broker.claim("evened", 6, &[]);
        broker.join("c.d", 7);
        let notes: Vec<&String> = broker.0.keys().filter(|key| is_note(key)).collect();
        assert_eq!(
            notes,
            [
                "kafka-topic-admin.foreign.c.d.0",
                "kafka-topic-admin.found.70.70",
                "kafka-topic-admin.rebalance.evened.0.6",
                "kafka-topic-admin.throttle.a.b.0.5",
                "kafka-topic-admin.throttle.c.d.0.7",
            ]
        );
    }

    #[test]
    fn a_rerun_takes_a_new_rate_and_puts_back_what_the_first_run_found() {
        let mut broker = Broker::default().with_rate(70);
        broker.claim("a.b", 5, &[]);
        assert!(!broker.claim("a.b", 500, &["a.b"]));
        assert_eq!(broker.rate(), "500");
        broker.release("a.b", &[]);
        assert_eq!(broker.0, Broker::default().with_rate(70).0);
    }

    #[test]
    fn two_moves_share_the_lower_rate_and_the_last_cleans_up() {
        let mut broker = Broker::default();
        broker.claim("slow", 5, &[]);
        assert!(broker.claim("fast", 500, &["slow"]));
        assert_eq!(broker.rate(), "5");
        broker.release("slow", &["fast"]);
        assert_eq!(broker.rate(), "500");
        broker.release("fast", &[]);
        assert_eq!(broker.0, Config::new());
    }

    #[test]
    fn another_tools_rate_is_neither_raised_nor_removed() {
        let mut broker = Broker::default().with_rate(5);
        assert!(broker.claim("ours", 500, &["theirs"]));
        assert_eq!(broker.rate(), "5");
        broker.release("ours", &["theirs"]);
        assert_eq!(broker.0, Broker::default().with_rate(5).0);

        let mut broker = Broker::default();
        broker.claim("ours", 5, &[]);
        assert!(broker.release("ours", &["theirs"]));
        assert_eq!(broker.rate(), "5");
        broker.release("ours", &[]);
        assert_eq!(broker.0, Config::new());
    }

    #[test]
    fn a_move_that_a_call_only_waits_for_keeps_its_rate_when_a_third_comes_and_goes() {
        let mut broker = Broker::default().with_rate(70);
        assert!(broker.join("theirs", 500));
        broker.claim("third", 5, &["theirs"]);
        assert!(broker.claim("third", 400, &["theirs", "third"]));
        assert_eq!(broker.rate(), "70");
        broker.release("third", &["theirs"]);
        assert_eq!(broker.rate(), "70");
        broker.release("theirs", &[]);
        assert_eq!(broker.0, Broker::default().with_rate(70).0);
    }

    #[test]
    fn a_rate_that_was_only_asked_for_a_foreign_move_is_not_set_once_that_is_cancelled() {
        let mut broker = Broker::default().with_rate(70);
        broker.join("theirs", 500);
        broker.claim("third", 100, &[]);
        broker.release("third", &[]);
        assert_eq!(broker.rate(), "70");
    }

    #[test]
    fn our_rate_is_not_raised_while_it_is_all_that_holds_another_tools_move() {
        let mut broker = Broker::default();
        broker.claim("slow", 5, &[]);
        broker.claim("fast", 500, &["slow"]);
        assert!(broker.claim("slow", 900, &["slow", "fast", "theirs"]));
        assert_eq!(broker.rate(), "5");
        assert!(broker.release("slow", &["fast", "theirs"]));
        assert_eq!(broker.rate(), "5");
        broker.release("slow", &["fast"]);
        assert_eq!(broker.rate(), "500");
        broker.release("fast", &[]);
        assert_eq!(broker.0, Config::new());
    }

    #[test]
    fn a_call_that_was_held_back_gets_its_own_rate_once_the_other_moves_are_over() {
        let mut broker = Broker::default();
        broker.claim("slow", 5, &[]);
        assert!(broker.claim("fast", 500, &["slow", "theirs"]));
        assert_eq!(broker.rate(), "5");
        broker.release("slow", &["fast"]);
        assert_eq!(broker.rate(), "500");
    }

    #[test]
    fn waiting_for_a_move_that_shares_our_rate_does_not_raise_it() {
        let mut broker = Broker::default();
        broker.claim("ours", 5, &[]);
        for _rerun in 0..2 {
            assert!(broker.join("theirs", 500));
            assert_eq!(broker.rate(), "5");
        }
        broker.release("ours", &["theirs"]);
        assert_eq!(broker.rate(), "5");
        broker.update(|ledger| ledger.release(&set(&["ours", "theirs"]), &set(&[])));
        assert_eq!(broker.0, Config::new());
    }

    #[test]
    fn a_partitions_next_move_is_not_foreign() {
        let mut broker = Broker::default().with_rate(70);
        broker.join("a", 500);
        assert!(!broker.claim("a", 500, &[]));
        assert_eq!(broker.rate(), "500");
    }

    #[test]
    fn a_rate_whose_value_is_hidden_is_noticed() {
        let mut settings = Settings::from_overrides(Broker::default().with_rate(70).0, Source::Broker);
        assert!(!Ledger::read(&settings).has_hidden_rate());
        settings.0[0].value = None;
        assert!(Ledger::read(&settings).has_hidden_rate());
    }

    #[test]
    fn a_rate_that_someone_has_changed_is_theirs() {
        let mut broker = Broker::default().with_rate(70);
        broker.claim("a", 5, &[]);
        broker = broker.with_rate(80);
        broker.release("a", &[]);
        assert_eq!(broker.0, Broker::default().with_rate(80).0);
    }

    #[test]
    fn a_late_release_does_not_part_another_calls_rate_from_its_notes() {
        let claim = |rate| Claim { rate, by_rebalance: false };
        let mut broker = Broker::default();
        broker.update(|ledger| ledger.claim(&[at("a")], claim(1), &set(&[]), &set(&[])));
        broker = broker.with_rate(70);
        let stale_view = Settings::from_overrides(broker.0.clone(), Source::Broker);
        let late_release = Ledger::read(&stale_view).release(&set(&["a"]), &set(&[]));

        broker.update(|ledger| ledger.claim(&[at("a")], claim(1), &set(&[]), &set(&[])));
        broker.0 = patched(broker.0, &late_release.patch);
        broker.update(|ledger| ledger.claim(&[at("b")], claim(2), &set(&[]), &set(&[])));
        broker.update(|ledger| ledger.release(&set(&["b"]), &set(&[])));
        assert_eq!(broker.0, Broker::default().with_rate(70).0);
    }
}
