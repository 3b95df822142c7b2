//! Topic names and ids, parsed once at the edge.

use super::error::excerpt;
use super::input::Input;
use super::{Error, Result};
use crate::{bail, error};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use rand::Rng;
use serde::{Serialize, Serializer};
use std::fmt::{Display, Formatter};
use std::ops::Deref;
use std::sync::Arc;
use uuid::Uuid;

const LONGEST: usize = 249;
/// The topics that Kafka makes for itself, and that no spec may name.
const RESERVED: [&str; 4] = ["__consumer_offsets", "__transaction_state", "__share_group_state", "__cluster_metadata"];
/// Tiered storage keeps its index here, though Metadata does not flag it as internal. Exported topic files may declare
/// it, and have to stay readable.
const REMOTE_LOG_METADATA: &str = "__remote_log_metadata";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct TopicName(Arc<str>);

impl TopicName {
    pub fn parse(raw: &str) -> Result<Self> {
        let is_legal = |character: &char| character.is_ascii_alphanumeric() || matches!(character, '.' | '_' | '-');
        let problem = if raw.is_empty() {
            "it is empty. Give the topic a name".to_owned()
        } else if raw == "." || raw == ".." {
            "Kafka reserves '.' and '..'. Choose another name".to_owned()
        } else if let Some(character) = raw.chars().find(|character| !is_legal(character)) {
            format!("it contains {character:?}. Use only ASCII letters, digits, '.', '_' and '-'")
        } else if raw.len() > LONGEST {
            format!("it has {} characters. Use at most {LONGEST}", raw.len())
        } else {
            return Ok(Self(raw.into()));
        };
        Err(error!(InvalidTopicName, "Topic name '{}' is invalid: {problem}.", excerpt(raw)).topic(raw))
    }

    pub fn read(input: Input) -> Result<Self> {
        Self::parse(input.text()?)
    }

    /// A name that the cluster itself listed, which older rules may have allowed.
    pub fn listed(raw: &str) -> Self {
        Self(raw.into())
    }

    /// By its name. A broker may flag other topics too.
    pub fn is_internal(&self) -> bool {
        self.is_reserved() || &*self.0 == REMOTE_LOG_METADATA
    }

    fn is_reserved(&self) -> bool {
        RESERVED.contains(&&*self.0)
    }

    /// Refuses a topic that belongs to Kafka. `action` is a past participle.
    pub fn refuse_internal(&self, action: &str) -> Result<()> {
        if self.is_internal() { Err(Error::internal_topic(self, action)) } else { Ok(()) }
    }

    /// Refuses a name that no spec or plan may hold.
    pub fn refuse_reserved(&self, action: &str) -> Result<()> {
        if self.is_reserved() { Err(Error::internal_topic(self, action)) } else { Ok(()) }
    }

    /// Two topics with the same key cannot both exist.
    pub fn collision_key(&self) -> String {
        self.0.replace('.', "_")
    }

    pub fn can_collide(&self) -> bool {
        self.0.contains(['.', '_'])
    }
}

impl Deref for TopicName {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Display for TopicName {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TopicId(pub Uuid);

impl TopicId {
    /// Like Kafka's own ids, never one whose text starts with `-`, which a command line would take for a flag.
    pub fn generate(random: &mut impl Rng) -> Self {
        loop {
            let id = Self(uuid::Builder::from_random_bytes(random.random()).into_uuid());
            if !id.to_string().starts_with('-') {
                return id;
            }
        }
    }

    /// Zero means "no id" on the wire.
    pub fn from_wire(id: Uuid) -> Option<Self> {
        (!id.is_nil()).then_some(Self(id))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let bytes = URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).ok()?;
        Uuid::from_slice(&bytes).ok().map(Self)
    }

    pub fn read(input: Input) -> Result<Self> {
        match Self::parse(input.text()?) {
            Some(id) => Ok(id),
            None => bail!(InvalidArgument, "{} must be a topic's id: 22 characters of base64url.", input.label),
        }
    }
}

impl Display for TopicId {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        f.write_str(&URL_SAFE_NO_PAD.encode(self.0.as_bytes()))
    }
}

impl Serialize for TopicId {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Code;

    #[test]
    fn names_follow_kafkas_rules() {
        for name in ["valid", "TOPIC", "_0-9_.", "...", &"x".repeat(249)] {
            assert_eq!(&*TopicName::parse(name).unwrap(), name);
        }
        for name in ["", "foo bar", "..", "foo:bar", "a/b", ".", "é", &"x".repeat(250)] {
            assert_eq!(TopicName::parse(name).unwrap_err().code, Code::InvalidTopicName);
        }
    }

    #[test]
    fn ids_survive_their_text_form() {
        let id = TopicId::generate(&mut rand::rng());
        assert_eq!(id.to_string().len(), 22);
        assert_eq!(TopicId::parse(&id.to_string()), Some(id));
        assert_eq!(TopicId::parse("short"), None);
    }
}
