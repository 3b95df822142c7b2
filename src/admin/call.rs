//! One call's deadline, its cancellation, and its line back to the caller.

use super::writes::WriteLog;
use crate::model::TopicName;
use parking_lot::Mutex;
use rand::rngs::StdRng;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

/// The most time that a part of a call leaves for the rest.
const LONGEST_RESERVE: Duration = Duration::from_secs(2);

pub use crate::engine::{Caller, Progress, Unit, Warning, WarningCode as Concern};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    Aborted,
    /// Holds the limit that ran out.
    Expired(Duration),
}

#[derive(Clone)]
pub struct Call {
    pub caller: Arc<dyn Caller>,
    pub writes: Arc<WriteLog>,
    /// The caller asked for a dry run.
    pub is_preview: bool,
    pub random: Arc<Mutex<StdRng>>,
    abort: CancellationToken,
    limit: Duration,
    /// The call's own `timeoutMs`, which progress does not extend.
    is_hard: bool,
    /// How long before the call's deadline this part of it has to stop.
    reserve: Duration,
    state: Arc<Mutex<State>>,
}

struct State {
    since: Instant,
    unlimited: usize,
    reached: bool,
    arrived_early: bool,
    /// A check may run several times, and its warning is given once.
    warned: BTreeSet<Warning>,
}

/// While it lives, only a hard limit applies.
pub struct Unlimited<'a>(&'a Call);

impl Call {
    pub(super) fn new(
        caller: Arc<dyn Caller>,
        abort: CancellationToken,
        own: Option<Duration>,
        default: Duration,
        random: Arc<Mutex<StdRng>>,
    ) -> Self {
        let state = State {
            since: Instant::now(),
            unlimited: 0,
            reached: false,
            arrived_early: false,
            warned: BTreeSet::new(),
        };
        Self {
            caller,
            writes: Arc::default(),
            is_preview: false,
            random,
            abort,
            limit: own.unwrap_or(default),
            is_hard: own.is_some(),
            reserve: Duration::ZERO,
            state: Arc::new(Mutex::new(state)),
        }
    }

    /// A part of this call, such as one topic's or one step's, that knows which writes were its own.
    pub fn part(&self) -> Self {
        Self { writes: Arc::new(WriteLog::part_of(&self.writes)), ..self.clone() }
    }

    /// A part that runs out of time a little early, so that the call can still look at what it came to.
    pub fn leaving_time(&self) -> Self {
        Self { reserve: (self.limit / 5).min(LONGEST_RESERVE), ..self.clone() }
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
        if self.state.lock().warned.insert(warning.clone()) {
            self.caller.warn(warning);
        }
    }

    fn deadline(&self) -> Instant {
        let state = self.state.lock();
        (if state.unlimited > 0 && !self.is_hard { Instant::now() } else { state.since }) + (self.limit - self.reserve)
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
