//! Moving replicas, in waves.

use super::call::{Progress, Unit};
use super::canvass::Canvass;
use super::describe::mark_moving;
use super::retry::{Stakes, applied};
use super::{Changed, Job};
use crate::model::moves::{Move, Moving, PartitionRef};
use crate::model::selector::Selector;
use crate::model::topic::{Cluster, RouteKind, Topic};
use crate::model::{Code, Error, Outcome, Result, TopicName};
use crate::route::Detail;
use crate::{bail, error};
use futures::future::join_all;
use parking_lot::Mutex;
use serde::Serialize;
use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant};

/// A wave keeps a topic's throttle list under Kafka's limit for one value, and the request under ZooKeeper's.
const WAVE_PARTITIONS: usize = 500;
const WAVE_REPLICAS: usize = 2000;
/// How long the metadata may lag behind a move that has ended.
const METADATA_LAG: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub struct MoveOptions {
    pub throttle: Option<i64>,
    pub wait: bool,
    pub dry_run: bool,
    pub report_progress: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Completed,
    Started,
    Unchanged,
}

#[derive(Serialize)]
pub struct Moved {
    #[serde(flatten)]
    step: Move,
    pub status: Status,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    Nothing,
    /// It is under way already, perhaps from a run that crashed.
    Wait,
    Start,
}

struct Tally {
    done: Mutex<usize>,
    total: usize,
    report: bool,
}

impl Job<'_> {
    /// The running moves of these topics; none where the release or the user's permissions hide them.
    pub(super) async fn moving_if_known(&self, names: &[TopicName]) -> Result<Vec<Moving>> {
        match self.read(|| self.route.moving(Some(names))).await {
            Err(error) if matches!(error.code, Code::Unsupported | Code::NotAuthorized) => Ok(Vec::new()),
            moving => moving,
        }
    }

    /// Topics with their running moves marked. Fails on a release whose moves this route cannot see.
    pub(super) async fn with_moves(&self, selector: &Selector, detail: Detail) -> Result<Vec<Topic>> {
        if self.route.kind() == RouteKind::ZooKeeper {
            return self.selected(selector, detail).await;
        }
        let moving = self.read(|| self.route.moving(None)).await?;
        let mut topics = self.selected(selector, detail).await?;
        mark_moving(&mut topics, moving);
        Ok(topics)
    }

    /// Checks every move before it starts the first.
    pub(super) async fn reassign(&self, moves: Vec<Move>, options: MoveOptions) -> Result<Vec<Changed<Moved>>> {
        self.permit(options.dry_run)?;
        let mut seen = HashSet::new();
        if let Some(twice) = moves.iter().find(|step| !seen.insert(step.at())) {
            bail!(InvalidArgument, "Partition {} is moved twice in one call. Name it once.", twice.at());
        }
        let cluster = self.cluster().await?;
        let topics = self.with_moves(&Selector::Names(topics_of(&moves)), Detail::State).await?;
        let assessed: Vec<(Move, Need)> =
            moves.into_iter().map(|step| assess(step, &topics, &cluster)).collect::<Result<_>>()?;
        let needing =
            |need| assessed.iter().filter(|(_, its)| *its == need).map(|(step, _)| step.clone()).collect::<Vec<_>>();
        self.carry_out(needing(Need::Wait), needing(Need::Start), options).await?;

        let done = if options.wait && !options.dry_run { Status::Completed } else { Status::Started };
        let status = |need| if need == Need::Nothing { Status::Unchanged } else { done };
        Ok(assessed
            .into_iter()
            .map(|(step, need)| Changed { value: Moved { step, status: status(need) }, dry_run: options.dry_run })
            .collect())
    }

    async fn carry_out(&self, running: Vec<Move>, fresh: Vec<Move>, options: MoveOptions) -> Result<()> {
        let first = waves(&fresh).next().unwrap_or_default();
        if running.is_empty() {
            self.start(first, true).await?;
        }
        if options.dry_run {
            return Ok(());
        }
        if !options.wait {
            return self.start(&fresh, false).await;
        }
        let tally = Tally { done: Mutex::new(0), total: running.len() + fresh.len(), report: options.report_progress };
        self.count(&tally, 0);
        let moved = self.run_waves(&running, &fresh, options.throttle, &tally).await;
        let cleared = if options.throttle.is_some() { self.clear_throttles().await } else { Ok(()) };
        moved.and(cleared.map_err(|error| {
            applied(error).prefixed("The moves have ended, but throttles remain; call clearThrottles. ")
        }))
    }

    async fn run_waves(&self, running: &[Move], fresh: &[Move], throttle: Option<i64>, tally: &Tally) -> Result<()> {
        let all =
            waves(running).map(|wave| (wave, false)).chain(waves(fresh).map(|wave| (wave, true))).collect::<Vec<_>>();
        for (number, (wave, is_fresh)) in all.into_iter().enumerate() {
            let after_some = |error| if number > 0 { applied(error) } else { error };
            if let Some(rate) = throttle {
                self.throttle(wave, rate).await.map_err(|error| after_some(error.outcome(Outcome::NotApplied)))?;
            }
            if is_fresh {
                self.start(wave, false).await.map_err(after_some)?;
            }
            self.until_moved(wave, tally).await.map_err(applied)?;
            if throttle.is_some() {
                self.unthrottle(&topics_of(wave)).await.map_err(applied)?;
            }
        }
        Ok(())
    }

    async fn start(&self, moves: &[Move], dry_run: bool) -> Result<()> {
        let stakes = Stakes::unless(dry_run);
        let results = match self.route.kind() {
            _ if moves.is_empty() => return Ok(()),
            // ZooKeeper takes one request at a time, so it cannot go in chunks.
            RouteKind::ZooKeeper => {
                let attempt = || async { self.route.start_moves(moves.to_vec(), dry_run).await.into_iter().collect() };
                vec![self.one(stakes, attempt).await]
            }
            RouteKind::Broker => self.each(moves, stakes, |moves| self.route.start_moves(moves, dry_run)).await,
        };
        let some_started = !dry_run && results.iter().any(Result::is_ok);
        results.into_iter().collect::<Result<()>>().map_err(|error| if some_started { applied(error) } else { error })
    }

    fn count(&self, tally: &Tally, newly_done: usize) {
        let mut done = tally.done.lock();
        *done += newly_done;
        if tally.report {
            self.call.caller.progress(Progress { done: *done, total: tally.total, unit: Unit::Partitions });
        }
    }

    async fn until_moved(&self, wave: &[Move], tally: &Tally) -> Result<()> {
        let unlimited = self.call.without_limit();
        let round = |moves: Vec<Move>| async move {
            let moving = self.route.moving(Some(&topics_of(&moves))).await;
            let moving = moving.map(|moving| moving.iter().map(Moving::at).collect::<HashSet<_>>());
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
        self.each(wave, Stakes::Read, round).await.into_iter().collect::<Result<()>>()?;
        drop(unlimited);

        let (canvass, ended) = (&Canvass::new(self, None), Instant::now());
        let is_there = |step: &Move, topic: &Topic| {
            topic.partition(step.partition).is_some_and(|now| now.replicas == step.replicas)
        };
        self.read(|| async {
            let views = self.views(canvass, topics_of(wave)).await?;
            let Some(astray) =
                wave.iter().find(|step| views.iter().any(|topic| topic.name == step.topic && !is_there(step, topic)))
            else {
                return Ok(());
            };
            let mut error =
                error!(StalePlan, "The move of {} ended elsewhere: someone cancelled or replaced it.", astray.at());
            error.transient = ended.elapsed() < METADATA_LAG;
            Err(error.topic(&astray.topic))
        })
        .await
    }

    /// Each of these topics as the route shows it, and as each broker does.
    pub(super) async fn views(&self, canvass: &Canvass<'_>, names: Vec<TopicName>) -> Result<Vec<Topic>> {
        let own = self.route.topics(names.clone(), Detail::State).await;
        let peers = canvass.peers().await?;
        let polls: Vec<_> =
            peers.iter().map(|(id, node)| canvass.ask(*id, node, names.len(), node.topics(names.clone()))).collect();
        let mut theirs = Vec::new();
        for (node, views) in peers.values().zip(join_all(polls).await) {
            for (mut view, own) in views.into_iter().flatten().zip(&own) {
                match (&mut view, own) {
                    (Err(error), _) if error.code == Code::NotAuthorized => continue,
                    (Ok(Some(view)), Ok(Some(own))) if !node.keeps_replica_order() => order_like(view, own),
                    _ => {}
                }
                theirs.push(view);
            }
        }
        own.into_iter().chain(theirs).filter_map(Result::transpose).collect()
    }
}

fn order_like(view: &mut Topic, model: &Topic) {
    for (partition, model) in view.partitions.iter_mut().zip(&model.partitions) {
        partition.replicas.sort_by_key(|id| model.replicas.iter().position(|other| other == id));
    }
}

fn topics_of(moves: &[Move]) -> Vec<TopicName> {
    moves.iter().map(|step| step.topic.clone()).collect::<BTreeSet<_>>().into_iter().collect()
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

/// What a move still needs, with its `from` filled in. `topics` are sorted by name.
fn assess(mut step: Move, topics: &[Topic], cluster: &Cluster) -> Result<(Move, Need)> {
    let at: PartitionRef = step.at();
    let topic = topics.binary_search_by(|topic| topic.name.cmp(&at.topic)).map(|index| &topics[index]).ok();
    let topic = topic.filter(|topic| !topic.marked_for_deletion).ok_or_else(|| Error::not_found(&at.topic))?;
    let refuse = |error: Error| Err(error.topic(&at.topic));
    let Some(partition) = topic.partition(at.partition) else {
        return refuse(error!(
            InvalidPartitions,
            "There is no partition {at}: the topic has {}.",
            topic.partitions.len()
        ));
    };
    let now = &partition.replicas;
    let need = match &partition.moving {
        Some(moving) if moving.replicas == step.replicas => Need::Wait,
        Some(moving) => {
            return refuse(error!(
                ReassignmentInProgress,
                "{at} is being moved to {:?}. Wait for that move, or cancel it.", moving.replicas
            ));
        }
        None if *now == step.replicas => Need::Nothing,
        None => Need::Start,
    };
    if need == Need::Start {
        if let Some(from) = step.from.as_ref().filter(|from| *from != now) {
            return refuse(error!(
                StalePlan,
                "{at} was on {from:?} when this was planned, and is on {now:?} now. Plan again."
            ));
        }
        if let Some(down) = step.replicas.iter().find(|id| !cluster.is_live(**id)) {
            return refuse(error!(
                InvalidAssignment,
                "The move of {at} names broker {down}, which is not up, so it would never end."
            ));
        }
        if partition.leader.is_none() {
            return refuse(error!(
                InvalidAssignment,
                "{at} has no leader to copy from. Start one of its brokers, {now:?}, first."
            ));
        }
    }
    let is_old = |id: &i32| match partition.moving.as_ref().map(|moving| &moving.adding) {
        None => true,
        Some(Some(adding)) => !adding.contains(id),
        Some(None) => partition.isr.contains(id),
    };
    step.from.get_or_insert_with(|| now.iter().copied().filter(is_old).collect());
    Ok((step, need))
}
