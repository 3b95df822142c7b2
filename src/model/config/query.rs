//! Whose config is asked for, and how much of it.

use super::Source;
use crate::model::{BrokerId, TopicName};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Resource {
    Topic(TopicName),
    Broker(BrokerId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    /// The values that are set on this very topic or broker.
    Overrides,
    /// Every value in force.
    All,
    /// Every value in force, and what each override hides.
    Inherited,
    /// At least these keys, whatever their source.
    Keys(&'static [&'static str]),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SettingsQuery {
    pub resource: Resource,
    pub scope: Scope,
}

impl Resource {
    pub fn topic(&self) -> Option<&TopicName> {
        if let Self::Topic(name) = self { Some(name) } else { None }
    }

    /// The source of the values that are set on it.
    pub fn source(&self) -> Source {
        if let Self::Topic(_) = self { Source::Topic } else { Source::Broker }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Topic(name) => name.to_string(),
            Self::Broker(id) => id.to_string(),
        }
    }
}

impl SettingsQuery {
    pub fn own(resource: &Resource) -> Self {
        Self { resource: resource.clone(), scope: Scope::Overrides }
    }

    pub fn topic(name: &TopicName, scope: Scope) -> Self {
        Self { resource: Resource::Topic(name.clone()), scope }
    }
}
