//! The limits that come from a view of the cluster that is out of date.

use super::Case;
use crate::model::moves::PartitionRef;
use crate::model::topic::Topic;
use crate::route::memory::Metadata;
use crate::simulation::check::{Subject, reruns};
use crate::simulation::history::{Call, Moment, Shown};
use serde_json::Value;
use std::time::Duration;

/// How long a call gives a broker to hear of the end of a move.
const SECOND_LOOK: Duration = Duration::from_millis(250);
const MIN_ISR_REFUSAL: &str = "refuses acks=all writes";

pub fn has_not_seen_a_running_broker(case: &Case) -> bool {
    let Subject::Copy(_, broker) = case.violation.subject else { return false };
    let last_list = case.call.looks.iter().rev().find_map(|look| match &look.shown {
        Shown::LiveBrokers(ids) => Some(ids),
        _ => None,
    });
    let (history, call) = (case.history, case.call);
    let was_stopped = history.states(call.started, call.ended).any(|state| !state.is_running(broker));
    last_list.is_some_and(|listed| !listed.contains(&broker)) || (was_stopped && call.has_warned("BROKERS_UNREACHABLE"))
}

pub fn has_undone_what_a_broker_had_not_seen(case: &Case) -> bool {
    let (history, call) = (case.history, case.call);
    let Subject::Copy(goal, broker) = &case.violation.subject else { return false };
    let Some(own) = history.writes_of(call).find(|write| Some(write.landed) == goal.written_at(history, call)) else {
        return false;
    };
    let oldest_shown = own.landed.earlier_by(history.scenario.metadata_lags[broker]);
    history.states(oldest_shown, own.origin.sent).any(|state| goal.holds(state))
}

pub fn has_not_seen_a_new_partition(case: &Case) -> bool {
    let Subject::Partition(at) = &case.violation.subject else { return false };
    let first_seen = topics_seen(case).flatten().next();
    let is_new = case.history.state_at(case.call.horizon()).partition(at).is_none();
    is_new && first_seen.is_some_and(|topic| topic.partition(at.partition).is_none())
}

/// What each look of the call has shown under the name of the violation's topic.
fn topics_seen<'a>(case: &'a Case) -> impl Iterator<Item = Option<&'a Topic>> {
    case.call.looks.iter().filter_map(|look| match &look.shown {
        Shown::Topic { name, topic } if Some(name) == case.topic() => Some(topic.as_ref()),
        _ => None,
    })
}

pub fn has_asked_a_broker_far_behind(case: &Case) -> bool {
    let staleness = case.call.staleness.max(first_call(case).staleness);
    staleness >= SECOND_LOOK && has_seen_a_move_that_then_ended(case)
}

pub fn has_refused_min_isr_as_a_move_ended(case: &Case) -> bool {
    let (call, Some(error)) = (case.call, case.call.error()) else { return false };
    let last_look = call.looks.iter().rev().find_map(|look| match &look.shown {
        Shown::Topic { name, topic: Some(topic) } if error["topic"] == **name => Some((look.asked, topic)),
        _ => None,
    });
    case.error_text().contains(MIN_ISR_REFUSAL)
        && last_look
            .is_some_and(|(asked, topic)| shows_a_move_that_ended(case, topic, asked.earlier_by(call.staleness)))
}

pub fn has_warned_of_unchecked_moves(case: &Case) -> bool {
    let is_about_topic = |warning: &Value| case.topic().is_some_and(|name| warning["topic"] == **name);
    let mut warnings = case.call.warnings.iter().filter(|warning| is_about_topic(warning));
    case.call.is_ensure() && warnings.any(|warning| warning.to_string().contains("its factor may be misread"))
}

pub fn has_ensured_a_deleted_topic(case: &Case) -> bool {
    let (history, call) = (case.history, case.call);
    let Some(found) = topics_seen(case).next().flatten() else { return false };
    let has_it = |state: &Metadata| state.topics.get(&found.name).is_some_and(|topic| Some(topic.id) == found.id);
    let was_just_deleted =
        history.states(call.horizon(), call.started).any(has_it) && !has_it(history.state_at(call.started));
    call.is_ensure() && was_just_deleted && history.writes_of(call).next().is_none()
}

/// A rerun that is refused may have got its view from the plan before it.
fn first_call<'a>(case: &'a Case) -> &'a Call {
    let rerun = case.rerun().filter(|_| case.violation.check == reruns::RERUN_SUCCEEDS);
    rerun.map_or(case.call, |rerun| &case.history.calls[rerun.begun])
}

/// A broker has shown the call, or the plan before it, the replicas of a move that was over by the call's end.
fn has_seen_a_move_that_then_ended(case: &Case) -> bool {
    let call = case.call;
    let is_refused_rerun = case.violation.check == reruns::RERUN_SUCCEEDS;
    let refusals = ["STALE_PLAN", "cannot be drained", MIN_ISR_REFUSAL];
    if is_refused_rerun && !refusals.iter().any(|words| case.error_text().contains(words)) {
        return false;
    }
    let first = first_call(case);
    let mut shown = first.looks.iter().chain(&call.looks).filter_map(|look| match &look.shown {
        Shown::Topic { topic, .. } => topic.as_ref(),
        _ => None,
    });
    shown.any(|topic| shows_a_move_that_ended(case, topic, first.horizon().min(call.horizon())))
}

/// The view has the replicas of a move that ran at some time from `since` on, and was over by the call's end.
fn shows_a_move_that_ended(case: &Case, view: &Topic, since: Moment) -> bool {
    view.partitions.iter().any(|seen| {
        let at = PartitionRef::new(&view.name, seen.id);
        let is_as_seen =
            |state: &Metadata| state.partition(&at).is_some_and(|now| now.is_moving() && now.replicas == seen.replicas);
        let states = case.history.states(since, case.call.ended);
        case.concerns(&at) && states.skip_while(|state| !is_as_seen(state)).any(|state| !is_as_seen(state))
    })
}

/// Only a running broker's replica that is out of sync makes a call read a topic again, until two looks agree.
pub fn has_found_a_namesake_before_its_read_settled(case: &Case) -> bool {
    let is_lagging = |topic: &Topic| {
        let mut partitions = topic.partitions.iter();
        partitions.any(|partition| partition.isr.len() + partition.offline_replicas.len() < partition.replicas.len())
    };
    let hit = case.write().and_then(|write| write.before.topics.get(case.topic()?)).map(|topic| topic.id);
    let seen = Vec::from_iter(topics_seen(case).flatten());
    let replicas = |topic: &Topic| Vec::from_iter(topic.partitions.iter().map(|partition| partition.replicas.clone()));
    let is_repeat = |index: usize| {
        seen[..index].last().is_some_and(|last| last.id == seen[index].id && replicas(last) == replicas(seen[index]))
    };
    let settled =
        (0..seen.len()).find(|index| seen[*index].id == hit || !is_lagging(seen[*index]) || is_repeat(*index));
    let names_no_id = matches!(case.call.operation, "reassign" | "setReplicationFactor");
    names_no_id && settled.is_some_and(|index| seen[index].id == hit)
}
