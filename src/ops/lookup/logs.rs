//! What only leaders know: offsets and sizes.

use crate::brokers::{Broker, Brokers, Edge};
use crate::engine::{Answer, Context};
use crate::model::attempt::per_item;
use crate::model::moves::PartitionRef;
use crate::model::topic::{Offsets, Topic};
use crate::model::{Attempt, BrokerId, Result, Setback};
use crate::route::Detail;
use futures::future::join_all;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub struct LogDetails {
    pub offsets: bool,
    pub sizes: bool,
}

/// As much of a partition's log as was asked for.
#[derive(Default)]
struct Log {
    offsets: Option<Offsets>,
    size_bytes: Option<i64>,
}

/// A partition without a leader has no answer.
pub type Answers<T> = BTreeMap<PartitionRef, Attempt<T>>;

pub async fn add_details(context: &Context, topics: Vec<Topic>, wanted: LogDetails) -> Result<Vec<Topic>> {
    if !wanted.offsets && !wanted.sizes {
        return Ok(topics);
    }
    let ask = |broker, partitions| try_details(broker, partitions, wanted);
    let answers = read_from_leaders(context, topics, ask, |topic, found| with_details(topic, wanted, found)).await;
    answers.into_iter().map(|answer| answer.result).collect()
}

/// Has each leader answer `ask` for its partitions, and `combine` make each topic's result from the answers. A topic
/// with a setback is asked again, of the leaders that it has by then.
pub async fn read_from_leaders<A, T, F>(
    context: &Context,
    topics: Vec<Topic>,
    ask: impl Fn(Arc<dyn Broker>, Vec<PartitionRef>) -> F,
    combine: impl Fn(Topic, &mut Answers<A>) -> Attempt<T>,
) -> Vec<Answer<Topic, T>>
where
    F: Future<Output = Vec<Attempt<A>>>,
{
    let (ask, combine) = (&ask, &combine);
    let attempt = |mut topics: Vec<Topic>| async move {
        let count = topics.len();
        let results = async {
            try_update_leaders(context, &mut topics).await?;
            let mut answers = ask_leaders(&try_brokers_if_led(context, &topics).await?, &topics, ask).await;
            Ok(topics.into_iter().map(|topic| combine(topic, &mut answers)).collect())
        };
        per_item(count, results.await)
    };
    context.read_each(topics, attempt).await
}

async fn try_details(broker: Arc<dyn Broker>, partitions: Vec<PartitionRef>, wanted: LogDetails) -> Vec<Attempt<Log>> {
    let (spans, sizes) = tokio::join!(
        async { if wanted.offsets { try_spans(&*broker, &partitions, Edge::Latest).await } else { Vec::new() } },
        async { if wanted.sizes { broker.sizes(&partitions).await } else { Vec::new() } },
    );
    let (mut spans, mut sizes) = (spans.into_iter(), sizes.into_iter());
    let next_log = |_| {
        let (span, size) = (spans.next(), sizes.next());
        let offsets = span.transpose()?.map(|span| Offsets { earliest: span.start, latest: span.end });
        Ok(Log { offsets, size_bytes: size.transpose()? })
    };
    partitions.iter().map(next_log).collect()
}

fn with_details(mut topic: Topic, wanted: LogDetails, logs: &mut Answers<Log>) -> Attempt<Topic> {
    for partition in &mut topic.partitions {
        let log = logs.remove(&PartitionRef::new(&topic.name, partition.id)).transpose()?.unwrap_or_default();
        partition.offsets = wanted.offsets.then_some(log.offsets);
        partition.size_bytes = wanted.sizes.then_some(log.size_bytes);
    }
    Ok(topic)
}

/// Leaders may have changed since the last attempt. A topic that has gone keeps its description, with no leaders.
async fn try_update_leaders(context: &Context, topics: &mut [Topic]) -> Attempt<()> {
    let names = topics.iter().map(|topic| topic.name.clone()).collect();
    let current = context.route().topics(names, Detail::State).await;
    for (topic, current) in topics.iter_mut().zip(current) {
        // Its znode is damaged, and the caller has been warned.
        if topic.partitions.is_empty() {
            continue;
        }
        let current = current?;
        for partition in &mut topic.partitions {
            partition.leader = current.as_ref().and_then(|current| current.partition(partition.id)?.leader);
        }
    }
    Ok(())
}

/// With no leader to ask, no broker has to be up.
pub async fn try_brokers_if_led(context: &Context, topics: &[Topic]) -> Attempt<Brokers> {
    if by_leader(topics).is_empty() {
        return Ok(Brokers::new());
    }
    context.route().brokers(&*context.route().cluster().await?).await
}

/// From each partition's earliest offset to `end`. Only its leader answers.
pub async fn try_spans(broker: &dyn Broker, partitions: &[PartitionRef], end: Edge) -> Vec<Attempt<Range<i64>>> {
    let (starts, ends) = tokio::join!(broker.offsets(partitions, Edge::Earliest), broker.offsets(partitions, end));
    starts.into_iter().zip(ends).map(|(start, end)| Ok(start?..end?)).collect()
}

pub fn by_leader(topics: &[Topic]) -> BTreeMap<BrokerId, Vec<PartitionRef>> {
    let mut led = BTreeMap::<BrokerId, Vec<PartitionRef>>::new();
    for topic in topics {
        for partition in &topic.partitions {
            if let Some(leader) = partition.leader {
                led.entry(leader).or_default().push(PartitionRef::new(&topic.name, partition.id));
            }
        }
    }
    led
}

/// One request to each leader, all at once.
pub async fn ask_leaders<T, F>(
    brokers: &Brokers,
    topics: &[Topic],
    ask: impl Fn(Arc<dyn Broker>, Vec<PartitionRef>) -> F,
) -> Answers<T>
where
    F: Future<Output = Vec<Attempt<T>>>,
{
    let mut asking = Vec::new();
    for (leader, partitions) in by_leader(topics) {
        let question = brokers.get(&leader).map(|broker| ask(broker.clone(), partitions.clone()));
        asking.push(async move {
            let answers = match question {
                Some(question) => question.await,
                None => {
                    per_item(partitions.len(), Err(Setback::not_yet(format!("Broker {leader} cannot be reached."))))
                }
            };
            partitions.into_iter().zip(answers).collect::<Vec<_>>()
        });
    }
    join_all(asking).await.into_iter().flatten().collect()
}
