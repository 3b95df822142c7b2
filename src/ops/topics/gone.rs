//! Waits until deleted topics are gone from every broker, and their names are free.

use crate::brokers::Broker;
use crate::engine::{Answer, Condition, Context, Observation, Round, WarningCode, converge};
use crate::model::acl::Privilege;
use crate::model::error::named_brokers;
use crate::model::topic::{Cluster, Topic};
use crate::model::{Attempt, BrokerId, Setback, TopicName};
use crate::route::Deletion;
use async_trait::async_trait;
use std::collections::BTreeSet;

pub struct Awaited {
    /// It is marked for deletion once it has been seen hidden. Without ids, only that tells it from a namesake.
    topic: Topic,
    /// As the route last reported it.
    state: Deletion,
}

impl Awaited {
    pub fn new(topic: &Topic) -> Self {
        Self { topic: Topic { marked_for_deletion: false, ..topic.clone() }, state: Deletion::Pending }
    }

    fn note_state(&mut self, state: Deletion, cluster: &Cluster) -> Attempt<()> {
        self.state = state;
        self.topic.marked_for_deletion |= state == Deletion::Hidden;
        match state {
            Deletion::Pending | Deletion::Hidden => Err(still_there(&self.topic, cluster)),
            Deletion::Done | Deletion::Replaced | Deletion::Unverified => Ok(()),
        }
    }
}

pub async fn until_gone(context: &Context, topics: Vec<Awaited>) -> Vec<Answer<Awaited, ()>> {
    let mut answers = Vec::with_capacity(topics.len());
    for Answer { item, result } in converge(context, &Forgotten, topics, None).await {
        let result = result.map(|ending| warn_of_ending(context, &item.topic.name, ending));
        answers.push(Answer { item, result });
    }
    answers
}

fn warn_of_ending(context: &Context, name: &TopicName, ending: Deletion) {
    if ending == Deletion::Replaced {
        let message = format!(
            "Topic '{name}' is deleted, and a new one has its name already. A running client may have auto-created it."
        );
        context.warn(WarningCode::TopicRecreated, Some(name), message);
    } else if ending == Deletion::Unverified {
        let message = format!(
            "Topic '{name}' is gone from the brokers, but this user may not check that its name is free. {}",
            Privilege::CreateTopic(name).advice()
        );
        context.warn(WarningCode::CheckSkipped, Some(name), message);
    }
}

struct Forgotten;

#[async_trait]
impl Condition for Forgotten {
    type Item = Awaited;
    type View = Option<Topic>;
    type Output = Deletion;

    async fn check_route(&self, context: &Context, round: &Round, topics: Vec<&mut Awaited>) -> Vec<Attempt<()>> {
        let states = context.route().deletions(topics.iter().map(|awaited| awaited.topic.clone()).collect()).await;
        topics.into_iter().zip(states).map(|(awaited, state)| awaited.note_state(state?, &round.cluster)).collect()
    }

    async fn observe(&self, _: BrokerId, broker: &dyn Broker, topics: &[&Awaited]) -> Vec<Attempt<Option<Topic>>> {
        broker.topics(topics.iter().map(|awaited| awaited.topic.name.clone()).collect()).await
    }

    fn judge(&self, awaited: &mut Awaited, observation: Observation<Option<Topic>>) -> Attempt<Deletion> {
        let old = &awaited.topic;
        let mut ending = awaited.state;
        for (broker, view) in observation.views {
            let shown = match view {
                Err(setback) if setback.may_pass() => return Err(setback),
                // A broker that refuses to say is no reason to doubt the route.
                Err(_) | Ok(None) => continue,
                Ok(Some(shown)) => shown,
            };
            // Without ids, we go by whether the route has seen a namesake.
            let is_namesake = old.id.zip(shown.id).map_or(ending == Deletion::Replaced, |(old, shown)| old != shown);
            if !is_namesake {
                return Err(Setback::not_yet(format!("Broker {broker} still shows topic '{}'.", old.name)));
            }
            ending = Deletion::Replaced;
        }
        Ok(ending)
    }
}

fn still_there(topic: &Topic, cluster: &Cluster) -> Setback {
    let replicas = topic.partitions.iter().flat_map(|partition| &partition.replicas);
    let down: BTreeSet<BrokerId> = replicas.copied().filter(|id| !cluster.is_live(*id)).collect();
    let name = &topic.name;
    if down.is_empty() {
        return Setback::not_yet(format!(
            "Topic '{name}' is still there. A running reassignment delays a deletion, and brokers before Kafka 0.10.2 \
             ignore one until delete.topic.enable=true."
        ));
    }
    let ending = if down.len() == 1 { "is down. It ends when that is" } else { "are down. It ends when those are" };
    let brokers = named_brokers(&Vec::from_iter(down));
    Setback::not_yet(format!("The deletion of '{name}' is waiting for {brokers}, which {ending} back."))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ops::fixtures::{TestRound, id, topic};
    use crate::route::Deletion::{Done, Replaced};

    #[test]
    fn a_topic_is_gone_once_no_broker_shows_that_very_one() {
        // The deleted topic's id, what the route says, the id of the topic that broker 2 shows, and the ending.
        let cases = [
            (id(1), Done, None, Some(Done)),
            (id(1), Done, Some(id(1)), None),
            (id(1), Done, Some(id(2)), Some(Replaced)),
            (id(1), Replaced, Some(id(1)), None),
            (None, Done, Some(None), None),
            (None, Replaced, Some(None), Some(Replaced)),
        ];
        for (row, (old, state, shown, expected)) in cases.into_iter().enumerate() {
            let mut awaited = Awaited { topic: topic(old, &[&[1]]), state };
            let views = [Ok(None), Ok(shown.map(|id| topic(id, &[&[1]])))];
            assert_eq!(Forgotten.judge(&mut awaited, TestRound::after(0).observing(views)).ok(), expected, "row {row}");
        }
    }
}
