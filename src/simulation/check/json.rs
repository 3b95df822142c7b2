//! Reading a call's arguments and results.

use crate::model::moves::PartitionRef;
use crate::model::{BrokerId, TopicName};
use crate::simulation::history::Call;
use serde_json::Value;

/// A list's items, a single value as a list of one, and none for `null`.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

pub fn name(value: &Value) -> TopicName {
    TopicName::listed(value.as_str().expect("a topic's name"))
}

pub fn count(value: &Value) -> usize {
    value.as_u64().expect("a count") as usize
}

pub fn brokers(value: &Value) -> Vec<BrokerId> {
    items(value).iter().map(|id| count(id) as BrokerId).collect()
}

pub fn partition(step: &Value) -> PartitionRef {
    PartitionRef::new(&name(&step["topic"]), count(&step["partition"]) as i32)
}

impl Call {
    pub(super) fn specs(&self) -> &[Value] {
        items(self.arguments.get("specs").unwrap_or(&self.arguments["spec"]))
    }

    /// Of `apply`.
    pub(super) fn steps(&self) -> &[Value] {
        items(&self.arguments["plan"]["steps"])
    }

    pub(super) fn step(&self, topic: &TopicName, action: &str) -> Option<&Value> {
        self.steps().iter().find(|step| step["topic"] == **topic && step["action"] == action)
    }

    /// Of `reassign`, which takes a list or a whole plan.
    pub(super) fn moves(&self) -> &[Value] {
        let given = &self.arguments["moves"];
        items(given.get("moves").unwrap_or(given))
    }

    /// Whether moving this partition is part of what it was asked to do.
    pub(super) fn is_to_move(&self, at: &PartitionRef) -> bool {
        match self.operation {
            "setReplicationFactor" => self.arguments["name"] == *at.topic,
            "apply" => self.step(&at.topic, "set-replication-factor").is_some(),
            _ => self.moves().iter().any(|step| partition(step) == *at),
        }
    }

    pub(super) fn throttle(&self) -> Option<i64> {
        self.option("throttleBytesPerSecond").as_i64()
    }

    pub(super) fn is_trim(&self) -> bool {
        !self.option("before").is_null() || !self.option("beforeOffsets").is_null()
    }

    pub(super) fn is_ensure(&self) -> bool {
        self.operation.starts_with("ensureTopic")
    }

    /// Whether it changes only what its `allow` permits.
    pub(super) fn weighs_risks(&self) -> bool {
        self.operation == "apply" || self.is_ensure()
    }

    /// Whether its result says that the work is done, and not only accepted or possible.
    pub(super) fn claims_done(&self) -> bool {
        self.result().is_some() && !self.is_dry_run() && self.option("wait") != false
    }
}
