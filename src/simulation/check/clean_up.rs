//! We clean up only after ourselves. The table under "Throttles" in `docs/replicas.md` has the cases.

use super::belief::{believed, unexcused};
use super::throttles::{
    Entry, FOLLOWER, added_entries, claims, is_listed, is_moving, is_throttle_key, rate, removed_entries,
};
use super::{Check, Subject, Verdicts, rates};
use crate::model::config::Resource;
use crate::model::moves::{Move, PartitionRef};
use crate::route::memory::Metadata;
use crate::simulation::change::Change;
use crate::simulation::history::{Call, History, Write};

pub const OTHERS_ENTRIES_STAY: Check = "only clearThrottles removes the entries that others have listed";
pub const RUNNING_MOVE_STAYS_LISTED: Check = "a running move keeps its entries";
pub const RATE_IS_NOT_RAISED: Check = "a rate is not raised above what another running move depends on";
pub const RATE_IS_PUT_BACK: Check = "the last move to leave a broker puts back the rate that was found";
pub const MOVE_STARTS_THROTTLED: Check = "a throttle is in place before its move starts";
pub const OWN_THROTTLE_GOES: Check = "a call that resolves has removed its own throttle";
pub const OTHER_KEYS_STAY: Check = "a patch holds only the keys that were asked for";
pub const CHECKS: &[Check] = &[
    OTHERS_ENTRIES_STAY,
    RUNNING_MOVE_STAYS_LISTED,
    RATE_IS_NOT_RAISED,
    RATE_IS_PUT_BACK,
    MOVE_STARTS_THROTTLED,
    OWN_THROTTLE_GOES,
    OTHER_KEYS_STAY,
];

pub fn judge(history: &History, verdicts: &mut Verdicts) {
    for (call, write) in history.changes_by_calls() {
        match (&write.change, write.change.resource()) {
            (Change::Patch(_), Resource::Broker(broker)) => rates::judge(history, call, write, broker, verdicts),
            (Change::Patch(change), Resource::Topic(_)) => {
                judge_lists(history, call, write, verdicts);
                let stray = change.patch.keys().find(|key| !is_throttle_key(key) && !mentions(call, key));
                verdicts.on_write(OTHER_KEYS_STAY, call, write, stray.map(|key| format!("nobody asked for {key}")));
            }
            (Change::Move(step), _) => judge_start(history, call, write, step, verdicts),
            _ => {}
        }
        if call.result().is_some() && call.throttle().is_some() {
            judge_leftovers(history, call, write, verdicts);
        }
    }
}

fn mentions(call: &Call, key: &str) -> bool {
    call.arguments.to_string().contains(key)
}

fn judge_lists(history: &History, call: &Call, write: &Write, verdicts: &mut Verdicts) {
    let mut removed = removed_entries(write);
    // A list is replaced whole, which loses an entry that was added after the call's look.
    removed.retain(|entry| entry.is_in(&believed(call, write)));
    for entry in &removed {
        let problem = unexcused(call, write, |state| throttles_running_move(entry, state));
        verdicts.on_write(RUNNING_MOVE_STAYS_LISTED, call, write, problem);
        if call.operation != "clearThrottles" && !was_claimed_by_another(history, call, write, entry) {
            let is_others = history.writer_of_entry(entry, write.landed).is_some_and(|by| by.origin.call.is_none())
                && !history.has_listed(call, entry);
            verdicts.on_write(
                OTHERS_ENTRIES_STAY,
                call,
                write,
                is_others.then(|| format!("{entry} is the operator's")),
            );
        }
    }
}

fn throttles_running_move(entry: &Entry, state: &Metadata) -> Option<String> {
    let is_covered = |at: &PartitionRef| at.topic == entry.topic && entry.partition().is_none_or(|own| own == *at);
    let (at, _) = state.partitions().find(|(at, partition)| partition.is_moving() && is_covered(at))?;
    Some(format!("{entry} is removed while {at} is moving"))
}

/// "Only a rerun takes all the entries of its own partitions for its own." So does any call that cleans up by the
/// notes, which do not say which entries an earlier run has written.
fn was_claimed_by_another(history: &History, call: &Call, write: &Write, entry: &Entry) -> bool {
    let Some(at) = entry.partition() else { return false };
    history.scenario.brokers().into_iter().any(|broker| {
        let mut patches = history.patches_until(Resource::Broker(broker), write.landed);
        claims(history.state_at(call.horizon()), broker).contains_key(&at)
            || patches.any(|patch| {
                patch.landed > call.horizon()
                    && patch.origin.call != Some(call.id)
                    && claims(&patch.after, broker).contains_key(&at)
            })
    })
}

fn judge_start(history: &History, call: &Call, write: &Write, step: &Move, verdicts: &mut Verdicts) {
    let (Some(asked), at) = (call.throttle(), step.at()) else { return };
    let replicas = &write.before.partition(&at).expect("the move was accepted").replicas;
    for broker in step.replicas.iter().copied().filter(|id| !replicas.contains(id)) {
        let resources = [Resource::Topic(at.topic.clone()), Resource::Broker(broker)];
        if resources.iter().all(|resource| has_to_itself(history, call, resource)) {
            let is_throttled = is_listed(&write.before, &at, FOLLOWER, broker)
                && rate(&write.before, broker, FOLLOWER).is_some_and(|rate| rate <= asked);
            let problem = (!is_throttled).then(|| format!("broker {broker} fetches {at} without the throttle"));
            verdicts.on_write(MOVE_STARTS_THROTTLED, call, write, problem);
        }
    }
}

/// What this write has set must be gone by the end of its call.
fn judge_leftovers(history: &History, call: &Call, write: &Write, verdicts: &mut Verdicts) {
    // Each of these warnings tells the user to clear the throttles later.
    if call.has_warned("THROTTLE_KEPT") || call.has_warned("BROKERS_UNREACHABLE") {
        return;
    }
    let (end, resource) = (history.state_at(call.ended), write.change.resource());
    let mut left = Vec::new();
    for entry in added_entries(write) {
        left.extend(entry.partition().map(|at| (at, entry.is_in(end))));
    }
    if let Resource::Broker(broker) = resource {
        for at in claims(&write.after, broker).into_keys().filter(|at| call.is_to_move(at)) {
            left.push((at.clone(), claims(end, broker).contains_key(&at)));
        }
    }
    for (at, is_left) in left {
        let is_alone =
            has_to_itself(history, call, &Resource::Topic(at.topic.clone())) && has_to_itself(history, call, &resource);
        if is_alone && !is_moving(end, &at) {
            verdicts.on_call(
                OWN_THROTTLE_GOES,
                call,
                Subject::Resource(resource.clone()),
                is_left.then(|| format!("{at} keeps it")),
            );
        }
    }
}

/// Whether nobody else has changed it during the call, who might have removed a throttle or set the same one.
fn has_to_itself(history: &History, call: &Call, resource: &Resource) -> bool {
    !history.writes.iter().any(|write| {
        (call.horizon()..=call.ended).contains(&write.landed)
            && write.origin.call != Some(call.id)
            && write.change.resource() == *resource
            && write.before != write.after
    })
}
