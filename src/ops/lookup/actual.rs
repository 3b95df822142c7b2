//! Topics as a plan is judged against them: with their moves, and with every value in force.

use super::{moves, settings};
use crate::engine::{Answer, Context};
use crate::model::attempt::per_item;
use crate::model::config::{Scope, Settings};
use crate::model::topic::Topic;
use crate::model::{Attempt, Code, Result, TopicName};
use crate::plan::Actual;
use crate::route::Detail;
use std::collections::BTreeMap;

pub type Actuals = BTreeMap<TopicName, Actual>;

/// Those of `names` that exist. A topic that is being deleted counts as absent, and a config that may not be read is a
/// failure.
pub async fn of_each(context: &Context, names: Vec<TopicName>) -> Result<Actuals> {
    let attempt = |names: Vec<TopicName>| async move { per_item(names.len(), try_settled(context, names).await) };
    existing(context.read_each(names, attempt).await)
}

/// [`of_each`] without asking the controller. The factor of a topic with a replica out of sync may then be wrong, since
/// a moving partition shows its old and its new replicas together.
pub async fn of_each_without_moves(context: &Context, names: Vec<TopicName>) -> Result<Actuals> {
    existing(context.read_each(names, |names| try_without_moves(context, names)).await)
}

fn existing(answers: Vec<Answer<TopicName, Option<Actual>>>) -> Result<Actuals> {
    let mut actuals = Actuals::new();
    for Answer { item: name, result } in answers {
        actuals.extend(result?.map(|actual| (name, actual)));
    }
    Ok(actuals)
}

async fn try_settled(context: &Context, names: Vec<TopicName>) -> Attempt<Vec<Attempt<Option<Actual>>>> {
    moves::try_confirm_lag(context, try_of_each(context, names).await?, |actual| &actual.topic).await
}

/// For the look before a write, which must not pause.
pub async fn try_of_each(context: &Context, names: Vec<TopicName>) -> Attempt<Vec<Attempt<Option<Actual>>>> {
    let mut actuals = try_without_moves(context, names).await;
    let topics = actuals.iter_mut().flatten().flatten().map(|actual| &mut actual.topic).collect();
    moves::try_mark_lagging(context, topics).await?;
    Ok(actuals)
}

async fn try_without_moves(context: &Context, names: Vec<TopicName>) -> Vec<Attempt<Option<Actual>>> {
    let (topics, settings) = tokio::join!(
        context.route().topics(names.clone(), Detail::State),
        settings::try_of_each(context, &names, Scope::Inherited)
    );
    topics.into_iter().zip(settings).map(|(topic, settings)| combine(topic, settings)).collect()
}

fn combine(topic: Attempt<Option<Topic>>, settings: Attempt<Settings>) -> Attempt<Option<Actual>> {
    let Some(topic) = topic?.filter(|topic| !topic.marked_for_deletion) else { return Ok(None) };
    match settings {
        Ok(settings) => Ok(Some(Actual { topic, settings })),
        // It was deleted between the two reads.
        Err(setback) if setback.has_code(Code::TopicNotFound) => Ok(None),
        Err(setback) => Err(setback),
    }
}
