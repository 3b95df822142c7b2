//! What is wrong with one partition, and whose fault that is. It makes no request.

use super::probe::{BrokerState, BrokerStates};
use crate::model::moves::PartitionRef;
use crate::model::topic::{Partition, Topic};
use crate::model::{BrokerId, TopicName};
use crate::plan::min_isr::{MinIsrRule, Replication};

/// What a topic's partitions are measured against.
#[derive(Clone, Copy)]
pub struct Expected {
    pub min_isr: usize,
    pub observers: usize,
}

/// In the order in which they are reported.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// The cluster knows that it is gone.
    Down(BrokerId),
    Refuses(BrokerId),
    Silent(BrokerId),
    FailedDirectory(BrokerId),
    DoesNotServe(BrokerId),
    NoLeader,
    Damaged(TopicName),
    MinIsrAboveFactor,
    /// The replicas that a move adds count towards a capped minimum before they are in sync.
    Move,
    Behind(BrokerId),
}

/// The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Unavailable,
    RefusesWrites,
    UnderReplicated,
}

/// A partition with several causes has one for each.
#[derive(Debug)]
pub struct Finding {
    /// `None` for a topic whose partitions cannot be read.
    pub at: Option<PartitionRef>,
    pub cause: Cause,
    pub effect: Effect,
}

impl Cause {
    /// A healthy cluster shows these for a moment: at a new topic, a change of leader, or a connection that was closed.
    pub fn may_be_momentary(&self) -> bool {
        matches!(self, Self::Refuses(_) | Self::DoesNotServe(_) | Self::NoLeader)
    }

    /// Whether each partition that it leaves with a leader is short of a replica.
    pub fn takes_a_replica(&self) -> bool {
        self.is_outage() || matches!(self, Self::FailedDirectory(_) | Self::Behind(_))
    }

    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Down(_) | Self::Refuses(_) | Self::Silent(_))
    }
}

pub fn of_topic(topic: &Topic, expected: Expected, brokers: &BrokerStates) -> Vec<Finding> {
    if topic.partitions.is_empty() {
        return vec![Finding { at: None, cause: Cause::Damaged(topic.name.clone()), effect: Effect::Unavailable }];
    }
    let mut findings = Vec::new();
    for partition in &topic.partitions {
        let at = PartitionRef::new(&topic.name, partition.id);
        for (cause, effect) in of_partition(&at, partition, expected, brokers) {
            findings.push(Finding { at: Some(at.clone()), cause, effect });
        }
    }
    findings
}

fn of_partition(
    at: &PartitionRef,
    partition: &Partition,
    Expected { min_isr, observers }: Expected,
    brokers: &BrokerStates,
) -> Vec<(Cause, Effect)> {
    let working = partition.replicas.iter().filter(|id| fault_of(**id, partition, brokers).is_none()).count();
    let mut faults: Vec<Cause> =
        partition.origin().into_iter().filter_map(|id| fault_of(id, partition, brokers)).collect();
    // Enough are in sync. The others are observers, which nothing tells from the rest, or a move has replaced them.
    if working >= partition.due_in_sync().saturating_sub(observers).max(1) {
        faults.clear();
    }
    let each = |causes: Vec<Cause>, effect| Vec::from_iter(causes.into_iter().map(|cause| (cause, effect)));

    let rule = match partition.leader.map(|leader| (leader, brokers.get(&leader))) {
        None => {
            faults.retain(|cause| !matches!(cause, Cause::Behind(_)));
            return each(or_else(faults, Cause::NoLeader), Effect::Unavailable);
        }
        Some((id, Some(BrokerState::Silent))) => return vec![(Cause::Silent(id), Effect::Unavailable)],
        Some((id, Some(BrokerState::Refuses))) => return vec![(Cause::Refuses(id), Effect::Unavailable)],
        Some((id, Some(BrokerState::Answers { unserved, .. }))) if unserved.contains(at) => {
            return vec![(Cause::DoesNotServe(id), Effect::Unavailable)];
        }
        Some((_, Some(BrokerState::Answers { rule, .. }))) => *rule,
        // What this rule refuses, every release does.
        Some((_, Some(BrokerState::Unknown) | None)) => MinIsrRule::Capped,
    };
    let replicas = partition.replicas.len();
    if (Replication { replicas, in_sync: working }).takes_writes(min_isr, rule) {
        each(faults, Effect::UnderReplicated)
    } else if Replication::whole(replicas).takes_writes(min_isr, rule) {
        each(or_else(faults, Cause::Move), Effect::RefusesWrites)
    } else {
        [vec![(Cause::MinIsrAboveFactor, Effect::RefusesWrites)], each(faults, Effect::UnderReplicated)].concat()
    }
}

/// Why this replica is of no use, if it is not. One on a silent broker is in `isr` for a while yet, and stalls `acks=all`.
fn fault_of(id: BrokerId, partition: &Partition, brokers: &BrokerStates) -> Option<Cause> {
    let is_offline = partition.offline_replicas.contains(&id);
    match brokers.get(&id) {
        Some(BrokerState::Silent) => Some(Cause::Silent(id)),
        Some(BrokerState::Refuses) => Some(Cause::Refuses(id)),
        Some(BrokerState::Answers { .. }) if is_offline => Some(Cause::FailedDirectory(id)),
        _ if is_offline => Some(Cause::Down(id)),
        _ => (!partition.isr.contains(&id)).then_some(Cause::Behind(id)),
    }
}

fn or_else(causes: Vec<Cause>, fallback: Cause) -> Vec<Cause> {
    if causes.is_empty() { vec![fallback] } else { causes }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::moves::Moving;
    use crate::ops::fixtures::name;
    use Cause::*;
    use Effect::*;
    use MinIsrRule::{Capped, Literal};

    /// Broker 1 answers, 2 is behind, 3 is down, 4 is frozen, and 5 has lost a directory.
    fn diagnose(replicas: &[BrokerId], adding: &[BrokerId], min_isr: usize, rule: MinIsrRule) -> Vec<(Cause, Effect)> {
        let at = PartitionRef::new(&name(), 0);
        let among = |ids: &[BrokerId]| Vec::from_iter(replicas.iter().copied().filter(|id| ids.contains(id)));
        let moving = (!adding.is_empty()).then(|| Moving::new(at.clone(), replicas, adding.to_vec(), Vec::new()));
        let partition = Partition {
            leader: among(&[1, 4]).first().copied(),
            replicas: replicas.to_vec(),
            isr: among(&[1, 4]),
            offline_replicas: among(&[3, 5]),
            moving: moving.map(Box::new),
            ..Partition::default()
        };
        let mut brokers = BrokerStates::from([(4, BrokerState::Silent)]);
        brokers.extend([1, 2, 5].map(|id| (id, BrokerState::Answers { rule, unserved: Default::default() })));
        of_partition(&at, &partition, Expected { min_isr, observers: 0 }, &brokers)
    }

    #[test]
    fn each_missing_replica_is_a_cause() {
        let found = diagnose(&[1, 2, 3, 4, 5], &[], 1, Capped);
        assert_eq!(found, [Behind(2), Down(3), Silent(4), FailedDirectory(5)].map(|cause| (cause, UnderReplicated)));
        assert_eq!(diagnose(&[1, 3], &[], 2, Capped), [(Down(3), RefusesWrites)]);
    }

    #[test]
    fn a_partition_without_a_leader_blames_no_replica_that_is_only_behind() {
        assert_eq!(diagnose(&[3, 2], &[], 1, Capped), [(Down(3), Unavailable)]);
        assert_eq!(diagnose(&[2], &[], 1, Capped), [(NoLeader, Unavailable)]);
        assert_eq!(diagnose(&[4, 1], &[], 1, Capped), [(Silent(4), Unavailable)]);
    }

    #[test]
    fn a_minimum_above_the_factor_goes_by_the_release() {
        assert_eq!(diagnose(&[1], &[], 2, Capped), []);
        assert_eq!(diagnose(&[1], &[], 2, Literal), [(MinIsrAboveFactor, RefusesWrites)]);
        assert_eq!(
            diagnose(&[1, 3], &[], 3, Literal),
            [(MinIsrAboveFactor, RefusesWrites), (Down(3), UnderReplicated)]
        );
    }

    #[test]
    fn a_replica_that_is_being_added_matters_only_where_it_stops_writes() {
        assert_eq!(diagnose(&[1, 2], &[2], 1, Capped), []);
        assert_eq!(diagnose(&[1, 2], &[2], 2, Capped), [(Move, RefusesWrites)]);
    }
}
