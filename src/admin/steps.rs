//! Carrying out a plan's steps, one kind at a time. Each is judged against the cluster as it is at that moment, so a
//! step that another client has done meanwhile is skipped, and one that no longer holds is refused.

use super::Job;
use super::apply::ApplyOptions;
use super::create::CreateOptions;
use super::grow::GrowOptions;
use super::patch::PatchKind;
use super::ready::Awaited;
use super::reassign::MoveOptions;
use super::replicas::FactorChange;
use super::retry::Verdict;
use crate::model::config::Resource;
use crate::model::config::{MIN_ISR, Patch};
use crate::model::error::{Fault, for_all, only};
use crate::model::topic::Topic;
use crate::model::{Code, Error, Outcome, Result, TopicName};
use crate::plan::Actual;
use crate::plan::diff::{StepState, allowed_state};
use crate::plan::step::{Action, KeyChange, Step};
use crate::plan::throttle::Claim;
use crate::route::ConfigChange;
use futures::future::join_all;
use parking_lot::Mutex;
use serde::Serialize;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;
use tokio::time::Instant;

/// How long a broker's metadata may lag behind a refusal of the controller's.
const REFUSAL_LAG: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Applied,
    Skipped,
}

/// One pass over a plan. The first is always a dry run.
pub struct Run<'a> {
    pub options: &'a ApplyOptions,
    pub dry_run: bool,
    steps_by_topic: HashMap<&'a TopicName, Vec<&'a Step>>,
    /// The topics as the check of the whole plan found them.
    first_seen: HashMap<TopicName, Actual>,
    /// The steps, by their text, that the real run has found still to do when their turn came.
    due: Mutex<HashSet<String>>,
}

impl<'a> Run<'a> {
    pub fn new(steps: &'a [Step], actuals: impl Iterator<Item = Actual>, options: &'a ApplyOptions) -> Self {
        let mut steps_by_topic = HashMap::<_, Vec<_>>::new();
        for step in steps {
            steps_by_topic.entry(&step.topic).or_default().push(step);
        }
        let first_seen = actuals.map(|actual| (actual.topic.name.clone(), actual)).collect();
        Self { options, dry_run: true, steps_by_topic, first_seen, due: Mutex::default() }
    }

    pub fn first_seen(&self, name: &TopicName) -> Option<&Actual> {
        self.first_seen.get(name)
    }

    fn topic(&self, name: &TopicName) -> &Topic {
        &self.first_seen[name].topic
    }

    fn standing(&self, step: &Step, actual: Option<&Actual>) -> Result<StepState> {
        let standing = allowed_state(step, actual, &self.options.allow)?;
        if standing != StepState::Done && !self.dry_run {
            self.due.lock().insert(step.to_string());
        }
        Ok(standing)
    }

    /// Of a step that has been judged, and holds now.
    fn status(&self, step: &Step) -> Status {
        if self.due.lock().contains(&step.to_string()) { Status::Applied } else { Status::Skipped }
    }

    fn actions(&self, name: &TopicName) -> impl Iterator<Item = &'a Action> {
        self.steps_by_topic.get(name).into_iter().flatten().map(|step| &step.action)
    }

    fn planned_factor(&self, name: &TopicName) -> Option<usize> {
        self.actions(name).find_map(Action::factor)
    }

    fn planned_min_isr(&self, name: &TopicName) -> Option<&'a KeyChange> {
        self.actions(name).filter_map(Action::key_change).find(|change| change.key == MIN_ISR)
    }
}

impl Job<'_> {
    pub(super) async fn apply_creates(&self, run: &Run<'_>, steps: &[&Step]) -> Vec<Result<Status>> {
        let specs = steps
            .iter()
            .filter_map(|step| if let Action::Create { to, .. } = &step.action { Some(Ok(to.clone())) } else { None });
        let options = CreateOptions {
            if_not_exists: true,
            dry_run: run.dry_run,
            wait: true,
            await_brokers: false,
            report_progress: false,
        };
        let results = match self.create(specs.collect(), options).await {
            Ok(results) => results,
            Err(error) => return for_all(steps.len(), &error),
        };
        let mut concluding = Vec::new();
        for (step, result) in steps.iter().zip(results) {
            concluding.push(async move {
                match result?.value.created {
                    true => Ok(Status::Applied),
                    false => self.done_by_another(run, step, Error::exists(&step.topic)).await,
                }
            });
        }
        join_all(concluding).await
    }

    /// A topic's keys go as one patch, since some are only valid together.
    pub(super) async fn apply_configs(&self, run: &Run<'_>, steps: &[&Step]) -> Vec<Result<Status>> {
        let mut by_topic = BTreeMap::<&TopicName, Vec<&Step>>::new();
        for step in steps {
            by_topic.entry(&step.topic).or_default().push(step);
        }
        let by_topic = &by_topic;
        let judge = |resources: Vec<Resource>| async move {
            let names: Vec<TopicName> = resources.iter().filter_map(Resource::topic).cloned().collect();
            let mut judging = Vec::new();
            for (name, actual) in names.iter().zip(self.try_actuals(names.clone()).await) {
                judging.push(async move { self.judge_patch(run, &by_topic[name], actual?).await });
            }
            join_all(judging).await
        };
        let resources: Vec<Resource> = by_topic.keys().map(|name| Resource::Topic((*name).clone())).collect();
        let kind = if run.dry_run { PatchKind::DryRun } else { PatchKind::Fixed };
        let results: HashMap<&TopicName, Result<()>> =
            by_topic.keys().copied().zip(self.patch(&resources, kind, judge).await).collect();
        steps.iter().map(|step| results[&step.topic].clone().map(|()| run.status(step))).collect()
    }

    async fn judge_patch(&self, run: &Run<'_>, steps: &[&Step], actual: Option<Actual>) -> Result<ConfigChange> {
        let mut patch = Patch::new();
        for step in steps {
            let standing = run.standing(step, actual.as_ref())?;
            let (Some(KeyChange { key, to, .. }), Some(actual)) = (step.action.key_change(), &actual) else { continue };
            if key == MIN_ISR && standing != StepState::Done {
                // In the dry run the plan's own factor step has not been applied yet.
                let factor_by_then = run.planned_factor(&step.topic).filter(|_| run.dry_run);
                let raised = factor_by_then
                    .filter(|factor| actual.factor_other_than(*factor).is_some_and(|from| from < *factor));
                self.check_min_isr(actual, to.as_deref(), raised).await?;
            }
            patch.insert(key.clone(), to.clone());
        }
        let actual = actual.ok_or_else(|| Error::not_found(&steps[0].topic))?;
        Ok(ConfigChange::of_topic(&actual.topic, actual.settings, patch))
    }

    /// One topic after another, since ZooKeeper takes one reassignment at a time. So a topic that an interrupted run
    /// has left moving comes first.
    pub(super) async fn apply_factors(&self, run: &Run<'_>, steps: &[&Step]) -> Vec<Result<Status>> {
        let mut order: Vec<usize> = (0..steps.len()).collect();
        order.sort_by_key(|index| !run.topic(&steps[*index].topic).is_moving());
        let mut results = vec![Ok(Status::Skipped); steps.len()];
        let mut stale: Option<Error> = None;
        for index in order {
            // A move may take hours, which a plan that is out of date must not start.
            if let Some(first) = &stale {
                results[index] = Err(not_tried(first));
                continue;
            }
            // With a log of its own, so that a step's error has that step's outcome.
            let call = self.call.part();
            let result = self.with(&call).apply_factor(run, steps[index]).await;
            results[index] = result.map_err(|error| call.writes.stamp(error));
            stale = results[index].clone().err().filter(|error| error.code == Code::StalePlan);
        }
        results
    }

    async fn apply_factor(&self, run: &Run<'_>, step: &Step) -> Result<Status> {
        let actual = self.actual(&step.topic).await?;
        let (StepState::ToDo(_), Some(factor), Some(actual)) =
            (run.standing(step, actual.as_ref())?, step.action.factor(), &actual)
        else {
            return Ok(Status::Skipped);
        };
        // In the dry run the plan's own config steps have not been applied yet.
        let min_isr = match run.planned_min_isr(&step.topic).filter(|_| run.dry_run) {
            Some(KeyChange { to: Some(least), .. }) => least.parse().ok(),
            Some(_) => Some(self.inherited_min_isr(&step.topic).await.unwrap_or(1)),
            None => None,
        };
        let change = FactorChange { topic: &actual.topic, factor, min_isr };
        let options = MoveOptions {
            throttle: run.options.throttle.map(|rate| Claim { rate, by_rebalance: false }),
            wait: true,
            dry_run: run.dry_run,
            report_progress: false,
        };
        match self.change_factor(&change, options).await {
            Ok(_) => Ok(Status::Applied),
            // One of this plan's own moves is in the way, and ends before this step's turn.
            Err(error) if run.dry_run && is_kept_waiting_by(run, &error) => Ok(Status::Applied),
            Err(error) if error.code == Code::TopicNotFound => self.done_by_another(run, step, error).await,
            Err(error) => Err(error),
        }
    }

    pub(super) async fn apply_partitions(&self, run: &Run<'_>, steps: &[&Step]) -> Vec<Result<Status>> {
        let growing: Vec<_> = steps.iter().map(|step| self.apply_growth(run, step)).collect();
        join_all(growing).await
    }

    async fn apply_growth(&self, run: &Run<'_>, step: &Step) -> Result<Status> {
        let Action::AddPartitions { to, .. } = step.action else { return Ok(Status::Skipped) };
        let options = GrowOptions { dry_run: run.dry_run, wait: true, ..GrowOptions::default() };
        let call = self.call.part();
        let result = match self.with(&call).add_partitions(run.topic(&step.topic), to, &options).await {
            Ok(_) => Ok(Status::Applied),
            // The plan's own move ends before this step's turn.
            Err(error)
                if run.dry_run
                    && error.code == Code::ReassignmentInProgress
                    && run.planned_factor(&step.topic).is_some() =>
            {
                Ok(Status::Applied)
            }
            Err(error) if matches!(error.code, Code::InvalidPartitions | Code::TopicNotFound) => {
                self.grown_by_another(run, step, to, error).await
            }
            Err(error) => Err(error),
        };
        result.map_err(|error| call.writes.stamp(error))
    }

    async fn grown_by_another(&self, run: &Run<'_>, step: &Step, total: usize, refusal: Error) -> Result<Status> {
        let status = self.done_by_another(run, step, refusal).await?;
        if !run.dry_run {
            let before = run.topic(&step.topic);
            let awaited = Awaited::ours(&step.topic, before.id, before.partitions.len(), total);
            self.until_one_usable(awaited, None).await?;
        }
        Ok(status)
    }

    pub(super) async fn apply_deletions(&self, run: &Run<'_>, steps: &[&Step]) -> Vec<Result<Status>> {
        let topics: Vec<Topic> = steps.iter().map(|step| run.topic(&step.topic).clone()).collect();
        let results = match run.dry_run {
            true => self.rehearse_deletions(topics).await,
            false => self.remove(topics, true, |topics| self.judge_deletions(run, topics)).await,
        };
        let conclude = |(step, result): (&&Step, Result<()>)| match result {
            Ok(()) => Ok(run.status(step)),
            Err(error) if error.code == Code::TopicNotFound => Ok(Status::Skipped),
            Err(error) => Err(error),
        };
        steps.iter().zip(results).map(conclude).collect()
    }

    async fn judge_deletions(&self, run: &Run<'_>, topics: Vec<Topic>) -> Vec<Result<Verdict<Topic, ()>>> {
        let actuals = self.try_actuals(topics.iter().map(|topic| topic.name.clone()).collect()).await;
        let judge = |(topic, actual): (Topic, Result<Option<Actual>>)| {
            // A plan that deletes a topic has no other step for it.
            Ok(match run.standing(run.steps_by_topic[&topic.name][0], actual?.as_ref())? {
                StepState::Done => Verdict::Done(()),
                StepState::ToDo(_) => Verdict::Write(topic),
            })
        };
        topics.into_iter().zip(actuals).map(judge).collect()
    }

    /// After a refusal that another client may have caused: the step is done, or stale, or else the refusal stands.
    async fn done_by_another(&self, run: &Run<'_>, step: &Step, refusal: Error) -> Result<Status> {
        let (refusal, refused) = (&refusal, Instant::now());
        let judged = self.read(|| async move {
            let actual = only(self.try_actuals(vec![step.topic.clone()]).await)?;
            if run.standing(step, actual.as_ref())? == StepState::Done {
                return Ok(Status::Skipped);
            }
            let mut refusal = refusal.clone().outcome(Outcome::NotApplied);
            refusal.transient = refused.elapsed() < REFUSAL_LAG;
            Err(refusal)
        });
        judged.await
    }
}

pub fn not_tried(first: &Error) -> Error {
    Error::new(first.code, "Not tried, since an earlier step failed.".to_owned()).fault(Fault::NotTried)
}

fn is_kept_waiting_by(run: &Run<'_>, error: &Error) -> bool {
    let moving = error.topic.as_deref().map(TopicName::listed);
    error.fault == Some(Fault::Busy) && moving.is_some_and(|name| run.planned_factor(&name).is_some())
}
