//! Cancelling moves.

use super::shown::until_shown;
use crate::arguments;
use crate::engine::{Batch, BatchChange, Context, Verdict, Writer, optional};
use crate::model::input::Input;
use crate::model::moves::{Moving, PartitionRef};
use crate::model::selector::Selector;
use crate::model::topic::{Partition, Topic};
use crate::model::{Attempt, Result, Setback};
use crate::ops::lookup::moves;
use crate::route::Feature;
use async_trait::async_trait;
use std::collections::BTreeMap;
use std::time::Duration;

/// Whose moves to cancel. Nothing that is left out or `undefined` stands for all of them.
pub struct CancelSelector(Selector);

arguments! {
    CancelSelector => CancelSelector::read_all_or_some,
}

impl CancelSelector {
    fn read_all_or_some(input: Input) -> Result<Self> {
        if input.value == "all" { Ok(Self(Selector::everything())) } else { Selector::read_strictly(input).map(Self) }
    }
}

/// Returns the partitions that went back to their old replicas.
pub async fn cancel_moves(context: &Context, CancelSelector(selector): &CancelSelector) -> Result<Vec<PartitionRef>> {
    cancel_some(context, selector, |_| true).await
}

pub async fn cancel_some(
    context: &Context,
    selector: &Selector,
    is_meant: impl Fn(&Moving) -> bool,
) -> Result<Vec<PartitionRef>> {
    // A refusal sends nothing, so without this look it would outlast the cluster's upgrade. It has to come first, since
    // a call keeps the capabilities that it has once read.
    optional::if_prompt_unless_aborted(context.cluster()).await?;
    context.capabilities().await?.require(Feature::CancelMoves)?;
    let mut running = moves::list(context, selector).await?;
    running.retain(is_meant);
    let moves = Batch::of(running, |moving| moving.at().to_string());
    let sent = context.write_each(&mut SendCancellations, moves).await;
    let moves = sent.and_then(|answer| answer.result.map(|()| answer.item)).into_values()?;
    // A move that had just ended is not cancelled, and after a lost reply only the replicas tell which it was.
    until_shown(context, moves, |moving| &moving.topic, &judge_cancellations).await
}

struct SendCancellations;

#[async_trait]
impl BatchChange for SendCancellations {
    type Item = Moving;
    type Write = PartitionRef;
    type Output = ();

    /// A cancellation names only the partition, so a resend could hit a move that was started after ours took effect.
    async fn judge(
        &mut self,
        context: &Context,
        listed: Vec<&mut Moving>,
    ) -> Attempt<Vec<Attempt<Verdict<PartitionRef, ()>>>> {
        let running = context.route().moving(None).await?;
        let targets: BTreeMap<_, _> = running.into_iter().map(|moving| (moving.at(), moving.replicas)).collect();
        let mut verdicts = Vec::with_capacity(listed.len());
        for moving in listed {
            let is_same_move = targets.get(&moving.at()) == Some(&moving.replicas);
            verdicts.push(Ok(if is_same_move { Verdict::Write(moving.at()) } else { Verdict::Done(()) }));
        }
        Ok(verdicts)
    }

    async fn send(&mut self, writer: Writer<'_>, partitions: Vec<PartitionRef>) -> Vec<Attempt<()>> {
        writer.cancel_moves(partitions).await
    }
}

/// The moves that went back, once every view shows each either back or at its target.
fn judge_cancellations(moves: &[Moving], views: &[Topic], _: Duration) -> Attempt<Vec<PartitionRef>> {
    let mut cancelled = Vec::new();
    for moving in moves {
        let shown: Vec<&Partition> = views.iter().filter_map(|view| view.partition(moving.partition)).collect();
        if shown.iter().all(|partition| partition.replicas == moving.replicas) {
            continue;
        }
        let adding = moving.adding.as_deref().unwrap_or_default();
        if shown.iter().flat_map(|partition| &partition.replicas).any(|id| adding.contains(id)) {
            let at = moving.at();
            return Err(Setback::not_yet(format!("Not every broker shows {at} back on its old replicas yet.")));
        }
        cancelled.push(moving.at());
    }
    Ok(cancelled)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::BrokerId;
    use crate::ops::fixtures::{id, name, topic};

    #[test]
    fn a_move_counts_as_cancelled_once_no_view_has_its_new_replica() {
        // What two views show of a move from broker 1 to broker 2, and how many partitions went back.
        let cases: [([&[BrokerId]; 2], _); 4] =
            [([&[1], &[1]], Some(1)), ([&[2], &[2]], Some(0)), ([&[1], &[2, 1]], None), ([&[2], &[2, 1]], None)];
        for (shown, expected) in cases {
            let moving = Moving::new(PartitionRef::new(&name(), 0), &[2, 1], vec![2], vec![1]);
            let views = shown.map(|replicas| topic(id(1), &[replicas]));
            let judged = judge_cancellations(&[moving], &views, Duration::ZERO);
            assert_eq!(judged.ok().map(|cancelled| cancelled.len()), expected, "{shown:?}");
        }
    }
}
