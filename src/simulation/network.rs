//! The way between one call and the cluster, on which requests and replies are delayed and lost.

use super::change::{Change, Receipt};
use super::dice::Dice;
use super::history::{CallId, Look, Moment, Origin, Sending, Shown};
use super::world::World;
use crate::error;
use crate::model::attempt::per_item;
use crate::model::{Attempt, BrokerId, Outcome, Setback};
use crate::route::Mode;
use crate::route::memory::MemoryRoute;
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Notify;
use tokio::time::sleep;

pub struct Network {
    pub world: Arc<World>,
    /// Notified for each request that writes, so that an interruption can be aimed at one.
    pub writing: Notify,
    /// The same, for each request that starts moves.
    pub moving: Notify,
    call: CallId,
    loss: LossPercent,
    state: Mutex<State>,
}

/// Writes are few, and it is their loss that calls find hard. So they have a rate of their own.
#[derive(Clone, Copy, Debug)]
pub struct LossPercent {
    pub of_reads: usize,
    pub of_writes: usize,
}

struct State {
    dice: Dice,
    /// The broker that reads go to.
    contact: BrokerId,
    under_way: usize,
    idle_since: Duration,
    busy_since: Moment,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Loss {
    Request,
    Reply,
}

/// One request and its reply. It counts as under way until it is dropped.
struct Trip<'a> {
    network: &'a Network,
    began: Moment,
    there: Duration,
    /// Until the reply, or until the client notices that there will be none.
    back: Duration,
    loss: Option<Loss>,
}

impl Network {
    pub fn new(world: Arc<World>, call: CallId, loss: LossPercent, mut dice: Dice) -> Arc<Self> {
        let (contact, now) = (dice.pick(&world.scenario.brokers()), world.now());
        let state = Mutex::new(State { dice, contact, under_way: 0, idle_since: now.time, busy_since: now });
        Arc::new(Self { world, writing: Notify::new(), moving: Notify::new(), call, loss, state })
    }

    /// The route to the present contact. Like a real client, a call turns to another broker when that one stops.
    pub fn route(&self) -> MemoryRoute {
        let (truth, mut state) = (self.world.truth(), self.state.lock());
        if !truth.is_running(state.contact) {
            state.contact = state.dice.pick(&Vec::from_iter(truth.running()));
        }
        self.note_asked(state.contact);
        MemoryRoute::new(self.world.cluster.clone(), None).reading_from(state.contact)
    }

    pub fn note_asked(&self, broker: BrokerId) {
        let mut call = self.world.call(self.call);
        call.staleness = call.staleness.max(self.world.scenario.metadata_lags[&broker]);
    }

    /// `serve` runs when the request arrives. `show` says what the call learns from an answer that gets back.
    pub async fn read<T>(
        &self,
        request: &'static str,
        serve: impl Future<Output = T>,
        show: impl FnOnce(&T) -> Vec<Shown>,
    ) -> Attempt<T> {
        let trip = self.set_out(self.loss.of_reads);
        sleep(trip.there).await;
        let answer = serve.await;
        self.world.record_state();
        sleep(trip.back).await;
        let shown = if trip.loss.is_some() { vec![Shown::Nothing { request }] } else { show(&answer) };
        let (asked, answered) = (trip.began, self.world.now());
        self.world.call(self.call).looks.extend(shown.into_iter().map(|shown| Look { asked, answered, shown }));
        if trip.loss.is_some() { Err(self.hang_up(Outcome::NotApplied)) } else { Ok(answer) }
    }

    pub async fn write(&self, changes: Vec<Change>, mode: Mode) -> Vec<Attempt<Receipt>> {
        let count = changes.len();
        if count == 0 {
            return Vec::new();
        }
        let trip = self.set_out(if mode == Mode::Write { self.loss.of_writes } else { self.loss.of_reads });
        for change in &changes {
            let sending = Sending { at: trip.began, change: change.clone(), is_validation: mode == Mode::Validate };
            self.world.call(self.call).sendings.push(sending);
        }
        self.announce(&changes[0], mode);
        if trip.loss == Some(Loss::Request) {
            sleep(trip.there + trip.back).await;
            return per_item(count, Err(self.hang_up(Outcome::Unknown)));
        }
        let (busy_since, is_reply_lost) = (self.state.lock().busy_since, trip.loss.is_some());
        let origin = Origin { call: Some(self.call), sent: trip.began, busy_since, is_reply_lost };
        // A task of its own, since a request that has left arrives whatever becomes of its call.
        let delivery = tokio::spawn(deliver(self.world.clone(), origin, changes, mode, trip.there));
        let answers = delivery.await.expect("the cluster does not panic");
        sleep(trip.back).await;
        if is_reply_lost { per_item(count, Err(self.hang_up(Outcome::Unknown))) } else { answers }
    }

    fn announce(&self, change: &Change, mode: Mode) {
        self.world.sending.notify_waiters();
        if mode == Mode::Write {
            self.writing.notify_waiters();
            if matches!(change, Change::Move(_)) {
                self.moving.notify_waiters();
            }
        }
    }

    fn set_out(&self, loss_percent: usize) -> Trip<'_> {
        let (began, mut state) = (self.world.now(), self.state.lock());
        if state.under_way == 0 && began.time > state.idle_since {
            state.busy_since = began;
        }
        state.under_way += 1;
        let (dice, latency) = (&mut state.dice, self.world.scenario.latency);
        let loss = dice.percent(loss_percent).then(|| dice.pick(&[Loss::Request, Loss::Reply]));
        // Mostly a connection is closed at once, and sometimes it falls silent.
        let is_silent = loss.is_some() && dice.percent(30);
        let back = if is_silent { dice.millis(100..=900) } else { dice.millis(1..=latency) };
        Trip { network: self, began, there: dice.millis(1..=latency), back, loss }
    }

    /// The next connection may be to another broker, which may be further behind than the last.
    fn hang_up(&self, outcome: Outcome) -> Setback {
        let mut state = self.state.lock();
        state.contact = state.dice.pick(&self.world.scenario.brokers());
        Setback::Retry(error!(ConnectionFailed, "The simulation has cut the connection.").outcome(outcome))
    }
}

impl Drop for Trip<'_> {
    fn drop(&mut self) {
        let mut state = self.network.state.lock();
        state.under_way -= 1;
        state.idle_since = self.network.world.now().time;
    }
}

async fn deliver(
    world: Arc<World>,
    origin: Origin,
    changes: Vec<Change>,
    mode: Mode,
    delay: Duration,
) -> Vec<Attempt<Receipt>> {
    sleep(delay).await;
    let mut answers = Vec::new();
    for change in changes {
        answers.push(match mode {
            Mode::Write => world.land(origin, change),
            Mode::Validate => change.serve(&world.cluster, mode),
        });
    }
    world.record_state();
    answers
}
