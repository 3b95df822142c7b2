//! Waits until the brokers show something: observe each of them, judge, and go round again.

use super::batch::Answer;
use super::broker_poll::{BrokerFacts, BrokerPoll};
use super::context::Context;
use super::retry::RetryLoop;
use crate::brokers::{Broker, Brokers};
use crate::model::attempt::per_item;
use crate::model::topic::Cluster;
use crate::model::{Attempt, BrokerId};
use async_trait::async_trait;
use futures::future::join_all;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

/// The least that a round waits for a broker which it cannot do without: time for a handshake and two slow replies.
const TIMEOUT_IF_NEEDED: Duration = Duration::from_secs(15);

/// What is waited for, for each of several items. An item also holds whatever it has to remember between rounds.
#[async_trait]
pub trait Condition: Send + Sync {
    type Item: Send + Sync;
    /// What one broker says of one item.
    type View: Send;
    type Output: Send;

    /// What the route itself has to show first. The brokers are asked only about the items that pass.
    async fn check_route(&self, _context: &Context, _round: &Round, items: Vec<&mut Self::Item>) -> Vec<Attempt<()>> {
        vec![Ok(()); items.len()]
    }

    /// Whether this round asks that broker for its view of the item.
    fn concerns(&self, _item: &Self::Item, _broker: BrokerId) -> bool {
        true
    }

    /// Whether an earlier round has done without that broker, and could not settle the item for that reason.
    fn has_missed(&self, _item: &Self::Item, _broker: BrokerId) -> bool {
        false
    }

    /// One attempt, with one result per item.
    async fn observe(&self, id: BrokerId, broker: &dyn Broker, items: &[&Self::Item]) -> Vec<Attempt<Self::View>>;

    /// Makes no request and reads no clock, so that a table can test it.
    fn judge(&self, item: &mut Self::Item, observation: Observation<Self::View>) -> Attempt<Self::Output>;
}

pub struct Round {
    pub cluster: Arc<Cluster>,
    /// From the start of the wait to the start of this round.
    pub elapsed: Duration,
}

/// What one round has found out about one item.
pub struct Observation<'a, V> {
    pub round: &'a Round,
    /// The live brokers that we have an address for.
    pub brokers: &'a BTreeMap<BrokerId, BrokerFacts>,
    /// From those that the item concerns, but for any that is out of reach.
    pub views: BTreeMap<BrokerId, Attempt<V>>,
}

/// `cluster` saves a read, where the caller has a recent one. The brokers' first replies about topics check it.
pub async fn converge<C: Condition>(
    context: &Context,
    condition: &C,
    items: Vec<C::Item>,
    cluster: Option<Arc<Cluster>>,
) -> Vec<Answer<C::Item, C::Output>> {
    let mut wait = Wait { context, condition, poll: BrokerPoll::new(context, cluster), started: Instant::now() };
    let mut retry = RetryLoop::polling(context, items);
    let ending = async {
        while let Some(mut chunk) = retry.next_chunk().await? {
            let count = chunk.len();
            let items = chunk.iter_mut().map(|entry| &mut entry.item).collect();
            let results = per_item(count, context.deadline().guard(wait.run_round(items)).await?);
            for (entry, result) in chunk.into_iter().zip(results) {
                entry.history.record_read(context, result);
            }
        }
        Ok(())
    };
    let ending = ending.await;
    retry.finish_reading(ending)
}

struct Wait<'a, C> {
    context: &'a Context,
    condition: &'a C,
    poll: BrokerPoll<'a>,
    started: Instant,
}

/// One broker's part in a round.
struct Inquiry<V> {
    id: BrokerId,
    broker: Arc<dyn Broker>,
    /// The positions of the items that it was asked about.
    positions: Vec<usize>,
    timeout: Duration,
    /// `None` if it did not reply in that time.
    views: Option<Vec<Attempt<V>>>,
}

impl<C: Condition> Wait<'_, C> {
    async fn run_round(&mut self, mut items: Vec<&mut C::Item>) -> Attempt<Vec<Attempt<C::Output>>> {
        let round = Round { elapsed: self.started.elapsed(), cluster: self.poll.cluster().await? };
        let borrowed = items.iter_mut().map(|item| &mut **item).collect();
        let checks = self.condition.check_route(self.context, &round, borrowed).await;
        let passed: Vec<&C::Item> =
            items.iter().zip(&checks).filter(|(_, check)| check.is_ok()).map(|(item, _)| &**item).collect();
        let brokers = if passed.is_empty() { Brokers::new() } else { self.poll.brokers(&round.cluster).await? };
        let mut views = self.observe_all(&brokers, &passed).await.into_iter();
        self.poll.check_list(&round.cluster, &brokers)?;

        let brokers = brokers.iter().map(|(id, broker)| (*id, BrokerFacts::of(&**broker))).collect();
        let mut results = Vec::with_capacity(items.len());
        for (item, check) in items.into_iter().zip(checks) {
            results.push(check.and_then(|()| {
                let views = views.next().unwrap_or_default();
                self.condition.judge(item, Observation { round: &round, brokers: &brokers, views })
            }));
        }
        self.poll.end_round(results.iter().any(Attempt::is_ok));
        Ok(results)
    }

    /// For each item, each broker's view of it.
    async fn observe_all(
        &mut self,
        brokers: &Brokers,
        items: &[&C::Item],
    ) -> Vec<BTreeMap<BrokerId, Attempt<C::View>>> {
        let mut asking = Vec::with_capacity(brokers.len());
        for (id, broker) in brokers {
            asking.push(inquire(self.condition, *id, broker.clone(), items, self.timeout(*id, &**broker, items)));
        }
        let inquiries = join_all(asking).await;

        let mut views_by_item: Vec<_> = items.iter().map(|_| BTreeMap::new()).collect();
        for Inquiry { id, broker, positions, timeout, views } in inquiries {
            let views = views.unwrap_or_else(|| self.poll.silence(id, &*broker, positions.len(), timeout));
            if self.poll.is_out_of_reach(id, &*broker, &views) {
                continue;
            }
            for (position, view) in positions.into_iter().zip(views) {
                views_by_item[position].insert(id, view);
            }
        }
        views_by_item
    }

    /// A broker that an item needs gets far longer than the poll allows, since it may be slow and not silent.
    fn timeout(&self, id: BrokerId, broker: &dyn Broker, items: &[&C::Item]) -> Duration {
        if items.iter().any(|item| self.condition.has_missed(item, id)) {
            return self.started.elapsed().max(TIMEOUT_IF_NEEDED);
        }
        self.poll.timeout(broker, items.len())
    }
}

async fn inquire<C: Condition>(
    condition: &C,
    id: BrokerId,
    broker: Arc<dyn Broker>,
    items: &[&C::Item],
    timeout: Duration,
) -> Inquiry<C::View> {
    let positions: Vec<usize> = (0..items.len()).filter(|position| condition.concerns(items[*position], id)).collect();
    let asked: Vec<&C::Item> = positions.iter().map(|position| items[*position]).collect();
    let views = if asked.is_empty() {
        Some(Vec::new())
    } else {
        tokio::time::timeout(timeout, condition.observe(id, &*broker, &asked)).await.ok()
    };
    Inquiry { id, broker, positions, timeout, views }
}
