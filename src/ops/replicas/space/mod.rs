//! Keeping moves from filling a disk: before the first of them, and again before each wave.

pub mod forecast;
mod survey;

pub use survey::Survey;

use crate::engine::{Context, WarningCode};
use crate::model::moves::Move;
use crate::model::{BrokerId, Result, Setback};
use crate::placement::schedule;
use std::collections::BTreeSet;
use std::time::Duration;
use tokio::time::{Instant, sleep};

/// Kafka deletes the files of a dropped replica after `log.segment.delete.delay.ms`, which is a minute by default.
const DELETION_PATIENCE: Duration = Duration::from_secs(180);
const SILENT_WAIT: Duration = Duration::from_secs(5);
const DELETION_POLL: Duration = Duration::from_secs(1);

/// The waves for `fresh`, once the `running` moves have ended.
pub fn waves(survey: &Survey, running: &[Move], fresh: &[Move]) -> Result<Vec<Vec<Move>>> {
    let mut rooms = survey.rooms();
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
    if !wait && let Err(mut error) = schedule::check_at_once(&survey.transfers(fresh), &survey.rooms()) {
        error.message += " With wait: true the moves fit, one wave after another.";
        return Err(error);
    }
    warn_of_unchecked(context, survey, fresh);
    Ok(planned)
}

/// One planned wave by the disks as they are now, which may split it. The brokers of `freed` have dropped replicas
/// since the `first` survey, and that space may be waited for.
pub async fn check_again(
    context: &Context,
    first: &Survey,
    wave: &[Move],
    freed: &BTreeSet<BrokerId>,
) -> Result<Vec<Vec<Move>>> {
    let awaits_deletion = wave.iter().flat_map(Move::added).any(|id| freed.contains(&id));
    let (since, mut has_warned) = (Instant::now(), false);
    loop {
        let survey = Survey::take(context, &[], wave).await?;
        warn_of_unchecked(context, &survey, wave);
        let shortage = match schedule::waves(&survey.transfers(wave), survey.rooms_since(first)) {
            Ok(parts) => return Ok(parts),
            Err(shortage) => shortage,
        };
        if !awaits_deletion || since.elapsed() > DELETION_PATIENCE {
            return Err(shortage);
        }
        if since.elapsed() > SILENT_WAIT && !std::mem::replace(&mut has_warned, true) {
            let message = format!("The next wave waits for Kafka to delete the replicas that were dropped. {shortage}");
            context.warn(WarningCode::MoveStalled, None, message);
        }
        let _suspension = context.deadline().suspend();
        if context.deadline().guard(sleep(DELETION_POLL)).await.is_err() {
            // The retry loop words the abort or the timeout.
            return context.read(|| async { Err(Setback::Retry(shortage.clone())) }).await;
        }
    }
}

/// Where the cluster cannot show its free space, the moves go ahead with a warning that the disks were not checked.
fn warn_of_unchecked(context: &Context, survey: &Survey, fresh: &[Move]) {
    let with_bytes = Vec::from_iter(fresh.iter().filter(|step| survey.source_of(step).size != Some(0)).cloned());
    let hides_free_space = |id| survey.reading.disks.0.get(&id).is_some_and(|disk| disk.free_bytes().is_none());
    let reason = match survey.gaps(&with_bytes).next() {
        Some(setback) => setback.to_string(),
        None if with_bytes.iter().flat_map(Move::added).any(hides_free_space) => {
            "Brokers show their free space from Kafka 3.3 on.".to_owned()
        }
        None => return,
    };
    let message = format!("It could not be checked that the new replicas fit on the disks. {reason}");
    context.warn(WarningCode::CheckSkipped, None, message);
}
