//! What the metadata does not show: a broker that is frozen or has only just died, and a leader that does not serve.

use crate::brokers::Broker;
use crate::engine::{Context, WarningCode, optional};
use crate::model::attempt::single;
use crate::model::error::Fault;
use crate::model::moves::PartitionRef;
use crate::model::topic::Topic;
use crate::model::{Attempt, BrokerId, Code, Setback, TopicName};
use crate::ops::lookup::logs;
use crate::plan::min_isr::MinIsrRule;
use futures::future::join_all;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// A broker that has had less time than this is not called silent.
const SHORTEST_SILENCE: Duration = Duration::from_millis(150);
const NOT_ASKED: &str = "Some brokers could not be asked, so their health is only as the cluster's metadata has it.";

/// Each broker that the cluster lists as live.
pub type BrokerStates = BTreeMap<BrokerId, BrokerState>;

pub enum BrokerState {
    Answers {
        rule: MinIsrRule,
        /// The partitions that it is said to lead, and does not.
        unserved: BTreeSet<PartitionRef>,
    },
    Silent,
    /// Its port is closed, or it hangs up.
    Refuses,
    /// It was not asked, or nothing can be told from how that went.
    Unknown,
}

/// Asks the brokers that have a replica of these topics.
pub async fn ask_brokers(context: &Context, topics: &[Topic]) -> BrokerStates {
    let Some(Ok(cluster)) = optional::if_prompt(context, context.route().cluster()).await else {
        return BrokerStates::new();
    };
    let mut states: BrokerStates = cluster.brokers.iter().map(|broker| (broker.id, BrokerState::Unknown)).collect();
    let mut holders = BTreeMap::new();
    for topic in topics {
        let replicas = topic.partitions.iter().flat_map(|partition| &partition.replicas);
        holders.extend(replicas.filter(|id| cluster.is_live(**id)).map(|id| (*id, &topic.name)));
    }
    if holders.is_empty() {
        return states;
    }
    let brokers = context.deadline().guard(context.route().brokers(&cluster)).await;
    let brokers = brokers.ok().and_then(Attempt::ok).unwrap_or_default();
    let mut led = logs::by_leader(topics);
    let mut asking = Vec::new();
    for (id, name) in &holders {
        if let Some(broker) = brokers.get(id) {
            let led = led.remove(id).unwrap_or_default();
            asking.push(async move { (*id, ask(context, &**broker, name, led).await) });
        }
    }
    states.extend(join_all(asking).await);
    if holders.keys().any(|id| matches!(states[id], BrokerState::Unknown)) {
        context.warn(WarningCode::CheckSkipped, None, NOT_ASKED);
    }
    states
}

/// The question about one topic comes first, since a healthy broker may be slow with the one about many partitions.
async fn ask(context: &Context, broker: &dyn Broker, name: &TopicName, led: Vec<PartitionRef>) -> BrokerState {
    match optional::if_prompt(context, broker.topics(vec![name.clone()])).await.map(single) {
        Some(Ok(_)) => {}
        None if broker.silent_for() >= SHORTEST_SILENCE => return BrokerState::Silent,
        Some(Err(setback)) if is_lost(&setback) => return BrokerState::Refuses,
        Some(Err(setback)) if setback.has_code(Code::NotAuthorized) => {
            context.warn_with_first_cause(WarningCode::CheckSkipped, NOT_ASKED, setback);
            return BrokerState::Unknown;
        }
        _ => return BrokerState::Unknown,
    }
    let asking = async { tokio::join!(broker.caps_min_isr(), broker.confirm_leadership(&led)) };
    let Some((Ok(caps_min_isr), answers)) = optional::if_prompt(context, asking).await else {
        return BrokerState::Unknown;
    };
    let is_refusal = |answer: &Attempt<()>| answer.as_ref().is_err_and(|setback| setback.may_pass());
    let unserved = led.into_iter().zip(answers).filter(|(_, answer)| is_refusal(answer)).map(|(at, _)| at).collect();
    BrokerState::Answers { rule: if caps_min_isr { MinIsrRule::Capped } else { MinIsrRule::Literal }, unserved }
}

fn is_lost(setback: &Setback) -> bool {
    setback.has_code(Code::ConnectionFailed) && !setback.has_fault(Fault::Login)
}
