//! Carrying out a plan's factor steps as one reassignment, and telling each step what became of it.

use super::run::{Run, RunStep, Status, not_tried};
use crate::engine::{Batch, Context};
use crate::model::error::Fault;
use crate::model::{Code, Error, Outcome, Result, TopicName};
use crate::ops::configs::min_isr;
use crate::ops::lookup::actual;
use crate::ops::replicas::factor::{FactorChange, change_factors};
use crate::ops::replicas::reassign::MoveOptions;
use crate::ops::replicas::record::MoveRecord;
use crate::plan::Actual;
use crate::plan::step::KeyChange;
use std::ops::ControlFlow;

struct FactorStep<'a> {
    entry: &'a RunStep,
    change: FactorChange,
}

/// Why the one reassignment has stopped, and how far it had come.
struct Failure {
    error: Error,
    record: MoveRecord,
    /// It is about one step's topic, and not about them all, as a timeout is.
    has_culprit: bool,
    /// How many steps' moves had not ended. With none, only the clean-up after the last move was cut short.
    unfinished: usize,
}

pub async fn set_factors(context: &Context, run: &Run<'_>, steps: Batch<&RunStep>) -> Batch<Status> {
    let names = steps.values().map(|entry| entry.step.topic.clone()).collect();
    let mut actuals = match actual::of_each(context, names).await {
        Ok(actuals) => actuals,
        Err(error) => return steps.fail(&error),
    };
    let judged = steps.each(|entry| judge(context, run, entry, actuals.remove(&entry.step.topic))).await;
    let (due, rest) = judged.split(|step| step.map_or(ControlFlow::Break(Status::Skipped), ControlFlow::Continue));
    // A move may take hours, which a plan that is out of date must not start.
    let refusal = rest.errors().next().map(not_tried);
    match refusal {
        Some(refusal) => rest.merge(due.fail(&refusal)),
        None if due.has_values() => rest.merge(move_together(context, run, due).await),
        None => rest,
    }
}

/// `None` for a step that another client has done.
async fn judge<'a>(
    context: &Context,
    run: &Run<'_>,
    entry: &'a RunStep,
    actual: Option<Actual>,
) -> Result<Option<FactorStep<'a>>> {
    let is_due = run.is_due(context, entry, actual.as_ref())?;
    let (true, Some(factor), Some(Actual { topic, .. })) = (is_due, entry.step.action.factor(), actual) else {
        return Ok(None);
    };
    // In a dry run the plan's own config steps have not been applied.
    let min_isr = match run.planned_min_isr(&topic.name).filter(|_| context.is_dry_run()) {
        Some(KeyChange { to: Some(minimum), .. }) => minimum.parse().ok(),
        Some(KeyChange { to: None, .. }) => Some(min_isr::inherited(context, &topic.name).await.unwrap_or(1)),
        None => None,
    };
    Ok(Some(FactorStep { entry, change: FactorChange { topic, factor, min_isr } }))
}

async fn move_together(context: &Context, run: &Run<'_>, steps: Batch<FactorStep<'_>>) -> Batch<Status> {
    let mut changes = Vec::new();
    let steps = steps.map(|FactorStep { entry, change }| {
        changes.push(change);
        entry
    });
    let settings = MoveOptions { throttle: run.options.throttle, wait: true }.settings();
    let mut record = MoveRecord::default();
    let error = match change_factors(context, &changes, settings, &mut record).await {
        Err(error) if !waits_for_own_move(context, run, &error) => error,
        _ => return steps.map(|_| Status::Applied),
    };
    let has_culprit = changes.iter().any(|change| error.topic.as_deref() == Some(&change.topic.name));
    let unfinished = changes.iter().filter(|change| !record.has_finished(&change.topic.name)).count();
    let failure = Failure { error, record, has_culprit, unfinished };
    steps.each(|entry| failure.result_of(context, run, entry)).await
}

/// In a dry run ZooKeeper may be busy with a move of another of this plan's phases, which ends before this one's turn.
fn waits_for_own_move(context: &Context, run: &Run<'_>, error: &Error) -> bool {
    let is_planned = error.topic.as_deref().is_some_and(|name| run.planned_factor(&TopicName::listed(name)).is_some());
    context.is_dry_run() && error.fault == Some(Fault::Busy) && is_planned
}

impl Failure {
    async fn result_of(&self, context: &Context, run: &Run<'_>, entry: &RunStep) -> Result<Status> {
        let name = &entry.step.topic;
        let is_culprit = self.error.topic.as_deref() == Some(name);
        let has_finished = self.record.has_finished(name);
        let has_stopped_others = self.unfinished > usize::from(!has_finished);
        if has_finished && !is_culprit && self.unfinished > 0 {
            return Ok(Status::Applied);
        }
        let result = if self.has_culprit && !is_culprit {
            Err(self.left_out(name))
        } else if self.error.code == Code::TopicNotFound {
            match run.skip_if_done(context, entry, self.error.clone()).await {
                // The steps that were left out need a cause, even if this one has nothing left to do.
                Ok(_) if has_stopped_others => Err(self.error.clone()),
                judged => judged,
            }
        } else {
            Err(self.error.clone())
        };
        result.map_err(|error| error.outcome(self.record.outcome(name)))
    }

    fn left_out(&self, name: &TopicName) -> Error {
        let mut error = not_tried(&self.error);
        if self.record.outcome(name) != Outcome::NotApplied {
            error.message = "Not finished, since another step of the same reassignment failed.".to_owned();
        }
        error
    }
}
