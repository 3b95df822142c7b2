//! Which brokers there are, which one we talk to, and which takes admin requests.

use super::controller::{AdminBroker, Controller};
use super::migration::Takeover;
use super::{capabilities, contact};
use crate::brokers::kafka_error::{self, Kafka};
use crate::brokers::{Broker, BrokerClient, BrokerClients, BrokerPool, BrokerRequirements, ClusterReply, Delays};
use crate::model::address::Address;
use crate::model::topic::{BrokerInfo, Cluster, expect_cluster};
use crate::model::{Attempt, BrokerId, Code, Error, Setback};
use crate::route::{Capabilities, Server};
use crate::wire::Request;
use crate::wire::batcher::RequestBatcher;
use crate::wire::dial::race;
use crate::wire::pace::{ReadKind, hedged};
use kafka_protocol::messages::MetadataRequest;
use parking_lot::Mutex;
use rand::seq::SliceRandom;
use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{Duration, Instant};

const VIEW_LIFETIME: Duration = Duration::from_secs(60);
/// Known brokers to try before the bootstrap list: a whole stale cluster must not keep that waiting.
const KNOWN_CANDIDATES: usize = 3;

/// The cluster as one broker has described it.
#[derive(Clone)]
pub struct View {
    pub cluster: Arc<Cluster>,
    /// The broker that answered. Reads stay with it until it fails or is late, since another may be further behind.
    pub contact: Arc<BrokerClient>,
    named_controller: Option<BrokerId>,
    capabilities: Capabilities,
    taken: Instant,
}

pub struct Discovery {
    bootstrap: Vec<Address>,
    pool: BrokerPool,
    requirements: BrokerRequirements,
    /// Gives each `Admin` an order of the brokers that stays the same, so that it needs few connections, and differs
    /// from that of others, so that they do not all turn to one broker.
    order: RandomState,
    refreshes: RequestBatcher<(), View>,
    takeover: Takeover,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    view: Option<View>,
    /// The broker whose failure has outdated `view`.
    failed: Option<Address>,
    admin_broker: AdminBroker,
}

impl Discovery {
    pub fn new(mut bootstrap: Vec<Address>, pool: BrokerPool, requirements: BrokerRequirements) -> Self {
        bootstrap.shuffle(&mut rand::rng());
        let (order, refreshes) = (RandomState::new(), RequestBatcher::default());
        Self { bootstrap, pool, requirements, order, refreshes, takeover: Takeover::default(), state: Mutex::default() }
    }

    pub fn clients(&self, cluster: &Cluster) -> BrokerClients {
        self.pool.clients(cluster, &self.requirements, 0)
    }

    pub fn delays(&self) -> Delays {
        self.pool.delays()
    }

    /// The last view, unless it is old or something has failed since.
    pub async fn view(self: &Arc<Self>) -> Attempt<View> {
        if let Some(view) = self.state.lock().current_view() {
            return Ok(view.clone());
        }
        self.refresh().await
    }

    pub fn recent_cluster(&self) -> Option<Arc<Cluster>> {
        let View { cluster, contact, .. } = self.state.lock().current_view()?.clone();
        contact.has_just_confirmed(&cluster).then_some(cluster)
    }

    /// From the last view, however old it is.
    pub async fn capabilities(self: &Arc<Self>) -> Attempt<Capabilities> {
        if let Some(view) = &self.state.lock().view {
            return Ok(view.capabilities);
        }
        Ok(self.refresh().await?.capabilities)
    }

    /// A view that was taken after this call began.
    pub async fn refresh(self: &Arc<Self>) -> Attempt<View> {
        self.refreshes.share(self, Self::discover).await
    }

    async fn discover(self: Arc<Self>) -> Attempt<View> {
        let view = match self.view_while_contact_holds().await {
            Some(view) => view,
            None => race(self.candidates().into_iter().map(|broker| self.view_from(broker)).collect()).await?,
        };
        let mut state = self.state.lock();
        state.admin_broker.note_named(view.named_controller);
        state.view = Some(view.clone());
        state.failed = None;
        Ok(view)
    }

    /// From the contact, or from any other broker of its cluster once it is late. `None` if the contact has failed.
    async fn view_while_contact_holds(&self) -> Option<View> {
        let last = {
            let state = self.state.lock();
            state.view.clone().filter(|view| state.failed.as_ref() != Some(view.contact.address()))?
        };
        let of_another = async {
            let mut others = self.candidates();
            others.retain(|broker| broker.address() != last.contact.address());
            contact::until_late(&last.contact, others.first()?, ReadKind::of::<MetadataRequest>(0)).await;
            race(others.into_iter().map(|broker| self.second_view(&last, broker)).collect()).await.ok().map(Ok)
        };
        let view = hedged(self.view_from(last.contact.clone()), of_another).await;
        view.inspect_err(|setback| self.note_setback(&last.contact, setback)).ok()
    }

    /// In order: a few known brokers, the bootstrap list, and the other known brokers. Those that are late, and the one
    /// that has just failed, go last.
    fn candidates(&self) -> Vec<Arc<BrokerClient>> {
        let state = self.state.lock();
        let known = state.view.as_ref().map(|view| self.in_own_order(&view.cluster)).unwrap_or_default();
        let (first_known, other_known) = known.split_at(known.len().min(KNOWN_CANDIDATES));
        let mut seen = HashSet::new();
        let addresses = first_known.iter().chain(&self.bootstrap).chain(other_known);
        let distinct = addresses.filter(|address| seen.insert(*address));
        let mut candidates: Vec<_> = distinct.map(|address| self.pool.client(address, &self.requirements)).collect();
        candidates.sort_by_cached_key(|broker| (state.failed.as_ref() == Some(broker.address()), broker.is_late()));
        candidates
    }

    async fn view_from(&self, contact: Arc<BrokerClient>) -> Attempt<View> {
        let ClusterReply { cluster, named_controller } = contact.cluster().await?;
        let cluster = self.takeover.notice(cluster, &contact).await?;
        let capabilities = capabilities::of(&cluster, &contact.connections().versions().unwrap_or_default());
        Ok(View { cluster: Arc::new(cluster), contact, named_controller, capabilities, taken: Instant::now() })
    }

    /// The brokers to ask when the contact is late, the likeliest first.
    pub fn standbys(&self, view: &View, most: usize) -> Vec<Arc<BrokerClient>> {
        let others = self.in_own_order(&view.cluster).into_iter().filter(|address| address != view.contact.address());
        let mut standbys: Vec<_> = others.map(|address| self.pool.client(&address, &self.requirements)).collect();
        standbys.sort_by_cached_key(|broker| broker.is_late());
        standbys.truncate(most);
        standbys
    }

    fn in_own_order(&self, cluster: &Cluster) -> Vec<Address> {
        let mut addresses: Vec<Address> = cluster.brokers.iter().map(BrokerInfo::address).collect();
        addresses.sort_by_cached_key(|address| self.order.hash_one(address));
        addresses
    }

    /// The view of a broker that is to stand in for the contact. From here, an advertised address such as `localhost`
    /// can lead to some other cluster.
    pub async fn second_view(&self, first: &View, broker: Arc<BrokerClient>) -> Attempt<View> {
        let view = self.view_from(broker).await?;
        expect_cluster(first.cluster.id.as_deref(), view.cluster.id.as_deref(), view.contact.address())
            .map_err(Setback::Retry)?;
        Ok(view)
    }

    /// Unless another call has already left `old`.
    pub fn replace_contact(&self, old: &BrokerClient, view: View) {
        let mut state = self.state.lock();
        if state.view.as_ref().is_some_and(|last| last.contact.address() == old.address()) {
            state.view = Some(view);
        }
    }

    /// Whether any broker takes admin requests, as on KRaft.
    pub async fn forwards(self: &Arc<Self>) -> Attempt<bool> {
        let server = self.view().await?.capabilities.server;
        Ok(server == Server::KRaft && self.state.lock().admin_broker == AdminBroker::Any)
    }

    /// The broker to send `R` to, which has been connected to.
    pub async fn controller<R: Request>(self: &Arc<Self>) -> Attempt<Controller> {
        let forwards = self.forwards().await?;
        let View { cluster, contact, named_controller, capabilities, .. } = self.view().await?;
        let server = capabilities.server;
        let named = cluster.brokers.iter().find(|broker| Some(broker.id) == named_controller);
        let named = named.map(|broker| (broker.id, self.pool.client(&broker.address(), &self.requirements)));

        // The contact is known to answer. It is passed over if it is only a bootstrap address, so that nothing is
        // written to a cluster whose advertised addresses are out of reach.
        let is_listed = cluster.brokers.iter().any(|broker| broker.address() == *contact.address());
        let prefers_contact = match &named {
            Some((_, client)) => forwards || (server == Server::KRaft && client.is_late()),
            None => cluster.kraft,
        };
        if is_listed && prefers_contact {
            return Ok(Controller { client: contact, cluster, server });
        }
        let Some((id, client)) = named else {
            // A server that takes no admin requests may never name a controller.
            contact.connections().connect().await?.require::<R>(contact.address())?;
            let setback = Setback::no_controller();
            self.note_setback(&contact, &setback);
            return Err(setback);
        };
        if let Err(setback) = client.connections().connect().await {
            self.note_setback(&client, &setback);
            return Err(setback.map_error(|error| suggest_listeners(error, id, &client)));
        }
        Ok(Controller { client, cluster, server })
    }

    /// After a setback that another broker might not share, the next attempt looks at the cluster afresh.
    pub fn note_setback(&self, broker: &BrokerClient, setback: &Setback) {
        let mut state = self.state.lock();
        if kafka_error::is(setback, Kafka::NotController) {
            state.admin_broker = AdminBroker::NextNamed;
        }
        if setback.may_pass() || setback.has_code(Code::WrongCluster) {
            state.failed = Some(broker.address().clone());
        }
    }

    /// [`Self::note_setback`] for each item of a request.
    pub fn note_answers<T>(&self, broker: &BrokerClient, answers: &[Attempt<T>]) {
        for answer in answers {
            match answer {
                Ok(_) => {}
                // Going to another broker would only dodge a quota's pause.
                Err(setback) if kafka_error::is(setback, Kafka::ThrottlingQuotaExceeded) => {}
                Err(setback) => self.note_setback(broker, setback),
            }
        }
    }
}

impl State {
    fn current_view(&self) -> Option<&View> {
        self.view.as_ref().filter(|view| self.failed.is_none() && view.taken.elapsed() < VIEW_LIFETIME)
    }
}

/// An advertised address that has never answered, while a bootstrap address does, is most likely set wrongly.
fn suggest_listeners(mut error: Error, id: BrokerId, client: &BrokerClient) -> Error {
    if error.is_unreachable() && !client.connections().has_answered() {
        error.message += &format!(" Broker {id} advertises that address: check advertised.listeners.");
    }
    error
}
