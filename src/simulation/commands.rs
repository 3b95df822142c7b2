//! What clients ask for, with the arguments that `admin.ts` would send.

use super::dice::Dice;
use super::scenario::{Scenario, TOPICS};
use crate::model::TopicName;
use crate::model::config::MIN_ISR;
use crate::route::memory::Metadata;
use serde_json::{Value, json};

/// The operator's rates are others, so that a rate tells who has set it.
pub const RATES: [i64; 3] = [1000, 3000, 9000];
const RISKS: [&str; 4] = ["data-loss", "key-remap", "data-movement", "topic-deletion"];

/// Records get their timestamps in any order, and so few that they often meet the time of a trim.
pub const LATEST_TIMESTAMP: usize = 5;

/// The keys that clients and the operator contend for, with their values.
pub const CONFIGS: [(&str, &[&str]); 5] = [
    (MIN_ISR, &["1", "2", "3"]),
    (MIN_ISR, &["2", "3"]),
    ("retention.ms", &["1000", "5000", "900000000"]),
    ("segment.ms", &["1000", "2000", "3000"]),
    ("cleanup.policy", &["delete", "compact"]),
];

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Create,
    Ensure,
    Alter,
    Grow,
    Purge,
    Delete,
    Apply,
    Factor,
    Drain,
    Reassign,
    Cancel,
    ClearThrottles,
}

impl Kind {
    pub const WEIGHTED: &[Self] = {
        use Kind::*;
        &[
            Create,
            Ensure,
            Ensure,
            Alter,
            Grow,
            Purge,
            Delete,
            Apply,
            Apply,
            Apply,
            Factor,
            Factor,
            Drain,
            Reassign,
            Cancel,
            ClearThrottles,
        ]
    };
}

#[derive(Clone)]
pub struct Request {
    pub operation: &'static str,
    pub arguments: Value,
}

/// What a user would type once: a call, and the plan that goes before it.
#[derive(Clone)]
pub struct Command {
    pub planning: Option<Request>,
    pub main: Request,
}

impl Request {
    pub fn new(operation: &'static str, arguments: Value) -> Self {
        Self { operation, arguments }
    }

    pub fn set_option(&mut self, name: &str, value: impl Into<Value>) {
        self.arguments["options"][name] = value.into();
    }

    pub fn takes_dry_run(&self) -> bool {
        !matches!(self.operation, "cancelReassignments" | "clearThrottles")
    }

    pub fn with_plan(mut self, plan: Value) -> Self {
        self.arguments[if self.operation == "apply" { "plan" } else { "moves" }] = plan;
        self
    }
}

/// Makes up commands. It knows the truth, so that most of them make sense when they begin.
pub struct Author<'a> {
    pub dice: &'a mut Dice,
    pub scenario: &'a Scenario,
    pub truth: &'a Metadata,
}

impl Author<'_> {
    pub fn command(&mut self, kind: Kind) -> Command {
        let name = self.scenario.topic(self.dice);
        let planning = match kind {
            Kind::Apply => Some(self.plan(&name)),
            Kind::Drain => Some(self.plan_rebalance()),
            _ => None,
        };
        let main = match kind {
            Kind::Create => self.create(&name),
            Kind::Ensure => self.ensure(&name),
            Kind::Alter => Request::new("alterTopicConfig", json!({ "name": name, "patch": self.patch() })),
            Kind::Grow => self.grow(&name),
            Kind::Purge => self.purge(&name),
            Kind::Delete => self.delete(&name),
            Kind::Apply => {
                let request = Request::new("apply", json!({ "options": { "allow": self.risks() } }));
                self.throttled(request)
            }
            Kind::Factor => {
                let request =
                    Request::new("setReplicationFactor", json!({ "name": name, "factor": self.new_factor(&name) }));
                self.throttled(request)
            }
            Kind::Drain => self.throttled(Request::new("reassign", json!({}))),
            Kind::Reassign => self.reassign(&name),
            Kind::Cancel => Request::new("cancelReassignments", json!({ "selector": { "include": name } })),
            Kind::ClearThrottles => Request::new("clearThrottles", json!({})),
        };
        Command { planning, main }
    }

    /// Gives it a field that is `undefined` or inherited, as `encode.ts` and `records.ts` mark those.
    pub fn cast_doubt(&mut self, command: &mut Command) {
        let main = &mut command.main;
        if let Some(planning) = command.planning.as_mut().filter(|planning| planning.operation == "plan") {
            planning
                .set_option("prune", json!({ "topics": { "$undefined": [self.dice.pick(&["include", "exclude"])] } }));
        } else if main.operation == "cancelReassignments" && self.dice.percent(70) {
            main.arguments["selector"] = json!({ "$undefined": ["include"] });
        } else if main.operation == "purgeTopic" && self.dice.percent(70) {
            main.set_option("$undefined", json!([self.dice.pick(&["before", "beforeOffsets"])]));
        } else {
            let field = self.dice.pick(&["dryRun", "dryRun", "validateOnly", "readOnly", "before"]);
            main.set_option(field, true);
            main.set_option("$inherited", json!([field]));
        }
    }

    fn purge(&mut self, name: &TopicName) -> Request {
        let mut request = Request::new("purgeTopic", json!({ "name": name }));
        if self.dice.percent(35) {
            let time = self.dice.number(1..=LATEST_TIMESTAMP + 1).to_string();
            request.set_option("before", json!({ "$js": "a Date", "text": time }));
        } else if self.dice.percent(25) {
            request.set_option("beforeOffsets", json!({ "0": self.dice.number(0..=self.scenario.most_records) }));
        }
        self.expecting_id(request, name)
    }

    fn create(&mut self, name: &TopicName) -> Request {
        let options = json!({ "ifNotExists": self.dice.percent(50), "wait": self.dice.percent(90) });
        if self.dice.percent(25) {
            return Request::new("createTopics", json!({ "specs": self.specs(name, 60), "options": options }));
        }
        Request::new("createTopic", json!({ "spec": self.spec(name), "options": options }))
    }

    fn ensure(&mut self, name: &TopicName) -> Request {
        let options = json!({ "update": self.dice.percent(80), "allow": self.risks() });
        if self.dice.percent(20) {
            return Request::new("ensureTopics", json!({ "specs": self.specs(name, 60), "options": options }));
        }
        Request::new("ensureTopic", json!({ "spec": self.spec(name), "options": options }))
    }

    fn grow(&mut self, name: &TopicName) -> Request {
        let total = self.partition_count(name) + self.dice.pick(&[0, 1, 1, 1, 2, 2]);
        let options = json!({ "placement": self.dice.pick(&["default", "balanced"]), "wait": self.dice.percent(90) });
        Request::new("increasePartitions", json!({ "name": name, "total": total, "options": options }))
    }

    fn delete(&mut self, name: &TopicName) -> Request {
        let options = json!({ "ifExists": self.dice.percent(50), "wait": self.dice.percent(90) });
        if self.dice.percent(25) {
            return Request::new("deleteTopics", json!({ "names": self.dice.several(&TOPICS, 2), "options": options }));
        }
        self.expecting_id(Request::new("deleteTopic", json!({ "name": name, "options": options })), name)
    }

    fn plan(&mut self, name: &TopicName) -> Request {
        let mut prune = json!({ "config": self.dice.percent(30) });
        if self.dice.percent(25) {
            let any_name = json!({ "$js": "a RegExp", "text": "0" });
            let other = self.dice.pick(&TOPICS);
            let selectors =
                [json!({ "include": any_name }), json!({ "exclude": other }), json!({ "include": [other] }), json!({})];
            prune["topics"] = self.dice.pick(&selectors);
        }
        Request::new("plan", json!({ "specs": self.specs(name, 25), "options": { "prune": prune } }))
    }

    fn plan_rebalance(&mut self) -> Request {
        let drained = self.dice.pick(&[0, 1, 1, 1, 1]);
        // Mostly the same broker, so that one drain meets another.
        let brokers = if self.dice.percent(70) { vec![1] } else { self.scenario.brokers() };
        Request::new("planRebalance", json!({ "options": { "drain": self.dice.several(&brokers, drained) } }))
    }

    fn reassign(&mut self, name: &TopicName) -> Request {
        let mut moves = Vec::new();
        let partitions = Vec::from_iter(0..self.partition_count(name));
        let count = self.dice.number(1..=2);
        for partition in self.dice.several(&partitions, count) {
            let factor = self.factor();
            let present = self.truth.topics.get(name).map(|topic| topic.partitions[partition].replicas.clone());
            // Choosing among the present replicas is how one that is in sync gets dropped for one that is not.
            let candidates = present.filter(|_| self.dice.percent(35)).unwrap_or_else(|| self.scenario.brokers());
            let replicas = self.dice.several(&candidates, factor);
            let mut step = json!({ "topic": name, "partition": partition, "replicas": replicas });
            if let Some(topic) = self.truth.topics.get(name).filter(|_| self.dice.percent(70)) {
                step["from"] = json!(topic.partitions[partition].replicas);
            }
            moves.push(step);
        }
        if self.dice.percent(15) {
            return Request::new("reassign", json!({ "moves": moves, "options": { "wait": false } }));
        }
        self.throttled(Request::new("reassign", json!({ "moves": moves })))
    }

    /// Of this topic, and of each other one by that chance.
    fn specs(&mut self, name: &TopicName, other_percent: usize) -> Vec<Value> {
        let mut specs = Vec::new();
        for other in TOPICS.map(TopicName::listed) {
            if other == *name || self.dice.percent(other_percent) {
                specs.push(self.spec(&other));
            }
        }
        specs
    }

    fn spec(&mut self, name: &TopicName) -> Value {
        let partitions = self.partition_count(name) + self.dice.pick(&[0, 0, 1]);
        let present = self.truth.topics.get(name).map(|topic| topic.partitions[0].replicas.len());
        let factor = present.filter(|_| self.dice.percent(50)).unwrap_or_else(|| self.factor());
        // `ensureTopic` would wait for more brokers, which never come.
        let factor = factor.min(self.scenario.brokers().len());
        let mut config = self.patch();
        config.retain(|_, value| !value.is_null());
        json!({ "name": name, "partitions": partitions, "replicationFactor": factor, "config": config })
    }

    fn patch(&mut self) -> serde_json::Map<String, Value> {
        let mut patch = serde_json::Map::new();
        for _ in 0..self.dice.number(1..=2) {
            let (key, values) = self.dice.pick(&CONFIGS);
            patch.insert(key.to_owned(), json!(self.dice.percent(85).then(|| self.dice.pick(values))));
        }
        // Kafka 4 has dropped this key, so only the cluster can refuse it.
        if self.dice.percent(3) {
            patch.insert("message.downconversion.enable".to_owned(), json!("true"));
        }
        patch
    }

    fn factor(&mut self) -> usize {
        self.dice.pick(&[1, 2, 2, 3, 3])
    }

    /// Seldom the one that the topic has, which leaves nothing to do.
    fn new_factor(&mut self, name: &TopicName) -> usize {
        let (factor, topic) = (self.factor(), self.truth.topics.get(name));
        if topic.is_some_and(|topic| topic.partitions[0].replicas.len() == factor) { self.factor() } else { factor }
    }

    fn partition_count(&self, name: &TopicName) -> usize {
        self.truth.topics.get(name).map_or(1, |topic| topic.partitions.len())
    }

    fn risks(&mut self) -> Vec<&'static str> {
        RISKS.into_iter().filter(|_| self.dice.percent(85)).collect()
    }

    fn throttled(&mut self, mut request: Request) -> Request {
        if self.dice.percent(70) {
            request.set_option("throttleBytesPerSecond", self.dice.pick(&RATES));
        }
        request
    }

    fn expecting_id(&mut self, mut request: Request, name: &TopicName) -> Request {
        if let Some(topic) = self.truth.topics.get(name).filter(|_| self.dice.percent(50)) {
            request.set_option("expectedId", topic.id.to_string());
        }
        request
    }
}
