//! The one loop that tries again. Reads, writes and waits all run on it, so a timeout can always say what was in the way.

use super::batch::Answer;
use super::context::Context;
use super::deadline::Stop;
use crate::brokers::Delays;
use crate::error;
use crate::model::attempt::single;
use crate::model::error::Fault;
use crate::model::topic::Cluster;
use crate::model::{Attempt, Code, Error, Outcome, Result, Setback};
use crate::route::Capabilities;
use crate::wire::dial::silence;
use futures::FutureExt;
use rand::Rng;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

/// Items per attempt. It bounds the size of replies, and lets a large batch show progress.
const CHUNK: usize = 1000;
/// The pause between two attempts, which starts small and grows.
const POLLING: RangeInclusive<Duration> = Duration::from_millis(1)..=Duration::from_millis(100);
/// A cluster that is down is left alone for longer.
const RECONNECTING: RangeInclusive<Duration> = Duration::from_millis(25)..=Duration::from_millis(1000);
/// A wait asks again after this part of the time that it has taken so far, so that it ends little later than it could.
const WAITED_PER_POLL: u32 = 16;
/// A wait that is younger than this is likely to end soon, so the time that a round has taken counts toward the pause after it.
const USUAL_WAIT: Duration = Duration::from_secs(1);
/// About what a broker takes to open a log or to store a config. Asking about many keeps it from that work.
const PAUSE_PER_ITEM: Duration = Duration::from_millis(1);
const LONGEST_PAUSE_FOR_ITEMS: Duration = Duration::from_secs(1);
/// A pause for many items leaves the call time for at least this many more rounds.
const SPARE_ROUNDS: u32 = 8;

/// Hands out the items that have not settled, chunk by chunk and round after round, with a pause between rounds.
pub(super) struct RetryLoop<'a, I, T> {
    context: &'a Context,
    entries: Vec<Entry<I, T>>,
    /// How far the present round has come in `entries`.
    position: usize,
    pause: Duration,
    /// The start of a wait for the brokers. Any other loop doubles its pause each time.
    polling_since: Option<Instant>,
    round_started: Instant,
}

pub(super) struct Entry<I, T> {
    pub item: I,
    pub history: History<T>,
}

/// What the attempts at one item have come to.
pub(super) struct History<T> {
    settled: Option<Result<T>>,
    last_setback: Option<Setback>,
    /// An attempt may have written without our hearing of it.
    pub in_doubt: bool,
    /// The cluster has answered a write with success.
    pub was_accepted: bool,
}

impl<'a, I, T> RetryLoop<'a, I, T> {
    pub fn new(context: &'a Context, items: Vec<I>) -> Self {
        let mut entries = Vec::with_capacity(items.len());
        for item in items {
            let history = History { settled: None, last_setback: None, in_doubt: false, was_accepted: false };
            entries.push(Entry { item, history });
        }
        Self {
            context,
            entries,
            position: 0,
            pause: Duration::ZERO,
            polling_since: None,
            round_started: Instant::now(),
        }
    }

    /// For something that is under way, and should be noticed soon after it has happened.
    pub fn polling(context: &'a Context, items: Vec<I>) -> Self {
        Self { polling_since: Some(Instant::now()), ..Self::new(context, items) }
    }

    /// `None` once every item has settled.
    pub async fn next_chunk(&mut self) -> std::result::Result<Option<Vec<&mut Entry<I, T>>>, Stop> {
        if self.entries[self.position..].iter().all(Entry::has_settled) {
            let Some(first) = self.entries.iter().find(|entry| !entry.has_settled()) else { return Ok(None) };
            self.pause = self.next_pause(&first.history);
            // Even a sleep of no time lasts until the timer's next tick.
            if !self.pause.is_zero() {
                // Clients that failed together should not all come back together.
                let jitter = self.context.random().random_range(0.75..=1.0);
                self.context.deadline().guard(tokio::time::sleep(self.pause.mul_f64(jitter))).await?;
            }
            self.round_started = Instant::now();
            self.position = 0;
        }
        let mut chunk = Vec::new();
        for entry in &mut self.entries[self.position..] {
            if chunk.len() == CHUNK {
                break;
            }
            self.position += 1;
            if !entry.has_settled() {
                chunk.push(entry);
            }
        }
        Ok(Some(chunk))
    }

    fn next_pause(&self, history: &History<T>) -> Duration {
        match self.polling_since {
            _ if history.found_cluster_down() => within(RECONNECTING, self.pause * 2),
            Some(since) => {
                let waited = since.elapsed();
                let open = self.entries.iter().filter(|entry| !entry.has_settled()).count();
                let for_items = pause_for_items(open, waited, self.context.deadline().time_left());
                pause_for_age(waited, self.round_started.elapsed()).max(for_items)
            }
            None => within(POLLING, self.pause * 2),
        }
    }

    /// `ending` is how the caller's loop over the chunks has ended. Gives each item's result and what it has written.
    pub fn finish(self, ending: std::result::Result<(), Stop>) -> Vec<(Answer<I, T>, Outcome)> {
        let delays = if ending.is_err() { self.context.route().delays() } else { Delays::default() };
        let mut answers = Vec::with_capacity(self.entries.len());
        for Entry { item, mut history } in self.entries {
            let result = match (history.settled.take(), ending) {
                (Some(result), _) => result,
                (None, Err(stop)) => Err(self.context.stop_error(stop, history.last_setback.take(), &delays)),
                (None, Ok(())) => Err(error!(InternalError, "An item of a batch was left without an answer.")),
            };
            let outcome = history.outcome(&result);
            answers.push((Answer { item, result: result.map_err(|error| error.outcome(outcome)) }, outcome));
        }
        answers
    }

    /// [`Self::finish`] for a loop that has only read.
    pub fn finish_reading(self, ending: std::result::Result<(), Stop>) -> Vec<Answer<I, T>> {
        self.finish(ending).into_iter().map(|(answer, _)| answer).collect()
    }
}

impl<I, T> Entry<I, T> {
    fn has_settled(&self) -> bool {
        self.history.settled.is_some()
    }
}

impl<T> History<T> {
    /// Whatever became of a read, it wrote nothing.
    pub fn record_read(&mut self, context: &Context, attempt: Attempt<T>) {
        self.record(context, attempt.map_err(|setback| setback.with_outcome(Outcome::NotApplied)));
    }

    pub fn record_write(&mut self, context: &Context, attempt: Attempt<T>) {
        self.was_accepted = attempt.is_ok();
        self.record(context, attempt);
    }

    fn record(&mut self, context: &Context, attempt: Attempt<T>) {
        context.note_contact(!attempt.as_ref().is_err_and(|setback| setback.has_code(Code::ConnectionFailed)));
        let result = match attempt {
            Ok(value) => Ok(value),
            Err(Setback::Failed(error)) => Err(error),
            Err(setback) => {
                self.in_doubt |= setback.outcome() != Outcome::NotApplied;
                self.last_setback = Some(setback);
                return;
            }
        };
        context.deadline().note_progress();
        self.settled = Some(result);
    }

    fn outcome(&self, result: &Result<T>) -> Outcome {
        match result {
            Ok(_) if self.was_accepted => Outcome::Applied,
            // It needs no write any more, which may be our own doing or another client's.
            Ok(_) if self.in_doubt => Outcome::Unknown,
            Ok(_) => Outcome::NotApplied,
            Err(error) if self.in_doubt && !error.verified => Outcome::Unknown,
            Err(error) => error.outcome,
        }
    }

    fn found_cluster_down(&self) -> bool {
        let error = self.last_setback.as_ref().and_then(Setback::error);
        error.is_some_and(|error| matches!(error.code, Code::ConnectionFailed | Code::ClusterError))
    }
}

impl Context {
    /// Repeats `attempt` until it is done or has failed, or the call has to stop.
    ///
    /// An attempt must not have a loop like this inside it: that would count as progress, and put off the deadline.
    pub async fn read<T, F>(&self, attempt: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Attempt<T>>,
    {
        let answers = self.read_each(vec![()], |_| attempt().map(|result| vec![result])).await;
        single(answers.into_iter().map(|answer| answer.result).collect())
    }

    /// [`Self::read`] for many items. `attempt` gets those that are still open, and gives one result for each.
    pub async fn read_each<I: Clone, T, F>(&self, items: Vec<I>, attempt: impl Fn(Vec<I>) -> F) -> Vec<Answer<I, T>>
    where
        F: Future<Output = Vec<Attempt<T>>>,
    {
        let mut retry = RetryLoop::new(self, items);
        let ending = async {
            while let Some(chunk) = retry.next_chunk().await? {
                let items = chunk.iter().map(|entry| entry.item.clone()).collect();
                let results = self.deadline().guard(attempt(items)).await?;
                for (entry, result) in chunk.into_iter().zip(results) {
                    entry.history.record_read(self, result);
                }
            }
            Ok(())
        };
        let ending = ending.await;
        retry.finish_reading(ending)
    }

    pub async fn cluster(&self) -> Result<Arc<Cluster>> {
        self.read(|| self.route().cluster()).await
    }

    pub async fn capabilities(&self) -> Result<Capabilities> {
        if let Some(known) = self.call.capabilities.get() {
            return Ok(*known);
        }
        // A route may know them without asking, which the loop would take for having reached the cluster.
        if let Ok(Ok(capabilities)) = self.deadline().guard(self.try_capabilities()).await {
            return Ok(capabilities);
        }
        self.read(|| self.try_capabilities()).await
    }

    /// One call goes by one set of capabilities from start to end.
    pub async fn try_capabilities(&self) -> Attempt<Capabilities> {
        if let Some(known) = self.call.capabilities.get() {
            return Ok(*known);
        }
        let capabilities = self.route().capabilities().await?;
        Ok(*self.call.capabilities.get_or_init(|| capabilities))
    }

    /// Runs work of our own, such as planning, under the call's deadline. `delay` is what a timeout says.
    pub async fn within_deadline<T>(&self, delay: &str, work: impl Future<Output = T>) -> Result<T> {
        self.deadline()
            .guard(work)
            .await
            .map_err(|stop| self.stop_error(stop, Some(Setback::not_yet(delay)), &Delays::default()))
    }

    /// Runs work that no timeout applies to, such as waiting for the reader of a watch.
    pub async fn unless_aborted<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        self.deadline().guard_from_abort(work).await.ok_or_else(aborted)
    }

    /// For a call that has done without its last answers, and must not take an abort for their absence.
    pub fn refuse_if_aborted(&self) -> Result<()> {
        if self.deadline().stopped() == Some(Stop::Aborted) { Err(aborted()) } else { Ok(()) }
    }

    pub(super) fn note_contact(&self, has_reached_cluster: bool) {
        let mut contact = self.call.contact.lock();
        contact.arrived_early |= !has_reached_cluster && !contact.has_reached_cluster;
        contact.has_reached_cluster |= has_reached_cluster;
    }

    /// The error for a call that has to stop.
    fn stop_error(&self, stop: Stop, last_setback: Option<Setback>, delays: &Delays) -> Error {
        let Stop::Expired(limit) = stop else { return aborted() };
        let limit = limit.as_millis();
        let mut error = cause_of_timeout(last_setback, delays);
        // What was read back after one attempt says nothing of a later one.
        error.verified = false;
        match error.code {
            Code::ConnectionFailed if !self.call.contact.lock().has_reached_cluster => {
                error.prefixed(format!("No cluster reached in {limit} ms. "))
            }
            Code::ConnectionFailed | Code::Timeout => {
                error.code(Code::Timeout).prefixed(format!("Timed out after {limit} ms. "))
            }
            _ => error.prefixed(format!("Gave up after {limit} ms. ")),
        }
    }
}

fn aborted() -> Error {
    error!(Aborted, "The call was aborted.")
}

/// The last setback may be long past, so what holds requests up now is named too.
fn cause_of_timeout(last_setback: Option<Setback>, delays: &Delays) -> Error {
    let Some(setback) = last_setback else {
        return match delays {
            Delays { login: Some(login), .. } => error!(ConnectionFailed, "{login}"),
            Delays { quota: Some(quota), silent: Some(servers), .. } => error!(Timeout, "{quota} {}", silence(servers)),
            Delays { quota: Some(quota), .. } => error!(Timeout, "{quota}"),
            Delays { awaited, .. } => {
                error!(ConnectionFailed, "{}", silence(awaited.as_deref().unwrap_or("the cluster")))
            }
        };
    };
    let login = delays.login.as_ref().filter(|_| !setback.has_fault(Fault::Login));
    let mut error = setback.into_error();
    if let Some(cause) = login.or(delays.quota.as_ref()) {
        return error.prefixed(format!("{cause} "));
    }
    if let Some(servers) = &delays.silent
        && delays.login.is_none()
        && !servers.split(", ").any(|server| error.message.contains(server))
    {
        error.message += &format!(" {}", silence(servers));
    }
    error
}

fn within(bounds: RangeInclusive<Duration>, pause: Duration) -> Duration {
    pause.clamp(*bounds.start(), *bounds.end())
}

fn pause_for_age(waited: Duration, last_round: Duration) -> Duration {
    let pause = within(POLLING, waited / WAITED_PER_POLL);
    if waited < USUAL_WAIT { pause.saturating_sub(last_round) } else { pause }
}

/// Never longer than the wait so far, since a quick cluster may be done with many items at once.
fn pause_for_items(open: usize, waited: Duration, time_left: Duration) -> Duration {
    let longest = LONGEST_PAUSE_FOR_ITEMS.min(waited).min(time_left / SPARE_ROUNDS);
    (PAUSE_PER_ITEM * open.saturating_sub(1) as u32).min(longest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use Outcome::{Applied, NotApplied, Unknown};

    fn outcome(in_doubt: bool, was_accepted: bool, result: Result<()>) -> Outcome {
        History { settled: None, last_setback: None, in_doubt, was_accepted }.outcome(&result)
    }

    #[test]
    fn a_lost_reply_leaves_doubt_until_a_write_is_accepted_or_read_back() {
        let refusal = error!(TopicExists, "Refused.").outcome(NotApplied);
        let mut read_back = refusal.clone();
        read_back.verified = true;
        // Whether a reply was lost, whether a write was accepted, the result, and its outcome.
        let cases = [
            (false, true, Ok(()), Applied),
            (true, true, Ok(()), Applied),
            (false, false, Ok(()), NotApplied),
            (true, false, Ok(()), Unknown),
            (false, false, Err(refusal.clone()), NotApplied),
            (true, false, Err(refusal), Unknown),
            (true, false, Err(read_back), NotApplied),
        ];
        for (row, (in_doubt, was_accepted, result, expected)) in cases.into_iter().enumerate() {
            assert_eq!(outcome(in_doubt, was_accepted, result), expected, "row {row}");
        }
    }

    #[test]
    fn only_a_young_wait_goes_on_without_a_pause_after_a_slow_round() {
        // Waited, the last round, and the pause.
        let cases = [(0, 0, 1), (160, 4, 6), (160, 150, 0), (1280, 150, 80), (60_000, 500, 100)];
        for (waited, round, expected) in cases {
            let pause = pause_for_age(Duration::from_millis(waited), Duration::from_millis(round));
            assert_eq!(pause, Duration::from_millis(expected), "after {waited} ms");
        }
    }

    #[test]
    fn a_wait_pauses_longer_for_many_items_but_within_its_age_and_its_deadline() {
        // Waited, open items, time left, and the pause.
        let cases = [
            (2000, 1, 30_000, 0),
            (2000, 501, 30_000, 500),
            (40, 500, 30_000, 40),
            (20_000, 10_000, 30_000, 1000),
            (800, 500, 800, 100),
        ];
        for (waited, open, left, expected) in cases {
            let pause = pause_for_items(open, Duration::from_millis(waited), Duration::from_millis(left));
            assert_eq!(pause, Duration::from_millis(expected), "after {waited} ms with {open} open");
        }
    }
}
