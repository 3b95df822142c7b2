//! Lets the updates of many topics share their requests.
//!
//! Their first steps run as one plan. That stops at its first failure, and here no topic may suffer from another's. So
//! whatever the shared run has left open, each topic's own update takes up.

use super::update::{Start, mend, safe_steps};
use super::{Ensured, Existing};
use crate::engine::{Batch, Context};
use crate::model::error::Fault;
use crate::model::{Outcome, Result};
use crate::ops::declare::apply::{AppliedStep, ApplyOptions, apply_each, first_cause};
use crate::ops::declare::run::Status;
use crate::plan::step::{Risk, Step};
use std::ops::ControlFlow;

struct Pending {
    topic: Existing,
    steps: Vec<Step>,
}

pub async fn mend_all(context: &Context, topics: Batch<Existing>, allow: &[Risk]) -> Batch<Ensured> {
    let options = &ApplyOptions { allow: allow.to_vec(), throttle: None };
    let plan =
        |topic: Existing| async { Ok(Pending { steps: safe_steps(context, &topic.comparison, allow).await, topic }) };
    // A move can take hours, and a new partition can wait for a dead broker. Neither may hold a config up.
    let (sharing, alone) = split(topics.each(plan).await, |steps| {
        !steps.is_empty() && steps.iter().all(|step| step.action.factor().is_none())
    });
    let (configs, growths) = split(sharing, |steps| steps.iter().all(|step| step.action.key_change().is_some()));
    let (configs, growths, alone) = tokio::join!(
        mend_together(context, configs, options),
        mend_together(context, growths, options),
        mend_apart(context, alone, options)
    );
    configs.merge(growths).merge(alone)
}

/// Those whose steps pass, and the others.
fn split(topics: Batch<Pending>, passes: fn(&[Step]) -> bool) -> (Batch<Pending>, Batch<Pending>) {
    topics.split(|topic| if passes(&topic.steps) { ControlFlow::Continue(topic) } else { ControlFlow::Break(topic) })
}

async fn mend_apart(context: &Context, topics: Batch<Pending>, options: &ApplyOptions) -> Batch<Ensured> {
    topics.each(|Pending { topic, steps }| mend(context, topic, Start::untried(steps), options)).await
}

async fn mend_together(context: &Context, topics: Batch<Pending>, options: &ApplyOptions) -> Batch<Ensured> {
    if topics.size() <= 1 {
        return mend_apart(context, topics, options).await;
    }
    let all: Vec<Step> = topics.values().flat_map(|topic| topic.steps.clone()).collect();
    let shared = context.part().leaving_time();
    let mut results = apply_each(&shared, &all, options).await.map(Batch::into_results).unwrap_or_default().into_iter();
    // A step that finds itself done may have been done by a write of ours that no step accounts for.
    let unaccounted =
        if shared.writes().outcome() == Outcome::Unknown { Outcome::Unknown } else { Outcome::NotApplied };
    let mend_one = |Pending { topic, steps }| {
        let own: Vec<_> = results.by_ref().take(steps.len()).collect();
        mend(context, topic, start_after(steps, &own, unaccounted), options)
    };
    topics.each(mend_one).await
}

/// `results` is empty if the shared run was refused as a whole.
fn start_after(steps: Vec<Step>, results: &[Result<AppliedStep>], unaccounted: Outcome) -> Start {
    if results.is_empty() {
        return Start { writes: vec![unaccounted], ..Start::untried(steps) };
    }
    let written = |result: &Result<AppliedStep>| match result {
        Ok(step) if step.status == Status::Applied => Outcome::Applied,
        Ok(_) => unaccounted,
        Err(error) => error.outcome,
    };
    let result = match first_cause(results.iter().filter_map(|result| result.as_ref().err())) {
        None => Some(Ok(())),
        Some(error) if error.fault == Some(Fault::NotTried) => None,
        Some(error) => Some(Err(error.clone())),
    };
    Start { steps, writes: results.iter().map(written).collect(), result }
}
