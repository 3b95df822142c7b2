//! What a call that has resolved says is true of the cluster.

use super::Subject;
use super::json::{self, items};
use crate::model::moves::PartitionRef;
use crate::model::{BrokerId, TopicId, TopicName};
use crate::route::memory::{Metadata, PartitionState};
use crate::simulation::change::Change;
use crate::simulation::history::{Call, History, Moment, Shown};
use serde_json::Value;
use std::ops::RangeInclusive;

#[derive(Clone)]
pub struct Goal {
    pub topic: TopicName,
    pub state: State,
}

#[derive(Clone, Debug)]
pub enum State {
    Exists,
    Gone(String),
    Config {
        key: String,
        value: Option<String>,
    },
    AtLeastPartitions(usize),
    /// Both where the partition is and where it is going.
    Factor {
        partition: i32,
        allowed: RangeInclusive<usize>,
    },
    Replicas {
        partition: i32,
        replicas: Vec<BrokerId>,
    },
}

impl Goal {
    pub fn subject(&self) -> Subject {
        self.partition().map_or_else(|| Subject::of_topic(self.topic.clone()), Subject::Partition)
    }

    /// The partition, for a goal that takes a move.
    pub fn partition(&self) -> Option<PartitionRef> {
        match self.state {
            State::Factor { partition, .. } | State::Replicas { partition, .. } => {
                Some(PartitionRef::new(&self.topic, partition))
            }
            _ => None,
        }
    }

    pub fn holds(&self, metadata: &Metadata) -> bool {
        let Some(topic) = metadata.topics.get(&self.topic) else { return matches!(self.state, State::Gone(_)) };
        let partition = self.partition().and_then(|at| metadata.partition(&at));
        match &self.state {
            State::Exists => true,
            State::Gone(id) => topic.id.to_string() != *id,
            State::Config { key, value } => topic.config.get(key) == value.as_ref(),
            State::AtLeastPartitions(count) => topic.partitions.len() >= *count,
            State::Factor { allowed, .. } => partition.is_some_and(|partition| {
                allowed.contains(&origin(partition).len()) && allowed.contains(&target(partition).len())
            }),
            State::Replicas { replicas, .. } => {
                partition.is_some_and(|partition| !partition.is_moving() && partition.replicas == *replicas)
            }
        }
    }

    /// When the call's first write towards this goal landed.
    pub fn written_at(&self, history: &History, call: &Call) -> Option<Moment> {
        let mut writes = history.writes_of(call).filter(|write| write.has_changed());
        let own = writes.find(|write| match (&write.change, self.partition()) {
            (Change::Move(step), Some(at)) => step.at() == at,
            (_, Some(_)) => false,
            (_, None) => !self.holds(&write.before) && self.holds(&write.after),
        });
        Some(own?.landed)
    }

    /// A call that has not written may have gone by a broker that lags.
    pub fn was_reached(&self, history: &History, call: &Call) -> bool {
        let since = self.written_at(history, call).unwrap_or(call.horizon());
        history.states(since, call.ended).any(|state| self.holds(state))
    }

    pub fn missed(&self) -> String {
        format!("'{}' is not at {:?}", self.topic, self.state)
    }
}

pub fn target(partition: &PartitionState) -> Vec<BrokerId> {
    partition.replicas.iter().copied().filter(|id| !partition.removing.contains(id)).collect()
}

pub fn origin(partition: &PartitionState) -> Vec<BrokerId> {
    partition.replicas.iter().copied().filter(|id| !partition.adding.contains(id)).collect()
}

/// The topic that had this name when the call first looked.
pub fn first_seen(call: &Call, name: &TopicName) -> Option<TopicId> {
    call.looks.iter().find_map(|look| id_shown(&look.shown, name))
}

pub fn id_shown(shown: &Shown, wanted: &TopicName) -> Option<TopicId> {
    match shown {
        Shown::Topic { name, topic: Some(topic) } if name == wanted => topic.id,
        _ => None,
    }
}

pub fn goals(history: &History, call: &Call) -> Vec<Goal> {
    let mut goals = Goals { history, call, found: Vec::new() };
    if let Some(result) = call.result().filter(|_| call.claims_done()) {
        goals.add_result(result);
    }
    goals.found
}

struct Goals<'a> {
    history: &'a History,
    call: &'a Call,
    found: Vec<Goal>,
}

impl Goals<'_> {
    fn add_result(&mut self, result: &Value) {
        let call = self.call;
        let (arguments, name) = (&call.arguments, &call.arguments["name"]);
        match call.operation {
            "createTopic" | "createTopics" => {
                for spec in call.specs() {
                    self.add(&spec["name"], State::Exists);
                }
            }
            "ensureTopic" | "ensureTopics" => {
                for (spec, ensured) in call.specs().iter().zip(items(result)) {
                    self.add_spec(spec, items(&ensured["drift"]));
                }
            }
            "plan" => {
                for spec in call.specs() {
                    self.add_spec(spec, items(&result["steps"]));
                }
            }
            "alterTopicConfig" => {
                for (key, value) in arguments["patch"].as_object().into_iter().flatten() {
                    self.add_config(name, key, value);
                }
            }
            "increasePartitions" => self.add(name, State::AtLeastPartitions(json::count(&arguments["total"]))),
            "deleteTopic" | "deleteTopics" => {
                for deleted in items(result).iter().filter(|item| item["deleted"] == true) {
                    let id = first_seen(call, &json::name(&deleted["name"])).expect("it has looked at the topic");
                    self.add(&deleted["name"], State::Gone(id.to_string()));
                }
            }
            "setReplicationFactor" => self.add_factor(name, &arguments["factor"]),
            "reassign" => {
                for step in call.moves() {
                    let (partition, replicas) = (json::partition(step).partition, json::brokers(&step["replicas"]));
                    self.add(&step["topic"], State::Replicas { partition, replicas });
                }
            }
            "apply" => call.steps().iter().for_each(|step| self.add_step(step)),
            _ => {}
        }
    }

    /// All of the spec for which no step is listed.
    fn add_spec(&mut self, spec: &Value, steps: &[Value]) {
        let name = &spec["name"];
        let steps = Vec::from_iter(steps.iter().filter(|step| step["topic"] == *name));
        if steps.iter().any(|step| step["action"] == "create") {
            return;
        }
        self.add(name, State::Exists);
        for (key, value) in spec["config"].as_object().into_iter().flatten() {
            if !steps.iter().any(|step| step["key"] == **key) {
                self.add_config(name, key, value);
            }
        }
        if !steps.iter().any(|step| step["action"] == "add-partitions") {
            self.add(name, State::AtLeastPartitions(json::count(&spec["partitions"])));
        }
        if !steps.iter().any(|step| step["action"] == "set-replication-factor") {
            self.add_factor(name, &spec["replicationFactor"]);
        }
    }

    fn add_step(&mut self, step: &Value) {
        let name = &step["topic"];
        match step["action"].as_str().unwrap_or_default() {
            "create" => self.add(name, State::Exists),
            "set-config" | "unset-config" => self.add_config(name, step["key"].as_str().expect("a key"), &step["to"]),
            "add-partitions" => self.add(name, State::AtLeastPartitions(json::count(&step["to"]))),
            "set-replication-factor" => self.add_factor(name, &step["to"]),
            "delete" => self.add(name, State::Gone(step["incarnation"].as_str().expect("an id").to_owned())),
            _ => {}
        }
    }

    fn add_config(&mut self, name: &Value, key: &str, value: &Value) {
        self.add(name, State::Config { key: key.to_owned(), value: value.as_str().map(str::to_owned) });
    }

    /// For the partitions that were there all along. To `ensureTopic` a factor is a minimum.
    fn add_factor(&mut self, name: &Value, factor: &Value) {
        let (topic, factor) = (json::name(name), json::count(factor));
        let most = if self.call.is_ensure() { usize::MAX } else { factor };
        let states = self.history.states(self.call.horizon(), self.call.ended);
        let counts = states.filter_map(|state| Some(state.topics.get(&topic)?.partitions.len()));
        for partition in 0..counts.min().unwrap_or(0) as i32 {
            self.add(name, State::Factor { partition, allowed: factor..=most });
        }
    }

    fn add(&mut self, name: &Value, state: State) {
        self.found.push(Goal { topic: json::name(name), state });
    }
}
