//! Who reads a topic, and when it was written.

use super::TopicName;
use super::moves::PartitionRef;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// A group of consumers, as its coordinator shows it.
#[derive(Clone, Debug, Default)]
pub struct Group {
    pub id: String,
    /// For each member, the topics that it has subscribed to or been given.
    pub members: Vec<BTreeSet<TopicName>>,
    /// Further members, of which the topics are not shown.
    pub hidden: Option<HiddenMembers>,
    pub offsets: BTreeMap<PartitionRef, i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HiddenMembers {
    pub count: usize,
    pub why: WhyHidden,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhyHidden {
    /// Kafka shows the subscriptions of a classic group only while that is stable.
    Rebalancing,
    /// The group's protocol, or the form of its subscriptions, is unknown to us.
    Unreadable,
    /// Its members are no consumers, as Kafka Connect's workers are not. Only an offset ties them to a topic.
    NotConsumers,
}

impl Group {
    /// Each topic on which it has a member or an offset, with its members there. Hidden ones count wherever it has an
    /// offset.
    pub fn members_by_topic(&self) -> BTreeMap<&TopicName, usize> {
        let hidden = self.hidden.map_or(0, |hidden| hidden.count);
        let mut counts: BTreeMap<&TopicName, usize> = self.offsets.keys().map(|at| (&at.topic, hidden)).collect();
        for name in self.members.iter().flatten() {
            *counts.entry(name).or_default() += 1;
        }
        counts
    }
}

/// How much of each group is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GroupDetail {
    /// With the offsets of only those groups that have hidden members.
    Members,
    /// With the offsets of all.
    Offsets,
}

/// What one group does on one topic.
#[derive(Clone, Debug, Serialize)]
pub struct Consumer {
    pub group: String,
    pub members: usize,
    pub lag: i64,
    pub partitions: Vec<Position>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Position {
    pub id: i32,
    /// `None` before the first commit.
    pub offset: Option<i64>,
    pub lag: i64,
}

/// A record's place in its log, and its timestamp in milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub offset: i64,
    pub timestamp: i64,
}
