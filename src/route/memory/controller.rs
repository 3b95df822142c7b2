//! The admin requests that a KRaft controller serves, with its refusals.

use super::configs;
use super::metadata::{PartitionState, TopicState};
use super::state::State;
use crate::brokers::kafka_error::{self, Kafka};
use crate::model::config::{Resource, patched};
use crate::model::error::counted;
use crate::model::moves::{Move, PartitionRef};
use crate::model::spec::RackMode;
use crate::model::topic::Topic;
use crate::model::{Assignment, Attempt, BrokerId, Error, Setback, TopicName};
use crate::placement::kafka::{self, Start};
use crate::placement::{Broker, Brokers};
use crate::route::{ConfigChange, Created, Growth, Layout, Mode, NewTopic, kraft};
use std::sync::Arc;

/// Kafka's own `num.partitions` and `default.replication.factor`.
const DEFAULT_COUNT: usize = 1;

impl State {
    pub fn create(&mut self, topic: &NewTopic, mode: Mode) -> Attempt<Created> {
        let name = &topic.name;
        self.check_name_is_free(name)?;
        configs::check_topic(name, &topic.config)?;
        let assignment = match &topic.layout {
            Layout::Assigned(assignment) => assignment.to_vec(),
            Layout::Counts { partitions, factor } => {
                self.place(name, partitions.unwrap_or(DEFAULT_COUNT), factor.unwrap_or(DEFAULT_COUNT))?
            }
        };
        kraft::check_new_topic(name, 1 + assignment.len() + topic.config.len())?;
        let partitions = self.new_partitions(name, assignment)?;
        let mut created = Created {
            id: None,
            partitions: Some(partitions.len()),
            factor: partitions.first().map(|partition| partition.replicas.len()),
            settings: Some(configs::of_topic(&topic.config)),
        };
        if mode == Mode::Write {
            let id = self.new_id();
            created.id = Some(id);
            self.next_start += partitions.len();
            let topic = TopicState { id, config: topic.config.clone(), partitions };
            self.edit().topics.insert(name.clone(), Arc::new(topic));
        }
        Ok(created)
    }

    fn check_name_is_free(&self, name: &TopicName) -> Attempt<()> {
        if self.metadata.topics.contains_key(name) {
            return Err(refusal(Kafka::TopicAlreadyExists, name, &format!("Topic '{name}' already exists")));
        }
        if !name.can_collide() {
            return Ok(());
        }
        let key = name.collision_key();
        match self.metadata.topics.keys().find(|other| other.len() == name.len() && other.collision_key() == key) {
            Some(other) => Err(refusal(Kafka::InvalidTopicException, name, &format!("It collides with '{other}'"))),
            None => Ok(()),
        }
    }

    /// A stopped broker counts towards the factor, and gets a replica only if the running ones are too few.
    fn place(&self, name: &TopicName, partitions: usize, factor: usize) -> Attempt<Assignment> {
        let registered = self.metadata.brokers.len();
        if factor > registered {
            let words = format!("A replication factor of {factor} is more than the number of brokers, {registered}");
            return Err(refusal(Kafka::InvalidReplicationFactor, name, &words));
        }
        let (mut running, mut stopped) = (Vec::new(), Vec::new());
        for (id, broker) in &self.metadata.brokers {
            if broker.is_running {
                running.push(Broker { id: *id, rack: broker.rack.clone() });
            } else {
                stopped.push(*id);
            }
        }
        let on_running = factor.min(running.len());
        let start = Start { index: self.next_start % running.len(), shift: 0, partition: 0 };
        let mut assignment = kafka::assign(&Brokers::new(running, RackMode::Safe)?, partitions, on_running, start)?;
        for replicas in &mut assignment {
            replicas.extend(&stopped[..factor - on_running]);
        }
        Ok(assignment)
    }

    fn new_partitions(&self, name: &TopicName, assignment: Assignment) -> Attempt<Vec<PartitionState>> {
        let mut partitions = Vec::with_capacity(assignment.len());
        for replicas in assignment {
            self.check_registered(name, &replicas)?;
            let partition = PartitionState::new(replicas, &self.metadata);
            if partition.leader.is_none() {
                let words = format!("All the brokers of a new partition are stopped: {:?}", partition.replicas);
                return Err(refusal(Kafka::InvalidReplicaAssignment, name, &words));
            }
            partitions.push(partition);
        }
        Ok(partitions)
    }

    fn check_registered(&self, name: &TopicName, replicas: &[BrokerId]) -> Attempt<()> {
        match replicas.iter().find(|id| !self.metadata.brokers.contains_key(id)) {
            Some(id) => Err(refusal(Kafka::InvalidReplicaAssignment, name, &format!("Broker {id} is not registered"))),
            None => Ok(()),
        }
    }

    /// By name, as in Kafka: a namesake of `growth.topic` is grown just the same.
    pub fn grow(&mut self, growth: &Growth, mode: Mode) -> Attempt<()> {
        let name = &growth.topic.name;
        let topic = self.metadata.topics.get(name).ok_or_else(|| configs::unknown_topic(name))?;
        let (count, factor) = (topic.partitions.len(), topic.partitions[0].replicas.len());
        if growth.total <= count {
            return Err(refusal(
                Kafka::InvalidPartitions,
                name,
                &format!("It has {} already", counted(count, "partition")),
            ));
        }
        let added = growth.total - count;
        kraft::check_growth(name, added)?;
        let assignment = match &growth.assignment {
            // Another client has grown the topic since the caller looked, which its next look shows.
            Some(assignment) if assignment.len() != added => {
                let words = format!(
                    "It is to grow by {added}, and the assignment has {}",
                    counted(assignment.len(), "partition")
                );
                return Err(Setback::Retry(refusal(Kafka::InvalidReplicaAssignment, name, &words).into_error()));
            }
            Some(assignment) if assignment.iter().any(|replicas| replicas.len() != factor) => {
                let words = format!("Each new partition needs {}", counted(factor, "replica"));
                return Err(refusal(Kafka::InvalidReplicaAssignment, name, &words));
            }
            Some(assignment) => assignment.clone(),
            None => self.place(name, added, factor)?,
        };
        let partitions = self.new_partitions(name, assignment)?;
        if mode == Mode::Write
            && let Some(topic) = self.edit().topic_mut(name)
        {
            topic.partitions.extend(partitions);
            self.next_start += added;
        }
        Ok(())
    }

    /// By id, so a namesake is safe.
    pub fn delete(&mut self, topic: &Topic) -> Attempt<()> {
        let stored = self.metadata.topics.get(&topic.name).map(|stored| stored.id);
        let Some(id) = stored.filter(|id| topic.id.is_none_or(|asked| asked == *id)) else {
            return Err(refusal(Kafka::UnknownTopicId, &topic.name, ""));
        };
        self.edit().topics.remove(&topic.name);
        self.logs.remove_topic(id);
        for group in self.groups.values_mut() {
            group.offsets.retain(|at, _| at.topic != topic.name);
        }
        Ok(())
    }

    /// Like Kafka it has no compare-and-set, and does not look at `change.before`.
    pub fn patch(&mut self, change: &ConfigChange, mode: Mode) -> Attempt<()> {
        match &change.resource {
            Resource::Topic(name) => {
                let topic = self.metadata.topics.get(name).ok_or_else(|| configs::unknown_topic(name))?;
                let config = patched(topic.config.clone(), &change.patch);
                configs::check_topic(name, &config)?;
                if mode == Mode::Write
                    && let Some(topic) = self.edit().topic_mut(name)
                {
                    topic.config = config;
                }
            }
            Resource::Broker(id) => {
                let broker = self.metadata.brokers.get(id).filter(|broker| broker.is_running);
                let config = patched(broker.ok_or_else(|| Error::broker_down(*id))?.config.clone(), &change.patch);
                configs::check_broker(*id, &config)?;
                if mode == Mode::Write {
                    self.edit().brokers.entry(*id).and_modify(|broker| broker.config = config);
                }
            }
        }
        Ok(())
    }

    /// A new target replaces that of a running move. Like Kafka it does not look at `step.from`.
    pub fn start_move(&mut self, step: &Move) -> Attempt<()> {
        let at = step.at();
        self.check_registered(&step.topic, &step.replicas)?;
        let partition = self.partition_to_change(&at)?;
        let adding: Vec<BrokerId> =
            step.replicas.iter().copied().filter(|id| !partition.replicas.contains(id)).collect();
        partition.adding.retain(|id| step.replicas.contains(id));
        partition.adding.extend(&adding);
        partition.removing = partition.replicas.iter().copied().filter(|id| !step.replicas.contains(id)).collect();
        partition.removing.sort_unstable();
        partition.replicas = [&step.replicas[..], &partition.removing].concat();
        partition.finish_move_if_ready();

        let bytes = self.logs.get(self.metadata.topics[&step.topic].id, step.partition).bytes;
        for id in adding {
            self.start_fetch(&at, id, bytes);
        }
        Ok(())
    }

    pub fn cancel_move(&mut self, at: &PartitionRef) -> Attempt<()> {
        let partition = self.partition_to_change(at)?;
        let adding = partition.adding.clone();
        if partition.is_moving() && partition.isr.iter().all(|id| adding.contains(id)) {
            let words = "None of its old replicas is in sync, so going back would need an unclean election";
            return Err(refusal(Kafka::InvalidReplicaAssignment, &at.topic, words));
        }
        partition.end_move(&adding);
        Ok(())
    }

    /// `false` if the preferred replica is not in sync.
    pub fn elect(&mut self, at: &PartitionRef) -> Attempt<bool> {
        let partition = self.partition_to_change(at)?;
        let preferred = partition.replicas.first().copied().filter(|id| partition.isr.contains(id));
        partition.leader = preferred.or(partition.leader);
        Ok(preferred.is_some())
    }

    fn partition_to_change(&mut self, at: &PartitionRef) -> Attempt<&mut PartitionState> {
        self.edit().partition_mut(at).ok_or_else(|| configs::unknown_topic(&at.topic))
    }
}

fn refusal(kafka: Kafka, topic: &TopicName, words: &str) -> Setback {
    kafka_error::setback(kafka, words, &format!("topic '{topic}'")).topic(topic)
}
