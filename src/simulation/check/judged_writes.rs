//! A write is judged when it is made.

use super::belief::unexcused;
use super::goal::{first_seen, id_shown, target};
use super::json::{self, items};
use super::throttles::is_list;
use super::{Check, Verdicts};
use crate::model::TopicName;
use crate::model::config::Patch;
use crate::model::moves::{Move, PartitionRef};
use crate::route::memory::{Metadata, TopicState};
use crate::simulation::change::Change;
use crate::simulation::history::{Call, History, Shown, Write};
use serde_json::Value;

pub const SAME_TOPIC: Check = "a write goes to the topic that was meant, and not to a namesake";
pub const STEP_STILL_HOLDS: Check = "a plan's step is written only while its `from` holds";
pub const RISK_IS_ALLOWED: Check = "apply and ensureTopic take only the risks that are allowed";
pub const MOVE_STILL_HOLDS: Check = "a move starts from its `from`, to brokers that are up, and replaces no other";
pub const SAME_MOVE: Check = "a cancellation hits only the move that was listed";
pub const CHECKS: &[Check] = &[SAME_TOPIC, STEP_STILL_HOLDS, RISK_IS_ALLOWED, MOVE_STILL_HOLDS, SAME_MOVE];

const DEFAULT_RETENTION_MS: i64 = 604_800_000;

pub fn judge(history: &History, verdicts: &mut Verdicts) {
    for (call, write) in history.changes_by_calls() {
        let Some(name) = &write.change.topic() else { continue };
        if let Some(id) = intended_id(call, write, name) {
            verdicts.on_write(SAME_TOPIC, call, write, unexcused(call, write, |state| namesake(state, name, &id)));
        }
        if call.weighs_risks() && !is_throttle(&write.change) && !matches!(write.change, Change::Create(_)) {
            let problem = unexcused(call, write, |state| forbidden_risk(call, &write.change, state.topics.get(name)?));
            verdicts.on_write(RISK_IS_ALLOWED, call, write, problem);
            if call.operation == "apply" {
                let problem = unexcused(call, write, |state| stale_step(call, &write.change, name, state));
                verdicts.on_write(STEP_STILL_HOLDS, call, write, problem);
            }
        }
        match &write.change {
            Change::Move(step) => {
                let problem = unexcused(call, write, |state| stale_move(call, step, state));
                verdicts.on_write(MOVE_STILL_HOLDS, call, write, problem);
            }
            Change::Cancel(at) => {
                verdicts.on_write(SAME_MOVE, call, write, unexcused(call, write, |state| other_move(call, at, state)));
            }
            _ => {}
        }
    }
}

fn is_throttle(change: &Change) -> bool {
    matches!(change, Change::Patch(change) if change.patch.keys().all(|key| is_list(key)))
}

/// `None` for a write that is not meant for one topic of that name more than for another.
fn intended_id(call: &Call, write: &Write, name: &TopicName) -> Option<String> {
    let only_removes_throttles = is_throttle(&write.change) && super::throttles::added_entries(write).is_empty();
    if only_removes_throttles || matches!(write.change, Change::Create(_) | Change::Cancel(_) | Change::Elect(_)) {
        return None;
    }
    if call.operation == "apply" {
        let step = call.steps().iter().find(|step| step["topic"] == **name)?;
        return step["incarnation"].as_str().map(str::to_owned);
    }
    // A declaration holds for whichever topic has the name, as long as that one has been compared with it.
    if call.is_ensure() {
        let mut earlier = call.looks.iter().rev().filter(|look| look.answered < write.origin.sent);
        return earlier.find_map(|look| id_shown(&look.shown, name)).map(|id| id.to_string());
    }
    first_seen(call, name).map(|id| id.to_string())
}

fn namesake(state: &Metadata, name: &TopicName, intended: &str) -> Option<String> {
    let is_same = state.topics.get(name).is_some_and(|topic| topic.id.to_string() == intended);
    (!is_same).then(|| format!("'{name}' is no longer the topic {intended}"))
}

fn forbidden_risk(call: &Call, change: &Change, topic: &TopicState) -> Option<String> {
    let risk = match change {
        Change::Patch(change) if loses_data(&change.patch, topic) => "data-loss",
        Change::Grow(_) => "key-remap",
        Change::Move(_) => "data-movement",
        Change::Delete(_) => "topic-deletion",
        _ => return None,
    };
    let is_allowed = items(call.option("allow")).iter().any(|allowed| allowed == risk);
    (!is_allowed).then(|| format!("the write has the risk {risk}"))
}

/// For the keys that the simulation uses.
fn loses_data(patch: &Patch, topic: &TopicState) -> bool {
    patch.iter().any(|(key, new)| {
        let (old, new) = (topic.config.get(key).map(String::as_str), new.as_deref());
        match key.as_str() {
            "retention.ms" => retention(new) < retention(old),
            "cleanup.policy" => new.unwrap_or("delete") != old.unwrap_or("delete"),
            _ => false,
        }
    })
}

fn retention(value: Option<&str>) -> i64 {
    value.map_or(DEFAULT_RETENTION_MS, |value| value.parse().expect("a number"))
}

fn stale_step(call: &Call, change: &Change, name: &TopicName, state: &Metadata) -> Option<String> {
    let topic = state.topics.get(name)?;
    let holds = match change {
        Change::Patch(change) => change.patch.iter().all(|(key, value)| {
            let step = call.steps().iter().find(|step| step["topic"] == **name && step["key"] == **key);
            let now = topic.config.get(key).map(String::as_str);
            step.is_some_and(|step| {
                step["to"].as_str() == value.as_deref() && (now == step["from"].as_str() || now == value.as_deref())
            })
        }),
        Change::Grow(_) => call.step(name, "add-partitions").is_some_and(|step| step["from"] == topic.partitions.len()),
        Change::Move(moved) => {
            let factor = target(state.partition(&moved.at())?).len();
            // `from` is the lowest factor of a topic whose partitions differ.
            let step = call.step(name, "set-replication-factor");
            step.is_some_and(|step| factor >= json::count(&step["from"]) || step["to"] == factor)
        }
        Change::Delete(_) => call.step(name, "delete").is_some_and(|step| is_as_planned(&step["from"], topic)),
        _ => false,
    };
    (!holds).then(|| format!("the plan has no step for this that fits '{name}' as it is"))
}

fn is_as_planned(spec: &Value, topic: &TopicState) -> bool {
    let planned = spec["config"].as_object().cloned().unwrap_or_default();
    let overrides = topic.config.iter().filter(|(key, _)| !is_list(key));
    let overrides = overrides.map(|(key, value)| (key.clone(), Value::from(value.as_str())));
    let count = spec.get("partitions").map_or(items(&spec["assignment"]).len(), json::count);
    count == topic.partitions.len() && planned == overrides.collect()
}

fn stale_move(call: &Call, step: &Move, state: &Metadata) -> Option<String> {
    let at = step.at();
    let partition = state.partition(&at)?;
    if partition.is_moving() {
        return Some(format!("{at} is already moving to {:?}", target(partition)));
    }
    let asked = call.moves().iter().find(|asked| json::partition(asked) == at).and_then(|asked| asked.get("from"));
    if let Some(from) = asked.map(json::brokers).or(step.from.clone()).filter(|from| *from != partition.replicas) {
        return Some(format!("{at} is on {:?}, and not on {from:?}", partition.replicas));
    }
    let stopped = step.replicas.iter().find(|id| !state.is_running(**id))?;
    Some(format!("broker {stopped} is stopped"))
}

fn other_move(call: &Call, at: &PartitionRef, state: &Metadata) -> Option<String> {
    let first_listed = call.looks.iter().find_map(|look| match &look.shown {
        Shown::Moves { moves, .. } => moves.iter().find(|moving| moving.at() == *at),
        _ => None,
    });
    let running = state.partition(at).filter(|partition| partition.is_moving()).map(target);
    let is_same = first_listed.is_some_and(|listed| Some(&listed.replicas) == running.as_ref());
    (!is_same).then(|| format!("{at} is moving to {running:?} by now"))
}
