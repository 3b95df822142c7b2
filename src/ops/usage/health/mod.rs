//! What is wrong with the selected topics, and why.

mod diagnosis;
mod probe;
mod report;

use crate::engine::{Context, optional};
use crate::model::config::Scope;
use crate::model::config::observers::{self, CONSTRAINTS};
use crate::model::selector::Selector;
use crate::model::topic::Topic;
use crate::model::{Result, TopicName};
use crate::ops::configs::min_isr;
use crate::ops::lookup::{moves, settings, topics};
pub use diagnosis::Expected;
use diagnosis::Finding;
use report::Health;
use std::collections::BTreeMap;
use std::time::Duration;

/// How long a new leader gets to open its log.
const SECOND_LOOK: Duration = Duration::from_millis(250);

pub async fn check_health(context: &Context, selector: &Selector) -> Result<Health> {
    let findings = look(context, selector).await?;
    if !findings.iter().any(|finding| finding.cause.may_be_momentary()) {
        return Ok(Health::of(findings));
    }
    let again = async {
        tokio::time::sleep(SECOND_LOOK).await;
        look(context, selector).await
    };
    // The first look stands if there is no time for the second.
    let second = context.leaving_time().deadline().guard(again).await;
    context.refuse_if_aborted()?;
    Ok(Health::of(second.unwrap_or(Ok(findings))?))
}

async fn look(context: &Context, selector: &Selector) -> Result<Vec<Finding>> {
    let mut topics = topics::described(context, selector).await?;
    topics.retain(|topic| !topic.marked_for_deletion);
    // A check is needed most when a broker is frozen, so it ends in time with what it has by then.
    let hurried = &context.leaving_time();
    let as_read = topics.clone();
    let (brokers, minimums, observers, _) = tokio::join!(
        probe::ask_brokers(hurried, &as_read),
        min_isr::in_force(hurried, as_read.iter().map(|topic| topic.name.clone()).collect()),
        observers_of(hurried, &as_read),
        optional::if_prompt(hurried, moves::try_mark_lagging(hurried, topics.iter_mut().collect())),
    );
    context.refuse_if_aborted()?;
    let (minimums, observers) = (minimums?, observers?);
    let mut findings = Vec::new();
    for topic in &topics {
        findings.extend(diagnosis::of_topic(topic, Expected::of(&topic.name, &minimums, &observers), &brokers));
    }
    Ok(findings)
}

/// Only for the topics that would be under-replicated without any. One whose config cannot be read has none.
pub async fn observers_of(context: &Context, topics: &[Topic]) -> Result<BTreeMap<TopicName, usize>> {
    let short = topics.iter().filter(|topic| is_under_replicated(topic, 0)).map(|topic| topic.name.clone());
    let mut counts = BTreeMap::new();
    for read in settings::of_each_readable(context, short.collect(), Scope::Keys(&[CONSTRAINTS])).await {
        let (name, settings) = read?;
        counts.insert(name, observers::count(&settings));
    }
    Ok(counts)
}

pub fn is_under_replicated(topic: &Topic, observers: usize) -> bool {
    topic.partitions.iter().any(|partition| partition.isr.len() < partition.factor().saturating_sub(observers))
}
