//! A call's line back to whoever made it.

use crate::model::{BrokerId, Result, TopicName};
use async_trait::async_trait;
use serde::Serialize;
use std::collections::BTreeMap;

/// The JavaScript side of a call.
#[async_trait]
pub trait Caller: Send + Sync {
    fn progress(&self, progress: Progress);
    fn warn(&self, warning: Warning);
    /// Only the command line has a use for it.
    fn forecast(&self, _: Forecast) {}
    /// For each name, whether any of the caller's `RegExp`s matches it.
    async fn matches(&self, patterns: &[String], names: &[TopicName]) -> Result<Vec<bool>>;
    /// Hands over a JSON list of a watch's events, and returns once the reader asks for more.
    async fn deliver(&self, events: String);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum WarningCode {
    BrokersUnreachable,
    CheckSkipped,
    ConfigOverwritten,
    DamagedZnode,
    Drift,
    MoveStalled,
    ThrottleKept,
    TooFewInSync,
    TopicRecreated,
    Unbalanced,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Warning {
    pub code: WarningCode,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic: Option<TopicName>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Topics,
    Partitions,
    Steps,
}

#[derive(Clone, Copy, Serialize)]
pub struct Progress {
    pub done: usize,
    pub total: usize,
    pub unit: Unit,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<Bytes>,
}

/// Of what moves copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Bytes {
    pub done: i64,
    pub total: i64,
}

/// What the moves of a dry run would take.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Forecast {
    /// That are left to copy.
    pub bytes: i64,
    /// At the call's throttle.
    pub seconds: Option<f64>,
    /// The bytes that each broker gains or loses.
    pub changes: BTreeMap<BrokerId, i64>,
    /// How many partitions the figures leave out.
    pub unknown_sizes: usize,
}
