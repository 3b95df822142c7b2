//! Replication factors, rebalancing, and running moves.

use super::canvass::Canvass;
use super::reassign::{MoveOptions, Status};
use super::retry::{Stakes, applied};
use super::{Changed, Job};
use crate::model::config::MIN_ISR;
use crate::model::error::listing;
use crate::model::moves::{Move, Moving, PartitionRef};
use crate::model::selector::Selector;
use crate::model::spec::RackMode;
use crate::model::topic::{Partition, RouteKind, Topic};
use crate::model::{BrokerId, Error, Result, TopicName};
use crate::placement::{Site, Sites, rebalance};
use crate::route::Detail;
use crate::{bail, error};
use std::collections::HashSet;

impl Job<'_> {
    pub(super) async fn set_factor(
        &self,
        name: &TopicName,
        factor: usize,
        options: MoveOptions,
    ) -> Result<Changed<Topic>> {
        self.permit(options.dry_run)?;
        let moves = self.factor_moves(name, factor, None).await?;
        let moved = self.reassign(moves.clone(), options).await?;
        let wrote = !options.dry_run && moved.iter().any(|moved| moved.value.status != Status::Unchanged);
        let mut topic = self.describe_one(name).await.map_err(|error| if wrote { applied(error) } else { error })?;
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

    /// The moves to `factor`, those that an earlier run has started included. `min_isr` overrides the one in force.
    pub(super) async fn factor_moves(
        &self,
        name: &TopicName,
        factor: usize,
        min_isr: Option<usize>,
    ) -> Result<Vec<Move>> {
        let cluster = self.cluster().await?;
        let topic = self
            .with_moves(&Selector::Names(vec![name.clone()]), Detail::State)
            .await?
            .pop()
            .ok_or_else(|| Error::not_found(name))?;
        let (moving, settled): (Vec<&Partition>, Vec<&Partition>) =
            topic.partitions.iter().partition(|partition| partition.moving.is_some());
        if let Some(other) = moving.iter().find(|partition| partition.target().len() != factor) {
            return Err(error!(
                ReassignmentInProgress,
                "{name}-{} is being moved. Wait for that move, or cancel it.", other.id
            )
            .topic(name));
        }
        let changing: Vec<&Partition> =
            settled.into_iter().filter(|partition| partition.replicas.len() != factor).collect();
        if changing.iter().any(|partition| partition.replicas.len() > factor) {
            let least = match min_isr {
                Some(least) => least,
                None => self.min_isrs(std::slice::from_ref(name)).await?[0],
            };
            if factor < least {
                let message = format!(
                    "Topic '{name}' has {MIN_ISR}={least}, so with {factor} replicas acks=all would fail. Lower that first."
                );
                return Err(error!(InvalidReplicationFactor, "{message}").topic(name));
            }
        }
        let step = |partition: &Partition, replicas| Move {
            topic: name.clone(),
            partition: partition.id,
            replicas,
            from: None,
        };
        let mut moves: Vec<Move> =
            moving.iter().map(|partition| step(partition, partition.target().to_vec())).collect();
        if !changing.is_empty() {
            let sites = Sites::live(&cluster, RackMode::Safe)?;
            let resized = self
                .read(|| self.try_load())
                .await?
                .resize(&sites, &changing, factor)
                .map_err(|error| error.topic(name))?;
            moves.extend(
                changing
                    .iter()
                    .zip(resized)
                    .map(|(p, replicas)| Move { from: Some(p.replicas.clone()), ..step(p, replicas) }),
            );
        }
        Ok(moves)
    }

    /// The cluster's id, and the moves.
    pub(super) async fn plan_rebalance(
        &self,
        selector: Option<Selector>,
        drain: Vec<BrokerId>,
    ) -> Result<(Option<String>, Vec<Move>)> {
        let cluster = self.cluster().await?;
        let mut topics = self.with_moves(&Selector::everything(), Detail::State).await?;
        topics.retain(|topic| !topic.marked_for_deletion);
        let names: Vec<TopicName> = topics.iter().map(|topic| topic.name.clone()).collect();
        if let Some(Selector::Names(listed)) = &selector
            && let Some(missing) = listed.iter().find(|name| names.binary_search(name).is_err())
        {
            return Err(Error::not_found(missing));
        }
        let selector =
            selector.unwrap_or_else(|| if drain.is_empty() { Selector::default() } else { Selector::everything() });
        let movable: HashSet<TopicName> = self.pick(&selector, names).await?.into_iter().collect();
        let staying = cluster.brokers.iter().filter(|broker| !drain.contains(&broker.id));
        let sites = Sites::new(
            staying.map(|broker| Site { id: broker.id, rack: broker.rack.clone() }).collect(),
            RackMode::Safe,
        )?;
        if sites.count() == 0 {
            bail!(
                InvalidReplicationFactor,
                "Draining brokers {} would leave none. Add a broker first.",
                listing(&drain)
            );
        }
        // Planning a large cluster takes seconds, which the threads that serve other calls cannot spare.
        let planning = tokio::task::spawn_blocking(move || {
            rebalance::plan(&sites, &topics, &drain, |name| movable.contains(name))
        });
        let planned = self.call.guard(planning).await.map_err(|stop| {
            self.give_up(Some(stop), Some(Error::pending("Planning took too long.".to_owned())), None)
        })?;
        let moves = planned.map_err(|_| error!(InternalError, "The planner ended unexpectedly."))??;
        Ok((cluster.id.clone(), moves))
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
        let partitions: Vec<PartitionRef> = moving.iter().map(Moving::at).collect();
        let results = self.each(&partitions, Stakes::Write, |partitions| self.route.cancel_moves(partitions)).await;
        let some_ended = results.iter().any(Result::is_ok);
        results.into_iter().collect::<Result<()>>().map_err(|error| if some_ended { applied(error) } else { error })?;

        // A move that had just ended is not cancelled, and after a lost reply only the replicas tell which it was.
        let canvass = &Canvass::new(self, None);
        let mut names: Vec<TopicName> = moving.iter().map(|moving| moving.topic.clone()).collect();
        names.dedup();
        let settled = self.read(|| async { reverted(&moving, &self.views(canvass, names.clone()).await?) });
        settled.await.map_err(applied)
    }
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
