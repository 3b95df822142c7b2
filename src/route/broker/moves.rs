//! Reassignments (KIP-455) and leader elections.

use super::contact;
use super::controller::Controller;
use super::discovery::Discovery;
use crate::brokers::CONTROLLER_MS;
use crate::brokers::convert::{by_topic, wire_ids};
use crate::brokers::kafka_error::{self, Kafka};
use crate::model::acl::Privilege;
use crate::model::attempt::per_item;
use crate::model::error::Fault;
use crate::model::moves::{Move, Moving, PartitionRef};
use crate::model::{Attempt, BrokerId, Code, Setback, TopicName};
use crate::wire::Access;
use crate::wire::pace::ReadKind;
use kafka_protocol::messages::alter_partition_reassignments_request::{ReassignablePartition, ReassignableTopic};
use kafka_protocol::messages::elect_leaders_request::TopicPartitions;
use kafka_protocol::messages::{
    AlterPartitionReassignmentsRequest, ElectLeadersRequest, ListPartitionReassignmentsRequest,
};
use kafka_protocol::protocol::StrBytes;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// How AutoMQ refuses a second replica (`ReplicationControlManager.changePartitionReassignmentV2`).
const KEEPS_ONE_REPLICA: &str = "only support replicas = 1";

struct Reassignment {
    at: PartitionRef,
    /// `None` cancels the partition's move.
    target: Option<Vec<BrokerId>>,
}

/// What a reply says about each partition.
struct Answers {
    needs: Privilege<'static>,
    by_partition: HashMap<PartitionRef, Attempt<()>>,
}

impl Answers {
    fn new(needs: Privilege<'static>) -> Self {
        Self { needs, by_partition: HashMap::new() }
    }

    fn add(&mut self, at: PartitionRef, code: i16, words: Option<&StrBytes>) {
        let answer = kafka_error::check(code, words, self.needs, || format!("partition {at}"));
        let answer = answer.map_err(|setback| setback.topic(&at.topic));
        self.by_partition.insert(at, answer);
    }

    fn get(&self, at: &PartitionRef) -> Attempt<()> {
        self.by_partition.get(at).cloned().unwrap_or_else(|| Err(kafka_error::unanswered(&at.to_string())))
    }
}

/// The request can only be narrowed by partition, so we ask for all moves and pick those of `topics`.
pub async fn list(discovery: &Arc<Discovery>, topics: Option<&[TopicName]>) -> Attempt<Vec<Moving>> {
    let mut moving = if discovery.forwards().await? {
        let kind = ReadKind::of_all::<ListPartitionReassignmentsRequest>();
        contact::read(discovery, kind, |broker| async move { broker.running_moves().await }).await?
    } else {
        let broker = discovery.controller::<ListPartitionReassignmentsRequest>().await?.client;
        broker.running_moves().await.inspect_err(|setback| discovery.note_setback(&broker, setback))?
    };
    if let Some(topics) = topics {
        let wanted: HashSet<&TopicName> = topics.iter().collect();
        moving.retain(|moving| wanted.contains(&moving.topic));
    }
    Ok(moving)
}

pub async fn start(discovery: &Arc<Discovery>, moves: Vec<Move>) -> Attempt<Vec<Attempt<()>>> {
    let starts = moves.into_iter().map(|step| Reassignment { at: step.at(), target: Some(step.replicas) });
    let answers = reassign(discovery, starts.collect()).await?;
    Ok(answers.into_iter().map(|answer| answer.map_err(explain_fixed_factor)).collect())
}

/// Kafka changes a replication factor by a move, and not every server does.
fn explain_fixed_factor(setback: Setback) -> Setback {
    let Setback::Failed(mut error) = setback else { return setback };
    if error.code == Code::InvalidReplicationFactor {
        // The usual advice, to lower the factor or start brokers, would not help.
        let refusal = error.message.trim_end_matches(kafka_error::FACTOR_ADVICE);
        error.message = format!(
            "{refusal} This server does not change a replication factor by a move. On Redpanda, set the config key \
             replication.factor with alterTopicConfig."
        );
        return error.code(Code::Unsupported).into();
    }
    if error.code == Code::InvalidAssignment && error.message.contains(KEEPS_ONE_REPLICA) {
        error.message += " This server keeps one replica of each partition. Leave replicationFactor out, or make it 1.";
        return error.code(Code::Unsupported).fault(Fault::FixedReplicas).into();
    }
    error.into()
}

pub async fn cancel(discovery: &Arc<Discovery>, partitions: Vec<PartitionRef>) -> Attempt<Vec<Attempt<()>>> {
    let cancellations = partitions.into_iter().map(|at| Reassignment { at, target: None });
    let mut answers = reassign(discovery, cancellations.collect()).await?;
    for answer in &mut answers {
        if answer.as_ref().is_err_and(|setback| kafka_error::is(setback, Kafka::NoReassignmentInProgress)) {
            *answer = Ok(());
        }
    }
    Ok(answers)
}

async fn reassign(discovery: &Arc<Discovery>, changes: Vec<Reassignment>) -> Attempt<Vec<Attempt<()>>> {
    let controller = discovery.controller::<AlterPartitionReassignmentsRequest>().await?;
    let answers = per_item(changes.len(), send_reassignments(&controller, &changes).await);
    discovery.note_answers(&controller.client, &answers);
    Ok(answers)
}

async fn send_reassignments(controller: &Controller, changes: &[Reassignment]) -> Attempt<Vec<Attempt<()>>> {
    let partitions = changes.iter().map(|Reassignment { at, target }| {
        let replicas = target.as_deref().map(wire_ids);
        (&at.topic, ReassignablePartition::default().with_partition_index(at.partition).with_replicas(replicas))
    });
    let topics = by_topic(partitions, |name, partitions| {
        ReassignableTopic::default().with_name(name).with_partitions(partitions)
    });
    let request = AlterPartitionReassignmentsRequest::default().with_timeout_ms(CONTROLLER_MS).with_topics(topics);
    let reply = controller.connections().send(Access::Write(changes.len()), request).await?;
    let needs = Privilege::MoveReplicas;
    kafka_error::check(reply.error_code, reply.error_message.as_ref(), needs, || "moving replicas".to_owned())?;

    let mut answers = Answers::new(needs);
    for topic in &reply.responses {
        let name = TopicName::listed(&topic.name);
        for result in &topic.partitions {
            answers.add(
                PartitionRef::new(&name, result.partition_index),
                result.error_code,
                result.error_message.as_ref(),
            );
        }
    }
    Ok(changes.iter().map(|change| answers.get(&change.at)).collect())
}

pub async fn elect(discovery: &Arc<Discovery>, partitions: &[PartitionRef]) -> Attempt<Vec<Attempt<bool>>> {
    let controller = discovery.controller::<ElectLeadersRequest>().await?;
    let answers = per_item(partitions.len(), send_election(&controller, partitions).await);
    discovery.note_answers(&controller.client, &answers);
    Ok(answers)
}

async fn send_election(controller: &Controller, partitions: &[PartitionRef]) -> Attempt<Vec<Attempt<bool>>> {
    let topics = by_topic(partitions.iter().map(|at| (&at.topic, at.partition)), |name, ids| {
        TopicPartitions::default().with_topic(name).with_partitions(ids)
    });
    let request = ElectLeadersRequest::default().with_timeout_ms(CONTROLLER_MS).with_topic_partitions(Some(topics));
    let reply = controller.connections().send(Access::Write(partitions.len()), request).await?;
    let needs = Privilege::ElectLeaders;
    kafka_error::check(reply.error_code, None, needs, || "a leader election".to_owned())?;

    let mut answers = Answers::new(needs);
    for topic in &reply.replica_election_results {
        let name = TopicName::listed(&topic.topic);
        for result in &topic.partition_result {
            answers.add(
                PartitionRef::new(&name, result.partition_id),
                result.error_code,
                result.error_message.as_ref(),
            );
        }
    }
    Ok(partitions.iter().map(|at| preferred_leads(answers.get(at))).collect())
}

fn preferred_leads(election: Attempt<()>) -> Attempt<bool> {
    match election {
        Ok(()) => Ok(true),
        Err(setback) if kafka_error::is(&setback, Kafka::ElectionNotNeeded) => Ok(true),
        Err(setback) if kafka_error::is(&setback, Kafka::PreferredLeaderNotAvailable) => Ok(false),
        Err(setback) => Err(setback),
    }
}
