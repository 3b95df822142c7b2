//! Following a call's moves by their bytes: for its progress, and to warn of those that get nowhere.

pub mod sample;
pub mod stall;

use super::space::Survey;
use super::throttle::in_force::InForce;
use crate::engine::{Bytes, Context, WarningCode};
use crate::model::moves::{Move, PartitionRef};
use sample::{Sample, try_sample};
use stall::QUOTA_WINDOW;
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::Duration;
use tokio::time::sleep;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

pub struct Headway {
    /// Of each move that copies. `None` if the size of one is not known, since no total would be right.
    bytes: Option<BTreeMap<PartitionRef, Bytes>>,
}

impl Headway {
    pub fn start<'a>(context: &Context, survey: &Survey, moves: impl Iterator<Item = &'a Move>) -> Self {
        let bytes_of = |step: &Move| {
            let total = survey.bytes_of(step)?;
            Some((step.at(), Bytes { done: step.added().map(|id| survey.copied_to(id, step)).sum(), total }))
        };
        let headway = Self { bytes: moves.filter(|step| step.copies()).map(bytes_of).collect() };
        headway.report(context);
        headway
    }

    /// Runs beside the wait for a wave. Nothing in it can fail the call, or put off its deadline.
    pub async fn follow(&mut self, context: &Context, wave: &[Move]) -> Infallible {
        let copies: Vec<Move> = wave.iter().filter(|step| step.copies()).cloned().collect();
        let is_shown = self.bytes.is_some() && context.has_progress_listener();
        let (mut earlier, mut has_warned) = (None::<Sample>, false);
        while !copies.is_empty() && (is_shown || !has_warned) {
            sleep(if is_shown || earlier.is_none() { PROGRESS_INTERVAL } else { QUOTA_WINDOW }).await;
            let Ok(sample) = try_sample(context, &copies).await else {
                sleep(QUOTA_WINDOW).await;
                continue;
            };
            self.note(context, &sample);
            match &earlier {
                Some(earlier) if sample.taken - earlier.taken < QUOTA_WINDOW => continue,
                Some(earlier) if !has_warned => has_warned = warn_if_stalled(context, earlier, &sample).await,
                _ => {}
            }
            earlier = Some(sample);
        }
        std::future::pending().await
    }

    pub fn finish(&mut self, context: &Context, wave: &[Move]) {
        for step in wave {
            if let Some(bytes) = self.bytes.as_mut().and_then(|all| all.get_mut(&step.at())) {
                bytes.done = bytes.total;
            }
        }
        self.report(context);
    }

    /// A partition grows while it is copied, and the total with it.
    fn note(&mut self, context: &Context, sample: &Sample) {
        for (at, copying) in &sample.moves {
            if let Some(bytes) = self.bytes.as_mut().and_then(|all| all.get_mut(at)) {
                // Retention shrinks both logs, and must not take back what has been copied.
                let done = bytes.done.max(copying.bytes().done);
                *bytes = Bytes { done, total: done + copying.bytes_behind() };
            }
        }
        self.report(context);
    }

    fn report(&self, context: &Context) {
        let all = self.bytes.iter().flat_map(BTreeMap::values).copied();
        if let Some(sum) = all.reduce(|a, b| Bytes { done: a.done + b.done, total: a.total + b.total }) {
            context.report_bytes(sum);
        }
    }
}

async fn warn_if_stalled(context: &Context, before: &Sample, after: &Sample) -> bool {
    if let Some((at, reason)) = after.blocked.iter().find(|(at, _)| before.blocked.contains_key(at)) {
        context.warn(WarningCode::MoveStalled, Some(&at.topic), reason);
        return true;
    }
    if !stall::is_possible(before, after) {
        return false;
    }
    let brokers =
        after.moves.values().flat_map(|moved| moved.copies.iter().map(|copy| copy.broker).chain([moved.leader]));
    let throttles = InForce::read_if_prompt(context, after.moves.keys(), brokers.collect()).await;
    let Some(worst) = stall::find(before, after, &throttles).into_iter().next() else { return false };
    context.warn(WarningCode::MoveStalled, worst.partitions.first().map(|at| &at.topic), worst.message);
    true
}
