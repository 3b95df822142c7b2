//! From a request to its operation, and from the result to JSON. A request without an arm does not compile.

use super::reply::{Reply, many, one, with_list};
use super::request::{Request, SpecByName};
use crate::engine::{Batch, Context};
use crate::model::Result;
use crate::model::arguments::{PartitionCount, ReplicationFactor};
use crate::model::config::Scope;
use crate::model::selector::Selector;
use crate::ops::declare::{apply, ensure, export, plan};
use crate::ops::replicas::{cancel, elect, factor, reassign, rebalance, running, steer, throttle};
use crate::ops::topics::create::TooFewBrokers;
use crate::ops::topics::{alter, create, delete, describe, grow, purge};
use crate::ops::usage::{disks, health};
use crate::ops::{lookup, watch};
use futures::FutureExt;
use serde::Serialize;

/// The large operations are boxed, so that a small call does not carry their state.
pub async fn respond(context: &Context, request: Request) -> Result<Reply> {
    match request {
        Request::CreateTopic { spec, options }
        | Request::CreateTopicByName { spec: SpecByName(spec), options: (options, _) } => {
            changed(context, create::create_topic(context, spec, &options).boxed().await?)
        }
        Request::CreateTopics { specs, options } => {
            changed_batch(context, create::create_topics(context, specs, &options, TooFewBrokers::Fail).boxed().await?)
        }
        Request::DescribeTopic { name, options } => one(&describe::describe_topic(context, &name, &options).await?),
        Request::DescribeTopics { selector, options: (options, filters) } => {
            let selector = selector.unwrap_or_default();
            many(&describe::describe_topics(context, &selector, &options, filters.only.as_deref()).await?)
        }
        Request::ListTopics { selector, options: () } => {
            many(&lookup::select::list(context, &selector.unwrap_or_default()).await?)
        }
        Request::TopicExists { name, options: () } => one(&lookup::topics::exists(context, &name).await?),
        Request::DescribeCluster { options } if options.disks => one(&disks::describe_cluster(context).boxed().await?),
        Request::DescribeCluster { .. } => one(&context.cluster().await?),
        Request::DescribeTopicConfig { name, options: () } => {
            one(&lookup::settings::of(context, &name, Scope::All).await?)
        }
        Request::AlterTopicConfig { name, patch, options: () } => {
            changed(context, alter::alter_config(context, &name, &patch).boxed().await?)
        }
        Request::IncreasePartitions { name, total: PartitionCount(total), options } => {
            changed(context, grow::increase_partitions(context, &name, total, &options).boxed().await?)
        }
        Request::DeleteTopic { name, options } => {
            changed(context, delete::delete_topic(context, name, &options).boxed().await?)
        }
        Request::DeleteTopics { names, options } => {
            changed_batch(context, delete::delete_topics(context, names, &options).boxed().await?)
        }
        Request::PurgeTopic { name, options } => {
            changed(context, purge::purge_topic(context, &name, &options).boxed().await?)
        }
        Request::CheckHealth { selector, options: () } => {
            one(&health::check_health(context, &selector.unwrap_or_else(Selector::everything)).boxed().await?)
        }
        Request::WatchTopics { selector, options } => {
            one(&watch::watch_topics(context, &selector.unwrap_or_default(), &options).boxed().await?)
        }
        Request::SetReplicationFactor { name, factor: ReplicationFactor(factor), options } => {
            changed(context, factor::set_factor(context, &name, factor, &options).boxed().await?)
        }
        Request::PlanRebalance { options } => {
            let mut plan = rebalance::plan_rebalance(context, options).boxed().await?;
            let moves = std::mem::take(&mut plan.moves);
            with_list(&plan, "moves", &moves)
        }
        Request::Reassign { moves, options } => {
            changed_list(context, reassign::reassign(context, moves, &options).boxed().await?)
        }
        Request::ListReassignments { selector, options } => {
            many(&running::list(context, &selector.unwrap_or_else(Selector::everything), &options).boxed().await?)
        }
        Request::InspectMoves { selector, options: () } => many(&running::inspect(context, &selector).boxed().await?),
        Request::ThrottleMoves { selector, rate, options: () } => {
            many(&steer::throttle_moves(context, &selector, rate).boxed().await?)
        }
        Request::CancelMoves { selector, moves, options: () } => {
            many(&steer::cancel_and_release(context, &selector, &moves.moves).boxed().await?)
        }
        Request::CancelReassignments { selector, options: () } => {
            many(&cancel::cancel_moves(context, &selector).boxed().await?)
        }
        Request::ElectPreferredLeaders { selector, options: () } => {
            many(&elect::elect_preferred_leaders(context, &selector.unwrap_or_default()).boxed().await?)
        }
        Request::ClearThrottles { options: () } => one(&throttle::clear::clear_throttles(context).boxed().await?),
        Request::ExportTopics { selector, options } => {
            many(&export::export_topics(context, &selector.unwrap_or_default(), &options).await?)
        }
        Request::Plan { specs, prefixes, detail, options } => {
            let (prefixes, detail) = (prefixes.unwrap_or_default(), detail.unwrap_or_default());
            let mut planned = plan::plan(context, specs, &prefixes, &options, detail).boxed().await?;
            let steps = std::mem::take(&mut planned.plan.steps);
            with_list(&planned, "steps", &steps)
        }
        Request::Apply { plan, options } => {
            changed_list(context, apply::apply(context, &plan, &options).boxed().await?)
        }
        Request::EnsureTopic { spec, options } => {
            changed(context, ensure::ensure_topic(context, spec, &options).boxed().await?)
        }
        Request::EnsureTopics { specs, options } => {
            changed_batch(context, ensure::ensure_topics(context, specs, &options).boxed().await?)
        }
    }
}

fn changed(context: &Context, result: impl Serialize) -> Result<Reply> {
    one(&context.changed(result))
}

fn changed_list(context: &Context, results: Vec<impl Serialize>) -> Result<Reply> {
    many(&Vec::from_iter(results.into_iter().map(|result| context.changed(result))))
}

fn changed_batch(context: &Context, results: Batch<impl Serialize>) -> Result<Reply> {
    many(&results.map(|result| context.changed(result)).finish()?)
}
