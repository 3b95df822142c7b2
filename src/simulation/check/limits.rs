//! What looks like a breach, and is a limit that `docs/guarantees.md` states. Each entry excuses that one case.

use super::throttles::{Entry, FOLLOWER, LEADER, claims, entries, removed_entries};
use super::{Check, Subject, Violation, clean_up, done, judged_writes, moves, reruns};
use crate::model::TopicName;
use crate::model::moves::PartitionRef;
use crate::route::memory::Metadata;
use crate::simulation::change::Change;
use crate::simulation::history::{Call, History, Moment, Rerun, Sending, Shown, Write};
use std::collections::BTreeSet;
use std::time::Duration;

/// How long a call gives a broker to hear of the end of a move.
const SECOND_LOOK: Duration = Duration::from_millis(250);

pub struct Limit {
    pub name: &'static str,
    checks: &'static [Check],
    applies: fn(&Case) -> bool,
}

const LIMITS: &[Limit] = &[
    Limit {
        name: "a broker that has just restarted is not waited for if it was last seen down",
        checks: &[done::EVERY_BROKER_SHOWS_IT],
        applies: has_not_seen_a_running_broker,
    },
    Limit {
        name: "a broker that has yet to show the change before ours can pass for one that shows ours",
        checks: &[done::EVERY_BROKER_SHOWS_IT],
        applies: has_undone_what_a_broker_had_not_seen,
    },
    Limit {
        name: "a broker that is far behind shows a move that has ended as replicas that lag",
        checks: &[
            moves::MOVE_HAS_ENDED,
            reruns::RERUN_SUCCEEDS,
            reruns::JOB_IS_FINISHED,
            clean_up::MOVE_STARTS_THROTTLED,
        ],
        applies: |case| case.call.staleness >= SECOND_LOOK && has_seen_a_move_that_then_ended(case),
    },
    Limit {
        name: "a call that names no id is about the topic that has the name when its first read settles",
        checks: &[judged_writes::SAME_TOPIC],
        applies: has_found_a_namesake_at_its_second_look,
    },
    Limit {
        name: "entries that are exactly those of the move are taken for an interrupted run's",
        checks: &[clean_up::OTHERS_ENTRIES_STAY],
        applies: has_found_exactly_its_entries,
    },
    Limit {
        name: "an entry that another lists while the call adds or removes the same one is taken for the call's",
        checks: &[clean_up::OTHERS_ENTRIES_STAY],
        applies: has_met_another_writer_of_its_entries,
    },
    Limit {
        name: "entries stay if their run ended before its notes, and the rerun moves elsewhere",
        checks: &[reruns::FIRST_THROTTLE_GOES],
        applies: has_entries_without_notes,
    },
    Limit {
        name: "a throttle stays while others' entries make its partition look as if a move were about to start",
        checks: &[reruns::FIRST_THROTTLE_GOES],
        applies: is_listed_for_another_move,
    },
];

struct Case<'a> {
    history: &'a History,
    call: &'a Call,
    violation: &'a Violation,
}

pub fn find(history: &History, violation: &Violation) -> Option<&'static Limit> {
    let case = Case { history, call: &history.calls[violation.call], violation };
    LIMITS.iter().find(|limit| limit.checks.contains(&violation.check) && (limit.applies)(&case))
}

impl Case<'_> {
    fn error_text(&self) -> String {
        self.call.error().map(ToString::to_string).unwrap_or_default()
    }

    fn topic(&self) -> Option<&TopicName> {
        self.violation.subject.topic()
    }

    fn write(&self) -> Option<&Write> {
        self.history.writes_of(self.call).find(|write| write.landed == self.violation.at)
    }

    fn rerun(&self) -> Option<&Rerun> {
        self.history.reruns.iter().find(|rerun| rerun.again == self.call.id)
    }

    /// A refusal is about the whole call, and at most names a topic.
    fn concerns(&self, at: &PartitionRef) -> bool {
        match &self.violation.subject {
            Subject::Partition(own) => own == at,
            Subject::Call => {
                self.call.error().and_then(|error| error["topic"].as_str()).is_none_or(|name| name == &*at.topic)
            }
            Subject::Resource(_) | Subject::Copy(..) => false,
        }
    }
}

fn has_not_seen_a_running_broker(case: &Case) -> bool {
    let Subject::Copy(_, broker) = case.violation.subject else { return false };
    let last_list = case.call.looks.iter().rev().find_map(|look| match &look.shown {
        Shown::LiveBrokers(ids) => Some(ids),
        _ => None,
    });
    let (history, call) = (case.history, case.call);
    let was_stopped = history.states(call.started, call.ended).any(|state| !state.is_running(broker));
    last_list.is_some_and(|listed| !listed.contains(&broker)) || (was_stopped && call.has_warned("BROKERS_UNREACHABLE"))
}

fn has_undone_what_a_broker_had_not_seen(case: &Case) -> bool {
    let (history, call) = (case.history, case.call);
    let Subject::Copy(goal, broker) = &case.violation.subject else { return false };
    let Some(own) = history.writes_of(call).find(|write| Some(write.landed) == goal.written_at(history, call)) else {
        return false;
    };
    let oldest_shown = own.landed.earlier_by(history.scenario.metadata_lags[broker]);
    history.states(oldest_shown, own.origin.sent).any(|state| goal.holds(state))
}

/// A broker has shown the call, or the plan before it, the replicas of a move that was over by the call's end.
fn has_seen_a_move_that_then_ended(case: &Case) -> bool {
    let (history, call) = (case.history, case.call);
    let is_refused_rerun = case.violation.check == reruns::RERUN_SUCCEEDS;
    if is_refused_rerun && !["STALE_PLAN", "cannot be drained"].iter().any(|words| case.error_text().contains(words)) {
        return false;
    }
    let first = case.rerun().filter(|_| is_refused_rerun).map_or(call, |rerun| &history.calls[rerun.begun]);
    let mut shown = first.looks.iter().chain(&call.looks).filter_map(|look| match &look.shown {
        Shown::Topic { topic, .. } => topic.as_ref(),
        _ => None,
    });
    shown.any(|topic| {
        topic.partitions.iter().any(|seen| {
            let at = PartitionRef::new(&topic.name, seen.id);
            let states = history.states(first.horizon().min(call.horizon()), call.ended);
            let is_as_seen = |state: &Metadata| {
                state.partition(&at).is_some_and(|now| now.is_moving() && now.replicas == seen.replicas)
            };
            case.concerns(&at) && states.skip_while(|state| !is_as_seen(state)).any(|state| !is_as_seen(state))
        })
    })
}

/// Only a running broker's replica that is out of sync makes a call read a topic again before it relies on it.
fn has_found_a_namesake_at_its_second_look(case: &Case) -> bool {
    let mut shown = case.call.looks.iter().filter_map(|look| match &look.shown {
        Shown::Topic { name, topic } if Some(name) == case.topic() => Some(topic.as_ref()),
        _ => None,
    });
    let (Some(Some(first)), Some(second)) = (shown.next(), shown.flatten().next()) else { return false };
    let hit = case.write().and_then(|write| write.before.topics.get(&second.name)).map(|topic| topic.id);
    let is_lagging = first
        .partitions
        .iter()
        .any(|partition| partition.isr.len() + partition.offline_replicas.len() < partition.replicas.len());
    let names_no_id = matches!(case.call.operation, "reassign" | "setReplicationFactor");
    names_no_id && is_lagging && second.id == hit
}

/// Of each partition that loses an operator's entry, the call removes just those that it has found there together.
fn has_found_exactly_its_entries(case: &Case) -> bool {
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
fn has_met_another_writer_of_its_entries(case: &Case) -> bool {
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

fn of_partition(mut entries: BTreeSet<Entry>, at: &PartitionRef) -> BTreeSet<Entry> {
    entries.retain(|entry| entry.partition().as_ref() == Some(at));
    entries
}

/// The partition still has our claim, and another than the first run has listed a follower that is no replica.
fn is_listed_for_another_move(case: &Case) -> bool {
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
fn has_entries_without_notes(case: &Case) -> bool {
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
