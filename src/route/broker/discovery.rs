//! Which brokers there are, which one we talk to, and which takes admin requests.

use crate::brokers::{BrokerClient, BrokerPool, BrokerRequirements};
use crate::model::address::Address;
use crate::model::topic::Cluster;
use crate::model::{Attempt, BrokerId, Code, Setback};
use crate::route::Capabilities;
use crate::wire::Versions;
use crate::wire::batcher::RequestBatcher;
use crate::wire::dial::race;
use kafka_protocol::messages::{AlterPartitionReassignmentsRequest, CreateTopicsRequest};
use parking_lot::Mutex;
use rand::seq::SliceRandom;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// CreateTopics reached this version in Kafka 2.0.
const OLDEST_CREATE_TOPICS: i16 = 3;
const VIEW_LIFETIME: Duration = Duration::from_secs(60);
/// Known brokers to try before the bootstrap list: a whole stale cluster must not keep that waiting.
const KNOWN_CANDIDATES: usize = 3;

#[derive(Clone)]
pub struct View {
    pub cluster: Arc<Cluster>,
    /// The broker that answered. Reads stay with it, so that one read does not look older than the one before.
    pub contact: Arc<BrokerClient>,
    controller: Option<BrokerId>,
    capabilities: Capabilities,
    taken: Instant,
}

pub struct Discovery {
    bootstrap: Vec<Address>,
    pub pool: BrokerPool,
    requirements: BrokerRequirements,
    refreshes: RequestBatcher<(), View>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    view: Option<View>,
    /// The node whose failure has outdated `view`.
    failed: Option<Address>,
}

impl Discovery {
    pub fn new(mut bootstrap: Vec<Address>, pool: BrokerPool, requirements: BrokerRequirements) -> Self {
        bootstrap.shuffle(&mut rand::rng());
        Self { bootstrap, pool, requirements, refreshes: RequestBatcher::default(), state: Mutex::default() }
    }

    pub fn peers(&self, cluster: &Cluster) -> BTreeMap<BrokerId, Arc<BrokerClient>> {
        self.pool.peers(cluster, &self.requirements)
    }

    /// The last view, unless it is old or something has failed since.
    pub async fn view(self: &Arc<Self>) -> Attempt<View> {
        let current = {
            let state = self.state.lock();
            state.view.clone().filter(|view| state.failed.is_none() && view.taken.elapsed() < VIEW_LIFETIME)
        };
        match current {
            Some(view) => Ok(view),
            None => self.refresh().await,
        }
    }

    /// From the last view, however old it is.
    pub async fn capabilities(self: &Arc<Self>) -> Attempt<Capabilities> {
        if let Some(view) = &self.state.lock().view {
            return Ok(view.capabilities);
        }
        Ok(self.refresh().await?.capabilities)
    }

    pub async fn refresh(self: &Arc<Self>) -> Attempt<View> {
        self.refreshes.share(self, Self::discover).await
    }

    async fn discover(self: Arc<Self>) -> Attempt<View> {
        let view = race(self.candidates().into_iter().map(|address| self.ask(address)).collect()).await?;
        *self.state.lock() = State { view: Some(view.clone()), failed: None };
        Ok(view)
    }

    /// The contact, a few known brokers, the bootstrap list, the other known brokers; last, the node that just failed.
    fn candidates(&self) -> Vec<Address> {
        let state = self.state.lock();
        let mut known: Vec<Address> =
            state.view.iter().flat_map(|view| &view.cluster.brokers).map(|broker| broker.address()).collect();
        known.shuffle(&mut rand::rng());
        let (first, rest) = known.split_at(known.len().min(KNOWN_CANDIDATES));
        let contact = state.view.iter().map(|view| &view.contact.pool.address);
        let mut seen = std::collections::HashSet::new();
        let mut all: Vec<Address> =
            contact.chain(first).chain(&self.bootstrap).chain(rest).filter(|at| seen.insert(*at)).cloned().collect();
        all.sort_by_key(|address| state.failed.as_ref() == Some(address));
        all
    }

    async fn ask(&self, address: Address) -> Attempt<View> {
        let contact = self.pool.node(&address, &self.requirements);
        let (cluster, controller) = contact.cluster().await?;
        if contact.pool.versions().and_then(|versions| versions.of::<CreateTopicsRequest>())
            < Some(OLDEST_CREATE_TOPICS)
        {
            return Err(contact.pool.too_old().into());
        }
        Ok(View {
            capabilities: capabilities(&cluster, &contact.pool.versions().unwrap_or_default()),
            cluster: Arc::new(cluster),
            contact,
            controller,
            taken: Instant::now(),
        })
    }

    /// On KRaft any broker forwards to the controller, and the contact is known to answer. It is passed over if it is
    /// only a bootstrap address, so that nothing is written to a cluster whose advertised addresses are out of reach.
    pub async fn controller(self: &Arc<Self>) -> Attempt<(Arc<BrokerClient>, Arc<Cluster>)> {
        let View { cluster, contact, controller, .. } = self.view().await?;
        if cluster.kraft && cluster.brokers.iter().any(|broker| broker.address() == contact.pool.address) {
            return Ok((contact, cluster));
        }
        let Some(broker) = cluster.brokers.iter().find(|broker| Some(broker.id) == controller) else {
            let error = Setback::not_yet("The cluster has no controller.".to_owned());
            self.note(&contact, &error);
            return Err(error);
        };
        let node = self.pool.node(&broker.address(), &self.requirements);
        match node.pool.connect().await {
            Ok(_) => Ok((node, cluster)),
            Err(error) => {
                self.note(&node, &error);
                Err(error.map_error(|mut error| {
                    if error.is_unreachable() && !node.pool.has_answered() {
                        error.message +=
                            &format!(" Broker {} advertises that address: check advertised.listeners.", broker.id);
                    }
                    error
                }))
            }
        }
    }

    /// After a failure that another broker might not share, the next attempt looks at the cluster afresh.
    pub fn note(&self, node: &BrokerClient, error: &Setback) {
        if error.may_pass() || error.has_code(Code::WrongCluster) {
            self.state.lock().failed = Some(node.pool.address.clone());
        }
    }

    pub fn noting<T>(&self, node: &BrokerClient, results: Vec<Attempt<T>>) -> Vec<Attempt<T>> {
        // Going to another broker would only dodge a quota's pause.
        let is_quota = |error: &Setback| {
            crate::brokers::kafka_error::is(error, kafka_protocol::ResponseError::ThrottlingQuotaExceeded)
        };
        let errors = results.iter().filter_map(|result| result.as_ref().err());
        errors.filter(|error| !is_quota(error)).for_each(|error| self.note(node, error));
        results
    }
}

fn capabilities(cluster: &Cluster, versions: &Versions) -> Capabilities {
    Capabilities {
        cancels_moves: versions.of::<AlterPartitionReassignmentsRequest>().is_some(),
        has_default_counts: versions.of::<CreateTopicsRequest>() >= Some(super::create::HAS_DEFAULT_COUNTS),
        places_replicas: true,
        checks_assignments: cluster.kraft,
        takes_mixed_racks: cluster.kraft,
        caps_min_isr: cluster.kraft,
        creates_atomically: cluster.kraft,
        locks_creates: false,
        updates_atomically: cluster.kraft,
        announces_configs: true,
        reads_source: false,
        overlaps_moves: true,
        has_permissions: true,
    }
}
