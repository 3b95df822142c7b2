//! Running moves that have been checked, in waves: throttle, start, wait, clean up.

use super::Job;
use super::call::{Progress, Unit};
use super::canvass::Canvass;
use super::describe::mark_moving;
use super::reassign::{MoveOptions, Need, assess, find_topic, topics_of};
use super::retry::{Stakes, Verdict, applied};
use super::throttle::Throttle;
use crate::error;
use crate::model::moves::Move;
use crate::model::topic::{RouteKind, Topic};
use crate::model::{Code, Error, Result};
use crate::plan::throttle::Claim;
use crate::route::Detail;
use parking_lot::Mutex;
use std::time::Duration;
use tokio::time::Instant;

/// A wave keeps a topic's throttle list under Kafka's limit for one value, and the request under ZooKeeper's.
const WAVE_PARTITIONS: usize = 500;
const WAVE_REPLICAS: usize = 2000;
/// How long the metadata may lag behind a move that has ended.
const METADATA_LAG: Duration = Duration::from_secs(10);

/// A call's moves. Each `from` holds the partition's replicas before its move.
pub struct CheckedMoves {
    /// As they were when the moves were checked, sorted by name.
    pub topics: Vec<Topic>,
    pub running: Vec<Move>,
    pub fresh: Vec<Move>,
}

struct Wave<'a> {
    moves: &'a [Move],
    is_running: bool,
}

struct Tally {
    done: Mutex<usize>,
    total: usize,
    report: bool,
}

impl CheckedMoves {
    fn waves(&self) -> Vec<Wave<'_>> {
        let running = waves(&self.running).map(|moves| Wave { moves, is_running: true });
        running.chain(waves(&self.fresh).map(|moves| Wave { moves, is_running: false })).collect()
    }
}

impl Job<'_> {
    pub(super) async fn carry_out(&self, checked: &CheckedMoves, options: MoveOptions) -> Result<()> {
        if let Some(first) = waves(&checked.fresh).next() {
            if checked.running.is_empty() {
                self.read(|| self.try_start(first.to_vec(), true)).await?;
            }
            self.warn_if_moves_stop_writes(&checked.topics, &checked.fresh).await;
        }
        if options.dry_run {
            return self.rehearse_waves(checked, options.throttle).await;
        }
        if options.throttle.is_none() && !checked.fresh.is_empty() {
            self.release_before(&checked.fresh).await?;
        }
        if !options.wait {
            return if checked.fresh.is_empty() { Ok(()) } else { self.start(&checked.fresh, &checked.topics).await };
        }
        let total = checked.running.len() + checked.fresh.len();
        let tally = Tally { done: Mutex::new(0), total, report: options.report_progress };
        self.count(&tally, 0);
        for wave in checked.waves() {
            self.run_wave(&wave, &checked.topics, options.throttle, &tally).await?;
        }
        self.release_finished_throttles(options.throttle.is_some()).await
    }

    async fn rehearse_waves(&self, checked: &CheckedMoves, claim: Option<Claim>) -> Result<()> {
        if !checked.fresh.is_empty() {
            self.rehearse_moves().await?;
        }
        if let Some(claim) = claim {
            for wave in checked.waves() {
                self.prepare_throttle(wave.moves, claim, wave.is_running).await?;
            }
        }
        Ok(())
    }

    async fn run_wave(&self, wave: &Wave<'_>, topics: &[Topic], claim: Option<Claim>, tally: &Tally) -> Result<()> {
        let throttle = match claim {
            Some(claim) => self.prepare_throttle(wave.moves, claim, wave.is_running).await?,
            None => None,
        };
        let moved = self.move_under(throttle.as_ref(), wave, topics, tally).await;
        match throttle {
            // A call that has to stop leaves its moves running, and they must not lose their throttle.
            Some(throttle) if moved.is_ok() || self.call.stopped().is_none() => {
                moved.and(self.release(&throttle).await)
            }
            _ => moved,
        }
    }

    async fn move_under(
        &self,
        throttle: Option<&Throttle>,
        wave: &Wave<'_>,
        topics: &[Topic],
        tally: &Tally,
    ) -> Result<()> {
        if let Some(throttle) = throttle {
            self.impose(throttle).await?;
            self.await_brokers(throttle).await;
        }
        if !wave.is_running {
            self.start(wave.moves, topics).await?;
            // Until they ran, another call could take these moves for over, and raise or remove their throttle.
            if let Some(throttle) = throttle {
                self.impose(throttle).await?;
            }
        }
        self.until_ended(wave.moves, tally).await?;
        self.until_shown_moved(wave.moves).await
    }

    async fn start(&self, moves: &[Move], topics: &[Topic]) -> Result<()> {
        let since = Instant::now();
        let judge = || self.judge_moves(moves, topics, since);
        self.one_judged(Stakes::Write, judge, |moves| self.try_start(moves, false)).await
    }

    /// The moves that are still to start. An earlier wave may have taken hours.
    async fn judge_moves(&self, moves: &[Move], checked: &[Topic], since: Instant) -> Result<Verdict<Vec<Move>, ()>> {
        let names = topics_of(moves);
        let (cluster, moving) = tokio::try_join!(self.route.cluster(), self.route.moving(Some(&names)))?;
        let found = self.route.topics(names, Detail::State).await.into_iter().collect::<Result<Vec<_>>>()?;
        let mut topics: Vec<Topic> = found.into_iter().flatten().collect();
        mark_moving(topics.iter_mut().collect(), moving);
        self.note_moves(topics.iter_mut().collect()).await;
        for topic in &topics {
            find_topic(checked, &topic.name)?.expect_same(topic)?;
        }
        let mut due = Vec::new();
        for step in moves {
            match assess(step, &topics, &cluster) {
                Ok(Need::Start) => due.push(step.clone()),
                Ok(Need::Wait | Need::Nothing) => {}
                Err(error)
                    if error.code == Code::StalePlan
                        && since.elapsed() < METADATA_LAG
                        && shows_mid_move(step, &topics) =>
                {
                    return Err(error.transient());
                }
                Err(error) => return Err(error),
            }
        }
        Ok(if due.is_empty() { Verdict::Done(()) } else { Verdict::Write(due) })
    }

    async fn try_start(&self, moves: Vec<Move>, dry_run: bool) -> Result<()> {
        // ZooKeeper takes one request at a time, so there even a call that does not wait has only one.
        let requests =
            if self.route.kind() == RouteKind::ZooKeeper { vec![&moves[..]] } else { waves(&moves).collect() };
        let mut some_started = false;
        for request in requests {
            let results = self.route.start_moves(request.to_vec(), dry_run).await;
            some_started |= results.iter().any(Result::is_ok);
            results
                .into_iter()
                .collect::<Result<()>>()
                .map_err(|error| if some_started { applied(error) } else { error })?;
            self.call.made_progress();
        }
        Ok(())
    }

    fn count(&self, tally: &Tally, newly_done: usize) {
        let mut done = tally.done.lock();
        *done += newly_done;
        if tally.report {
            self.call.caller.progress(Progress { done: *done, total: tally.total, unit: Unit::Partitions });
        }
    }

    async fn until_ended(&self, wave: &[Move], tally: &Tally) -> Result<()> {
        let _unlimited = self.call.without_limit();
        let round = |moves: Vec<Move>| async move {
            let moving = self.try_moving_partitions(&topics_of(&moves)).await;
            let check = |step: &Move| match moving.as_ref().map_err(Error::clone)?.contains(&step.at()) {
                true => Err(Error::pending(format!("{} is still moving, and goes on.", step.at()))),
                false => Ok(()),
            };
            let results: Vec<Result<()>> = moves.iter().map(check).collect();
            match results.iter().flatten().count() {
                0 => {}
                ended => self.count(tally, ended),
            }
            results
        };
        self.each(wave, Stakes::Read, round).await.into_iter().collect()
    }

    async fn until_shown_moved(&self, wave: &[Move]) -> Result<()> {
        let (canvass, ended) = (&Canvass::new(self, None), Instant::now());
        self.read(|| async {
            let views = self.views(canvass, topics_of(wave)).await?;
            wave.iter().try_for_each(|step| check_moved(step, &views, ended.elapsed() < METADATA_LAG))
        })
        .await
    }
}

fn check_moved(step: &Move, views: &[Topic], may_lag: bool) -> Result<()> {
    let shown: Vec<_> =
        views.iter().filter(|topic| topic.name == step.topic).map(|topic| topic.partition(step.partition)).collect();
    if shown.iter().any(|partition| partition.is_none_or(|partition| partition.replicas != step.replicas)) {
        let mut error =
            error!(StalePlan, "The move of {} ended elsewhere: someone cancelled or replaced it.", step.at());
        error.transient = may_lag;
        return Err(error.topic(&step.topic));
    }
    // A partition that only gains replicas lists them from the start. What follows the move goes by who is in sync,
    // as the route's own view, which is the first, has it.
    let lacks_replica =
        shown.first().copied().flatten().is_some_and(|own| step.added().any(|id| !own.isr.contains(&id)));
    if may_lag && lacks_replica {
        return Err(Error::pending(format!("The new replicas of {} are not shown in sync yet.", step.at())));
    }
    Ok(())
}

/// Whether the partition has both its old and its new replicas, as a broker shows that has not heard of the end yet.
fn shows_mid_move(step: &Move, topics: &[Topic]) -> bool {
    let partition = find_topic(topics, &step.topic).ok().and_then(|topic| topic.partition(step.partition));
    partition
        .is_some_and(|now| step.replicas.iter().chain(step.from.iter().flatten()).all(|id| now.replicas.contains(id)))
}

fn waves(mut moves: &[Move]) -> impl Iterator<Item = &[Move]> {
    std::iter::from_fn(move || {
        let mut replicas = 0;
        let fits = |step: &&Move| {
            replicas += step.replicas.len().max(step.from.as_ref().map_or(0, Vec::len));
            replicas <= WAVE_REPLICAS
        };
        let (wave, rest) =
            moves.split_at_checked(moves.iter().take(WAVE_PARTITIONS).take_while(fits).count().max(1))?;
        moves = rest;
        Some(wave)
    })
}
