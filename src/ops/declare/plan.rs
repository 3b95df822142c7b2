//! Reading what is there as specs, and planning against it.

use crate::engine::{Batch, Context};
use crate::model::input::Input;
use crate::model::selector::Selector;
use crate::model::spec::TopicSpec;
use crate::model::{Result, TopicName};
use crate::ops::lookup::{actual, select};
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

pub async fn export_topics(context: &Context, selector: &Selector) -> Result<Vec<TopicSpec>> {
    let names = select::candidates(context, selector).await?;
    let actuals = actual::of_each_to_show(context, names.clone()).await?;
    let mut specs = Vec::with_capacity(names.len());
    for name in &names {
        specs.extend(select::require_if_listed(selector, name, actuals.get(name))?.map(|actual| actual.to_spec()));
    }
    Ok(specs)
}

pub async fn plan(context: &Context, specs: Batch<TopicSpec>, PlanOptions { prune }: &PlanOptions) -> Result<Plan> {
    let specs = refuse_conflicts(specs).into_values()?;
    let cluster = context.cluster().await?;
    let actuals = actual::of_each_to_show(context, specs.iter().map(|spec| spec.name.clone()).collect()).await?;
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

async fn deletions(context: &Context, selector: &Selector, specs: &[TopicSpec]) -> Result<Vec<Step>> {
    let declared: BTreeSet<&TopicName> = specs.iter().map(|spec| &spec.name).collect();
    let mut undeclared = select::list(context, selector).await?;
    undeclared.retain(|name| !declared.contains(name));
    // By custom such names belong to the platform, as `_schemas` does, and no team's files declare them.
    undeclared.retain(|name| !name.starts_with('_') || selector.names(name));
    let actuals = actual::of_each_to_show(context, undeclared).await?;
    Ok(actuals.values().filter(|actual| !actual.topic.internal).map(diff::deletion).collect())
}
