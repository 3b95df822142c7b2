//! Planning the moves that drain some brokers and even out the rest.

use super::Job;
use super::reassign::topics_of;
use crate::model::error::listing;
use crate::model::moves::Move;
use crate::model::selector::Selector;
use crate::model::spec::RackMode;
use crate::model::topic::{Cluster, Partition, Topic};
use crate::model::{BrokerId, Error, Result, TopicName};
use crate::placement::{Broker, Brokers, rebalance};
use crate::route::Detail;
use crate::{bail, error};
use std::collections::HashSet;

impl Job<'_> {
    /// The cluster's id, and the moves.
    pub(super) async fn plan_rebalance(
        &self,
        selector: Option<Selector>,
        drain: Vec<BrokerId>,
    ) -> Result<(Option<String>, Vec<Move>)> {
        let cluster = self.cluster().await?;
        let mut topics = self.with_moves(&Selector::everything(), Detail::State).await?;
        self.refuse_strangers(&drain, &cluster, &topics).await?;
        topics.retain(|topic| !topic.marked_for_deletion);
        let selector =
            selector.unwrap_or_else(|| if drain.is_empty() { Selector::default() } else { Selector::everything() });
        let movable = self.movable(&selector, &topics).await?;
        let staying = cluster.brokers.iter().filter(|broker| !drain.contains(&broker.id));
        let sites = Brokers::new(
            staying.map(|broker| Broker { id: broker.id, rack: broker.rack.clone() }).collect(),
            RackMode::Safe,
        )?;
        if sites.count() == 0 {
            bail!(
                InvalidReplicationFactor,
                "Draining brokers {} would leave none. Add a broker first.",
                listing(&drain)
            );
        }
        let mut moves =
            self.unfinished_moves(topics.iter().filter(|topic| movable.contains(&topic.name)), &drain, &cluster).await;
        if topics.iter().map(|topic| topic.partitions.len()).sum::<usize>() < 1000 {
            moves.extend(rebalance::plan(&sites, &topics, &drain, |name| movable.contains(name))?);
            return Ok((cluster.id.clone(), moves));
        }
        // Planning a large cluster takes seconds, which the threads that serve other calls cannot spare.
        let planning = tokio::task::spawn_blocking(move || {
            rebalance::plan(&sites, &topics, &drain, |name| movable.contains(name))
        });
        let planned = self.call.guard(planning).await.map_err(|stop| {
            self.give_up(Some(stop), Some(Error::pending("Planning took too long.".to_owned())), None)
        })?;
        moves.extend(planned.map_err(|_| error!(InternalError, "The planner ended unexpectedly."))??);
        Ok((cluster.id.clone(), moves))
    }

    /// The running moves that a plan has to wait for: those that leave a drained broker, and those that an interrupted
    /// rebalance may have started.
    async fn unfinished_moves(
        &self,
        topics: impl Iterator<Item = &Topic>,
        drain: &[BrokerId],
        cluster: &Cluster,
    ) -> Vec<Move> {
        let (mut moves, mut others) = (Vec::new(), Vec::new());
        for topic in topics {
            for partition in topic.partitions.iter().filter(|partition| partition.moving.is_some()) {
                if partition.replicas.iter().any(|id| drain.contains(id)) {
                    moves.push(partition.running_move(&topic.name));
                } else if may_be_rebalancing(partition, cluster) {
                    others.push(partition.running_move(&topic.name));
                }
            }
        }
        if !others.is_empty() {
            // A move that someone else has throttled may take days, and is none of this plan's business.
            let (claims, names) = (self.claims_if_prompt().await, topics_of(&others));
            let lists = self.throttle_lists(&names).await.unwrap_or_default();
            let is_throttled =
                |step: &Move| lists.get(&step.topic).is_some_and(|lists| lists.of(step.partition).next().is_some());
            others.retain(|step| claims.get(&step.at()).map_or(!is_throttled(step), |claim| claim.by_rebalance));
        }
        moves.extend(others);
        moves
    }

    async fn movable(&self, selector: &Selector, topics: &[Topic]) -> Result<HashSet<TopicName>> {
        let admitted = topics.iter().filter(|topic| !topic.internal || selector.admits_internal(&topic.name));
        let names: Vec<TopicName> = admitted.map(|topic| topic.name.clone()).collect();
        if let Selector::Names(listed) = selector
            && let Some(missing) = listed.iter().find(|name| names.binary_search(name).is_err())
        {
            return Err(Error::not_found(missing));
        }
        Ok(self.pick(selector, names).await?.into_iter().collect())
    }

    /// A slip in the id would plan a general rebalance, and then call the wrong broker empty.
    async fn refuse_strangers(&self, drain: &[BrokerId], cluster: &Cluster, topics: &[Topic]) -> Result<()> {
        let partitions = || topics.iter().flat_map(|topic| &topic.partitions);
        for id in drain {
            if cluster.is_live(*id) || partitions().any(|partition| partition.replicas.contains(id)) {
                continue;
            }
            // KRaft remembers a broker that has stopped.
            let registered = self.ask_any_broker(|node| async move { node.registered_brokers().await }).await;
            if !registered.is_some_and(|registered| registered.contains(id)) {
                bail!(
                    InvalidArgument,
                    "Broker {id} is not in the cluster and holds no replica, so there is nothing to drain. The live \
                     brokers are {}.",
                    listing(cluster.brokers.iter().take(20).map(|broker| broker.id))
                );
            }
        }
        Ok(())
    }
}

/// A rebalance never moves to a broker that is down, and never changes a factor, which only Kafka 2.4 and later show.
fn may_be_rebalancing(partition: &Partition, cluster: &Cluster) -> bool {
    let target = partition.target();
    let shows_origin = partition.moving.as_ref().is_some_and(|moving| moving.adding.is_some());
    (target.len() == partition.factor() || !shows_origin) && target.iter().all(|id| cluster.is_live(*id))
}
