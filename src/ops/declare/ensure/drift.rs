//! How an existing topic differs from its spec.

use crate::engine::{Context, WarningCode, optional};
use crate::model::attempt::single;
use crate::model::config::{Scope, Settings};
use crate::model::error::listing;
use crate::model::spec::TopicSpec;
use crate::model::topic::Topic;
use crate::model::{Attempt, Error, Result, TopicName};
use crate::ops::lookup::{moves, settings, topics};
use crate::plan::Actual;
use crate::plan::diff::{self, Rules};
use crate::plan::step::Step;
use crate::route::Detail;

const AT_START_UP: Rules = Rules { prune_config: false, counts_are_minimums: true };

pub struct Comparison {
    pub actual: Actual,
    pub drift: Vec<Step>,
}

impl Comparison {
    pub fn warn_of_drift(&self, context: &Context) {
        if !self.drift.is_empty() {
            let name = &self.actual.topic.name;
            let message = format!("Topic '{name}' differs from its declaration: {}.", listing(&self.drift));
            context.warn(WarningCode::Drift, Some(name), message);
        }
    }
}

/// What this user may not read counts as no drift. `read` saves a request, where the caller has this topic's config.
pub async fn compare(
    context: &Context,
    spec: &TopicSpec,
    mut topic: Topic,
    read: Option<Result<Settings>>,
) -> Result<Comparison> {
    if topic.partitions.is_empty() {
        return Ok(Comparison { actual: Actual { topic, settings: Default::default() }, drift: Vec::new() });
    }
    if moves::has_unexplained_lag(&topic) {
        topic = with_moves_if_prompt(context, topic).await;
    }
    let settings = match read {
        Some(read) => settings::unless_unreadable(context, &spec.name, read)?,
        None => settings::if_readable(context, &spec.name, Scope::All).await?,
    };
    topic.config = settings.as_ref().map(|settings| settings.overrides());
    let mut visible = spec.clone();
    if settings.is_none() {
        visible.config.clear();
    }
    let actual = Actual { topic, settings: settings.unwrap_or_default() };
    Ok(Comparison { drift: diff::known_differences(&visible, &actual, AT_START_UP), actual })
}

/// A service has to start while the controller is down too.
async fn with_moves_if_prompt(context: &Context, topic: Topic) -> Topic {
    let name = &topic.name;
    match optional::if_prompt(context, context.read(|| try_with_moves(context, name))).await {
        // Only the first read has been waited for, so a later one must not bring other partitions.
        Some(Ok(now)) if now.id == topic.id && now.partitions.len() == topic.partitions.len() => now,
        _ => {
            let message = format!("Could not check whether '{name}' is being moved, so its factor may be misread.");
            context.warn(WarningCode::CheckSkipped, Some(name), message);
            topic
        }
    }
}

async fn try_with_moves(context: &Context, name: &TopicName) -> Attempt<Topic> {
    let mut topic = topics::try_get(context, name, Detail::State).await?;
    moves::try_mark_lagging(context, vec![&mut topic]).await?;
    let confirmed = single(moves::try_confirm_lag(context, vec![Ok(Some(topic))], |topic| topic).await?)?;
    Ok(confirmed.ok_or_else(|| Error::not_found(name))?)
}
