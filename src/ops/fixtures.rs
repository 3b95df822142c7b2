//! What the table tests of judges are made of.

use crate::engine::{BrokerFacts, Observation, Round};
use crate::model::address::Address;
use crate::model::topic::{BrokerInfo, Cluster, Partition, RouteKind, Topic};
use crate::model::{Attempt, BrokerId, Setback, TopicId, TopicName};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use uuid::Uuid;

/// A round of a wait on brokers 1 and 2.
pub struct TestRound {
    round: Round,
    pub brokers: BTreeMap<BrokerId, BrokerFacts>,
}

impl TestRound {
    pub fn after(seconds: u64) -> Self {
        let live = [1, 2].map(|id| BrokerInfo::new(id, Address { host: format!("b{id}"), port: 1 }, None));
        let facts = |address: Address| BrokerFacts { address, may_be_hidden: false, keeps_replica_order: true };
        let brokers = live.iter().map(|broker| (broker.id, facts(broker.address()))).collect();
        let cluster =
            Cluster { id: None, route: RouteKind::Broker, controller: None, brokers: live.into(), kraft: true };
        Self { round: Round { cluster: Arc::new(cluster), elapsed: Duration::from_secs(seconds) }, brokers }
    }

    /// The first view is broker 1's.
    pub fn observing<V>(&self, views: impl IntoIterator<Item = Attempt<V>>) -> Observation<'_, V> {
        Observation { round: &self.round, brokers: &self.brokers, views: (1..).zip(views).collect() }
    }
}

pub fn name() -> TopicName {
    TopicName::listed("t")
}

pub fn id(number: u128) -> Option<TopicId> {
    Some(TopicId(Uuid::from_u128(number)))
}

/// Topic `t` with every replica in sync, and each partition led by its first.
pub fn topic(id: Option<TopicId>, replicas: &[&[BrokerId]]) -> Topic {
    let mut partitions: Vec<Partition> =
        Partition::planned(0, replicas.iter().map(|ids| ids.to_vec()).collect()).collect();
    for partition in &mut partitions {
        partition.leader = partition.replicas.first().copied();
        partition.isr = partition.replicas.clone();
    }
    Topic::new(name(), id, partitions)
}

/// `done`, `not yet`, `retry`, or the code of the failure.
pub fn verdict<T>(attempt: &Attempt<T>) -> String {
    match attempt {
        Ok(_) => "done".to_owned(),
        Err(Setback::NotYet(_)) => "not yet".to_owned(),
        Err(Setback::Retry(_)) => "retry".to_owned(),
        Err(Setback::Failed(error)) => format!("{:?}", error.code),
    }
}
