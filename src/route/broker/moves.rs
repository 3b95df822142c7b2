//! Reassignments and leader elections.

use super::CONTROLLER_MS;
use super::discovery::Discovery;
use crate::brokers::{by_topic, ids, kafka_error, wire_ids, wire_name};
use crate::error;
use crate::model::attempt::per_item;
use crate::model::moves::{Move, Moving, PartitionRef};
use crate::model::{Attempt, BrokerId, Code, Setback, TopicName};
use crate::wire::Access;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::alter_partition_reassignments_request::{ReassignablePartition, ReassignableTopic};
use kafka_protocol::messages::elect_leaders_request::TopicPartitions;
use kafka_protocol::messages::{
    AlterPartitionReassignmentsRequest, ElectLeadersRequest, ListPartitionReassignmentsRequest,
};
use kafka_protocol::protocol::StrBytes;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

type Answers<'a> = HashMap<(&'a str, i32), (i16, Option<&'a StrBytes>)>;

pub async fn list(discovery: &Arc<Discovery>, topics: Option<&[TopicName]>) -> Attempt<Vec<Moving>> {
    let (node, _) = discovery.controller().await?;
    let request = ListPartitionReassignmentsRequest::default().with_timeout_ms(CONTROLLER_MS).with_topics(None);
    let listed = async {
        let reply = node.pool.send(Access::Read, request).await.map_err(before("2.4"))?;
        kafka_error::check(reply.error_code, reply.error_message.as_ref(), || "the running moves".to_owned())?;
        Ok(reply.topics)
    };
    let listed = listed.await.inspect_err(|error| discovery.note(&node, error))?;
    let wanted: Option<HashSet<&str>> = topics.map(|names| names.iter().map(|name| &**name).collect());
    let mut moving = Vec::new();
    for topic in listed.iter().filter(|topic| wanted.as_ref().is_none_or(|names| names.contains(topic.name.as_str()))) {
        let name = TopicName::listed(&topic.name);
        moving.extend(topic.partitions.iter().map(|partition| {
            let at = PartitionRef::new(&name, partition.partition_index);
            Moving::new(
                at,
                &ids(&partition.replicas),
                ids(&partition.adding_replicas),
                ids(&partition.removing_replicas),
            )
        }));
    }
    Ok(moving)
}

/// The protocol has no way to validate a move.
pub async fn start(discovery: &Arc<Discovery>, moves: Vec<Move>, dry_run: bool) -> Attempt<Vec<Attempt<()>>> {
    if dry_run {
        return Ok(vec![Ok(()); moves.len()]);
    }
    alter(discovery, moves.into_iter().map(|step| (step.at(), Some(step.replicas))).collect()).await
}

pub async fn cancel(discovery: &Arc<Discovery>, partitions: Vec<PartitionRef>) -> Attempt<Vec<Attempt<()>>> {
    let results = alter(discovery, partitions.into_iter().map(|at| (at, None)).collect()).await?;
    let cancelled = |result| match result {
        Err(error) if kafka_error::is(&error, ResponseError::NoReassignmentInProgress) => Ok(()),
        result => result,
    };
    Ok(results.into_iter().map(cancelled).collect())
}

/// A target of `None` cancels.
async fn alter(
    discovery: &Arc<Discovery>,
    targets: Vec<(PartitionRef, Option<Vec<BrokerId>>)>,
) -> Attempt<Vec<Attempt<()>>> {
    let (node, _) = discovery.controller().await?;
    let partitions = targets.iter().map(|(at, replicas)| {
        let partition = ReassignablePartition::default().with_partition_index(at.partition);
        (&at.topic, partition.with_replicas(replicas.as_deref().map(wire_ids)))
    });
    let topics = by_topic(partitions)
        .into_iter()
        .map(|(name, partitions)| ReassignableTopic::default().with_name(wire_name(name)).with_partitions(partitions));
    let request =
        AlterPartitionReassignmentsRequest::default().with_timeout_ms(CONTROLLER_MS).with_topics(topics.collect());
    let sent = async {
        let reply = node.pool.send(Access::Write(targets.len()), request).await.map_err(before("2.4"))?;
        kafka_error::check(reply.error_code, reply.error_message.as_ref(), || "moving replicas".to_owned())?;
        let answers = reply.responses.iter().flat_map(|topic| {
            topic
                .partitions
                .iter()
                .map(|p| ((topic.name.as_str(), p.partition_index), (p.error_code, p.error_message.as_ref())))
        });
        let answers: Answers = answers.collect();
        Ok(targets.iter().map(|(at, _)| answer_for(&answers, at)).collect())
    };
    Ok(discovery.noting(&node, per_item(targets.len(), sent.await)))
}

pub async fn elect(discovery: &Arc<Discovery>, partitions: Vec<PartitionRef>) -> Attempt<Vec<Attempt<bool>>> {
    let (node, _) = discovery.controller().await?;
    let topics = by_topic(partitions.iter().map(|at| (&at.topic, at.partition)))
        .into_iter()
        .map(|(name, ids)| TopicPartitions::default().with_topic(wire_name(name)).with_partitions(ids));
    let request =
        ElectLeadersRequest::default().with_timeout_ms(CONTROLLER_MS).with_topic_partitions(Some(topics.collect()));
    let sent = async {
        let reply = node.pool.send(Access::Write(partitions.len()), request).await.map_err(before("2.2"))?;
        kafka_error::check(reply.error_code, None, || "a leader election".to_owned())?;
        let answers = reply.replica_election_results.iter().flat_map(|topic| {
            topic
                .partition_result
                .iter()
                .map(|p| ((topic.topic.as_str(), p.partition_id), (p.error_code, p.error_message.as_ref())))
        });
        let answers: Answers = answers.collect();
        let elected = |at| match answer_for(&answers, at) {
            Err(error) if kafka_error::is(&error, ResponseError::PreferredLeaderNotAvailable) => Ok(false),
            Err(error) if !kafka_error::is(&error, ResponseError::ElectionNotNeeded) => Err(error),
            _ => Ok(true),
        };
        Ok(partitions.iter().map(elected).collect())
    };
    Ok(discovery.noting(&node, per_item(partitions.len(), sent.await)))
}

fn answer_for(answers: &Answers, at: &PartitionRef) -> Attempt<()> {
    let (code, words) =
        answers.get(&(&*at.topic, at.partition)).ok_or_else(|| kafka_error::unanswered(&at.to_string()))?;
    kafka_error::check(*code, *words, || format!("partition {at}")).map_err(|error| error.topic(&at.topic))
}

fn before(release: &str) -> impl FnOnce(Setback) -> Setback {
    move |error| match error.has_code(Code::Unsupported) {
        true => error!(Unsupported, "{error} Before Kafka {release}, use the ZooKeeper route for this.").into(),
        false => error,
    }
}
