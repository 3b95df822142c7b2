//! Waits until moves have ended, and have ended where we sent them.

use super::check::topics_of;
use super::shown::until_shown;
use super::start::METADATA_LAG;
use crate::engine::{Context, ProgressCounter};
use crate::error;
use crate::model::attempt::per_item;
use crate::model::moves::{Move, Moving};
use crate::model::topic::Topic;
use crate::model::{Attempt, Code, Error, Result, Setback};
use crate::ops::lookup::moves;
use std::time::Duration;

pub async fn until_moved(context: &Context, moves: &[Move], progress: &ProgressCounter) -> Result<()> {
    // A move that is waited for a second time has been counted already.
    let (mut awaited, mut progress) = (moves.to_vec(), Some(progress));
    while !awaited.is_empty() {
        until_ended(context, &awaited, progress.take()).await?;
        awaited = match until_shown(context, awaited.clone(), |step| &step.topic, judge_moved).await {
            Ok(in_doubt) => running_again(context, in_doubt).await?,
            // One list without the move proves little: a controller that has just restarted may not know it yet.
            Err(error) if error.code == Code::StalePlan && is_any_running(context, &awaited).await? => awaited,
            Err(error) => return Err(error),
        };
    }
    Ok(())
}

async fn is_any_running(context: &Context, moves: &[Move]) -> Result<bool> {
    let running = running_in_topics_of(context, moves).await?;
    Ok(moves.iter().any(|step| is_running(step, &running)))
}

async fn running_in_topics_of(context: &Context, moves: &[Move]) -> Result<Vec<Moving>> {
    let names = topics_of(moves);
    context.read(|| context.route().moving(Some(&names))).await
}

fn is_running(step: &Move, running: &[Moving]) -> bool {
    running.iter().any(|moving| moving.at() == step.at() && moving.replicas == step.replicas)
}

/// Those that someone has cancelled and started again. A later move to other brokers fails the call: it lists its old
/// and its new replicas, which together only look like our target.
async fn running_again(context: &Context, mut in_doubt: Vec<Move>) -> Result<Vec<Move>> {
    if in_doubt.is_empty() {
        return Ok(in_doubt);
    }
    let running = running_in_topics_of(context, &in_doubt).await?;
    if let Some(replaced) = in_doubt.iter().find(|step| running.iter().any(|moving| moving.is_elsewhere_than(step))) {
        return Err(ended_elsewhere(replaced));
    }
    in_doubt.retain(|step| is_running(step, &running));
    Ok(in_doubt)
}

fn ended_elsewhere(step: &Move) -> Error {
    error!(StalePlan, "The move of {} ended elsewhere: someone cancelled or replaced it.", step.at()).topic(&step.topic)
}

async fn until_ended(context: &Context, moves: &[Move], progress: Option<&ProgressCounter>) -> Result<()> {
    let _suspension = context.deadline().suspend();
    let attempt = |moves: Vec<Move>| async move { per_item(moves.len(), try_ended(context, &moves, progress).await) };
    context.read_each(moves.to_vec(), attempt).await.into_iter().try_for_each(|answer| answer.result)
}

async fn try_ended(context: &Context, moves: &[Move], progress: Option<&ProgressCounter>) -> Attempt<Vec<Attempt<()>>> {
    let running = moves::try_moving_partitions(context, &topics_of(moves)).await?;
    let mut results = Vec::with_capacity(moves.len());
    for at in moves.iter().map(Move::at) {
        let is_running = running.contains(&at);
        results.push(if is_running {
            Err(Setback::not_yet(format!("{at} is still moving, and goes on.")))
        } else {
            Ok(())
        });
    }
    let ended = results.iter().flatten().count();
    if let Some(progress) = progress
        && ended > 0
    {
        progress.advance(ended);
    }
    Ok(results)
}

/// The controller no longer lists these moves. Every view has to show that they ended where we sent them.
/// Returns those with a replica out of sync, which a broker shows just like a later move.
fn judge_moved(moves: &[Move], views: &[Topic], elapsed: Duration) -> Attempt<Vec<Move>> {
    let may_lag = elapsed < METADATA_LAG;
    let mut in_doubt = Vec::new();
    for step in moves {
        let at = step.at();
        if views.is_empty() {
            let error = error!(TopicNotFound, "Topic '{}' was deleted while {at} was being moved.", at.topic);
            return Err(error.topic(&at.topic).into());
        }
        let shown: Vec<_> = views.iter().map(|view| view.partition(step.partition)).collect();
        if shown.iter().any(|partition| partition.is_none_or(|partition| partition.replicas != step.replicas)) {
            if may_lag {
                return Err(Setback::not_yet(format!(
                    "The move of {at} has ended, and not every broker shows its target. It may have been \
                     cancelled."
                )));
            }
            return Err(ended_elsewhere(step).into());
        }
        // A partition that only gains replicas lists them from the start. What follows the move goes by who is in
        // sync, as the route's own view has it.
        let own_view = shown.first().copied().flatten();
        if may_lag && own_view.is_some_and(|own| step.added().any(|id| !own.isr.contains(&id))) {
            return Err(Setback::not_yet(format!("The new replicas of {at} are not shown in sync yet.")));
        }
        if own_view.is_some_and(|own| own.isr.len() < own.replicas.len()) {
            in_doubt.push(step.clone());
        }
    }
    Ok(in_doubt)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::BrokerId;
    use crate::ops::fixtures::{id, name, topic, verdict};

    #[test]
    fn a_move_has_ended_once_every_view_has_its_target_and_the_first_has_it_in_sync() {
        // For a move from [1] to [1, 2]: the seconds waited, the first view's ISR, the second's replicas, the verdict.
        let cases: [(u64, &[BrokerId], &[BrokerId], &str); 5] = [
            (0, &[1, 2], &[1, 2], "done"),
            (0, &[1], &[1, 2], "not yet"),
            (10, &[1], &[1, 2], "done"),
            (0, &[1, 2], &[1], "not yet"),
            (10, &[1, 2], &[1], "StalePlan"),
        ];
        for (row, (seconds, isr, replicas, expected)) in cases.into_iter().enumerate() {
            let step = Move { topic: name(), partition: 0, replicas: vec![1, 2], from: Some(vec![1]) };
            let mut views = [topic(id(1), &[&[1, 2]]), topic(id(1), &[replicas])];
            views[0].partitions[0].isr = isr.to_vec();
            assert_eq!(verdict(&judge_moved(&[step], &views, Duration::from_secs(seconds))), expected, "row {row}");
        }
    }

    #[test]
    fn a_target_with_an_old_replica_out_of_sync_may_be_a_later_move() {
        for (isr, doubts) in [(vec![1, 2], 0), (vec![2], 1)] {
            let step = Move { topic: name(), partition: 0, replicas: vec![1, 2], from: Some(vec![1]) };
            let mut view = topic(id(1), &[&[1, 2]]);
            view.partitions[0].isr = isr;
            assert_eq!(judge_moved(&[step], &[view], Duration::ZERO).ok().map(|moves| moves.len()), Some(doubts));
        }
    }
}
