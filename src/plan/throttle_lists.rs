//! A topic's two lists of throttled replicas, each of `partition:broker` entries or `*`.

use crate::model::BrokerId;
use crate::model::config::{Patch, Settings, Source, THROTTLED_REPLICAS};
use crate::model::moves::Move;

const WILDCARD: &str = "*";

/// In the order of [`THROTTLED_REPLICAS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Leader,
    Follower,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ListEntry {
    pub side: Side,
    pub partition: i32,
    pub broker: BrokerId,
}

#[derive(Clone, Default)]
pub struct Lists {
    /// In the order in which they are stored.
    entries: Vec<ListEntry>,
    wildcards: Vec<Side>,
}

impl ListEntry {
    /// A move's present replicas are throttled as leaders, and its new ones as followers.
    pub fn needed_by(step: &Move) -> impl Iterator<Item = Self> {
        let leaders = step.from.iter().flatten().map(|broker| (Side::Leader, *broker));
        let followers = step.added().map(|broker| (Side::Follower, broker));
        leaders.chain(followers).map(|(side, broker)| Self { side, partition: step.partition, broker })
    }
}

impl Lists {
    pub fn read(settings: &Settings) -> Self {
        let mut lists = Self::default();
        for (side, key) in [Side::Leader, Side::Follower].into_iter().zip(THROTTLED_REPLICAS) {
            for item in settings.own(key, Source::Topic).unwrap_or_default().split(',').map(str::trim) {
                if item == WILDCARD {
                    lists.wildcards.push(side);
                } else if let Some((partition, broker)) = item.split_once(':')
                    && let (Ok(partition), Ok(broker)) = (partition.parse(), broker.parse())
                {
                    lists.entries.push(ListEntry { side, partition, broker });
                }
            }
        }
        lists
    }

    /// For a topic whose config may not be read.
    pub fn everything() -> Self {
        Self { entries: Vec::new(), wildcards: vec![Side::Leader, Side::Follower] }
    }

    pub fn has_wildcard(&self) -> bool {
        !self.wildcards.is_empty()
    }

    pub fn covers(&self, entry: &ListEntry) -> bool {
        self.wildcards.contains(&entry.side) || self.entries.contains(entry)
    }

    pub fn of(&self, partition: i32) -> impl Iterator<Item = ListEntry> {
        self.entries.iter().copied().filter(move |entry| entry.partition == partition)
    }

    /// Whether the entries are for a move that has yet to start, or was cancelled: they name a follower that is not
    /// among the partition's `replicas`. Once another follower has arrived, only one that is `claimed` counts, since
    /// the rest may be left from an earlier plan.
    pub fn awaits_move(&self, partition: i32, replicas: &[BrokerId], claimed: &[BrokerId]) -> bool {
        let followers = self.of(partition).filter(|entry| entry.side == Side::Follower).map(|entry| entry.broker);
        let (arrived, awaited): (Vec<BrokerId>, Vec<BrokerId>) = followers.partition(|id| replicas.contains(id));
        awaited.iter().any(|id| arrived.is_empty() || claimed.contains(id))
    }

    pub fn adding(&self, entries: &[ListEntry]) -> Patch {
        self.patch_to(&[&self.entries, entries].concat())
    }

    /// The patch that removes these entries, and leaves a `*` alone.
    pub fn removing(&self, is_removed: impl Fn(&ListEntry) -> bool) -> Patch {
        self.patch_to(&self.entries.iter().copied().filter(|entry| !is_removed(entry)).collect::<Vec<_>>())
    }

    fn patch_to(&self, entries: &[ListEntry]) -> Patch {
        let mut patch = Patch::new();
        for (side, key) in [Side::Leader, Side::Follower].into_iter().zip(THROTTLED_REPLICAS) {
            let text = list_of(entries, side);
            if text != list_of(&self.entries, side) {
                patch.insert(key.to_owned(), (!text.is_empty()).then_some(text));
            }
        }
        patch
    }
}

fn list_of(entries: &[ListEntry], side: Side) -> String {
    let on_side = entries.iter().filter(|entry| entry.side == side);
    on_side.map(|entry| format!("{}:{}", entry.partition, entry.broker)).collect::<Vec<_>>().join(",")
}
