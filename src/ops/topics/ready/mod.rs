//! Waits until a producer's first write would be accepted.
//!
//! That takes two things, of which neither is enough alone: every reachable broker's Metadata shows the topic, with
//! the right id, and each leader has answered for its partitions. Through ZooKeeper the state znodes come first.

mod judge;

pub use judge::Awaited;

use crate::brokers::{Broker, Edge, Sighting};
use crate::engine::{Answer, Condition, Context, Observation, ProgressCounter, Round, WarningCode, converge};
use crate::model::attempt::{per_item, single};
use crate::model::moves::PartitionRef;
use crate::model::topic::{Cluster, Topic};
use crate::model::{Attempt, BrokerId, Result, Setback, TopicName};
use async_trait::async_trait;
use judge::{Report, Usable};
use std::collections::BTreeMap;
use std::sync::Arc;

/// `None` for a topic that this user may not describe. `cluster` saves a read, where the caller has a recent one.
pub async fn until_usable(
    context: &Context,
    topics: Vec<Awaited>,
    cluster: Option<Arc<Cluster>>,
    progress: Option<&ProgressCounter>,
) -> Vec<Answer<Awaited, Option<Topic>>> {
    let mut answers = Vec::with_capacity(topics.len());
    for Answer { item, result } in converge(context, &TakesWrites { progress }, topics, cluster).await {
        if let Ok(Usable { laggard: Some(message), .. }) = &result {
            context.warn(WarningCode::BrokersUnreachable, Some(&item.name), message);
        }
        let result = result.map(|usable| usable.topic).map_err(|error| error.topic(&item.name));
        answers.push(Answer { item, result });
    }
    answers
}

pub async fn until_one_usable(
    context: &Context,
    topic: Awaited,
    cluster: Option<Arc<Cluster>>,
) -> Result<Option<Topic>> {
    single(until_usable(context, vec![topic], cluster, None).await.into_iter().map(|answer| answer.result).collect())
}

struct TakesWrites<'a> {
    progress: Option<&'a ProgressCounter>,
}

#[async_trait]
impl Condition for TakesWrites<'_> {
    type Item = Awaited;
    type View = Report;
    type Output = Usable;

    async fn check_route(&self, context: &Context, _: &Round, topics: Vec<&mut Awaited>) -> Vec<Attempt<()>> {
        per_item(topics.len(), try_check_source(context, topics).await)
    }

    fn concerns(&self, topic: &Awaited, broker: BrokerId) -> bool {
        !topic.is_confirmed_by(broker)
    }

    fn has_missed(&self, topic: &Awaited, broker: BrokerId) -> bool {
        topic.has_missed(broker)
    }

    async fn observe(&self, id: BrokerId, broker: &dyn Broker, topics: &[&Awaited]) -> Vec<Attempt<Report>> {
        let shown = broker.sightings(topics.iter().map(|topic| topic.guess_for(id)).collect()).await;
        let (mut refusals, mut unasked, mut disputed) = (BTreeMap::new(), Vec::new(), Vec::new());
        for (topic, shown) in topics.iter().zip(&shown) {
            let Ok(Sighting { topic: Some(shown), leadership }) = shown else { continue };
            for at in topic.partitions_to_confirm(shown, id) {
                match leadership.get(&at.partition) {
                    Some(Ok(())) => {}
                    Some(Err(refusal)) => {
                        refusals.insert(at.topic, refusal.clone());
                    }
                    None => unasked.push(at),
                }
            }
            disputed.extend(topic.disputed_partitions(shown, id));
        }
        refusals.extend(refusals_to_lead(broker, unasked).await);
        let mut served = served_among(broker, disputed).await;
        let report = |(topic, shown): (&&Awaited, Attempt<Sighting>)| {
            let also_serves = served.remove(&topic.name).unwrap_or_default();
            Ok(Report { shown: shown?.topic, refusal: refusals.remove(&topic.name), also_serves })
        };
        topics.iter().zip(shown).map(report).collect()
    }

    fn judge(&self, topic: &mut Awaited, observation: Observation<Report>) -> Attempt<Usable> {
        let usable = topic.judge(observation)?;
        self.progress.inspect(|progress| progress.advance(1));
        Ok(usable)
    }
}

/// One for each topic that has any.
async fn refusals_to_lead(broker: &dyn Broker, led: Vec<PartitionRef>) -> BTreeMap<TopicName, Setback> {
    let answers = if led.is_empty() { Vec::new() } else { broker.confirm_leadership(&led).await };
    led.into_iter().zip(answers).filter_map(|(at, answer)| Some((at.topic, answer.err()?))).collect()
}

/// Only a leader tells a consumer its latest offset.
async fn served_among(broker: &dyn Broker, partitions: Vec<PartitionRef>) -> BTreeMap<TopicName, Vec<i32>> {
    let offsets = if partitions.is_empty() { Vec::new() } else { broker.offsets(&partitions, Edge::Latest).await };
    let mut served = BTreeMap::<TopicName, Vec<i32>>::new();
    for (at, _) in partitions.into_iter().zip(offsets).filter(|(_, offset)| offset.is_ok()) {
        served.entry(at.topic).or_default().push(at.partition);
    }
    served
}

/// Where the route reads the controller's own record, that has to show the leaders before any broker can.
async fn try_check_source(context: &Context, topics: Vec<&mut Awaited>) -> Attempt<Vec<Attempt<()>>> {
    let due: Vec<_> = topics.iter().filter(|topic| !topic.is_confirmed_at_source()).collect();
    if due.is_empty() || !context.try_capabilities().await?.reads_source {
        return Ok(vec![Ok(()); topics.len()]);
    }
    let stored = context.route().expected_topics(due.iter().map(|topic| topic.expectation()).collect()).await;
    let mut stored: BTreeMap<_, _> = due.into_iter().map(|topic| topic.name.clone()).zip(stored).collect();
    let mut checks = Vec::with_capacity(topics.len());
    for topic in topics {
        checks.push(stored.remove(&topic.name).map_or(Ok(()), |stored| topic.judge_source(stored?)));
    }
    Ok(checks)
}
