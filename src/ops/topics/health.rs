//! The filters of `describeTopics`' option `only`.

use crate::engine::Context;
use crate::model::Result;
use crate::model::input::Input;
use crate::model::topic::Topic;
use crate::ops::configs::min_isr;
use crate::{arguments, options};
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HealthFilter {
    UnderReplicated,
    Unavailable,
    UnderMinIsr,
    AtMinIsr,
    WithOverrides,
}

options! {
    pub struct HealthOptions {
        "only" => only: Option<Vec<HealthFilter>> = None,
    }
}

arguments! {
    Vec<HealthFilter> => |input| input.one_or_list(HealthFilter::read),
}

/// Keeps the topics to which any of the filters applies.
pub async fn filter(context: &Context, mut topics: Vec<Topic>, filters: &[HealthFilter]) -> Result<Vec<Topic>> {
    let minimums = if filters.iter().any(|filter| filter.needs_min_isr()) {
        min_isr::in_force(context, topics.iter().map(|topic| topic.name.clone()).collect()).await?
    } else {
        BTreeMap::new()
    };
    topics.retain(|topic| {
        let minimum = minimums.get(&topic.name).copied().unwrap_or(1);
        filters.iter().any(|filter| filter.applies(topic, minimum))
    });
    Ok(topics)
}

impl HealthFilter {
    fn read(input: Input) -> Result<Self> {
        input.one_of(&[
            ("under-replicated", Self::UnderReplicated),
            ("unavailable", Self::Unavailable),
            ("under-min-isr", Self::UnderMinIsr),
            ("at-min-isr", Self::AtMinIsr),
            ("with-overrides", Self::WithOverrides),
        ])
    }

    fn needs_min_isr(self) -> bool {
        matches!(self, Self::UnderMinIsr | Self::AtMinIsr)
    }

    fn applies(self, topic: &Topic, min_isr: usize) -> bool {
        let mut partitions = topic.partitions.iter();
        match self {
            Self::UnderReplicated => partitions.any(|partition| partition.isr.len() < partition.factor()),
            // A topic without partitions has a damaged znode.
            Self::Unavailable => topic.partitions.is_empty() || partitions.any(|partition| partition.leader.is_none()),
            Self::UnderMinIsr => {
                partitions.any(|partition| partition.leader.is_none() || partition.isr.len() < min_isr)
            }
            Self::AtMinIsr => partitions.any(|partition| partition.isr.len() == min_isr),
            Self::WithOverrides => topic.config.as_ref().is_some_and(|config| !config.is_empty()),
        }
    }
}
