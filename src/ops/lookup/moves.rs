//! Which partitions are moving.
//!
//! A broker's Metadata does not tell a replica that is being added from one that has fallen behind. So unless the route
//! reads the cluster's own record, the controller has to be asked as well.

use super::select;
use crate::engine::Context;
use crate::model::attempt::per_item;
use crate::model::moves::{Moving, PartitionRef};
use crate::model::selector::Selector;
use crate::model::topic::{Partition, Topic};
use crate::model::{Attempt, Code, Result, Setback, TopicName};
use crate::route::Detail;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// How long a broker gets to hear of the end of a move. It usually takes a few milliseconds.
const SECOND_LOOK: Duration = Duration::from_millis(250);

/// Whether a move can be told from replicas that lag.
#[derive(PartialEq, Eq)]
pub enum Sight {
    Clear,
    /// The release or the user's permissions hide moves.
    Hidden,
}

/// The running moves of the selected topics, sorted.
pub async fn list(context: &Context, selector: &Selector) -> Result<Vec<Moving>> {
    let listed = if let Selector::Names(names) = selector { Some(&names[..]) } else { None };
    let mut moves = context.read(|| context.route().moving(listed)).await?;
    moves.sort_by_key(Moving::at);
    let mut names: Vec<TopicName> = moves.iter().map(|moving| moving.topic.clone()).collect();
    names.dedup();
    let picked = select::pick(context, selector, names).await?;
    moves.retain(|moving| picked.binary_search(&moving.topic).is_ok());
    Ok(moves)
}

pub async fn try_moving_partitions(context: &Context, names: &[TopicName]) -> Attempt<BTreeSet<PartitionRef>> {
    Ok(context.route().moving(Some(names)).await?.iter().map(Moving::at).collect())
}

/// Those of `names` that have a running move. Empty where the release or the user's permissions hide moves.
pub async fn seen_moving(context: &Context, names: &[TopicName]) -> Result<BTreeSet<TopicName>> {
    if names.is_empty() {
        return Ok(BTreeSet::new());
    }
    match context.read(|| context.route().moving(Some(names))).await {
        Ok(moves) => Ok(moves.into_iter().map(|moving| moving.topic).collect()),
        Err(error) if matches!(error.code, Code::Unsupported | Code::NotAuthorized) => Ok(BTreeSet::new()),
        Err(error) => Err(error),
    }
}

/// The selected topics with their running moves marked, sorted by name. Fails where moves cannot be seen.
pub async fn topics_with_moves(context: &Context, selector: &Selector) -> Result<Vec<Topic>> {
    let names = select::candidates(context, selector).await?;
    let attempt =
        |names: Vec<TopicName>| async move { per_item(names.len(), try_settled_topics(context, names).await) };
    select::require_each_listed(selector, context.read_each(names, attempt).await)
}

async fn try_settled_topics(context: &Context, names: Vec<TopicName>) -> Attempt<Vec<Attempt<Option<Topic>>>> {
    try_confirm_lag(context, try_topics_with_moves(context, names).await?, |topic| topic).await
}

pub async fn try_topics_with_moves(context: &Context, names: Vec<TopicName>) -> Attempt<Vec<Attempt<Option<Topic>>>> {
    let moves = try_unmarked_moves(context, &names).await?;
    let mut found = context.route().topics(names, Detail::State).await;
    mark(found.iter_mut().flatten().flatten().collect(), moves);
    // A move that has started between the two reads would look finished.
    try_mark_lagging(context, found.iter_mut().flatten().flatten().collect()).await?;
    Ok(found)
}

/// Asks about the topics that have a replica out of sync. Where moves are hidden, such a replica counts as behind.
pub async fn try_mark_lagging(context: &Context, mut topics: Vec<&mut Topic>) -> Attempt<Sight> {
    topics.retain(|topic| has_unexplained_lag(topic));
    if topics.is_empty() {
        return Ok(Sight::Clear);
    }
    let names: Vec<TopicName> = topics.iter().map(|topic| topic.name.clone()).collect();
    match try_unmarked_moves(context, &names).await {
        Ok(moves) => mark(topics, moves),
        Err(setback) if setback.has_code(Code::Unsupported) || setback.has_code(Code::NotAuthorized) => {
            return Ok(Sight::Hidden);
        }
        Err(setback) => return Err(setback),
    }
    Ok(Sight::Clear)
}

/// A broker that has yet to hear of the end of a move shows the old replicas together with the new ones, which are out
/// of sync, while the controller lists no move. Only a second look tells that from a replica that really lags. Each
/// item whose topic has changed by then becomes a setback, so that it alone is read again.
pub async fn try_confirm_lag<T>(
    context: &Context,
    mut found: Vec<Attempt<Option<T>>>,
    topic_of: fn(&T) -> &Topic,
) -> Attempt<Vec<Attempt<Option<T>>>> {
    let changed = try_find_changed(context, found.iter().flatten().flatten().map(topic_of).collect()).await?;
    for item in &mut found {
        if let Ok(Some(value)) = item
            && let Some(name) = changed.get(&topic_of(value).name)
        {
            *item = Err(Setback::not_yet(format!("The replicas of '{name}' keep changing.")));
        }
    }
    Ok(found)
}

async fn try_find_changed(context: &Context, mut topics: Vec<&Topic>) -> Attempt<BTreeSet<TopicName>> {
    topics.retain(|topic| topic.partitions.iter().any(looks_like_a_move));
    if topics.is_empty() || context.try_capabilities().await?.reads_source {
        return Ok(BTreeSet::new());
    }
    tokio::time::sleep(SECOND_LOOK).await;
    let names = topics.iter().map(|topic| topic.name.clone()).collect();
    let mut again: Vec<Option<Topic>> =
        context.route().topics(names, Detail::State).await.into_iter().collect::<Attempt<_>>()?;
    // There every running move looks like lag, and during a long rebalance no two looks would ever agree.
    if try_mark_lagging(context, again.iter_mut().flatten().collect()).await? == Sight::Hidden {
        return Ok(BTreeSet::new());
    }
    let changed =
        topics.iter().zip(&again).filter(|(before, now)| !now.as_ref().is_some_and(|now| lags_as_before(before, now)));
    Ok(changed.map(|(topic, _)| topic.name.clone()).collect())
}

fn lags_as_before(before: &Topic, now: &Topic) -> bool {
    let mut doubtful = before.partitions.iter().filter(|partition| looks_like_a_move(partition));
    before.id == now.id
        && doubtful
            .all(|old| now.partition(old.id).is_some_and(|now| now.replicas == old.replicas && now.moving.is_none()))
}

fn mark(topics: Vec<&mut Topic>, moves: Vec<Moving>) {
    let mut by_name: BTreeMap<TopicName, &mut Topic> =
        topics.into_iter().map(|topic| (topic.name.clone(), topic)).collect();
    for moving in moves {
        if let Some(topic) = by_name.get_mut(&moving.topic) {
            topic.set_moving(moving);
        }
    }
}

/// A running broker's replica is out of sync, and no move is known. A move does not end while a new replica's broker is
/// down, so a stopped broker's replica is not left from one that has just ended.
pub fn looks_like_a_move(partition: &Partition) -> bool {
    let is_behind = |id| !partition.isr.contains(id) && !partition.offline_replicas.contains(id);
    partition.moving.is_none() && partition.replicas.iter().any(is_behind)
}

pub fn has_unexplained_lag(topic: &Topic) -> bool {
    topic
        .partitions
        .iter()
        .any(|partition| partition.isr.len() < partition.replicas.len() && partition.moving.is_none())
}

async fn try_unmarked_moves(context: &Context, names: &[TopicName]) -> Attempt<Vec<Moving>> {
    if context.try_capabilities().await?.reads_source {
        return Ok(Vec::new());
    }
    context.route().moving(Some(names)).await
}
