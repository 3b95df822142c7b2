//! Topic configs: Kafka's keys, the values people write for them, and what each release survives.

pub mod catalogue;
mod query;
pub mod units;
mod value;
pub mod zk_validation;

pub use query::{Resource, Scope, SettingsQuery};
pub use value::{read, read_patch, read_value, same};

use indexmap::IndexMap;
use serde::Serialize;
use std::borrow::Cow;
use std::collections::BTreeMap;

/// A topic's overrides, in Kafka's own spelling.
pub type Config = BTreeMap<String, String>;

/// `None` removes the key.
pub type Patch = BTreeMap<String, Option<String>>;

pub const DELETION_ENABLED: &str = "delete.topic.enable";
pub const MIN_ISR: &str = "min.insync.replicas";
pub const LEADER_THROTTLE: &str = "leader.replication.throttled.replicas";
pub const FOLLOWER_THROTTLE: &str = "follower.replication.throttled.replicas";
pub const THROTTLED_REPLICAS: [&str; 2] = [LEADER_THROTTLE, FOLLOWER_THROTTLE];
pub const THROTTLED_RATES: [&str; 2] = ["leader.replication.throttled.rate", "follower.replication.throttled.rate"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Topic,
    Broker,
    Cluster,
    Static,
    Default,
    Unknown,
}

#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    pub value: Option<String>,
    pub source: Source,
    /// What would apply without the override, where the cluster says.
    #[serde(skip)]
    pub inherited: Option<String>,
}

/// The values in force for a topic or broker, as far as the route can see them. They keep the broker's order, on
/// which the output of `kafka-topics.sh` depends.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(transparent)]
pub struct Settings(pub IndexMap<Cow<'static, str>, Entry>);

impl Settings {
    pub fn from_overrides(config: Config, source: Source) -> Self {
        let entry = |value| Entry { value: Some(value), source, inherited: None };
        Self(config.into_iter().map(|(key, value)| (key.into(), entry(value))).collect())
    }

    pub fn effective(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.value.as_deref()
    }

    /// The value set on this very topic or broker.
    pub fn own(&self, key: &str, source: Source) -> Option<&str> {
        self.0.get(key).filter(|entry| entry.source == source)?.value.as_deref()
    }

    /// The keys that are set on this very topic or broker.
    pub fn own_keys(&self, source: Source) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(_, entry)| entry.source == source).map(|(key, _)| key.as_ref())
    }

    /// Whether the key is set to `value`, or unset for `None`. A broker hides the value of a key that it does not know.
    pub fn shows(&self, key: &str, source: Source, value: Option<&str>) -> bool {
        match (self.0.get(key).filter(|entry| entry.source == source), value) {
            (Some(entry), Some(value)) => entry.value.as_ref().is_none_or(|shown| same(key, shown, value)),
            (entry, value) => entry.is_none() && value.is_none(),
        }
    }

    pub fn overrides(&self) -> Config {
        let own = self.0.iter().filter(|(_, entry)| entry.source == Source::Topic);
        own.filter_map(|(key, entry)| Some((key.to_string(), entry.value.clone()?))).collect()
    }

    pub fn min_isr(&self) -> Option<usize> {
        self.effective(MIN_ISR)?.trim().parse().ok()
    }
}

pub fn patched(mut config: Config, patch: &Patch) -> Config {
    for (key, value) in patch {
        match value {
            Some(value) => config.insert(key.clone(), value.clone()),
            None => config.remove(key),
        };
    }
    config
}

/// [`same`], where a key may be unset.
pub fn same_setting(key: &str, a: Option<&str>, b: Option<&str>) -> bool {
    match (a, b) {
        (Some(a), Some(b)) => same(key, a, b),
        _ => a == b,
    }
}
