//! Applying a plan: every step is checked before the first is written, and again just before its own write.

use super::call::{Progress, Unit};
use super::steps::{Run, Status, not_tried};
use super::{Changed, Job};
use crate::model::error::{Fault, ItemResult, batch, for_all};
use crate::model::topic::{RouteKind, expect_cluster};
use crate::model::{Code, Error, Result};
use crate::plan::diff::{StepState, allowed_state};
use crate::plan::step::{Action, Plan, Risk, Step};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct ApplyOptions {
    pub allow: Vec<Risk>,
    pub throttle: Option<i64>,
    pub dry_run: bool,
    pub report_progress: bool,
}

#[derive(Clone, Serialize)]
pub struct AppliedStep {
    #[serde(flatten)]
    step: Step,
    status: Status,
}

/// In this order `min.insync.replicas` never exceeds the factor, new partitions start at the new factor, and nothing
/// is deleted unless all else has worked.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Create,
    MoreReplicas,
    Config,
    FewerReplicas,
    Partitions,
    Delete,
}

/// The places in the plan of each phase's steps.
type Phases = BTreeMap<Phase, Vec<usize>>;

impl AppliedStep {
    fn was_applied(&self) -> bool {
        self.status == Status::Applied
    }
}

impl Phase {
    fn of(step: &Step) -> Self {
        match step.action {
            Action::Create { .. } => Self::Create,
            Action::SetReplicationFactor { from, to } if to > from => Self::MoreReplicas,
            Action::SetConfig(_) | Action::UnsetConfig(_) => Self::Config,
            Action::SetReplicationFactor { .. } => Self::FewerReplicas,
            Action::AddPartitions { .. } | Action::Impossible { .. } => Self::Partitions,
            Action::Delete { .. } => Self::Delete,
        }
    }
}

impl Job<'_> {
    pub(super) async fn apply(&self, plan: Plan, options: &ApplyOptions) -> Result<Vec<Changed<AppliedStep>>> {
        expect_cluster(plan.cluster_id.as_deref(), self.cluster().await?.id.as_deref(), "this address")
            .map_err(|error| error.prefixed("The plan was made for another cluster. "))?;
        let steps = self.apply_steps(&plan.steps, options).await?;
        // An interrupted run's moves may have ended since, which leaves no step to do, and its throttles.
        let moves_replicas = plan.steps.iter().any(|step| step.action.factor().is_some());
        if (options.throttle.is_some() || moves_replicas) && !options.dry_run && !self.read_only {
            self.release_finished_throttles(options.throttle.is_some() && (moves_replicas || plan.steps.is_empty()))
                .await?;
        }
        Ok(steps.into_iter().map(|value| Changed { value, dry_run: options.dry_run }).collect())
    }

    pub(super) async fn apply_steps(&self, steps: &[Step], options: &ApplyOptions) -> Result<Vec<AppliedStep>> {
        self.permit(steps.is_empty() || options.dry_run)?;
        let names = Vec::from_iter(steps.iter().map(|step| step.topic.clone()).collect::<BTreeSet<_>>());
        let actuals = self.actuals(&names).await?.into_iter().flatten();
        let mut run = Run::new(steps, actuals, options);
        let assessed: Vec<AppliedStep> = steps.iter().map(|step| assess(step, &run)).collect::<Result<_>>()?;

        let phases = self.phases(&assessed);
        for (phase, indexes) in &phases {
            let checks = self.run_phase(&run, *phase, steps, indexes).await;
            if let Some(refusal) =
                checks.into_iter().filter_map(Result::err).find(|error| error.fault != Some(Fault::NotTried))
            {
                return Err(refusal);
            }
        }
        if options.dry_run {
            return Ok(assessed);
        }
        run.dry_run = false;
        self.run_phases(&run, &phases, steps, assessed).await
    }

    fn phases(&self, steps: &[AppliedStep]) -> Phases {
        let mut phases = Phases::new();
        for (index, step) in steps.iter().enumerate() {
            let phase = Phase::of(&step.step);
            // A run that was killed may have stored a config in ZooKeeper without telling the brokers.
            if step.was_applied() || (phase == Phase::Config && self.route.kind() == RouteKind::ZooKeeper) {
                phases.entry(phase).or_default().push(index);
            }
        }
        phases
    }

    async fn run_phases(
        &self,
        run: &Run<'_>,
        phases: &Phases,
        steps: &[Step],
        assessed: Vec<AppliedStep>,
    ) -> Result<Vec<AppliedStep>> {
        let mut results: Vec<Result<AppliedStep>> = assessed.into_iter().map(Ok).collect();
        let mut done = steps.len() - phases.values().map(Vec::len).sum::<usize>();
        self.report_steps(run, done, steps.len());
        let mut failure: Option<Error> = None;
        for (phase, indexes) in phases {
            let outcomes = match &failure {
                None => self.run_phase(run, *phase, steps, indexes).await,
                Some(first) => for_all(indexes.len(), &not_tried(first)),
            };
            for (index, outcome) in indexes.iter().copied().zip(outcomes) {
                match (outcome, &mut results[index]) {
                    (Ok(Status::Skipped), Ok(step)) => step.status = Status::Skipped,
                    (Ok(_), _) => {}
                    (Err(error), result) => {
                        if error.fault != Some(Fault::NotTried) {
                            failure.get_or_insert_with(|| error.clone());
                        }
                        *result = Err(error.topic(&steps[index].topic));
                    }
                }
            }
            if failure.is_none() {
                done += indexes.len();
                self.report_steps(run, done, steps.len());
            }
        }
        let names: Vec<String> = steps.iter().map(|step| step.topic.to_string()).collect();
        batch(&names, results, AppliedStep::was_applied).map_err(|error| failed_run(error, failure))
    }

    async fn run_phase(&self, run: &Run<'_>, phase: Phase, steps: &[Step], indexes: &[usize]) -> Vec<Result<Status>> {
        let steps: Vec<&Step> = indexes.iter().map(|index| &steps[*index]).collect();
        match phase {
            Phase::Create => self.apply_creates(run, &steps).await,
            Phase::Config => self.apply_configs(run, &steps).await,
            Phase::MoreReplicas | Phase::FewerReplicas => self.apply_factors(run, &steps).await,
            Phase::Partitions => self.apply_partitions(run, &steps).await,
            Phase::Delete => self.apply_deletions(run, &steps).await,
        }
    }

    fn report_steps(&self, run: &Run<'_>, done: usize, total: usize) {
        if run.options.report_progress {
            self.call.caller.progress(Progress { done, total, unit: Unit::Steps });
        }
    }
}

/// The step with its present risk, and whether it is still to do.
fn assess(step: &Step, run: &Run<'_>) -> Result<AppliedStep> {
    match allowed_state(step, run.first_seen(&step.topic), &run.options.allow) {
        Ok(StepState::Done) => Ok(AppliedStep { step: step.clone(), status: Status::Skipped }),
        Ok(StepState::ToDo(risk)) => Ok(AppliedStep { step: Step { risk, ..step.clone() }, status: Status::Applied }),
        Err(error) if error.code == Code::UnsafeChange => Err(error.prefixed("Nothing was applied. ")),
        Err(error) => Err(error),
    }
}

/// A plan that is found out of date has the same code, and the same remedy, whenever that happens.
fn failed_run(mut error: Error, first: Option<Error>) -> Error {
    let Some(first) = first else { return error };
    error.message = format!("A step failed; `results` lists every step. {first}");
    if error.code == Code::BatchFailed && first.code == Code::StalePlan && first.fault == Some(Fault::Overtaken) {
        error.code = Code::StalePlan;
    }
    error
}

/// The error of the step that failed, or the error itself if the plan was refused before it ran.
pub fn cause_of(error: &Error) -> &Error {
    let mut failures = error.results.iter().flatten().filter_map(|item| match item {
        ItemResult::Error { error, .. } => Some(error),
        ItemResult::Value { .. } => None,
    });
    failures.find(|failure| failure.fault != Some(Fault::NotTried)).unwrap_or(error)
}
