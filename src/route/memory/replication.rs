//! Who is in sync: brokers that stop and start, and replicas that copy their partition under a throttle.

use super::configs;
use super::metadata::Metadata;
use super::state::State;
use crate::model::config::{THROTTLED_RATES, THROTTLED_REPLICAS};
use crate::model::moves::PartitionRef;
use crate::model::{BrokerId, Result};
use std::collections::BTreeMap;
use std::time::Duration;
use tokio::time::Instant;

const UNTHROTTLED_BYTES_PER_SECOND: f64 = 1e9;

/// The replicas that are catching up.
pub(super) type Fetches = BTreeMap<Replica, Fetch>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Replica {
    at: PartitionRef,
    broker: BrokerId,
}

pub(super) struct Fetch {
    bytes_left: f64,
    not_before: Instant,
}

/// One of a broker's two rates. `side` is a position in [`THROTTLED_RATES`] and [`THROTTLED_REPLICAS`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Quota {
    broker: BrokerId,
    side: usize,
}

impl State {
    pub fn stop_broker(&mut self, id: BrokerId) -> Result<()> {
        self.set_running(id, false)?;
        for at in self.partitions_on(id) {
            let required = self.metadata.required_in_sync(&at);
            let Some(partition) = self.edit().partition_mut(&at).filter(|partition| partition.isr.contains(&id)) else {
                continue;
            };
            partition.isr.retain(|other| *other != id);
            if partition.isr.len() < required {
                partition.eligible.push(id);
            }
            partition.keep_or_choose_leader();
            self.elect_from_outside_isr(&at);
        }
        self.publish();
        Ok(())
    }

    pub fn start_broker(&mut self, id: BrokerId) -> Result<()> {
        self.set_running(id, true)?;
        for at in self.partitions_on(id) {
            self.elect_from_outside_isr(&at);
            if self.metadata.partition(&at).is_some_and(|partition| !partition.isr.contains(&id)) {
                self.start_fetch(&at, id, 0);
            }
        }
        self.refresh_copy(id);
        self.publish();
        Ok(())
    }

    fn elect_from_outside_isr(&mut self, at: &PartitionRef) {
        let Some(broker) = leader_from_outside_isr(&self.metadata, at) else { return };
        // After an unclean election the new leader's log is the truth, and the others' may differ from it.
        if let Some(partition) = self.edit().partition_mut(at).filter(|partition| !partition.eligible.contains(&broker))
        {
            partition.eligible.clear();
        }
        self.join_isr(&Replica { at: at.clone(), broker });
    }

    fn set_running(&mut self, id: BrokerId, is_running: bool) -> Result<()> {
        self.require_broker(id)?;
        self.edit().brokers.entry(id).and_modify(|broker| broker.is_running = is_running);
        Ok(())
    }

    fn partitions_on(&self, id: BrokerId) -> Vec<PartitionRef> {
        self.metadata.partitions().filter(|(_, partition)| partition.replicas.contains(&id)).map(|(at, _)| at).collect()
    }

    /// A fetch that is under way keeps its progress.
    pub fn start_fetch(&mut self, at: &PartitionRef, broker: BrokerId, bytes: i64) {
        let fetch = Fetch { bytes_left: bytes as f64, not_before: self.now + self.replication_lag };
        self.fetches.entry(Replica { at: at.clone(), broker }).or_insert(fetch);
    }

    pub fn bytes_behind(&self, at: &PartitionRef, broker: BrokerId) -> i64 {
        self.fetches.get(&Replica { at: at.clone(), broker }).map_or(0, |fetch| fetch.bytes_left.max(0.0) as i64)
    }

    /// Gives the replicas that are out of sync more to copy, those on stopped brokers too.
    pub fn fall_behind(&mut self, at: &PartitionRef, bytes: i64) {
        let metadata = self.metadata.clone();
        let Some(partition) = metadata.partition(at) else { return };
        for broker in partition.replicas.iter().copied().filter(|id| !partition.isr.contains(id)) {
            self.start_fetch(at, broker, 0);
            let fetch = self.fetches.entry(Replica { at: at.clone(), broker });
            fetch.and_modify(|fetch| fetch.bytes_left = fetch.bytes_left.max(0.0) + bytes as f64);
        }
    }

    /// Lets the followers fetch for this long.
    pub fn replicate(&mut self, elapsed: Duration) {
        let metadata = self.metadata.clone();
        self.fetches.retain(|replica, _| replica.is_behind(&metadata));
        let mut sharers = BTreeMap::<Quota, usize>::new();
        for quota in self.fetches.keys().filter_map(|replica| replica.quotas(&metadata)).flatten() {
            *sharers.entry(quota).or_default() += 1;
        }
        let mut caught_up = Vec::new();
        for (replica, fetch) in &mut self.fetches {
            let Some(quotas) = replica.quotas(&metadata) else { continue };
            let shares = quotas.iter().filter_map(|quota| Some(quota.rate(&metadata)? / sharers[quota] as f64));
            fetch.bytes_left -= shares.fold(UNTHROTTLED_BYTES_PER_SECOND, f64::min) * elapsed.as_secs_f64();
            if fetch.bytes_left <= 0.0 && fetch.not_before <= self.now {
                caught_up.push(replica.clone());
            }
        }
        for replica in caught_up {
            self.join_isr(&replica);
        }
        self.raise_watermarks();
    }

    fn join_isr(&mut self, replica: &Replica) {
        self.fetches.remove(replica);
        // Another replica's arrival may just have ended the move that this one was leaving by.
        if !replica.is_behind(&self.metadata) {
            return;
        }
        let required = self.metadata.required_in_sync(&replica.at);
        let Some(partition) = self.edit().partition_mut(&replica.at) else { return };
        partition.isr.push(replica.broker);
        partition.eligible.retain(|id| *id != replica.broker);
        if partition.isr.len() >= required {
            partition.eligible.clear();
        }
        partition.keep_or_choose_leader();
        partition.finish_move_if_ready();
    }
}

/// A partition without a leader takes a running replica that has every record, or any if its topic allows that.
fn leader_from_outside_isr(metadata: &Metadata, at: &PartitionRef) -> Option<BrokerId> {
    let partition = metadata.partition(at).filter(|partition| partition.leader.is_none())?;
    let may_lose_records = configs::allows_unclean_election(&metadata.topics[&at.topic].config);
    let mut running = partition.replicas.iter().copied().filter(|id| metadata.is_running(*id));
    let unclean = running.clone().next().filter(|_| may_lose_records);
    running.find(|id| partition.eligible.contains(id)).or(unclean)
}

impl Replica {
    fn is_behind(&self, metadata: &Metadata) -> bool {
        let partition = metadata.partition(&self.at);
        partition.is_some_and(|now| now.replicas.contains(&self.broker) && !now.isr.contains(&self.broker))
    }

    /// The rates that this replica's fetch counts against, or `None` if it cannot fetch at all.
    fn quotas(&self, metadata: &Metadata) -> Option<Vec<Quota>> {
        let leader = metadata.partition(&self.at)?.leader.filter(|_| metadata.is_running(self.broker))?;
        let config = &metadata.topics.get(&self.at.topic)?.config;
        let mut quotas = Vec::new();
        for (side, broker) in [leader, self.broker].into_iter().enumerate() {
            let entry = format!("{}:{broker}", self.at.partition);
            let list = config.get(THROTTLED_REPLICAS[side]).map_or("", String::as_str);
            if list.split(',').map(str::trim).any(|item| item == "*" || item == entry) {
                quotas.push(Quota { broker, side });
            }
        }
        Some(quotas)
    }
}

impl Quota {
    /// Bytes a second. A list without a rate throttles nothing.
    fn rate(self, metadata: &Metadata) -> Option<f64> {
        metadata.brokers.get(&self.broker)?.config.get(THROTTLED_RATES[self.side])?.trim().parse().ok()
    }
}
