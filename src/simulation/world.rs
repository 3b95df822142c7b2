//! The cluster of one history, and the recording of what happens to it.

use super::change::{Change, Receipt};
use super::history::{Call, CallId, History, Moment, Origin, Version, Write};
use super::scenario::Scenario;
use crate::model::{Attempt, BrokerId};
use crate::route::Mode;
use crate::route::memory::{Log, MemoryCluster, Metadata};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use tokio::sync::Notify;
use tokio::time::Instant;

pub struct World {
    pub scenario: Scenario,
    pub cluster: Arc<MemoryCluster>,
    pub history: Mutex<History>,
    /// Notified whenever a call sends a write or has one validated, so that the operator can get in its way.
    pub sending: Notify,
    began: Instant,
    ticks: AtomicU64,
}

impl World {
    pub fn new(scenario: Scenario, seed: u64) -> Arc<Self> {
        let cluster = MemoryCluster::new(scenario.brokers_with_racks(), seed).expect("the brokers are valid");
        for (id, lag) in &scenario.metadata_lags {
            cluster.set_metadata_lag(*id, *lag);
        }
        cluster.set_replication_lag(scenario.replication_lag);
        let history = Mutex::new(History::new(scenario.clone()));
        let world = Self {
            scenario,
            cluster,
            history,
            sending: Notify::new(),
            began: Instant::now(),
            ticks: AtomicU64::new(1),
        };
        world.record_state();
        Arc::new(world)
    }

    pub fn now(&self) -> Moment {
        Moment { time: self.began.elapsed(), tick: self.ticks.fetch_add(1, Ordering::Relaxed) }
    }

    /// The controller's record.
    pub fn truth(&self) -> Arc<Metadata> {
        self.record_state();
        self.cluster.metadata()
    }

    /// The controller's record changes only when someone looks, so calling this around each request records every
    /// state that anyone can have seen.
    pub fn record_state(&self) {
        let metadata = self.cluster.metadata();
        let versions = &mut self.history.lock().versions;
        if versions.last().is_none_or(|last| !Arc::ptr_eq(&last.metadata, &metadata)) {
            versions.push(Version { since: self.now(), metadata });
        }
    }

    /// What each running broker shows now.
    pub fn copies(&self) -> BTreeMap<BrokerId, Arc<Metadata>> {
        let copies = self.truth().running().filter_map(|id| Some((id, self.cluster.metadata_of(id)?))).collect();
        self.record_state();
        copies
    }

    pub fn take_history(&self) -> History {
        std::mem::replace(&mut self.history.lock(), History::new(self.scenario.clone()))
    }

    pub fn call(&self, id: CallId) -> MappedMutexGuard<'_, Call> {
        MutexGuard::map(self.history.lock(), |history| &mut history.calls[id])
    }

    /// Lets a write reach the cluster, and records it.
    pub fn land(&self, origin: Origin, change: Change) -> Attempt<Receipt> {
        let before = self.truth();
        let log_before = self.log_of(&change, &before);
        let answer = change.serve(&self.cluster, Mode::Write);
        let after = self.truth();
        let log_after = self.log_of(&change, &after);
        let (landed, is_accepted) = (self.now(), answer.is_ok());
        let write = Write { origin, change, landed, is_accepted, before, after, log_before, log_after };
        self.history.lock().writes.push(write);
        answer
    }

    fn log_of(&self, change: &Change, metadata: &Metadata) -> Log {
        let Some(at) = change.log() else { return Log::default() };
        metadata.topics.get(&at.topic).map(|topic| self.cluster.log(topic.id, at.partition)).unwrap_or_default()
    }
}
