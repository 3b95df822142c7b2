//! A service's start-up: creating what is missing, and reporting or mending drift.

use super::Job;
use super::apply::{ApplyOptions, cause_of};
use super::call::Concern;
use super::canvass::Canvass;
use super::create::CreateOptions;
use super::ready::Awaited;
use super::retry::advance;
use crate::model::config::MIN_ISR;
use crate::model::config::Scope;
use crate::model::error::listing;
use crate::model::spec::{TopicSpec, refuse_conflicts};
use crate::model::topic::Topic;
use crate::model::{Code, Error, Outcome, Result, TopicName};
use crate::plan::Actual;
use crate::plan::diff::{self, Rules};
use crate::plan::step::{Risk, Step};
use crate::route::Detail;
use futures::future::join_all;
use serde::Serialize;

const AT_START_UP: Rules = Rules { prune_config: false, counts_are_minimums: true };
/// How often an update starts afresh because another client has changed the topic meanwhile.
const MOST_UPDATES: usize = 5;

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

/// An existing topic, and how it differs from its spec.
struct Comparison {
    actual: Actual,
    drift: Vec<Step>,
}

impl Ensured {
    pub fn wrote(&self) -> bool {
        !matches!(self.action, Action::Unchanged)
    }
}

impl Job<'_> {
    /// `update` holds the risks that are allowed; `None` changes no existing topic.
    pub(super) async fn ensure(
        &self,
        mut specs: Vec<Result<TopicSpec>>,
        update: Option<Vec<Risk>>,
    ) -> Result<Vec<Result<Ensured>>> {
        refuse_conflicts(&mut specs, |spec| &spec.name);
        if specs.iter().any(Result::is_ok) {
            self.cluster().await?;
        }
        let present = advance(specs, |specs| self.provide(specs)).await;
        let mut reconciling = Vec::new();
        for present in present {
            reconciling.push(async {
                match present? {
                    (_, topic, true) => Ok(Ensured { topic, action: Action::Created, drift: Vec::new() }),
                    (spec, topic, false) => self.reconcile(&spec, topic, update.as_deref()).await,
                }
            });
        }
        Ok(join_all(reconciling).await)
    }

    /// Each topic, usable, and whether we created it. One that exists is only read, so no write permission is needed.
    async fn provide(&self, specs: Vec<TopicSpec>) -> Vec<Result<(TopicSpec, Topic, bool)>> {
        let names: Vec<TopicName> = specs.iter().map(|spec| spec.name.clone()).collect();
        let is_there: Vec<bool> = self
            .lookup(&names, Detail::Layout)
            .await
            .iter()
            .map(|found| matches!(found, Ok(Some(topic)) if !topic.marked_for_deletion))
            .collect();
        let missing: Vec<Result<TopicSpec>> =
            specs.iter().zip(&is_there).filter(|(_, there)| !**there).map(|(spec, _)| Ok(spec.clone())).collect();
        let awaited: Vec<Awaited> =
            names.iter().zip(&is_there).filter(|(_, there)| **there).map(|(name, _)| Awaited::existing(name)).collect();
        let options = CreateOptions {
            if_not_exists: true,
            dry_run: false,
            wait: true,
            await_brokers: true,
            report_progress: false,
        };
        let (count, canvass) = (missing.len(), Canvass::new(self, None));
        let (created, existing) = tokio::join!(
            async {
                if count == 0 {
                    Vec::new()
                } else {
                    crate::model::error::spread(count, self.create(missing, options).await)
                }
            },
            self.until_usable(&awaited, &canvass, &|| {}),
        );
        let (mut created, mut existing) = (created.into_iter(), existing.into_iter());
        let mut provided = Vec::new();
        for (spec, is_there) in specs.into_iter().zip(is_there) {
            let bare = Topic::new(spec.name.clone(), None, Vec::new());
            let result = match is_there {
                true => existing.next().map(|result| result.map(|topic| (topic.unwrap_or(bare), false))),
                false => created.next().map(|result| result.map(|made| (made.value.topic, made.value.created))),
            };
            provided.extend(result.map(|result| result.map(|(topic, created)| (spec, topic, created))));
        }
        provided
    }

    /// Drift never fails the call: whatever keeps it from being mended is a warning. Only an abort rejects.
    async fn reconcile(&self, spec: &TopicSpec, topic: Topic, update: Option<&[Risk]>) -> Result<Ensured> {
        let name = &spec.name;
        let mut comparison = self.compare(spec, topic).await?;
        let mut action = Action::Unchanged;
        if let Some(allow) = update {
            let (call, differences) = (self.call.part(), comparison.drift.len());
            let updated = self.with(&call).update(spec, &mut comparison, allow).await;
            let outcome = call.writes.outcome();
            match updated {
                Err(error) if error.code == Code::Aborted => {
                    let aborted = Error::new(Code::Aborted, "The call was aborted.".to_owned());
                    return Err(call.writes.stamp(aborted.outcome(error.outcome)).topic(name));
                }
                Err(error) => self.warn_of_failed_update(name, cause_of(&error), outcome, &comparison.drift),
                Ok(()) => {}
            }
            // A write without a reply counts if it shows.
            let wrote =
                call.writes.has_applied() || (outcome == Outcome::Unknown && comparison.drift.len() < differences);
            action = if wrote { Action::Updated } else { Action::Unchanged };
        }
        let Comparison { actual, drift } = comparison;
        if !drift.is_empty() {
            let message = format!("Topic '{name}' differs from its declaration: {}.", listing(&drift));
            self.call.warn(Concern::Drift, Some(name), message);
        }
        Ok(Ensured { topic: actual.topic, action, drift })
    }

    /// `outcome` is that of the whole update, and `cause` the error of the step that failed. With no drift left, a step
    /// that wrote nothing or was overtaken gets no warning: another client has done the work.
    fn warn_of_failed_update(&self, name: &TopicName, cause: &Error, outcome: Outcome, drift: &[Step]) {
        let (concern, summary) = match (drift, outcome) {
            ([], _) if cause.outcome == Outcome::NotApplied || cause.code == Code::StalePlan => return,
            ([], _) => (Concern::CheckSkipped, "is as declared, but its update was not confirmed"),
            (_, Outcome::NotApplied) => (Concern::Drift, "could not be updated"),
            _ => (Concern::Drift, "may have been updated, in whole or in part"),
        };
        self.call.warn(concern, Some(name), format!("Topic '{name}' {summary}. {cause}"));
    }

    /// Applies what is allowed, and leaves in `comparison` the last that was seen of the topic.
    async fn update(&self, spec: &TopicSpec, comparison: &mut Comparison, allow: &[Risk]) -> Result<()> {
        let options = ApplyOptions { allow: allow.to_vec(), ..ApplyOptions::default() };
        let mut tried = Vec::new();
        let mut result = Ok(());
        for _ in 0..MOST_UPDATES {
            let steps = self.safe_steps(comparison, allow).await;
            // The same steps would fail in the same way.
            if steps.is_empty() || steps == tried {
                break;
            }
            let call = self.call.leaving_time();
            result = self.with(&call).apply_steps(&steps, &options).await.map(drop);
            let has_time = call.stopped().is_none();
            *comparison = match self.compare_afresh(spec, &comparison.actual.topic, has_time).await {
                Ok(now) => now,
                Err(error) if error.code == Code::Aborted => return Err(error),
                // A failure of the update says more than that of the read.
                Err(error) => return result.and(Err(error.prefixed("It could not be read back. "))),
            };
            if result.is_ok() || !has_time {
                break;
            }
            tried = steps;
        }
        result
    }

    /// The differences that are allowed, without a `min.insync.replicas` that the replicas cannot meet.
    async fn safe_steps(&self, Comparison { actual, drift }: &Comparison, allow: &[Risk]) -> Vec<Step> {
        let is_allowed = |step: &&Step| step.risk.is_none_or(|risk| allow.contains(&risk));
        let mut steps: Vec<Step> = drift.iter().filter(is_allowed).cloned().collect();
        let factor_of = |steps: &[Step]| steps.iter().find_map(|step| step.action.factor());
        let min_isr = steps.iter().filter_map(|step| step.action.key_change()).find(|change| change.key == MIN_ISR);
        let Some(to) = min_isr.and_then(|change| change.to.as_deref()) else { return steps };

        // Even where it does no harm today, the key would stop writes once someone raises the factor as declared.
        let least = to.parse().unwrap_or(0);
        let awaits_factor = factor_of(drift).is_some() && factor_of(&steps).is_none();
        let is_early =
            awaits_factor && least > actual.topic.replication_factor && Some(least) > actual.settings.min_isr();
        if is_early || self.check_min_isr(actual, Some(to), factor_of(&steps)).await.is_err() {
            let name = &actual.topic.name;
            let message = format!("{MIN_ISR} of '{name}' is not raised to {to} while fewer replicas are in sync.");
            self.call.warn(Concern::Drift, Some(name), message);
            steps.retain(|step| step.action.key_change().is_none_or(|change| change.key != MIN_ISR));
        }
        steps
    }

    async fn compare_afresh(&self, spec: &TopicSpec, before: &Topic, has_time: bool) -> Result<Comparison> {
        let mut topic = self.topic(&spec.name, Detail::State).await?;
        // New partitions may be another client's, for which no step of ours has waited.
        let has_new_partitions = topic.partitions.len() > before.partitions.len();
        if has_new_partitions && has_time {
            topic = self.await_new_partitions(&spec.name).await?.unwrap_or(topic);
        }
        self.compare(spec, topic).await
    }

    /// The topic once it is usable, or `None` if that could not be confirmed. Only an abort fails.
    async fn await_new_partitions(&self, name: &TopicName) -> Result<Option<Topic>> {
        let call = self.call.leaving_time();
        match self.with(&call).until_one_usable(Awaited::existing(name), None).await {
            Err(error) if error.code != Code::Aborted => {
                let message = format!("The new partitions of '{name}' may not take writes yet. {error}");
                self.call.warn(Concern::CheckSkipped, Some(name), message);
                Ok(None)
            }
            result => result,
        }
    }

    async fn compare(&self, spec: &TopicSpec, mut topic: Topic) -> Result<Comparison> {
        if topic.partitions.is_empty() {
            return Ok(Comparison { actual: Actual { topic, settings: Default::default() }, drift: Vec::new() });
        }
        self.note_moves(vec![&mut topic]).await;
        let settings = self.settings_if_readable(&spec.name, Scope::All).await?;
        topic.config = settings.as_ref().map(|settings| settings.overrides());
        let visible = TopicSpec {
            config: if settings.is_some() { spec.config.clone() } else { Default::default() },
            ..spec.clone()
        };
        let actual = Actual { topic, settings: settings.unwrap_or_default() };
        Ok(Comparison { drift: diff::steps(&visible, Some(&actual), AT_START_UP), actual })
    }
}
