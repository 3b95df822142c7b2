//! Whether a move can start, is running, or is done. No I/O.

use crate::model::error::Fault;
use crate::model::moves::{Move, same_brokers};
use crate::model::topic::{Cluster, Partition, Topic};
use crate::model::{BrokerId, Error, Result, TopicName};
use crate::route::{Capabilities, Server};
use crate::{bail, error};
use std::collections::{BTreeMap, BTreeSet};

/// With their running moves marked.
pub type Topics = BTreeMap<TopicName, Topic>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Nothing,
    /// It is under way already, perhaps from a run that crashed.
    Wait,
    Start,
}

pub fn by_name(topics: Vec<Topic>) -> Topics {
    topics.into_iter().map(|topic| (topic.name.clone(), topic)).collect()
}

/// Sorted, and each once.
pub fn topics_of(moves: &[Move]) -> Vec<TopicName> {
    moves.iter().map(|step| step.topic.clone()).collect::<BTreeSet<_>>().into_iter().collect()
}

pub fn find_topic<'t>(topics: &'t Topics, name: &TopicName) -> Result<&'t Topic> {
    topics.get(name).filter(|topic| !topic.marked_for_deletion).ok_or_else(|| Error::not_found(name))
}

pub fn find_partition<'t>(topics: &'t Topics, step: &Move) -> Result<&'t Partition> {
    let topic = find_topic(topics, &step.topic)?;
    topic.partition(step.partition).ok_or_else(|| {
        error!(InvalidPartitions, "There is no partition {}: the topic has {}.", step.at(), topic.partitions.len())
            .topic(&step.topic)
    })
}

/// What a move still needs.
pub fn assess(step: &Move, topics: &Topics, cluster: &Cluster, capabilities: Capabilities) -> Result<Need> {
    let partition = find_partition(topics, step)?;
    // Kafka keeps the order in which a move names its brokers, so there another order is another client's change.
    let any_order_will_do =
        !capabilities.orders_replicas || (capabilities.server == Server::Other && step.changes_brokers());
    let is_target = |replicas: &[BrokerId]| {
        replicas == step.replicas || (any_order_will_do && same_brokers(replicas, &step.replicas))
    };
    let need = match &partition.moving {
        Some(moving) if is_target(&moving.replicas) => Ok(Need::Wait),
        Some(moving) => Err(Error::being_moved(step.at(), &moving.replicas)),
        None if is_target(&partition.replicas) => Ok(Need::Nothing),
        None => check_startable(step, partition, cluster, capabilities).map(|()| Need::Start),
    };
    need.map_err(|error| error.topic(&step.topic))
}

fn check_startable(step: &Move, partition: &Partition, cluster: &Cluster, capabilities: Capabilities) -> Result<()> {
    let (at, now) = (step.at(), &partition.replicas);
    let is_as_planned = |from: &[BrokerId]| from == now || (!capabilities.orders_replicas && same_brokers(from, now));
    if let Some(from) = step.from.as_ref().filter(|from| !is_as_planned(from)) {
        let error = error!(StalePlan, "{at} was on {from:?} when this was planned, and is on {now:?} now. Plan again.");
        return Err(error.fault(Fault::Overtaken));
    }
    if let Some(down) = step.replicas.iter().find(|id| !cluster.is_live(**id)) {
        bail!(
            InvalidAssignment,
            "The move of {at} names broker {down}, which is not up, so it would never end. Start that broker first, or \
             choose others."
        );
    }
    if partition.leader.is_none() {
        return Err(Error::nothing_to_copy_from(at, now));
    }
    // A new replica takes the place of one that is dropped, since a move ends only when the new ones are in sync.
    let added = step.replicas.iter().filter(|id| !now.contains(id)).count();
    let dropped = partition.in_sync().filter(|id| !step.replicas.contains(id)).nth(added);
    let lagging = step.replicas.iter().find(|id| now.contains(id) && !partition.isr.contains(id));
    if let (Some(dropped), Some(lagging)) = (dropped, lagging) {
        bail!(
            InvalidAssignment,
            "The move of {at} drops broker {dropped}, which is in sync, and keeps broker {lagging}, which is not. \
             Keep the one that is in sync, or wait."
        );
    }
    Ok(())
}
