//! Desired state against actual state. No I/O.

pub mod diff;
pub mod step;

#[cfg(test)]
mod tests;

use crate::model::config::{Settings, THROTTLED_REPLICAS};
use crate::model::spec::TopicSpec;
use crate::model::topic::{Partition, Topic};

/// A topic as it is, with the values in force as far as the route can see them.
#[derive(Clone, Debug)]
pub struct Actual {
    pub topic: Topic,
    pub settings: Settings,
}

impl Actual {
    /// A declaration that plans nothing against this topic. Throttles belong to a move, not to the topic.
    pub fn to_spec(&self) -> TopicSpec {
        let mut config = self.settings.overrides();
        config.retain(|key, _| !THROTTLED_REPLICAS.contains(&key.as_str()));
        let factor = self.topic.replication_factor;
        TopicSpec {
            partitions: Some(self.topic.partitions.len()),
            // One number cannot describe partitions that differ.
            replication_factor: self.factor_other_than(factor).is_none().then_some(factor),
            config,
            ..TopicSpec::named(self.topic.name.clone())
        }
    }

    /// The factor of a partition that does not have `factor`, the lowest if they differ. One in mid-move has the
    /// factor that it is leaving and the one that it is heading for.
    pub fn factor_other_than(&self, factor: usize) -> Option<usize> {
        let has = |partition: &&Partition| partition.factor() == factor || partition.target().len() == factor;
        self.topic.partitions.iter().filter(|partition| !has(partition)).map(|partition| partition.target().len()).min()
    }
}
