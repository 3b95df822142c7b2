//! The moves that are running, whoever has started them, and how they are getting on.

use super::check::{Topics, by_name, find_partition};
use super::headway::sample::{Sample, try_sample};
use super::headway::stall;
use super::throttle::in_force::InForce;
use crate::engine::{Bytes, Context, WarningCode};
use crate::model::moves::{Move, Moving};
use crate::model::selector::Selector;
use crate::model::{BrokerId, Code, Result, TopicName};
use crate::ops::lookup::{moves, topics};
use crate::options;
use crate::route::Detail;
use serde::Serialize;
use std::collections::BTreeMap;
use std::time::Duration;

/// How long the partitions are watched, to tell how fast they are written.
const WRITE_RATE_WINDOW: Duration = Duration::from_secs(2);

options! {
    pub struct ListOptions {
        "sizes" => sizes: bool = false,
    }
}

pub struct Running {
    listed: Vec<Moving>,
    /// Each `from` holds the replicas before the move.
    pub moves: Vec<Move>,
    pub topics: Topics,
}

/// What was not asked for, or is not known, is left out.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listed {
    #[serde(flatten)]
    moving: Moving,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<Bytes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    throttle_bytes_per_second: Option<Option<i64>>,
    /// Why it makes no headway.
    #[serde(skip_serializing_if = "Option::is_none")]
    stall: Option<String>,
}

impl Running {
    pub async fn read(context: &Context, selector: &Selector) -> Result<Self> {
        let listed = moves::list(context, selector).await?;
        let mut names: Vec<TopicName> = listed.iter().map(|moving| moving.topic.clone()).collect();
        names.dedup();
        let found = topics::find_each(context, names, Detail::State).await;
        // Kafka lists the moves of a topic that this user may not describe too.
        let is_hidden = |found: &Result<_>| found.as_ref().is_err_and(|error| error.code == Code::NotAuthorized);
        let found = found.into_iter().filter_map(|answer| answer.result.transpose()).filter(|found| !is_hidden(found));
        let topics = by_name(found.collect::<Result<_>>()?);
        let mut moves = Vec::with_capacity(listed.len());
        for moving in &listed {
            let Moving { topic, partition, replicas, .. } = moving.clone();
            let mut step = Move { topic, partition, replicas, from: Some(moving.origin()) };
            if moving.adding.is_none() {
                step.from = find_partition(&topics, &step).map(|found| found.origin()).ok().or(step.from);
            }
            moves.push(step);
        }
        Ok(Self { listed, moves, topics })
    }

    fn leader_of(&self, step: &Move) -> Option<BrokerId> {
        find_partition(&self.topics, step).ok()?.leader
    }

    async fn sample(&self, context: &Context) -> Result<Sample> {
        context.read(|| try_sample(context, &self.moves)).await
    }

    fn with_bytes(&self, sample: Option<&Sample>) -> Vec<Listed> {
        let bytes_of = |moving: &Moving| Some(sample?.moves.get(&moving.at())?.bytes());
        self.listed.iter().map(|moving| Listed { bytes: bytes_of(moving), ..Listed::plain(moving.clone()) }).collect()
    }
}

impl Listed {
    fn plain(moving: Moving) -> Self {
        Self { moving, bytes: None, throttle_bytes_per_second: None, stall: None }
    }
}

pub async fn list(context: &Context, selector: &Selector, options: &ListOptions) -> Result<Vec<Listed>> {
    if !options.sizes {
        return Ok(moves::list(context, selector).await?.into_iter().map(Listed::plain).collect());
    }
    let running = Running::read(context, selector).await?;
    if running.moves.is_empty() {
        return Ok(Vec::new());
    }
    let listed = running.with_bytes(Some(&running.sample(context).await?));
    if let Some(Listed { moving, .. }) = listed.iter().find(|listed| listed.bytes.is_none()) {
        let message = format!("The bytes of {} are not known, since one of its brokers does not answer.", moving.at());
        context.warn(WarningCode::BrokersUnreachable, Some(&moving.topic), message);
    }
    Ok(listed)
}

/// For the command line: with all that can be found out of their bytes, their throttles and their headway.
pub async fn inspect(context: &Context, selector: &Selector) -> Result<Vec<Listed>> {
    let running = Running::read(context, selector).await?;
    if running.moves.is_empty() {
        return Ok(Vec::new());
    }
    let brokers = running.moves.iter().flat_map(|step| step.added().chain(running.leader_of(step))).collect();
    let partitions = Vec::from_iter(running.moves.iter().map(Move::at));
    let throttles = InForce::read_if_prompt(context, partitions.iter(), brokers).await;
    let rate_of = |step: &Move| throttles.rate_of(&step.at(), running.leader_of(step)?, &Vec::from_iter(step.added()));

    let (mut sample, mut stalls) = (sample_if_allowed(context, &running).await?, Vec::new());
    if let Some(before) = sample.take_if(|_| running.moves.iter().any(|step| rate_of(step).flatten().is_some())) {
        // If the call has to stop, the read after this says so.
        let _ = context.deadline().guard(tokio::time::sleep(WRITE_RATE_WINDOW)).await;
        context.deadline().note_progress();
        let after = running.sample(context).await?;
        stalls = stall::find(&before, &after, &throttles);
        sample = Some(after);
    }
    let mut listed = running.with_bytes(sample.as_ref());
    // A move that two brokers hold up gets the first reason, which asks for more.
    let reasons: BTreeMap<_, _> =
        stalls.iter().rev().flat_map(|stall| stall.partitions.iter().map(|at| (at, &stall.message))).collect();
    for (listed, step) in listed.iter_mut().zip(&running.moves) {
        listed.throttle_bytes_per_second = rate_of(step);
        let blockage = sample.as_ref().and_then(|sample| sample.blocked.get(&step.at()));
        listed.stall = blockage.or(reasons.get(&step.at()).copied()).cloned();
    }
    Ok(listed)
}

async fn sample_if_allowed(context: &Context, running: &Running) -> Result<Option<Sample>> {
    match running.sample(context).await {
        Err(error) if matches!(error.code, Code::Unsupported | Code::NotAuthorized) => Ok(None),
        sample => sample.map(Some),
    }
}
