//! Judges a watch's events by the controller's record, and with none of the product's code.

use super::{Record, Told};
use crate::model::{BrokerId, TopicName};
use crate::route::memory::{Metadata, TopicState};
use crate::simulation::check::json::{brokers, items};
use crate::simulation::history::Version;
use crate::simulation::scenario::TOPICS;
use serde_json::{Value, json};
use std::collections::BTreeSet;

type Verdict = Result<(), String>;

/// How far the events of one name have come.
struct Trail<'a> {
    name: TopicName,
    record: &'a Record,
    /// The oldest of the controller's versions that the next event may describe.
    position: usize,
    /// The topic of the last event, unless that was `deleted`.
    known: Option<&'a Value>,
}

pub fn judge(record: &Record) -> Verdict {
    if record.ending != Ok(Value::Null) {
        return Err(format!("the watch has ended with {:?}", record.ending));
    }
    let mut later = record.events.iter().skip_while(|told| told.event["type"] == "existing");
    if later.any(|told| told.event["type"] == "existing") {
        return Err("`existing` comes after a change".to_owned());
    }
    for name in TOPICS {
        let mut trail = Trail { name: TopicName::listed(name), record, position: 0, known: None };
        for told in record.events.iter().filter(|told| told.event["topic"]["name"] == name) {
            let place = format!("{} of '{name}' at {} ms", told.event["type"], told.at.time.as_millis());
            trail.follow(told).map_err(|problem| format!("{place} {problem}"))?;
        }
        trail.check_end().map_err(|problem| format!("in the end '{name}' {problem}"))?;
    }
    Ok(())
}

impl<'a> Trail<'a> {
    fn follow(&mut self, told: &'a Told) -> Verdict {
        let (kind, topic) = (told.event["type"].as_str().expect("a type"), &told.event["topic"]);
        let is_new = matches!(kind, "existing" | "created");
        let follows = self.known.map_or(is_new, |known| !is_new && known["id"] == topic["id"]);
        require(follows, "cannot follow the event before it")?;
        require(shows_change(kind, &told.event["previous"], topic), "shows no such change")?;

        let is_described = |state: Option<&TopicState>| match kind {
            "deleted" => state.is_none_or(|state| !has_id(state, topic)),
            _ => state.is_some_and(|state| has_layout(state, topic)),
        };
        let mut so_far = self.versions().iter().skip(self.position).take_while(|version| version.since <= told.at);
        let steps = so_far.position(|version| is_described(self.state_in(&version.metadata)));
        self.position += steps.ok_or("was not true at any time since the event before it")?;
        self.known = (kind != "deleted").then_some(topic);
        match kind {
            "created" | "partitions-added" => self.check_usable(told),
            "config-changed" => self.check_config(told),
            _ => Ok(()),
        }
    }

    /// Every running broker has heard of the partitions, if only to forget them since.
    fn check_usable(&self, told: &Told) -> Verdict {
        let topic = &told.event["topic"];
        let count = items(&topic["partitions"]).len();
        let has_all = |metadata: &Metadata| {
            self.state_in(metadata).is_some_and(|state| has_id(state, topic) && state.partitions.len() >= count)
        };
        let is_gone = !has_all(self.record.history.state_at(told.at));
        require(is_gone || told.copies.values().all(|copy| has_all(copy)), "comes before every broker shows it")
    }

    /// A config is read a moment before its topic, so the two need not be of one version.
    fn check_config(&self, told: &Told) -> Verdict {
        let topic = &told.event["topic"];
        let mut so_far = self.versions().iter().take_while(|version| version.since <= told.at);
        let has_config = |state: &TopicState| has_id(state, topic) && json!(state.config) == topic["config"];
        require(
            so_far.any(|version| self.state_in(&version.metadata).is_some_and(has_config)),
            "has a config that it never had",
        )
    }

    /// Every broker is running by now, and every replica in sync.
    fn check_end(&self) -> Verdict {
        let last = &self.versions().last().expect("a first version").metadata;
        let (state, known) = match (self.state_in(last), self.known) {
            (None, None) => return Ok(()),
            (Some(state), Some(known)) if has_id(state, known) => (state, known),
            _ => return Err("is not the topic that was reported last".to_owned()),
        };
        let partitions = items(&known["partitions"]);
        require(partitions.len() == state.partitions.len(), "has partitions that were not reported")?;
        require(
            !self.record.with_config || json!(state.config) == known["config"],
            "has a config that was not reported",
        )?;
        let is_well = |partition: &Value| {
            let is_short = items(&partition["isr"]).len() < items(&partition["replicas"]).len();
            !partition["leader"].is_null() && items(&partition["offlineReplicas"]).is_empty() && !is_short
        };
        require(partitions.iter().all(is_well) || self.was_moving(), "has recovered, which was not reported")
    }

    /// An event does not say which replicas are being added.
    fn was_moving(&self) -> bool {
        let state = self.state_in(&self.versions()[self.position].metadata);
        state.is_some_and(|state| state.partitions.iter().any(|partition| partition.is_moving()))
    }

    fn versions(&self) -> &'a [Version] {
        &self.record.history.versions
    }

    fn state_in<'m>(&self, metadata: &'m Metadata) -> Option<&'m TopicState> {
        metadata.topics.get(&self.name).map(|state| &**state)
    }
}

fn shows_change(kind: &str, previous: &Value, topic: &Value) -> bool {
    match kind {
        "partitions-added" => items(&previous["partitions"]).len() < items(&topic["partitions"]).len(),
        "config-changed" => previous["config"] != topic["config"],
        "health-changed" => previous["partitions"] != topic["partitions"],
        _ => previous.is_null(),
    }
}

fn has_id(state: &TopicState, topic: &Value) -> bool {
    topic["id"] == state.id.to_string()
}

fn has_layout(state: &TopicState, topic: &Value) -> bool {
    let set = |ids: &[BrokerId]| BTreeSet::from_iter(ids.iter().copied());
    let partitions = items(&topic["partitions"]);
    has_id(state, topic)
        && partitions.len() == state.partitions.len()
        && partitions.iter().zip(&state.partitions).all(|(told, real)| {
            told["leader"].is_null() == real.leader.is_none()
                && set(&brokers(&told["replicas"])) == set(&real.replicas)
                && set(&brokers(&told["isr"])) == set(&real.isr)
        })
}

fn require(holds: bool, problem: &str) -> Verdict {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}
