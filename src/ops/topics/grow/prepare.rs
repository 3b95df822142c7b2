//! Whether topics can grow, and where their new partitions go.

use super::send::check_unchanged;
use super::{GrowOptions, GrowthRequest, Prepared};
use crate::bail;
use crate::engine::{Answer, Batch, Context};
use crate::model::config::{Scope, Settings};
use crate::model::error::counted;
use crate::model::spec::Placement;
use crate::model::topic::{Cluster, Topic};
use crate::model::{Assignment, Error, Result, TopicName, limits};
use crate::ops::lookup::{moves, settings, topics};
use crate::ops::topics::layout::{check_brokers, default_rack_mode};
use crate::placement::kafka::{self, Start};
use crate::placement::{Brokers, ClusterModel};
use crate::route::{Detail, Growth};

pub async fn prepare(
    context: &Context,
    requests: Batch<GrowthRequest>,
    cluster: &Cluster,
    options: &GrowOptions,
) -> Batch<Prepared> {
    let found = requests.ask(name_of, |names| topics::find_each(context, names, Detail::State)).await;
    let growable = refuse_moving(context, found.and_then(as_it_is_now)).await;
    let configured = growable.ask(name_of, |names| settings::of_each(context, names, Scope::All)).await;
    configured.each(|answer| with_placement(context, answer, cluster, options)).await
}

fn name_of(request: &GrowthRequest) -> TopicName {
    request.topic.name.clone()
}

fn as_it_is_now(Answer { item: request, result }: Answer<GrowthRequest, Option<Topic>>) -> Result<GrowthRequest> {
    let topic = result?.ok_or_else(|| Error::not_found(&request.topic.name))?;
    check_unchanged(&request.topic, &topic, request.total)?;
    check_growable(&topic, request.total)?;
    Ok(GrowthRequest { topic, ..request })
}

fn check_growable(topic: &Topic, total: usize) -> Result<()> {
    let (name, count) = (&topic.name, topic.partitions.len());
    topic.refuse_internal("grown")?;
    if topic.marked_for_deletion {
        bail!(TopicNotFound, "Topic '{name}' is being deleted.");
    }
    if total <= count {
        bail!(
            InvalidPartitions,
            "Topic '{name}' already has {}, and {total} is no more. Pass the new total; Kafka cannot remove partitions.",
            counted(count, "partition")
        );
    }
    limits::check(total * topic.replication_factor, limits::REPLICAS_PER_CALL, "replicas")
}

async fn refuse_moving(context: &Context, requests: Batch<GrowthRequest>) -> Batch<GrowthRequest> {
    let moving = moves::seen_moving(context, &Vec::from_iter(requests.values().map(name_of))).await;
    requests.and_then(|request| {
        let name = &request.topic.name;
        if moving.as_ref().map_err(Error::clone)?.contains(name) {
            return Err(Error::being_reassigned(name));
        }
        Ok(request)
    })
}

async fn with_placement(
    context: &Context,
    Answer { item: GrowthRequest { topic, total }, result }: Answer<GrowthRequest, Settings>,
    cluster: &Cluster,
    options: &GrowOptions,
) -> Result<Prepared> {
    let settings = settings::unless_unreadable(context, &topic.name, result)?;
    let assignment = place(context, &topic, total, cluster, options).await?;
    Ok(Prepared { growth: Growth { topic, total, assignment }, settings })
}

/// The replicas of the new partitions. `None` leaves them to the cluster.
async fn place(
    context: &Context,
    topic: &Topic,
    total: usize,
    cluster: &Cluster,
    options: &GrowOptions,
) -> Result<Option<Assignment>> {
    let capabilities = context.capabilities().await?;
    let (count, factor) = (topic.partitions.len(), topic.replication_factor);
    let added = total - count;
    if let Some(assignment) = &options.assignment {
        if assignment.len() != added || assignment[0].len() != factor {
            bail!(
                InvalidAssignment,
                "The assignment must list only the {}, with {} per partition.",
                counted(added, "new partition"),
                counted(factor, "replica")
            );
        }
        check_brokers(assignment, cluster, capabilities)?;
        return Ok(Some(assignment.clone()));
    }
    if options.placement == Placement::Default && capabilities.places_replicas {
        return Ok(None);
    }
    let brokers = Brokers::live(cluster, default_rack_mode(capabilities))?;
    let assignment = match options.placement {
        Placement::Balanced => {
            ClusterModel::new(brokers, &context.read(|| topics::try_layouts(context)).await?).place(added, factor)?
        }
        Placement::Default => {
            kafka::assign(&brokers, added, factor, Start::continuing(&brokers, topic.partitions[0].replicas[0], count))?
        }
    };
    Ok(Some(assignment))
}
