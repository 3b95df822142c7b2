//! The whole of a memory cluster, and how a change gets from the controller to the brokers.

use super::logs::Logs;
use super::metadata::{BrokerState, Metadata};
use super::replication::Fetches;
use crate::bail;
use crate::model::config::Config;
use crate::model::error::listing;
use crate::model::spec::RackMode;
use crate::model::usage::Group;
use crate::model::{BrokerId, Result, TopicId};
use crate::placement;
use rand::SeedableRng;
use rand::rngs::StdRng;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

/// Long enough for a wait to meet a broker that is behind, and too short to slow a test down.
const USUAL_METADATA_LAG: Duration = Duration::from_millis(1);

pub(super) struct State {
    pub metadata: Arc<Metadata>,
    pub logs: Logs,
    pub groups: BTreeMap<String, Group>,
    pub fetches: Fetches,
    pub replication_lag: Duration,
    /// The time up to which everything has been worked out.
    pub now: Instant,
    /// Where the next placement starts among the brokers.
    pub next_start: usize,
    copies: BTreeMap<BrokerId, BrokerCopy>,
    random: StdRng,
}

/// One broker's copy of the metadata.
struct BrokerCopy {
    current: Arc<Metadata>,
    /// Later versions, oldest first, each with the time at which it arrives.
    on_the_way: VecDeque<(Instant, Arc<Metadata>)>,
    lag: Option<Duration>,
}

impl State {
    pub fn new(brokers: Vec<placement::Broker>, seed: u64) -> Result<Self> {
        if brokers.is_empty() {
            bail!(InvalidArgument, "A cluster needs at least one broker.");
        }
        placement::Brokers::new(brokers.clone(), RackMode::Safe)?;
        let mut metadata = Metadata::default();
        for placement::Broker { id, rack } in brokers {
            metadata.brokers.insert(id, BrokerState { rack, is_running: true, config: Config::new() });
        }
        let metadata = Arc::new(metadata);
        let mut copies = BTreeMap::new();
        for id in metadata.brokers.keys() {
            copies.insert(*id, BrokerCopy { current: metadata.clone(), on_the_way: VecDeque::new(), lag: None });
        }
        Ok(Self {
            metadata,
            logs: Logs::default(),
            groups: BTreeMap::new(),
            fetches: Fetches::default(),
            replication_lag: Duration::ZERO,
            now: Instant::now(),
            next_start: 0,
            copies,
            random: StdRng::seed_from_u64(seed),
        })
    }

    pub fn new_id(&mut self) -> TopicId {
        TopicId::generate(&mut self.random)
    }

    #[cfg(test)]
    pub fn set_metadata_lag(&mut self, id: BrokerId, lag: Duration) {
        if let Some(copy) = self.copies.get_mut(&id) {
            copy.lag = Some(lag);
        }
    }

    pub fn require_broker(&self, id: BrokerId) -> Result<()> {
        if !self.metadata.brokers.contains_key(&id) {
            let known = &self.metadata.brokers;
            let subject = if known.len() == 1 { "Its only broker is" } else { "Its brokers are" };
            bail!(InvalidArgument, "The cluster has no broker {id}. {subject} {}.", listing(known.keys()));
        }
        Ok(())
    }

    /// The controller's record, to change it. The brokers hear of that at the next [`Self::publish`].
    pub fn edit(&mut self) -> &mut Metadata {
        Arc::make_mut(&mut self.metadata)
    }

    /// Sends the controller's record to every broker that does not have it.
    pub fn publish(&mut self) {
        // Clients read from the first running broker. It keeps up, so that a user's test does not depend on timing.
        let first = self.metadata.running().next();
        for (id, copy) in &mut self.copies {
            let newest = copy.on_the_way.back().map_or(&copy.current, |(_, metadata)| metadata);
            if !Arc::ptr_eq(newest, &self.metadata) {
                copy.on_the_way.push_back((self.now + copy.lag.unwrap_or(USUAL_METADATA_LAG), self.metadata.clone()));
            }
            if copy.lag.is_none() && Some(*id) == first {
                copy.skip_to(&self.metadata);
            }
            copy.receive(self.now);
        }
    }

    /// A broker catches up with the metadata before it takes requests.
    pub fn refresh_copy(&mut self, id: BrokerId) {
        if let Some(copy) = self.copies.get_mut(&id) {
            copy.skip_to(&self.metadata);
        }
    }

    /// What this broker believes, or `None` if it is not running.
    pub fn seen_by(&self, id: BrokerId) -> Option<Arc<Metadata>> {
        self.copies.get(&id).filter(|_| self.metadata.is_running(id)).map(|copy| copy.current.clone())
    }

    pub fn catch_up_with_clock(&mut self) {
        let now = Instant::now();
        let elapsed = now.saturating_duration_since(self.now);
        self.now = now;
        self.replicate(elapsed);
        self.publish();
    }
}

impl BrokerCopy {
    /// Versions arrive in order, so a slow one holds back those behind it.
    fn receive(&mut self, now: Instant) {
        while let Some((arrival, metadata)) = self.on_the_way.front()
            && *arrival <= now
        {
            self.current = metadata.clone();
            self.on_the_way.pop_front();
        }
    }

    fn skip_to(&mut self, metadata: &Arc<Metadata>) {
        self.on_the_way.clear();
        self.current = metadata.clone();
    }
}
