//! A service's start-up: creating what is missing, and reporting or mending drift.

mod drift;
mod together;
mod update;

use crate::engine::{Answer, Batch, Context, WarningCode};
use crate::model::config::{Scope, Settings};
use crate::model::spec::TopicSpec;
use crate::model::topic::{Cluster, Topic};
use crate::model::{Code, Result, TopicName};
use crate::ops::lookup::{settings, topics};
use crate::ops::topics::create::{CreateOptions, CreatedTopic, TooFewBrokers, create_topics};
use crate::ops::topics::describe::describe_plain;
use crate::ops::topics::ready::{self, Awaited};
use crate::ops::topics::refuse_conflicts;
use crate::options;
use crate::plan::step::{Risk, Step};
use crate::route::Detail;
use drift::Comparison;
use futures::TryFutureExt;
use serde::Serialize;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

options! {
    pub struct EnsureOptions {
        "update" => update: bool = false,
        "allow" => allow: Vec<Risk> = Vec::new(),
    }
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Created,
    Updated,
    Unchanged,
}

#[derive(Serialize)]
pub struct Ensured {
    #[serde(flatten)]
    topic: Topic,
    action: Action,
    drift: Vec<Step>,
}

/// A topic that is there and usable.
enum Provided {
    Created(CreatedTopic),
    Found(Found),
}

struct Found {
    spec: TopicSpec,
    topic: Topic,
    /// `None` if its config has yet to be read.
    settings: Option<Result<Settings>>,
}

/// A topic that was there before the call, and how it stands to its spec.
struct Existing {
    spec: TopicSpec,
    comparison: Comparison,
}

pub async fn ensure_topic(context: &Context, spec: TopicSpec, options: &EnsureOptions) -> Result<Ensured> {
    ensure_topics(context, Batch::of([spec], |spec| spec.name.to_string()), options).await?.into_single()
}

pub async fn ensure_topics(
    context: &Context,
    specs: Batch<TopicSpec>,
    options: &EnsureOptions,
) -> Result<Batch<Ensured>> {
    let (managed, unmanaged) = refuse_conflicts(specs)
        .split(|spec| if spec.is_managed() { ControlFlow::Continue(spec) } else { ControlFlow::Break(spec) });
    let (ensured, described) = tokio::join!(
        ensure_managed(context, managed, options),
        unmanaged.each(|spec| describe_unmanaged(context, spec))
    );
    Ok(ensured?.merge(described))
}

/// A topic with `managed: false` belongs to someone else, so the call does not fail if it is missing or differs.
async fn describe_unmanaged(context: &Context, TopicSpec { name, .. }: TopicSpec) -> Result<Ensured> {
    let topic = match Box::pin(describe_plain(context, &name)).await {
        Err(error) if matches!(error.code, Code::TopicNotFound | Code::NotAuthorized) => {
            let mut message = format!("Topic '{name}' has managed: false, and is missing or hidden from this user.");
            if error.code == Code::NotAuthorized {
                message += &format!(" {error}");
            }
            context.warn(WarningCode::Drift, Some(&name), message);
            Topic::new(name, None, Vec::new())
        }
        topic => topic?,
    };
    Ok(Ensured { topic, action: Action::Unchanged, drift: Vec::new() })
}

async fn ensure_managed(context: &Context, specs: Batch<TopicSpec>, options: &EnsureOptions) -> Result<Batch<Ensured>> {
    let names: Vec<TopicName> = specs.values().map(name_of).collect();
    if names.is_empty() {
        return Ok(Batch::empty());
    }
    // A topic that exists is only read, so that a service needs no permission to create it.
    let (cluster, answers) = read_cluster_and_topics(context, names).await?;
    // Every topic is waited for on every broker, whether it is created or found.
    context.route().connect_ahead(&cluster);
    let answered = specs.ask(name_of, |_| async { answers }).await;
    let (missing, present) = answered.split(|Answer { item: spec, result }| match result {
        Ok(Some(topic)) if !topic.marked_for_deletion => ControlFlow::Break(Found { spec, topic, settings: None }),
        _ => ControlFlow::Continue(spec),
    });
    let creating = async { reconcile(context, create_missing(context, missing).await, options).await };
    let checking = async { reconcile(context, await_found(context, present, cluster).await, options).await };
    // Side by side, since a create may spend all of the call's time waiting for enough brokers.
    let (created, found) = tokio::join!(creating, checking);
    Ok(created.merge(found))
}

/// Compares the topics that were found with their specs, and updates them if the options say so.
async fn reconcile(context: &Context, provided: Batch<Provided>, options: &EnsureOptions) -> Batch<Ensured> {
    let (found, created) = provided.split(|provided| match provided {
        Provided::Found(found) => ControlFlow::Continue(found),
        Provided::Created(CreatedTopic { topic, drift, .. }) => {
            ControlFlow::Break(Ensured { topic, action: Action::Created, drift })
        }
    });
    let existing = found.each(|found| compare(context, found)).await;
    let ensured = if options.update {
        together::mend_all(context, existing, &options.allow).await
    } else {
        existing.map(|existing| conclude(context, existing.comparison, Action::Unchanged))
    };
    ensured.merge(created)
}

/// Reads the cluster and the topics in one round trip. A cluster that is not up fails the call, and not each of its
/// items, and the topics are then read only once it is: ZooKeeper would answer for them without any broker.
async fn read_cluster_and_topics(
    context: &Context,
    names: Vec<TopicName>,
) -> Result<(Arc<Cluster>, Vec<Answer<TopicName, Option<Topic>>>)> {
    let cluster_read_failed = CancellationToken::new();
    let cluster = context.read(|| context.route().cluster().inspect_err(|_| cluster_read_failed.cancel()));
    let find = || topics::find_each(context, names.clone(), Detail::Layout);
    let found_early = async {
        tokio::select! {
            biased;
            () = cluster_read_failed.cancelled() => Ok(None),
            answers = find() => Ok(Some(answers)),
        }
    };
    match tokio::try_join!(biased; cluster, found_early)? {
        (cluster, Some(answers)) if !cluster_read_failed.is_cancelled() => Ok((cluster, answers)),
        (cluster, _) => Ok((cluster, find().await)),
    }
}

fn name_of(spec: &TopicSpec) -> TopicName {
    spec.name.clone()
}

async fn create_missing(context: &Context, specs: Batch<TopicSpec>) -> Batch<Provided> {
    let options = CreateOptions { if_not_exists: true, wait: true };
    let too_few_brokers = if context.is_dry_run() { TooFewBrokers::Fail } else { TooFewBrokers::Wait };
    let created =
        specs.through(TopicSpec::clone, |specs| create_topics(context, specs, &options, too_few_brokers)).await;
    created.and_then(|Answer { item: spec, result }| {
        let made = result?;
        Ok(if made.created {
            Provided::Created(made)
        } else {
            Provided::Found(Found { spec, topic: made.topic, settings: None })
        })
    })
}

/// Reads the configs during the wait, which saves a round trip.
async fn await_found(context: &Context, found: Batch<Found>, cluster: Arc<Cluster>) -> Batch<Provided> {
    let names = found.values().map(|found| name_of(&found.spec)).collect();
    let wait = |topics| ready::until_usable(context, topics, Some(cluster), None);
    let (usable, configs) = tokio::join!(
        found.ask(|found| Awaited::as_found(&found.topic), wait),
        settings::of_each(context, names, Scope::All)
    );
    let mut configs: BTreeMap<_, _> = configs.into_iter().map(|answer| (answer.item, answer.result)).collect();
    usable.and_then(|Answer { item: Found { spec, topic: first_seen, .. }, result }| {
        let topic = result?.unwrap_or_else(|| Topic::new(spec.name.clone(), None, Vec::new()));
        // The config may be that of a topic which has been replaced during the wait, or from a broker that lagged.
        let is_its_own = |read: &Result<Settings>| {
            first_seen.expect_same(&topic).is_ok()
                && !read.as_ref().is_err_and(|error| error.code == Code::TopicNotFound)
        };
        let settings = configs.remove(&spec.name).filter(is_its_own);
        Ok(Provided::Found(Found { spec, topic, settings }))
    })
}

async fn compare(context: &Context, Found { spec, topic, settings }: Found) -> Result<Existing> {
    let comparison = drift::compare(context, &spec, topic, settings).await?;
    Ok(Existing { spec, comparison })
}

fn conclude(context: &Context, comparison: Comparison, action: Action) -> Ensured {
    comparison.warn_of_drift(context);
    Ensured { topic: comparison.actual.topic, action, drift: comparison.drift }
}
