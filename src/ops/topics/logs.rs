//! What only leaders know: offsets and sizes.

use crate::brokers::{Broker, Brokers, Edge};
use crate::engine::Context;
use crate::model::attempt::per_item;
use crate::model::moves::PartitionRef;
use crate::model::topic::{Offsets, Topic};
use crate::model::{Attempt, BrokerId, Result, Setback};
use crate::route::Detail;
use futures::future::join_all;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub struct LogDetails {
    pub offsets: bool,
    pub sizes: bool,
}

/// A partition without a leader has no answer.
pub type Answers<T> = BTreeMap<PartitionRef, Attempt<T>>;

pub async fn add_details(context: &Context, topics: Vec<Topic>, wanted: LogDetails) -> Result<Vec<Topic>> {
    if !wanted.offsets && !wanted.sizes {
        return Ok(topics);
    }
    let attempt =
        |topics: Vec<Topic>| async move { per_item(topics.len(), try_add_details(context, topics, wanted).await) };
    let answers = context.read_each(topics, attempt).await;
    answers.into_iter().map(|answer| answer.result).collect()
}

async fn try_add_details(
    context: &Context,
    mut topics: Vec<Topic>,
    wanted: LogDetails,
) -> Attempt<Vec<Attempt<Topic>>> {
    try_update_leaders(context, &mut topics).await?;
    let brokers = try_brokers_if_led(context, &topics).await?;
    let (mut offsets, mut sizes) = tokio::join!(
        ask_leaders(&brokers, if wanted.offsets { &topics } else { &[] }, try_offsets),
        ask_leaders(&brokers, if wanted.sizes { &topics } else { &[] }, try_sizes),
    );
    Ok(topics.into_iter().map(|topic| with_details(topic, wanted, &mut offsets, &mut sizes)).collect())
}

fn with_details(
    mut topic: Topic,
    wanted: LogDetails,
    offsets: &mut Answers<Offsets>,
    sizes: &mut Answers<i64>,
) -> Attempt<Topic> {
    for partition in &mut topic.partitions {
        let at = PartitionRef::new(&topic.name, partition.id);
        partition.offsets = wanted.offsets.then_some(offsets.remove(&at).transpose()?);
        partition.size_bytes = wanted.sizes.then_some(sizes.remove(&at).transpose()?);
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

async fn try_offsets(broker: Arc<dyn Broker>, partitions: Vec<PartitionRef>) -> Vec<Attempt<Offsets>> {
    let (earliest, latest) =
        tokio::join!(broker.offsets(&partitions, Edge::Earliest), broker.offsets(&partitions, Edge::Latest));
    earliest
        .into_iter()
        .zip(latest)
        .map(|(earliest, latest)| Ok(Offsets { earliest: earliest?, latest: latest? }))
        .collect()
}

async fn try_sizes(broker: Arc<dyn Broker>, partitions: Vec<PartitionRef>) -> Vec<Attempt<i64>> {
    broker.sizes(&partitions).await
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
