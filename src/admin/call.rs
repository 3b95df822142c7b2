//! One call's deadline, its cancellation, and its line back to the caller.

use crate::model::{Result, TopicName};
use async_trait::async_trait;
use parking_lot::Mutex;
use serde::Serialize;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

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

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Concern {
    BrokersUnreachable,
    CheckSkipped,
    ConfigOverwritten,
    DamagedZnode,
    Drift,
    TooFewInSync,
    TopicRecreated,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Warning {
    pub code: Concern,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic: Option<TopicName>,
}

/// The JavaScript side of a call.
#[async_trait]
pub trait Caller: Send + Sync {
    fn progress(&self, progress: Progress);
    fn warn(&self, warning: Warning);
    /// For each name, whether any of the caller's `RegExp`s matches it.
    async fn matches(&self, patterns: &[String], names: &[TopicName]) -> Result<Vec<bool>>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    Aborted,
    /// Holds the limit that ran out.
    Expired(Duration),
}

pub struct Call {
    pub caller: Arc<dyn Caller>,
    abort: CancellationToken,
    limit: Duration,
    /// The call's own `timeoutMs`, which progress does not extend.
    is_hard: bool,
    state: Mutex<State>,
}

struct State {
    since: Instant,
    unlimited: usize,
    reached: bool,
    arrived_early: bool,
    /// The cluster-wide warnings so far, each of which is given once.
    warned: Vec<Warning>,
}

/// While it lives, only a hard limit applies.
pub struct Unlimited<'a>(&'a Call);

impl Call {
    pub(super) fn new(
        caller: Arc<dyn Caller>,
        abort: CancellationToken,
        own: Option<Duration>,
        default: Duration,
    ) -> Self {
        let state =
            State { since: Instant::now(), unlimited: 0, reached: false, arrived_early: false, warned: Vec::new() };
        Self { caller, abort, limit: own.unwrap_or(default), is_hard: own.is_some(), state: Mutex::new(state) }
    }

    pub fn made_progress(&self) {
        if !self.is_hard {
            self.state.lock().since = Instant::now();
        }
    }

    pub fn without_limit(&self) -> Unlimited<'_> {
        self.state.lock().unlimited += 1;
        Unlimited(self)
    }

    /// Records whether an attempt got through to a cluster.
    pub fn note_contact(&self, reached: bool) {
        let mut state = self.state.lock();
        state.arrived_early |= !reached && !state.reached;
        state.reached |= reached;
    }

    pub fn has_reached_cluster(&self) -> bool {
        self.state.lock().reached
    }

    /// The cluster was not up when the call began, so more brokers may be on their way.
    pub fn arrived_early(&self) -> bool {
        self.state.lock().arrived_early
    }

    pub fn warn(&self, code: Concern, topic: Option<&TopicName>, message: String) {
        let warning = Warning { code, message, topic: topic.cloned() };
        if topic.is_none() {
            let warned = &mut self.state.lock().warned;
            if warned.contains(&warning) {
                return;
            }
            warned.push(warning.clone());
        }
        self.caller.warn(warning);
    }

    fn deadline(&self) -> Instant {
        let state = self.state.lock();
        (if state.unlimited > 0 && !self.is_hard { Instant::now() } else { state.since }) + self.limit
    }

    pub fn stopped(&self) -> Option<Stop> {
        let expired = (Instant::now() >= self.deadline()).then_some(Stop::Expired(self.limit));
        self.abort.is_cancelled().then_some(Stop::Aborted).or(expired)
    }

    /// Runs `work` until it ends or the call has to.
    pub async fn guard<T>(&self, work: impl Future<Output = T>) -> std::result::Result<T, Stop> {
        let mut work = std::pin::pin!(work);
        loop {
            if let Some(stop) = self.stopped() {
                return Err(stop);
            }
            tokio::select! {
                biased;
                value = &mut work => return Ok(value),
                () = self.abort.cancelled() => {}
                () = tokio::time::sleep_until(self.deadline()) => {}
            }
        }
    }
}

impl Drop for Unlimited<'_> {
    fn drop(&mut self) {
        self.0.state.lock().unlimited -= 1;
        self.0.made_progress();
    }
}
