//! Planning the steps from what is there to what is declared.

use crate::engine::{Batch, Context};
use crate::model::input::Input;
use crate::model::selector::Selector;
use crate::model::spec::TopicSpec;
use crate::model::{Result, TopicName};
use crate::ops::lookup::actual::{self, Actuals};
use crate::ops::lookup::select;
use crate::ops::topics::refuse_conflicts;
use crate::plan::diff::{self, Rules};
use crate::plan::step::{Plan, Step};
use crate::{arguments, options};
use std::collections::BTreeSet;

options! {
    pub struct PlanOptions {
        "prune" => prune: Prune = Prune::default(),
    }
}

#[derive(Default)]
pub struct Prune {
    config: bool,
    topics: Option<Selector>,
}

arguments! {
    Prune => read_prune,
}

fn read_prune(input: Input) -> Result<Prune> {
    let fields = input.fields(&["config", "topics"])?;
    Ok(Prune { config: fields.flag("config", false)?, topics: fields.optional("topics", Selector::read_strictly)? })
}

pub async fn plan(context: &Context, specs: Batch<TopicSpec>, PlanOptions { prune }: &PlanOptions) -> Result<Plan> {
    let specs = refuse_conflicts(specs).into_values()?;
    let cluster = context.cluster().await?;
    let actuals = declared_topics(context, &specs).await?;
    let rules = Rules { prune_config: prune.config, counts_are_minimums: false };
    let mut steps = Vec::new();
    for spec in &specs {
        steps.extend(diff::steps(spec, actuals.get(&spec.name), rules));
    }
    if let Some(selector) = &prune.topics {
        steps.extend(deletions(context, selector, &specs).await?);
    }
    Ok(Plan::new(cluster.id.clone(), steps))
}

/// Only a factor depends on the running moves, so a spec without one does not wait for the controller.
async fn declared_topics(context: &Context, specs: &[TopicSpec]) -> Result<Actuals> {
    let (with_factor, others): (Vec<_>, Vec<_>) = specs.iter().partition(|spec| spec.factor().is_some());
    let names = |specs: Vec<&TopicSpec>| specs.iter().map(|spec| spec.name.clone()).collect();
    let (mut actuals, rest) = tokio::try_join!(
        actual::of_each(context, names(with_factor)),
        actual::of_each_without_moves(context, names(others))
    )?;
    actuals.extend(rest);
    Ok(actuals)
}

async fn deletions(context: &Context, selector: &Selector, specs: &[TopicSpec]) -> Result<Vec<Step>> {
    let declared: BTreeSet<&TopicName> = specs.iter().map(|spec| &spec.name).collect();
    let mut undeclared = select::list(context, selector).await?;
    undeclared.retain(|name| !declared.contains(name));
    // By custom such names belong to the platform, as `_schemas` does, and no team's files declare them.
    undeclared.retain(|name| !name.starts_with('_') || selector.names(name));
    let actuals = actual::of_each(context, undeclared).await?;
    Ok(actuals.values().filter(|actual| !actual.topic.internal).map(diff::deletion).collect())
}
