//! New topics and new partitions.

use super::discovery::Discovery;
use super::{CONTROLLER_MS, KRAFT_RECORD_CAP, RECORDS_PER_REQUEST};
use crate::brokers::kafka_error::suggest_key;
use crate::brokers::{BrokerClient, kafka_error, setting, wire_ids, wire_name};
use crate::model::attempt::{per_item, single};
use crate::model::config::Settings;
use crate::model::runs::by_weight;
use crate::model::topic::Cluster;
use crate::model::{Attempt, Code, Outcome, Setback, TopicId};
use crate::route::{Created, Growth, Layout, NewTopic};
use crate::wire::{Access, text};
use crate::{bail, error};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::create_partitions_request::{CreatePartitionsAssignment, CreatePartitionsTopic};
use kafka_protocol::messages::create_topics_request::{
    CreatableReplicaAssignment, CreatableTopic, CreatableTopicConfig,
};
use kafka_protocol::messages::create_topics_response::CreatableTopicResult;
use kafka_protocol::messages::{CreatePartitionsRequest, CreateTopicsRequest};
use kafka_protocol::protocol::StrBytes;
use std::collections::HashMap;
use std::sync::Arc;

pub const HAS_DEFAULT_COUNTS: i16 = 4;
const CLUSTER_DEFAULT: i16 = -1;
/// What a topic of the cluster's default size is taken to cost. A request that proves too large is halved.
const DEFAULT_PARTITIONS_GUESS: usize = 12;

pub async fn create(discovery: Arc<Discovery>, topics: Vec<NewTopic>, dry_run: bool) -> Attempt<Vec<Attempt<Created>>> {
    let (node, cluster) = discovery.controller().await?;
    let version = node.pool.versions().and_then(|versions| versions.of::<CreateTopicsRequest>());
    let mut results: Vec<Attempt<Created>> = topics.iter().map(|topic| admit(topic, &cluster, version)).collect();
    let admitted: Vec<(usize, &NewTopic)> =
        topics.iter().enumerate().filter(|(index, _)| results[*index].is_ok()).collect();

    let mut runs = by_weight(&admitted, RECORDS_PER_REQUEST, |(_, topic)| records(topic));
    runs.reverse();
    while let Some(run) = runs.pop() {
        let batch: Vec<&NewTopic> = run.iter().map(|(_, topic)| *topic).collect();
        let answers = per_item(run.len(), send(&node, &cluster, &batch, dry_run).await);
        if run.len() > 1 && answers.iter().all(|answer| answer.as_ref().is_err_and(|e| e.has_code(Code::LimitExceeded)))
        {
            let (first, second) = run.split_at(run.len() / 2);
            runs.extend([second, first]);
            continue;
        }
        run.iter().zip(answers).for_each(|((index, _), answer)| results[*index] = answer);
    }
    Ok(discovery.noting(&node, results))
}

fn records(topic: &NewTopic) -> usize {
    let partitions = match &topic.layout {
        Layout::Assigned(lists) => lists.len(),
        Layout::Counts { partitions, .. } => partitions.unwrap_or(DEFAULT_PARTITIONS_GUESS),
    };
    1 + partitions + topic.config.len()
}

/// Refuses what must not be sent; the value stands in until the broker has answered.
fn admit(topic: &NewTopic, cluster: &Cluster, version: Option<i16>) -> Attempt<Created> {
    let name = &topic.name;
    let refusal = match topic.layout {
        Layout::Counts { partitions: None, .. } | Layout::Counts { factor: None, .. }
            if version < Some(HAS_DEFAULT_COUNTS) =>
        {
            error!(Unsupported, "Topic '{name}' needs partitions and replicationFactor: default counts need Kafka 2.4.")
        }
        _ if cluster.kraft && records(topic) > KRAFT_RECORD_CAP => error!(
            LimitExceeded,
            "Topic '{name}' is too large for one request: KRaft takes fewer than {KRAFT_RECORD_CAP} partitions and \
             config keys together. Create it smaller, then call increasePartitions."
        ),
        _ => return Ok(Created::default()),
    };
    Err(refusal.topic(name).into())
}

async fn send(
    node: &BrokerClient,
    cluster: &Cluster,
    topics: &[&NewTopic],
    dry_run: bool,
) -> Attempt<Vec<Attempt<Created>>> {
    let request = CreateTopicsRequest::default()
        .with_topics(topics.iter().map(|topic| creatable(topic)).collect())
        .with_timeout_ms(CONTROLLER_MS)
        .with_validate_only(dry_run);
    // In ZooKeeper mode a validation is as slow as a write.
    let effect = Access::Write(topics.iter().map(|topic| records(topic)).sum());
    let reply = node.pool.send(effect, request).await?;
    let by_name: HashMap<&str, &CreatableTopicResult> = reply.topics.iter().map(|r| (r.name.as_str(), r)).collect();
    let answer = |topic: &&NewTopic| {
        let result = by_name.get(&*topic.name).ok_or_else(|| kafka_error::unanswered(&topic.name))?;
        accepted(cluster, result.error_code, result.error_message.as_ref(), &topic.name)
            .map_err(|error| suggest_key(error, topic.config.keys()))?;
        let entries =
            result.configs.iter().flatten().map(|e| setting(&e.name, e.value.as_ref(), e.config_source, None));
        let has_config = cluster.kraft && result.topic_config_error_code == 0 && result.num_partitions > 0;
        Ok(Created {
            // A validation makes up an id.
            id: TopicId::from_wire(result.topic_id).filter(|_| !dry_run),
            partitions: result.num_partitions.try_into().ok(),
            factor: result.replication_factor.try_into().ok(),
            settings: has_config.then(|| Settings(entries.collect())),
        })
    };
    Ok(topics.iter().map(answer).collect())
}

/// A controller in ZooKeeper mode answers a bare REQUEST_TIMED_OUT when it has written the change and tired of
/// waiting for it to take effect.
pub fn accepted(cluster: &Cluster, code: i16, words: Option<&StrBytes>, topic: &str) -> Attempt<()> {
    if !cluster.kraft && code == ResponseError::RequestTimedOut.code() && words.is_none_or(|words| words.is_empty()) {
        return Ok(());
    }
    kafka_error::check_topic(code, words, topic)
}

/// A KRaft broker resends what it forwards when the controller changes, without telling us. So a refusal that says the
/// change is made already, just after we have seen that it was not, may be our own doing.
pub fn perhaps_ours(cluster: &Cluster, error: Setback, made_already: Code) -> Setback {
    if cluster.kraft && error.has_code(made_already) { error.with_outcome(Outcome::Unknown) } else { error }
}

/// Our assignment had the right length for the topic that we saw, so another client has grown it since. The look
/// before the next attempt shows that. Only the words tell this refusal from others with its code.
fn retry_if_count_changed(error: Setback) -> Setback {
    let words = ["assignments provided", "assignment(s) were specified"];
    let is_miscount =
        error.has_code(Code::InvalidAssignment) && words.iter().any(|words| error.to_string().contains(words));
    if is_miscount { Setback::Retry(error.into_error()) } else { error }
}

fn creatable(topic: &NewTopic) -> CreatableTopic {
    let config = |(key, value): (&String, &String)| {
        CreatableTopicConfig::default().with_name(text(key)).with_value(Some(text(value)))
    };
    let base = CreatableTopic::default()
        .with_name(wire_name(&topic.name))
        .with_configs(topic.config.iter().map(config).collect());
    let (partitions, factor, lists) = match &topic.layout {
        Layout::Counts { partitions, factor } => (*partitions, *factor, &[][..]),
        Layout::Assigned(lists) => (None, None, &lists[..]),
    };
    let assigned = (0..).zip(lists).map(|(id, replicas)| {
        CreatableReplicaAssignment::default().with_partition_index(id).with_broker_ids(wire_ids(replicas))
    });
    base.with_num_partitions(partitions.map_or(CLUSTER_DEFAULT.into(), |count| count as i32))
        .with_replication_factor(factor.map_or(CLUSTER_DEFAULT, |factor| factor as i16))
        .with_assignments(assigned.collect())
}

pub async fn grow(discovery: &Arc<Discovery>, growth: &Growth, dry_run: bool) -> Attempt<()> {
    let (node, cluster) = discovery.controller().await?;
    let name = &growth.topic.name;
    let added = growth.total - growth.topic.partitions.len();
    if cluster.kraft && added > KRAFT_RECORD_CAP {
        bail!(LimitExceeded, "KRaft adds at most {KRAFT_RECORD_CAP} partitions at a time. Grow '{name}' in steps.");
    }
    let assigned = |replicas: &Vec<_>| CreatePartitionsAssignment::default().with_broker_ids(wire_ids(replicas));
    let topic = CreatePartitionsTopic::default()
        .with_name(wire_name(name))
        .with_count(growth.total as i32)
        .with_assignments(growth.assignment.as_ref().map(|lists| lists.iter().map(assigned).collect()));
    let request = CreatePartitionsRequest::default()
        .with_topics(vec![topic])
        .with_timeout_ms(CONTROLLER_MS)
        .with_validate_only(dry_run);
    let answer = node.pool.send(Access::Write(added), request).await.and_then(|reply| {
        let result = reply.results.first().ok_or_else(|| kafka_error::unanswered(name))?;
        accepted(&cluster, result.error_code, result.error_message.as_ref(), name)
            .map_err(|error| perhaps_ours(&cluster, error, Code::InvalidPartitions))
            .map_err(retry_if_count_changed)
    });
    single(discovery.noting(&node, vec![answer]))
}
