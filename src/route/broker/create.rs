//! New topics.

use super::capabilities;
use super::controller::Controller;
use super::discovery::Discovery;
use crate::brokers::convert::{wire_ids, wire_name};
use crate::brokers::{CONTROLLER_MS, kafka_error, setting};
use crate::model::acl::Privilege;
use crate::model::attempt::per_item;
use crate::model::config::{MIN_ISR, Settings, Source};
use crate::model::runs::by_weight;
use crate::model::{Assignment, Attempt, Code, Error, Result, TopicId};
use crate::route::{Created, Feature, Layout, Mode, NewTopic, RECORDS_PER_REQUEST, Server, kraft};
use crate::wire::{Access, text};
use kafka_protocol::messages::CreateTopicsRequest;
use kafka_protocol::messages::create_topics_request::{
    CreatableReplicaAssignment, CreatableTopic, CreatableTopicConfig,
};
use kafka_protocol::messages::create_topics_response::CreatableTopicResult;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

/// In place of a count: the cluster's default, or whatever the assignment has.
const NO_COUNT: i16 = -1;
/// What a topic of the cluster's default size is taken to cost. A request that proves too large is halved.
const DEFAULT_PARTITIONS_GUESS: usize = 12;

/// A topic that may be sent.
struct PendingCreate<'a> {
    /// Its place in the caller's list.
    position: usize,
    topic: &'a NewTopic,
}

pub async fn create(discovery: Arc<Discovery>, topics: Vec<NewTopic>, mode: Mode) -> Attempt<Vec<Attempt<Created>>> {
    let controller = discovery.controller::<CreateTopicsRequest>().await?;
    // The broker's answer replaces the entry of each topic that is sent.
    let mut results: Vec<Attempt<Created>> = vec![Ok(Created::default()); topics.len()];
    let mut pending = Vec::new();
    for (position, topic) in topics.iter().enumerate() {
        match check_sendable(&controller, topic) {
            Ok(()) => pending.push(PendingCreate { position, topic }),
            Err(error) => results[position] = Err(error.topic(&topic.name).into()),
        }
    }

    let mut runs = VecDeque::from(by_weight(&pending, RECORDS_PER_REQUEST, |create| records(create.topic)));
    while let Some(run) = runs.pop_front() {
        let answers = per_item(run.len(), send(&controller, run, mode).await);
        if run.len() > 1 && was_too_large(&answers) {
            let (first_half, second_half) = run.split_at(run.len() / 2);
            runs.push_front(second_half);
            runs.push_front(first_half);
            continue;
        }
        for (create, answer) in run.iter().zip(answers) {
            results[create.position] = answer;
        }
    }
    discovery.note_answers(&controller.client, &results);
    Ok(results)
}

/// The metadata records that a topic makes on KRaft: its own, and one for each partition and config key.
fn records(topic: &NewTopic) -> usize {
    let partitions = match &topic.layout {
        Layout::Assigned(assignment) => assignment.len(),
        Layout::Counts { partitions, .. } => partitions.unwrap_or(DEFAULT_PARTITIONS_GUESS),
    };
    1 + partitions + topic.config.len()
}

fn check_sendable(controller: &Controller, topic: &NewTopic) -> Result<()> {
    let name = &topic.name;
    let lacks_count =
        matches!(topic.layout, Layout::Counts { partitions: None, .. } | Layout::Counts { factor: None, .. });
    if let Some(versions) = controller.connections().versions() {
        versions.require::<CreateTopicsRequest>(&controller.connections().address)?;
        if lacks_count {
            capabilities::of(&controller.cluster, &versions).require(Feature::DefaultCounts)?;
        }
    }
    if controller.server == Server::KRaft {
        kraft::check_new_topic(name, records(topic))?;
    }
    Ok(())
}

/// KRaft refuses such a request as a whole, so every topic in it has the same error.
fn was_too_large(answers: &[Attempt<Created>]) -> bool {
    answers.iter().all(|answer| answer.as_ref().is_err_and(|setback| setback.has_code(Code::LimitExceeded)))
}

async fn send(controller: &Controller, run: &[PendingCreate<'_>], mode: Mode) -> Attempt<Vec<Attempt<Created>>> {
    let request = CreateTopicsRequest::default()
        .with_topics(run.iter().map(|create| request_topic(create.topic)).collect())
        .with_timeout_ms(CONTROLLER_MS)
        .with_validate_only(mode == Mode::Validate);
    // A validation gets the time of a write, since in ZooKeeper mode it is as slow as one.
    let access = Access::Write(run.iter().map(|create| records(create.topic)).sum());
    let reply = controller.connections().send(access, request).await?;

    let by_name: HashMap<&str, &CreatableTopicResult> =
        reply.topics.iter().map(|result| (result.name.as_str(), result)).collect();
    let mut answers = Vec::with_capacity(run.len());
    for PendingCreate { topic, .. } in run {
        answers.push(match by_name.get(&*topic.name) {
            Some(result) => read_result(controller, topic, result),
            None => Err(kafka_error::unanswered(&topic.name)),
        });
    }
    Ok(answers)
}

fn request_topic(topic: &NewTopic) -> CreatableTopic {
    let configs = topic
        .config
        .iter()
        .map(|(key, value)| CreatableTopicConfig::default().with_name(text(key)).with_value(Some(text(value))));
    let entry = CreatableTopic::default().with_name(wire_name(&topic.name)).with_configs(configs.collect());
    match &topic.layout {
        Layout::Counts { partitions, factor } => entry
            .with_num_partitions(partitions.map_or(NO_COUNT.into(), |count| count as i32))
            .with_replication_factor(factor.map_or(NO_COUNT, |factor| factor as i16)),
        Layout::Assigned(assignment) => entry
            .with_num_partitions(NO_COUNT.into())
            .with_replication_factor(NO_COUNT)
            .with_assignments(request_assignment(assignment)),
    }
}

fn request_assignment(assignment: &Assignment) -> Vec<CreatableReplicaAssignment> {
    let partitions = (0..).zip(assignment).map(|(id, replicas)| {
        CreatableReplicaAssignment::default().with_partition_index(id).with_broker_ids(wire_ids(replicas))
    });
    partitions.collect()
}

fn read_result(controller: &Controller, topic: &NewTopic, result: &CreatableTopicResult) -> Attempt<Created> {
    controller
        .check_written(
            result.error_code,
            result.error_message.as_ref(),
            Privilege::CreateTopic(&topic.name),
            &topic.name,
        )
        .map_err(|setback| {
            kafka_error::suggest_key(setback, topic.config.iter().map(|(key, value)| (key, Some(value))))
        })
        .map_err(|setback| setback.map_error(|error| explain_bare_invalid_name(error, topic, result)))?;
    // In ZooKeeper mode the loser of a race for the name may have overwritten the config that the reply shows. Other
    // servers show what was asked, or their defaults, or nothing.
    let has_config =
        controller.server == Server::KRaft && result.topic_config_error_code == 0 && result.num_partitions > 0;
    let settings = has_config.then(|| read_settings(result));
    Ok(Created {
        id: TopicId::from_wire(result.topic_id),
        partitions: result.num_partitions.try_into().ok(),
        factor: result.replication_factor.try_into().ok(),
        settings: settings.filter(|settings| is_beyond_doubt(topic, result, settings)),
    })
}

/// We have checked the name, so what is left of this refusal is a collision. kfake sends it without words.
fn explain_bare_invalid_name(error: Error, topic: &NewTopic, result: &CreatableTopicResult) -> Error {
    let name = &topic.name;
    if error.code != Code::InvalidTopicName || result.error_message.is_some() || !name.contains(['.', '_']) {
        return error;
    }
    let mut collision = error.code(Code::TopicCollision);
    collision.message =
        format!("Topic '{name}' collides with one that differs only in '.' and '_'. Choose another name.");
    collision
}

/// AutoMQ passes for KRaft. It stores a factor of 1 and `min.insync.replicas=1`, and replies with the config that was
/// asked (`ReplicationControlManager.createTopics`).
fn is_beyond_doubt(topic: &NewTopic, result: &CreatableTopicResult, shown: &Settings) -> bool {
    let asked_factor = match &topic.layout {
        Layout::Counts { factor, .. } => *factor,
        Layout::Assigned(assignment) => assignment.first().map(Vec::len),
    };
    let may_be_forced =
        result.replication_factor == 1 && (asked_factor > Some(1) || topic.config.contains_key(MIN_ISR));
    !may_be_forced && topic.config.iter().all(|(key, value)| shown.shows(key, Source::Topic, Some(value)))
}

fn read_settings(result: &CreatableTopicResult) -> Settings {
    let entries = result.configs.iter().flatten();
    Settings(entries.map(|entry| setting(&entry.name, entry.value.as_ref(), entry.config_source, None)).collect())
}
