//! When each topic was last written to.

use crate::brokers::{Broker, Edge, Search};
use crate::engine::{Context, WarningCode};
use crate::model::moves::PartitionRef;
use crate::model::topic::Topic;
use crate::model::{Attempt, Result, Setback};
use crate::ops::lookup::logs::{self, Answers};
use std::sync::Arc;

pub async fn add_to(context: &Context, topics: Vec<Topic>) -> Result<Vec<Topic>> {
    let combine = |mut topic: Topic, answers: &mut Answers<Option<i64>>| {
        let mut newest = None;
        for partition in &topic.partitions {
            match answers.remove(&PartitionRef::new(&topic.name, partition.id)) {
                Some(timestamp) => newest = newest.max(timestamp?),
                None => {
                    let message =
                        format!("The last write to '{}' leaves out the partitions that have no leader.", topic.name);
                    context.warn(WarningCode::CheckSkipped, Some(&topic.name), message);
                }
            }
        }
        topic.last_write = Some(newest);
        Ok(topic)
    };
    let answers = logs::read_from_leaders(context, topics, try_newest, combine).await;
    answers.into_iter().map(|answer| answer.result).collect()
}

/// The highest timestamp in each partition. `None` where it has no record, or none with a timestamp.
async fn try_newest(broker: Arc<dyn Broker>, partitions: Vec<PartitionRef>) -> Vec<Attempt<Option<i64>>> {
    let spans = logs::try_spans(&*broker, &partitions, Edge::LogEnd).await;
    let stamps = broker.stamps(&partitions, Search::Newest).await;
    let ends_after = broker.offsets(&partitions, Edge::LogEnd).await;
    let mut timestamps = Vec::with_capacity(partitions.len());
    for (at, ((span, stamp), end_after)) in partitions.iter().zip(spans.into_iter().zip(stamps).zip(ends_after)) {
        timestamps.push(match (span, stamp, end_after) {
            (Err(setback), _, _) | (_, Err(setback), _) | (_, _, Err(setback)) => Err(setback),
            // The segment still knows the timestamps of records that have been dropped.
            (Ok(span), _, _) if span.is_empty() => Ok(None),
            // Kafka finds nothing if the newest record arrives during its search.
            (Ok(span), Ok(None), Ok(end)) if end != span.end => {
                Err(Setback::not_yet(format!("{at} is being written to.")))
            }
            (_, Ok(stamp), _) => Ok(stamp.map(|stamp| stamp.timestamp)),
        });
    }
    timestamps
}
