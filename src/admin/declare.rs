//! Topics as code: reading what is there, exporting it, and planning against it.

use super::Job;
use super::retry::Stakes;
use super::select::required_by;
use crate::model::config::{Scope, SettingsQuery};
use crate::model::error::only;
use crate::model::selector::Selector;
use crate::model::spec::{TopicSpec, refuse_conflicts};
use crate::model::{Code, Result, TopicName};
use crate::plan::Actual;
use crate::plan::diff::{self, Rules};
use crate::plan::step::{Plan, Step};
use crate::route::Detail;
use std::collections::HashSet;

#[derive(Default)]
pub struct Prune {
    pub config: bool,
    pub topics: Option<Selector>,
}

impl Job<'_> {
    /// A topic that is being deleted counts as absent. A config that may not be read is a failure.
    pub(super) async fn actuals(&self, names: &[TopicName]) -> Result<Vec<Option<Actual>>> {
        self.each(names, Stakes::Read, |names| self.try_actuals(names)).await.into_iter().collect()
    }

    pub(super) async fn actual(&self, name: &TopicName) -> Result<Option<Actual>> {
        self.read(|| async { only(self.try_actuals(vec![name.clone()]).await) }).await
    }

    /// One attempt at [`Self::actuals`].
    pub(super) async fn try_actuals(&self, names: Vec<TopicName>) -> Vec<Result<Option<Actual>>> {
        let queries = names.iter().map(|name| SettingsQuery::topic(name, Scope::Inherited)).collect();
        let (topics, settings) = tokio::join!(self.route.topics(names, Detail::State), self.route.settings(queries));
        let mut actuals = Vec::new();
        for (topic, settings) in topics.into_iter().zip(settings) {
            actuals.push(match (topic.map(|topic| topic.filter(|topic| !topic.marked_for_deletion)), settings) {
                (Err(error), _) => Err(error),
                (Ok(None), _) => Ok(None),
                (Ok(Some(_)), Err(error)) if error.code == Code::TopicNotFound => Ok(None),
                (Ok(Some(topic)), settings) => settings.map(|settings| Some(Actual { topic, settings })),
            });
        }
        self.note_moves(actuals.iter_mut().flatten().flatten().map(|actual| &mut actual.topic).collect()).await;
        actuals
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
            // By custom such names belong to the platform, as `_schemas` does, and no team's files declare them.
            undeclared.retain(|name| !declared.contains(name) && (!name.starts_with('_') || selector.names(name)));
            let actuals = self.actuals(&undeclared).await?;
            steps.extend(actuals.iter().flatten().filter(|actual| !actual.topic.internal).map(diff::deletion));
        }
        Ok(Plan::new(cluster.id.clone(), steps))
    }
}
