//! A call's line back to whoever made it.

use crate::model::{Result, TopicName};
use async_trait::async_trait;
use serde::Serialize;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The JavaScript side of a call.
#[async_trait]
pub trait Caller: Send + Sync {
    fn progress(&self, progress: Progress);
    fn warn(&self, warning: Warning);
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
    ThrottleKept,
    TooFewInSync,
    TopicRecreated,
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
}

/// Counts finished work, and tells the caller if it has asked to be told.
pub struct ProgressCounter {
    listener: Option<Arc<dyn Caller>>,
    unit: Unit,
    total: usize,
    done: AtomicUsize,
}

impl ProgressCounter {
    pub(super) fn new(listener: Option<Arc<dyn Caller>>, unit: Unit, total: usize) -> Self {
        Self { listener, unit, total, done: AtomicUsize::new(0) }
    }

    pub fn advance(&self, count: usize) {
        let done = self.done.fetch_add(count, Ordering::Relaxed) + count;
        if let Some(listener) = &self.listener {
            listener.progress(Progress { done, total: self.total, unit: self.unit });
        }
    }

    /// Counts whatever is left, be it failed or skipped.
    pub fn finish(&self) {
        let left = self.total.saturating_sub(self.done.load(Ordering::Relaxed));
        if left > 0 {
            self.advance(left);
        }
    }
}
