//! The current session, and the checks that come before anything is read or written through it.

use super::session::Session;
use super::snapshot::ClusterSnapshot;
use crate::error;
use crate::model::address::Ensemble;
use crate::model::options::Login;
use crate::model::topic::expect_cluster;
use crate::model::{Attempt, Error, Setback};
use crate::wire::batcher::RequestBatcher;
use parking_lot::Mutex;
use std::sync::Arc;

pub struct SessionManager {
    pub ensemble: Ensemble,
    login: Option<Login>,
    expected_cluster_id: Option<String>,
    session: Mutex<Option<Arc<Session>>>,
    /// All sessions are opened inside this batcher's task, so there is never more than one.
    snapshots: RequestBatcher<(), ZkContext>,
}

/// A live session, and what the cluster looked like through it a moment ago.
#[derive(Clone)]
pub struct ZkContext {
    pub session: Arc<Session>,
    pub snapshot: Arc<ClusterSnapshot>,
}

impl SessionManager {
    pub fn new(ensemble: Ensemble, login: Option<Login>, expected_cluster_id: Option<String>) -> Self {
        Self { ensemble, login, expected_cluster_id, session: Mutex::default(), snapshots: RequestBatcher::default() }
    }

    /// Works while all brokers are down.
    pub async fn to_read(self: &Arc<Self>) -> Attempt<ZkContext> {
        self.snapshots.share(self, Self::visit).await
    }

    pub async fn with_brokers(self: &Arc<Self>) -> Attempt<ZkContext> {
        let visit = self.to_read().await?;
        if visit.snapshot.cluster.brokers.is_empty() { Err(self.no_brokers()) } else { Ok(visit) }
    }

    /// Needs a live broker, since only their znodes show what the release will survive.
    pub async fn to_write(self: &Arc<Self>) -> Attempt<ZkContext> {
        let visit = self.with_brokers().await?;
        if visit.snapshot.kraft_owned { Err(self.left_behind().into()) } else { Ok(visit) }
    }

    async fn visit(self: Arc<Self>) -> Attempt<ZkContext> {
        let current = self.session.lock().clone().filter(|session| session.is_alive());
        let session = match current {
            Some(session) => session,
            None => Arc::new(Session::open(&self.ensemble, self.login.as_ref()).await?),
        };
        *self.session.lock() = Some(session.clone());
        let snapshot = ClusterSnapshot::take(&session, &self.ensemble).await?;
        let deserted = snapshot.cluster.brokers.is_empty();
        if deserted && snapshot.kraft_owned {
            return Err(self.left_behind().into());
        }
        if deserted && snapshot.cluster.id.is_none() && self.expected_cluster_id.is_some() {
            return Err(self.no_brokers());
        }
        expect_cluster(self.expected_cluster_id.as_deref(), snapshot.cluster.id.as_deref(), &self.ensemble)?;
        Ok(ZkContext { session, snapshot: Arc::new(snapshot) })
    }

    pub fn no_brokers(&self) -> Setback {
        Setback::Retry(error!(
            ConnectionFailed,
            "No broker is registered in ZooKeeper at {}. Start one.", self.ensemble
        ))
    }

    fn left_behind(&self) -> Error {
        error!(
            Unsupported,
            "The cluster has moved to KRaft, and ZooKeeper at {} only holds a copy. Use the broker route: pass brokers.",
            self.ensemble
        )
    }
}
