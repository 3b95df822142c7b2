//! Reassignments and elections: one znode each, which the controller works off and removes.

use super::manager::ZkContext;
use super::session::{Lifetime, check_size};
use super::{formats, paths};
use crate::error;
use crate::model::error::Fault;
use crate::model::moves::{Move, Moving, PartitionRef};
use crate::model::{Attempt, Code, Setback, TopicName};
use crate::route::Detail;
use std::collections::HashSet;

impl ZkContext {
    pub async fn moving(&self, names: Option<&[TopicName]>) -> Attempt<Vec<Moving>> {
        let names = match names {
            Some(names) => names.to_vec(),
            None => self.names().await?,
        };
        let mut moving = Vec::new();
        for topic in self.topics(&names, Detail::Layout).await? {
            match topic {
                // The controller cannot move a topic whose znode is damaged.
                Err(error) if error.has_code(Code::ClusterError) => {}
                topic => moving
                    .extend(topic?.into_iter().flat_map(|topic| topic.partitions).filter_map(|p| p.moving.map(|m| *m))),
            }
        }
        Ok(moving)
    }

    pub async fn start_moves(&self, moves: &[Move], dry_run: bool) -> Attempt<()> {
        let data = formats::reassignment(moves);
        check_size(paths::REASSIGNMENT, &data)?;
        let acl = self.session.acl_under(paths::ADMIN).await?;
        if !dry_run && self.session.create(paths::REASSIGNMENT, data, &acl, Lifetime::Persistent).await? {
            return Ok(());
        }
        let ours: HashSet<_> = moves.iter().map(|step| (step.at(), &step.replicas)).collect();
        let running = self.requested_moves().await?;
        if let Some(other) = running.iter().find(|step| !ours.contains(&(step.at(), &step.replicas))) {
            let error = error!(
                ReassignmentInProgress,
                "ZooKeeper takes one reassignment at a time, and {} is being moved. Wait for it.",
                other.at()
            );
            return Err(error.topic(&other.topic).fault(Fault::Busy).into());
        }
        // Someone has just asked for some of the same moves. The caller's next look shows what is left to start.
        if !dry_run {
            return Err(Setback::not_yet(format!("The controller has not removed {} yet.", paths::REASSIGNMENT)));
        }
        Ok(())
    }

    pub async fn elect(&self, partitions: &[PartitionRef]) -> Attempt<()> {
        let acl = self.session.acl_under(paths::ADMIN).await?;
        if self.session.create(paths::ELECTION, formats::election(partitions), &acl, Lifetime::Persistent).await? {
            return Ok(());
        }
        Err(Setback::not_yet(format!("Another election is running: {} exists.", paths::ELECTION)))
    }
}
