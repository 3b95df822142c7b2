//! When each topic was last written to.

use crate::brokers::{Broker, Edge, Search};
use crate::engine::{Context, WarningCode};
use crate::model::moves::PartitionRef;
use crate::model::topic::Topic;
use crate::model::{Attempt, Result};
use crate::ops::lookup::logs::{self, Answers};
use std::sync::Arc;

/// Of one partition.
#[derive(Clone, Copy)]
enum Newest {
    NoRecords,
    At(i64),
    /// Its records have no timestamps, or are all in tiered storage.
    NotFound,
}

/// A topic of which one partition is unknown is left without the field. The others alone could make it look idle.
pub async fn add_to(context: &Context, topics: Vec<Topic>) -> Result<Vec<Topic>> {
    let combine = |topic, answers: &mut Answers<Newest>| with_last_write(context, topic, answers);
    let answers = logs::read_from_leaders(context, topics, try_newest, combine).await;
    answers.into_iter().map(|answer| answer.result).collect()
}

fn with_last_write(context: &Context, topic: Topic, answers: &mut Answers<Newest>) -> Attempt<Topic> {
    let mut last_write = None;
    for partition in &topic.partitions {
        let lack = match answers.remove(&PartitionRef::new(&topic.name, partition.id)).transpose()? {
            Some(Newest::NoRecords) => continue,
            Some(Newest::At(timestamp)) => {
                last_write = last_write.max(Some(timestamp));
                continue;
            }
            Some(Newest::NotFound) => "shows no timestamp",
            None => "has no leader",
        };
        let message = format!("The last write to '{}' is not known, since a partition {lack}.", topic.name);
        context.warn(WarningCode::CheckSkipped, Some(&topic.name), message);
        return Ok(topic);
    }
    // A topic without partitions has a damaged znode.
    Ok(Topic { last_write: (!topic.partitions.is_empty()).then_some(last_write), ..topic })
}

/// Kafka also finds nothing if the newest record arrives during its search, so "not found" is asked once more.
async fn try_newest(broker: Arc<dyn Broker>, partitions: Vec<PartitionRef>) -> Vec<Attempt<Newest>> {
    let first = try_search(&*broker, &partitions).await;
    if !first.iter().any(|newest| matches!(newest, Ok(Newest::NotFound))) {
        return first;
    }
    let both = first.into_iter().zip(try_search(&*broker, &partitions).await);
    both.map(|(first, second)| if matches!(first, Ok(Newest::NotFound)) { second } else { first }).collect()
}

async fn try_search(broker: &dyn Broker, partitions: &[PartitionRef]) -> Vec<Attempt<Newest>> {
    let spans = logs::try_spans(broker, partitions, Edge::LogEnd).await;
    let stamps = broker.stamps(partitions, Search::Newest).await;
    let mut found = Vec::with_capacity(partitions.len());
    for (span, stamp) in spans.into_iter().zip(stamps) {
        found.push(match (span, stamp) {
            (Err(setback), _) | (_, Err(setback)) => Err(setback),
            // A segment still knows the timestamps of records that have been dropped.
            (Ok(span), _) if span.is_empty() => Ok(Newest::NoRecords),
            (_, Ok(stamp)) => Ok(stamp.map_or(Newest::NotFound, |stamp| Newest::At(stamp.timestamp))),
        });
    }
    found
}
