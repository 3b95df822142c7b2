//! Replication throttles. Kafka never removes one, and we keep no record: what is not moving needs none.

use super::Job;
use super::call::Concern;
use super::retry::Stakes;
use crate::model::config::{
    FOLLOWER_THROTTLE, LEADER_THROTTLE, Patch, Settings, Source, THROTTLED_RATES, THROTTLED_REPLICAS,
};
use crate::model::error::Fault;
use crate::model::moves::{Move, PartitionRef};
use crate::model::selector::Selector;
use crate::model::{BrokerId, Code, Result, TopicName};
use crate::route::{ConfigChange, Resource, Scope, SettingsQuery};
use std::collections::{BTreeMap, BTreeSet, HashSet};

const LISTS: Scope = Scope::Keys(&THROTTLED_REPLICAS);

impl Job<'_> {
    /// Each move's `from` holds its present replicas. Entries for other partitions stay.
    pub(super) async fn throttle(&self, moves: &[Move], bytes_per_second: i64) -> Result<()> {
        let mut added = BTreeMap::<TopicName, [Vec<String>; 2]>::new();
        let mut brokers = BTreeSet::<BrokerId>::new();
        for Move { topic, partition, replicas, from } in moves {
            let from = from.as_deref().unwrap_or_default();
            let [sources, copies] = added.entry(topic.clone()).or_default();
            sources.extend(from.iter().map(|id| format!("{partition}:{id}")));
            copies.extend(replicas.iter().filter(|id| !from.contains(id)).map(|id| format!("{partition}:{id}")));
            brokers.extend(from.iter().chain(replicas));
        }
        let cluster = self.cluster().await?;
        let rates: Patch =
            THROTTLED_RATES.iter().map(|key| ((*key).to_owned(), Some(bytes_per_second.to_string()))).collect();
        let live = brokers.into_iter().filter(|id| cluster.is_live(*id));
        let mut changes: Vec<ConfigChange> =
            live.map(|id| ConfigChange { resource: Resource::Broker(id), patch: rates.clone() }).collect();

        let names: Vec<TopicName> = added.keys().cloned().collect();
        for ((name, lists), settings) in added.into_iter().zip(self.settings(&names, LISTS).await) {
            let settings = settings?;
            let mut patch = Patch::new();
            for (key, new) in [LEADER_THROTTLE, FOLLOWER_THROTTLE].into_iter().zip(&lists) {
                let all: BTreeSet<&str> = entries(&settings, key).chain(new.iter().map(String::as_str)).collect();
                if !new.is_empty() && !all.contains("*") {
                    patch.insert(key.to_owned(), Some(Vec::from_iter(all).join(",")));
                }
            }
            changes.push(ConfigChange { resource: Resource::Topic(name), patch });
        }
        self.patch_all(changes).await
    }

    pub(super) async fn clear_throttles(&self) -> Result<()> {
        self.permit(false)?;
        let names = self.list(&Selector::everything()).await?;
        self.unthrottle(&names).await?;
        let cluster = self.cluster().await?;
        let scope = Scope::Keys(&THROTTLED_RATES);
        let queries: Vec<_> = cluster
            .brokers
            .iter()
            .map(|broker| SettingsQuery { resource: Resource::Broker(broker.id), scope })
            .collect();
        let mut changes = Vec::new();
        for (query, settings) in
            queries.iter().zip(self.each(&queries, Stakes::Read, |queries| self.route.settings(queries)).await)
        {
            let Some(settings) = self.unless_gone(settings)? else { continue };
            let set = THROTTLED_RATES.iter().filter(|key| settings.own(key, Source::Broker).is_some());
            changes.push(ConfigChange {
                resource: query.resource.clone(),
                patch: set.map(|key| ((*key).to_owned(), None)).collect(),
            });
        }
        if self.read(|| self.route.moving(None)).await?.is_empty() { self.patch_all(changes).await } else { Ok(()) }
    }

    /// Removes the entries of these topics' partitions that are not moving.
    pub(super) async fn unthrottle(&self, names: &[TopicName]) -> Result<()> {
        let mut throttled = Vec::new();
        for (name, settings) in names.iter().zip(self.settings(names, LISTS).await) {
            match settings {
                Ok(settings) if THROTTLED_REPLICAS.iter().any(|key| settings.own(key, Source::Topic).is_some()) => {
                    throttled.push((name, settings))
                }
                Err(error) if error.code != Code::TopicNotFound && !super::select::is_damaged(&error) => {
                    return Err(error);
                }
                _ => {}
            }
        }
        // Read after the lists, so that a move that has started meanwhile keeps its entries.
        let names: Vec<TopicName> = throttled.iter().map(|(name, _)| (*name).clone()).collect();
        let moving: HashSet<PartitionRef> =
            self.read(|| self.route.moving(Some(&names))).await?.iter().map(|moving| moving.at()).collect();
        let mut changes = Vec::new();
        for (name, settings) in throttled {
            let is_needed = |entry: &&str| match entry.split_once(':').and_then(|(partition, _)| partition.parse().ok())
            {
                Some(partition) => moving.contains(&PartitionRef::new(name, partition)),
                None => moving.iter().any(|at| at.topic == *name),
            };
            let mut patch = Patch::new();
            for key in THROTTLED_REPLICAS.into_iter().filter(|key| settings.own(key, Source::Topic).is_some()) {
                let kept: Vec<&str> = entries(&settings, key).filter(is_needed).collect();
                if kept.is_empty() || kept.len() < entries(&settings, key).count() {
                    patch.insert(key.to_owned(), (!kept.is_empty()).then(|| kept.join(",")));
                }
            }
            changes.push(ConfigChange { resource: Resource::Topic(name.clone()), patch });
        }
        self.patch_all(changes).await
    }

    async fn patch_all(&self, mut changes: Vec<ConfigChange>) -> Result<()> {
        changes.retain(|change| !change.patch.is_empty());
        self.patch(&changes, false).await.into_iter().try_for_each(|result| self.unless_gone(result).map(drop))
    }

    /// A topic that has been deleted needs no throttle, and a broker that has gone down must not fail a move.
    fn unless_gone<T>(&self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if error.fault == Some(Fault::Down) => {
                let message = format!("{error} Its throttle rate stays as it is; call clearThrottles once it is back.");
                self.call.warn(Concern::BrokersUnreachable, None, message);
                Ok(None)
            }
            Err(error) if error.code == Code::TopicNotFound => Ok(None),
            result => result.map(Some),
        }
    }
}

fn entries<'a>(settings: &'a Settings, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    settings.own(key, Source::Topic).unwrap_or_default().split(',').map(str::trim).filter(|entry| !entry.is_empty())
}
