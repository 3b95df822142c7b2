//! Moving partitions to the brokers that the caller names.

use super::check::{Need, assess, by_name, find_partition, topics_of};
use super::record::MoveRecord;
use super::requested::RequestedMoves;
use super::throttle::Rate;
use super::waves::{self, CheckedMoves, MoveSettings};
use crate::engine::Context;
use crate::model::Result;
use crate::model::input::Fields;
use crate::model::moves::{Move, PartitionRef};
use crate::model::selector::Selector;
use crate::model::topic::{Topic, expect_cluster};
use crate::ops::lookup::moves;
use crate::plan::throttle::Claim;
use crate::{bail, options};
use serde::Serialize;
use std::collections::BTreeSet;

options! {
    pub struct MoveOptions checked by check {
        "throttleBytesPerSecond" => throttle: Option<Rate> = None,
        "wait" => wait: bool = true,
    }
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Completed,
    Started,
    Unchanged,
}

#[derive(Serialize)]
pub struct Moved {
    #[serde(flatten)]
    step: Move,
    status: Status,
}

impl MoveOptions {
    fn check(&self, _: Fields) -> Result<()> {
        if self.throttle.is_some() && !self.wait {
            bail!(
                InvalidArgument,
                "A throttle needs wait: true, since only a call that waits can remove it afterwards."
            );
        }
        Ok(())
    }

    pub fn settings(&self) -> MoveSettings {
        MoveSettings { throttle: self.throttle.map(|Rate(rate)| Claim { rate, by_rebalance: false }), wait: self.wait }
    }
}

pub async fn reassign(context: &Context, requested: RequestedMoves, options: &MoveOptions) -> Result<Vec<Moved>> {
    if requested.cluster_id.is_some() {
        expect_cluster(requested.cluster_id.as_deref(), context.cluster().await?.id.as_deref(), "this address")?;
    }
    let mut settings = options.settings();
    if let Some(claim) = &mut settings.throttle {
        claim.by_rebalance = requested.is_rebalance;
    }
    check_and_move(context, requested.moves, &[], settings, &mut MoveRecord::default()).await
}

/// Checks every move before it starts the first. `planned_on` has the topics that the moves were worked out for, if
/// that is known, so that a namesake is not moved.
pub async fn check_and_move(
    context: &Context,
    moves: Vec<Move>,
    planned_on: &[&Topic],
    settings: MoveSettings,
    record: &mut MoveRecord,
) -> Result<Vec<Moved>> {
    let mut partitions = BTreeSet::new();
    if let Some(twice) = moves.iter().find(|step| !partitions.insert(step.at())) {
        bail!(InvalidArgument, "Partition {} is moved twice in one call. Name it once.", twice.at());
    }
    let cluster = context.cluster().await?;
    let capabilities = context.capabilities().await?;
    let topics = by_name(moves::topics_with_moves(context, &Selector::Names(topics_of(&moves))).await?);
    for before in planned_on {
        topics.get(&before.name).map_or(Ok(()), |now| before.expect_same(now))?;
        partitions.extend(before.partitions.iter().map(|partition| PartitionRef::new(&before.name, partition.id)));
    }
    let when_due = if settings.wait && !context.is_dry_run() { Status::Completed } else { Status::Started };

    let (mut running, mut fresh, mut results) = (Vec::new(), Vec::new(), Vec::new());
    for mut step in moves {
        let need = assess(&step, &topics, &cluster, capabilities)?;
        let origin = find_partition(&topics, &step)?.origin();
        step.from.get_or_insert_with(|| origin.clone());
        match need {
            Need::Nothing => {}
            Need::Wait => running.push(Move { from: Some(origin), ..step.clone() }),
            Need::Start => fresh.push(step.clone()),
        }
        results.push(Moved { step, status: if need == Need::Nothing { Status::Unchanged } else { when_due } });
    }
    waves::carry_out(context, &CheckedMoves { topics, running, fresh, partitions }, settings, record).await?;
    Ok(results)
}
