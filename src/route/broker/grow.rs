//! New partitions.

use super::controller::Controller;
use super::discovery::Discovery;
use crate::brokers::convert::{wire_ids, wire_name};
use crate::brokers::{CONTROLLER_MS, kafka_error};
use crate::model::acl::Privilege;
use crate::model::attempt::per_item;
use crate::model::{Assignment, Attempt, Code, Error, Setback};
use crate::route::{Growth, Mode, Server, kraft};
use crate::wire::Access;
use kafka_protocol::messages::CreatePartitionsRequest;
use kafka_protocol::messages::create_partitions_request::{CreatePartitionsAssignment, CreatePartitionsTopic};
use kafka_protocol::messages::create_partitions_response::CreatePartitionsTopicResult;
use std::collections::HashMap;
use std::sync::Arc;

/// How a controller says that an assignment has the wrong length. Only the words tell that from other refusals with
/// the same code.
const MISCOUNT_PHRASES: [&str; 2] = ["assignments provided", "assignment(s) were specified"];

pub async fn grow(discovery: &Arc<Discovery>, growths: &[Growth], mode: Mode) -> Attempt<Vec<Attempt<()>>> {
    let controller = discovery.controller::<CreatePartitionsRequest>().await?;
    let results = per_item(growths.len(), send(&controller, growths, mode).await);
    discovery.note_answers(&controller.client, &results);
    Ok(results)
}

async fn send(controller: &Controller, growths: &[Growth], mode: Mode) -> Attempt<Vec<Attempt<()>>> {
    if controller.server == Server::KRaft {
        // A growth that is too large is sent alone, so this fails no other.
        growths.iter().try_for_each(|growth| kraft::check_growth(&growth.topic.name, growth.added()))?;
    }
    let request = CreatePartitionsRequest::default()
        .with_topics(growths.iter().map(request_topic).collect())
        .with_timeout_ms(CONTROLLER_MS)
        .with_validate_only(mode == Mode::Validate);
    let reply = controller.connections().send(Access::Write(growths.iter().map(Growth::added).sum()), request).await?;
    let by_name: HashMap<&str, &CreatePartitionsTopicResult> =
        reply.results.iter().map(|result| (result.name.as_str(), result)).collect();
    let answer = |Growth { topic, .. }: &Growth| {
        read_result(controller, by_name.get(&*topic.name).ok_or_else(|| kafka_error::unanswered(&topic.name))?)
    };
    Ok(growths.iter().map(answer).collect())
}

fn request_topic(growth: &Growth) -> CreatePartitionsTopic {
    CreatePartitionsTopic::default()
        .with_name(wire_name(&growth.topic.name))
        .with_count(growth.total as i32)
        .with_assignments(growth.assignment.as_ref().map(request_assignment))
}

fn read_result(controller: &Controller, result: &CreatePartitionsTopicResult) -> Attempt<()> {
    let name = &result.name;
    match controller.check_written(result.error_code, result.error_message.as_ref(), Privilege::GrowTopic(name), name) {
        Ok(()) => Ok(()),
        // Our assignment had the right length for the topic that we saw, so another client has grown it since. The
        // look before the next attempt shows that.
        Err(Setback::Failed(error)) if is_miscount(&error) => Err(Setback::Retry(error)),
        Err(setback) => Err(controller.allow_for_resend(setback, Code::InvalidPartitions)),
    }
}

fn request_assignment(assignment: &Assignment) -> Vec<CreatePartitionsAssignment> {
    assignment
        .iter()
        .map(|replicas| CreatePartitionsAssignment::default().with_broker_ids(wire_ids(replicas)))
        .collect()
}

fn is_miscount(error: &Error) -> bool {
    error.code == Code::InvalidAssignment && MISCOUNT_PHRASES.iter().any(|phrase| error.message.contains(phrase))
}
