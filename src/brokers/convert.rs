//! Between our values and the shapes that Kafka's messages give them.

use crate::model::config::Resource;
use crate::model::{BrokerId, TopicName};
use crate::wire::text;
use kafka_protocol::messages;
use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

pub fn wire_name(name: &TopicName) -> messages::TopicName {
    text(name).into()
}

pub fn ids(brokers: &[messages::BrokerId]) -> Vec<BrokerId> {
    brokers.iter().map(|id| id.0).collect()
}

pub fn wire_ids(brokers: &[BrokerId]) -> Vec<messages::BrokerId> {
    brokers.iter().map(|id| (*id).into()).collect()
}

/// Kafka's number for the kind of thing that has a config.
pub fn resource_type(resource: &Resource) -> i8 {
    match resource {
        Resource::Topic(_) => 2,
        Resource::Broker(_) => 4,
    }
}

/// Kafka's requests list partitions under their topic. `entry` makes a topic's part of the request.
pub fn by_topic<'a, P, T>(
    partitions: impl IntoIterator<Item = (&'a TopicName, P)>,
    entry: impl Fn(messages::TopicName, Vec<P>) -> T,
) -> Vec<T> {
    let mut groups = BTreeMap::<&TopicName, Vec<P>>::new();
    for (topic, partition) in partitions {
        groups.entry(topic).or_default().push(partition);
    }
    groups.into_iter().map(|(topic, partitions)| entry(wire_name(topic), partitions)).collect()
}

/// The answer to each of `questions`, in order. Answers can be large, so one is cloned only for a question that comes
/// up again.
pub fn fan_out<K: Eq + Hash, V: Clone>(
    questions: &[K],
    mut answers: HashMap<K, V>,
    missing: impl Fn(&K) -> V,
) -> Vec<V> {
    let last_asked: HashMap<&K, usize> = questions.iter().zip(0..).collect();
    let mut in_order = Vec::with_capacity(questions.len());
    for (position, question) in questions.iter().enumerate() {
        let is_last = last_asked[question] == position;
        let answer = if is_last { answers.remove(question) } else { answers.get(question).cloned() };
        in_order.push(answer.unwrap_or_else(|| missing(question)));
    }
    in_order
}

#[cfg(test)]
mod tests {
    use super::fan_out;

    #[test]
    fn repeated_and_unanswered_questions_keep_their_places() {
        assert_eq!(fan_out(&[1, 2, 1, 3], [(1, 'a'), (3, 'c')].into(), |_| '?'), ['a', '?', 'a', 'c']);
    }
}
