//! One ZooKeeper session on one connection. The only file that knows `zookeeper-async`.
//!
//! That library is sound on a healthy connection and unsound in its own recovery: it does not log in again, silently
//! replaces an expired session, and reconnects for ever. So a session here has one life. It runs on a runtime of its
//! own, which is shut down at the first change of state or lost request, and the caller's retry opens the next.
//!
//! A request is sent when its method is called, and not when its [`Reply`] is awaited. ZooKeeper carries requests out in
//! that order, so several calls in a row are one flight: one round trip, with each request seeing those before it.

use super::frames::SESSION_TIMEOUT;
use super::queue::{self, Queue};
use super::relay::{self, Relay};
use super::security::{Permission, Security, sasl_required};
use super::{copies, login, nodelay, paths};
use crate::model::address::Ensemble;
use crate::model::security::Login;
use crate::model::{Attempt, Error, Outcome, Result, Setback, limits};
use crate::wire::pace::{Pace, ReadKind};
use crate::{bail, error};
use futures::future::Either;
use futures::{FutureExt, TryFutureExt};
use parking_lot::Mutex;
use std::net::SocketAddr;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use zookeeper_async::{CreateMode, WatchedEvent, ZkError, ZkResult, ZkState, ZooKeeper};

pub use zookeeper_async::Stat;

const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);

// The answers which say that another client was faster.
const NAME_TAKEN: &[ZkError] = &[ZkError::NodeExists];
const CHANGED: &[ZkError] = &[ZkError::BadVersion, ZkError::NoNode];

/// The answer to a request that is on its way already.
pub trait Reply<T>: Future<Output = Attempt<T>> + Send {}

impl<T, F: Future<Output = Attempt<T>> + Send> Reply<T> for F {}

type Copies = copies::Copies<Arc<Znode>>;

pub struct Session {
    client: Arc<ZooKeeper>,
    /// The server and the chroot, for messages.
    place: String,
    security: Arc<Security>,
    queue: Queue,
    copies: Arc<Copies>,
    /// Of its reads.
    pace: Arc<Pace>,
    /// How many writes have yet to get their answers.
    open_writes: Mutex<usize>,
    /// Cancelled at the first change of state or lost request.
    broken: CancellationToken,
    _close_on_drop: tokio_util::sync::DropGuard,
}

struct OpenWrite<'a>(&'a Mutex<usize>);

/// What the library dials: the server, or the relay that stands for it.
struct Target {
    socket: SocketAddr,
    chroot: String,
    relay: Option<Relay>,
}

#[derive(Clone)]
pub struct Acl(Vec<zookeeper_async::Acl>);

pub struct Znode {
    pub data: Vec<u8>,
    pub stat: Stat,
}

#[derive(Clone, Copy)]
pub enum Freshness {
    Current,
    /// A kept copy will do, which is behind for as long as the notice of a change takes.
    Watched,
}

#[derive(Clone, Copy)]
pub enum Lifetime {
    Persistent,
    /// Persistent, with a number that ZooKeeper appends to the name.
    Sequential,
    /// Ephemeral: it goes when the session does.
    Session,
}

impl Session {
    pub async fn open(ensemble: &Ensemble, security: Arc<Security>) -> Attempt<Self> {
        let server = login::connect(&ensemble.servers, &security).await?;
        let (socket, chroot) = (server.socket, ensemble.chroot.clone());
        let place = format!("{socket}{chroot}");
        let relay = relay::if_needed(server, &security).await?;
        let target = Target { socket: relay.as_ref().map_or(socket, |relay| relay.address), chroot, relay };
        let (queue, sender) = queue::open();
        let (broken, closed) = (CancellationToken::new(), CancellationToken::new());
        let close_on_drop = closed.clone().drop_guard();
        let (ready, client) = oneshot::channel();
        let copies = Arc::<Copies>::default();
        start_thread(run_client(target, sender, copies.clone(), ready, broken.clone(), closed))?;
        let Ok(Ok(client)) = timeout(SESSION_TIMEOUT, client).await else { return Err(lost(&place)) };

        let session = Self {
            client,
            place,
            security,
            queue,
            copies,
            pace: Arc::default(),
            open_writes: Mutex::default(),
            broken,
            _close_on_drop: close_on_drop,
        };
        if let Some(login) = &session.security.auth {
            session.log_in(login).await?;
        }
        Ok(session)
    }

    /// Has to run alone and first: with other requests in flight, the library swaps their replies.
    async fn log_in(&self, Login { username, password }: &Login) -> Attempt<()> {
        let secret = format!("{username}:{password}").into_bytes();
        let client = self.client.clone();
        let answer = self.ask(Outcome::NotApplied, async move { client.add_auth("digest", secret).await }).await?;
        answer.map_err(|cause| self.refused(cause, "the login", None).into())
    }

    pub fn is_alive(&self) -> bool {
        !self.broken.is_cancelled()
    }

    /// Waits until a read is late, with no reply to any other meanwhile, and no write that could be holding it up.
    pub async fn until_silent(&self) {
        loop {
            sleep(self.pace.late_after(ReadKind::default()) / 4).await;
            if self.pace.is_late() && !self.is_writing() {
                return;
            }
        }
    }

    /// Whether it has ended. A write has to show in the reads that follow it, which only its own session promises.
    pub fn end_unless_writing(&self) -> bool {
        let open_writes = self.open_writes.lock();
        if *open_writes == 0 {
            self.broken.cancel();
        }
        *open_writes == 0
    }

    fn is_writing(&self) -> bool {
        *self.open_writes.lock() > 0
    }

    pub fn get(&self, path: &str) -> impl Reply<Option<Znode>> + use<'_> {
        let found = self.read(path, |client, path| async move { client.get_data(&path, false).await });
        found.map_ok(|found| found.map(|(data, stat)| Znode { data, stat }))
    }

    pub fn get_as(&self, path: &str, freshness: Freshness) -> impl Reply<Option<Arc<Znode>>> + use<'_> {
        match freshness {
            Freshness::Current => Either::Left(self.get(path).map_ok(|found| found.map(Arc::new))),
            // Boxed, or each of the many current reads would take its size.
            Freshness::Watched => Either::Right(self.get_watched(path).boxed()),
        }
    }

    fn get_watched(&self, path: &str) -> impl Reply<Option<Arc<Znode>>> + use<'_> {
        if let Some(copy) = self.copies.get(path) {
            return Either::Left(std::future::ready(Ok(Some(copy))));
        }
        let (ticket, path) = (self.copies.expect(path), path.to_owned());
        let found = self.read(&path, |client, path| async move { client.get_data(&path, true).await });
        Either::Right(async move {
            let znode = found.await?.map(|(data, stat)| Arc::new(Znode { data, stat }));
            self.copies.keep(&path, &ticket, znode.as_ref());
            Ok(znode)
        })
    }

    pub fn stat(&self, path: &str) -> impl Reply<Option<Stat>> + use<'_> {
        self.read(path, |client, path| async move { client.exists(&path, false).await }).map_ok(Option::flatten)
    }

    pub fn children(&self, path: &str) -> impl Reply<Option<Vec<String>>> + use<'_> {
        self.read(path, |client, path| async move { client.get_children(&path, false).await })
    }

    /// The ACL for a new child of `parent`: a copy of its own, so that a locked-down cluster stays so.
    pub fn acl_under(&self, parent: &'static str) -> impl Reply<Acl> + use<'_> {
        let found = self.read(parent, |client, path| async move { client.get_acl(&path).await });
        async move {
            let Some((entries, _)) = found.await? else {
                return Err(Setback::not_yet(format!("Kafka has not created {parent} in ZooKeeper yet.")));
            };
            // ZooKeeper masks the hashes from a user who may not administer the znode. A copy would lock Kafka out.
            if entries.iter().any(|entry| entry.scheme == "digest" && entry.id.ends_with(":x")) {
                return Err(self.refused(ZkError::NoAuth, parent, Some(Permission::Admin)).into());
            }
            Ok(Acl(entries))
        }
    }

    /// `false` if the znode exists.
    pub fn create(&self, path: &str, data: Vec<u8>, acl: &Acl, lifetime: Lifetime) -> impl Reply<bool> + use<'_> {
        let mode = match lifetime {
            Lifetime::Persistent => CreateMode::Persistent,
            Lifetime::Sequential => CreateMode::PersistentSequential,
            Lifetime::Session => CreateMode::Ephemeral,
        };
        let acl = acl.0.clone();
        let sent = check_size(path, &data).map(|()| {
            self.write(path, Permission::Create, NAME_TAKEN, move |client, path| async move {
                client.create(&path, data, acl, mode).await
            })
        });
        async { Ok(sent?.await?.is_some()) }
    }

    /// `None` if the znode is gone or no longer at `version`.
    pub fn set(&self, path: &str, data: Vec<u8>, version: i32) -> impl Reply<Option<Stat>> + use<'_> {
        let sent = check_size(path, &data).map(|()| {
            self.write(path, Permission::Write, CHANGED, move |client, path| async move {
                client.set_data(&path, data, Some(version)).await
            })
        });
        async { sent?.await }
    }

    /// `false` if the znode is gone or no longer at `version`.
    pub fn delete(&self, path: &str, version: i32) -> impl Reply<bool> + use<'_> {
        let sent = self.write(path, Permission::Delete, CHANGED, move |client, path| async move {
            client.delete(&path, Some(version)).await
        });
        sent.map_ok(|done| done.is_some())
    }

    /// `None` if there is no such znode.
    fn read<T, F, R>(&self, path: &str, request: R) -> impl Reply<Option<T>> + use<'_, T, F, R>
    where
        T: Send + 'static,
        F: Future<Output = ZkResult<T>> + Send + 'static,
        R: FnOnce(Arc<ZooKeeper>, Arc<str>) -> F,
    {
        let path = Arc::<str>::from(path);
        let (owed, sent) = (self.pace.expect_reply(ReadKind::default()), Instant::now());
        let answer = self.ask(Outcome::NotApplied, request(self.client.clone(), path.clone()));
        async move {
            let _owed = owed;
            let answer = answer.await?;
            self.pace.note_time(ReadKind::default(), sent.elapsed());
            match answer {
                Ok(value) => Ok(Some(value)),
                Err(ZkError::NoNode) => Ok(None),
                // The library's name for any number that it does not know. A server that requires a login answers the
                // first request with -124, and that request is this read.
                Err(ZkError::Unimplemented) if self.security.sasl.is_none() && &*path == paths::BROKERS => {
                    Err(sasl_required(&self.place).into())
                }
                Err(cause) => Err(self.refused(cause, &path, Some(Permission::Read)).into()),
            }
        }
    }

    /// `None` if the answer is one of `races`, which say that another client was faster.
    fn write<T, F, R>(
        &self,
        path: &str,
        needs: Permission,
        races: &'static [ZkError],
        request: R,
    ) -> impl Reply<Option<T>> + use<'_, T, F, R>
    where
        T: Send + 'static,
        F: Future<Output = ZkResult<T>> + Send + 'static,
        R: FnOnce(Arc<ZooKeeper>, Arc<str>) -> F,
    {
        let path = Arc::<str>::from(path);
        let open = OpenWrite::counted_in(&self.open_writes);
        let answer = self.ask(Outcome::Unknown, request(self.client.clone(), path.clone()));
        async move {
            let _open = open;
            match answer.await? {
                Ok(value) => Ok(Some(value)),
                Err(cause) if races.contains(&cause) => Ok(None),
                Err(cause) => Err(self.refused(cause, &path, Some(needs)).into()),
            }
        }
    }

    /// The server's answer, or an error with outcome `if_lost` when there was none, which ends the session.
    fn ask<T, F>(&self, if_lost: Outcome, request: F) -> impl Reply<ZkResult<T>> + use<'_, T, F>
    where
        T: Send + 'static,
        F: Future<Output = ZkResult<T>> + Send + 'static,
    {
        // A reply ends the silence when it arrives, which may be long before its caller gets round to it.
        let pace = self.pace.clone();
        let answer = server_answer(request).map(move |answer| answer.inspect(|_| pace.end_silence()));
        let queued = self.is_alive().then(|| self.queue.push(answer));
        async move {
            let Some(answer) = queued else { return Err(lost(&self.place)) };
            if let Ok(Some(answer)) = answer.await {
                return Ok(answer);
            }
            self.broken.cancel();
            Err(lost(&self.place).with_outcome(if_lost))
        }
    }

    fn refused(&self, cause: ZkError, subject: &str, needs: Option<Permission>) -> Error {
        let place = &self.place;
        match cause {
            ZkError::NoAuth => self.security.access_denied(place, subject, needs),
            ZkError::InvalidACL => self.security.access_denied(place, subject, None),
            ZkError::AuthFailed => error!(AuthenticationFailed, "ZooKeeper at {place} refused the digest login."),
            _ => error!(ClusterError, "ZooKeeper at {place} answered {cause} for {subject}."),
        }
    }
}

impl<'a> OpenWrite<'a> {
    fn counted_in(open_writes: &'a Mutex<usize>) -> Self {
        *open_writes.lock() += 1;
        Self(open_writes)
    }
}

impl Drop for OpenWrite<'_> {
    fn drop(&mut self) {
        *self.0.lock() -= 1;
    }
}

/// `None` if the request or its reply was lost, so that we cannot know what the server did.
async fn server_answer<T>(request: impl Future<Output = ZkResult<T>>) -> Option<ZkResult<T>> {
    use ZkError::{ConnectionLoss, MarshallingError, OperationTimeout, SessionExpired, SessionMoved};
    // The library panics on some damaged replies.
    let request = AssertUnwindSafe(request).catch_unwind();
    let Ok(in_time) = timeout(SESSION_TIMEOUT, request).await else { return None };
    let Ok(answer) = in_time else { return None };
    match answer {
        Err(ConnectionLoss | MarshallingError | OperationTimeout | SessionExpired | SessionMoved) => None,
        answer => Some(answer),
    }
}

/// Runs `client` on a new thread and runtime, which both end with it.
fn start_thread(client: impl Future<Output = ()> + Send + 'static) -> Attempt<()> {
    let started = std::thread::Builder::new().name("kafka-topic-zk".into()).spawn(move || {
        if let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_all().build() {
            runtime.block_on(client);
        }
    });
    match started {
        Ok(_) => Ok(()),
        Err(cause) => Err(Setback::Retry(error!(ConnectionFailed, "Cannot start a thread for ZooKeeper: {cause}."))),
    }
}

/// Connects, hands the client over through `ready`, and keeps it running until the session is `broken` or `closed`.
/// When this returns, the library's tasks and socket, the relay and its port, and every request that is still open go
/// with its runtime.
async fn run_client(
    Target { socket, chroot, relay }: Target,
    sender: queue::Sender,
    copies: Arc<Copies>,
    ready: oneshot::Sender<Arc<ZooKeeper>>,
    broken: CancellationToken,
    closed: CancellationToken,
) {
    let secret = relay.as_ref().map(|relay| relay.secret.to_vec());
    let relaying = relay.map(|relay| tokio::spawn(relay.serve()));
    let target = format!("{socket}{chroot}");
    let on_notice = move |notice: WatchedEvent| copies.forget(&notice.path.unwrap_or_default());
    // Without a retry time the library spins on a closed port.
    let connect = ZooKeeper::connect_with_retry_time(&target, SESSION_TIMEOUT, on_notice, SESSION_TIMEOUT);
    let Some(Ok(client)) = closed.run_until_cancelled(connect).await else { return };
    nodelay::set_for_peer(socket);
    let client = Arc::new(client);
    let on_change = broken.clone();
    client.add_listener(move |state| {
        if state != ZkState::Connected {
            on_change.cancel();
        }
    });
    if let Some(secret) = secret {
        let admitted = closed.run_until_cancelled(server_answer(client.add_auth(relay::SCHEME, secret))).await;
        let Some(Some(Ok(()))) = admitted else { return };
    }
    tokio::spawn(broken.clone().run_until_cancelled_owned(sender.run()));
    let _ = ready.send(client.clone());
    let is_still_connected = broken.run_until_cancelled(closed.cancelled()).await.is_some();
    if is_still_connected {
        let _ = timeout(CLOSE_TIMEOUT, close(&client, relaying)).await;
    }
}

/// The library returns once it has written the request, which a relay has yet to pass on.
async fn close(client: &ZooKeeper, relaying: Option<JoinHandle<std::io::Result<()>>>) {
    let _ = client.close().await;
    if let Some(relaying) = relaying {
        let _ = relaying.await;
    }
}

fn lost(place: &str) -> Setback {
    Setback::Retry(error!(
        ConnectionFailed,
        "The connection to ZooKeeper at {place} was lost, or its reply was damaged."
    ))
}

/// For a write that was based on a read, when another client has written in between.
pub fn lost_race(path: &str) -> Setback {
    Setback::not_yet(format!("Another client keeps writing {path}."))
}

/// ZooKeeper drops the connection on an oversized request, which would look like a fault worth retrying.
pub fn check_size(path: &str, data: &[u8]) -> Result<()> {
    if data.len() > limits::ZNODE_BYTES {
        bail!(
            LimitExceeded,
            "{path} would take {} bytes, more than the limit of {} for a znode. Use fewer partitions.",
            data.len(),
            limits::ZNODE_BYTES
        );
    }
    Ok(())
}
