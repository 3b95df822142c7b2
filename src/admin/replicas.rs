//! Changing a replication factor, and listing and cancelling moves.

use super::canvass::Canvass;
use super::reassign::MoveOptions;
use super::retry::{Stakes, Verdict};
use super::{Changed, Job};
use crate::error;
use crate::model::config::MIN_ISR;
use crate::model::error::{Fault, spread};
use crate::model::moves::{Move, Moving, PartitionRef};
use crate::model::selector::Selector;
use crate::model::spec::RackMode;
use crate::model::topic::{Partition, RouteKind, Topic};
use crate::model::{Code, Error, Result, TopicName};
use crate::placement::Brokers;
use crate::route::Detail;
use std::collections::HashMap;

/// How often the moves to a factor are planned afresh, when the cluster changes under them.
const MOST_PLANS: usize = 5;

pub struct FactorChange<'a> {
    /// As it was when the change was decided on.
    pub topic: &'a Topic,
    pub factor: usize,
    /// The `min.insync.replicas` to go by, in place of the one in force.
    pub min_isr: Option<usize>,
}

impl Job<'_> {
    pub(super) async fn set_factor(
        &self,
        name: &TopicName,
        factor: usize,
        options: MoveOptions,
    ) -> Result<Changed<Topic>> {
        self.permit(options.dry_run)?;
        let before = self.topic_with_moves(name).await?;
        let moves = self.change_factor(&FactorChange { topic: &before, factor, min_isr: None }, options).await?;
        let mut topic = self.describe_one(name).await?;
        if options.dry_run {
            for step in moves {
                topic
                    .partitions
                    .iter_mut()
                    .filter(|partition| partition.id == step.partition)
                    .for_each(|p| p.replicas = step.replicas.clone());
            }
            topic.replication_factor = factor;
        }
        Ok(Changed { value: topic, dry_run: options.dry_run })
    }

    /// Returns the moves. They are planned again if another client starts its own for the same factor, or a replica
    /// that was to stay falls behind.
    pub(super) async fn change_factor(&self, change: &FactorChange<'_>, options: MoveOptions) -> Result<Vec<Move>> {
        let mut moves = self.factor_moves(change).await?;
        for _ in 1..MOST_PLANS {
            let error = match self.reassign(moves.clone(), options).await {
                Ok(_) => return Ok(moves),
                Err(error)
                    if matches!(
                        error.code,
                        Code::StalePlan | Code::ReassignmentInProgress | Code::InvalidAssignment
                    ) =>
                {
                    error
                }
                Err(error) => return Err(error),
            };
            let next = self.factor_moves(change).await?;
            // Someone who cancels a move does not want it started again.
            let ended_elsewhere = error.code == Code::StalePlan && error.fault != Some(Fault::Overtaken);
            if next == moves || (ended_elsewhere && !next.is_empty()) {
                return Err(error);
            }
            moves = next;
        }
        self.reassign(moves.clone(), options).await.map(|_| moves)
    }

    async fn topic_with_moves(&self, name: &TopicName) -> Result<Topic> {
        let mut topics = self.with_moves(&Selector::Names(vec![name.clone()]), Detail::State).await?;
        topics.pop().ok_or_else(|| Error::not_found(name))
    }

    /// The moves to the factor, those that an earlier run has started included.
    async fn factor_moves(&self, change: &FactorChange<'_>) -> Result<Vec<Move>> {
        let (name, factor) = (&change.topic.name, change.factor);
        let cluster = self.cluster().await?;
        let topic = self.topic_with_moves(name).await?;
        change.topic.expect_same(&topic)?;
        let (mut moves, mut changing) = (Vec::new(), Vec::new());
        for partition in &topic.partitions {
            match partition.moving {
                Some(_) if partition.target().len() != factor => {
                    let message = format!("{name}-{} is being moved. Wait for that move, or cancel it.", partition.id);
                    return Err(Error::new(Code::ReassignmentInProgress, message).topic(name));
                }
                // It has the factor already. A move that only changes its brokers is someone else's.
                _ if partition.factor() == factor => {}
                Some(_) => moves.push(partition.running_move(name)),
                None => changing.push(unchanged_since(change.topic, partition)?),
            }
        }
        if changing.is_empty() {
            return Ok(moves);
        }
        if changing.iter().any(|partition| partition.replicas.len() > factor) {
            self.check_lower_factor(change).await?;
        }
        let sites = Brokers::live(&cluster, RackMode::Safe)?;
        let mut load = self.read(|| self.try_load()).await?;
        let resized = load.resize(&sites, &changing, factor).map_err(|error| error.topic(name))?;
        for (partition, replicas) in changing.into_iter().zip(resized) {
            moves.push(Move {
                topic: name.clone(),
                partition: partition.id,
                replicas,
                from: Some(partition.replicas.clone()),
            });
        }
        Ok(moves)
    }

    async fn check_lower_factor(&self, change: &FactorChange<'_>) -> Result<()> {
        let (name, factor) = (&change.topic.name, change.factor);
        let least = match change.min_isr {
            Some(least) => least,
            None => self.min_isrs(std::slice::from_ref(name)).await?[0],
        };
        if factor < least {
            let message = format!(
                "Topic '{name}' has {MIN_ISR}={least}, so with {factor} replicas acks=all would fail. Lower that first."
            );
            return Err(Error::new(Code::InvalidReplicationFactor, message).topic(name));
        }
        Ok(())
    }

    pub(super) async fn list_moves(&self, selector: &Selector) -> Result<Vec<Moving>> {
        let listed = if let Selector::Names(names) = selector { Some(&names[..]) } else { None };
        let mut moving = self.read(|| self.route.moving(listed)).await?;
        moving.sort_by_key(Moving::at);
        let mut names: Vec<TopicName> = moving.iter().map(|moving| moving.topic.clone()).collect();
        names.dedup();
        let picked = self.pick(selector, names).await?;
        moving.retain(|moving| picked.binary_search(&moving.topic).is_ok());
        Ok(moving)
    }

    pub(super) async fn cancel_moves(&self, selector: &Selector) -> Result<Vec<PartitionRef>> {
        self.permit(false)?;
        if self.route.kind() == RouteKind::ZooKeeper {
            return Err(crate::route::zookeeper::cannot_cancel());
        }
        let moving = self.list_moves(selector).await?;
        let judge = |listed: Vec<Moving>| async move { spread(listed.len(), self.judge_cancellations(&listed).await) };
        let results =
            self.each_judged(&moving, Stakes::Write, judge, |partitions| self.route.cancel_moves(partitions)).await;
        results.into_iter().collect::<Result<()>>()?;

        // A move that had just ended is not cancelled, and after a lost reply only the replicas tell which it was.
        let canvass = &Canvass::new(self, None);
        let mut names: Vec<TopicName> = moving.iter().map(|moving| moving.topic.clone()).collect();
        names.dedup();
        let settled = self.read(|| async { reverted(&moving, &self.views(canvass, names.clone()).await?) });
        settled.await
    }

    /// A cancellation names only the partition, so a resend could hit a move that was started after ours took effect.
    async fn judge_cancellations(&self, listed: &[Moving]) -> Result<Vec<Result<Verdict<PartitionRef, ()>>>> {
        let running = self.route.moving(None).await?;
        let targets: HashMap<PartitionRef, _> = running.iter().map(|moving| (moving.at(), &moving.replicas)).collect();
        let judge = |step: &Moving| match targets.get(&step.at()) {
            Some(target) if **target == step.replicas => Ok(Verdict::Write(step.at())),
            _ => Ok(Verdict::Done(())),
        };
        Ok(listed.iter().map(judge).collect())
    }
}

/// Refuses a partition to which someone else has given a third factor since `before`.
fn unchanged_since<'p>(before: &Topic, partition: &'p Partition) -> Result<&'p Partition> {
    let (name, count) = (&before.name, partition.replicas.len());
    if before.partition(partition.id).is_none_or(|old| [old.factor(), old.target().len()].contains(&count)) {
        return Ok(partition);
    }
    let error =
        error!(StalePlan, "Another client has just given {name}-{} {count} replicas. Plan again.", partition.id);
    Err(error.topic(name).fault(Fault::Overtaken))
}

/// The moves that went back, once every view shows each either back or at its target.
fn reverted(moving: &[Moving], views: &[Topic]) -> Result<Vec<PartitionRef>> {
    let mut cancelled = Vec::new();
    for step in moving {
        let adding = step.adding.as_deref().unwrap_or_default();
        let shown: Vec<&Partition> = views
            .iter()
            .filter(|topic| topic.name == step.topic)
            .filter_map(|topic| topic.partition(step.partition))
            .collect();
        if shown.iter().all(|partition| partition.replicas == step.replicas) {
            continue;
        }
        if shown.iter().any(|partition| partition.replicas.iter().any(|id| adding.contains(id))) {
            return Err(Error::pending(format!("Not every broker shows {} back on its old replicas yet.", step.at())));
        }
        cancelled.push(step.at());
    }
    Ok(cancelled)
}
