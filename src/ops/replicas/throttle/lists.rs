//! Patching the topics' lists of throttled replicas.

use super::ledgers::{LISTS, patch_unless_gone, try_unchanged};
use super::wave::Throttle;
use crate::engine::Context;
use crate::model::config::{Patch, Resource, Settings};
use crate::model::moves::{Moving, PartitionRef};
use crate::model::topic::Topic;
use crate::model::{Attempt, Error, Result, TopicName};
use crate::ops::configs::patch::PatchJudge;
use crate::ops::lookup::moves;
use crate::ops::replicas::check::{find_topic, topics_of};
use crate::plan::throttle_lists::{ListEntry, Lists};
use crate::route::{ConfigChange, Detail};
use async_trait::async_trait;
use std::collections::BTreeSet;

/// Decides a topic's patch from its lists and the partitions that are moving at that moment.
pub type Trim<'a> = &'a (dyn Fn(&TopicName, &Settings, &BTreeSet<PartitionRef>) -> Patch + Sync);

/// Writes only the entries that are missing.
pub async fn add_entries(context: &Context, throttle: &Throttle) -> Result<()> {
    patch_unless_gone(context, resources(topics_of(&throttle.moves)), &mut AddEntries { throttle }).await
}

pub async fn remove_entries(context: &Context, names: Vec<TopicName>, trim: Trim<'_>) -> Result<()> {
    patch_unless_gone(context, resources(names), &mut RemoveEntries { trim }).await
}

fn resources(names: Vec<TopicName>) -> Vec<Resource> {
    names.into_iter().map(Resource::Topic).collect()
}

struct AddEntries<'a> {
    throttle: &'a Throttle,
}

#[async_trait]
impl PatchJudge for AddEntries<'_> {
    async fn changes(&mut self, context: &Context, topics: Vec<Resource>) -> Attempt<Vec<Attempt<ConfigChange>>> {
        let names: Vec<TopicName> = topics.iter().filter_map(Resource::topic).cloned().collect();
        let (changes, found, running) = tokio::join!(
            try_unchanged(context, topics, LISTS),
            context.route().topics(names.clone(), Detail::Layout),
            context.route().moving(Some(&names))
        );
        let running = running?;
        let reads = names.iter().zip(changes).zip(found);
        Ok(reads
            .map(|((name, change), now)| Ok(self.change_of(context, name, now?, &change?.before, &running)?))
            .collect())
    }
}

impl AddEntries<'_> {
    /// A namesake gets no entries, and neither does a partition that someone else has begun to move.
    fn change_of(
        &self,
        context: &Context,
        name: &TopicName,
        now: Option<Topic>,
        settings: &Settings,
        running: &[Moving],
    ) -> Result<ConfigChange> {
        let now = now.ok_or_else(|| Error::not_found(name))?;
        find_topic(&self.throttle.topics, name)?.expect_same(&now)?;
        let of_topic = self.throttle.moves.iter().filter(|step| step.topic == *name);
        let lists = Lists::read(settings);
        let running = Vec::from_iter(running.iter().filter(|moving| moving.topic == *name));
        let mut missing = Vec::new();
        for step in of_topic.filter(|step| !running.iter().any(|moving| moving.is_elsewhere_than(step))) {
            self.throttle.note_if_foreign(step, &lists);
            missing.extend(ListEntry::needed_by(step).filter(|entry| !lists.covers(entry)));
        }
        if !context.is_dry_run() {
            self.throttle.note_own_entries(name, missing.iter().copied());
        }
        Ok(ConfigChange::of_topic(&now, settings.clone(), lists.adding(&missing)))
    }
}

struct RemoveEntries<'a> {
    trim: Trim<'a>,
}

#[async_trait]
impl PatchJudge for RemoveEntries<'_> {
    async fn changes(&mut self, context: &Context, topics: Vec<Resource>) -> Attempt<Vec<Attempt<ConfigChange>>> {
        let names: Vec<TopicName> = topics.iter().filter_map(Resource::topic).cloned().collect();
        let mut changes = try_unchanged(context, topics, LISTS).await;
        // Read after the lists, so that a move that has started meanwhile keeps its entries.
        let moving = moves::try_moving_partitions(context, &names).await?;
        for change in changes.iter_mut().flatten() {
            if let Resource::Topic(name) = &change.resource {
                change.patch = (self.trim)(name, &change.before, &moving);
            }
        }
        Ok(changes)
    }
}
