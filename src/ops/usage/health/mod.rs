//! What is wrong with the selected topics, and why.

mod diagnosis;
mod probe;
mod report;

use crate::engine::{Context, WarningCode, optional};
use crate::model::config::observers::{self, CONSTRAINTS};
use crate::model::config::{MIN_ISR, Scope};
use crate::model::selector::Selector;
use crate::model::topic::Topic;
use crate::model::{Code, Result, Setback, TopicName};
use crate::ops::configs::min_isr;
use crate::ops::lookup::{moves, settings, topics};
pub use diagnosis::Expected;
use diagnosis::Finding;
use report::Health;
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
    let (brokers, expectations, _) = tokio::join!(
        probe::ask_brokers(hurried, &as_read),
        read_expectations(hurried, &as_read),
        optional::if_prompt(hurried, moves::try_mark_lagging(hurried, topics.iter_mut().collect())),
    );
    context.refuse_if_aborted()?;
    let mut findings = Vec::new();
    for (topic, expected) in topics.iter().zip(expectations) {
        findings.extend(diagnosis::of_topic(topic, expected, &brokers));
    }
    Ok(findings)
}

/// One for each topic. A minimum that cannot be read is taken as 1, with a warning.
async fn read_expectations(context: &Context, topics: &[Topic]) -> Vec<Expected> {
    let names: Vec<TopicName> = topics.iter().map(|topic| topic.name.clone()).collect();
    let read = || settings::if_prompt(context, &names, Scope::Keys(&[MIN_ISR, CONSTRAINTS]));
    let mut configs = read().await;
    // A connection that was closed is worth a second try.
    if configs.iter().any(|config| config.as_ref().is_err_and(Setback::may_pass)) {
        configs = read().await;
    }
    let mut expectations = vec![Expected { min_isr: 1, observers: 0 }; topics.len()];
    let mut inheriting = Vec::new();
    for ((name, config), expected) in names.iter().zip(configs).zip(&mut expectations) {
        match config {
            Ok(config) => {
                expected.observers = observers::count(&config);
                match config.min_isr() {
                    Some(min_isr) => expected.min_isr = min_isr,
                    None => inheriting.push((name, expected)),
                }
            }
            Err(setback) if setback.has_code(Code::TopicNotFound) => {}
            Err(setback) => {
                let summary = format!("Some topics' {MIN_ISR} cannot be read.");
                context.warn_with_first_cause(WarningCode::CheckSkipped, &summary, setback);
            }
        }
    }
    // ZooKeeper holds only overrides. The topics without one all inherit the same value, which a broker can tell.
    if let Some((first, _)) = inheriting.first()
        && let Some(min_isr) = min_isr::inherited_or_warn(context, first).await
    {
        inheriting.into_iter().for_each(|(_, expected)| expected.min_isr = min_isr);
    }
    expectations
}
