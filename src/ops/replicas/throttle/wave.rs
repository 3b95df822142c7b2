//! The throttle of one wave, and what it has found in place.

use crate::model::config::{Entry, Patch, Settings, Source};
use crate::model::moves::{Move, PartitionRef};
use crate::model::{BrokerId, TopicName};
use crate::plan::throttle::{Claim, is_note};
use crate::plan::throttle_lists::ListEntry;
use parking_lot::Mutex;
use std::collections::{BTreeMap, BTreeSet};

pub struct Throttle {
    /// Those that copy data. Each `from` holds its present replicas.
    pub(super) moves: Vec<Move>,
    pub(super) claim: Claim,
    /// The entries for these partitions that someone else had written, and that stay.
    pub(super) foreign_entries: BTreeSet<(TopicName, ListEntry)>,
    /// The moves that were running under someone else's throttle.
    pub(super) foreign_moves: BTreeSet<PartitionRef>,
    /// `None` unless the cluster refuses our notes.
    pub(super) unwritten_notes: Option<UnwrittenNotes>,
}

/// Each broker's notes, kept here in place of its config. They last only as long as the call.
#[derive(Default)]
pub(super) struct UnwrittenNotes(Mutex<BTreeMap<BrokerId, Vec<String>>>);

impl Throttle {
    pub(super) fn new(moves: Vec<Move>, claim: Claim) -> Self {
        Self { moves, claim, foreign_entries: BTreeSet::new(), foreign_moves: BTreeSet::new(), unwritten_notes: None }
    }

    pub(super) fn partitions(&self) -> BTreeSet<PartitionRef> {
        self.moves.iter().map(Move::at).collect()
    }

    /// Those that this broker sends or receives.
    pub(super) fn partitions_on(&self, broker: BrokerId) -> Vec<PartitionRef> {
        self.moves.iter().filter(|step| involves(step, broker)).map(Move::at).collect()
    }

    pub(super) fn is_foreign(&self, topic: &TopicName, entry: &ListEntry) -> bool {
        self.foreign_entries.contains(&(topic.clone(), *entry))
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
