//! Resolved means done, a create has at most one winner, and every call ends.

use super::goal::{Goal, State, goals};
use super::json::{self, items};
use super::{Check, Subject, Verdicts};
use crate::simulation::change::Change;
use crate::simulation::history::{Call, Ending, History};
use serde_json::Value;

pub const CALL_ENDS: Check = "every call ends, without a panic or an internal error";
pub const RESULT_IS_TRUE: Check = "what a result says has been true of the cluster";
pub const EVERY_BROKER_SHOWS_IT: Check = "every running broker shows a change once its call has resolved";
pub const RECORDS_ARE_GONE: Check = "a purge drops every record from before the call";
pub const WINNER_HAS_CREATED: Check = "only the call whose write has made a topic says that it created it";
pub const CHECKS: &[Check] = &[CALL_ENDS, RESULT_IS_TRUE, EVERY_BROKER_SHOWS_IT, RECORDS_ARE_GONE, WINNER_HAS_CREATED];

pub fn judge(history: &History, verdicts: &mut Verdicts) {
    for call in &history.calls {
        verdicts.on_call(CALL_ENDS, call, Subject::Call, bad_ending(call));
        // Those that take a move have a rule of their own.
        for goal in goals(history, call).into_iter().filter(|goal| goal.partition().is_none()) {
            let problem = (!goal.was_reached(history, call)).then(|| goal.missed());
            verdicts.on_call(RESULT_IS_TRUE, call, goal.subject(), problem);
            if is_owed_by_every_broker(history, call, &goal) {
                judge_copies(call, &goal, verdicts);
            }
        }
        let Some(result) = call.result().filter(|_| !call.is_dry_run()) else { continue };
        if call.operation == "purgeTopic" && !call.is_trim() {
            judge_purge(history, call, result, verdicts);
        }
        for topic in items(result).iter().filter(|topic| topic["created"] == true || topic["action"] == "created") {
            let subject = Subject::of_topic(json::name(&topic["name"]));
            verdicts.on_call(WINNER_HAS_CREATED, call, subject, false_winner(history, call, topic));
        }
    }
}

fn judge_copies(call: &Call, goal: &Goal, verdicts: &mut Verdicts) {
    for (broker, copy) in &call.copies_at_end {
        let problem = (!goal.holds(copy)).then(|| format!("on broker {broker}, {}", goal.missed()));
        verdicts.on_call(EVERY_BROKER_SHOWS_IT, call, Subject::Copy(goal.clone(), *broker), problem);
    }
}

fn bad_ending(call: &Call) -> Option<String> {
    match &call.ending {
        Ending::Unfinished => Some("it never ended".to_owned()),
        Ending::Panicked => Some("it panicked".to_owned()),
        Ending::Rejected(error) if error.to_string().contains("INTERNAL_ERROR") => Some(error.to_string()),
        _ => None,
    }
}

/// Not if someone has undone it meanwhile, since a broker may then show either.
fn is_owed_by_every_broker(history: &History, call: &Call, goal: &Goal) -> bool {
    // "Once it has found the topic usable and compared it, a timeout no longer rejects" (`docs/guarantees.md`).
    if call.is_ensure() && (call.has_warned("CHECK_SKIPPED") || has_warned_of_failed_update(call)) {
        return false;
    }
    // "`apply` does not wait for a step that another client had done before it began", but the others do.
    let waits_for_others = matches!(goal.state, State::Exists) && !matches!(call.operation, "plan" | "apply");
    let Some(since) = goal.written_at(history, call).or(waits_for_others.then_some(call.started)) else { return false };
    let mut once_reached = history.states(since, call.ended).skip_while(|state| !goal.holds(state)).peekable();
    once_reached.peek().is_some() && once_reached.all(|state| goal.holds(state))
}

fn has_warned_of_failed_update(call: &Call) -> bool {
    let mut messages = call.warnings.iter().filter_map(|warning| warning["message"].as_str());
    messages.any(|message| message.contains("may have been updated"))
}

fn judge_purge(history: &History, call: &Call, result: &Value, verdicts: &mut Verdicts) {
    let name = json::name(&result["name"]);
    // A topic that has been deleted meanwhile has no records left.
    let Some(topic) = history.state_at(call.ended).topics.get(&name) else { return };
    // A memory cluster takes records for a topic that its leader has yet to hear of, which no real one acknowledges.
    let known_to_all = history.state_at(call.started.earlier_by(history.scenario.longest_lag()));
    if known_to_all.topics.get(&name).is_none_or(|known| known.id != topic.id) {
        return;
    }
    for (at, _) in history.state_at(call.started).partitions().filter(|(at, _)| at.topic == name) {
        let acknowledged = history.log_at(topic.id, &at, call.started).end;
        let start = history.log_at(topic.id, &at, call.ended).start;
        let problem = (start < acknowledged).then(|| format!("{at} still has records {start} to {acknowledged}"));
        verdicts.on_call(RECORDS_ARE_GONE, call, Subject::Partition(at), problem);
    }
}

/// An id comes from one write, so two calls cannot both pass this for the same topic.
fn false_winner(history: &History, call: &Call, topic: &Value) -> Option<String> {
    let name = json::name(&topic["name"]);
    let has_created = history.writes_of(call).any(|write| {
        matches!(&write.change, Change::Create(new) if new.name == name)
            && write.is_accepted
            && topic["id"] == write.after.topics[&name].id.to_string()
    });
    (!has_created).then(|| format!("no write of this call has made '{name}' with the id {}", topic["id"]))
}
