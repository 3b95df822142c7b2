//! The same command again finishes the job.

use super::goal::goals;
use super::throttles::{FOLLOWER, claims, entries, is_moving, rate, throttle_config};
use super::{Check, Subject, Verdicts};
use crate::model::config::Resource;
use crate::model::moves::PartitionRef;
use crate::simulation::change::Change;
use crate::simulation::history::{Call, History, Moment, Rerun, Write};

pub const RERUN_SUCCEEDS: Check = "a rerun on a quiet cluster resolves, unless others have made it impossible";
pub const JOB_IS_FINISHED: Check = "after a rerun the cluster is as the command says";
pub const THROTTLES_ARE_AS_BEFORE: Check = "a command and its rerun, left alone, leave all throttles as they were";
pub const FIRST_THROTTLE_GOES: Check = "a rerun removes the throttle of the run that was interrupted";
pub const NEW_THROTTLE_HOLDS: Check = "a rerun gives the running moves its own throttle";
pub const CHECKS: &[Check] =
    &[RERUN_SUCCEEDS, JOB_IS_FINISHED, THROTTLES_ARE_AS_BEFORE, FIRST_THROTTLE_GOES, NEW_THROTTLE_HOLDS];

/// More round trips than a call needs to set a throttle, even an `apply` that first checks its whole plan.
const TRIPS_TO_THROTTLE: u32 = 24;

pub fn judge(history: &History, verdicts: &mut Verdicts) {
    for Rerun { first, again, was_alone, .. } in &history.reruns {
        let (first, again) = (&history.calls[*first], &history.calls[*again]);
        verdicts.on_call(RERUN_SUCCEEDS, again, Subject::Call, wrong_failure(history, first, again, *was_alone));
        if !again.claims_done() {
            continue;
        }
        for goal in goals(history, again) {
            let problem = (!goal.holds(history.state_at(again.ended))).then(|| goal.missed());
            verdicts.on_call(JOB_IS_FINISHED, again, goal.subject(), problem);
        }
        if again.throttle().is_none() {
            continue;
        }
        if *was_alone {
            judge_restored(history, first, again, verdicts);
            judge_new_throttle(history, again, verdicts);
        } else {
            judge_first_throttle(history, first, again, verdicts);
        }
    }
}

fn wrong_failure(history: &History, first: &Call, again: &Call, was_alone: bool) -> Option<String> {
    let code = again.code()?;
    let is_fair = if was_alone {
        // These say that the first run has done it, as they would after one that was not interrupted.
        let says_done = match again.operation {
            "createTopic" | "createTopics" => fails_only_with(again, "TOPIC_EXISTS"),
            "deleteTopic" | "deleteTopics" => fails_only_with(again, "TOPIC_NOT_FOUND"),
            "increasePartitions" => code == "INVALID_PARTITIONS",
            _ => false,
        };
        says_done && history.writes_of(first).any(Write::has_changed)
    } else {
        !again.error()?.to_string().contains("\"TIMEOUT\"")
    };
    (!is_fair).then(|| format!("the rerun of call {} has failed with {code}", first.id))
}

fn fails_only_with(call: &Call, code: &str) -> bool {
    match call.error().and_then(|error| error["results"].as_array()) {
        Some(results) => results.iter().filter_map(|item| item.get("error")).all(|error| error["code"] == code),
        None => call.code() == Some(code),
    }
}

fn judge_restored(history: &History, first: &Call, again: &Call, verdicts: &mut Verdicts) {
    let (before, after) = (history.state_at(first.started), history.state_at(again.ended));
    let topics = after.topics.keys().cloned().map(Resource::Topic);
    for resource in topics.chain(after.brokers.keys().copied().map(Resource::Broker)) {
        let (old, new) = (throttle_config(before, &resource), throttle_config(after, &resource));
        let problem = (old != new).then(|| format!("it had {old:?} before call {}, and has {new:?}", first.id));
        verdicts.on_call(THROTTLES_ARE_AS_BEFORE, again, Subject::Resource(resource), problem);
    }
}

fn judge_new_throttle(history: &History, again: &Call, verdicts: &mut Verdicts) {
    let scenario = &history.scenario;
    let round_trip = std::time::Duration::from_millis(2 * scenario.latency as u64);
    let time = again.started.time + round_trip * TRIPS_TO_THROTTLE + scenario.longest_lag() * 2;
    let by_then = Moment { time, tick: 0 };
    for (at, partition) in history.state_at(again.started).partitions() {
        let has_time = by_then < again.ended && history.states(again.started, by_then).all(|now| is_moving(now, &at));
        for broker in partition.adding.iter().filter(|_| has_time) {
            let mut states = history.states(again.started, again.ended);
            let is_set = states.any(|state| rate(state, *broker, FOLLOWER) == again.throttle());
            let problem = (!is_set).then(|| format!("broker {broker} never gets the new rate for {at}"));
            verdicts.on_call(NEW_THROTTLE_HOLDS, again, Subject::Partition(at.clone()), problem);
        }
    }
}

/// Among other clients, whose own throttles may be left.
fn judge_first_throttle(history: &History, first: &Call, again: &Call, verdicts: &mut Verdicts) {
    if !history.writes_of(first).any(|write| matches!(write.change, Change::Patch(_))) {
        return;
    }
    let end = history.state_at(again.ended);
    let mut left = Vec::new();
    for entry in end.topics.keys().flat_map(|name| entries(end, name)) {
        left.extend(entry.partition().zip(history.writer_of_entry(&entry, again.ended)));
    }
    for broker in end.brokers.keys() {
        for at in claims(end, *broker).into_keys() {
            left.extend(history.writer_of_claim(*broker, &at, again.ended).map(|write| (at, write)));
        }
    }
    left.retain(|(at, write)| write.origin.call == Some(first.id) && !may_stay(history, first, again, at, write));
    if left.is_empty() {
        verdicts.on_call(FIRST_THROTTLE_GOES, again, Subject::Call, None);
    }
    for (at, write) in left {
        let problem =
            format!("what call {} has written to '{}' for {at} is left", first.id, write.change.resource().name());
        verdicts.on_call(FIRST_THROTTLE_GOES, again, Subject::Partition(at), Some(problem));
    }
}

fn may_stay(history: &History, first: &Call, again: &Call, at: &PartitionRef, write: &Write) -> bool {
    // `docs/replicas.md` asks for `clearThrottles` after a cancellation.
    let was_cancelled = history.writes.iter().any(|other| {
        other.landed > write.landed && other.has_changed() && matches!(&other.change, Change::Cancel(of) if of == at)
    });
    let is_in_use =
        history.states(again.started, again.ended).any(|state| is_moving(state, at)) && !again.is_to_move(at);
    was_cancelled
        || is_in_use
        || again.has_warned("THROTTLE_KEPT")
        || history.has_raced(&write.change.resource(), first.started, again.ended)
}
