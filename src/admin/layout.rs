//! Decides who places the replicas of new partitions, and places them when that is us.

use super::Job;
use crate::bail;
use crate::model::error::{listing, only};
use crate::model::spec::{RackMode, TopicSpec};
use crate::model::topic::{Cluster, RouteKind};
use crate::model::{Assignment, Code, Result, TopicId};
use crate::placement::Brokers;
use crate::placement::kafka::{self, Start};
use crate::placement::load::Load;
use crate::route::{Detail, Layout, NewTopic};
use rand::Rng;
use std::sync::Arc;

impl Job<'_> {
    /// One attempt at what every broker holds. A topic that cannot be read counts as nothing.
    pub(super) async fn try_load(&self) -> Result<Load> {
        let mut topics = Vec::new();
        let names = self.route.list().await?.into_iter().map(|listed| listed.name).collect();
        for topic in self.route.topics(names, Detail::Layout).await {
            match topic {
                Err(error) if !error.transient => {}
                topic => topics.extend(topic?),
            }
        }
        Ok(Load::of(&topics))
    }

    /// `load` is only used, and only has to be real, for a balanced spec.
    pub(super) async fn lay_out(&self, spec: &TopicSpec, cluster: &Cluster, load: &mut Load) -> Result<Layout> {
        let assignment = match &spec.assignment {
            Some(assignment) => {
                check_brokers(assignment, cluster)?;
                assignment.clone()
            }
            None if cluster.route == RouteKind::Broker && !spec.is_balanced() && spec.rack_aware.is_none() => {
                return Ok(Layout::Counts { partitions: spec.partitions, factor: spec.replication_factor });
            }
            None => {
                let (partitions, factor) = self.counts(spec).await?;
                let sites = Brokers::live(cluster, spec.rack_aware.unwrap_or(default_rack_mode(cluster)))?;
                if spec.is_balanced() {
                    return Ok(Layout::Assigned(Arc::new(load.place(&sites, partitions, factor)?)));
                }
                let anywhere = || self.call.random.lock().random_range(0..sites.count());
                kafka::assign(&sites, partitions, factor, Start { index: anywhere(), shift: anywhere(), partition: 0 })?
            }
        };
        assignment.iter().for_each(|replicas| load.add(replicas));
        Ok(Layout::Assigned(Arc::new(assignment)))
    }

    /// The spec's counts, with the cluster's defaults for those that it leaves out.
    async fn counts(&self, spec: &TopicSpec) -> Result<(usize, usize)> {
        let (mut partitions, mut factor) = (spec.partitions, spec.replication_factor);
        if partitions.zip(factor).is_none() && self.route.kind() == RouteKind::Broker {
            let layout = Layout::Counts { partitions, factor };
            let id = TopicId::generate(&mut *self.call.random.lock());
            let probe = NewTopic { name: spec.name.clone(), layout, config: spec.config.clone(), id };
            let defaults = only(self.route.create(vec![probe], true).await)?;
            (partitions, factor) = (defaults.partitions, defaults.factor);
        }
        let Some(counts) = partitions.zip(factor) else {
            bail!(
                Unsupported,
                "The cluster's default counts are only to be had on the broker route, from Kafka 2.4 on. Pass \
                 partitions and replicationFactor."
            );
        };
        Ok(counts)
    }
}

/// KRaft takes a mix of brokers with and without racks; ZooKeeper mode refuses it.
pub fn default_rack_mode(cluster: &Cluster) -> RackMode {
    if cluster.kraft { RackMode::Safe } else { RackMode::Enforced }
}

/// In ZooKeeper mode Kafka would take any id, and make a topic that can be neither used nor deleted.
pub fn check_brokers(assignment: &Assignment, cluster: &Cluster) -> Result<()> {
    if let Some(stranger) = assignment.iter().flatten().find(|id| !cluster.kraft && !cluster.is_live(**id)) {
        let live = listing(cluster.brokers.iter().take(20).map(|broker| broker.id));
        bail!(
            InvalidAssignment,
            "The assignment names broker {stranger}, which is not up. The live brokers are {live}."
        );
    }
    Ok(())
}

/// Whether more brokers would mend it.
pub fn lacks_brokers(code: Code) -> bool {
    matches!(code, Code::InvalidReplicationFactor | Code::InvalidAssignment)
}
