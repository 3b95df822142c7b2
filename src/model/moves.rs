//! Moving a partition's replicas.

use super::input::{Fields, Input};
use super::spec::read_replicas;
use super::{BrokerId, Result, TopicName};
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct PartitionRef {
    pub topic: TopicName,
    pub partition: i32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Move {
    pub topic: TopicName,
    pub partition: i32,
    pub replicas: Vec<BrokerId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Vec<BrokerId>>,
}

/// A move that is under way. `replicas` is its target; the two lists are unknown before Kafka 2.4.
#[derive(Clone, Debug, Serialize)]
pub struct Moving {
    pub topic: TopicName,
    pub partition: i32,
    pub replicas: Vec<BrokerId>,
    pub adding: Option<Vec<BrokerId>>,
    pub removing: Option<Vec<BrokerId>>,
}

impl PartitionRef {
    pub fn new(topic: &TopicName, partition: i32) -> Self {
        Self { topic: topic.clone(), partition }
    }
}

impl std::fmt::Display for PartitionRef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}-{}", self.topic, self.partition)
    }
}

impl Move {
    /// Takes what `planRebalance`, `listReassignments` and `reassign` return too, so that their results can be passed back.
    pub fn read(input: Input) -> Result<Self> {
        let known = ["topic", "partition", "replicas", "from", "status", "adding", "removing", "dryRun", "bytes"];
        Self::from_fields(Input::new(input.value, "a move").fields(&known)?)
    }

    pub fn from_fields(fields: Fields) -> Result<Self> {
        Ok(Self {
            topic: fields.required("topic", TopicName::read)?,
            partition: fields.required("partition", Input::index)?,
            replicas: fields.required("replicas", read_replicas)?,
            from: fields.optional("from", read_replicas)?,
        })
    }

    pub fn at(&self) -> PartitionRef {
        PartitionRef::new(&self.topic, self.partition)
    }

    /// Whether it is known to take the partition to other brokers, and not just to reorder those that it has.
    pub fn changes_brokers(&self) -> bool {
        self.from.as_ref().is_some_and(|from| !same_brokers(from, &self.replicas))
    }

    /// The brokers that get a copy.
    pub fn added(&self) -> impl Iterator<Item = BrokerId> {
        self.replicas.iter().copied().filter(|id| !self.from.iter().flatten().any(|old| old == id))
    }

    pub fn copies(&self) -> bool {
        self.added().next().is_some()
    }

    /// The brokers that drop their replica.
    pub fn removed(&self) -> impl Iterator<Item = BrokerId> {
        self.from.iter().flatten().copied().filter(|id| !self.replicas.contains(id))
    }
}

impl Moving {
    /// From Kafka's own form, in which `all` holds both the old and the new replicas.
    pub fn new(at: PartitionRef, all: &[BrokerId], adding: Vec<BrokerId>, removing: Vec<BrokerId>) -> Self {
        let replicas = all.iter().copied().filter(|id| !removing.contains(id)).collect();
        Self { topic: at.topic, partition: at.partition, replicas, adding: Some(adding), removing: Some(removing) }
    }

    pub fn at(&self) -> PartitionRef {
        PartitionRef::new(&self.topic, self.partition)
    }

    /// The brokers that the partition was on, as far as the two lists tell.
    pub fn origin(&self) -> Vec<BrokerId> {
        let is_added = |id: &&BrokerId| self.adding.iter().flatten().any(|added| added == *id);
        self.replicas.iter().filter(|id| !is_added(id)).chain(self.removing.iter().flatten()).copied().collect()
    }

    /// Whether it takes the same partition to other brokers.
    pub fn is_elsewhere_than(&self, step: &Move) -> bool {
        self.topic == step.topic && self.partition == step.partition && self.replicas != step.replicas
    }
}

/// Whether two lists of replicas differ in their order at most.
pub fn same_brokers(a: &[BrokerId], b: &[BrokerId]) -> bool {
    a.len() == b.len() && a.iter().all(|id| b.contains(id))
}
