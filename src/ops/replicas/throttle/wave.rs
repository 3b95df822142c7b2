//! The throttle of one wave, and what it has found in place.

use crate::model::config::{Entry, Patch, Settings, Source};
use crate::model::moves::{Move, PartitionRef};
use crate::model::topic::Topic;
use crate::model::{BrokerId, TopicName};
use crate::ops::replicas::check::{Topics, by_name, topics_of};
use crate::plan::throttle::{Claim, is_note};
use crate::plan::throttle_lists::{ListEntry, Lists};
use parking_lot::Mutex;
use std::collections::{BTreeMap, BTreeSet};

pub struct Throttle {
    /// Those that copy data. Each `from` holds its present replicas.
    pub(super) moves: Vec<Move>,
    pub(super) claim: Claim,
    /// Their topics, as the moves were checked against them.
    pub(super) topics: Topics,
    /// Whether the moves were running before this call came to them.
    was_running: bool,
    /// The entries that this call has listed, or has taken over from an interrupted run of the same move.
    own_entries: Mutex<BTreeSet<(TopicName, ListEntry)>>,
    /// The partitions that an earlier run has claimed. Nothing records which of their entries that run has listed.
    pub(super) inherited: BTreeSet<PartitionRef>,
    /// The moves that were found running under someone else's throttle, at first or at any look since.
    pub(super) foreign_moves: Mutex<BTreeSet<PartitionRef>>,
    /// The names that have been found on a namesake. Our entries went with their topic, so the same ones there are
    /// someone else's.
    replaced: Mutex<BTreeSet<TopicName>>,
    /// Set where the user takes running moves over, whoever has throttled them. It has those of them that a rebalance's
    /// rerun would have waited for, and so still has to.
    pub(super) taken_over: Option<BTreeSet<PartitionRef>>,
    /// `None` unless the cluster refuses our notes.
    pub(super) unwritten_notes: Option<UnwrittenNotes>,
}

/// Each broker's notes, kept here in place of its config. They last only as long as the call.
#[derive(Default)]
pub(super) struct UnwrittenNotes(Mutex<BTreeMap<BrokerId, Vec<String>>>);

impl Throttle {
    pub(super) fn new(moves: Vec<Move>, checked: &Topics, claim: Claim, was_running: bool) -> Self {
        let topics = topics_of(&moves).into_iter().filter_map(|name| checked.get(&name).cloned()).collect();
        Self {
            moves,
            claim,
            topics: by_name(topics),
            was_running,
            own_entries: Mutex::default(),
            inherited: BTreeSet::new(),
            foreign_moves: Mutex::default(),
            replaced: Mutex::default(),
            taken_over: None,
            unwritten_notes: None,
        }
    }

    pub(super) fn partitions(&self) -> BTreeSet<PartitionRef> {
        self.moves.iter().map(Move::at).collect()
    }

    /// Those that this broker sends or receives.
    pub(super) fn moves_on(&self, broker: BrokerId) -> impl Iterator<Item = &Move> {
        self.moves.iter().filter(move |step| involves(step, broker))
    }

    pub(super) fn note_own_entries(&self, topic: &TopicName, entries: impl IntoIterator<Item = ListEntry>) {
        self.own_entries.lock().extend(entries.into_iter().map(|entry| (topic.clone(), entry)));
    }

    pub(super) fn note_if_replaced(&self, now: &Topic) {
        if self.topics.get(&now.name).is_some_and(|checked| checked.expect_same(now).is_err()) {
            self.replaced.lock().insert(now.name.clone());
        }
    }

    pub fn note_foreign<'a>(&self, moves: impl IntoIterator<Item = &'a Move>) {
        self.foreign_moves.lock().extend(moves.into_iter().map(Move::at));
    }

    /// Every look at the lists counts, since the first may have come from a broker that lags.
    pub(super) fn note_if_foreign(&self, step: &Move, lists: &Lists) {
        if !self.was_running || self.inherited.contains(&step.at()) {
            return;
        }
        if lists.has_wildcard() || lists.of(step.partition).any(|entry| !self.is_own(&step.topic, &entry)) {
            self.note_foreign([step]);
        }
    }

    fn is_own(&self, topic: &TopicName, entry: &ListEntry) -> bool {
        self.own_entries.lock().contains(&(topic.clone(), *entry))
    }

    /// Whether an entry of a move that is over is to go.
    pub(super) fn may_remove(&self, at: &PartitionRef, entry: &ListEntry) -> bool {
        let is_of_this_wave = self.moves.iter().any(|step| step.topic == at.topic && step.partition == at.partition);
        let is_ours = self.inherited.contains(at) || self.is_own(&at.topic, entry);
        !is_of_this_wave || (is_ours && !self.replaced.lock().contains(&at.topic))
    }
}

fn involves(step: &Move, broker: BrokerId) -> bool {
    step.replicas.iter().chain(step.from.iter().flatten()).any(|id| *id == broker)
}

impl UnwrittenNotes {
    /// Adds them to what the broker shows.
    pub fn recall(&self, broker: BrokerId, settings: &mut Settings) {
        for key in self.0.lock().get(&broker).into_iter().flatten() {
            settings.0.insert(key.clone().into(), Entry { value: None, source: Source::Broker, inherited: None });
        }
    }

    /// Takes them out of a patch.
    pub fn withhold(&self, broker: BrokerId, patch: &mut Patch) {
        let notes: Vec<String> =
            patch.iter().filter(|(key, value)| is_note(key) && value.is_some()).map(|(key, _)| key.clone()).collect();
        // A release leaves the last notes here, since it may have to be tried again.
        if !notes.is_empty() {
            self.0.lock().insert(broker, notes);
        }
        patch.retain(|key, _| !is_note(key));
    }
}
