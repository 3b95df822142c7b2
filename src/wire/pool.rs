//! The connections to one address.
//!
//! A broker works through a connection's requests one by one, so each request borrows a connection of its own: a slow
//! create holds up no read, and a request that is given up takes its socket with it.

use super::api::Request;
use super::connection::{Connection, Versions, is_hangup};
use super::{Dialer, dial, handshake};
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

#[derive(Clone, Copy)]
pub enum Access {
    Read,
    /// A lost reply leaves the outcome unknown. The number of things written buys extra time.
    Write(usize),
}

pub struct Pool {
    dialer: Arc<Dialer>,
    pub address: Address,
    legacy: bool,
    slots: Semaphore,
    /// One handshake at a time, since the connection that it yields often serves the next in line too.
    opening: tokio::sync::Mutex<()>,
    awaited: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    idle: Vec<(Connection, Instant)>,
    versions: Option<Arc<Versions>>,
    /// The end of the pause that a quota asked for.
    quiet_until: Option<Instant>,
    answered: bool,
}

impl Pool {
    pub fn new(dialer: Arc<Dialer>, address: Address, legacy: bool) -> Self {
        Self {
            dialer,
            address,
            legacy,
            slots: Semaphore::new(MOST_CONNECTIONS),
            opening: tokio::sync::Mutex::new(()),
            awaited: AtomicBool::new(false),
            state: Mutex::default(),
        }
    }

    /// The versions of the newest connection.
    pub fn versions(&self) -> Option<Arc<Versions>> {
        self.state.lock().versions.clone()
    }

    pub fn has_answered(&self) -> bool {
        self.state.lock().answered
    }

    /// Whether the last request has had neither a reply nor a failure.
    pub fn is_awaited(&self) -> bool {
        self.awaited.load(Ordering::Relaxed)
    }

    pub fn too_old(&self) -> Error {
        handshake::too_old(&self.address)
    }

    /// Has a connection ready for the next request.
    pub async fn prepare(&self) -> Attempt<Arc<Versions>> {
        let connection = self.borrow().await?;
        let versions = connection.versions.clone();
        self.state.lock().idle.push((connection, Instant::now()));
        Ok(versions)
    }

    /// Sends what `build` makes for the agreed version, and returns that version with the reply.
    pub async fn request<R>(&self, effect: Access, build: impl FnOnce(i16) -> Attempt<R>) -> Attempt<(R::Response, i16)>
    where
        R: Request,
    {
        let _slot = self.slots.acquire().await;
        let quiet_until = self.state.lock().quiet_until.filter(|until| *until > Instant::now());
        if let Some(until) = quiet_until {
            tokio::time::sleep_until(until).await;
        }
        self.awaited.store(true, Ordering::Relaxed);
        let result = self.send(effect, build).await;
        self.awaited.store(false, Ordering::Relaxed);
        match result {
            Err(error) if is_hangup(&error) && self.may_lack_login() => {
                let diagnosis = timeout(self.dialer.patience(), handshake::missing_login(&self.dialer, &self.address));
                Err(diagnosis.await.ok().flatten().map_or(error, Setback::Failed))
            }
            result => result,
        }
    }

    fn may_lack_login(&self) -> bool {
        self.dialer.sasl.is_none() && !self.legacy && !self.has_answered() && self.versions().is_some()
    }

    async fn send<R>(&self, effect: Access, build: impl FnOnce(i16) -> Attempt<R>) -> Attempt<(R::Response, i16)>
    where
        R: Request,
    {
        let mut connection = self.borrow().await?;
        let encoded = connection.version_of::<R>().and_then(|v| Ok((connection.encode(&build(v)?, v)?, v)));
        let (frame, version) = match encoded {
            Ok(encoded) => encoded,
            Err(error) => {
                self.state.lock().idle.push((connection, Instant::now()));
                return Err(error);
            }
        };
        let (limit, if_lost) = match effect {
            Access::Read => (self.dialer.patience(), Outcome::NotApplied),
            Access::Write(size) => {
                (self.dialer.patience() * 2 + Duration::from_millis(20) * size as u32, Outcome::Unknown)
            }
        };
        let silent = || Setback::Retry(error!(ConnectionFailed, "{}", dial::silence(&self.address)));
        let body = timeout(limit, connection.exchange::<R>(&frame, version)).await.unwrap_or_else(|_| Err(silent()));
        let reply =
            body.and_then(|body| connection.decode::<R>(body, version)).map_err(|error| error.with_outcome(if_lost))?;

        let mut state = self.state.lock();
        if let Ok(pause @ 1..) = u64::try_from(R::throttle_ms(&reply)) {
            state.quiet_until = Some(Instant::now() + Duration::from_millis(pause));
        }
        state.answered = true;
        state.idle.push((connection, Instant::now()));
        Ok((reply, version))
    }

    async fn borrow(&self) -> Attempt<Connection> {
        if let Some(connection) = self.take_idle() {
            return Ok(connection);
        }
        let open = async {
            let _turn = self.opening.lock().await;
            match self.take_idle() {
                Some(connection) => Ok(connection),
                None => handshake::establish(&self.dialer, &self.address, self.legacy).await,
            }
        };
        let opened = timeout(self.dialer.patience(), open).await;
        let connection = opened.map_err(|_| dial::unreachable(dial::silence(&self.address)))??;
        self.state.lock().versions = Some(connection.versions.clone());
        Ok(connection)
    }

    fn take_idle(&self) -> Option<Connection> {
        let mut state = self.state.lock();
        while let Some((mut connection, since)) = state.idle.pop() {
            if since.elapsed() < LONGEST_IDLE && connection.is_usable() {
                return Some(connection);
            }
        }
        None
    }
}
