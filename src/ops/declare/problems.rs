//! Finding all that `apply` would be refused for, by dry runs.
//!
//! A cluster gives one reason for a topic. So whatever it has refused is taken out, and the rest is tried again.

use super::apply::{ApplyOptions, dry_run_each};
use super::run::Run;
use crate::engine::{Context, WarningCode};
use crate::model::config::find_key;
use crate::model::error::Fault;
use crate::model::spec::TopicSpec;
use crate::model::topic::Cluster;
use crate::model::{Code, Error, Result, TopicName};
use crate::ops::lookup::actual::Actuals;
use crate::plan::diff::allowed_state;
use crate::plan::problem::Problem;
use crate::plan::step::{Action, Risk, Step};
use crate::route::Server;
use std::collections::BTreeMap;
use std::time::Duration;

/// A plan is of use without the controller's answer, so it does not wait for that as long as a write would.
const PATIENCE: Duration = Duration::from_secs(10);
/// More than a topic has keys. The steps that change factors stop at the first refusal, so each of those takes a round.
const MOST_ROUNDS: usize = 50;

/// The refusals so far.
#[derive(Default)]
struct Findings {
    problems: Vec<Problem>,
    /// The topics that could not be asked about, by the reason.
    unchecked: BTreeMap<&'static str, BTreeMap<TopicName, Error>>,
}

/// Sorted by topic. A risk is no problem, since the caller of `apply` decides on it.
pub async fn find(context: &Context, cluster: &Cluster, steps: &[Step], actuals: Actuals) -> Result<Vec<Problem>> {
    let options = ApplyOptions { allow: Risk::all(), throttle: None };
    let mut findings = Findings::default();
    let mut possible = Vec::with_capacity(steps.len());
    for step in steps {
        match allowed_state(step, actuals.get(&step.topic), &options.allow) {
            Ok(_) => possible.push(step.clone()),
            Err(refusal) => findings.add(&step.topic, step.action.field(), &refusal),
        }
    }
    if !possible.is_empty() && may_ask(context).await? {
        ask_cluster(&context.preview(PATIENCE), cluster, Run::on(actuals, &possible, &options)?, &mut findings).await?;
    }
    findings.warn_of_unchecked(context);
    warn_of_unchecked_factors(context, cluster, &possible, &findings);
    findings.problems.sort_by(|a, b| a.topic.cmp(&b.topic));
    Ok(findings.problems)
}

/// Some servers carry out what they are asked to validate, and a plan must never write.
async fn may_ask(context: &Context) -> Result<bool> {
    let is_kafka = context.capabilities().await?.server != Server::Other;
    if !is_kafka {
        let message = "The plan was not tried on this server. It is not Apache Kafka, and may carry out a dry run.";
        context.warn(WarningCode::CheckSkipped, None, message);
    }
    Ok(is_kafka)
}

async fn ask_cluster(context: &Context, cluster: &Cluster, mut run: Run<'_>, findings: &mut Findings) -> Result<()> {
    // Positions in `run.steps`. The other steps stay in the run, since these are judged as if they were applied.
    let mut open: Vec<usize> = (0..run.steps.len()).collect();
    for _ in 0..MOST_ROUNDS {
        let results = dry_run_each(context, &run, open.iter().map(|position| &run.steps[*position]).collect()).await;
        let mut refused = BTreeMap::<Request, Refusal>::new();
        for (position, result) in std::mem::take(&mut open).into_iter().zip(results.into_results()) {
            let step = &run.steps[position].step;
            match result {
                Ok(_) => {}
                Err(error) if error.code == Code::Aborted || error.fault == Some(Fault::ValidationWrote) => {
                    return Err(error);
                }
                Err(error) if error.fault == Some(Fault::NotTried) => open.push(position),
                Err(error) => match reason_to_doubt(&error) {
                    Some(reason) => {
                        findings.unchecked.entry(reason).or_default().insert(step.topic.clone(), error);
                    }
                    None => {
                        let refusal = Refusal { error, positions: Vec::new() };
                        refused.entry(Request::of(step)).or_insert(refusal).positions.push(position);
                    }
                },
            }
        }
        for refusal in refused.into_values() {
            open.extend(refusal.take_out(cluster, &mut run, findings));
        }
        if open.is_empty() {
            return Ok(());
        }
    }
    let message = "The plan may have more problems than it lists. Correct these, and plan again.";
    context.warn(WarningCode::CheckSkipped, None, message);
    Ok(())
}

/// Why the step could not be checked, if the error is about this user or this moment and not about the step. The plan
/// may be applied by another user, at another time.
fn reason_to_doubt(error: &Error) -> Option<&'static str> {
    match error.code {
        Code::NotAuthorized => Some("this user may not ask"),
        Code::Timeout | Code::ConnectionFailed | Code::AuthenticationFailed => Some("the cluster did not answer"),
        _ => None,
    }
}

/// Compares the factors of new topics with the live brokers, which needs no ACL. Too high a factor is only a warning,
/// since the cluster may also count a broker that is down for a moment.
fn warn_of_unchecked_factors(context: &Context, cluster: &Cluster, steps: &[Step], findings: &Findings) {
    let brokers = cluster.brokers.len();
    for Step { topic, action, .. } in steps {
        if let Action::Create { to: spec, .. } = action
            && let Some(factor) = spec.factor().filter(|factor| *factor > brokers)
            && findings.unchecked.values().any(|topics| topics.contains_key(topic))
        {
            let up = if brokers == 1 { "1 broker is".to_owned() } else { format!("{brokers} brokers are") };
            let message = format!("Topic '{topic}' is to have {factor} replicas, and only {up} up.");
            context.warn(WarningCode::CheckSkipped, Some(topic), message);
        }
    }
}

/// The request in which a step is sent. A topic's config steps share one, so they are refused together.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Request {
    Config(TopicName),
    Other(TopicName, Option<String>),
}

impl Request {
    fn of(step: &Step) -> Self {
        match step.action.key_change() {
            Some(_) => Self::Config(step.topic.clone()),
            None => Self::Other(step.topic.clone(), step.action.field()),
        }
    }
}

struct Refusal {
    error: Error,
    /// Of the steps of one [`Request`].
    positions: Vec<usize>,
}

impl Refusal {
    /// Records it, and returns the steps that are worth another try without what was refused.
    fn take_out(mut self, cluster: &Cluster, run: &mut Run<'_>, findings: &mut Findings) -> Vec<usize> {
        let step = &mut run.steps[self.positions[0]].step;
        let topic = step.topic.clone();
        let (field, can_go_on) = match &mut step.action {
            Action::Create { to: spec, .. } => {
                let field = take_out_of_spec(cluster, spec, &self.error);
                let can_go_on = field.is_some();
                (field, can_go_on)
            }
            Action::SetConfig(_) | Action::UnsetConfig(_) => {
                let key_of = |position: &usize| Some(&run.steps[*position].step.action.key_change()?.key);
                let named = first_named(&self.error, self.positions.iter().filter_map(key_of));
                self.positions.retain(|position| key_of(position) != named);
                (named.map(|key| format!("config.{key}")), named.is_some())
            }
            action => (action.field(), false),
        };
        findings.add(&topic, field, &self.error);
        if can_go_on { self.positions } else { Vec::new() }
    }
}

/// Changes a new topic's spec so that this refusal cannot come again, and returns the field. `None` if there is no way.
fn take_out_of_spec(cluster: &Cluster, spec: &mut TopicSpec, refusal: &Error) -> Option<String> {
    if matches!(refusal.code, Code::InvalidReplicationFactor | Code::InvalidAssignment) {
        let field = if spec.assignment.is_some() { "assignment" } else { "replicationFactor" };
        let factor = spec.factor().unwrap_or(1).min(cluster.brokers.len());
        let is_changed = spec.assignment.is_some() || spec.replication_factor != Some(factor);
        (spec.partitions, spec.replication_factor) = (spec.partition_count(), Some(factor));
        spec.assignment = None;
        return is_changed.then(|| field.to_owned());
    }
    let key = first_named(refusal, spec.config.keys())?.clone();
    spec.config.remove(&key);
    Some(format!("config.{key}"))
}

/// The first counts, since a hint may name another key after it.
fn first_named<'a>(refusal: &Error, keys: impl Iterator<Item = &'a String>) -> Option<&'a String> {
    keys.filter_map(|key| Some((find_key(&refusal.message, key)?, key))).min().map(|(_, key)| key)
}

impl Findings {
    fn add(&mut self, topic: &TopicName, field: Option<String>, refusal: &Error) {
        self.problems.push(Problem::new(topic, field, refusal));
    }

    fn warn_of_unchecked(&self, context: &Context) {
        for (reason, topics) in &self.unchecked {
            let Some((example, error)) = topics.first_key_value() else { continue };
            let others = match topics.len() - 1 {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            let message = format!(
                "Could not check that the cluster takes the steps for topic '{example}'{others}: {reason}. {error}"
            );
            context.warn(WarningCode::CheckSkipped, None, message);
        }
    }
}
