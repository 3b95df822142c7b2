//! The rates that hold running moves back, whoever has set them.

use super::ledgers::{self, LISTS};
use crate::engine::{Context, optional};
use crate::model::config::SettingsQuery;
use crate::model::moves::PartitionRef;
use crate::model::{BrokerId, TopicName};
use crate::plan::throttle::Ledger;
use crate::plan::throttle_lists::{ListEntry, Lists, Side};
use futures::future::join_all;
use std::collections::{BTreeMap, BTreeSet};

/// Without the brokers and the topics that have not shown their configs.
#[derive(Default)]
pub struct InForce {
    /// In the order of [`Side`].
    pub rates: BTreeMap<BrokerId, [Option<i64>; 2]>,
    pub lists: BTreeMap<TopicName, Lists>,
}

impl InForce {
    pub async fn read_if_prompt<'a>(
        context: &Context,
        partitions: impl Iterator<Item = &'a PartitionRef>,
        brokers: BTreeSet<BrokerId>,
    ) -> Self {
        let names: BTreeSet<TopicName> = partitions.map(|at| at.topic.clone()).collect();
        let queries = names.iter().map(|name| SettingsQuery::topic(name, LISTS)).collect();
        let rates_of = async |id: BrokerId| {
            let answers = optional::if_prompt(context, context.route().settings(vec![ledgers::query_of(id)])).await?;
            Some((id, Ledger::read(answers.first()?.as_ref().ok()?).rates_in_force()))
        };
        // This is asked again and again while a move lasts.
        let (lists, rates) = tokio::join!(
            optional::if_prompt(context, context.route().settings_sparingly(queries)),
            join_all(brokers.into_iter().map(rates_of))
        );
        let lists = names.into_iter().zip(lists.unwrap_or_default());
        Self {
            rates: rates.into_iter().flatten().collect(),
            lists: lists.filter_map(|(name, settings)| Some((name, Lists::read(&settings.ok()?)))).collect(),
        }
    }

    pub fn rate_on(&self, at: &PartitionRef, broker: BrokerId, side: Side) -> Option<i64> {
        let is_listed = self.lists.get(&at.topic)?.covers(&ListEntry { side, partition: at.partition, broker });
        self.rates.get(&broker)?[side as usize].filter(|_| is_listed)
    }

    /// The lowest rate on a move from `leader` to the `added` brokers. The outer `None` means "not known".
    pub fn rate_of(&self, at: &PartitionRef, leader: BrokerId, added: &[BrokerId]) -> Option<Option<i64>> {
        let sides = Vec::from_iter(added.iter().map(|id| (*id, Side::Follower)).chain([(leader, Side::Leader)]));
        let lowest = sides.iter().filter_map(|(id, side)| self.rate_on(at, *id, *side)).min();
        let is_known = self.lists.contains_key(&at.topic) && sides.iter().all(|(id, _)| self.rates.contains_key(id));
        (is_known || lowest.is_some()).then_some(lowest)
    }
}
