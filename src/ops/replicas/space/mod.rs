//! Keeping moves from filling a disk: before the first of them, and again before each wave.

pub mod forecast;
mod survey;

pub use survey::Survey;

use crate::engine::{Context, WarningCode};
use crate::model::moves::Move;
use crate::model::{BrokerId, Result, Setback};
use crate::ops::lookup::disks::Reading;
use crate::placement::schedule;
use std::collections::BTreeSet;
use std::time::Duration;
use tokio::time::{Instant, sleep};

/// Kafka deletes the files of a dropped replica after `log.segment.delete.delay.ms`, which is a minute by default.
const DELETION_PATIENCE: Duration = Duration::from_secs(180);
const DELETION_POLL: Duration = Duration::from_secs(1);

/// The waves for `fresh`, once the `running` moves have ended.
pub fn waves(survey: &Survey, running: &[Move], fresh: &[Move]) -> Result<Vec<Vec<Move>>> {
    let mut rooms = survey.rooms(fresh);
    for step in running {
        step.removed().for_each(|id| rooms.release(id, &step.at()));
    }
    schedule::waves(&survey.transfers(fresh), rooms)
}

/// The waves in which the `fresh` moves fit. A call that does not `wait` starts them all at once.
pub fn check(
    context: &Context,
    survey: &Survey,
    running: &[Move],
    fresh: &[Move],
    wait: bool,
) -> Result<Vec<Vec<Move>>> {
    let planned = waves(survey, running, fresh)?;
    if !wait && let Err(mut error) = schedule::check_at_once(&survey.transfers(fresh), &survey.rooms(fresh)) {
        error.message += " With wait: true the moves fit, one wave after another.";
        return Err(error);
    }
    warn_of_unchecked(context, survey, fresh);
    Ok(planned)
}

/// The waves for the moves that are `left`, by the disks as they are now. The brokers of `freed` have dropped replicas
/// in this call, and that space may be waited for.
pub async fn check_again(context: &Context, left: &[Move], freed: &BTreeSet<BrokerId>) -> Result<Vec<Vec<Move>>> {
    let since = Instant::now();
    loop {
        let shortage = match check(context, &Survey::take(context, &[], left).await?, &[], left, true) {
            Ok(planned) => return Ok(planned),
            Err(shortage) => shortage,
        };
        // The broker that is short may itself be waiting for a move to one of those.
        let awaits_deletion = left.iter().flat_map(Move::added).any(|id| freed.contains(&id));
        if !awaits_deletion || since.elapsed() > DELETION_PATIENCE {
            return Err(shortage);
        }
        let _suspension = context.deadline().suspend();
        if context.deadline().guard(sleep(DELETION_POLL)).await.is_err() {
            // The retry loop words the abort or the timeout.
            return context.read(|| async { Err(Setback::Retry(shortage.clone())) }).await;
        }
    }
}

/// A move must not fail for being on a cluster that cannot show its free space, but must not pass for checked either.
fn warn_of_unchecked(context: &Context, survey: &Survey, fresh: &[Move]) {
    let rooms = survey.rooms(fresh);
    let with_bytes = fresh.iter().filter(|step| survey.source_of(step).size != Some(0));
    let Some(broker) = with_bytes.flat_map(Move::added).find(|id| !rooms.knows(*id)) else { return };
    let Reading { disks, missing } = &survey.reading;
    let reason = match missing.get(&broker).or(missing.values().next()) {
        Some(setback) => setback.to_string(),
        None if disks.0.contains_key(&broker) => "Brokers show their free space from Kafka 3.3 on.".to_owned(),
        // It is down, which the move itself is refused for.
        None => return,
    };
    let message = format!("It could not be checked that the new replicas fit on the disks. {reason}");
    context.warn(WarningCode::CheckSkipped, None, message);
}
