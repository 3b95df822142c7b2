//! Topics' layouts and states, without their configs.

use super::select;
use crate::engine::{Answer, Context, WarningCode};
use crate::model::attempt::single;
use crate::model::selector::Selector;
use crate::model::topic::Topic;
use crate::model::{Attempt, Code, Error, Result, Setback, TopicName};
use crate::route::Detail;

pub async fn find_each(
    context: &Context,
    names: Vec<TopicName>,
    detail: Detail,
) -> Vec<Answer<TopicName, Option<Topic>>> {
    context.read_each(names, |names| context.route().topics(names, detail)).await
}

/// A topic that has to exist.
pub async fn get(context: &Context, name: &TopicName, detail: Detail) -> Result<Topic> {
    context.read(|| try_get(context, name, detail)).await
}

pub async fn try_get(context: &Context, name: &TopicName, detail: Detail) -> Attempt<Topic> {
    let found = single(context.route().topics(vec![name.clone()], detail).await)?;
    Ok(found.ok_or_else(|| Error::not_found(name))?)
}

/// Sorted by name.
pub async fn selected(context: &Context, selector: &Selector, detail: Detail) -> Result<Vec<Topic>> {
    let names = select::candidates(context, selector).await?;
    select::require_each_listed(selector, find_each(context, names, detail).await)
}

/// [`selected`] with their states, for a report.
pub async fn described(context: &Context, selector: &Selector) -> Result<Vec<Topic>> {
    let names = select::candidates(context, selector).await?;
    let mut topics = Vec::with_capacity(names.len());
    for Answer { item: name, result } in find_each(context, names, Detail::State).await {
        topics.extend(select::require_if_listed(selector, &name, unless_damaged(context, selector, &name, result)?)?);
    }
    Ok(topics)
}

/// One damaged znode must not hide all the other topics, so a filter gets that topic without partitions.
pub fn unless_damaged(
    context: &Context,
    selector: &Selector,
    name: &TopicName,
    read: Result<Option<Topic>>,
) -> Result<Option<Topic>> {
    match read {
        Err(error) if error.is_damaged() && matches!(selector, Selector::Filter(_)) => {
            context.warn(WarningCode::DamagedZnode, Some(name), &error.message);
            Ok(Some(Topic::new(name.clone(), None, Vec::new())))
        }
        read => read,
    }
}

pub async fn exists(context: &Context, name: &TopicName) -> Result<bool> {
    match get(context, name, Detail::Layout).await {
        Ok(_) => Ok(true),
        Err(error) if error.code == Code::TopicNotFound => Ok(false),
        Err(error) if error.is_damaged() => Ok(true),
        Err(error) => Err(error),
    }
}

/// Where every topic's replicas are. A topic that cannot be read is left out.
pub async fn try_layouts(context: &Context) -> Attempt<Vec<Topic>> {
    let names = context.route().list().await?.into_iter().map(|listed| listed.name).collect();
    let mut topics = Vec::new();
    for found in context.route().topics(names, Detail::Layout).await {
        match found {
            Err(Setback::Failed(_)) => {}
            found => topics.extend(found?),
        }
    }
    Ok(topics)
}
