//! The record of one history, which is all that the checker gets.

use super::change::Change;
use super::scenario::Scenario;
use crate::model::config::{Config, Resource, Scope};
use crate::model::moves::{Moving, PartitionRef};
use crate::model::topic::Topic;
use crate::model::{BrokerId, TopicId, TopicName};
use crate::route::memory::{Log, Metadata};
use serde_json::Value;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

/// A position in [`History::calls`].
pub type CallId = usize;

/// Much happens within one simulated millisecond, so the tick gives the order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    pub time: Duration,
    pub tick: u64,
}

pub struct History {
    pub scenario: Scenario,
    pub calls: Vec<Call>,
    /// The writes that have reached the cluster, in that order.
    pub writes: Vec<Write>,
    /// Every state of the controller's record, oldest first.
    pub versions: Vec<Version>,
    pub previews: Vec<Preview>,
    pub reruns: Vec<Rerun>,
}

pub struct Version {
    pub since: Moment,
    pub metadata: Arc<Metadata>,
}

#[derive(Default)]
pub struct Call {
    pub id: CallId,
    pub operation: &'static str,
    pub arguments: Value,
    pub is_read_only: bool,
    pub started: Moment,
    pub ended: Moment,
    pub ending: Ending,
    pub warnings: Vec<Value>,
    /// The answers that have reached it.
    pub looks: Vec<Look>,
    /// Every write that it has sent, lost or not, and every request to validate one.
    pub sendings: Vec<Sending>,
    /// The longest lag among the brokers that it has asked.
    pub staleness: Duration,
    /// What each running broker showed as it ended.
    pub copies_at_end: BTreeMap<BrokerId, Arc<Metadata>>,
}

#[derive(Clone, Default)]
pub enum Ending {
    Resolved(Value),
    Rejected(Value),
    /// Its future was dropped, as when the process dies.
    Killed,
    Panicked,
    #[default]
    Unfinished,
}

pub struct Look {
    pub asked: Moment,
    pub answered: Moment,
    pub shown: Shown,
}

pub enum Shown {
    Topic {
        name: TopicName,
        topic: Option<Topic>,
    },
    Config {
        resource: Resource,
        scope: Scope,
        overrides: Config,
    },
    /// The moves of these topics, or of all.
    Moves {
        topics: Option<Vec<TopicName>>,
        moves: Vec<Moving>,
    },
    LiveBrokers(Vec<BrokerId>),
    /// A request that has failed on the way.
    Nothing {
        request: &'static str,
    },
}

pub struct Sending {
    pub at: Moment,
    pub change: Change,
    pub is_validation: bool,
}

/// Who has sent a write, and in what circumstances.
#[derive(Clone, Copy)]
pub struct Origin {
    /// `None` for the operator.
    pub call: Option<CallId>,
    pub sent: Moment,
    /// The end of the call's last pause, which is a time without any request under way.
    pub busy_since: Moment,
    pub is_reply_lost: bool,
}

pub struct Write {
    pub origin: Origin,
    pub change: Change,
    pub landed: Moment,
    pub is_accepted: bool,
    pub before: Arc<Metadata>,
    pub after: Arc<Metadata>,
    /// Of [`Change::log`], in the topic that has the name.
    pub log_before: Log,
    pub log_after: Log,
}

/// A dry run and then the real run, with nothing else going on.
pub struct Preview {
    pub dry: CallId,
    pub real: CallId,
}

/// A command that was interrupted, and is run again on a quiet and healthy cluster.
pub struct Rerun {
    pub first: CallId,
    /// The first call of the rerun, which is its plan if it makes one.
    pub begun: CallId,
    /// The last call of the rerun, which is its plan if that has failed.
    pub again: CallId,
    /// Nobody else has written since before the first run, whose dry run had passed.
    pub was_alone: bool,
}

impl History {
    pub fn new(scenario: Scenario) -> Self {
        let (calls, writes, versions) = (Vec::new(), Vec::new(), Vec::new());
        Self { scenario, calls, writes, versions, previews: Vec::new(), reruns: Vec::new() }
    }

    pub fn writes_of(&self, call: &Call) -> impl DoubleEndedIterator<Item = &Write> {
        let id = call.id;
        self.writes.iter().filter(move |write| write.origin.call == Some(id))
    }

    /// The writes of calls that have changed something, each with its call.
    pub fn changes_by_calls(&self) -> impl Iterator<Item = (&Call, &Write)> {
        let changes = self.writes.iter().filter(|write| write.has_changed());
        changes.filter_map(|write| Some((&self.calls[write.origin.call?], write)))
    }

    /// Every state that the controller had between the two.
    pub fn states(&self, from: Moment, to: Moment) -> impl Iterator<Item = &Metadata> {
        let first = self.versions.partition_point(|version| version.since <= from).saturating_sub(1);
        self.versions[first..].iter().take_while(move |version| version.since <= to).map(|version| &*version.metadata)
    }

    pub fn log_at(&self, topic: TopicId, at: &PartitionRef, moment: Moment) -> Log {
        let mut earlier = self.writes.iter().rev().filter(|write| write.landed <= moment);
        let last = earlier.find(|write| {
            write.change.log() == Some(at) && write.after.topics.get(&at.topic).is_some_and(|now| now.id == topic)
        });
        last.map(|write| write.log_after).unwrap_or_default()
    }

    pub fn state_at(&self, moment: Moment) -> &Metadata {
        self.states(moment, moment).next().expect("the first version is older than any call")
    }
}

impl Moment {
    pub fn earlier_by(self, span: Duration) -> Self {
        if span.is_zero() { self } else { Self { time: self.time.saturating_sub(span), tick: 0 } }
    }
}

impl Call {
    pub fn option(&self, name: &str) -> &Value {
        &self.arguments["options"][name]
    }

    pub fn is_dry_run(&self) -> bool {
        self.option("dryRun") == true
    }

    pub fn result(&self) -> Option<&Value> {
        if let Ending::Resolved(result) = &self.ending { Some(result) } else { None }
    }

    pub fn error(&self) -> Option<&Value> {
        if let Ending::Rejected(error) = &self.ending { Some(error) } else { None }
    }

    pub fn code(&self) -> Option<&str> {
        self.error()?["code"].as_str()
    }

    pub fn has_warned(&self, code: &str) -> bool {
        self.warnings.iter().any(|warning| warning["code"] == code)
    }

    /// The oldest state that a broker can have shown it.
    pub fn horizon(&self) -> Moment {
        self.started.earlier_by(self.staleness)
    }
}

impl Write {
    pub fn has_changed(&self) -> bool {
        self.is_accepted && (self.log_before != self.log_after || self.before != self.after)
    }
}
