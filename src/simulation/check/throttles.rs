//! Reading throttles, and who has set them, from the record. `docs/replicas.md` gives the form of the notes.

use super::belief::believed;
use crate::model::config::{Config, Resource, THROTTLED_RATES, THROTTLED_REPLICAS};
use crate::model::moves::PartitionRef;
use crate::model::{BrokerId, TopicName};
use crate::route::memory::Metadata;
use crate::simulation::change::Change;
use crate::simulation::history::{Call, History, Moment, Write};
use std::collections::{BTreeMap, BTreeSet};

const NOTE_PREFIX: &str = "kafka-topic-admin.";

/// The leader's and the follower's, as positions in [`THROTTLED_RATES`] and [`THROTTLED_REPLICAS`].
pub const SIDES: [usize; 2] = [LEADER, FOLLOWER];
pub const LEADER: usize = 0;
pub const FOLLOWER: usize = 1;

/// An item in one of a topic's lists of throttled replicas.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub topic: TopicName,
    pub side: usize,
    /// `partition:broker`, or `*`.
    pub text: String,
}

/// A note on a broker that a partition moves under a throttle of ours.
#[derive(Clone, Copy)]
pub struct Claim {
    pub rate: i64,
    pub by_rebalance: bool,
}

impl Entry {
    /// `None` for `*`.
    pub fn partition(&self) -> Option<PartitionRef> {
        Some(PartitionRef::new(&self.topic, self.text.split_once(':')?.0.parse().ok()?))
    }

    pub fn is_in(&self, state: &Metadata) -> bool {
        entries(state, &self.topic).contains(self)
    }

    /// Whether the change would add it to that state, or remove it.
    pub fn is_changed_by(&self, change: &Change, state: &Metadata) -> bool {
        let Change::Patch(change) = change else { return false };
        let Some(list) = change.patch.get(THROTTLED_REPLICAS[self.side]) else { return false };
        let is_in_list = list.as_deref().is_some_and(|list| list.split(',').any(|text| text == self.text));
        change.resource.topic() == Some(&self.topic) && is_in_list != self.is_in(state)
    }
}

impl std::fmt::Display for Entry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the {} entry {} of '{}'", ["leader", "follower"][self.side], self.text, self.topic)
    }
}

pub fn is_list(key: &str) -> bool {
    THROTTLED_REPLICAS.contains(&key)
}

pub fn is_throttle_key(key: &str) -> bool {
    is_list(key) || THROTTLED_RATES.contains(&key) || key.starts_with(NOTE_PREFIX)
}

/// Whether the change sets or removes a broker's claim on a partition of that topic.
pub fn changes_claim(change: &Change, name: &TopicName) -> bool {
    let is_claim = |key: &String| key.strip_prefix(NOTE_PREFIX).and_then(|note| note.split('.').nth(1)) == Some(name);
    matches!(change, Change::Patch(change) if change.patch.keys().any(is_claim))
}

pub fn entries(state: &Metadata, name: &TopicName) -> BTreeSet<Entry> {
    let mut entries = BTreeSet::new();
    for side in SIDES {
        let list = state.topics.get(name).and_then(|topic| topic.config.get(THROTTLED_REPLICAS[side]));
        for text in list.into_iter().flat_map(|list| list.split(',')) {
            entries.insert(Entry { topic: name.clone(), side, text: text.to_owned() });
        }
    }
    entries
}

pub fn added_entries(write: &Write) -> Vec<Entry> {
    entries_only_in(&write.after, &write.before, &write.change)
}

pub fn removed_entries(write: &Write) -> Vec<Entry> {
    entries_only_in(&write.before, &write.after, &write.change)
}

fn entries_only_in(one: &Metadata, other: &Metadata, change: &Change) -> Vec<Entry> {
    let (Change::Patch(_), Some(name)) = (change, change.topic()) else { return Vec::new() };
    entries(one, &name).difference(&entries(other, &name)).cloned().collect()
}

pub fn is_listed(state: &Metadata, at: &PartitionRef, side: usize, broker: BrokerId) -> bool {
    let own = format!("{}:{broker}", at.partition);
    entries(state, &at.topic).iter().any(|entry| entry.side == side && (entry.text == own || entry.text == "*"))
}

pub fn is_moving(state: &Metadata, at: &PartitionRef) -> bool {
    state.partition(at).is_some_and(|partition| partition.is_moving())
}

pub fn rate(state: &Metadata, broker: BrokerId, side: usize) -> Option<i64> {
    state.brokers[&broker].config.get(THROTTLED_RATES[side]).map(|rate| rate.parse().expect("a number"))
}

pub fn claims(state: &Metadata, broker: BrokerId) -> BTreeMap<PartitionRef, Claim> {
    let mut claims = BTreeMap::<PartitionRef, Claim>::new();
    for note in state.brokers[&broker].config.keys().filter_map(|key| key.strip_prefix(NOTE_PREFIX)) {
        // No topic of the simulation has a dot in its name.
        let [kind, topic, partitions, rate] = note.split('.').collect::<Vec<_>>()[..] else { continue };
        let claim = Claim { rate: rate.parse().expect("a rate"), by_rebalance: kind == "rebalance" };
        for partition in partitions.split('_') {
            let at = PartitionRef::new(&TopicName::listed(topic), partition.parse().expect("a partition"));
            claims.insert(at, claim);
        }
    }
    claims
}

pub fn config_of<'a>(state: &'a Metadata, resource: &Resource) -> Option<&'a Config> {
    match resource {
        Resource::Topic(name) => state.topics.get(name).map(|topic| &topic.config),
        Resource::Broker(id) => state.brokers.get(id).map(|broker| &broker.config),
    }
}

/// The keys of a topic or broker that have to do with throttles.
pub fn throttle_config(state: &Metadata, resource: &Resource) -> Config {
    let mut config = config_of(state, resource).cloned().unwrap_or_default();
    config.retain(|key, _| is_throttle_key(key));
    config
}

impl History {
    /// The patches of this topic or broker up to that moment, newest first.
    pub(super) fn patches_until(&self, resource: Resource, moment: Moment) -> impl Iterator<Item = &Write> {
        let earlier = self.writes.iter().rev().filter(move |write| write.landed <= moment && write.is_accepted);
        earlier.filter(move |write| matches!(&write.change, Change::Patch(change) if change.resource == resource))
    }

    pub(super) fn writer_of_entry(&self, entry: &Entry, moment: Moment) -> Option<&Write> {
        let mut patches = self.patches_until(Resource::Topic(entry.topic.clone()), moment);
        patches.find(|write| added_entries(write).contains(entry))
    }

    /// Whether the call has added the entry, as far as it could tell. The operator may have listed the very same one
    /// between its look and its write.
    pub(super) fn has_listed(&self, call: &Call, entry: &Entry) -> bool {
        let mut writes = self.writes_of(call).filter(|write| write.change.topic().as_ref() == Some(&entry.topic));
        writes.any(|write| {
            matches!(write.change, Change::Patch(_))
                && entry.is_in(&write.after)
                && !entry.is_in(&believed(call, write))
        })
    }

    pub(super) fn writer_of_claim(&self, broker: BrokerId, at: &PartitionRef, moment: Moment) -> Option<&Write> {
        self.patches_until(Resource::Broker(broker), moment).find(|write| {
            let [before, after] = [&write.before, &write.after].map(|state| claims(state, broker).remove(at));
            after.is_some() && before.map(|claim| claim.rate) != after.map(|claim| claim.rate)
        })
    }

    /// The last write of the broker's rates that was not a move's: the operator's, or a sweep.
    pub(super) fn last_foreign_rate(&self, broker: BrokerId, moment: Moment) -> Option<&Write> {
        let mut patches = self.patches_until(Resource::Broker(broker), moment);
        patches.find(|write| write.origin.call.is_none_or(|call| self.calls[call].operation == "clearThrottles"))
    }

    /// Whether a call has written throttles here that it had worked out from a look which was overtaken. Lists and
    /// notes are replaced whole, so such a write can undo another, and that is within the window of `belief`.
    pub(super) fn has_raced(&self, resource: &Resource, from: Moment, to: Moment) -> bool {
        self.patches_until(resource.clone(), to).take_while(|write| write.landed >= from).any(|write| {
            let Some(call) = write.origin.call else { return false };
            throttle_config(&write.before, resource) != throttle_config(&believed(&self.calls[call], write), resource)
        })
    }
}
