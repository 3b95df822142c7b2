//! Asks every broker, round after round, without hanging on one that has died or frozen.

use super::caller::WarningCode;
use super::context::Context;
use crate::brokers::{Broker, Brokers};
use crate::model::address::Address;
use crate::model::attempt::per_item;
use crate::model::error::Fault;
use crate::model::topic::Cluster;
use crate::model::{Attempt, BrokerId, Code, Setback};
use crate::wire::dial::{silence, unreachable};
use crate::wire::pace::NEVER_LATE_BEFORE;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

/// A round goes on without a broker that takes longer than this, and allows twice as long the next time.
const FIRST_TIMEOUT: Duration = Duration::from_secs(1);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(8);
/// A wait does without a broker that has been silent for this long, which takes two rounds. It does not depend on the
/// call's timeout, so that a longer one cannot turn a success into a failure.
const LONGEST_SILENCE: Duration = Duration::from_millis(2500);
const SILENCE_PER_ITEM: Duration = Duration::from_millis(10);
/// Brokers come and go during a wait. Most waits are over before the list is read a second time.
const BROKER_LIST_LIFETIME: Duration = Duration::from_millis(200);

/// What a judge may need to know of a broker, beside its answers.
#[derive(Clone)]
pub struct BrokerFacts {
    pub address: Address,
    pub may_be_hidden: bool,
    pub keeps_replica_order: bool,
}

/// What one wait has learnt about the brokers so far.
pub(super) struct BrokerPoll<'a> {
    context: &'a Context,
    /// `None` once a broker has failed, since it may have left.
    cluster: Option<Arc<Cluster>>,
    listed_at: Instant,
    /// The list is the caller's, and may be from before the call. No reply has borne it out yet.
    is_unchecked: bool,
    timeout: Duration,
    /// A warning for each broker that this round has done without.
    passed_over: Vec<String>,
}

impl BrokerFacts {
    pub(super) fn of(broker: &dyn Broker) -> Self {
        Self {
            address: broker.address().clone(),
            may_be_hidden: broker.may_be_hidden(),
            keeps_replica_order: broker.keeps_replica_order(),
        }
    }
}

impl<'a> BrokerPoll<'a> {
    pub fn new(context: &'a Context, cluster: Option<Arc<Cluster>>) -> Self {
        let (is_unchecked, listed_at) = (cluster.is_some(), Instant::now());
        Self { context, cluster, listed_at, is_unchecked, timeout: FIRST_TIMEOUT, passed_over: Vec::new() }
    }

    pub async fn cluster(&mut self) -> Attempt<Arc<Cluster>> {
        if let Some(cluster) = self.cluster.as_ref().filter(|_| self.listed_at.elapsed() < BROKER_LIST_LIFETIME) {
            return Ok(cluster.clone());
        }
        let cluster = self.context.route().cluster().await?;
        self.cluster = Some(cluster.clone());
        self.listed_at = Instant::now();
        self.is_unchecked = false;
        Ok(cluster)
    }

    /// Sets aside a round that went by the caller's list, if the brokers' replies have shown another.
    pub fn check_list(&mut self, cluster: &Cluster, brokers: &Brokers) -> Attempt<()> {
        if self.is_unchecked && brokers.values().any(|broker| broker.has_listed_others(cluster)) {
            self.cluster = None;
            self.passed_over.clear();
            return Err(Setback::not_yet("A broker has just joined or left."));
        }
        // A round that has asked no broker has checked nothing.
        if !brokers.is_empty() {
            self.is_unchecked = false;
        }
        Ok(())
    }

    /// Empty, with a warning, where the route cannot reach the brokers.
    pub async fn brokers(&self, cluster: &Cluster) -> Attempt<Brokers> {
        match self.context.route().brokers(cluster).await {
            Err(Setback::Failed(error)) if error.code == Code::Unsupported => {
                let message =
                    format!("Only ZooKeeper has confirmed the change, so brokers may still be catching up. {error}");
                self.context.warn(WarningCode::BrokersUnreachable, None, message);
                Ok(Brokers::new())
            }
            brokers => brokers,
        }
    }

    /// How long this round waits for `broker`. One that has been silent for long only gets the time to show that it is back.
    pub fn timeout(&self, broker: &dyn Broker, count: usize) -> Duration {
        if has_gone_silent(broker, count) { NEVER_LATE_BEFORE } else { self.timeout }
    }

    /// The answers for `count` items from a broker that did not reply in time.
    pub fn silence<T>(&mut self, id: BrokerId, broker: &dyn Broker, count: usize, waited: Duration) -> Vec<Attempt<T>> {
        self.timeout = (waited * 2).clamp(self.timeout, LONGEST_TIMEOUT);
        self.cluster = None;
        let setback = if has_gone_silent(broker, count) {
            unreachable(silence(broker.address()))
        } else {
            Setback::not_yet(format!("Broker {id} at {} does not answer.", broker.address()))
        };
        per_item(count, Err(setback))
    }

    /// Whether these answers show a broker that the wait has to do without.
    pub fn is_out_of_reach<T>(&mut self, id: BrokerId, broker: &dyn Broker, answers: &[Attempt<T>]) -> bool {
        let mut errors = answers.iter().filter_map(|answer| answer.as_ref().err()?.error());
        let Some(failure) = errors.find(|error| matches!(error.code, Code::ConnectionFailed | Code::WrongCluster))
        else {
            return false;
        };
        self.cluster = None;
        // A broker that has put off our login is there.
        if failure.fault == Some(Fault::Login) {
            return false;
        }
        // A connection that was only lost is worth another round.
        let is_lasting = failure.is_unreachable() || failure.code == Code::WrongCluster;
        if !is_lasting && !broker.may_be_hidden() && !has_gone_silent(broker, answers.len()) {
            return false;
        }
        self.passed_over.push(format!("Broker {id} has not confirmed the change. {failure}"));
        true
    }

    /// While every item is still waited for, a broker that was passed over may yet confirm it.
    pub fn end_round(&mut self, has_settled_any: bool) {
        for message in self.passed_over.drain(..).filter(|_| has_settled_any) {
            self.context.warn(WarningCode::BrokersUnreachable, None, message);
        }
    }
}

fn has_gone_silent(broker: &dyn Broker, count: usize) -> bool {
    broker.silent_for() >= LONGEST_SILENCE + SILENCE_PER_ITEM * count.saturating_sub(1) as u32
}
