//! Deleting topics, and finding out when their names are free.

use super::contact;
use super::controller::Controller;
use super::create::create;
use super::discovery::Discovery;
use crate::brokers::convert::wire_name;
use crate::brokers::{Broker, CONTROLLER_MS, kafka_error};
use crate::model::acl::Privilege;
use crate::model::attempt::{per_item, single};
use crate::model::config::{Config, DELETION_ENABLED, Resource, Scope, SettingsQuery};
use crate::model::topic::Topic;
use crate::model::{Attempt, Code, Error, TopicId, TopicName};
use crate::route::{Created, Deletion, Layout, Mode, NewTopic};
use crate::wire::Access;
use kafka_protocol::messages::DeleteTopicsRequest;
use kafka_protocol::messages::delete_topics_request::DeleteTopicState;
use std::collections::HashMap;
use std::sync::Arc;

// Versions of DeleteTopics.
const REPORTS_DISABLED: i16 = 3;
const TAKES_IDS: i16 = 6;

pub async fn delete(discovery: Arc<Discovery>, topics: Vec<Topic>) -> Attempt<Vec<Attempt<()>>> {
    let controller = discovery.controller::<DeleteTopicsRequest>().await?;
    let answers = per_item(topics.len(), send(&controller, &topics).await);
    discovery.note_answers(&controller.client, &answers);
    Ok(answers)
}

async fn send(controller: &Controller, topics: &[Topic]) -> Attempt<Vec<Attempt<()>>> {
    let connections = controller.connections();
    if connections.version_of::<DeleteTopicsRequest>() < Some(REPORTS_DISABLED) {
        refuse_if_disabled(controller).await?;
    }
    let reply = connections.send_versioned(Access::Write(topics.len()), |version| request(topics, version)).await?.body;

    let mut by_id = HashMap::new();
    let mut by_name = HashMap::new();
    for result in &reply.responses {
        by_id.insert(result.topic_id, result);
        if let Some(name) = &result.name {
            by_name.insert(name.as_str(), result);
        }
    }
    let mut answers = Vec::with_capacity(topics.len());
    for topic in topics {
        let result = topic.id.and_then(|id| by_id.get(&id.0)).or(by_name.get(&*topic.name));
        let needs = Privilege::DeleteTopic(&topic.name);
        answers.push(match result {
            Some(result) => controller
                .check_written(result.error_code, result.error_message.as_ref(), needs, &topic.name)
                .map_err(|setback| controller.allow_for_resend(setback, Code::TopicNotFound)),
            None => Err(kafka_error::unanswered(&topic.name)),
        });
    }
    Ok(answers)
}

fn request(topics: &[Topic], version: i16) -> DeleteTopicsRequest {
    let request = DeleteTopicsRequest::default().with_timeout_ms(CONTROLLER_MS);
    if version >= TAKES_IDS {
        return request.with_topics(topics.iter().map(request_topic).collect());
    }
    request.with_topic_names(topics.iter().map(|topic| wire_name(&topic.name)).collect())
}

/// By id where there is one, so that a resend cannot hit a later topic of the same name.
fn request_topic(topic: &Topic) -> DeleteTopicState {
    match topic.id {
        Some(id) => DeleteTopicState::default().with_name(None).with_topic_id(id.0),
        None => DeleteTopicState::default().with_name(Some(wire_name(&topic.name))),
    }
}

/// Kafka 2.0 takes the request either way and lets it time out, so the controller's setting is read first.
async fn refuse_if_disabled(controller: &Controller) -> Attempt<()> {
    let Some(id) = controller.cluster.controller else { return Ok(()) };
    let query = SettingsQuery { resource: Resource::Broker(id), scope: Scope::Keys(&[DELETION_ENABLED]) };
    match single(controller.client.settings(vec![query]).await) {
        Ok(settings) if settings.effective(DELETION_ENABLED) == Some("false") => Err(Error::deletion_disabled().into()),
        Err(setback) if setback.may_pass() => Err(setback),
        // A user may be allowed to delete topics, and not to read a broker's config.
        Ok(_) | Err(_) => Ok(()),
    }
}

pub async fn progress(discovery: &Arc<Discovery>, topics: &[Topic]) -> Attempt<Vec<Attempt<Deletion>>> {
    let names: Vec<TopicName> = topics.iter().map(|topic| topic.name.clone()).collect();
    let mut probes = Vec::new().into_iter();
    let shown = if discovery.view().await?.cluster.kraft {
        contact::topics(discovery, &names).await
    } else {
        let controller = discovery.controller::<DeleteTopicsRequest>().await?;
        let shown = controller.client.topics(names).await;
        discovery.note_answers(&controller.client, &shown);
        // In ZooKeeper mode a topic leaves the metadata long before its name is free. A validated create tells when it is.
        probes = create(discovery.clone(), topics.iter().map(probe).collect(), Mode::Validate).await?.into_iter();
        shown
    };
    let mut states = Vec::with_capacity(topics.len());
    for (deleted, shown) in topics.iter().zip(shown) {
        states.push(judge(deleted, shown, probes.next()));
    }
    Ok(states)
}

/// The smallest topic with the same name.
fn probe(topic: &Topic) -> NewTopic {
    NewTopic {
        name: topic.name.clone(),
        layout: Layout::Counts { partitions: Some(1), factor: Some(1) },
        config: Config::new(),
        id: TopicId::generate(&mut rand::rng()),
    }
}

fn judge(deleted: &Topic, shown: Attempt<Option<Topic>>, probe: Option<Attempt<Created>>) -> Attempt<Deletion> {
    if let Some(shown) = shown? {
        return Ok(if is_namesake(deleted, &shown) { Deletion::Replaced } else { Deletion::Pending });
    }
    match probe {
        Some(Err(setback)) if setback.may_pass() => Err(setback),
        Some(Err(setback)) if setback.has_code(Code::TopicExists) => Ok(Deletion::Hidden),
        Some(Err(setback)) if setback.has_code(Code::NotAuthorized) => Ok(Deletion::Unverified),
        // Any other refusal, such as a policy's, is about the probe and not about the name being taken.
        _ => Ok(Deletion::Done),
    }
}

/// Without ids, the caller marks a topic once it has been seen hidden: whatever shows up after that is another.
fn is_namesake(deleted: &Topic, shown: &Topic) -> bool {
    if deleted.id.is_some() { shown.id != deleted.id } else { deleted.marked_for_deletion }
}
