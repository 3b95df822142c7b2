//! Decides who places the replicas of new partitions, and places them when that is us.

use crate::bail;
use crate::engine::Context;
use crate::model::attempt::single;
use crate::model::spec::{RackMode, TopicSpec};
use crate::model::topic::Cluster;
use crate::model::{Assignment, Attempt, Result, TopicId};
use crate::placement::kafka::{self, Start};
use crate::placement::{Brokers, ClusterModel};
use crate::route::{Capabilities, Feature, Layout, NewTopic};
use rand::Rng;
use std::sync::Arc;

struct Counts {
    partitions: usize,
    factor: usize,
}

/// Adds what it places to `model`, which only has to be real if a spec is balanced.
pub async fn try_lay_out(
    context: &Context,
    spec: &TopicSpec,
    cluster: &Cluster,
    model: &mut ClusterModel,
) -> Attempt<Layout> {
    let capabilities = context.try_capabilities().await?;
    if let Some(assignment) = &spec.assignment {
        check_brokers(assignment, cluster, capabilities)?;
        return Ok(assigned(assignment.clone(), model));
    }
    if is_left_to_cluster(spec, capabilities) {
        return Ok(Layout::Counts { partitions: spec.partitions, factor: spec.replication_factor });
    }
    let Counts { partitions, factor } = try_counts(context, spec, capabilities).await?;
    let brokers = Brokers::live(cluster, spec.rack_aware.unwrap_or(default_rack_mode(capabilities)))?;
    if spec.is_balanced() {
        model.use_brokers(brokers);
        return Ok(Layout::Assigned(Arc::new(model.place(partitions, factor)?)));
    }
    // Like Kafka's own tool, so that small topics do not all begin on the same broker.
    let [index, shift] = [(); 2].map(|()| context.random().random_range(0..brokers.count()));
    Ok(assigned(kafka::assign(&brokers, partitions, factor, Start { index, shift, partition: 0 })?, model))
}

pub fn is_left_to_cluster(spec: &TopicSpec, capabilities: Capabilities) -> bool {
    capabilities.places_replicas && spec.assignment.is_none() && !spec.is_balanced() && spec.rack_aware.is_none()
}

fn assigned(assignment: Assignment, model: &mut ClusterModel) -> Layout {
    for replicas in &assignment {
        model.add(replicas, Some(0));
    }
    Layout::Assigned(Arc::new(assignment))
}

/// The spec's counts, with the cluster's defaults for those that it leaves out. Only a validated create tells those.
async fn try_counts(context: &Context, spec: &TopicSpec, capabilities: Capabilities) -> Attempt<Counts> {
    if let (Some(partitions), Some(factor)) = (spec.partitions, spec.replication_factor) {
        return Ok(Counts { partitions, factor });
    }
    capabilities.require(Feature::DefaultCounts)?;
    let layout = Layout::Counts { partitions: spec.partitions, factor: spec.replication_factor };
    let id = TopicId::generate(&mut *context.random());
    let probe = NewTopic { name: spec.name.clone(), layout, config: spec.config.clone(), id };
    let created = single(context.validator().create(vec![probe]).await)?;
    let (Some(partitions), Some(factor)) = (created.partitions, created.factor) else {
        bail!(
            Unsupported,
            "The cluster tells its default counts only to a user who may read the topic's config. Pass partitions \
             and replicationFactor."
        );
    };
    Ok(Counts { partitions, factor })
}

/// As the cluster itself would treat a mix of brokers with and without racks.
pub fn default_rack_mode(capabilities: Capabilities) -> RackMode {
    if capabilities.takes_mixed_racks { RackMode::Safe } else { RackMode::Enforced }
}

pub fn check_brokers(assignment: &Assignment, cluster: &Cluster, capabilities: Capabilities) -> Result<()> {
    if capabilities.checks_assignments {
        return Ok(());
    }
    if let Some(stranger) = assignment.iter().flatten().find(|id| !cluster.is_live(**id)) {
        let live = cluster.name_live_brokers();
        bail!(InvalidAssignment, "The assignment names broker {stranger}, which is not up. {live}");
    }
    Ok(())
}
