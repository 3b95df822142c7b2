//! Where to cut each partition, so that only its older records go.

use super::drop::{Offsets, try_with_leaders};
use crate::brokers::{Broker, Edge, Search};
use crate::engine::{Context, WarningCode};
use crate::model::attempt::{per_item, single};
use crate::model::error::listing;
use crate::model::moves::PartitionRef;
use crate::model::topic::Topic;
use crate::model::usage::Stamp;
use crate::model::{Attempt, Code, Result, Setback};
use crate::ops::lookup::logs;
use crate::{bail, error};
use std::collections::BTreeMap;
use std::ops::Range;
use std::slice;

const MOST_PARTITIONS_NAMED: usize = 10;

/// `topic` has its offsets.
pub fn at_offsets(topic: &Topic, offsets: &BTreeMap<i32, i64>) -> Result<Offsets> {
    let name = &topic.name;
    let mut cuts = Offsets::new();
    for (&id, &offset) in offsets {
        let Some(partition) = topic.partition(id) else {
            let count = topic.partitions.len();
            bail!(InvalidArgument, "beforeOffsets names partition {id}, but '{name}' has 0 to {}.", count.max(1) - 1);
        };
        let latest = partition.offsets.flatten().map_or(0, |offsets| offsets.latest);
        // To cut at the end instead would let a slip of one digit drop every record.
        if offset > latest {
            bail!(InvalidArgument, "beforeOffsets has {offset} for {name}-{id}, which ends at {latest}.");
        }
        cuts.insert(PartitionRef::new(name, id), offset);
    }
    Ok(cuts)
}

/// Each cut is at the first record that is not older than `before`, since Kafka drops only the start of a log.
pub async fn at_time(context: &Context, topic: &Topic, before: i64) -> Result<Offsets> {
    let (mut cuts, mut in_doubt) = (Offsets::new(), Vec::new());
    for (at, cut) in context.read(|| try_cuts(context, topic, before)).await? {
        match cut {
            Some(cut) => cuts.extend([(at, cut)]),
            None => in_doubt.push(at.partition),
        }
    }
    if !in_doubt.is_empty() {
        let (name, count) = (&topic.name, in_doubt.len());
        let more = if count > MOST_PARTITIONS_NAMED { ", …" } else { "" };
        let ending =
            if count == 1 { "it keeps all its records. Cut it" } else { "they keep all their records. Cut those" };
        let message = format!(
            "Kafka cannot tell where the older records end in {count} of the partitions of '{name}' ({}{more}), so \
             {ending} by offset.",
            listing(in_doubt.iter().take(MOST_PARTITIONS_NAMED))
        );
        context.warn(WarningCode::CheckSkipped, Some(name), message);
    }
    Ok(cuts)
}

async fn try_cuts(context: &Context, topic: &Topic, before: i64) -> Attempt<Vec<(PartitionRef, Option<i64>)>> {
    let now = try_with_leaders(context, topic).await?;
    let brokers = logs::try_brokers_if_led(context, slice::from_ref(&now)).await?;
    let answers = logs::ask_leaders(&brokers, slice::from_ref(&now), |broker, led| async move {
        per_item(led.len(), try_cuts_on(&*broker, topic, &led, before).await)
    });
    answers.await.into_iter().map(|(at, cut)| Ok((at, cut?))).collect()
}

/// The order matters. What the searches say holds for every record below a watermark that was read before them, however
/// much a producer writes meanwhile.
async fn try_cuts_on(
    broker: &dyn Broker,
    topic: &Topic,
    led: &[PartitionRef],
    before: i64,
) -> Attempt<Vec<Attempt<Option<i64>>>> {
    try_confirm_identity(broker, topic).await?;
    let spans = logs::try_spans(broker, led, Edge::Latest).await;
    let newest = broker.stamps(led, Search::Newest).await;
    let first_kept = broker.stamps(led, Search::FirstSince(before)).await;
    let mut cuts = Vec::with_capacity(led.len());
    for ((span, newest), first_kept) in spans.into_iter().zip(newest).zip(first_kept) {
        let newest = match newest {
            Err(setback) if setback.has_code(Code::Unsupported) => None,
            newest => newest?,
        };
        cuts.push(Ok(cut(span?, first_kept?, newest, before)));
    }
    Ok(cuts)
}

/// A leader that is behind would answer from the log of an earlier topic of this name.
async fn try_confirm_identity(broker: &dyn Broker, topic: &Topic) -> Attempt<()> {
    let shown = single(broker.topics(vec![topic.name.clone()]).await)?;
    if shown.is_some_and(|shown| topic.id.zip(shown.id).is_none_or(|(ours, shown)| ours == shown)) {
        return Ok(());
    }
    let error = error!(Timeout, "{} does not show topic '{}' yet.", broker.address(), topic.name);
    Err(Setback::Retry(error))
}

/// `None` where no cut is known to be safe. [`Search::FirstSince`] says why "none found" is not "all are older".
fn cut(log: Range<i64>, first_kept: Option<Stamp>, newest: Option<Stamp>, before: i64) -> Option<i64> {
    if let Some(first_kept) = first_kept {
        return Some(first_kept.offset.min(log.end));
    }
    let are_all_older = newest.is_some_and(|newest| newest.timestamp < before);
    (are_all_older || log.is_empty()).then_some(log.end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_that_finds_nothing_drops_all_only_with_proof() {
        let stamp = |offset, timestamp| Some(Stamp { offset, timestamp });
        // The log, the first record since 100, the newest record, and the cut.
        let cases = [
            (0..9, stamp(4, 100), stamp(8, 200), Some(4)),
            (0..9, stamp(12, 200), stamp(8, 99), Some(9)),
            (3..9, None, stamp(8, 99), Some(9)),
            (3..9, None, stamp(8, 100), None),
            (3..9, None, stamp(1, 200), None),
            (0..9, None, None, None),
            (9..9, None, stamp(8, 200), Some(9)),
        ];
        for (row, (log, first_kept, newest, expected)) in cases.into_iter().enumerate() {
            assert_eq!(cut(log, first_kept, newest, 100), expected, "row {row}");
        }
    }
}
