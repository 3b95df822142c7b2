//! Reassignments and elections: one znode each, which the controller works off and removes.

use super::manager::ZkContext;
use super::session::{Lifetime, check_size};
use super::{formats, paths, read};
use crate::error;
use crate::model::error::Fault;
use crate::model::moves::{Move, Moving, PartitionRef};
use crate::model::{Attempt, Code, Setback, TopicName};
use crate::route::{Detail, Mode};
use std::collections::HashSet;

pub async fn list(zk: &ZkContext, names: Option<&[TopicName]>) -> Attempt<Vec<Moving>> {
    let names = match names {
        Some(names) => names.to_vec(),
        None => read::names(&zk.session).await?,
    };
    let mut moving = Vec::new();
    for topic in read::topics(zk, &names, Detail::Layout).await? {
        match topic {
            Ok(Some(topic)) => {
                moving.extend(topic.partitions.into_iter().filter_map(|partition| Some(*partition.moving?)));
            }
            Ok(None) => {}
            // The controller cannot move a topic whose znode is damaged.
            Err(setback) if setback.has_code(Code::ClusterError) => {}
            Err(setback) => return Err(setback),
        }
    }
    Ok(moving)
}

/// The moves go into one znode, so they start together or not at all.
pub async fn start(zk: &ZkContext, moves: &[Move], mode: Mode) -> Attempt<()> {
    let data = formats::reassignment(moves);
    check_size(paths::REASSIGNMENT, &data)?;
    let acl = zk.session.acl_under(paths::ADMIN).await?;
    if mode == Mode::Validate {
        return refuse_if_busy(zk, moves).await;
    }
    if zk.session.create(paths::REASSIGNMENT, data, &acl, Lifetime::Persistent).await? {
        return Ok(());
    }
    refuse_if_busy(zk, moves).await?;
    // Someone has just asked for some of the same moves. The caller's next look shows what is left to start.
    Err(Setback::not_yet(format!("The controller has not removed {} yet.", paths::REASSIGNMENT)))
}

/// Fails if a move has been requested that is not among `ours`.
async fn refuse_if_busy(zk: &ZkContext, ours: &[Move]) -> Attempt<()> {
    let ours: HashSet<_> = ours.iter().map(|step| (step.at(), &step.replicas)).collect();
    let requested = read::requested_moves(&zk.session).await?;
    let Some(other) = requested.iter().find(|step| !ours.contains(&(step.at(), &step.replicas))) else {
        return Ok(());
    };
    let error = error!(
        ReassignmentInProgress,
        "ZooKeeper takes one reassignment at a time, and {} is being moved. Wait for it.",
        other.at()
    );
    Err(error.topic(&other.topic).fault(Fault::Busy).into())
}

pub async fn elect(zk: &ZkContext, partitions: &[PartitionRef]) -> Attempt<()> {
    let acl = zk.session.acl_under(paths::ADMIN).await?;
    if zk.session.create(paths::ELECTION, formats::election(partitions), &acl, Lifetime::Persistent).await? {
        return Ok(());
    }
    Err(Setback::not_yet(format!("Another election is running: {} exists.", paths::ELECTION)))
}
