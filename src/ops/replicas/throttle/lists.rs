//! Patching the topics' lists of throttled replicas.

use super::ledgers::{LISTS, patch_unless_gone, try_unchanged};
use crate::engine::Context;
use crate::model::config::{Patch, Resource, Settings};
use crate::model::moves::{Move, PartitionRef};
use crate::model::{Attempt, Result, TopicName};
use crate::ops::configs::patch::PatchJudge;
use crate::ops::lookup::moves;
use crate::ops::replicas::check::topics_of;
use crate::plan::throttle_lists::Lists;
use crate::route::ConfigChange;
use async_trait::async_trait;
use std::collections::BTreeSet;

/// Decides a topic's patch from its lists and the partitions that are moving at that moment.
pub type Trim<'a> = &'a (dyn Fn(&TopicName, &Settings, &BTreeSet<PartitionRef>) -> Patch + Sync);

/// Writes only the entries that are missing.
pub async fn add_entries(context: &Context, moves: &[Move]) -> Result<()> {
    patch_unless_gone(context, resources(topics_of(moves)), &mut AddEntries { moves }).await
}

pub async fn remove_entries(context: &Context, names: Vec<TopicName>, trim: Trim<'_>) -> Result<()> {
    patch_unless_gone(context, resources(names), &mut RemoveEntries { trim }).await
}

fn resources(names: Vec<TopicName>) -> Vec<Resource> {
    names.into_iter().map(Resource::Topic).collect()
}

struct AddEntries<'a> {
    moves: &'a [Move],
}

#[async_trait]
impl PatchJudge for AddEntries<'_> {
    async fn changes(&mut self, context: &Context, topics: Vec<Resource>) -> Attempt<Vec<Attempt<ConfigChange>>> {
        let mut changes = try_unchanged(context, topics, LISTS).await;
        for change in changes.iter_mut().flatten() {
            let moves = self.moves.iter().filter(|step| Some(&step.topic) == change.resource.topic());
            change.patch = Lists::read(&change.before).adding(moves);
        }
        Ok(changes)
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
