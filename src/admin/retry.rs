//! The one loop that tries again. A wait is the same loop, over an attempt that fails with "not yet".

use super::Job;
use super::call::Stop;
use crate::error;
use crate::model::error::only;
use crate::model::{Code, Error, Outcome, Result};
use crate::wire::dial::silence;
use futures::FutureExt;
use rand::Rng;
use std::future::{Ready, ready};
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

/// What a look at the cluster, just before a write, comes to.
pub enum Verdict<W, T> {
    Write(W),
    /// Nothing is left to write.
    Done(T),
}

struct Item<T> {
    settled: Option<Result<T>>,
    last_error: Option<Error>,
    /// An attempt may have been applied without our hearing of it.
    in_doubt: bool,
    /// The last look found nothing to write.
    was_done: bool,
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
        only(self.each(&[()], stakes, |_| attempt().map(|result| vec![result])).await)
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
        self.repeat(inputs, stakes, without_looking, attempt).await
    }

    /// [`Self::each_judged`] for one item.
    pub(super) async fn one_judged<W, T, J, F>(
        &self,
        stakes: Stakes,
        judge: impl Fn() -> J,
        write: impl Fn(W) -> F,
    ) -> Result<T>
    where
        J: Future<Output = Result<Verdict<W, T>>>,
        F: Future<Output = Result<T>>,
    {
        let judge = |_| judge().map(|verdict| vec![verdict]);
        let write = |mut writes: Vec<W>| write(writes.remove(0)).map(|result| vec![result]);
        only(self.each_judged(&[()], stakes, judge, write).await)
    }

    /// [`Self::each`], with a look at the cluster before every attempt, since any time may pass between two. Like
    /// `write`, `judge` makes one attempt: a retry loop inside it would count as progress, and put off the deadline.
    pub(super) async fn each_judged<I: Clone, W, T, J, F>(
        &self,
        inputs: &[I],
        stakes: Stakes,
        judge: impl Fn(Vec<I>) -> J,
        write: impl Fn(Vec<W>) -> F,
    ) -> Vec<Result<T>>
    where
        J: Future<Output = Vec<Result<Verdict<W, T>>>>,
        F: Future<Output = Vec<Result<T>>>,
    {
        // A look that calls for a write settles nothing, but shows that the cluster was reached.
        let note_contact = |verdicts: &Vec<Result<Verdict<W, T>>>| {
            if verdicts.iter().any(Result::is_ok) {
                self.call.note_contact(true);
            }
        };
        self.repeat(inputs, stakes, |inputs| judge(inputs).inspect(note_contact), write).await
    }

    /// The loop itself: judge, write, pause, until every item has settled or the call has to stop.
    async fn repeat<I: Clone, W, T, J, F>(
        &self,
        inputs: &[I],
        stakes: Stakes,
        judge: impl Fn(Vec<I>) -> J,
        write: impl Fn(Vec<W>) -> F,
    ) -> Vec<Result<T>>
    where
        J: Future<Output = Vec<Result<Verdict<W, T>>>>,
        F: Future<Output = Vec<Result<T>>>,
    {
        let mut items: Vec<Item<T>> =
            inputs.iter().map(|_| Item { settled: None, last_error: None, in_doubt: false, was_done: false }).collect();
        let mut pending: Vec<usize> = (0..inputs.len()).collect();
        let mut pause = Duration::ZERO;
        let stop = 'trying: loop {
            for chunk in pending.chunks(CHUNK) {
                let verdicts =
                    match self.call.guard(judge(chunk.iter().map(|index| inputs[*index].clone()).collect())).await {
                        Ok(verdicts) => verdicts,
                        Err(stop) => break 'trying Some(stop),
                    };
                let (due, writes) = self.note_verdicts(&mut items, chunk, verdicts);
                if due.is_empty() {
                    continue;
                }
                if let Some(stop) = self.call.stopped() {
                    break 'trying Some(stop);
                }
                match self.call.guard(write(writes)).await {
                    Ok(results) => {
                        due.iter().zip(results).for_each(|(index, result)| self.record(&mut items[*index], result))
                    }
                    Err(stop) => {
                        due.iter().for_each(|index| items[*index].in_doubt |= stakes == Stakes::Write);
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
            let jitter = self.call.random.lock().random_range(0.75..=1.0);
            if let Err(stop) = self.call.guard(tokio::time::sleep(pause.mul_f64(jitter))).await {
                break Some(stop);
            }
        };
        let awaited = stop.and_then(|_| self.route.awaited());
        let conclude = |Item { settled, last_error, in_doubt, was_done }| {
            let result = settled.unwrap_or_else(|| Err(self.give_up(stop, last_error, awaited.as_deref())));
            let outcome = match &result {
                _ if stakes == Stakes::Read => Outcome::NotApplied,
                Ok(_) if was_done && !in_doubt => Outcome::NotApplied,
                Ok(_) => Outcome::Applied,
                Err(error) if in_doubt && !error.verified => Outcome::Unknown,
                Err(error) => error.outcome,
            };
            self.call.writes.record(outcome);
            result.map_err(|error| error.outcome(outcome))
        };
        items.into_iter().map(conclude).collect()
    }

    /// The places of the items that need a write, and those writes.
    fn note_verdicts<W, T>(
        &self,
        items: &mut [Item<T>],
        places: &[usize],
        verdicts: Vec<Result<Verdict<W, T>>>,
    ) -> (Vec<usize>, Vec<W>) {
        let (mut due, mut writes) = (Vec::new(), Vec::new());
        for (index, verdict) in places.iter().copied().zip(verdicts) {
            match verdict {
                Ok(Verdict::Write(write)) => {
                    due.push(index);
                    writes.push(write);
                }
                Ok(Verdict::Done(value)) => {
                    items[index].was_done = true;
                    self.record(&mut items[index], Ok(value));
                }
                // Whatever became of a read, it wrote nothing.
                Err(error) => self.record(&mut items[index], Err(error.outcome(Outcome::NotApplied))),
            }
        }
        (due, writes)
    }

    fn record<T>(&self, item: &mut Item<T>, result: Result<T>) {
        self.call.note_contact(result.as_ref().err().is_none_or(|error| error.code != Code::ConnectionFailed));
        match result {
            Err(error) if error.transient => {
                item.in_doubt |= error.outcome != Outcome::NotApplied;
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

/// The judge of a write that is safe whatever has changed. In `each_judged` it passes for a look that reached the
/// cluster, so a real one has to come first.
pub fn without_looking<I, T>(inputs: Vec<I>) -> Ready<Vec<Result<Verdict<I, T>>>> {
    ready(inputs.into_iter().map(|input| Ok(Verdict::Write(input))).collect())
}

/// For an item of a batch that fails after its write. A whole call's error gets its outcome from the call's log.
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
