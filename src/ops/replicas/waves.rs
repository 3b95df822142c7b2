//! Running moves that have been checked, in waves: throttle, start, wait, clean up.

use super::check::Topics;
use super::headway::Headway;
use super::movable;
use super::moved::until_moved;
use super::record::MoveRecord;
use super::space::{self, Survey, forecast};
use super::start;
use super::throttle::Throttle;
use super::throttle::impose::{self, Stage};
use super::throttle::release::{self, Look};
use crate::bail;
use crate::engine::{Context, ProgressCounter, Unit, optional};
use crate::model::acl::Privilege;
use crate::model::moves::{Move, PartitionRef};
use crate::model::{BrokerId, Result};
use crate::ops::configs::min_isr;
use crate::placement::schedule::in_waves;
use crate::plan::throttle::Claim;
use std::collections::{BTreeSet, VecDeque};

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

/// What the waves of one call share.
struct Runner<'a> {
    checked: &'a Topics,
    claim: Option<Claim>,
    record: &'a mut MoveRecord,
    progress: ProgressCounter,
    headway: Headway,
    /// The brokers that have dropped a replica so far.
    freed: BTreeSet<BrokerId>,
}

pub async fn carry_out(
    context: &Context,
    checked: &CheckedMoves,
    settings: MoveSettings,
    record: &mut MoveRecord,
) -> Result<()> {
    let CheckedMoves { topics, running, fresh, partitions } = checked;
    record.note_checked(running.iter().chain(fresh));
    if let Some(first) = in_waves(fresh).first() {
        movable::check(context, fresh, settings.throttle.is_some()).await?;
        // A refusal is best heard before a throttle is written.
        if running.is_empty() {
            start::validate(context, first).await?;
        }
        min_isr::warn_if_moves_stop_writes(context, topics, fresh).await?;
    }
    let survey = Survey::take(context, running, fresh).await?;
    let planned = space::check(context, &survey, running, fresh, settings.wait)?;
    if context.is_dry_run() {
        return rehearse(context, checked, &survey, &planned, settings.throttle).await;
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

    let headway = Headway::start(context, &survey, running.iter().chain(fresh));
    let progress = context.progress(Unit::Partitions, running.len() + fresh.len());
    progress.advance(0);
    let runner =
        Runner { checked: topics, claim: settings.throttle, record, progress, headway, freed: BTreeSet::new() };
    runner.run_all(context, &survey, running, planned).await?;
    let look = if settings.throttle.is_some() { Look::Thorough } else { Look::Quick };
    release::leftovers(context, look, partitions.clone()).await
}

async fn rehearse(
    context: &Context,
    CheckedMoves { topics, running, fresh, .. }: &CheckedMoves,
    survey: &Survey,
    planned: &[Vec<Move>],
    claim: Option<Claim>,
) -> Result<()> {
    let mut waves = Vec::from_iter(in_waves(running).into_iter().map(|moves| (moves, Stage::Running)));
    waves.extend(planned.iter().map(|moves| (&moves[..], Stage::BeforeStart)));
    let rate = claim.map(|claim| claim.rate);
    context.report_forecast(forecast::of(survey, waves.iter().map(|(moves, _)| *moves), rate));
    if !fresh.is_empty() && context.capabilities().await?.has_permissions {
        check_permission(context).await?;
    }
    if let Some(claim) = claim {
        for (moves, stage) in waves {
            // The running moves still have their old rate, and will have ended by then.
            let follows_running = stage == Stage::BeforeStart && !running.is_empty();
            let context = &if follows_running { context.quiet_rehearsal() } else { context.clone() };
            impose::prepare(context, moves, topics, claim, stage).await?;
        }
    }
    Ok(())
}

/// Kafka cannot validate a move, so a dry run reads the permission that it needs.
async fn check_permission(context: &Context) -> Result<()> {
    match optional::ask_any_broker(context, |broker| async move { broker.may_alter_cluster().await }).await.flatten() {
        Some(true) => {}
        Some(false) => bail!(NotAuthorized, "Moving replicas needs {}.", Privilege::MoveReplicas),
        None => context.warn_of_skipped_check(&format!("this user has {}", Privilege::MoveReplicas)),
    }
    Ok(())
}

impl Runner<'_> {
    /// Those that are running come first, since ZooKeeper takes no others until they have ended.
    async fn run_all(
        mut self,
        context: &Context,
        survey: &Survey,
        running: &[Move],
        planned: Vec<Vec<Move>>,
    ) -> Result<()> {
        for wave in in_waves(running) {
            self.run(context, wave, Stage::Running).await?;
        }
        let (mut waves, mut has_waited) = (VecDeque::from(planned), !running.is_empty());
        while let Some(mut wave) = waves.pop_front() {
            // A wave may have taken hours, in which the partitions have grown and the disks have filled.
            if has_waited {
                let mut parts = space::check_again(context, survey, &wave, &self.freed).await?;
                wave = parts.remove(0);
                if !parts.is_empty() {
                    waves.push_front(parts.concat());
                }
            }
            self.run(context, &wave, Stage::BeforeStart).await?;
            has_waited = true;
        }
        Ok(())
    }

    async fn run(&mut self, context: &Context, wave: &[Move], stage: Stage) -> Result<()> {
        let part = context.part();
        let result = self.run_throttled(&part, wave, stage).await;
        self.record.note_wave(wave, part.writes().outcome(), result.is_ok());
        self.freed.extend(wave.iter().flat_map(Move::removed));
        result
    }

    async fn run_throttled(&mut self, context: &Context, wave: &[Move], stage: Stage) -> Result<()> {
        let throttle = match self.claim {
            Some(claim) => impose::prepare(context, wave, self.checked, claim, stage).await?,
            None => None,
        };
        // The claim that our last plan has left would make such a move look like an earlier run's.
        if let Some(throttle) = &throttle
            && stage == Stage::Running
        {
            throttle.note_foreign(wave.iter().filter(|step| self.record.has_overtaken_ours(step)));
        }
        let moved = self.move_under(context, throttle.as_ref(), wave, stage).await;
        // A call that has to stop leaves its moves running, and they must not lose their throttle.
        let has_to_stop = moved.is_err() && context.deadline().stopped().is_some();
        match throttle {
            Some(throttle) if !has_to_stop => moved.and(release::own(context, &throttle).await),
            _ => moved,
        }
    }

    async fn move_under(
        &mut self,
        context: &Context,
        throttle: Option<&Throttle>,
        wave: &[Move],
        stage: Stage,
    ) -> Result<()> {
        if let Some(throttle) = throttle {
            impose::impose(context, throttle, stage).await?;
            impose::await_brokers(context, throttle).await?;
        }
        if stage == Stage::BeforeStart {
            start::start(context, wave, self.checked).await?;
            // Until they ran, another call could take these moves for over, and raise or remove their throttle.
            if let Some(throttle) = throttle {
                impose::impose(context, throttle, Stage::Running).await?;
            }
        }
        tokio::select! {
            biased;
            moved = until_moved(context, wave, &self.progress) => moved?,
            never = self.headway.follow(context, wave) => match never {},
        }
        self.headway.finish(context, wave);
        Ok(())
    }
}
