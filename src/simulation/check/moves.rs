//! A move in progress is not done.

use super::goal::goals;
use super::json::{self, items};
use super::{Check, Subject, Verdicts};
use crate::model::BrokerId;
use crate::model::moves::PartitionRef;
use crate::simulation::history::{Call, History};

pub const MOVE_HAS_ENDED: Check = "a move or a factor counts as done only once the move has ended";
pub const DRAIN_IS_COMPLETE: Check = "a drain plan lists every partition on the broker, moving or not";
pub const CHECKS: &[Check] = &[MOVE_HAS_ENDED, DRAIN_IS_COMPLETE];

pub fn judge(history: &History, verdicts: &mut Verdicts) {
    for call in &history.calls {
        for goal in goals(history, call).iter().filter(|goal| goal.partition().is_some()) {
            let problem = (!goal.was_reached(history, call)).then(|| goal.missed());
            verdicts.on_call(MOVE_HAS_ENDED, call, goal.subject(), problem);
        }
        if call.operation == "planRebalance" {
            judge_drain(history, call, verdicts);
        }
    }
}

fn judge_drain(history: &History, call: &Call, verdicts: &mut Verdicts) {
    let Some(plan) = call.result() else { return };
    for broker in json::brokers(call.option("drain")) {
        for (at, _) in history.state_at(call.ended).partitions() {
            if !was_held_throughout(history, call, &at, broker) {
                continue;
            }
            let planned = items(&plan["moves"]).iter().find(|step| json::partition(step) == at);
            let is_drained = planned.is_some_and(|step| !json::brokers(&step["replicas"]).contains(&broker));
            let problem = (!is_drained).then(|| format!("the plan leaves {at} on broker {broker}"));
            verdicts.on_call(DRAIN_IS_COMPLETE, call, Subject::Partition(at), problem);
        }
    }
}

/// "New topics can still land on the broker, so plan again just before you stop it" (`docs/replicas.md`).
fn was_held_throughout(history: &History, call: &Call, at: &PartitionRef, broker: BrokerId) -> bool {
    let mut states = history.states(call.horizon(), call.ended);
    states.all(|state| state.partition(at).is_some_and(|partition| partition.replicas.contains(&broker)))
}
