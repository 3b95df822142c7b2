//! What looks like a breach, and is a limit that `docs/guarantees.md` states. Each entry excuses that one case.

mod entries;
mod views;

use super::{Check, Subject, Violation, clean_up, done, judged_writes, moves, reruns};
use crate::model::TopicName;
use crate::model::moves::PartitionRef;
use crate::simulation::history::{Call, History, Rerun, Write};

pub struct Limit {
    pub name: &'static str,
    checks: &'static [Check],
    applies: fn(&Case) -> bool,
}

const LIMITS: &[Limit] = &[
    Limit {
        name: "a broker that has just restarted is not waited for if it was last seen down",
        checks: &[done::EVERY_BROKER_SHOWS_IT],
        applies: views::has_not_seen_a_running_broker,
    },
    Limit {
        name: "a broker that has yet to show the change before ours can pass for one that shows ours",
        checks: &[done::EVERY_BROKER_SHOWS_IT],
        applies: views::has_undone_what_a_broker_had_not_seen,
    },
    Limit {
        name: "a purge leaves a partition that is too new for the broker that it has asked",
        checks: &[done::RECORDS_ARE_GONE],
        applies: views::has_not_seen_a_new_partition,
    },
    Limit {
        name: "a broker that is far behind shows a move that has ended as replicas that lag",
        checks: &[
            moves::MOVE_HAS_ENDED,
            reruns::RERUN_SUCCEEDS,
            reruns::JOB_IS_FINISHED,
            clean_up::MOVE_STARTS_THROTTLED,
        ],
        applies: views::has_asked_a_broker_far_behind,
    },
    Limit {
        name: "a move that ends within the look before a write can make a higher min.insync.replicas seem unsafe",
        checks: &[reruns::RERUN_SUCCEEDS],
        applies: views::has_refused_min_isr_as_a_move_ended,
    },
    Limit {
        name: "ensureTopic may misread the factor once it has warned that it could not check for moves",
        checks: &[moves::MOVE_HAS_ENDED],
        applies: views::has_warned_of_unchecked_moves,
    },
    Limit {
        name: "ensureTopic takes a topic that was just deleted for existing while brokers still show it",
        checks: &[done::EVERY_BROKER_SHOWS_IT],
        applies: views::has_ensured_a_deleted_topic,
    },
    Limit {
        name: "a call that names no id is about the topic that has the name when its first read settles",
        checks: &[judged_writes::SAME_TOPIC],
        applies: views::has_found_a_namesake_before_its_read_settled,
    },
    Limit {
        name: "entries that are exactly those of the move are taken for an interrupted run's",
        checks: &[clean_up::OTHERS_ENTRIES_STAY],
        applies: entries::has_found_exactly_its_entries,
    },
    Limit {
        name: "an entry that another lists while the call adds or removes the same one is taken for the call's",
        checks: &[clean_up::OTHERS_ENTRIES_STAY],
        applies: entries::has_met_another_writer_of_its_entries,
    },
    Limit {
        name: "a call whose move another has overtaken cleans up as after an interrupted run",
        checks: &[clean_up::OTHERS_ENTRIES_STAY],
        applies: entries::has_been_overtaken_after_its_claim,
    },
    Limit {
        name: "entries stay if their run ended before its notes, and the rerun moves elsewhere",
        checks: &[reruns::FIRST_THROTTLE_GOES],
        applies: entries::has_entries_without_notes,
    },
    Limit {
        name: "a throttle stays while others' entries make its partition look as if a move were about to start",
        checks: &[reruns::FIRST_THROTTLE_GOES],
        applies: entries::is_listed_for_another_move,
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
