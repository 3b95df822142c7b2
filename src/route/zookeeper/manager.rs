//! The current session, and the checks that come before anything is read or written through it.

use super::security::Security;
use super::session::Session;
use super::snapshot::ClusterSnapshot;
use crate::error;
use crate::model::address::Ensemble;
use crate::model::options::AdminOptions;
use crate::model::topic::expect_cluster;
use crate::model::{Attempt, BrokerId, Error, Setback};
use crate::wire::batcher::RequestBatcher;
use crate::wire::pace::hedged;
use futures::FutureExt;
use parking_lot::Mutex;
use std::sync::Arc;

pub struct SessionManager {
    pub ensemble: Ensemble,
    pub security: Arc<Security>,
    broker_protocol: &'static str,
    expected_cluster_id: Option<String>,
    session: Mutex<Option<Arc<Session>>>,
    /// Those of the last snapshot, which the next one reads without waiting for the list.
    last_brokers: Mutex<Vec<BrokerId>>,
    /// All sessions are opened inside this batcher's task, one at a time.
    snapshots: RequestBatcher<(), ZkContext>,
}

/// A live session, and what the cluster looked like through it a moment ago.
#[derive(Clone)]
pub struct ZkContext {
    pub session: Arc<Session>,
    pub snapshot: Arc<ClusterSnapshot>,
}

impl SessionManager {
    pub fn new(ensemble: Ensemble, security: Security, options: &AdminOptions) -> Self {
        Self {
            ensemble,
            security: Arc::new(security),
            broker_protocol: options.broker_protocol(),
            expected_cluster_id: options.expected_cluster_id.clone(),
            session: Mutex::default(),
            last_brokers: Mutex::default(),
            snapshots: RequestBatcher::default(),
        }
    }

    /// Works while all brokers are down.
    pub async fn for_reading(self: &Arc<Self>) -> Attempt<ZkContext> {
        self.snapshots.share(self, Self::take_snapshot).await
    }

    /// [`Self::for_reading`], and what `read` finds through the same session. They share their round trips, so `read`
    /// must not write: nothing has been checked yet.
    pub async fn with_read<T, F>(self: &Arc<Self>, read: impl Fn(Arc<Session>) -> F) -> Attempt<(ZkContext, T)>
    where
        F: Future<Output = T>,
    {
        let zk = match self.kept() {
            None => self.for_reading().await?,
            Some(kept) => match tokio::try_join!(self.for_reading(), read(kept.clone()).map(Ok))? {
                (zk, found) if Arc::ptr_eq(&zk.session, &kept) => return Ok((zk, found)),
                (zk, _) => zk,
            },
        };
        let found = read(zk.session.clone()).await;
        Ok((zk, found))
    }

    /// Asks for a retry until a broker is live.
    pub async fn with_brokers(self: &Arc<Self>) -> Attempt<ZkContext> {
        let zk = self.for_reading().await?;
        if zk.snapshot.has_brokers() { Ok(zk) } else { Err(self.no_brokers()) }
    }

    pub async fn for_writing(self: &Arc<Self>) -> Attempt<ZkContext> {
        let zk = self.for_reading().await?;
        self.check_writable(&zk.snapshot)?;
        Ok(zk)
    }

    /// A write needs a live broker, since only the brokers' znodes show which release has to cope with it.
    pub fn check_writable(&self, snapshot: &ClusterSnapshot) -> Attempt<()> {
        if !snapshot.has_brokers() {
            return Err(self.no_brokers());
        }
        if snapshot.kraft_owned { Err(self.moved_to_kraft().into()) } else { Ok(()) }
    }

    fn kept(&self) -> Option<Arc<Session>> {
        self.session.lock().clone().filter(|session| session.is_alive())
    }

    async fn take_snapshot(self: Arc<Self>) -> Attempt<ZkContext> {
        let Some(kept) = self.kept() else {
            let session = self.open().await?;
            *self.session.lock() = Some(session.clone());
            return self.look_through(session).await;
        };
        hedged(self.look_through(kept.clone()), self.replace_if_silent(&kept)).await
    }

    /// Its server may be frozen, or its connection dropped on the way, which the session takes seconds to notice.
    async fn replace_if_silent(&self, kept: &Session) -> Option<Attempt<ZkContext>> {
        kept.until_silent().await;
        let zk = self.look_through(self.open().await.ok()?).await.ok()?;
        if !kept.end_unless_writing() {
            return None;
        }
        *self.session.lock() = Some(zk.session.clone());
        Some(Ok(zk))
    }

    async fn look_through(&self, session: Arc<Session>) -> Attempt<ZkContext> {
        let likely = self.last_brokers.lock().clone();
        let snapshot = ClusterSnapshot::take(&session, &self.ensemble, self.broker_protocol, &likely).await?;
        *self.last_brokers.lock() = snapshot.cluster.brokers.iter().map(|broker| broker.id).collect();
        let expected_id = self.expected_cluster_id.as_deref();
        let id = snapshot.cluster.id.as_deref();
        if !snapshot.has_brokers() {
            if snapshot.kraft_owned {
                return Err(self.moved_to_kraft().into());
            }
            // The first broker to start writes the id, so until then this may still become the expected cluster.
            if id.is_none() && expected_id.is_some() {
                return Err(self.no_brokers());
            }
        }
        expect_cluster(expected_id, id, &self.ensemble)?;
        Ok(ZkContext { session, snapshot: Arc::new(snapshot) })
    }

    async fn open(&self) -> Attempt<Arc<Session>> {
        Ok(Arc::new(Session::open(&self.ensemble, self.security.clone()).await?))
    }

    pub fn no_brokers(&self) -> Setback {
        Setback::Retry(error!(
            ConnectionFailed,
            "No broker is registered in ZooKeeper at {}. Start one.", self.ensemble
        ))
    }

    fn moved_to_kraft(&self) -> Error {
        error!(
            Unsupported,
            "The cluster has moved to KRaft, and ZooKeeper at {} only holds a copy. Use the broker route: pass brokers.",
            self.ensemble
        )
    }
}
