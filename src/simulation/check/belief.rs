//! The one excuse that a write has: the window between the last look and the write.
//!
//! "Brokers have no compare-and-set, so a change within the round trip between that look and the write is not seen"
//! (`docs/guarantees.md`, "A write is judged when it is made"). The look shows a broker's copy, which may lag.

use crate::model::TopicName;
use crate::model::config::{Config, Resource, Scope};
use crate::model::moves::Moving;
use crate::model::topic::Topic;
use crate::route::memory::{Metadata, PartitionState, TopicState};
use crate::simulation::history::{Call, Look, Shown, Write};
use std::sync::Arc;

/// What is wrong with the write, if it is wrong by the truth and also by what the call had just been shown.
pub fn unexcused(call: &Call, write: &Write, fault: impl Fn(&Metadata) -> Option<String>) -> Option<String> {
    let problem = fault(&write.before)?;
    fault(&believed(call, write)).map(|_| problem)
}

/// The truth just before the write, overlaid with the looks for this attempt. So what the call has not just looked at
/// is held against it as it really is.
pub fn believed(call: &Call, write: &Write) -> Metadata {
    let mut metadata = (*write.before).clone();
    let looks = fresh_looks(call, write);
    for look in &looks {
        match &look.shown {
            Shown::Topic { name, topic } => overlay_layout(&mut metadata, name, topic.as_ref()),
            Shown::LiveBrokers(live) => {
                for (id, broker) in &mut metadata.brokers {
                    broker.is_running = live.contains(id);
                }
            }
            _ => {}
        }
    }
    // These go on top of a layout, in whichever order the answers came.
    for look in &looks {
        match &look.shown {
            Shown::Config { resource, scope, overrides } => overlay_config(&mut metadata, resource, *scope, overrides),
            Shown::Moves { topics, moves } => overlay_moves(&mut metadata, topics.as_deref(), moves),
            _ => {}
        }
    }
    metadata
}

/// A look is for this attempt if the call has neither paused since, nor sent anything else for the same resource.
pub fn fresh_looks<'a>(call: &'a Call, write: &Write) -> Vec<&'a Look> {
    let (resource, sent) = (write.change.resource(), write.origin.sent);
    let mut since = write.origin.busy_since;
    for sending in &call.sendings {
        if sending.at.time < sent.time && sending.change.resource() == resource {
            since = since.max(sending.at);
        }
    }
    call.looks.iter().filter(|look| look.asked >= since && look.answered < sent).collect()
}

fn overlay_layout(metadata: &mut Metadata, name: &TopicName, shown: Option<&Topic>) {
    let stored = metadata.topics.remove(name);
    let Some(shown) = shown else { return };
    let mut partitions = Vec::new();
    for (index, partition) in shown.partitions.iter().enumerate() {
        let rest = stored.as_ref().and_then(|topic| topic.partitions.get(index)).cloned().unwrap_or_default();
        let (replicas, isr) = (partition.replicas.clone(), partition.isr.clone());
        partitions.push(PartitionState { replicas, isr, leader: partition.leader, ..rest });
    }
    let config = stored.map(|topic| topic.config.clone()).unwrap_or_default();
    let id = shown.id.expect("Kafka 4 has topic ids");
    metadata.topics.insert(name.clone(), Arc::new(TopicState { id, config, partitions }));
}

fn overlay_config(metadata: &mut Metadata, resource: &Resource, scope: Scope, shown: &Config) {
    let config = match resource {
        Resource::Topic(name) => metadata.topics.get_mut(name).map(|topic| &mut Arc::make_mut(topic).config),
        Resource::Broker(id) => metadata.brokers.get_mut(id).map(|broker| &mut broker.config),
    };
    let Some(config) = config else { return };
    match scope {
        Scope::Keys(keys) => config.retain(|key, _| !keys.contains(&key.as_str())),
        _ => config.clear(),
    }
    config.extend(shown.clone());
}

fn overlay_moves(metadata: &mut Metadata, asked: Option<&[TopicName]>, moves: &[Moving]) {
    for (name, topic) in &mut metadata.topics {
        if asked.is_some_and(|asked| !asked.contains(name)) {
            continue;
        }
        for (id, partition) in (0..).zip(&mut Arc::make_mut(topic).partitions) {
            let moving = moves.iter().find(|moving| moving.topic == *name && moving.partition == id);
            partition.adding = moving.and_then(|moving| moving.adding.clone()).unwrap_or_default();
            partition.removing = moving.and_then(|moving| moving.removing.clone()).unwrap_or_default();
            if let Some(moving) = moving {
                partition.replicas = [&moving.replicas[..], &partition.removing].concat();
            }
        }
    }
}
