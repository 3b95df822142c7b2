//! Topics as code: reading what is there, exporting it, planning against it, and ensuring it at start-up.

use super::Job;
use super::apply::ApplyOptions;
use super::call::Concern;
use super::canvass::Canvass;
use super::create::CreateOptions;
use super::ready::Awaited;
use super::retry::advance;
use super::select::required_by;
use crate::model::error::listing;
use crate::model::selector::Selector;
use crate::model::spec::{TopicSpec, refuse_conflicts};
use crate::model::topic::Topic;
use crate::model::{Code, Result, TopicName};
use crate::plan::Actual;
use crate::plan::diff::{self, Rules};
use crate::plan::step::{Plan, Risk, Step};
use crate::route::{Detail, Scope};
use futures::future::join_all;
use serde::Serialize;
use std::collections::HashSet;

const AT_START_UP: Rules = Rules { prune_config: false, counts_are_minimums: true };

#[derive(Default)]
pub struct Prune {
    pub config: bool,
    pub topics: Option<Selector>,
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

impl Ensured {
    pub fn wrote(&self) -> bool {
        !matches!(self.action, Action::Unchanged)
    }
}

impl Job<'_> {
    /// A topic that is being deleted counts as absent. A config that may not be read is a failure.
    pub(super) async fn actuals(&self, names: &[TopicName]) -> Result<Vec<Option<Actual>>> {
        let mut topics = Vec::new();
        for found in self.lookup(names, Detail::State).await {
            topics.extend(found?.filter(|topic| !topic.marked_for_deletion));
        }
        self.note_moves(&mut topics).await;
        let present: Vec<TopicName> = topics.iter().map(|topic| topic.name.clone()).collect();
        let mut read = topics.into_iter().zip(self.settings(&present, Scope::Inherited).await).peekable();
        let mut next = |name: &TopicName| match read.next_if(|(topic, _)| topic.name == *name) {
            Some((_, Err(error))) if error.code == Code::TopicNotFound => Ok(None),
            Some((topic, settings)) => Ok(Some(Actual { topic, settings: settings? })),
            None => Ok(None),
        };
        names.iter().map(&mut next).collect()
    }

    pub(super) async fn export(&self, selector: &Selector) -> Result<Vec<TopicSpec>> {
        let names = self.candidates(selector).await?;
        let mut specs = Vec::new();
        for (name, actual) in names.iter().zip(self.actuals(&names).await?) {
            specs.extend(required_by(selector, name, actual)?.map(|actual| actual.to_spec()));
        }
        Ok(specs)
    }

    pub(super) async fn plan(&self, mut specs: Vec<Result<TopicSpec>>, prune: Prune) -> Result<Plan> {
        refuse_conflicts(&mut specs, |spec| &spec.name);
        let specs: Vec<TopicSpec> = specs.into_iter().collect::<Result<_>>()?;
        let cluster = self.cluster().await?;
        let names: Vec<TopicName> = specs.iter().map(|spec| spec.name.clone()).collect();
        let rules = Rules { prune_config: prune.config, counts_are_minimums: false };
        let actuals = self.actuals(&names).await?;
        let mut steps: Vec<Step> =
            specs.iter().zip(&actuals).flat_map(|(spec, actual)| diff::steps(spec, actual.as_ref(), rules)).collect();
        if let Some(selector) = &prune.topics {
            let declared: HashSet<&TopicName> = names.iter().collect();
            let mut undeclared = self.list(selector).await?;
            undeclared.retain(|name| !declared.contains(name) && !name.is_internal());
            steps.extend(self.actuals(&undeclared).await?.iter().flatten().map(diff::deletion));
        }
        Ok(Plan::new(cluster.id.clone(), steps))
    }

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

    /// Drift never fails the call: whatever keeps it from being seen or mended is a warning.
    async fn reconcile(&self, spec: &TopicSpec, topic: Topic, update: Option<&[Risk]>) -> Result<Ensured> {
        let name = &spec.name;
        let mut ensured = self.compare(spec, topic).await?;
        let allow = update.unwrap_or_default().to_vec();
        let is_allowed = |step: &&Step| update.is_some() && step.risk.is_none_or(|risk| allow.contains(&risk));
        let steps: Vec<Step> = ensured.drift.iter().filter(is_allowed).cloned().collect();
        if !steps.is_empty() {
            let before = ensured.drift.len();
            let applied =
                self.apply_steps(steps, &ApplyOptions { allow, throttle: None, report_progress: false }).await;
            ensured = self.compare(spec, self.topic(name, Detail::State).await?).await?;
            let wrote = applied
                .as_ref()
                .map_or(ensured.drift.len() < before, |steps| steps.iter().any(|step| step.was_applied()));
            ensured.action = if wrote { Action::Updated } else { Action::Unchanged };
            if let Some(error) = applied.err().filter(|_| !ensured.drift.is_empty()) {
                self.call.warn(Concern::Drift, Some(name), format!("Topic '{name}' could not be updated. {error}"));
            }
        }
        if !ensured.drift.is_empty() {
            self.call.warn(
                Concern::Drift,
                Some(name),
                format!("Topic '{name}' differs from its declaration: {}.", listing(&ensured.drift)),
            );
        }
        Ok(ensured)
    }

    async fn compare(&self, spec: &TopicSpec, topic: Topic) -> Result<Ensured> {
        if topic.partitions.is_empty() {
            return Ok(Ensured { topic, action: Action::Unchanged, drift: Vec::new() });
        }
        let mut topic = [topic];
        self.note_moves(&mut topic).await;
        let [mut topic] = topic;
        let settings = self.settings_if_readable(&spec.name, Scope::All).await?;
        topic.config = settings.as_ref().map(|settings| settings.overrides());
        let visible = TopicSpec {
            config: if settings.is_some() { spec.config.clone() } else { Default::default() },
            ..spec.clone()
        };
        let actual = Actual { topic, settings: settings.unwrap_or_default() };
        Ok(Ensured {
            drift: diff::steps(&visible, Some(&actual), AT_START_UP),
            topic: actual.topic,
            action: Action::Unchanged,
        })
    }
}
