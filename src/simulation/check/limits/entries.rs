//! The limits that come from throttle entries having no owner.

use super::Case;
use crate::model::moves::PartitionRef;
use crate::route::memory::Metadata;
use crate::simulation::change::Change;
use crate::simulation::check::Subject;
use crate::simulation::check::throttles::{Entry, FOLLOWER, LEADER, claims, entries, removed_entries};
use crate::simulation::history::{Moment, Sending, Shown};
use std::collections::BTreeSet;

/// Of each partition that loses an operator's entry, the call removes just those that it has found there together.
pub fn has_found_exactly_its_entries(case: &Case) -> bool {
    let (history, call) = (case.history, case.call);
    let Some(write) = case.write() else { return false };
    let removed = BTreeSet::from_iter(removed_entries(write));
    let is_operators =
        |entry: &&Entry| history.writer_of_entry(entry, write.landed).is_some_and(|by| by.origin.call.is_none());
    removed.iter().filter(is_operators).all(|entry| {
        // No move lists `*`.
        let Some(at) = entry.partition() else { return false };
        let first_patch = history.writes_of(call).find(|own| own.change.topic().as_ref() == Some(&at.topic));
        let mut before = history.states(call.horizon(), first_patch.unwrap_or(write).origin.sent);
        let removed = of_partition(removed.clone(), &at);
        call.is_to_move(&at) && before.any(|state| of_partition(entries(state, &at.topic), &at) == removed)
    })
}

/// When the operator listed each entry that is lost, the call was still trying to add or remove that very one.
pub fn has_met_another_writer_of_its_entries(case: &Case) -> bool {
    let (history, call, Some(write)) = (case.history, case.call, case.write()) else { return false };
    removed_entries(write).iter().all(|entry| {
        let by_operator = history.writer_of_entry(entry, write.landed).filter(|by| by.origin.call.is_none());
        by_operator.is_none_or(|by| {
            let mut earlier = call.sendings.iter().filter(|sent| !sent.is_validation && sent.at < by.landed);
            earlier.any(|sent| {
                entry.is_changed_by(&sent.change, history.state_at(sent.at)) && !is_settled(case, sent, by.landed)
            })
        })
    })
}

/// The write has been confirmed by then, and the call has gone on to another. Until that, it may still be waiting for
/// the brokers to show its patch, and takes a list that differs for a patch that was undone.
fn is_settled(case: &Case, sent: &Sending, by: Moment) -> bool {
    let mut writes = case.history.writes_of(case.call);
    let confirmed = writes.find(|write| write.origin.sent == sent.at && !write.origin.is_reply_lost);
    confirmed.is_some_and(|write| case.call.sendings.iter().any(|next| write.landed < next.at && next.at < by))
}

/// Each partition that loses an entry was idle when the call first looked, and after its claim was seen on another's move.
pub fn has_been_overtaken_after_its_claim(case: &Case) -> bool {
    let (history, call, Some(write)) = (case.history, case.call, case.write()) else { return false };
    removed_entries(write).iter().all(|entry| {
        let Some(at) = entry.partition() else { return false };
        let has_moved_it =
            history.writes_of(call).any(|own| matches!(&own.change, Change::Move(step) if step.at() == at));
        let mut listings = call.looks.iter().filter_map(|look| match &look.shown {
            Shown::Moves { topics, moves } if topics.as_ref().is_none_or(|names| names.contains(&at.topic)) => {
                Some((look.answered, moves.iter().any(|moving| moving.at() == at)))
            }
            _ => None,
        });
        let was_idle = listings.next().is_some_and(|(_, is_moving)| !is_moving);
        let is_overtaken = listings.any(|(when, is_moving)| is_moving && is_claimed(history.state_at(when), &at));
        let is_factor_change = call.operation != "reassign" && call.is_to_move(&at);
        is_factor_change && was_idle && is_overtaken && !has_moved_it
    })
}

fn of_partition(mut entries: BTreeSet<Entry>, at: &PartitionRef) -> BTreeSet<Entry> {
    entries.retain(|entry| entry.partition().as_ref() == Some(at));
    entries
}

/// The partition still has our claim, and another than the first run has listed a follower that is no replica.
pub fn is_listed_for_another_move(case: &Case) -> bool {
    let (history, Subject::Partition(at)) = (case.history, &case.violation.subject) else { return false };
    let (first, end) = (case.rerun().map(|rerun| rerun.first), history.state_at(case.call.ended));
    let replicas = end.partition(at).map_or(&[][..], |partition| &partition.replicas);
    let announces_move = |entry: &Entry| {
        let is_replica = replicas.iter().any(|id| entry.text.ends_with(&format!(":{id}")));
        let is_others = history.writer_of_entry(entry, case.call.ended).is_some_and(|by| by.origin.call != first);
        entry.side == FOLLOWER && !is_replica && is_others
    };
    is_claimed(end, at)
        && !case.call.is_to_move(at)
        && of_partition(entries(end, &at.topic), at).iter().any(announces_move)
}

/// No note on any broker has pointed the rerun to the partition, and it has not made the move that the entries are for.
pub fn has_entries_without_notes(case: &Case) -> bool {
    let (history, call) = (case.history, case.call);
    let Subject::Partition(at) = &case.violation.subject else { return false };
    let (start, end) = (history.state_at(call.started), history.state_at(call.ended));
    let found = of_partition(entries(start, &at.topic), at);
    let has_made_that_move = history.writes_of(call).any(|write| {
        matches!(&write.change, Change::Move(step) if step.at() == *at) && entries_for_move(&write.after, at) == found
    });
    !is_claimed(start, at) && !is_claimed(end, at) && !has_made_that_move
}

/// The replicas that a running move began with send, and those that it adds fetch.
fn entries_for_move(state: &Metadata, at: &PartitionRef) -> BTreeSet<Entry> {
    let Some(partition) = state.partition(at) else { return BTreeSet::new() };
    let entry_of = |broker| Entry {
        topic: at.topic.clone(),
        side: if partition.adding.contains(broker) { FOLLOWER } else { LEADER },
        text: format!("{}:{broker}", at.partition),
    };
    partition.replicas.iter().map(entry_of).collect()
}

fn is_claimed(state: &Metadata, at: &PartitionRef) -> bool {
    state.brokers.keys().any(|broker| claims(state, *broker).contains_key(at))
}
