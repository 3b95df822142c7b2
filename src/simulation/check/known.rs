//! Faults of the product that the simulation finds and that are not mended yet. Each entry excuses that one case.

use super::belief::fresh_looks;
use super::goal::goals;
use super::throttles::{FOLLOWER, added_entries, claims, entries, is_listed, removed_entries};
use super::{Check, Violation, clean_up, done, judged_writes, moves, outcome, previews, reruns, writes_go_on};
use crate::model::TopicName;
use crate::model::moves::PartitionRef;
use crate::route::memory::Metadata;
use crate::simulation::change::Change;
use crate::simulation::history::{Call, History, Shown, Write};

pub struct Known {
    pub fault: &'static str,
    checks: &'static [Check],
    applies: fn(&Case) -> bool,
}

const KNOWN: &[Known] = &[
    Known {
        fault: "a factor change moves a namesake that was made after its moves were planned",
        checks: &[judged_writes::SAME_TOPIC],
        applies: is_factor_move_after_a_look,
    },
    Known {
        fault: "throttle entries are listed without a look at the topic's id",
        checks: &[judged_writes::SAME_TOPIC],
        applies: |case| case.write().is_some_and(|write| !added_entries(write).is_empty()),
    },
    Known {
        fault: "a move removes entries that others have listed for its partition",
        checks: &[clean_up::OTHERS_ENTRIES_STAY],
        applies: removes_entries_of_own_partitions,
    },
    Known {
        fault: "a throttle stays if the move that it was set for never starts",
        checks: &[reruns::FIRST_THROTTLE_GOES, clean_up::OWN_THROTTLE_GOES],
        applies: looks_unstarted,
    },
    Known {
        fault: "a throttle raises the rate of another's move that has started on its partition since the check",
        checks: &[clean_up::RATE_IS_NOT_RAISED],
        applies: meets_a_newer_move_of_own_partition,
    },
    Known {
        fault: "a lost list of moves is taken for an empty one",
        checks: &[moves::MOVE_HAS_ENDED],
        applies: |case| case.has_lost("moves"),
    },
    Known {
        fault: "a move goes ahead without its warning if a read for that warning is lost",
        checks: &[writes_go_on::HARM_IS_WARNED_OF],
        applies: |case| ["configs", "cluster", "versions"].iter().any(|request| case.has_lost(request)),
    },
    Known {
        fault: "a throttle raises the rate of a move that is running under another tool's `*`",
        checks: &[clean_up::RATE_IS_NOT_RAISED],
        applies: names_a_move_under_a_wildcard,
    },
    Known {
        fault: "a wait passes over a broker that has restarted, if a broker that lags does not list it yet",
        checks: &[done::EVERY_BROKER_SHOWS_IT],
        applies: has_not_seen_a_running_broker,
    },
    Known {
        fault: "a write whose request was lost counts as applied if the next look finds nothing to do",
        checks: &[outcome::APPLIED_IS_TRUE],
        applies: has_unanswered_write,
    },
    Known {
        fault: "a call whose time runs out while a broker lags says that its move was cancelled",
        checks: &[previews::PREVIEW_AGREES],
        applies: |case| case.error_text().contains("Gave up after") && case.error_text().contains("ended elsewhere"),
    },
    Known {
        fault: "a create step says `not-applied` although its own create, whose reply was lost, has made the topic",
        checks: &[outcome::ITEM_IS_TRUE],
        applies: has_created_unawares,
    },
    Known {
        fault: "a move counts as completed if its topic is deleted while it runs",
        checks: &[moves::MOVE_HAS_ENDED],
        applies: has_seen_the_topic_go,
    },
    Known {
        fault: "a broker that has yet to show the change before ours passes for one that shows ours",
        checks: &[done::EVERY_BROKER_SHOWS_IT],
        applies: has_undone_what_a_broker_had_not_seen,
    },
    Known {
        fault: "a factor step that raises some partitions and lowers others runs before the minimum is lowered",
        checks: &[previews::PREVIEW_AGREES],
        applies: |case| case.call.operation == "apply" && case.error_text().contains("acks=all would fail"),
    },
    Known {
        fault: "a move that has ended since the topic was read counts with its old and its new replicas",
        checks: &[moves::MOVE_HAS_ENDED, reruns::RERUN_SUCCEEDS, reruns::JOB_IS_FINISHED],
        applies: has_seen_a_move_that_then_ended,
    },
];

struct Case<'a> {
    history: &'a History,
    call: &'a Call,
    violation: &'a Violation,
}

pub fn find(history: &History, violation: &Violation) -> Option<&'static Known> {
    let case = Case { history, call: &history.calls[violation.call], violation };
    KNOWN.iter().find(|known| known.checks.contains(&violation.check) && (known.applies)(&case))
}

impl Case<'_> {
    fn write(&self) -> Option<&Write> {
        self.history.writes.iter().find(|write| write.landed == self.violation.at)
    }

    fn has_lost(&self, lost: &str) -> bool {
        self.call.looks.iter().any(|look| matches!(look.shown, Shown::Nothing { request } if request == lost))
    }

    fn error_text(&self) -> String {
        self.call.error().map(ToString::to_string).unwrap_or_default()
    }

    fn topic(&self) -> Option<&TopicName> {
        self.violation.resource.as_ref()?.topic()
    }
}

fn is_factor_move_after_a_look(case: &Case) -> bool {
    case.write().is_some_and(|write| {
        let has_looked = fresh_looks(case.call, write).iter().any(|look| matches!(look.shown, Shown::Topic { .. }));
        matches!(write.change, Change::Move(_)) && case.call.operation != "reassign" && has_looked
    })
}

fn removes_entries_of_own_partitions(case: &Case) -> bool {
    let removed = case.write().map(removed_entries).unwrap_or_default();
    removed.iter().all(|entry| entry.partition().is_some_and(|at| case.call.is_to_move(&at)))
}

/// The entries name a follower that is no replica, or no note points to them.
fn looks_unstarted(case: &Case) -> bool {
    let end = case.history.state_at(case.call.ended);
    let mut partitions = end.partitions().filter(|(at, _)| case.topic().is_none_or(|name| *name == at.topic));
    partitions.any(|(at, partition)| {
        let mut followers = end.brokers.keys().filter(|id| is_listed(end, &at, FOLLOWER, **id)).peekable();
        let is_claimed = end.brokers.keys().any(|id| claims(end, *id).contains_key(&at));
        (followers.peek().is_some() && !is_claimed) || followers.any(|id| !partition.replicas.contains(id))
    })
}

fn meets_a_newer_move_of_own_partition(case: &Case) -> bool {
    let Some(write) = case.write() else { return false };
    case.history.writes.iter().any(|other| {
        (case.call.started..write.landed).contains(&other.landed)
            && other.origin.call != Some(case.call.id)
            && matches!(&other.change, Change::Move(step) if case.call.is_to_move(&step.at()))
    })
}

/// A broker has shown the call, or the plan before it, the replicas of a move that was over by the call's end.
fn has_seen_a_move_that_then_ended(case: &Case) -> bool {
    let (history, call) = (case.history, case.call);
    let is_refused_rerun = case.violation.check == reruns::RERUN_SUCCEEDS;
    if is_refused_rerun && !["STALE_PLAN", "cannot be drained"].iter().any(|words| case.error_text().contains(words)) {
        return false;
    }
    let first = if is_refused_rerun { &history.calls[call.id - 1] } else { call };
    let mut shown = first.looks.iter().chain(&call.looks).filter_map(|look| match &look.shown {
        Shown::Topic { name, topic } if case.topic().is_none_or(|own| own == name) => topic.as_ref(),
        _ => None,
    });
    shown.any(|topic| {
        topic.partitions.iter().any(|seen| {
            let at = PartitionRef::new(&topic.name, seen.id);
            let states = history.states(first.horizon().min(call.horizon()), call.ended);
            let is_as_seen = |state: &Metadata| {
                state.partition(&at).is_some_and(|now| now.is_moving() && now.replicas == seen.replicas)
            };
            states.skip_while(|state| !is_as_seen(state)).any(|state| !is_as_seen(state))
        })
    })
}

fn names_a_move_under_a_wildcard(case: &Case) -> bool {
    let Some(write) = case.write() else { return false };
    write.before.partitions().any(|(at, partition)| {
        let has_wildcard = entries(&write.before, &at.topic).iter().any(|entry| entry.text == "*");
        partition.is_moving() && case.call.is_to_move(&at) && has_wildcard
    })
}

fn has_not_seen_a_running_broker(case: &Case) -> bool {
    let last_list = case.call.looks.iter().rev().find_map(|look| match &look.shown {
        Shown::LiveBrokers(ids) => Some(ids),
        _ => None,
    });
    last_list.is_some_and(|listed| case.call.copies_at_end.keys().any(|id| !listed.contains(id)))
}

fn has_unanswered_write(case: &Case) -> bool {
    let sent = case.call.sendings.iter().filter(|sending| !sending.is_validation).count();
    sent > case.history.writes_of(case.call).filter(|write| !write.origin.is_reply_lost).count()
}

fn has_created_unawares(case: &Case) -> bool {
    let mut creates = case.history.writes_of(case.call).filter(|write| matches!(write.change, Change::Create(_)));
    case.call.operation == "apply"
        && creates.any(|write| {
            write.is_accepted && write.origin.is_reply_lost && write.change.topic().as_ref() == case.topic()
        })
}

fn has_seen_the_topic_go(case: &Case) -> bool {
    let mut looks = case.call.looks.iter();
    looks.any(|look| matches!(&look.shown, Shown::Topic { name, topic: None } if Some(name) == case.topic()))
}

fn has_undone_what_a_broker_had_not_seen(case: &Case) -> bool {
    let (history, call) = (case.history, case.call);
    goals(history, call).iter().filter(|goal| Some(&goal.topic) == case.topic()).any(|goal| {
        let Some(own) = history.writes_of(call).find(|write| Some(write.landed) == goal.written_at(history, call))
        else {
            return false;
        };
        history.states(own.landed.earlier_by(call.staleness), own.origin.sent).any(|state| goal.holds(state))
    })
}
