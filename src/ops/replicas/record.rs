//! What a call's waves have done so far: for its next plan, and for a caller that reports on each topic by itself.

use super::check::topics_of;
use crate::model::moves::{Move, PartitionRef};
use crate::model::{BrokerId, Outcome, TopicName};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct MoveRecord {
    written: BTreeMap<TopicName, Outcome>,
    begun: BTreeSet<TopicName>,
    /// Where the waves so far were to take each partition. A factor change may plan several times.
    targets: BTreeMap<PartitionRef, Vec<BrokerId>>,
    /// `None` until the moves have been checked.
    unfinished: Option<BTreeSet<PartitionRef>>,
}

impl MoveRecord {
    /// A wave's writes count for each of its topics.
    pub fn outcome(&self, topic: &TopicName) -> Outcome {
        self.written.get(topic).copied().unwrap_or(Outcome::NotApplied)
    }

    /// Whether a wave with one of the topic's moves has had its turn.
    pub fn has_begun(&self, topic: &TopicName) -> bool {
        self.begun.contains(topic)
    }

    pub fn has_finished(&self, topic: &TopicName) -> bool {
        self.unfinished.as_ref().is_some_and(|left| left.iter().all(|at| at.topic != *topic))
    }

    /// Whether an earlier plan of this call was to take the partition to other brokers.
    pub(super) fn has_overtaken_ours(&self, running: &Move) -> bool {
        self.targets.get(&running.at()).is_some_and(|ours| *ours != running.replicas)
    }

    pub(super) fn note_checked<'a>(&mut self, moves: impl Iterator<Item = &'a Move>) {
        self.unfinished = Some(moves.map(Move::at).collect());
    }

    pub(super) fn note_writes(&mut self, moves: &[Move], written: Outcome) {
        for step in moves {
            self.written.insert(step.topic.clone(), written.max(self.outcome(&step.topic)));
        }
    }

    pub(super) fn note_wave(&mut self, moves: &[Move], written: Outcome, has_ended: bool) {
        self.note_writes(moves, written);
        self.begun.extend(topics_of(moves));
        self.targets.extend(moves.iter().map(|step| (step.at(), step.replicas.clone())));
        if has_ended && let Some(left) = &mut self.unfinished {
            for step in moves {
                left.remove(&step.at());
            }
        }
    }
}
