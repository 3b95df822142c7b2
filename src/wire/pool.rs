//! The connections to one address.
//!
//! A broker works through a connection's requests one by one, so each request borrows a connection of its own: a slow
//! create holds up no read, and a request that is given up takes its socket with it.

use super::api::Request;
use super::back_off::LoginBackOff;
use super::connection::{self, Connection, Versions};
use super::dial::{self, is_hangup};
use super::dialer::Dialer;
use super::{auth, handshake, login};
use crate::error;
use crate::model::address::Address;
use crate::model::{Attempt, Error, Outcome, Setback};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout};

const MOST_CONNECTIONS: usize = 4;
/// Load balancers drop idle connections without a word, the hastiest after four minutes.
const LONGEST_IDLE: Duration = Duration::from_secs(180);
const TIME_PER_WRITTEN_ITEM: Duration = Duration::from_millis(20);

/// What a request does to the cluster, which decides how long we wait for its reply and what a lost one means.
#[derive(Clone, Copy)]
pub enum Access {
    Read,
    /// With the number of things written, each of which buys extra time.
    Write(usize),
}

impl Access {
    fn reply_timeout(self, broker_timeout: Duration) -> Duration {
        match self {
            Self::Read => broker_timeout,
            Self::Write(items) => broker_timeout * 2 + TIME_PER_WRITTEN_ITEM * items as u32,
        }
    }

    fn outcome_if_lost(self) -> Outcome {
        match self {
            Self::Read => Outcome::NotApplied,
            Self::Write(_) => Outcome::Unknown,
        }
    }
}

pub struct Reply<R: Request> {
    pub body: R::Response,
    /// The version in which the request was sent.
    pub version: i16,
}

pub struct ConnectionPool {
    dialer: Arc<Dialer>,
    pub address: Address,
    /// The broker may be older than Kafka 0.10, and is not asked for its versions.
    legacy: bool,
    slots: Semaphore,
    /// One handshake at a time, since the connection that it yields often serves the next in line too.
    opening: tokio::sync::Mutex<LoginBackOff>,
    awaited: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    idle: Vec<Idle>,
    versions: Option<Arc<Versions>>,
    /// The end of the pause that a quota asked for.
    quiet_until: Option<Instant>,
    has_answered: bool,
    has_begun_login: bool,
}

struct Idle {
    connection: Connection,
    since: Instant,
}

impl ConnectionPool {
    pub fn new(dialer: Arc<Dialer>, address: Address, legacy: bool) -> Self {
        Self {
            dialer,
            address,
            legacy,
            slots: Semaphore::new(MOST_CONNECTIONS),
            opening: tokio::sync::Mutex::default(),
            awaited: AtomicBool::new(false),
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
        self.awaited.load(Ordering::Relaxed)
    }

    pub fn too_old(&self) -> Error {
        connection::too_old(&self.address)
    }

    /// Has a connection ready for the next request, and returns its versions.
    pub async fn connect(&self) -> Attempt<Arc<Versions>> {
        let connection = self.borrow().await?;
        let versions = connection.versions.clone();
        self.give_back(connection);
        Ok(versions)
    }

    /// Sends a request that is the same in every version. `UNSUPPORTED` if the broker takes none of ours.
    pub async fn send<R: Request>(&self, access: Access, request: R) -> Attempt<R::Response> {
        Ok(self.send_versioned(access, |_| request).await?.body)
    }

    /// Sends what `build` makes for the version that the connection has agreed on.
    pub async fn send_versioned<R: Request>(&self, access: Access, build: impl FnOnce(i16) -> R) -> Attempt<Reply<R>> {
        let _slot = self.slots.acquire().await;
        self.wait_out_quota().await;
        self.awaited.store(true, Ordering::Relaxed);
        let reply = self.round_trip(access, build).await;
        self.awaited.store(false, Ordering::Relaxed);
        match reply {
            Err(setback) if is_hangup(&setback) && self.may_lack_login() => Err(self.explain_hangup(setback).await),
            reply => reply,
        }
    }

    /// A broker answers a client that is over its quota at once, and expects it to pause by itself (KIP-219).
    async fn wait_out_quota(&self) {
        let quiet_until = self.state.lock().quiet_until;
        if let Some(until) = quiet_until
            && until > Instant::now()
        {
            tokio::time::sleep_until(until).await;
        }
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

    async fn round_trip<R: Request>(&self, access: Access, build: impl FnOnce(i16) -> R) -> Attempt<Reply<R>> {
        let mut connection = self.borrow().await?;
        // Until the frame is sent, a failure leaves the connection fit for the next request.
        let version = match connection.version_of::<R>() {
            Ok(version) => version,
            Err(setback) => {
                self.give_back(connection);
                return Err(setback);
            }
        };
        let frame = match connection.encode(&build(version), version) {
            Ok(frame) => frame,
            Err(setback) => {
                self.give_back(connection);
                return Err(setback);
            }
        };

        let exchange = connection.exchange::<R>(&frame, version);
        let body = match timeout(access.reply_timeout(self.dialer.broker_timeout), exchange).await {
            Ok(Ok(bytes)) => connection.decode::<R>(bytes, version),
            Ok(Err(setback)) => Err(setback),
            Err(_) => Err(Setback::Retry(error!(ConnectionFailed, "{}", dial::silence(&self.address)))),
        };
        let body = body.map_err(|setback| setback.with_outcome(access.outcome_if_lost()))?;
        self.note_reply(R::throttle_ms(&body));
        self.give_back(connection);
        Ok(Reply { body, version })
    }

    fn note_reply(&self, throttle_ms: i32) {
        let mut state = self.state.lock();
        state.has_answered = true;
        if let Ok(pause @ 1..) = u64::try_from(throttle_ms) {
            state.quiet_until = Some(Instant::now() + Duration::from_millis(pause));
        }
    }

    async fn borrow(&self) -> Attempt<Connection> {
        if let Some(connection) = self.take_idle() {
            return Ok(connection);
        }
        let Ok(opened) = timeout(self.dialer.broker_timeout, self.open_in_turn()).await else {
            return Err(auth::too_slow(self.dialer.credentials.as_ref(), &self.address));
        };
        let connection = opened?;
        self.state.lock().versions = Some(connection.versions.clone());
        Ok(connection)
    }

    async fn open_in_turn(&self) -> Attempt<Connection> {
        let mut back_off = self.opening.lock().await;
        back_off.wait().await;
        if let Some(connection) = self.take_idle() {
            return Ok(connection);
        }
        let on_login = || self.state.lock().has_begun_login = true;
        let opened = handshake::establish(&self.dialer, &self.address, self.legacy, on_login).await;
        back_off.note(&opened);
        opened
    }

    fn take_idle(&self) -> Option<Connection> {
        let mut state = self.state.lock();
        while let Some(Idle { mut connection, since }) = state.idle.pop() {
            if since.elapsed() < LONGEST_IDLE && connection.is_usable() {
                return Some(connection);
            }
        }
        None
    }

    fn give_back(&self, connection: Connection) {
        self.state.lock().idle.push(Idle { connection, since: Instant::now() });
    }
}
