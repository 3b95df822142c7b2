//! Notices a server that overlooks `validate_only`, and carries out what it was only asked to check.
//!
//! No server says so, in its versions or in its reply. So each validation that it accepts is followed by a look.

use super::caller::WarningCode;
use super::context::Context;
use super::optional;
use crate::error;
use crate::model::config::{Scope, Settings, SettingsQuery};
use crate::model::error::Fault;
use crate::model::{Attempt, Outcome, TopicName};
use crate::route::{ConfigChange, Created, Detail, Growth, Server};

pub async fn check_creates(context: &Context, names: Vec<TopicName>, answers: &mut [Attempt<Created>]) {
    if !is_in_doubt(context, answers).await {
        return;
    }
    let found = look(context, context.route().topics(names, Detail::Layout)).await;
    for (answer, found) in answers.iter_mut().zip(found) {
        let (Ok(created), Ok(Some(topic))) = (&answer, found) else { continue };
        let outcome = match created.id.zip(topic.id) {
            Some((replied, shown)) if replied == shown => Outcome::Applied,
            Some(_) => continue,
            None => Outcome::Unknown,
        };
        report(context, answer, &topic.name, "created", outcome).await;
    }
}

pub async fn check_patches(context: &Context, changes: &[ConfigChange], answers: &mut [Attempt<()>]) {
    if !is_in_doubt(context, answers).await {
        return;
    }
    let of_topics: Vec<_> = changes
        .iter()
        .zip(answers)
        .filter_map(|(change, answer)| Some((change.resource.topic()?, change, answer)))
        .collect();
    if of_topics.is_empty() {
        return;
    }
    let queries = of_topics.iter().map(|(name, ..)| SettingsQuery::topic(name, Scope::All)).collect();
    let shown = look(context, context.route().settings(queries)).await;
    for ((name, change, answer), now) in of_topics.into_iter().zip(shown) {
        if answer.is_ok() && now.is_ok_and(|now| has_taken_effect(change, &now)) {
            report(context, answer, name, "changed the config of", Outcome::Unknown).await;
        }
    }
}

pub async fn check_growths(context: &Context, growths: &[Growth], answers: &mut [Attempt<()>]) {
    if !is_in_doubt(context, answers).await {
        return;
    }
    let names = growths.iter().map(|growth| growth.topic.name.clone()).collect();
    let found = look(context, context.route().topics(names, Detail::Layout)).await;
    for ((growth, answer), found) in growths.iter().zip(answers).zip(found) {
        if answer.is_ok() && found.is_ok_and(|found| found.is_some_and(|topic| topic.partitions.len() == growth.total))
        {
            report(context, answer, &growth.topic.name, "added partitions to", Outcome::Unknown).await;
        }
    }
}

/// A caller's dry run is always looked at. The checks before a real run are spared that on Kafka.
async fn is_in_doubt<T>(context: &Context, answers: &[Attempt<T>]) -> bool {
    let Ok(capabilities) = context.try_capabilities().await else { return false };
    capabilities.leaves_validation_to_server
        && (context.is_preview() || capabilities.server == Server::Other)
        && answers.iter().any(Attempt::is_ok)
}

/// Empty if the answers do not come soon.
async fn look<T>(context: &Context, read: impl Future<Output = Vec<Attempt<T>>>) -> Vec<Attempt<T>> {
    let answers = optional::if_prompt(context, read).await.unwrap_or_default();
    if (answers.is_empty() || answers.iter().any(Attempt::is_err)) && !is_kafka(context).await {
        context.warn_of_skipped_check("the server has changed nothing, as validate_only asks");
    }
    answers
}

async fn is_kafka(context: &Context) -> bool {
    context.try_capabilities().await.is_ok_and(|capabilities| capabilities.server != Server::Other)
}

fn has_taken_effect(change: &ConfigChange, now: &Settings) -> bool {
    let source = change.resource.source();
    change.patch.iter().any(|(key, value)| {
        let was_removed =
            value.is_none() && change.before.0.contains_key(key.as_str()) && !now.0.contains_key(key.as_str());
        let shows_it = |settings: &Settings| settings.shows(key, source, value.as_deref());
        was_removed || (shows_it(now) && !shows_it(&change.before))
    })
}

/// A dry run fails. A real run was about to make the same change, and goes on.
async fn report<T>(context: &Context, answer: &mut Attempt<T>, name: &TopicName, deed: &str, outcome: Outcome) {
    let finding = format!("has {deed} topic '{name}'");
    if outcome == Outcome::Unknown && is_kafka(context).await {
        let message = format!(
            "During the dry run someone {finding}. If that was not another client, it was the dry run itself, and this \
             server ignores validate_only."
        );
        return context.warn(WarningCode::Drift, Some(name), message);
    }
    let doubt = if outcome == Outcome::Unknown { ", unless another client did so at that moment" } else { "" };
    let finding = format!("{finding}{doubt}: this server ignores validate_only.");
    if context.is_preview() {
        let error = error!(Unsupported, "The dry run {finding} Do not use dry runs on it.");
        *answer = Err(error.outcome(outcome).fault(Fault::ValidationWrote).topic(name).into());
    } else {
        context.warn(WarningCode::CheckSkipped, Some(name), format!("The check before the first write {finding}"));
    }
    context.writes().record(outcome);
}
