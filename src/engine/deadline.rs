//! When a call has to stop: at its abort, or when its time is up.

use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

/// The most time that a part of a call leaves for the rest.
const LONGEST_RESERVE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Aborted,
    /// Holds the limit that ran out.
    Expired(Duration),
}

#[derive(Clone, Copy)]
pub enum Limit {
    /// The call's own `timeoutMs`, for the whole of it.
    Hard(Duration),
    /// The `Admin`'s, which starts afresh whenever the call gets somewhere.
    WithoutProgress(Duration),
}

#[derive(Clone)]
pub struct Deadline {
    abort: CancellationToken,
    limit: Limit,
    /// How long before the whole call's deadline this part of it has to stop.
    reserve: Duration,
    clock: Arc<Mutex<Clock>>,
}

struct Clock {
    /// What the limit counts from.
    since: Instant,
    /// How many [`Suspension`]s there are.
    suspensions: usize,
}

/// While it lives, only a hard limit applies.
pub struct Suspension<'a>(&'a Deadline);

impl Limit {
    fn duration(self) -> Duration {
        match self {
            Self::Hard(duration) | Self::WithoutProgress(duration) => duration,
        }
    }
}

impl Deadline {
    pub(super) fn new(limit: Limit, abort: CancellationToken) -> Self {
        let clock = Clock { since: Instant::now(), suspensions: 0 };
        Self { abort, limit, reserve: Duration::ZERO, clock: Arc::new(Mutex::new(clock)) }
    }

    pub(super) fn with_reserve(&self) -> Self {
        Self { reserve: (self.limit.duration() / 5).min(LONGEST_RESERVE), ..self.clone() }
    }

    /// [`Self::with_reserve`], and no more than `patience` without progress, unless the call has a limit of its own.
    pub(super) fn with_patience(&self, patience: Duration) -> Self {
        let mut deadline = self.with_reserve();
        if let Limit::WithoutProgress(limit) = self.limit {
            deadline.reserve = deadline.reserve.max(limit.saturating_sub(patience));
        }
        deadline
    }

    /// The same limit, counted from now.
    pub(super) fn restarted(&self) -> Self {
        Self::new(self.limit, self.abort.clone())
    }

    pub fn note_progress(&self) {
        if let Limit::WithoutProgress(_) = self.limit {
            self.clock.lock().since = Instant::now();
        }
    }

    /// For a wait that may rightly take hours, as a move does.
    pub fn suspend(&self) -> Suspension<'_> {
        self.clock.lock().suspensions += 1;
        Suspension(self)
    }

    pub fn stopped(&self) -> Option<Stop> {
        if self.abort.is_cancelled() {
            return Some(Stop::Aborted);
        }
        (Instant::now() >= self.expiry()).then_some(Stop::Expired(self.limit.duration()))
    }

    pub(super) fn time_left(&self) -> Duration {
        self.expiry().saturating_duration_since(Instant::now())
    }

    /// Runs `work` until it ends or the call has to.
    pub async fn guard<T>(&self, work: impl Future<Output = T>) -> Result<T, Stop> {
        let mut work = std::pin::pin!(work);
        // The expiry may have moved while we slept.
        loop {
            if let Some(stop) = self.stopped() {
                return Err(stop);
            }
            tokio::select! {
                biased;
                value = &mut work => return Ok(value),
                () = self.abort.cancelled() => {}
                () = tokio::time::sleep_until(self.expiry()) => {}
            }
        }
    }

    /// Runs `work` for as long as it takes, unless the call is aborted.
    pub(super) async fn guard_from_abort<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.abort.cancelled() => None,
            value = work => Some(value),
        }
    }

    fn expiry(&self) -> Instant {
        let clock = self.clock.lock();
        let is_suspended = clock.suspensions > 0 && matches!(self.limit, Limit::WithoutProgress(_));
        let since = if is_suspended { Instant::now() } else { clock.since };
        since + (self.limit.duration() - self.reserve)
    }
}

impl Drop for Suspension<'_> {
    fn drop(&mut self) {
        self.0.clock.lock().suspensions -= 1;
        self.0.note_progress();
    }
}
