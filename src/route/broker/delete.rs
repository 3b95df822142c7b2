//! Deleting topics, and finding out when their names are free.

use super::CONTROLLER_MS;
use super::create::{accepted, create, perhaps_ours};
use super::discovery::Discovery;
use crate::brokers::{BrokerClient, kafka_error, wire_name};
use crate::model::attempt::{per_item, single};
use crate::model::config::DELETION_ENABLED;
use crate::model::config::Resource;
use crate::model::config::Scope;
use crate::model::config::SettingsQuery;
use crate::model::topic::{Cluster, Topic};
use crate::model::{Attempt, Code, Error, TopicId};
use crate::route::{Deletion, Layout, NewTopic};
use crate::wire::Access;
use kafka_protocol::messages::DeleteTopicsRequest;
use kafka_protocol::messages::delete_topics_request::DeleteTopicState;
use std::collections::HashMap;
use std::sync::Arc;

const REPORTS_DISABLED: i16 = 3;
const TAKES_IDS: i16 = 6;

pub async fn delete(discovery: Arc<Discovery>, topics: Vec<Topic>) -> Attempt<Vec<Attempt<()>>> {
    let (node, cluster) = discovery.controller().await?;
    let results = per_item(topics.len(), send(&node, &cluster, &topics).await);
    Ok(discovery.noting(&node, results))
}

async fn send(node: &Arc<BrokerClient>, cluster: &Cluster, topics: &[Topic]) -> Attempt<Vec<Attempt<()>>> {
    if node.pool.versions().and_then(|versions| versions.of::<DeleteTopicsRequest>()) < Some(REPORTS_DISABLED) {
        refuse_if_disabled(node, cluster).await?;
    }
    let build = |version| {
        let request = DeleteTopicsRequest::default().with_timeout_ms(CONTROLLER_MS);
        let by_id = |topic: &Topic| match topic.id {
            Some(id) => DeleteTopicState::default().with_name(None).with_topic_id(id.0),
            None => DeleteTopicState::default().with_name(Some(wire_name(&topic.name))),
        };
        match version {
            TAKES_IDS.. => request.with_topics(topics.iter().map(by_id).collect()),
            _ => request.with_topic_names(topics.iter().map(|topic| wire_name(&topic.name)).collect()),
        }
    };
    let reply = node.pool.send_versioned(Access::Write(topics.len()), build).await?.body;
    let by_id: HashMap<_, _> = reply.responses.iter().map(|result| (result.topic_id, result)).collect();
    let by_name: HashMap<_, _> = reply.responses.iter().filter_map(|r| Some((r.name.as_ref()?.as_str(), r))).collect();
    let answer = |topic: &Topic| {
        let result = topic.id.and_then(|id| by_id.get(&id.0)).or(by_name.get(&*topic.name));
        let result = result.ok_or_else(|| kafka_error::unanswered(&topic.name))?;
        accepted(cluster, result.error_code, result.error_message.as_ref(), &topic.name)
            .map_err(|error| perhaps_ours(cluster, error, Code::TopicNotFound))
    };
    Ok(topics.iter().map(answer).collect())
}

/// Kafka 2.0 takes the request either way and lets it time out, so the controller's setting is read first.
async fn refuse_if_disabled(node: &Arc<BrokerClient>, cluster: &Cluster) -> Attempt<()> {
    let Some(controller) = cluster.controller else { return Ok(()) };
    let query = SettingsQuery { resource: Resource::Broker(controller), scope: Scope::Keys(&[DELETION_ENABLED]) };
    match single(node.settings(vec![query]).await) {
        Ok(settings) if settings.effective(DELETION_ENABLED) == Some("false") => Err(Error::deletion_disabled().into()),
        Err(error) if error.may_pass() => Err(error),
        _ => Ok(()),
    }
}

/// In ZooKeeper mode a topic leaves the metadata long before its name is free. A validated create tells when it is.
pub async fn progress(discovery: &Arc<Discovery>, topics: Vec<Topic>) -> Attempt<Vec<Attempt<Deletion>>> {
    let (node, cluster) = discovery.controller().await?;
    let shown = discovery.noting(&node, node.topics(topics.iter().map(|topic| topic.name.clone()).collect()).await);
    let names_free = if cluster.kraft {
        topics.iter().map(|_| Ok(())).collect()
    } else {
        let probe = |topic: &Topic| NewTopic {
            name: topic.name.clone(),
            layout: Layout::Counts { partitions: Some(1), factor: Some(1) },
            config: Default::default(),
            id: TopicId::generate(&mut rand::rng()),
        };
        let probes = create(discovery.clone(), topics.iter().map(probe).collect(), true).await?;
        probes.into_iter().map(|probe| probe.map(drop)).collect::<Vec<_>>()
    };
    let judge = |((old, shown), name_free): ((&Topic, Attempt<Option<Topic>>), Attempt<()>)| match (shown?, name_free) {
        (Some(now), _) if is_namesake(old, &now) => Ok(Deletion::Replaced),
        (Some(_), _) => Ok(Deletion::Pending),
        (None, Err(error)) if error.may_pass() => Err(error),
        (None, Err(error)) if error.has_code(Code::TopicExists) => Ok(Deletion::Hidden),
        (None, Err(error)) if error.has_code(Code::NotAuthorized) => Ok(Deletion::Unverified),
        (None, _) => Ok(Deletion::Done),
    };
    Ok(topics.iter().zip(shown).zip(names_free).map(judge).collect())
}

/// Without ids, the caller marks a topic once it has been seen hidden.
fn is_namesake(old: &Topic, now: &Topic) -> bool {
    if old.id.is_some() { now.id != old.id } else { old.marked_for_deletion }
}
