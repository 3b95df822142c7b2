//! From the findings about single partitions to one sentence for each cause.

use super::diagnosis::{Cause, Effect, Finding};
use crate::model::BrokerId;
use crate::model::error::counted;
use crate::model::moves::PartitionRef;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Serialize)]
pub struct Health {
    ok: bool,
    problems: Vec<Problem>,
}

#[derive(Serialize)]
struct Problem {
    code: ProblemCode,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    broker: Option<BrokerId>,
    partitions: BTreeSet<PartitionRef>,
}

#[derive(Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum ProblemCode {
    BrokerDown,
    Unavailable,
    RefusingWrites,
    UnderReplicated,
}

/// The partitions that one cause has each effect on.
type Effects = BTreeMap<Effect, BTreeSet<PartitionRef>>;

impl Health {
    pub(super) fn of(findings: Vec<Finding>) -> Self {
        let mut causes = BTreeMap::<Cause, Effects>::new();
        for Finding { at, cause, effect } in findings {
            causes.entry(cause).or_default().entry(effect).or_default().extend(at);
        }
        let problems = Vec::from_iter(causes.into_iter().flat_map(|(cause, effects)| problems_of(&cause, effects)));
        Self { ok: problems.is_empty(), problems }
    }
}

/// They share their message. The partitions that take no writes have their code whatever the cause, so that a caller
/// can tell an outage from a broker that is merely missed.
fn problems_of(cause: &Cause, mut effects: Effects) -> Vec<Problem> {
    let (subject, broker) = subject_of(cause);
    let message = match counts_of(cause, &effects) {
        counts if counts.is_empty() => subject,
        counts => format!("{subject}: {counts}"),
    };
    let problem = |code, partitions| Problem { code, message: message.clone(), broker, partitions };
    let mut problems = Vec::new();
    if cause.is_outage() {
        problems.push(problem(ProblemCode::BrokerDown, effects.values().flatten().cloned().collect()));
        effects.remove(&Effect::UnderReplicated);
    }
    for (effect, partitions) in effects {
        let code = match effect {
            Effect::Unavailable => ProblemCode::Unavailable,
            Effect::RefusesWrites => ProblemCode::RefusingWrites,
            Effect::UnderReplicated => ProblemCode::UnderReplicated,
        };
        problems.push(problem(code, partitions));
    }
    problems
}

fn subject_of(cause: &Cause) -> (String, Option<BrokerId>) {
    let of_broker = |id: &BrokerId, state| (format!("broker {id} {state}"), Some(*id));
    match cause {
        Cause::Down(id) => of_broker(id, "is down"),
        Cause::Refuses(id) => of_broker(id, "cannot be reached"),
        Cause::Silent(id) => of_broker(id, "does not answer"),
        Cause::FailedDirectory(id) => of_broker(id, "has a failed log directory"),
        Cause::DoesNotServe(id) => of_broker(id, "does not serve all that it leads"),
        Cause::Behind(id) => of_broker(id, "is behind"),
        Cause::NoLeader => ("no leader has been elected".to_owned(), None),
        Cause::Damaged(name) => (format!("topic '{name}' has a damaged znode"), None),
        Cause::MinIsrAboveFactor => ("min.insync.replicas exceeds the replicas".to_owned(), None),
        Cause::Move => ("a move's new replicas are catching up".to_owned(), None),
    }
}

/// Such as "7 partitions under-replicated, 1 refusing acks=all", where the one is among the seven.
fn counts_of(cause: &Cause, effects: &Effects) -> String {
    let count_of = |effect| effects.get(&effect).map_or(0, BTreeSet::len);
    let refusing = count_of(Effect::RefusesWrites);
    let short = count_of(Effect::UnderReplicated) + if cause.takes_a_replica() { refusing } else { 0 };
    let counts =
        [(short, "under-replicated"), (refusing, "refusing acks=all"), (count_of(Effect::Unavailable), "unavailable")];
    let mut parts = Vec::new();
    for (count, state) in counts.into_iter().filter(|(count, _)| *count > 0) {
        let amount = if parts.is_empty() { counted(count, "partition") } else { count.to_string() };
        parts.push(format!("{amount} {state}"));
    }
    parts.join(", ")
}
