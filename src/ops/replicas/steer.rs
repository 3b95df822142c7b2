//! What the command line does to running moves, whoever has started them.

use super::cancel::cancel_some;
use super::movable;
use super::running::Running;
use super::throttle::release::{self, Look};
use super::throttle::{Rate, impose, ledgers};
use crate::engine::Context;
use crate::model::moves::{Move, PartitionRef};
use crate::model::selector::Selector;
use crate::model::{Result, TopicName};
use crate::ops::lookup::select;
use std::collections::{BTreeMap, BTreeSet};

/// Does not wait, so the throttle stays until a later call finds that its moves have ended. Returns those moves.
pub async fn throttle_moves(context: &Context, selector: &Selector, Rate(rate): Rate) -> Result<Vec<PartitionRef>> {
    let Running { mut moves, topics, .. } = Running::read(context, selector).await?;
    moves.retain(Move::copies);
    let partitions = moves.iter().map(Move::at).collect();
    if !moves.is_empty() {
        movable::check(context, &moves, true).await?;
        impose::take_over(context, moves, &topics, rate).await?;
    }
    // One of them may have ended just now.
    release::leftovers(context, Look::Quick, BTreeSet::new()).await?;
    Ok(partitions)
}

/// Cancels the moves that the user was `shown`, and none that has started since.
///
/// It also removes our throttles from the selected topics, so a rerun finishes the job even if nothing is moving any
/// more. A wave that is just about to start may lose its throttle by that, and sets it again once it runs.
pub async fn cancel_and_release(context: &Context, selector: &Selector, shown: &[Move]) -> Result<Vec<PartitionRef>> {
    let targets: BTreeMap<PartitionRef, _> = shown.iter().map(|step| (step.at(), &step.replicas)).collect();
    let cancelled =
        cancel_some(context, selector, |moving| targets.get(&moving.at()) == Some(&&moving.replicas)).await?;
    let mut claimed: BTreeSet<PartitionRef> = ledgers::claims_if_prompt(context).await.into_keys().collect();
    let names: BTreeSet<TopicName> = claimed.iter().map(|at| at.topic.clone()).collect();
    let selected = select::pick(context, selector, Vec::from_iter(names)).await?;
    claimed.retain(|at| selected.binary_search(&at.topic).is_ok());
    claimed.extend(cancelled.iter().cloned());
    release::leftovers(context, Look::Thorough, claimed).await?;
    Ok(cancelled)
}
