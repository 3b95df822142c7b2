//! Adding partitions: check and place them, send them, and wait until they are usable.

mod prepare;
mod regrow;
mod send;

use super::ready::{self, Awaited};
use crate::engine::{Answer, Batch, Context};
use crate::model::config::Settings;
use crate::model::input::Fields;
use crate::model::spec::Placement;
use crate::model::topic::{Cluster, Partition, Topic};
use crate::model::{Assignment, Result, TopicName};
use crate::ops::configs::min_isr;
use crate::ops::lookup::topics;
use crate::route::{Detail, Growth};
use crate::{bail, options};
use send::{Acceptance, Sent, was_outgrown};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

options! {
    pub struct GrowOptions checked by check {
        /// For the new partitions only.
        "assignment" => assignment: Option<Assignment> = None,
        "placement" => placement: Placement = Placement::Default,
        "wait" => wait: bool = true,
    }
}

impl GrowOptions {
    fn check(&self, _: Fields) -> Result<()> {
        if self.placement == Placement::Balanced && self.assignment.is_some() {
            bail!(InvalidArgument, "An assignment leaves nothing to place. Leave placement out.");
        }
        Ok(())
    }
}

/// For this very topic, from the number of partitions that it has here.
pub struct GrowthRequest {
    pub topic: Topic,
    pub total: usize,
}

struct Prepared {
    growth: Growth,
    /// `None` if they cannot be read.
    settings: Option<Settings>,
}

struct Grown {
    topic: Topic,
    settings: Option<Settings>,
}

pub async fn increase_partitions(
    context: &Context,
    name: &TopicName,
    total: usize,
    options: &GrowOptions,
) -> Result<Topic> {
    name.refuse_internal("grown")?;
    context.cluster().await?;
    let first_seen = topics::get(context, name, Detail::Layout).await?;
    let mut expected = first_seen.clone();
    // Another client may add some of the partitions first. Each turn finds more of them, so this ends.
    loop {
        let request = Batch::of([GrowthRequest { topic: expected, total }], |_| name.to_string());
        match grow_each(context, request, options).await.and_then(Batch::into_single) {
            Err(error) if was_outgrown(&error) && options.assignment.is_none() => {
                expected = topics::get(context, name, Detail::Layout).await?;
                first_seen.expect_same(&expected)?;
            }
            result => return result.map_err(|error| error.topic(name)),
        }
    }
}

/// The topics share their requests. A refusal fails only its own topic. The wait starts once all have been sent.
pub async fn grow_each(
    context: &Context,
    requests: Batch<GrowthRequest>,
    options: &GrowOptions,
) -> Result<Batch<Topic>> {
    let cluster = context.cluster().await?;
    let capabilities = context.capabilities().await?;
    let prepared = prepare::prepare(context, requests, &cluster, options).await;

    let started = Instant::now();
    let sent = send::send(context, prepared).await;
    let (mut awaited, unawaited) = sent.split(|sent| {
        if context.is_dry_run() || (!options.wait && sent.acceptance == Acceptance::Certain) {
            ControlFlow::Break(as_planned(sent.prepared))
        } else {
            ControlFlow::Continue(sent)
        }
    });
    let mut named_brokers = None;
    if !capabilities.updates_atomically {
        let send_time = started.elapsed();
        awaited = awaited.each(|sent| keep(context, sent, send_time)).await;
        named_brokers = options.assignment.as_ref();
    }
    let grown = until_grown(context, awaited, cluster, named_brokers).await;
    Ok(grown.merge(unawaited).each(|grown| add_config(context, grown, options)).await)
}

async fn keep(context: &Context, sent: Sent, send_time: Duration) -> Result<Sent> {
    regrow::keep_growth(context, &sent.prepared.growth, send_time).await?;
    Ok(sent)
}

/// `named_brokers` is the caller's assignment, where a rival's could have taken its place.
async fn until_grown(
    context: &Context,
    sent: Batch<Sent>,
    cluster: Arc<Cluster>,
    named_brokers: Option<&Assignment>,
) -> Batch<Grown> {
    let usable = sent.ask(awaited, |topics| ready::until_usable(context, topics, Some(cluster), None)).await;
    usable.and_then(|Answer { item: Sent { prepared, acceptance }, result }| {
        let Some(topic) = result? else { return Ok(as_planned(prepared)) };
        if acceptance == Acceptance::PerhapsOurs {
            check_ours(&topic, &prepared.growth)?;
        }
        if let Some(assignment) = named_brokers {
            regrow::check_placed(&topic, prepared.growth.total - assignment.len(), assignment)?;
        }
        Ok(Grown { topic, settings: prepared.settings })
    })
}

fn awaited(sent: &Sent) -> Awaited {
    let Growth { topic, total, .. } = &sent.prepared.growth;
    Awaited::with_new_partitions(&topic.name, topic.id, topic.partitions.len()..*total)
}

fn check_ours(grown: &Topic, growth: &Growth) -> Result<()> {
    let (name, count) = (&grown.name, grown.partitions.len());
    let new_replicas = grown.partitions[growth.topic.partitions.len()..].iter().map(|partition| &partition.replicas);
    if count != growth.total || growth.assignment.as_ref().is_some_and(|lists| new_replicas.ne(lists)) {
        bail!(InvalidPartitions, "Another client grew '{name}' too: it has {count} partitions now.");
    }
    Ok(())
}

fn as_planned(Prepared { growth: Growth { mut topic, total, assignment }, settings }: Prepared) -> Grown {
    let count = topic.partitions.len();
    topic.partitions.extend(Partition::planned(count, assignment.unwrap_or_else(|| vec![Vec::new(); total - count])));
    Grown { topic, settings }
}

async fn add_config(context: &Context, Grown { mut topic, settings }: Grown, options: &GrowOptions) -> Result<Topic> {
    if let Some(settings) = settings {
        if options.wait && !context.is_dry_run() {
            min_isr::warn_if_too_few_in_sync(context, &topic, &settings).await;
        }
        topic.config = Some(settings.overrides());
    }
    Ok(topic)
}
