//! The configs of topics.

use crate::engine::{Answer, Context, WarningCode, optional};
use crate::model::attempt::single;
use crate::model::config::{Scope, Settings, SettingsQuery};
use crate::model::{Attempt, Code, Result, TopicName};
use crate::route::Server;
use std::time::Duration;
use tokio::time::timeout;

/// About five times what a broker in ZooKeeper mode takes.
const TIME_PER_CONFIG: Duration = Duration::from_millis(1);

pub async fn of_each(context: &Context, names: Vec<TopicName>, scope: Scope) -> Vec<Answer<TopicName, Settings>> {
    context.read_each(names, |names| async move { try_of_each(context, &names, scope).await }).await
}

/// Leaves out, without a warning, the topics whose configs cannot be read. An error is the call's timeout or abort.
pub async fn of_each_readable(
    context: &Context,
    names: Vec<TopicName>,
    scope: Scope,
) -> Vec<Result<(TopicName, Settings)>> {
    let mut answers = of_each(context, names, scope).await;
    if context.deadline().stopped().is_none() {
        answers.retain(|answer| answer.result.is_ok());
    }
    answers.into_iter().map(|Answer { item: name, result }| Ok((name, result?))).collect()
}

pub async fn try_of_each(context: &Context, names: &[TopicName], scope: Scope) -> Vec<Attempt<Settings>> {
    context.route().settings(names.iter().map(|name| SettingsQuery::topic(name, scope)).collect()).await
}

/// One attempt, for a check or a watch that can do without the configs. Empty, with a warning, if they do not come soon.
pub async fn if_prompt(context: &Context, names: &[TopicName], scope: Scope) -> Vec<Attempt<Settings>> {
    let queries = names.iter().map(|name| SettingsQuery::topic(name, scope)).collect();
    let read =
        timeout(optional::TIMEOUT + TIME_PER_CONFIG * names.len() as u32, context.route().settings_sparingly(queries));
    if let Ok(Ok(answers)) = context.deadline().guard(read).await {
        return answers;
    }
    let server = context.try_capabilities().await.map(|capabilities| capabilities.server);
    // The command line goes by these words, to leave the configs out of a description.
    let hint = if matches!(server, Ok(Server::ZooKeeperMode)) { " ZooKeeper may be down." } else { "" };
    context.warn(WarningCode::CheckSkipped, None, format!("The topics' configs have not come in time.{hint}"));
    Vec::new()
}

pub async fn of(context: &Context, name: &TopicName, scope: Scope) -> Result<Settings> {
    context.read(|| try_of(context, name, scope)).await
}

pub async fn try_of(context: &Context, name: &TopicName, scope: Scope) -> Attempt<Settings> {
    single(try_of_each(context, std::slice::from_ref(name), scope).await)
}

pub async fn if_readable(context: &Context, name: &TopicName, scope: Scope) -> Result<Option<Settings>> {
    unless_unreadable(context, name, of(context, name, scope).await)
}

/// `None`, with a warning, for a config that this user may not read, that the server cannot show, or whose znode is
/// damaged.
pub fn unless_unreadable(context: &Context, name: &TopicName, read: Result<Settings>) -> Result<Option<Settings>> {
    match read {
        Ok(settings) => return Ok(Some(settings)),
        Err(error) if error.code == Code::NotAuthorized => {
            context.warn_with_first_cause(WarningCode::CheckSkipped, "This user may not read a topic's config.", error);
        }
        Err(error) if error.code == Code::Unsupported => {
            context.warn(WarningCode::CheckSkipped, None, format!("Configs cannot be read. {error}"));
        }
        Err(error) if error.is_damaged() => context.warn(WarningCode::DamagedZnode, Some(name), &error.message),
        Err(error) => return Err(error),
    }
    Ok(None)
}
