//! Which partitions are moving.
//!
//! A broker's Metadata does not tell a replica that is being added from one that has fallen behind. So unless the route
//! reads the cluster's own record, the controller has to be asked as well.

use super::{select, topics};
use crate::engine::{Context, optional};
use crate::model::moves::{Moving, PartitionRef};
use crate::model::selector::Selector;
use crate::model::topic::Topic;
use crate::model::{Attempt, Code, Result, TopicName};
use crate::route::Detail;
use std::collections::{BTreeMap, BTreeSet};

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

/// `false` too where the release or the user's permissions hide moves.
pub async fn is_seen_moving(context: &Context, name: &TopicName) -> Result<bool> {
    match context.read(|| try_moving_partitions(context, std::slice::from_ref(name))).await {
        Ok(moving) => Ok(!moving.is_empty()),
        Err(error) if matches!(error.code, Code::Unsupported | Code::NotAuthorized) => Ok(false),
        Err(error) => Err(error),
    }
}

/// The selected topics with their running moves marked, sorted by name. Fails where moves cannot be seen.
pub async fn topics_with_moves(context: &Context, selector: &Selector) -> Result<Vec<Topic>> {
    if context.capabilities().await?.reads_source {
        return topics::selected(context, selector, Detail::State).await;
    }
    let moves = context.read(|| context.route().moving(None)).await?;
    let mut topics = topics::selected(context, selector, Detail::State).await?;
    mark(topics.iter_mut().collect(), moves);
    // A move that has started between the two reads would look finished.
    mark_if_lagging(context, topics.iter_mut().collect()).await;
    Ok(topics)
}

/// Asks about the topics that have a replica out of sync. Without an answer, such a replica counts as behind.
pub async fn mark_if_lagging(context: &Context, mut topics: Vec<&mut Topic>) {
    topics.retain(|topic| has_unexplained_lag(topic));
    if topics.is_empty() {
        return;
    }
    let names: Vec<TopicName> = topics.iter().map(|topic| topic.name.clone()).collect();
    if let Some(Ok(moves)) = optional::if_prompt(context, try_unmarked_moves(context, &names)).await {
        mark(topics, moves);
    }
}

pub fn mark(topics: Vec<&mut Topic>, moves: Vec<Moving>) {
    let mut by_name: BTreeMap<TopicName, &mut Topic> =
        topics.into_iter().map(|topic| (topic.name.clone(), topic)).collect();
    for moving in moves {
        if let Some(topic) = by_name.get_mut(&moving.topic) {
            topic.set_moving(moving);
        }
    }
}

fn has_unexplained_lag(topic: &Topic) -> bool {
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
