//! Running moves that have been checked, in waves: throttle, start, wait, clean up.

use super::check::{Topics, topics_of};
use super::shown::until_shown;
use super::start::{self, METADATA_LAG, in_waves};
use super::throttle::Throttle;
use super::throttle::impose::{self, Stage};
use super::throttle::release::{self, Look};
use crate::engine::{Context, ProgressCounter, Unit, optional};
use crate::model::attempt::per_item;
use crate::model::moves::{Move, PartitionRef};
use crate::model::topic::Topic;
use crate::model::{Attempt, Outcome, Result, Setback, TopicName};
use crate::ops::configs::min_isr;
use crate::ops::lookup::moves;
use crate::plan::throttle::Claim;
use crate::{bail, error};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

#[derive(Clone, Copy)]
pub struct MoveSettings {
    pub throttle: Option<Claim>,
    pub wait: bool,
}

/// A call's moves. Each `from` holds the partition's replicas before its move.
pub struct CheckedMoves {
    /// As they were when the moves were checked.
    pub topics: Topics,
    pub running: Vec<Move>,
    pub fresh: Vec<Move>,
    /// All that the call is about, those that need no move too.
    pub partitions: BTreeSet<PartitionRef>,
}

/// How far a run has come with each topic, for a caller that reports on each by itself.
#[derive(Default)]
pub struct MoveRecord {
    written: BTreeMap<TopicName, Outcome>,
    begun: BTreeSet<TopicName>,
    /// `None` until the moves have been checked.
    unfinished: Option<BTreeSet<PartitionRef>>,
}

struct Wave<'a> {
    moves: &'a [Move],
    stage: Stage,
    checked: &'a Topics,
}

impl MoveRecord {
    /// A wave's writes count for each of its topics.
    pub fn outcome(&self, topic: &TopicName) -> Outcome {
        self.written.get(topic).copied().unwrap_or(Outcome::NotApplied)
    }

    /// Whether a wave with one of the topic's moves has had its turn.
    pub fn has_begun(&self, topic: &TopicName) -> bool {
        self.begun.contains(topic)
    }

    pub fn has_finished(&self, topic: &TopicName) -> bool {
        self.unfinished.as_ref().is_some_and(|left| left.iter().all(|at| at.topic != *topic))
    }

    fn note_writes(&mut self, moves: &[Move], written: Outcome) {
        for step in moves {
            self.written.insert(step.topic.clone(), written.max(self.outcome(&step.topic)));
        }
    }

    fn note_wave(&mut self, moves: &[Move], written: Outcome, has_ended: bool) {
        self.note_writes(moves, written);
        self.begun.extend(topics_of(moves));
        if has_ended && let Some(left) = &mut self.unfinished {
            for step in moves {
                left.remove(&step.at());
            }
        }
    }
}

impl CheckedMoves {
    /// Those that are running come first, since ZooKeeper takes no others until they have ended.
    fn waves(&self) -> Vec<Wave<'_>> {
        let mut waves = Vec::new();
        for (moves, stage) in [(&self.running, Stage::Running), (&self.fresh, Stage::BeforeStart)] {
            waves.extend(in_waves(moves).into_iter().map(|moves| Wave { moves, stage, checked: &self.topics }));
        }
        waves
    }
}

pub async fn carry_out(
    context: &Context,
    checked: &CheckedMoves,
    settings: MoveSettings,
    record: &mut MoveRecord,
) -> Result<()> {
    let CheckedMoves { topics, running, fresh, partitions } = checked;
    record.unfinished = Some(running.iter().chain(fresh).map(Move::at).collect());
    if let Some(first) = in_waves(fresh).first() {
        // A refusal is best heard before a throttle is written.
        if running.is_empty() {
            start::validate(context, first).await?;
        }
        min_isr::warn_if_moves_stop_writes(context, topics, fresh).await?;
    }
    if context.is_dry_run() {
        return rehearse(context, checked, settings.throttle).await;
    }
    if settings.throttle.is_none() && !fresh.is_empty() {
        let part = context.part();
        let released = release::before_unthrottled(&part, fresh).await;
        record.note_writes(fresh, part.writes().outcome());
        released?;
    }
    if !settings.wait {
        return if fresh.is_empty() { Ok(()) } else { start::start(context, fresh, topics).await };
    }

    let progress = context.progress(Unit::Partitions, running.len() + fresh.len());
    progress.advance(0);
    for wave in checked.waves() {
        let part = context.part();
        let result = run_wave(&part, &wave, settings.throttle, &progress).await;
        record.note_wave(wave.moves, part.writes().outcome(), result.is_ok());
        result?;
    }
    let look = if settings.throttle.is_some() { Look::Thorough } else { Look::Quick };
    release::leftovers(context, look, partitions.clone()).await
}

async fn rehearse(context: &Context, checked: &CheckedMoves, claim: Option<Claim>) -> Result<()> {
    if !checked.fresh.is_empty() && context.capabilities().await?.has_permissions {
        check_permission(context).await?;
    }
    if let Some(claim) = claim {
        for wave in checked.waves() {
            impose::prepare(context, wave.moves, wave.checked, claim, wave.stage).await?;
        }
    }
    Ok(())
}

/// Kafka cannot validate a move, so a dry run reads the permission that it needs.
async fn check_permission(context: &Context) -> Result<()> {
    match optional::ask_any_broker(context, |broker| async move { broker.may_alter_cluster().await }).await.flatten() {
        Some(true) => {}
        Some(false) => bail!(NotAuthorized, "Moving replicas needs the Alter permission on the cluster."),
        None => context.warn_of_skipped_check("this user has the Alter permission on the cluster"),
    }
    Ok(())
}

async fn run_wave(context: &Context, wave: &Wave<'_>, claim: Option<Claim>, progress: &ProgressCounter) -> Result<()> {
    let throttle = match claim {
        Some(claim) => impose::prepare(context, wave.moves, wave.checked, claim, wave.stage).await?,
        None => None,
    };
    let moved = move_under(context, throttle.as_ref(), wave, progress).await;
    // A call that has to stop leaves its moves running, and they must not lose their throttle.
    let has_to_stop = moved.is_err() && context.deadline().stopped().is_some();
    match throttle {
        Some(throttle) if !has_to_stop => moved.and(release::own(context, &throttle).await),
        _ => moved,
    }
}

async fn move_under(
    context: &Context,
    throttle: Option<&Throttle>,
    wave: &Wave<'_>,
    progress: &ProgressCounter,
) -> Result<()> {
    if let Some(throttle) = throttle {
        impose::impose(context, throttle, wave.stage).await?;
        impose::await_brokers(context, throttle).await?;
    }
    if wave.stage == Stage::BeforeStart {
        start::start(context, wave.moves, wave.checked).await?;
        // Until they ran, another call could take these moves for over, and raise or remove their throttle.
        if let Some(throttle) = throttle {
            impose::impose(context, throttle, Stage::Running).await?;
        }
    }
    until_ended(context, wave.moves, progress).await?;
    until_shown(context, wave.moves.to_vec(), |step| &step.topic, judge_moved).await?;
    Ok(())
}

async fn until_ended(context: &Context, moves: &[Move], progress: &ProgressCounter) -> Result<()> {
    let _suspension = context.deadline().suspend();
    let attempt = |moves: Vec<Move>| async move { per_item(moves.len(), try_ended(context, &moves, progress).await) };
    context.read_each(moves.to_vec(), attempt).await.into_iter().try_for_each(|answer| answer.result)
}

async fn try_ended(context: &Context, moves: &[Move], progress: &ProgressCounter) -> Attempt<Vec<Attempt<()>>> {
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
    if ended > 0 {
        progress.advance(ended);
    }
    Ok(results)
}

/// The controller no longer lists these moves. Every view has to show that they ended where we sent them.
fn judge_moved(moves: &[Move], views: &[Topic], elapsed: Duration) -> Attempt<Vec<()>> {
    let may_lag = elapsed < METADATA_LAG;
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
                    "The move of {at} has ended, and not every broker shows its target."
                )));
            }
            let error = error!(StalePlan, "The move of {at} ended elsewhere: someone cancelled or replaced it.");
            return Err(error.topic(&at.topic).into());
        }
        // A partition that only gains replicas lists them from the start. What follows the move goes by who is in
        // sync, as the route's own view has it.
        let own_view = shown.first().copied().flatten();
        if may_lag && own_view.is_some_and(|own| step.added().any(|id| !own.isr.contains(&id))) {
            return Err(Setback::not_yet(format!("The new replicas of {at} are not shown in sync yet.")));
        }
    }
    Ok(Vec::new())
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
}
