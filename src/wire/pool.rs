//! The connections to one address.
//!
//! A broker works through a connection's requests one by one, so each request borrows a connection of its own: a slow
//! create holds up no read, and a request that is given up takes its socket with it.

use super::api::Request;
use super::back_off::LoginBackOff;
use super::connection::Connection;
use super::dial::{self, is_hangup};
use super::dialer::Dialer;
use super::doubts::Moment;
use super::flight::{Flight, One, Reply, Two};
use super::idle::IdleConnections;
use super::pace::{Pace, ReadKind, hedged};
use super::versions::Versions;
use super::{auth, handshake, login};
use crate::error;
use crate::model::address::Address;
use crate::model::error::Fault;
use crate::model::{Attempt, Outcome, Setback};
use kafka_protocol::messages::ApiVersionsRequest;
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{MutexGuard, Semaphore};
use tokio::time::{Instant, sleep, timeout, timeout_at};

const MOST_CONNECTIONS: usize = 4;
/// The default of `connections.max.idle.ms`.
const BROKERS_IDLE_LIMIT: Duration = Duration::from_secs(600);
const TIME_PER_WRITTEN_ITEM: Duration = Duration::from_millis(20);

/// What a request does to the cluster, which decides how long we wait for its reply and what a lost one means.
#[derive(Clone, Copy)]
pub enum Access {
    /// With the number of things asked about.
    Read(usize),
    /// Of all that there are.
    ReadAll,
    /// A read that may tie up one of the broker's threads for as long as it goes unanswered. Like a write it is never
    /// sent twice at once, and its reply is awaited for as long as a broker keeps an idle connection.
    CostlyRead,
    /// With the number of things written, each of which buys extra time.
    Write(usize),
}

impl Access {
    /// `None` for a request that is not sent again when it is late.
    fn read_kind<R: Request>(self) -> Option<ReadKind> {
        match self {
            Self::Read(items) => Some(ReadKind::of::<R>(items)),
            Self::ReadAll => Some(ReadKind::of_all::<R>()),
            Self::CostlyRead | Self::Write(_) => None,
        }
    }

    fn reply_timeout(self, broker_timeout: Duration) -> Duration {
        match self {
            Self::Read(_) | Self::ReadAll => broker_timeout,
            Self::CostlyRead => BROKERS_IDLE_LIMIT,
            Self::Write(items) => broker_timeout * 2 + TIME_PER_WRITTEN_ITEM * items as u32,
        }
    }

    fn outcome_if_lost(self) -> Outcome {
        match self {
            Self::Read(_) | Self::ReadAll | Self::CostlyRead => Outcome::NotApplied,
            Self::Write(_) => Outcome::Unknown,
        }
    }
}

pub struct ConnectionPool {
    dialer: Arc<Dialer>,
    pub address: Address,
    pub pace: Pace,
    /// The broker may be older than Kafka 0.10, and is not asked for its versions.
    legacy: bool,
    slots: Semaphore,
    /// One handshake at a time, since the connection that it yields often serves the next in line too.
    opening: tokio::sync::Mutex<LoginBackOff>,
    idle: IdleConnections,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    versions: Option<Arc<Versions>>,
    /// The end of the pause that a quota asked for.
    quiet_until: Option<Instant>,
    is_awaited: bool,
    has_answered: bool,
    has_begun_login: bool,
}

/// The right to open the next connection.
type Turn<'a> = MutexGuard<'a, LoginBackOff>;

/// A request whose reply has begun to arrive.
struct Arriving {
    connection: Connection,
    sent: Instant,
    length: usize,
}

impl ConnectionPool {
    pub fn new(dialer: Arc<Dialer>, address: Address, legacy: bool) -> Self {
        Self {
            dialer,
            address,
            pace: Pace::default(),
            legacy,
            slots: Semaphore::new(MOST_CONNECTIONS),
            opening: tokio::sync::Mutex::default(),
            idle: IdleConnections::default(),
            state: Mutex::default(),
        }
    }

    /// The versions of the newest connection.
    pub fn versions(&self) -> Option<Arc<Versions>> {
        self.state.lock().versions.clone()
    }

    /// The version in which the newest connection would send `R`. `None` also before the first connection.
    pub fn version_of<R: Request>(&self) -> Option<i16> {
        self.versions()?.of::<R>()
    }

    /// Whether any request past the handshake has ever had a reply.
    pub fn has_answered(&self) -> bool {
        self.state.lock().has_answered
    }

    /// Whether a broker has ever answered at this address far enough for a login to begin.
    pub fn has_begun_login(&self) -> bool {
        self.state.lock().has_begun_login
    }

    /// Whether the last request has had neither a reply nor a failure.
    pub fn is_awaited(&self) -> bool {
        self.state.lock().is_awaited
    }

    /// What is left of the pause that a quota has asked for.
    pub fn quota_pause(&self) -> Option<Duration> {
        self.state.lock().quiet_until?.checked_duration_since(Instant::now())
    }

    /// How long this broker has kept reads waiting. A token or a ticket that is slow to come is not its fault.
    pub fn silent_for(&self) -> Duration {
        if self.dialer.awaited_login().is_some() { Duration::ZERO } else { self.pace.silent_for() }
    }

    /// Has a connection ready for the next request, and returns its versions.
    pub async fn connect(&self) -> Attempt<Arc<Versions>> {
        let connection = match self.idle.take(&self.dialer.doubts) {
            Some(kept) => kept,
            None => self.awaiting(self.open()).await?,
        };
        let versions = connection.versions.clone();
        self.idle.put(connection);
        Ok(versions)
    }

    /// [`Self::versions`], for a read that depends on them. A broker that is slow to connect counts as late with it.
    pub async fn versions_for_read(&self) -> Attempt<Arc<Versions>> {
        if let Some(versions) = self.versions() {
            return Ok(versions);
        }
        let _owed = self.pace.expect_reply(ReadKind::of::<ApiVersionsRequest>(1));
        self.connect().await
    }

    /// Opens the first connection before it is needed. A failure is left for the first request to meet.
    pub async fn connect_ahead(&self) {
        // The turn is held until the connection can be found, or a request that is waiting would open another.
        if let Ok((connection, _turn)) = self.open_keeping_turn().await {
            self.idle.put(connection);
        }
    }

    /// Whether a write could go out at once, going by a reply that came at `heard`.
    pub fn is_ready_for_write(&self, heard: Moment) -> bool {
        self.dialer.doubts.allow_write(heard) && self.idle.has_usable(&self.dialer.doubts)
    }

    /// Sends a request that is the same in every version. `UNSUPPORTED` if the broker takes none of ours.
    pub async fn send<R: Request>(&self, access: Access, request: R) -> Attempt<R::Response> {
        Ok(self.send_in_turn(access, &One::Fixed(&request)).await?.body)
    }

    /// Sends what `build` makes for the version that the connection has agreed on.
    pub async fn send_versioned<R: Request>(
        &self,
        access: Access,
        build: impl Fn(i16) -> R + Sync,
    ) -> Attempt<Reply<R>> {
        self.send_in_turn(access, &One::Versioned(&build)).await
    }

    /// [`Self::send_versioned`], and in the same round trip `next`, which the broker serves afterwards.
    pub async fn send_two<R: Request, S: Request>(
        &self,
        access: Access,
        build: impl Fn(i16) -> R + Sync,
        next: S,
    ) -> Attempt<(Reply<R>, Reply<S>)> {
        self.send_in_turn(access, &Two(One::Versioned(&build), One::Fixed(&next))).await
    }

    async fn send_in_turn<F: Flight>(&self, access: Access, flight: &F) -> Attempt<F::Answer> {
        let _slot = self.slots.acquire().await;
        // A broker answers a client that is over its quota at once, and expects it to pause by itself (KIP-219).
        if let Some(pause) = self.quota_pause() {
            sleep(pause).await;
        }
        match self.awaiting(self.round_trip(access, flight)).await {
            Err(setback) if is_hangup(&setback) && self.may_lack_login() => Err(self.explain_hangup(setback).await),
            reply => reply,
        }
    }

    /// Notes that the broker owes us something, for the message of a timeout. So the note stays if `work` is given up.
    async fn awaiting<T>(&self, work: impl Future<Output = Attempt<T>>) -> Attempt<T> {
        self.state.lock().is_awaited = true;
        let result = work.await;
        self.state.lock().is_awaited = false;
        result
    }

    /// A SASL listener lists its versions to anyone, and hangs up on the first real request.
    fn may_lack_login(&self) -> bool {
        self.dialer.credentials.is_none() && !self.legacy && !self.has_answered() && self.versions().is_some()
    }

    async fn explain_hangup(&self, hangup: Setback) -> Setback {
        let diagnosis = login::diagnose_missing_login(&self.dialer, &self.address);
        match timeout(self.dialer.broker_timeout, diagnosis).await {
            Ok(Some(error)) => error.into(),
            _ => hangup,
        }
    }

    async fn round_trip<F: Flight>(&self, access: Access, flight: &F) -> Attempt<F::Answer> {
        let kind = access.read_kind::<F::First>();
        let _owed = kind.map(|kind| self.pace.expect_reply(kind));
        let on_new = async { self.ask(self.open().await?, access, flight).await };
        let arriving = match (self.idle.take(&self.dialer.doubts), kind) {
            (None, _) => on_new.await?,
            (Some(kept), Some(kind)) => self.unless_dropped(kind, self.ask(kept, access, flight), on_new).await?,
            (Some(kept), None) => self.ask(self.fit_for_write(kept).await?, access, flight).await?,
        };
        self.receive(arriving, access, flight).await
    }

    /// A kept connection that is late may have been dropped on the way, which only a new one can show.
    async fn unless_dropped<T>(
        &self,
        kind: ReadKind,
        on_kept: impl Future<Output = Attempt<T>>,
        on_new: impl Future<Output = Attempt<T>>,
    ) -> Attempt<T> {
        let sent = Instant::now();
        let once_late = async {
            sleep(self.pace.late_after(kind)).await;
            self.dialer.doubts.note_late();
            let answer = on_new.await.ok()?;
            self.dialer.doubts.note_dropped(sent);
            Some(Ok(answer))
        };
        hedged(on_kept, once_late).await
    }

    /// A write is never sent twice at once, so a connection that is in doubt is tested first.
    async fn fit_for_write(&self, mut kept: Connection) -> Attempt<Connection> {
        if self.dialer.doubts.allow_write(kept.heard) {
            return Ok(kept);
        }
        let tested = async {
            let answered = timeout(self.dialer.broker_timeout, handshake::ask_versions(&mut kept)).await;
            answered.map_err(|_| self.silence())??;
            Ok(kept)
        };
        self.unless_dropped(ReadKind::of::<ApiVersionsRequest>(1), tested, self.open()).await
    }

    /// Sends the request, and waits for the first bytes of its reply.
    async fn ask(&self, mut connection: Connection, access: Access, flight: &impl Flight) -> Attempt<Arriving> {
        let frames = match flight.encode(&mut connection) {
            Ok(frames) => frames,
            // Nothing has been sent, so the connection is fit for the next request.
            Err(setback) => {
                self.idle.put(connection);
                return Err(setback);
            }
        };
        let sent = Instant::now();
        let length = self.in_time(access, sent, connection.send_and_await_reply(&frames)).await?;
        self.pace.end_silence();
        Ok(Arriving { connection, sent, length })
    }

    async fn receive<F: Flight>(&self, arriving: Arriving, access: Access, flight: &F) -> Attempt<F::Answer> {
        let Arriving { mut connection, sent, length } = arriving;
        let answer = self.in_time(access, sent, flight.read(&mut connection, length)).await?;
        if let Some(kind) = access.read_kind::<F::First>() {
            self.pace.note_time(kind, sent.elapsed());
        }
        self.state.lock().has_answered = true;
        self.note_throttle(F::throttle_ms(&answer));
        self.idle.put(connection);
        Ok(answer)
    }

    /// Runs a part of an exchange that began at `sent`. From then on, a failure may hide a write.
    async fn in_time<T>(&self, access: Access, sent: Instant, part: impl Future<Output = Attempt<T>>) -> Attempt<T> {
        let result = timeout_at(sent + access.reply_timeout(self.dialer.broker_timeout), part).await;
        result.unwrap_or_else(|_| Err(self.silence())).map_err(|setback| setback.with_outcome(access.outcome_if_lost()))
    }

    fn silence(&self) -> Setback {
        Setback::Retry(error!(ConnectionFailed, "{}", dial::silence(&self.address)))
    }

    fn note_throttle(&self, throttle_ms: i32) {
        if let Ok(pause @ 1..) = u64::try_from(throttle_ms) {
            self.state.lock().quiet_until = Some(Instant::now() + Duration::from_millis(pause));
        }
    }

    /// A new connection, or one that has answered another request in the meantime.
    async fn open(&self) -> Attempt<Connection> {
        Ok(self.open_keeping_turn().await?.0)
    }

    async fn open_keeping_turn(&self) -> Attempt<(Connection, Turn<'_>)> {
        let opened = match timeout(self.dialer.broker_timeout, self.open_in_turn()).await {
            Ok(opened) => opened,
            Err(_) => Err(auth::too_slow(self.dialer.credentials.as_ref(), &self.address)),
        };
        match &opened {
            Ok((connection, _)) => self.state.lock().versions = Some(connection.versions.clone()),
            Err(setback) if setback.has_fault(Fault::Login) => self.pace.end_silence(),
            Err(_) => {}
        }
        opened
    }

    async fn open_in_turn(&self) -> Attempt<(Connection, Turn<'_>)> {
        let asked = Instant::now();
        let mut back_off = self.opening.lock().await;
        back_off.wait().await;
        if let Some(connection) = self.idle.take_if_heard(asked) {
            return Ok((connection, back_off));
        }
        let on_login = || self.state.lock().has_begun_login = true;
        let opened = handshake::establish(&self.dialer, &self.address, self.legacy, on_login).await;
        back_off.note(&opened);
        let connection = opened?;
        self.note_throttle(connection.handshake_throttle_ms);
        Ok((connection, back_off))
    }
}
