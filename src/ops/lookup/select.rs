//! From a selector to names.

use crate::engine::{Answer, Context};
use crate::model::selector::{Matchers, Selector};
use crate::model::{Error, Result, TopicName};

/// The existing topics that the selector picks, sorted.
pub async fn list(context: &Context, selector: &Selector) -> Result<Vec<TopicName>> {
    if matches!(selector, Selector::Names(names) if names.is_empty()) {
        return Ok(Vec::new());
    }
    let mut listed = context.read(|| context.route().list()).await?;
    listed.retain(|topic| !topic.internal || selector.admits_internal(&topic.name));
    let mut names: Vec<TopicName> = listed.into_iter().map(|topic| topic.name).collect();
    names.sort();
    pick(context, selector, names).await
}

/// Listed names as they are, whether they exist or not. Otherwise [`list`].
pub async fn candidates(context: &Context, selector: &Selector) -> Result<Vec<TopicName>> {
    match selector {
        Selector::Names(names) => Ok(names.clone()),
        Selector::Filter(_) => list(context, selector).await,
    }
}

/// Those of `names` that the selector picks.
pub async fn pick(context: &Context, selector: &Selector, mut names: Vec<TopicName>) -> Result<Vec<TopicName>> {
    let Selector::Filter(filter) = selector else {
        names.retain(|name| selector.names(name));
        return Ok(names);
    };
    names.retain(|name| name.starts_with(&filter.prefix));
    names.retain(|name| !name.is_internal() || selector.admits_internal(name));
    if let Some(include) = &filter.include {
        names = sort_out(context, names, include).await?.matching;
    }
    Ok(sort_out(context, names, &filter.exclude).await?.others)
}

/// A listed name has to exist. A topic that a filter has picked, and that has gone since, is left out.
pub fn require_if_listed<T>(selector: &Selector, name: &TopicName, found: Option<T>) -> Result<Option<T>> {
    match (found, selector) {
        (None, Selector::Names(_)) => Err(Error::not_found(name)),
        (found, _) => Ok(found),
    }
}

#[derive(Default)]
struct Sorted {
    matching: Vec<TopicName>,
    others: Vec<TopicName>,
}

async fn sort_out(context: &Context, names: Vec<TopicName>, matchers: &Matchers) -> Result<Sorted> {
    let by_pattern = if matchers.patterns.is_empty() {
        vec![false; names.len()]
    } else {
        let delay = "The selector's RegExp has not been run: it is slow, or something else blocks the event loop.";
        context.within_deadline(delay, context.caller().matches(&matchers.patterns, &names)).await??
    };
    let mut sorted = Sorted::default();
    for (name, matches_pattern) in names.into_iter().zip(by_pattern) {
        if matches_pattern || matchers.names(&name) {
            sorted.matching.push(name);
        } else {
            sorted.others.push(name);
        }
    }
    Ok(sorted)
}

/// [`require_if_listed`] for each answer. The first error fails them all.
pub fn require_each_listed<T>(selector: &Selector, answers: Vec<Answer<TopicName, Option<T>>>) -> Result<Vec<T>> {
    let mut found = Vec::with_capacity(answers.len());
    for Answer { item: name, result } in answers {
        found.extend(require_if_listed(selector, &name, result?)?);
    }
    Ok(found)
}
