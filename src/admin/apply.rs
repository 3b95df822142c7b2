//! Applying a plan: every step is checked before the first is written.

use super::Job;
use super::call::{Progress, Unit};
use super::create::CreateOptions;
use super::grow::GrowOptions;
use super::reassign::MoveOptions;
use crate::error;
use crate::model::config::{MIN_ISR, Patch};
use crate::model::error::{batch, spread};
use crate::model::topic::{RouteKind, expect_cluster};
use crate::model::{Error, Result, TopicName};
use crate::plan::Actual;
use crate::plan::diff::{Standing, standing};
use crate::plan::step::{Action, Plan, Risk, Step};
use crate::route::{ConfigChange, Resource};
use futures::future::join_all;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet, HashMap};

pub struct ApplyOptions {
    pub allow: Vec<Risk>,
    pub throttle: Option<i64>,
    pub report_progress: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Applied,
    Skipped,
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

struct Run<'a> {
    steps: &'a [AppliedStep],
    actuals: &'a HashMap<TopicName, Actual>,
    throttle: Option<i64>,
    dry_run: bool,
}

impl AppliedStep {
    pub fn was_applied(&self) -> bool {
        self.status == Status::Applied
    }

    fn phase(&self) -> Phase {
        match self.step.action {
            Action::Create { .. } => Phase::Create,
            Action::SetReplicationFactor { from, to } if to > from => Phase::MoreReplicas,
            Action::SetConfig(_) | Action::UnsetConfig(_) => Phase::Config,
            Action::SetReplicationFactor { .. } => Phase::FewerReplicas,
            Action::AddPartitions { .. } | Action::Impossible { .. } => Phase::Partitions,
            Action::Delete { .. } => Phase::Delete,
        }
    }
}

impl Job<'_> {
    pub(super) async fn apply(&self, plan: Plan, options: &ApplyOptions) -> Result<Vec<AppliedStep>> {
        expect_cluster(plan.cluster_id.as_deref(), self.cluster().await?.id.as_deref(), "this address")
            .map_err(|error| error.prefixed("The plan was made for another cluster. "))?;
        self.apply_steps(plan.steps, options).await
    }

    pub(super) async fn apply_steps(&self, steps: Vec<Step>, options: &ApplyOptions) -> Result<Vec<AppliedStep>> {
        self.permit(steps.is_empty())?;
        let names = Vec::from_iter(steps.iter().map(|step| step.topic.clone()).collect::<BTreeSet<_>>());
        let actuals = self
            .actuals(&names)
            .await?
            .into_iter()
            .flatten()
            .map(|actual| (actual.topic.name.clone(), actual))
            .collect();
        let steps: Vec<AppliedStep> =
            steps.into_iter().map(|step| assess(step, &actuals, &options.allow)).collect::<Result<_>>()?;

        // A run that was killed may have stored a config without telling the brokers, or left a throttle behind.
        let is_due = |step: &AppliedStep| match step.phase() {
            Phase::Config if self.route.kind() == RouteKind::ZooKeeper => true,
            Phase::MoreReplicas | Phase::FewerReplicas if options.throttle.is_some() => true,
            _ => step.was_applied(),
        };
        let mut phases = BTreeMap::<Phase, Vec<usize>>::new();
        steps
            .iter()
            .enumerate()
            .filter(|(_, step)| is_due(step))
            .for_each(|(index, step)| phases.entry(step.phase()).or_default().push(index));

        let mut run = Run { steps: &steps, actuals: &actuals, throttle: options.throttle, dry_run: true };
        for (phase, indexes) in &phases {
            self.run_phase(&run, *phase, indexes).await.into_iter().collect::<Result<()>>()?;
        }
        run.dry_run = false;
        let mut results: Vec<Result<AppliedStep>> = steps.iter().cloned().map(Ok).collect();
        let mut done = steps.len() - phases.values().map(Vec::len).sum::<usize>();
        let report = |done| {
            options
                .report_progress
                .then(|| self.call.caller.progress(Progress { done, total: steps.len(), unit: Unit::Steps }))
        };
        report(done);
        let mut failure: Option<Error> = None;
        for (phase, indexes) in &phases {
            let outcomes = match &failure {
                None => self.run_phase(&run, *phase, indexes).await,
                Some(first) => spread(
                    indexes.len(),
                    Err(Error::new(first.code, "Not tried, since an earlier step failed.".to_owned())),
                ),
            };
            for (index, error) in
                indexes.iter().zip(outcomes).filter_map(|(index, outcome)| Some((*index, outcome.err()?)))
            {
                failure.get_or_insert_with(|| error.clone());
                results[index] = Err(error.topic(&steps[index].step.topic));
            }
            if failure.is_none() {
                done += indexes.len();
                report(done);
            }
        }
        let names: Vec<String> = steps.iter().map(|step| step.step.topic.to_string()).collect();
        batch(&names, results, AppliedStep::was_applied).map_err(|mut error| {
            error.message = format!(
                "A step failed; `results` lists every step. {}",
                failure.map(|first| first.message.clone()).unwrap_or_default()
            );
            error
        })
    }

    async fn run_phase(&self, run: &Run<'_>, phase: Phase, indexes: &[usize]) -> Vec<Result<()>> {
        let steps: Vec<&Step> = indexes.iter().map(|index| &run.steps[*index].step).collect();
        match phase {
            Phase::Create => spread(steps.len(), self.apply_creates(&steps, run.dry_run).await),
            Phase::Config => self.apply_configs(&steps, run.dry_run).await,
            Phase::MoreReplicas | Phase::FewerReplicas => {
                let mut results = Vec::new();
                for step in steps {
                    results.push(self.apply_factor(step, run).await);
                }
                results
            }
            Phase::Partitions => {
                let growing: Vec<_> = steps.iter().map(|step| self.apply_partitions(step, run)).collect();
                join_all(growing).await
            }
            Phase::Delete if run.dry_run => vec![Ok(()); steps.len()],
            Phase::Delete => {
                self.remove(steps.iter().map(|step| run.actuals[&step.topic].topic.clone()).collect(), true).await
            }
        }
    }

    async fn apply_creates(&self, steps: &[&Step], dry_run: bool) -> Result<Vec<Result<()>>> {
        let specs = steps
            .iter()
            .filter_map(|step| if let Action::Create { to, .. } = &step.action { Some(Ok(to.clone())) } else { None });
        let options =
            CreateOptions { if_not_exists: false, dry_run, wait: true, await_brokers: false, report_progress: false };
        Ok(self.create(specs.collect(), options).await?.into_iter().map(|result| result.map(drop)).collect())
    }

    /// A topic's keys go as one patch, since some are only valid together.
    async fn apply_configs(&self, steps: &[&Step], dry_run: bool) -> Vec<Result<()>> {
        let mut patches = BTreeMap::<&TopicName, Patch>::new();
        for (step, change) in steps.iter().filter_map(|step| Some((step, step.action.key_change()?))) {
            patches.entry(&step.topic).or_default().insert(change.key.clone(), change.to.clone());
        }
        let changes: Vec<ConfigChange> = patches
            .iter()
            .map(|(name, patch)| ConfigChange { resource: Resource::Topic((*name).clone()), patch: patch.clone() })
            .collect();
        let results: HashMap<&TopicName, Result<()>> =
            patches.keys().copied().zip(self.patch(&changes, dry_run).await).collect();
        steps.iter().map(|step| results[&step.topic].clone()).collect()
    }

    async fn apply_factor(&self, step: &Step, run: &Run<'_>) -> Result<()> {
        let Action::SetReplicationFactor { to, .. } = step.action else { return Ok(()) };
        // In the dry run the plan's own config steps have not been applied yet.
        let own_steps = run.steps.iter().filter(|other| run.dry_run && other.step.topic == step.topic);
        let planned = own_steps.filter_map(|other| other.step.action.key_change()).find(|change| change.key == MIN_ISR);
        let inherited = || run.actuals[&step.topic].settings.0.get(MIN_ISR)?.inherited.clone();
        let min_isr = planned
            .map(|change| change.to.clone().or_else(inherited).and_then(|least| least.parse().ok()).unwrap_or(1));
        let moves = self.factor_moves(&step.topic, to, min_isr).await?;
        let options = MoveOptions { throttle: run.throttle, wait: true, dry_run: run.dry_run, report_progress: false };
        self.reassign(moves, options).await.map(drop)
    }

    async fn apply_partitions(&self, step: &Step, run: &Run<'_>) -> Result<()> {
        let Action::AddPartitions { to, .. } = step.action else { return Ok(()) };
        let is_resized_first = |other: &AppliedStep| {
            other.step.topic == step.topic
                && other.was_applied()
                && matches!(other.step.action, Action::SetReplicationFactor { .. })
        };
        // A move that a killed run has left running would fail the check, though it ends before this step's turn.
        if run.dry_run && run.steps.iter().any(is_resized_first) {
            return Ok(());
        }
        self.grow(&step.topic, to, GrowOptions { dry_run: run.dry_run, wait: true, ..GrowOptions::default() })
            .await
            .map(drop)
    }
}

fn assess(mut step: Step, actuals: &HashMap<TopicName, Actual>, allow: &[Risk]) -> Result<AppliedStep> {
    let Standing::ToDo(risk) = standing(&step, actuals.get(&step.topic))? else {
        return Ok(AppliedStep { step, status: Status::Skipped });
    };
    step.risk = risk;
    let refusal = match risk {
        _ if matches!(step.action, Action::Impossible { .. }) => {
            error!(
                UnsafeChange,
                "Nothing was applied: Kafka cannot remove partitions ({step}). Declare the present count."
            )
        }
        Some(risk) if !allow.contains(&risk) => {
            error!(
                UnsafeChange,
                "Nothing was applied: a step ({step}) has the risk {0}. Allow '{0}' to go ahead.",
                risk.name()
            )
        }
        _ => return Ok(AppliedStep { step, status: Status::Applied }),
    };
    Err(refusal.topic(&step.topic))
}
