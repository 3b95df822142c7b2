//! Removing our own throttles once their moves are over, which Kafka never does.

use super::ledgers::{self, LISTS, Traffic};
use super::lists;
use super::wave::Throttle;
use crate::engine::{Context, WarningCode};
use crate::model::config::{Patch, Settings};
use crate::model::moves::{Move, PartitionRef};
use crate::model::topic::Topic;
use crate::model::{BrokerId, Code, Result, TopicName};
use crate::ops::lookup::{moves, settings, topics};
use crate::plan::throttle::{Ledger, Update};
use crate::plan::throttle_lists::Lists;
use crate::route::Detail;
use std::collections::{BTreeMap, BTreeSet};

/// Two calls that release at once can each write back the other's claim, which the next pass finds.
const MOST_PASSES: usize = 3;

type Partitions = BTreeSet<PartitionRef>;

/// How hard a call looks for throttles that an interrupted run may have left.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Look {
    /// It does not wait for a broker that is slow.
    Quick,
    /// For a call that is likely to be the rerun of one that had a throttle.
    Thorough,
}

struct Release<'a> {
    context: &'a Context,
    own: Option<&'a Throttle>,
    /// The partitions that this call moves. A claim on one of them goes even if its move never ran.
    ours: Partitions,
}

/// Removes `throttle` from the partitions that are not moving, and any other throttle of ours whose move has ended.
pub async fn own(context: &Context, throttle: &Throttle) -> Result<()> {
    Release { context, own: Some(throttle), ours: throttle.partitions() }.run().await
}

/// At the end of a call that may be the rerun of one that left a throttle. `settled` has the partitions that the call
/// has brought to where they belong, so that no earlier plan for them is still to start.
pub async fn leftovers(context: &Context, look: Look, settled: Partitions) -> Result<()> {
    release_or_warn(context, look, settled).await
}

/// Moves without a throttle would crawl under one that an earlier move of their partitions has left.
pub async fn before_unthrottled(context: &Context, moves: &[Move]) -> Result<()> {
    release_or_warn(context, Look::Quick, moves.iter().map(Move::at).collect()).await
}

/// This is not the call's own work, so only an abort fails it.
async fn release_or_warn(context: &Context, look: Look, ours: Partitions) -> Result<()> {
    if look == Look::Quick && ledgers::claims_if_prompt(context).await.is_empty() {
        return Ok(());
    }
    let Err(error) = Release { context: &context.leaving_time(), own: None, ours }.run().await else { return Ok(()) };
    match error.code {
        Code::Aborted => return Err(error),
        // A user who may not read the brokers' configs has set no throttle.
        Code::NotAuthorized => {}
        _ => context.warn(WarningCode::ThrottleKept, None, &error.message),
    }
    Ok(())
}

impl Release<'_> {
    async fn run(self) -> Result<()> {
        // Our entries may be there without a claim, if setting the throttle failed half way.
        let mut unclaimed = self.own.map(Throttle::partitions).unwrap_or_default();
        for _ in 0..MOST_PASSES {
            let pass = self.pass(std::mem::take(&mut unclaimed)).await;
            let advice = "Throttles may remain; run this again, or call clearThrottles. ";
            if pass.map_err(|error| error.prefixed(advice))?.is_empty() {
                break;
            }
        }
        Ok(())
    }

    /// Returns the partitions whose throttles it has set out to remove.
    async fn pass(&self, unclaimed: Partitions) -> Result<Partitions> {
        let context = self.context;
        let brokers = ledgers::settings_of(context, ledgers::live_brokers(context).await?).await?;
        let mut claimed_on: BTreeMap<PartitionRef, Vec<BrokerId>> =
            unclaimed.into_iter().map(|at| (at, Vec::new())).collect();
        for (id, settings) in &brokers {
            for at in Ledger::read(settings).into_claims().into_keys() {
                claimed_on.entry(at).or_default().push(*id);
            }
        }
        let over = self.those_over(&claimed_on).await?;
        if over.is_empty() {
            return Ok(over);
        }
        let trim =
            |name: &TopicName, lists: &Settings, moving: &Partitions| self.without_entries(&over, name, lists, moving);
        lists::remove_entries(context, names_of(&over), &trim).await?;
        let brokers = Vec::from_iter(brokers.into_keys());
        ledgers::update(context, brokers, self.own, &|id, ledger, traffic| {
            self.without_claims(&over, id, ledger, traffic)
        })
        .await?;
        Ok(over)
    }

    /// Another call's claim is left alone if its move has not started, since it may be about to, or if this user may
    /// not look at its topic.
    async fn those_over(&self, claimed_on: &BTreeMap<PartitionRef, Vec<BrokerId>>) -> Result<Partitions> {
        let (context, names) = (self.context, names_of(claimed_on.keys()));
        if names.is_empty() {
            return Ok(Partitions::new());
        }
        let lists = settings::of_each(context, names.clone(), LISTS).await;
        let topics = topics::find_each(context, names.clone(), Detail::Layout).await;
        let moving = context.read(|| moves::try_moving_partitions(context, &names)).await?;
        if let Some(own) = self.own {
            for now in topics.iter().filter_map(|answer| answer.result.as_ref().ok()?.as_ref()) {
                own.note_if_replaced(now);
            }
        }
        let mut over = Partitions::new();
        for (at, claimed) in claimed_on.iter().filter(|(at, _)| !moving.contains(at)) {
            let index = names.partition_point(|name| *name < at.topic);
            if self.ours.contains(at) || has_ended(at, claimed, &topics[index].result, &lists[index].result)? {
                over.insert(at.clone());
            }
        }
        Ok(over)
    }

    fn without_entries(&self, over: &Partitions, name: &TopicName, lists: &Settings, moving: &Partitions) -> Patch {
        Lists::read(lists).removing(|entry| {
            let at = PartitionRef::new(name, entry.partition);
            over.contains(&at) && !moving.contains(&at) && self.own.is_none_or(|own| own.may_remove(&at, entry))
        })
    }

    fn without_claims(&self, over: &Partitions, broker: BrokerId, ledger: Ledger, traffic: &Traffic) -> Update {
        let still_over = over.iter().filter(|at| !traffic.is_moving(at)).cloned().collect();
        let update = ledger.release(&still_over, &traffic.throttled_on(broker));
        if update.kept {
            let message = format!(
                "Broker {broker} keeps its rate, since another running move depends on it. Clear the throttles once \
                 no move is running."
            );
            self.context.warn(WarningCode::ThrottleKept, None, message);
        }
        update
    }
}

/// Sorted, and each once.
fn names_of<'a>(partitions: impl IntoIterator<Item = &'a PartitionRef>) -> Vec<TopicName> {
    let mut names: Vec<TopicName> = partitions.into_iter().map(|at| at.topic.clone()).collect();
    names.dedup();
    names
}

/// For a partition that is not moving: whether its move is behind it, and not ahead. `claimed` are the brokers that
/// have a claim on it.
fn has_ended(
    at: &PartitionRef,
    claimed: &[BrokerId],
    topic: &Result<Option<Topic>>,
    lists: &Result<Settings>,
) -> Result<bool> {
    match (topic, lists) {
        (Ok(None), _) => Ok(true),
        (Err(error), _) | (_, Err(error)) if error.code == Code::NotAuthorized || error.is_damaged() => Ok(false),
        (_, Err(error)) if error.code == Code::TopicNotFound => Ok(true),
        (Err(error), _) | (_, Err(error)) => Err(error.clone()),
        (Ok(Some(topic)), Ok(lists)) => {
            let partition = topic.partition(at.partition);
            Ok(partition
                .is_none_or(|partition| !Lists::read(lists).awaits_move(at.partition, &partition.replicas, claimed)))
        }
    }
}
