//! Removing every throttle that no running move needs, whoever set it.

use super::ledgers::{self, LISTS};
use super::lists;
use crate::engine::{Answer, Context};
use crate::model::config::{Patch, Resource, Scope, Settings, Source, THROTTLED_RATES, THROTTLED_REPLICAS};
use crate::model::moves::PartitionRef;
use crate::model::selector::Selector;
use crate::model::{Attempt, Code, Result, TopicName};
use crate::ops::configs::patch::PatchJudge;
use crate::ops::lookup::{select, settings};
use crate::plan::throttle::is_note;
use crate::plan::throttle_lists::Lists;
use crate::route::ConfigChange;
use async_trait::async_trait;
use std::collections::BTreeSet;

/// Removes the entries of partitions that are not moving, and the brokers' rates once nothing is.
pub async fn clear_throttles(context: &Context) -> Result<()> {
    let names = select::list(context, &Selector::everything()).await?;
    let mut throttled = Vec::new();
    for Answer { item: name, result } in settings::of_each(context, names, LISTS).await {
        match result {
            Ok(lists) if !without_lists(&lists).is_empty() => throttled.push(name),
            Err(error) if error.code != Code::TopicNotFound && !error.is_damaged() => return Err(error),
            _ => {}
        }
    }
    lists::remove_entries(context, throttled, &without_idle_entries).await?;

    let brokers = ledgers::live_brokers(context).await?.into_iter().map(Resource::Broker).collect();
    ledgers::patch_unless_gone(context, brokers, &mut ClearRates).await
}

/// A `*` stays as long as any partition of the topic is moving.
fn without_idle_entries(name: &TopicName, lists: &Settings, moving: &BTreeSet<PartitionRef>) -> Patch {
    if moving.iter().any(|at| at.topic == *name) {
        return Lists::read(lists).removing(|entry| !moving.contains(&PartitionRef::new(name, entry.partition)));
    }
    without_lists(lists)
}

fn without_lists(lists: &Settings) -> Patch {
    let set = THROTTLED_REPLICAS.into_iter().filter(|key| lists.own(key, Source::Topic).is_some());
    set.map(|key| (key.to_owned(), None)).collect()
}

struct ClearRates;

#[async_trait]
impl PatchJudge for ClearRates {
    async fn changes(&mut self, context: &Context, brokers: Vec<Resource>) -> Attempt<Vec<Attempt<ConfigChange>>> {
        let mut changes = ledgers::try_unchanged(context, brokers, Scope::Overrides).await;
        // Read after the rates, so that a move that has started meanwhile keeps its own.
        if !context.route().moving(None).await?.is_empty() {
            return Ok(changes);
        }
        for change in changes.iter_mut().flatten() {
            let keys =
                change.before.own_keys(Source::Broker).filter(|key| is_note(key) || THROTTLED_RATES.contains(key));
            change.patch = keys.map(|key| (key.to_owned(), None)).collect();
        }
        Ok(changes)
    }
}
