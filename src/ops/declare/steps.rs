//! Carrying out a plan's steps, one kind at a time. Each is judged against the cluster as it is at that moment, so a
//! step that another client has done meanwhile is skipped, and one that no longer holds is refused.

use super::run::{Run, RunStep, Status};
use crate::engine::{Answer, Batch, Context};
use crate::error;
use crate::model::config::{MIN_ISR, Patch, Resource};
use crate::model::spec::TopicSpec;
use crate::model::topic::Topic;
use crate::model::{Attempt, Code, Error, Result, TopicName};
use crate::ops::configs::min_isr;
use crate::ops::configs::patch::{PatchJudge, patch_each};
use crate::ops::configs::shown::PatchKind;
use crate::ops::lookup::actual;
use crate::ops::topics::create::{CreateOptions, CreatedTopic, TooFewBrokers, create_topics};
use crate::ops::topics::delete::{DeletionJudge, delete_exactly};
use crate::ops::topics::grow::{GrowOptions, GrowthRequest, grow_each};
use crate::ops::topics::ready::{self, Awaited};
use crate::plan::Actual;
use crate::plan::step::{Action, KeyChange};
use crate::route::ConfigChange;
use async_trait::async_trait;
use futures::future::join_all;
use std::collections::BTreeMap;
use std::ops::ControlFlow;

pub async fn create(context: &Context, run: &Run<'_>, steps: Batch<&RunStep>) -> Batch<Status> {
    let options = CreateOptions { if_not_exists: true, wait: true };
    let create =
        |actions: Batch<Action>| create_topics(context, actions.and_then(spec_of), &options, TooFewBrokers::Fail);
    let created = steps.through(|entry| entry.step.action.clone(), create).await;
    created.each(|answer| skip_unless_created(context, run, answer)).await
}

fn spec_of(action: Action) -> Result<TopicSpec> {
    match action {
        Action::Create { to, .. } => Ok(to),
        _ => Err(error!(InternalError, "A step is in the wrong phase.")),
    }
}

async fn skip_unless_created(
    context: &Context,
    run: &Run<'_>,
    answer: Answer<&RunStep, CreatedTopic>,
) -> Result<Status> {
    let Answer { item: entry, result } = answer;
    if result?.created {
        return Ok(Status::Applied);
    }
    run.skip_if_done(context, entry, Error::exists(&entry.step.topic)).await
}

/// A topic's keys go as one patch, since some are only valid together.
pub async fn set_configs(context: &Context, run: &Run<'_>, steps: Batch<&RunStep>) -> Batch<Status> {
    let mut keys = BTreeMap::<TopicName, Vec<&RunStep>>::new();
    for entry in steps.values() {
        keys.entry(entry.step.topic.clone()).or_default().push(entry);
    }
    let names: Vec<TopicName> = keys.keys().cloned().collect();
    let topics = names.iter().cloned().map(Resource::Topic).collect();
    let patched = patch_each(context, topics, PatchKind::Fixed, &mut ConfigSteps { run, keys }).await;
    let by_topic: BTreeMap<_, _> = names.into_iter().zip(patched.into_outcomes()).collect();
    let result_of = |entry: &RunStep| by_topic[&entry.step.topic].0.clone();
    let written_for = |entry: &&RunStep| by_topic[&entry.step.topic].1;
    steps.with_written(written_for).and_then(|entry| result_of(entry).map(|()| entry.status()))
}

struct ConfigSteps<'a> {
    run: &'a Run<'a>,
    keys: BTreeMap<TopicName, Vec<&'a RunStep>>,
}

#[async_trait]
impl PatchJudge for ConfigSteps<'_> {
    async fn changes(&mut self, context: &Context, topics: Vec<Resource>) -> Attempt<Vec<Attempt<ConfigChange>>> {
        let names: Vec<TopicName> = topics.iter().filter_map(Resource::topic).cloned().collect();
        let actuals = actual::try_of_each(context, names.clone()).await?;
        let mut judging = Vec::with_capacity(names.len());
        for (name, actual) in names.iter().zip(actuals) {
            judging.push(self.change_of(context, name, actual));
        }
        Ok(join_all(judging).await)
    }
}

impl ConfigSteps<'_> {
    /// A key that has its value already stays in the patch, which a route may have to announce to the brokers again.
    async fn change_of(
        &self,
        context: &Context,
        name: &TopicName,
        actual: Attempt<Option<Actual>>,
    ) -> Attempt<ConfigChange> {
        let actual = actual?;
        let mut patch = Patch::new();
        for entry in &self.keys[name] {
            let is_due = self.run.is_due(context, entry, actual.as_ref())?;
            let (Some(KeyChange { key, to, .. }), Some(actual)) = (entry.step.action.key_change(), &actual) else {
                continue;
            };
            if key == MIN_ISR
                && is_due
                && let Err(refusal) =
                    min_isr::check_raise(context, actual, to.as_deref(), self.factor_by_then(context, actual)).await
            {
                if !self.run.has_given_up_factor(name) {
                    return Err(refusal.into());
                }
                entry.leave_as_drift(context, &refusal);
                continue;
            }
            patch.insert(key.clone(), to.clone());
        }
        let Actual { topic, settings } = actual.ok_or_else(|| Error::not_found(name))?;
        Ok(ConfigChange::of_topic(&topic, settings, patch))
    }

    /// In a dry run the plan's own step to a higher factor has not been applied, as it will have been in the real one.
    fn factor_by_then(&self, context: &Context, actual: &Actual) -> Option<usize> {
        let factor = self.run.planned_factor(&actual.topic.name).filter(|_| context.is_dry_run())?;
        actual.factor_other_than(factor).is_some_and(|now| now < factor).then_some(factor)
    }
}

pub async fn add_partitions(context: &Context, run: &Run<'_>, steps: Batch<&RunStep>) -> Batch<Status> {
    let options = GrowOptions::default();
    let (growths, others) = steps.split(|entry| match entry.step.action {
        Action::AddPartitions { to: total, .. } => ControlFlow::Continue(GrowthStep { entry, total }),
        _ => ControlFlow::Break(Status::Skipped),
    });
    let request =
        |step: &GrowthStep| GrowthRequest { topic: run.first_seen(&step.entry.step.topic).clone(), total: step.total };
    let grown = growths.through(request, |requests| grow_each(context, requests, &options)).await;
    grown.each(|answer| skip_if_outgrown(context, run, answer)).await.merge(others)
}

struct GrowthStep<'a> {
    entry: &'a RunStep,
    total: usize,
}

async fn skip_if_outgrown(context: &Context, run: &Run<'_>, answer: Answer<GrowthStep<'_>, Topic>) -> Result<Status> {
    let Answer { item: GrowthStep { entry, total }, result: Err(error) } = answer else { return Ok(Status::Applied) };
    let before = run.first_seen(&entry.step.topic);
    match error.code {
        Code::ReassignmentInProgress if context.is_dry_run() && has_only_own_moves(run, before) => Ok(Status::Applied),
        Code::InvalidPartitions | Code::TopicNotFound => {
            let status = run.skip_if_done(context, entry, error).await?;
            if !context.is_dry_run() {
                let awaited = Awaited::with_new_partitions(&before.name, before.id, before.partitions.len()..total);
                ready::until_one_usable(context, awaited, None).await?;
            }
            Ok(status)
        }
        _ => Err(error),
    }
}

/// The plan's factor step waits for its own moves before the growth's turn, and for no others.
fn has_only_own_moves(run: &Run<'_>, topic: &Topic) -> bool {
    let Some(factor) = run.planned_factor(&topic.name) else { return false };
    topic.partitions.iter().all(|partition| partition.moving.is_none() || partition.factor() != factor)
}

pub async fn delete(context: &Context, run: &Run<'_>, steps: Batch<&RunStep>) -> Batch<Status> {
    // A step is not done before its topic is gone.
    let wait = true;
    let delete = |topics| async { Ok(delete_exactly(context, topics, wait, Some(run)).await) };
    let deleted = steps.through(|entry| run.first_seen(&entry.step.topic).clone(), delete).await;
    deleted.and_then(|Answer { item: entry, result }| match result {
        Ok(()) => Ok(entry.status()),
        Err(error) if error.code == Code::TopicNotFound => Ok(Status::Skipped),
        Err(error) => Err(error),
    })
}

#[async_trait]
impl DeletionJudge for Run<'_> {
    async fn are_due(&self, context: &Context, topics: &[Topic]) -> Attempt<Vec<Attempt<bool>>> {
        let actuals = actual::try_of_each(context, topics.iter().map(|topic| topic.name.clone()).collect()).await?;
        let mut verdicts = Vec::with_capacity(topics.len());
        for (topic, actual) in topics.iter().zip(actuals) {
            // A plan that deletes a topic has no other step for it.
            let entry = self.steps_of(&topic.name).next().ok_or_else(|| Error::not_found(&topic.name));
            verdicts.push(actual.and_then(|actual| Ok(self.is_due(context, entry?, actual.as_ref())?)));
        }
        Ok(verdicts)
    }
}
