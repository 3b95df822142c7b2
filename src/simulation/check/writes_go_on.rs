//! We never stop writes.

use super::belief::unexcused;
use super::{Check, Verdicts};
use crate::model::TopicName;
use crate::model::config::MIN_ISR;
use crate::model::moves::Move;
use crate::route::memory::{Metadata, PartitionState, TopicState};
use crate::simulation::change::Change;
use crate::simulation::history::{Call, History, Write};

pub const MINIMUM_CAN_BE_MET: Check = "apply and ensureTopic raise min.insync.replicas only to what is in sync";
pub const HARM_IS_WARNED_OF: Check = "a patch or a move that stops writes comes with TOO_FEW_IN_SYNC";
pub const IN_SYNC_IS_KEPT: Check = "a replica that is in sync is not dropped in favour of one that is not";
pub const FACTOR_MEETS_MINIMUM: Check = "a factor is not lowered below min.insync.replicas";
pub const CHECKS: &[Check] = &[MINIMUM_CAN_BE_MET, HARM_IS_WARNED_OF, IN_SYNC_IS_KEPT, FACTOR_MEETS_MINIMUM];

pub fn judge(history: &History, verdicts: &mut Verdicts) {
    for (call, write) in history.changes_by_calls() {
        let Some(name) = &write.change.topic() else { continue };
        match &write.change {
            Change::Patch(change) if change.patch.contains_key(MIN_ISR) => {
                judge_minimum(history, call, write, name, verdicts);
            }
            Change::Move(step) => judge_move(history, call, write, step, verdicts),
            _ => {}
        }
    }
}

fn judge_minimum(history: &History, call: &Call, write: &Write, name: &TopicName, verdicts: &mut Verdicts) {
    let least = minimum(&write.after.topics[name]);
    if call.weighs_risks() {
        let problem = unexcused(call, write, |state| stopped_by_minimum(state.topics.get(name)?, least));
        verdicts.on_write(MINIMUM_CAN_BE_MET, call, write, problem);
    } else if call.result().is_some() && stopped_by_minimum(&write.before.topics[name], least).is_some() {
        // The warning goes by a look after the write, so it is owed only if writes have stayed stopped.
        let mut states = history.states(write.landed.earlier_by(call.staleness), call.ended);
        if states.all(|state| state.topics.get(name).is_some_and(|topic| refuses_writes(topic, least))) {
            verdicts.on_write(HARM_IS_WARNED_OF, call, write, missing_warning(call));
        }
    }
}

fn judge_move(history: &History, call: &Call, write: &Write, step: &Move, verdicts: &mut Verdicts) {
    let before = write.before.partition(&step.at()).expect("the move was accepted");
    if before.replicas.iter().any(|id| !step.replicas.contains(id)) {
        verdicts.on_write(IN_SYNC_IS_KEPT, call, write, unexcused(call, write, |state| drops_in_sync(step, state)));
    }
    // The minimum is read once, when the moves are checked. It is not among what is checked again before each write.
    let until_sent = Vec::from_iter(history.states(call.horizon(), write.origin.sent));
    if call.operation != "reassign" && step.replicas.len() < before.replicas.len() {
        let since = history.writes_of(call).rfind(|own| own.landed < write.landed && sets_minimum(own));
        let mut states = history.states(since.map_or(call.horizon(), |own| own.landed), write.landed);
        let is_below = states.all(|state| is_below_minimum(step, state));
        verdicts.on_write(FACTOR_MEETS_MINIMUM, call, write, is_below.then(|| format!("{} is below it", step.at())));
    }
    if call.result().is_some() && until_sent.iter().all(|state| is_stopped_by_move(step, state)) {
        verdicts.on_write(HARM_IS_WARNED_OF, call, write, missing_warning(call));
    }
}

fn sets_minimum(write: &Write) -> bool {
    write.is_accepted && matches!(&write.change, Change::Patch(change) if change.patch.contains_key(MIN_ISR))
}

fn missing_warning(call: &Call) -> Option<String> {
    (!call.has_warned("TOO_FEW_IN_SYNC")).then(|| "acks=all is refused after this write, without a warning".to_owned())
}

fn minimum(topic: &TopicState) -> usize {
    topic.config.get(MIN_ISR).map_or(1, |least| least.parse().expect("a number"))
}

/// Kafka 4 asks for no more than all the replicas, counting those that a move is adding.
fn takes_writes(partition: &PartitionState, least: usize) -> bool {
    partition.isr.len() >= least.min(partition.replicas.len())
}

fn refuses_writes(topic: &TopicState, least: usize) -> bool {
    topic.partitions.iter().any(|partition| !takes_writes(partition, least))
}

fn stopped_by_minimum(topic: &TopicState, least: usize) -> Option<String> {
    let mut partitions = topic.partitions.iter();
    let stopped = partitions.find(|now| takes_writes(now, minimum(topic)) && !takes_writes(now, least))?;
    Some(format!("the minimum becomes {least}, and of {:?} only {:?} are in sync", stopped.replicas, stopped.isr))
}

fn is_below_minimum(step: &Move, state: &Metadata) -> bool {
    state.topics.get(&step.topic).is_some_and(|topic| step.replicas.len() < minimum(topic))
}

fn is_stopped_by_move(step: &Move, state: &Metadata) -> bool {
    let Some(partition) = state.partition(&step.at()) else { return false };
    let (least, mut during) = (minimum(&state.topics[&step.topic]), partition.clone());
    during.replicas.extend(step.replicas.iter().filter(|id| !partition.replicas.contains(id)));
    takes_writes(partition, least) && !takes_writes(&during, least)
}

/// A move ends only when its new replicas are in sync, so each of those makes up for one that is dropped.
fn drops_in_sync(step: &Move, state: &Metadata) -> Option<String> {
    let PartitionState { replicas, isr, .. } = state.partition(&step.at())?;
    let kept_behind = step.replicas.iter().find(|id| replicas.contains(id) && !isr.contains(id))?;
    let in_sync_after = step.replicas.iter().filter(|id| isr.contains(id) || !replicas.contains(id)).count();
    (in_sync_after < isr.len()).then(|| format!("{isr:?} are in sync, and the move keeps {kept_behind} instead"))
}
