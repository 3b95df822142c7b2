//! Everything that happens to the cluster without the product: a person with Kafka's own tools, producers, and crashes.

use super::change::Change;
use super::commands::{CONFIGS, LATEST_TIMESTAMP};
use super::dice::Dice;
use super::history::Origin;
use super::scenario::TOPICS;
use super::world::World;
use crate::model::config::{Config, Patch, Resource, Settings, THROTTLED_RATES, THROTTLED_REPLICAS};
use crate::model::moves::{Move, PartitionRef};
use crate::model::topic::Topic;
use crate::model::{BrokerId, TopicId, TopicName};
use crate::route::{ConfigChange, Growth, Layout, NewTopic};
use std::sync::Arc;
use std::time::Duration;
use tokio::time::{sleep, timeout};

const RATES: [i64; 3] = [1500, 4500, 20_000];
const LONGEST_AMBUSH: Duration = Duration::from_millis(600);

#[derive(Clone, Copy, Debug)]
pub enum Chore {
    StopOrStartBroker,
    /// Leaves replicas that are up and not in sync.
    Restart,
    Append,
    SetConfig,
    SetRate,
    ListReplicas,
    Delete,
    Recreate,
    Grow,
    Move,
    ThrottledMove,
    Cancel,
}

impl Chore {
    pub const WEIGHTED: &[Self] = {
        use Chore::*;
        &[
            StopOrStartBroker,
            StopOrStartBroker,
            Restart,
            Append,
            Append,
            SetConfig,
            SetConfig,
            SetRate,
            ListReplicas,
            Delete,
            Recreate,
            Recreate,
            Grow,
            Move,
            ThrottledMove,
            ThrottledMove,
            Cancel,
        ]
    };
}

pub struct Operator {
    pub world: Arc<World>,
    pub dice: Dice,
}

impl Operator {
    pub fn create_topics(&mut self) {
        for name in TOPICS.map(TopicName::listed) {
            if self.dice.percent(75) {
                self.create(&name);
            }
        }
    }

    /// Ends with every broker running, so that each move can end.
    pub async fn work(&mut self) {
        let pace = self.dice.pick(&[80, 250, 500]);
        let ambush_percent = self.dice.pick(&[0, 50, 100]);
        for _ in 0..self.dice.number(2..=12) {
            let chore = self.dice.pick(&self.world.scenario.chores);
            self.carry_out(chore);
            if self.dice.percent(ambush_percent) {
                self.lie_in_wait().await;
            } else {
                sleep(self.dice.millis(1..=pace)).await;
            }
        }
        self.start_all_brokers();
    }

    /// Returns just after a call has sent something. A change between two of its steps is the one that it may miss.
    async fn lie_in_wait(&mut self) {
        let _ = timeout(LONGEST_AMBUSH, self.world.sending.notified()).await;
        sleep(self.dice.millis(0..=2 * self.world.scenario.latency)).await;
    }

    /// Makes a throttled move take seconds, so that a rerun finds it running.
    pub fn fill_topics(&self) {
        for (at, _) in self.world.truth().partitions() {
            self.make(Change::Append { at, records: 30, timestamp: LATEST_TIMESTAMP as i64 });
        }
    }

    fn start_all_brokers(&self) {
        let truth = self.world.truth();
        for id in self.world.scenario.brokers().into_iter().filter(|id| !truth.is_running(*id)) {
            self.make(Change::StartBroker(id));
        }
    }

    pub fn carry_out(&mut self, chore: Chore) {
        let name = self.world.scenario.topic(&mut self.dice);
        let broker = self.dice.pick(&self.world.scenario.brokers());
        let count = self.world.truth().topics.get(&name).map_or(1, |topic| topic.partitions.len());
        let at = PartitionRef::new(&name, self.dice.number(0..=count - 1) as i32);
        let by_name = Topic::new(name.clone(), None, Vec::new());
        match chore {
            Chore::StopOrStartBroker => self.stop_or_start(broker),
            Chore::Restart => {
                self.stop_or_start(broker);
                self.make(Change::StartBroker(broker));
            }
            Chore::Append => self.append(at),
            Chore::SetConfig => {
                let (key, values) = self.dice.pick(&CONFIGS);
                let value = self.dice.percent(85).then(|| self.dice.pick(values).to_owned());
                self.patch(Resource::Topic(name), Patch::from([(key.to_owned(), value)]));
            }
            Chore::SetRate => self.set_rate(broker),
            Chore::ListReplicas if self.dice.percent(30) => {
                self.patch(Resource::Topic(name), both(THROTTLED_REPLICAS, "*"));
            }
            Chore::ListReplicas => self.list_replicas(&at, [&[broker], &[broker]]),
            Chore::Delete => self.make(Change::Delete(by_name)),
            Chore::Recreate => self.recreate(by_name),
            Chore::Grow => self.make(Change::Grow(Growth { topic: by_name, total: count + 1, assignment: None })),
            Chore::Move | Chore::ThrottledMove => self.start_move(&at, matches!(chore, Chore::ThrottledMove)),
            Chore::Cancel => self.make(Change::Cancel(at)),
        }
    }

    /// One broker always stays, since nothing at all happens without any.
    fn stop_or_start(&self, broker: BrokerId) {
        let truth = self.world.truth();
        if !truth.is_running(broker) {
            self.make(Change::StartBroker(broker));
        } else if truth.running().count() > 1 {
            self.make(Change::StopBroker(broker));
        }
    }

    fn create(&mut self, name: &TopicName) {
        let factor = self.dice.number(1..=3).min(self.world.scenario.brokers().len());
        let layout = Layout::Counts { partitions: Some(self.dice.number(1..=2)), factor: Some(factor) };
        let mut config = Config::new();
        if self.dice.percent(40) {
            let (key, values) = self.dice.pick(&CONFIGS);
            config.insert(key.to_owned(), self.dice.pick(values).to_owned());
        }
        self.create_and_fill(name, layout, config);
    }

    /// Often on the same brokers and with the same config, so that only the id tells the two apart.
    fn recreate(&mut self, topic: Topic) {
        let (name, truth) = (topic.name.clone(), self.world.truth());
        self.make(Change::Delete(topic));
        let Some(old) = truth.topics.get(&name).filter(|_| self.dice.percent(60)) else { return self.create(&name) };
        let assignment = old.partitions.iter().map(|partition| partition.replicas.clone()).collect();
        let mut config = old.config.clone();
        config.retain(|key, _| !THROTTLED_REPLICAS.contains(&key.as_str()));
        self.create_and_fill(&name, Layout::Assigned(Arc::new(assignment)), config);
    }

    fn create_and_fill(&mut self, name: &TopicName, layout: Layout, config: Config) {
        // The controller chooses the id.
        self.make(Change::Create(NewTopic { name: name.clone(), layout, config, id: TopicId(uuid::Uuid::nil()) }));
        let count = self.world.truth().topics.get(name).map_or(0, |topic| topic.partitions.len());
        for partition in 0..count {
            self.append(PartitionRef::new(name, partition as i32));
        }
    }

    fn append(&mut self, at: PartitionRef) {
        let records = self.dice.number(1..=self.world.scenario.most_records) as i64;
        let timestamp = self.dice.number(0..=LATEST_TIMESTAMP) as i64;
        self.make(Change::Append { at, records, timestamp });
    }

    /// In the order of `kafka-reassign-partitions.sh`: the lists, the rates, and then the move.
    fn start_move(&mut self, at: &PartitionRef, is_throttled: bool) {
        let Some(partition) = self.world.truth().partition(at).cloned() else { return };
        let factor = if self.dice.percent(60) { partition.replicas.len() } else { self.dice.number(1..=3) };
        let replicas = self.dice.several(&self.world.scenario.brokers(), factor);
        if is_throttled {
            let added = Vec::from_iter(replicas.iter().copied().filter(|id| !partition.replicas.contains(id)));
            self.list_replicas(at, [&partition.replicas, &added]);
            for broker in [partition.replicas, added].concat() {
                self.set_rate(broker);
            }
        }
        self.make(Change::Move(Move { topic: at.topic.clone(), partition: at.partition, replicas, from: None }));
    }

    fn set_rate(&mut self, broker: BrokerId) {
        let rate = self.dice.pick(&RATES).to_string();
        self.patch(Resource::Broker(broker), both(THROTTLED_RATES, &rate));
    }

    /// Adds these leaders and these followers to the topic's lists of throttled replicas.
    fn list_replicas(&self, at: &PartitionRef, sides: [&[BrokerId]; 2]) {
        let truth = self.world.truth();
        let Some(topic) = truth.topics.get(&at.topic) else { return };
        let mut patch = Patch::new();
        for (key, brokers) in THROTTLED_REPLICAS.into_iter().zip(sides) {
            let stored = topic.config.get(key).into_iter().flat_map(|list| list.split(','));
            let mut entries: Vec<String> = stored.map(str::to_owned).collect();
            for entry in brokers.iter().map(|broker| format!("{}:{broker}", at.partition)) {
                if !entries.contains(&entry) && entries != ["*"] {
                    entries.push(entry);
                }
            }
            patch.insert(key.to_owned(), (!entries.is_empty()).then(|| entries.join(",")));
        }
        self.patch(Resource::Topic(at.topic.clone()), patch);
    }

    fn patch(&self, resource: Resource, patch: Patch) {
        self.make(Change::Patch(ConfigChange::new(resource, Settings::default(), patch)));
    }

    /// A change that the cluster refuses is only recorded.
    fn make(&self, change: Change) {
        let now = self.world.now();
        let _ = self.world.land(Origin { call: None, sent: now, busy_since: now, is_reply_lost: false }, change);
    }
}

fn both(keys: [&str; 2], value: &str) -> Patch {
    keys.into_iter().map(|key| (key.to_owned(), Some(value.to_owned()))).collect()
}
