//! What the controller records, and what each broker has a copy of.

use super::configs;
use crate::model::config::Config;
use crate::model::moves::{Moving, PartitionRef};
use crate::model::topic::{Partition, Topic};
use crate::model::{BrokerId, TopicId, TopicName};
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metadata {
    /// Stopped brokers stay registered.
    pub brokers: BTreeMap<BrokerId, BrokerState>,
    /// Shared between copies, so that a change copies only the topic that it touches.
    pub topics: BTreeMap<TopicName, Arc<TopicState>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BrokerState {
    pub rack: Option<String>,
    pub is_running: bool,
    pub config: Config,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TopicState {
    pub id: TopicId,
    pub config: Config,
    pub partitions: Vec<PartitionState>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PartitionState {
    /// During a move, the target and then `removing`.
    pub replicas: Vec<BrokerId>,
    pub isr: Vec<BrokerId>,
    pub leader: Option<BrokerId>,
    pub adding: Vec<BrokerId>,
    pub removing: Vec<BrokerId>,
    /// Replicas that stopped when too few were in sync for new records, and so still have them all (KIP-966).
    pub eligible: Vec<BrokerId>,
    /// Who led last, while nobody does.
    pub last_leader: Option<BrokerId>,
}

impl Metadata {
    pub fn is_running(&self, id: BrokerId) -> bool {
        self.brokers.get(&id).is_some_and(|broker| broker.is_running)
    }

    pub fn running(&self) -> impl Iterator<Item = BrokerId> {
        self.brokers.iter().filter(|(_, broker)| broker.is_running).map(|(id, _)| *id)
    }

    pub fn partition(&self, at: &PartitionRef) -> Option<&PartitionState> {
        self.topics.get(&at.topic)?.partitions.get(usize::try_from(at.partition).ok()?)
    }

    pub(super) fn topic_mut(&mut self, name: &TopicName) -> Option<&mut TopicState> {
        self.topics.get_mut(name).map(Arc::make_mut)
    }

    pub(super) fn partition_mut(&mut self, at: &PartitionRef) -> Option<&mut PartitionState> {
        self.topic_mut(&at.topic)?.partitions.get_mut(usize::try_from(at.partition).ok()?)
    }

    pub fn partitions(&self) -> impl Iterator<Item = (PartitionRef, &PartitionState)> {
        self.topics.iter().flat_map(|(name, topic)| {
            (0..).zip(&topic.partitions).map(move |(id, partition)| (PartitionRef::new(name, id), partition))
        })
    }

    /// How many replicas have to be in sync for `acks=all`. Kafka 4 asks for no more than there are.
    pub fn required_in_sync(&self, at: &PartitionRef) -> usize {
        let (Some(topic), Some(partition)) = (self.topics.get(&at.topic), self.partition(at)) else { return 1 };
        configs::min_isr(&topic.config).min(partition.replicas.len())
    }

    /// The topic as a Metadata reply shows it.
    pub(super) fn describe(&self, name: &TopicName) -> Option<Topic> {
        let topic = self.topics.get(name)?;
        let mut partitions = Vec::with_capacity(topic.partitions.len());
        for (id, partition) in (0..).zip(&topic.partitions) {
            partitions.push(Partition {
                id,
                leader: partition.leader,
                replicas: partition.replicas.clone(),
                isr: partition.isr.clone(),
                offline_replicas: partition.replicas.iter().copied().filter(|id| !self.is_running(*id)).collect(),
                ..Partition::default()
            });
        }
        Some(Topic::new(name.clone(), Some(topic.id), partitions))
    }

    pub(super) fn moves(&self) -> impl Iterator<Item = Moving> {
        self.partitions().filter(|(_, partition)| partition.is_moving()).map(|(at, partition)| {
            Moving::new(at, &partition.replicas, partition.adding.clone(), partition.removing.clone())
        })
    }
}

impl PartitionState {
    /// A replica on a stopped broker starts out of sync.
    pub(super) fn new(replicas: Vec<BrokerId>, metadata: &Metadata) -> Self {
        let isr: Vec<BrokerId> = replicas.iter().copied().filter(|id| metadata.is_running(*id)).collect();
        Self { leader: isr.first().copied(), isr, replicas, ..Self::default() }
    }

    pub fn is_moving(&self) -> bool {
        !self.adding.is_empty() || !self.removing.is_empty()
    }

    /// Keeps the leader if it is still in sync, and otherwise takes the first replica that is.
    pub(super) fn keep_or_choose_leader(&mut self) {
        if self.leader.is_some_and(|leader| self.isr.contains(&leader)) {
            return;
        }
        let next = self.replicas.iter().copied().find(|id| self.isr.contains(id));
        self.last_leader = if next.is_none() { self.leader.or(self.last_leader) } else { None };
        self.leader = next;
    }

    /// Ends a move whose new replicas are in sync, if that leaves the partition a leader. Kafka ends one that lowers
    /// the factor only when all the replicas that stay are in sync.
    pub(super) fn finish_move_if_ready(&mut self) {
        let awaited = if self.adding.len() < self.removing.len() { &self.replicas } else { &self.adding };
        let has_caught_up = awaited.iter().all(|id| self.isr.contains(id) || self.removing.contains(id));
        if self.is_moving() && has_caught_up && self.isr.iter().any(|id| !self.removing.contains(id)) {
            let leaving = self.removing.clone();
            self.end_move(&leaving);
        }
    }

    pub(super) fn end_move(&mut self, leaving: &[BrokerId]) {
        for list in [&mut self.replicas, &mut self.isr, &mut self.eligible] {
            list.retain(|id| !leaving.contains(id));
        }
        self.adding.clear();
        self.removing.clear();
        self.keep_or_choose_leader();
    }
}
