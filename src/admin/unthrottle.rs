//! Removing throttles, which Kafka never does: our own when their moves are over, and all of them on request.

use super::Job;
use super::call::Concern;
use super::patch::PatchKind;
use super::select::is_damaged;
use super::throttle::{Claims, LISTS, Throttle, Traffic, claims_in};
use crate::model::config::{Patch, Settings, Source, THROTTLED_RATES, THROTTLED_REPLICAS};
use crate::model::config::{Resource, Scope, SettingsQuery};
use crate::model::error::spread;
use crate::model::moves::{Move, Moving, PartitionRef};
use crate::model::selector::Selector;
use crate::model::topic::Topic;
use crate::model::{BrokerId, Code, Result, TopicName};
use crate::plan::throttle::{Ledger, is_note};
use crate::plan::throttle_lists::Lists;
use crate::route::{ConfigChange, Detail};
use futures::future::join_all;
use std::collections::BTreeSet;

/// Two calls that release at once can each write back the other's claim, which the next pass finds.
const MOST_PASSES: usize = 3;

impl Job<'_> {
    /// For a call that may be the rerun of one that left a throttle. Its own work is done, so a failure here is only
    /// a warning. Unless `is_likely`, it takes one quick look, and does not wait for a broker that is slow.
    pub(super) async fn release_finished_throttles(&self, is_likely: bool) -> Result<()> {
        self.release_leftovers(is_likely, &BTreeSet::new()).await
    }

    /// Before moves without a throttle, which would crawl under one that an earlier move of their partitions has left.
    pub(super) async fn release_before(&self, moves: &[Move]) -> Result<()> {
        self.release_leftovers(false, &moves.iter().map(Move::at).collect()).await
    }

    async fn release_leftovers(&self, is_likely: bool, ours: &BTreeSet<PartitionRef>) -> Result<()> {
        if !is_likely && self.claims_if_prompt().await.is_empty() {
            return Ok(());
        }
        let call = self.call.leaving_time();
        match self.with(&call).release_all(None, ours).await {
            Err(error) if error.code == Code::Aborted => return Err(error),
            // A user who may not read the brokers' configs has set no throttle.
            Err(error) if error.code != Code::NotAuthorized => {
                self.call.warn(Concern::ThrottleKept, None, error.message.clone())
            }
            _ => {}
        }
        Ok(())
    }

    /// Those on the brokers that answer soon.
    pub(super) async fn claims_if_prompt(&self) -> Claims {
        let Some(Ok(cluster)) = self.if_prompt(self.route.cluster()).await else { return Claims::new() };
        let ask = |id| self.if_prompt(self.route.settings(vec![SettingsQuery::own(&Resource::Broker(id))]));
        let asking: Vec<_> = cluster.brokers.iter().map(|broker| ask(broker.id)).collect();
        let answers = join_all(asking).await.into_iter().flatten().flatten().flatten();
        answers.flat_map(|settings| Ledger::read(&settings).into_claims()).collect()
    }

    /// Removes `own` from the partitions that are not moving, and any other throttle of ours whose move has ended.
    pub(super) async fn release(&self, own: &Throttle) -> Result<()> {
        self.release_all(Some(own), &own.partitions().collect()).await
    }

    /// A claim on one of `ours` goes even if its move never ran.
    async fn release_all(&self, own: Option<&Throttle>, ours: &BTreeSet<PartitionRef>) -> Result<()> {
        // Our entries may be there without a claim, if setting the throttle failed half way.
        let mut unclaimed: BTreeSet<PartitionRef> = own.iter().flat_map(|own| own.partitions()).collect();
        for _ in 0..MOST_PASSES {
            match self.release_once(own, ours, std::mem::take(&mut unclaimed)).await {
                Ok(over) if over.is_empty() => break,
                Ok(_) => {}
                Err(error) => {
                    return Err(error.prefixed("Throttles may remain; run this again, or call clearThrottles. "));
                }
            }
        }
        Ok(())
    }

    /// The partitions whose throttles it has set out to remove.
    async fn release_once(
        &self,
        own: Option<&Throttle>,
        ours: &BTreeSet<PartitionRef>,
        mut claimed: BTreeSet<PartitionRef>,
    ) -> Result<BTreeSet<PartitionRef>> {
        let brokers = self.broker_settings(&self.live_brokers().await?).await?;
        claimed.extend(claims_in(&brokers).into_keys());
        let over = self.moves_that_are_over(claimed, ours).await?;
        if over.is_empty() {
            return Ok(over);
        }
        let names: BTreeSet<&TopicName> = over.iter().map(|at| &at.topic).collect();
        let remove_entries = |name: &TopicName, settings: &Settings, moving: &BTreeSet<PartitionRef>| {
            Lists::read(settings).removing(|entry| {
                let at = PartitionRef::new(name, entry.partition);
                over.contains(&at) && !moving.contains(&at) && !own.is_some_and(|own| own.is_foreign(name, entry))
            })
        };
        self.trim_lists(names.into_iter().cloned().collect(), remove_entries).await?;
        let drop_claims = |broker: BrokerId, ledger: Ledger, traffic: &Traffic| {
            let still_over = over.iter().filter(|at| !traffic.is_moving(at)).cloned().collect();
            let update = ledger.release(&still_over, &traffic.throttled_on(broker));
            if update.kept {
                let message = format!(
                    "Broker {broker} keeps its rate, since another running move depends on it. Clear the throttles \
                     when that has ended."
                );
                self.call.warn(Concern::ThrottleKept, None, message);
            }
            update
        };
        self.update_ledgers(&Vec::from_iter(brokers.into_keys()), PatchKind::Derived, own, drop_claims).await?;
        Ok(over)
    }

    /// Another call's claim is left alone if its move has not started, since it may be about to, or if this user may
    /// not look at its topic.
    async fn moves_that_are_over(
        &self,
        claimed: BTreeSet<PartitionRef>,
        ours: &BTreeSet<PartitionRef>,
    ) -> Result<BTreeSet<PartitionRef>> {
        let mut names: Vec<TopicName> = claimed.iter().map(|at| at.topic.clone()).collect();
        names.dedup();
        if names.is_empty() {
            return Ok(BTreeSet::new());
        }
        let settings = self.settings(&names, LISTS).await;
        let topics = self.lookup(&names, Detail::Layout).await;
        let moving = self.read(|| self.try_moving_partitions(&names)).await?;
        let mut over = BTreeSet::new();
        for at in claimed.into_iter().filter(|at| !moving.contains(at)) {
            let index = names.partition_point(|name| *name < at.topic);
            if ours.contains(&at) || has_ended(&at, &topics[index], &settings[index])? {
                over.insert(at);
            }
        }
        Ok(over)
    }

    /// Whoever set them: the entries of partitions that are not moving, and the brokers' rates once nothing is.
    pub(super) async fn clear_throttles(&self) -> Result<()> {
        self.permit(false)?;
        let names = self.list(&Selector::everything()).await?;
        let mut throttled = Vec::new();
        for (name, settings) in names.iter().zip(self.settings(&names, LISTS).await) {
            match settings {
                Ok(settings) if THROTTLED_REPLICAS.iter().any(|key| settings.own(key, Source::Topic).is_some()) => {
                    throttled.push(name.clone())
                }
                Err(error) if error.code != Code::TopicNotFound && !is_damaged(&error) => return Err(error),
                _ => {}
            }
        }
        self.trim_lists(throttled, swept_lists).await?;

        let judge = |brokers: Vec<Resource>| async move { spread(brokers.len(), self.try_swept_rates(brokers).await) };
        let brokers: Vec<Resource> = self.live_brokers().await?.into_iter().map(Resource::Broker).collect();
        self.unless_any_gone(self.patch(&brokers, PatchKind::Derived, judge).await)
    }

    async fn try_swept_rates(&self, brokers: Vec<Resource>) -> Result<Vec<Result<ConfigChange>>> {
        let read = self.try_settings(brokers, Scope::Overrides).await;
        let is_quiet = self.route.moving(None).await?.is_empty();
        let sweep = |(broker, settings): (Resource, Result<Settings>)| {
            let settings = settings?;
            let swept = settings
                .own_keys(Source::Broker)
                .filter(|key| is_quiet && (is_note(key) || THROTTLED_RATES.contains(key)));
            let patch = swept.map(|key| (key.to_owned(), None)).collect();
            Ok(ConfigChange::new(broker, settings, patch))
        };
        Ok(read.into_iter().map(sweep).collect())
    }

    /// Patches each topic as `trim` decides from its lists and the partitions that are moving at that moment.
    async fn trim_lists(
        &self,
        names: Vec<TopicName>,
        trim: impl Fn(&TopicName, &Settings, &BTreeSet<PartitionRef>) -> Patch,
    ) -> Result<()> {
        let trim = &trim;
        let judge = |topics: Vec<Resource>| async move {
            let names: Vec<TopicName> = topics.iter().filter_map(Resource::topic).cloned().collect();
            let read = self.try_settings(topics, LISTS).await;
            // Read after the lists, so that a move that has started meanwhile keeps its entries.
            let moving = self.try_moving_partitions(&names).await;
            let mut changes = Vec::new();
            for (name, (topic, settings)) in names.iter().zip(read) {
                changes.push(settings.and_then(|settings| {
                    let patch = trim(name, &settings, moving.as_ref().map_err(Clone::clone)?);
                    Ok(ConfigChange::new(topic, settings, patch))
                }));
            }
            changes
        };
        let topics: Vec<Resource> = names.into_iter().map(Resource::Topic).collect();
        self.unless_any_gone(self.patch(&topics, PatchKind::Derived, judge).await)
    }

    pub(super) async fn try_moving_partitions(&self, names: &[TopicName]) -> Result<BTreeSet<PartitionRef>> {
        Ok(self.route.moving(Some(names)).await?.iter().map(Moving::at).collect())
    }
}

/// For a partition that is not moving.
fn has_ended(at: &PartitionRef, topic: &Result<Option<Topic>>, settings: &Result<Settings>) -> Result<bool> {
    match (topic, settings) {
        (Ok(None), _) => Ok(true),
        (Err(error), _) | (_, Err(error)) if error.code == Code::NotAuthorized || is_damaged(error) => Ok(false),
        (_, Err(error)) if error.code == Code::TopicNotFound => Ok(true),
        (Err(error), _) | (_, Err(error)) => Err(error.clone()),
        (Ok(Some(topic)), Ok(settings)) => {
            let partition = topic.partition(at.partition);
            Ok(partition.is_none_or(|partition| !Lists::read(settings).awaits_move(at.partition, &partition.replicas)))
        }
    }
}

/// A `*` stays as long as any partition of the topic is moving.
fn swept_lists(name: &TopicName, settings: &Settings, moving: &BTreeSet<PartitionRef>) -> Patch {
    if moving.iter().any(|at| at.topic == *name) {
        return Lists::read(settings).removing(|entry| !moving.contains(&PartitionRef::new(name, entry.partition)));
    }
    let set = THROTTLED_REPLICAS.into_iter().filter(|key| settings.own(key, Source::Topic).is_some());
    set.map(|key| (key.to_owned(), None)).collect()
}
