//! The filters of `describeTopics`' option `only`.

use crate::engine::Context;
use crate::model::config::Scope;
use crate::model::config::observers::{self, CONSTRAINTS};
use crate::model::input::Input;
use crate::model::topic::Topic;
use crate::model::{Result, TopicName};
use crate::ops::configs::min_isr;
use crate::ops::lookup::settings;
use crate::ops::usage::health::Expected;
use crate::ops::usage::unused;
use crate::{arguments, options};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HealthFilter {
    UnderReplicated,
    Unavailable,
    UnderMinIsr,
    AtMinIsr,
    WithOverrides,
    Empty,
    NoConsumers,
}

options! {
    pub struct FilterOptions {
        "only" => only: Option<Vec<HealthFilter>> = None,
    }
}

arguments! {
    Vec<HealthFilter> => |input| input.one_or_list(HealthFilter::read),
}

/// Keeps the topics to which any of the filters applies.
pub async fn keep_matching(context: &Context, mut topics: Vec<Topic>, filters: &[HealthFilter]) -> Result<Vec<Topic>> {
    let minimums = if filters.iter().any(|filter| filter.needs_min_isr()) {
        min_isr::in_force(context, topics.iter().map(|topic| topic.name.clone()).collect()).await?
    } else {
        BTreeMap::new()
    };
    let observers = if filters.contains(&HealthFilter::UnderReplicated) {
        observers_of(context, &topics).await?
    } else {
        BTreeMap::new()
    };
    let mut unused = BTreeSet::new();
    if filters.contains(&HealthFilter::Empty) {
        unused.extend(unused::empty(context, &topics).await?);
    }
    if filters.contains(&HealthFilter::NoConsumers) {
        unused.extend(unused::without_consumers(context, &topics).await?);
    }
    topics.retain(|topic| {
        let expected = Expected {
            min_isr: minimums.get(&topic.name).copied().unwrap_or(1),
            observers: observers.get(&topic.name).copied().unwrap_or(0),
        };
        unused.contains(&topic.name) || filters.iter().any(|filter| filter.shows_in(topic, expected))
    });
    Ok(topics)
}

/// Only for the topics that would be under-replicated without any. One whose config cannot be read has none.
async fn observers_of(context: &Context, topics: &[Topic]) -> Result<BTreeMap<TopicName, usize>> {
    let short = topics.iter().filter(|topic| is_under_replicated(topic, 0)).map(|topic| topic.name.clone());
    let mut counts = BTreeMap::new();
    for read in settings::of_each_readable(context, short.collect(), Scope::Keys(&[CONSTRAINTS])).await {
        let (name, settings) = read?;
        counts.insert(name, observers::count(&settings));
    }
    Ok(counts)
}

fn is_under_replicated(topic: &Topic, observers: usize) -> bool {
    topic.partitions.iter().any(|partition| partition.isr.len() < partition.factor().saturating_sub(observers))
}

impl HealthFilter {
    fn read(input: Input) -> Result<Self> {
        input.one_of(&[
            ("under-replicated", Self::UnderReplicated),
            ("unavailable", Self::Unavailable),
            ("under-min-isr", Self::UnderMinIsr),
            ("at-min-isr", Self::AtMinIsr),
            ("with-overrides", Self::WithOverrides),
            ("empty", Self::Empty),
            ("no-consumers", Self::NoConsumers),
        ])
    }

    fn needs_min_isr(self) -> bool {
        matches!(self, Self::UnderMinIsr | Self::AtMinIsr)
    }

    /// Whether the topic's description shows that the filter applies.
    fn shows_in(self, topic: &Topic, Expected { min_isr, observers }: Expected) -> bool {
        let mut partitions = topic.partitions.iter();
        match self {
            Self::UnderReplicated => is_under_replicated(topic, observers),
            // A topic without partitions has a damaged znode.
            Self::Unavailable => topic.partitions.is_empty() || partitions.any(|partition| partition.leader.is_none()),
            Self::UnderMinIsr => {
                partitions.any(|partition| partition.leader.is_none() || partition.isr.len() < min_isr)
            }
            Self::AtMinIsr => partitions.any(|partition| partition.isr.len() == min_isr),
            Self::WithOverrides => topic.config.as_ref().is_some_and(|config| !config.is_empty()),
            Self::Empty | Self::NoConsumers => false,
        }
    }
}
