//! Plans the moves that empty some brokers and even out the rest.
//!
//! In order: replicas leave the drained brokers, partitions spread over as many racks as they can, replica counts or
//! bytes are balanced, and last the preferred leaders, which only reorders lists and copies no data.

mod balancer;
mod bytes;
mod counts;
mod layout;

use super::{Brokers, ClusterModel};
use crate::error;
use crate::model::error::counted;
use crate::model::moves::{Move, PartitionRef};
use crate::model::topic::{Partition, Topic};
use crate::model::{BrokerId, Error, Result, TopicName};
use layout::Layout;

/// What is evened out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    Count,
    Bytes,
}

pub struct Rebalance {
    pub moves: Vec<Move>,
    /// Why some brokers will not be near an even share, with a sentence or two for each cause.
    pub obstacles: Vec<String>,
}

/// `model` has the live brokers that stay, and counts all `topics`. Only those that `may_move` are moved.
pub fn plan(
    model: ClusterModel,
    topics: &[Topic],
    drain: &[BrokerId],
    may_move: impl Fn(&TopicName) -> bool,
    by: Measure,
) -> Result<Rebalance> {
    let mut layout = Layout::new(model);
    for (name, partition) in partitions(topics) {
        let is_movable = may_move(name) && can_move(&layout.model.brokers, name, partition, drain)?;
        if is_movable && by == Measure::Bytes {
            require_size_if_drained(name, partition, drain)?;
        }
        layout.push(partition, is_movable && (by == Measure::Count || partition.size().is_some()));
    }

    let obstacles = match by {
        Measure::Count => {
            counts::balance_replicas(&mut layout, drain);
            counts::obstacles(&layout)
        }
        Measure::Bytes => {
            layout = bytes::balance(layout, drain);
            let name_of = |row| partitions(topics).nth(row).map(|(name, found)| PartitionRef::new(name, found.id));
            bytes::obstacles(&layout, name_of)
        }
    };
    counts::balance_leaders(&mut layout);

    let mut moves = Vec::new();
    for (row, (name, partition)) in partitions(topics).enumerate() {
        let replicas = layout.replicas_of(row);
        if replicas != partition.target() {
            let from = Some(partition.replicas.clone());
            moves.push(Move { topic: name.clone(), partition: partition.id, replicas, from });
        }
    }
    Ok(Rebalance { moves, obstacles })
}

fn partitions(topics: &[Topic]) -> impl Iterator<Item = (&TopicName, &Partition)> {
    topics.iter().flat_map(|topic| topic.partitions.iter().map(|partition| (&topic.name, partition)))
}

/// A move ends only when all its target replicas are in sync, so a partition with a replica on a broker that is down
/// and not drained stays put. An error says why a partition that has to move cannot.
fn can_move(brokers: &Brokers, name: &TopicName, partition: &Partition, drain: &[BrokerId]) -> Result<bool> {
    let at = PartitionRef::new(name, partition.id);
    let replicas = partition.target();
    let stranded = replicas.iter().find(|id| brokers.position(**id).is_none() && !drain.contains(id));
    let Some(drained) = replicas.iter().find(|id| drain.contains(id)) else {
        return Ok(partition.moving.is_none() && partition.leader.is_some() && stranded.is_none());
    };
    let obstacle = if partition.moving.is_some() {
        Error::being_moved(at, replicas)
    } else if partition.leader.is_none() {
        Error::nothing_to_copy_from(at, replicas)
    } else if replicas.len() > brokers.count() {
        error!(
            InvalidReplicationFactor,
            "{at} has {}, and only {} would remain. Add a broker, or lower the replication factor.",
            counted(replicas.len(), "replica"),
            counted(brokers.count(), "broker")
        )
    } else if let Some(down) = stranded {
        error!(InvalidAssignment, "{at} also has a replica on broker {down}, which is down. Start it, or drain it too.")
    } else {
        return Ok(true);
    };
    Err(obstacle.topic(name).prefixed(format!("Broker {drained} cannot be drained: ")))
}

/// Any other partition of unknown size just stays where it is.
fn require_size_if_drained(name: &TopicName, partition: &Partition, drain: &[BrokerId]) -> Result<()> {
    match partition.replicas.iter().find(|id| drain.contains(id)) {
        Some(drained) if partition.size().is_none() => Err(error!(
            ClusterError,
            "Broker {drained} cannot be drained by bytes: no broker shows the size of {name}-{}. Plan again in a moment.",
            partition.id
        )
        .topic(name)),
        _ => Ok(()),
    }
}
