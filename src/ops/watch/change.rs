//! From two states of a topic to the events between them. It makes no request.

use crate::model::BrokerId;
use crate::model::moves::{Moving, PartitionRef, same_brokers};
use crate::model::topic::{Partition, Topic};
use serde::Serialize;

#[derive(Serialize)]
pub struct Event {
    #[serde(rename = "type")]
    kind: EventKind,
    topic: Topic,
    #[serde(skip_serializing_if = "Option::is_none")]
    previous: Option<Topic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum EventKind {
    Existing,
    Created,
    Deleted,
    PartitionsAdded,
    ConfigChanged,
    HealthChanged,
}

/// What is wrong with a partition.
#[derive(PartialEq, Eq)]
struct Ailment {
    partition: i32,
    has_leader: bool,
    missing_replicas: usize,
}

impl Event {
    pub fn new(kind: EventKind, topic: Topic) -> Self {
        Self { kind, topic, previous: None }
    }
}

pub fn events(before: Option<Topic>, now: Option<Topic>) -> Vec<Event> {
    match (before, now) {
        (Some(before), Some(now)) if !is_namesake(&before, &now) => {
            let changes = [
                (EventKind::PartitionsAdded, now.partitions.len() > before.partitions.len()),
                // A config that has become unreadable, or readable, has not changed for that.
                (
                    EventKind::ConfigChanged,
                    before.config.as_ref().zip(now.config.as_ref()).is_some_and(|(a, b)| a != b),
                ),
                (EventKind::HealthChanged, ailments(&before) != ailments(&now)),
            ];
            let kinds = changes.into_iter().filter_map(|(kind, has_changed)| has_changed.then_some(kind));
            kinds.map(|kind| Event { kind, topic: now.clone(), previous: Some(before.clone()) }).collect()
        }
        (before, now) => {
            let deleted = before.map(|topic| Event::new(EventKind::Deleted, topic));
            deleted.into_iter().chain(now.map(|topic| Event::new(EventKind::Created, topic))).collect()
        }
    }
}

/// Without ids, only having fewer partitions gives a namesake away.
pub fn is_namesake(before: &Topic, now: &Topic) -> bool {
    before.expect_same(now).is_err()
        || (before.incarnation().is_none() && now.partitions.len() < before.partitions.len())
}

/// Leaves out the config, and which replica leads.
pub fn has_same_state(a: Option<&Topic>, b: Option<&Topic>) -> bool {
    let (Some(a), Some(b)) = (a, b) else { return a.is_none() && b.is_none() };
    a.incarnation() == b.incarnation()
        && a.partitions.len() == b.partitions.len()
        && a.partitions.iter().zip(&b.partitions).all(|(a, b)| is_same_partition(a, b))
}

fn is_same_partition(a: &Partition, b: &Partition) -> bool {
    a.leader.is_some() == b.leader.is_some()
        && same_brokers(&a.replicas, &b.replicas)
        && same_brokers(&a.isr, &b.isr)
        && same_brokers(&a.offline_replicas, &b.offline_replicas)
}

/// A broker does not show moves, and by the time that the controller is asked one may have ended. But a replica that
/// has not been in sync since it appeared is being added.
pub fn infer_moves(before: &Topic, now: &mut Topic) {
    if is_namesake(before, now) {
        return;
    }
    let mut moves = Vec::new();
    for (old, new) in before.partitions.iter().zip(&now.partitions) {
        let origin = old.origin();
        // One that is first seen offline may have joined and then stopped.
        let was_seen_running = |id| old.replicas.contains(id) || !new.offline_replicas.contains(id);
        let is_joining = |id| !origin.contains(id) && !new.isr.contains(id) && was_seen_running(id);
        let adding: Vec<BrokerId> = new.replicas.iter().filter(|id| is_joining(*id)).copied().collect();
        if !adding.is_empty() {
            moves.push(Moving::new(PartitionRef::new(&now.name, new.id), &new.replicas, adding, Vec::new()));
        }
    }
    for moving in moves {
        now.set_moving(moving);
    }
}

fn ailments(topic: &Topic) -> Vec<Ailment> {
    let ailment = |partition: &Partition| {
        let missing_replicas = partition.due_in_sync().saturating_sub(partition.in_sync().count());
        let has_leader = partition.leader.is_some();
        (!has_leader || missing_replicas > 0).then_some(Ailment {
            partition: partition.id,
            has_leader,
            missing_replicas,
        })
    };
    topic.partitions.iter().filter_map(ailment).collect()
}

#[cfg(test)]
mod tests {
    use super::EventKind::*;
    use super::*;
    use crate::ops::fixtures::{id, topic};

    fn kinds(before: &Topic, now: &mut Topic) -> Vec<EventKind> {
        infer_moves(before, now);
        events(Some(before.clone()), Some(now.clone())).iter().map(|event| event.kind).collect()
    }

    fn with_isr(replicas: &[BrokerId], isr: &[BrokerId]) -> Topic {
        let mut topic = topic(id(1), &[replicas]);
        topic.partitions[0].isr = isr.to_vec();
        topic
    }

    #[test]
    fn a_namesake_is_told_by_its_id_or_else_by_fewer_partitions() {
        assert_eq!(kinds(&topic(id(1), &[&[1]]), &mut topic(id(2), &[&[1]])), [Deleted, Created]);
        assert_eq!(kinds(&topic(None, &[&[1], &[2]]), &mut topic(None, &[&[1]])), [Deleted, Created]);
        assert_eq!(kinds(&topic(None, &[&[1]]), &mut topic(None, &[&[1], &[2]])), [PartitionsAdded]);
        assert_eq!(kinds(&topic(None, &[&[1]]), &mut topic(id(1), &[&[1]])), []);
    }

    #[test]
    fn the_last_step_of_a_move_in_zookeeper_changes_no_health() {
        for (origin, target) in [(&[1][..], &[2, 3][..]), (&[1, 2, 3], &[3])] {
            let without = |list: &[BrokerId], others: &[BrokerId]| {
                list.iter().copied().filter(|id| !others.contains(id)).collect::<Vec<_>>()
            };
            let all = [target, &without(origin, target)].concat();
            let mut ending = with_isr(&all, target);
            ending.set_moving(Moving::new(
                PartitionRef::new(&ending.name, 0),
                &all,
                without(target, origin),
                without(origin, target),
            ));
            assert!(events(Some(with_isr(origin, origin)), Some(ending)).is_empty());
        }
    }

    #[test]
    fn a_move_changes_no_health_and_hides_no_change_of_it() {
        let mut moving = with_isr(&[1, 2, 3], &[1, 2]);
        assert_eq!(kinds(&with_isr(&[1, 2], &[1, 2]), &mut moving), []);
        assert_eq!(moving.replication_factor, 2);
        assert_eq!(kinds(&moving, &mut with_isr(&[1, 3], &[1, 3])), []);
        assert_eq!(kinds(&moving, &mut with_isr(&[1, 2, 3], &[1])), [HealthChanged]);

        let mut target_down = with_isr(&[1, 2, 3], &[1, 2]);
        target_down.partitions[0].offline_replicas = vec![3];
        assert_eq!(kinds(&moving, &mut target_down), []);
        assert_eq!(kinds(&target_down, &mut with_isr(&[1, 2, 3], &[1, 2])), []);
    }
}
