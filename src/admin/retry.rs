//! The one loop that tries again. A wait is the same loop, over an attempt that fails with "not yet".

use super::Job;
use super::call::Stop;
use crate::error;
use crate::model::error::only;
use crate::model::{Code, Error, Outcome, Result};
use crate::wire::dial::silence;
use std::time::Duration;

/// Items per attempt: it bounds the size of replies, and lets a large batch show progress.
const CHUNK: usize = 1000;
/// A wait asks again after 1, 2, 4 ... milliseconds. A cluster that is down is left alone for longer.
const POLLING: (Duration, Duration) = (Duration::from_millis(1), Duration::from_millis(100));
const RECONNECTING: (Duration, Duration) = (Duration::from_millis(25), Duration::from_millis(1000));

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stakes {
    Read,
    Write,
}

impl Stakes {
    pub fn unless(dry_run: bool) -> Self {
        if dry_run { Self::Read } else { Self::Write }
    }
}

struct Item<T> {
    settled: Option<Result<T>>,
    last_error: Option<Error>,
    /// An attempt may have been applied without our hearing of it.
    in_doubt: bool,
}

impl Job<'_> {
    pub(super) async fn read<T, F>(&self, attempt: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        self.one(Stakes::Read, attempt).await
    }

    pub(super) async fn one<T, F>(&self, stakes: Stakes, attempt: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        only(self.each(&[()], stakes, |_| futures::FutureExt::map(attempt(), |result| vec![result])).await)
    }

    /// Repeats `attempt` for the items whose failure is transient, until the call has to stop. An item that fails after
    /// a lost reply has the outcome `unknown`, unless the route has verified otherwise.
    pub(super) async fn each<I: Clone, T, F>(
        &self,
        inputs: &[I],
        stakes: Stakes,
        attempt: impl Fn(Vec<I>) -> F,
    ) -> Vec<Result<T>>
    where
        F: Future<Output = Vec<Result<T>>>,
    {
        let mut items: Vec<Item<T>> =
            inputs.iter().map(|_| Item { settled: None, last_error: None, in_doubt: false }).collect();
        let mut pending: Vec<usize> = (0..inputs.len()).collect();
        let mut pause = Duration::ZERO;
        let stop = 'trying: loop {
            for chunk in pending.chunks(CHUNK) {
                if let Some(stop) = self.call.stopped() {
                    break 'trying Some(stop);
                }
                match self.call.guard(attempt(chunk.iter().map(|index| inputs[*index].clone()).collect())).await {
                    Ok(results) => {
                        chunk.iter().zip(results).for_each(|(index, result)| self.record(&mut items[*index], result))
                    }
                    Err(stop) => {
                        chunk.iter().for_each(|index| items[*index].in_doubt |= stakes == Stakes::Write);
                        break 'trying Some(stop);
                    }
                }
            }
            pending.retain(|index| items[*index].settled.is_none());
            let Some(first) = pending.first() else { break None };
            let is_down = items[*first]
                .last_error
                .as_ref()
                .is_some_and(|error| matches!(error.code, Code::ConnectionFailed | Code::ClusterError));
            let (least, most) = if is_down { RECONNECTING } else { POLLING };
            pause = (pause * 2).clamp(least, most);
            if let Err(stop) = self.call.guard(tokio::time::sleep(pause.mul_f64(rand::random_range(0.75..=1.0)))).await
            {
                break Some(stop);
            }
        };
        let awaited = stop.and_then(|_| self.route.awaited());
        let conclude = |Item { settled, last_error, in_doubt }| {
            let result = settled.unwrap_or_else(|| Err(self.give_up(stop, last_error, awaited.as_deref())));
            result.map_err(|error: Error| match stakes {
                Stakes::Read => error.outcome(Outcome::NotApplied),
                Stakes::Write if in_doubt && !error.verified => error.outcome(Outcome::Unknown),
                Stakes::Write => error,
            })
        };
        items.into_iter().map(conclude).collect()
    }

    fn record<T>(&self, item: &mut Item<T>, result: Result<T>) {
        self.call.note_contact(result.as_ref().err().is_none_or(|error| error.code != Code::ConnectionFailed));
        match result {
            Err(error) if error.transient => {
                item.in_doubt |= error.outcome == Outcome::Unknown;
                item.last_error = Some(error);
            }
            result => {
                self.call.made_progress();
                item.settled = Some(result);
            }
        }
    }

    /// The error for a call that has to stop, with what was in the way.
    pub(super) fn give_up(&self, stop: Option<Stop>, last: Option<Error>, awaited: Option<&str>) -> Error {
        let Some(Stop::Expired(limit)) = stop else { return error!(Aborted, "The call was aborted.") };
        let limit = limit.as_millis();
        let mut error =
            last.unwrap_or_else(|| error!(ConnectionFailed, "{}", silence(awaited.unwrap_or("the cluster"))));
        (error.transient, error.verified) = (false, false);
        match error.code {
            Code::ConnectionFailed if !self.call.has_reached_cluster() => {
                error.prefixed(format!("No cluster reached in {limit} ms. "))
            }
            Code::ConnectionFailed | Code::Timeout => {
                error.code(Code::Timeout).prefixed(format!("Timed out after {limit} ms. "))
            }
            _ => error.prefixed(format!("Gave up after {limit} ms. ")),
        }
    }
}

/// For a failure that comes after the write.
pub fn applied(error: Error) -> Error {
    let outcome = error.outcome.max(Outcome::Applied);
    error.outcome(outcome)
}

/// Takes the items that have succeeded so far through one more stage, and leaves the failures in their places.
pub async fn advance<A, B, F>(items: Vec<Result<A>>, stage: impl FnOnce(Vec<A>) -> F) -> Vec<Result<B>>
where
    F: Future<Output = Vec<Result<B>>>,
{
    let mut going = Vec::new();
    let places: Vec<Result<()>> = items.into_iter().map(|item| item.map(|value| going.push(value))).collect();
    let mut results = (if going.is_empty() { Vec::new() } else { stage(going).await }).into_iter();
    let mut next = || results.next().unwrap_or_else(|| Err(error!(InternalError, "An item of a batch went missing.")));
    places.into_iter().map(|place| place.and_then(|()| next())).collect()
}
