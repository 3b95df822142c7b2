//! The judge of a history. It goes by `docs/guarantees.md` and `docs/replicas.md`, and calls none of the product's
//! own judging code, so that it is a second opinion.

mod belief;
mod clean_up;
mod done;
mod doubt;
mod goal;
pub mod json;
mod judged_writes;
pub mod limits;
mod moves;
mod outcome;
mod previews;
mod rates;
mod reruns;
mod throttles;
mod writes_go_on;

use super::change::Change;
use super::history::{Call, CallId, History, Moment, Write};
use crate::model::config::Resource;
use crate::model::moves::PartitionRef;
use crate::model::{BrokerId, TopicName};
use goal::Goal;
use std::collections::BTreeMap;

/// What has to hold, as a sentence.
pub type Check = &'static str;

pub struct Rule {
    pub name: &'static str,
    pub checks: &'static [Check],
    judge: fn(&History, &mut Verdicts),
}

pub const RULES: [Rule; 9] = [
    Rule { name: "A move in progress is not done", checks: moves::CHECKS, judge: moves::judge },
    Rule { name: "The same command again finishes the job", checks: reruns::CHECKS, judge: reruns::judge },
    Rule { name: "A write is judged when it is made", checks: judged_writes::CHECKS, judge: judged_writes::judge },
    Rule { name: "We never stop writes", checks: writes_go_on::CHECKS, judge: writes_go_on::judge },
    Rule { name: "We clean up only after ourselves", checks: clean_up::CHECKS, judge: clean_up::judge },
    Rule { name: "outcome is recorded", checks: outcome::CHECKS, judge: outcome::judge },
    Rule { name: "Doubt never widens a destructive call", checks: doubt::CHECKS, judge: doubt::judge },
    Rule { name: "A preview makes the checks of the real run", checks: previews::CHECKS, judge: previews::judge },
    Rule { name: "Resolved means done", checks: done::CHECKS, judge: done::judge },
];

pub struct Violation {
    pub check: Check,
    pub call: CallId,
    /// When the write landed, or else when the call ended.
    pub at: Moment,
    pub subject: Subject,
    pub problem: String,
}

/// What a verdict is about. The narrower it is, the less a limit can excuse by accident.
pub enum Subject {
    Call,
    Resource(Resource),
    Partition(PartitionRef),
    /// What one broker's copy of the metadata should show.
    Copy(Goal, BrokerId),
}

#[derive(Default)]
pub struct Verdicts {
    /// How often each check had something to judge.
    pub exercised: BTreeMap<Check, usize>,
    pub violations: Vec<Violation>,
}

pub fn judge(history: &History) -> Verdicts {
    let mut verdicts = Verdicts::default();
    for rule in &RULES {
        (rule.judge)(history, &mut verdicts);
    }
    verdicts
}

impl Violation {
    pub fn rule(&self) -> &'static str {
        RULES.iter().find(|rule| rule.checks.contains(&self.check)).expect("each check is listed in a rule").name
    }
}

impl Subject {
    fn of_topic(name: TopicName) -> Self {
        Self::Resource(Resource::Topic(name))
    }

    pub fn topic(&self) -> Option<&TopicName> {
        match self {
            Self::Call => None,
            Self::Resource(resource) => resource.topic(),
            Self::Partition(at) => Some(&at.topic),
            Self::Copy(goal, _) => Some(&goal.topic),
        }
    }
}

impl Verdicts {
    fn on_call(&mut self, check: Check, call: &Call, subject: Subject, problem: Option<String>) {
        self.record(check, call, call.ended, subject, problem);
    }

    fn on_write(&mut self, check: Check, call: &Call, write: &Write, problem: Option<String>) {
        let subject = match &write.change {
            Change::Move(step) => Subject::Partition(step.at()),
            change => Subject::Resource(change.resource()),
        };
        self.record(check, call, write.landed, subject, problem);
    }

    fn record(&mut self, check: Check, call: &Call, at: Moment, subject: Subject, problem: Option<String>) {
        *self.exercised.entry(check).or_default() += 1;
        self.violations.extend(problem.map(|problem| Violation { check, call: call.id, at, subject, problem }));
    }
}
