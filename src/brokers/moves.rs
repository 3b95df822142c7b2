//! The running moves, which the controller knows. On KRaft any broker passes the question on.

use super::convert::ids;
use super::{CONTROLLER_MS, Endpoint, kafka_error};
use crate::model::acl::Privilege;
use crate::model::moves::{Moving, PartitionRef};
use crate::model::{Attempt, BrokerId, TopicName};
use crate::wire::Access;
use kafka_protocol::messages::ListPartitionReassignmentsRequest;
use std::sync::Arc;

pub async fn list(broker: Arc<Endpoint>) -> Attempt<Vec<Moving>> {
    let request = ListPartitionReassignmentsRequest::default().with_timeout_ms(CONTROLLER_MS).with_topics(None);
    let reply = broker.connections.send(Access::ReadAll, request).await?;
    let words = reply.error_message.as_ref();
    kafka_error::check(reply.error_code, words, Privilege::ListMoves, || "the running moves".to_owned())?;
    let mut moving = Vec::new();
    for topic in &reply.topics {
        let name = TopicName::listed(&topic.name);
        for partition in &topic.partitions {
            let at = PartitionRef::new(&name, partition.partition_index);
            let (adding, removing) = (ids(&partition.adding_replicas), ids(&partition.removing_replicas));
            // Tansu lists every partition, with nothing to add or remove.
            if !adding.is_empty() || !removing.is_empty() {
                // Redpanda has a broker in both lists while a replica moves between its cores.
                let (adding, removing) = (without(&adding, &removing), without(&removing, &adding));
                moving.push(Moving::new(at, &ids(&partition.replicas), adding, removing));
            }
        }
    }
    Ok(moving)
}

fn without(brokers: &[BrokerId], others: &[BrokerId]) -> Vec<BrokerId> {
    brokers.iter().copied().filter(|id| !others.contains(id)).collect()
}
