//! Reading what is there as specs.

use crate::engine::{Context, WarningCode, optional};
use crate::model::selector::Selector;
use crate::model::spec::TopicSpec;
use crate::model::{Result, TopicName};
use crate::ops::lookup::actual::{self, Actuals};
use crate::ops::lookup::{moves, select};
use std::collections::BTreeSet;

/// It works while the controller does not, which is when a copy of the topics is wanted most.
pub async fn export_topics(context: &Context, selector: &Selector) -> Result<Vec<TopicSpec>> {
    let names = select::candidates(context, selector).await?;
    let mut actuals = actual::of_each_without_moves(context, names.clone()).await?;
    let in_doubt = settle_factors(context, &mut actuals).await?;
    let mut specs = Vec::with_capacity(names.len());
    for name in &names {
        let Some(actual) = select::require_if_listed(selector, name, actuals.get(name))? else { continue };
        let mut spec = actual.to_spec();
        // Whoever applies the file later would make a wrong factor real.
        if in_doubt.contains(name) {
            spec.replication_factor = None;
        }
        specs.push(spec);
    }
    Ok(specs)
}

/// Reads the topics that have a replica out of sync again, with their moves. If the controller is silent, it returns
/// their names instead.
async fn settle_factors(context: &Context, actuals: &mut Actuals) -> Result<BTreeSet<TopicName>> {
    let lagging = actuals.values().filter(|actual| moves::has_unexplained_lag(&actual.topic));
    let lagging: BTreeSet<TopicName> = lagging.map(|actual| actual.topic.name.clone()).collect();
    let Some(example) = lagging.first() else { return Ok(BTreeSet::new()) };
    if context.capabilities().await?.reads_source {
        return Ok(BTreeSet::new());
    }
    if !is_controller_answering(context, example).await? {
        let message = format!(
            "Could not check whether topics with a replica out of sync, such as '{example}', are being moved. Their \
             replication factors are left out."
        );
        context.warn(WarningCode::CheckSkipped, None, message);
        return Ok(lagging);
    }
    actuals.retain(|name, _| !lagging.contains(name));
    actuals.extend(actual::of_each(context, Vec::from_iter(lagging)).await?);
    Ok(BTreeSet::new())
}

/// One small question, so that a long read of many topics is not taken for silence.
async fn is_controller_answering(context: &Context, topic: &TopicName) -> Result<bool> {
    let hurried = context.leaving_time();
    Ok(optional::if_prompt_unless_aborted(moves::is_seen_moving(&hurried, topic)).await?.is_some())
}
