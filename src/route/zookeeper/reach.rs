//! Whether the brokers that ZooKeeper lists can be reached from here. Often they cannot, so the answer has to come
//! quickly and is remembered.

use crate::bail;
use crate::brokers::kafka_error::{self, Kafka};
use crate::brokers::{Broker, BrokerClient, BrokerClients, BrokerPool, BrokerRequirements, Delays};
use crate::model::error::{Fault, listing};
use crate::model::options::PLAINTEXT;
use crate::model::topic::Cluster;
use crate::model::{Attempt, Code, Setback};
use crate::wire::dial::{race, silence, unreachable};
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::Mutex;

pub const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
/// How long brokers that were out of reach are not tried again.
const FAILURE_LIFETIME: Duration = Duration::from_secs(30);

pub struct Reach {
    pool: BrokerPool,
    /// The security protocol of the listeners that we can use.
    protocol: &'static str,
    /// Held during a probe, so that concurrent callers share its verdict.
    verdict: Arc<Mutex<Option<Verdict>>>,
}

struct Verdict {
    requirements: BrokerRequirements,
    /// Which of the fitting listeners has answered.
    listener: Attempt<usize>,
    at: Instant,
}

impl Verdict {
    /// Whether it holds for a caller that has come at `asked`.
    fn holds(&self, requirements: &BrokerRequirements, asked: Instant) -> bool {
        match &self.listener {
            Ok(_) => self.requirements == *requirements,
            // A later call may have a new ticket. Those that have waited for this one must not each repeat the login.
            Err(setback) if setback.has_fault(Fault::Login) => self.at >= asked,
            Err(_) => self.at.elapsed() < FAILURE_LIFETIME,
        }
    }
}

impl Reach {
    pub fn new(pool: BrokerPool, protocol: &'static str) -> Self {
        Self { pool, protocol, verdict: Arc::default() }
    }

    pub fn delays(&self) -> Delays {
        self.pool.delays()
    }

    /// The cluster's brokers, if at least one of them has answered. Otherwise `UNSUPPORTED`, unless it is the login to
    /// them that has failed: that has [`Fault::Login`], and must not pass for a cluster behind a firewall.
    pub async fn clients(self: &Arc<Self>, cluster: &Cluster, legacy: bool) -> Attempt<BrokerClients> {
        let requirements = requirements_of(cluster, legacy);
        match self.listener(cluster, &requirements).await {
            Ok(listener) => Ok(self.pool.clients(cluster, &requirements, listener)),
            Err(setback) if setback.has_fault(Fault::Login) => Err(setback),
            Err(reason) => {
                bail!(Unsupported, "The ZooKeeper route cannot reach the brokers; the broker route may. {reason}")
            }
        }
    }

    /// Opens connections early. It records no verdict, since a broker that is starting is registered before it listens.
    /// Secured listeners are skipped: only a probe finds the right one, and a login refused twice could lock the account.
    pub fn connect_ahead(&self, cluster: &Cluster, legacy: bool) {
        if self.protocol == PLAINTEXT {
            for broker in self.pool.clients(cluster, &requirements_of(cluster, legacy), 0).values() {
                broker.connect_ahead();
            }
        }
    }

    async fn listener(self: &Arc<Self>, cluster: &Cluster, requirements: &BrokerRequirements) -> Attempt<usize> {
        let asked = Instant::now();
        let mut verdict = self.verdict.clone().lock_owned().await;
        if let Some(known) = verdict.as_ref().filter(|known| known.holds(requirements, asked)) {
            return known.listener.clone();
        }
        // In a task of its own, so that a call with little time still leaves the verdict for the next.
        let (reach, cluster, requirements) = (self.clone(), cluster.clone(), requirements.clone());
        let probing = tokio::spawn(async move {
            let listener = reach.probe(&cluster, &requirements).await;
            verdict.insert(Verdict { requirements, listener, at: Instant::now() }).listener.clone()
        });
        probing.await.unwrap_or_else(|failure| std::panic::resume_unwind(failure.into_panic()))
    }

    /// The first listener that takes us. A secured protocol often has several, of which one is for the brokers alone.
    async fn probe(&self, cluster: &Cluster, requirements: &BrokerRequirements) -> Attempt<usize> {
        let is_secured = self.protocol != PLAINTEXT;
        let most = cluster.brokers.iter().map(|broker| broker.listeners.len()).max().unwrap_or(0);
        let mut failures = Vec::new();
        // Without TLS or a login nobody has asked for the brokers, so one listener is all that is worth the time.
        for listener in 0..if is_secured { most } else { most.min(1) } {
            match probe_listener(&self.pool.clients(cluster, requirements, listener), is_secured).await {
                Ok(()) => return Ok(listener),
                Err(setback) => failures.push(setback),
            }
        }
        let no_listener = || unreachable(format!("None of them has a {} listener.", self.protocol));
        Err(failures.into_iter().min_by_key(rank).unwrap_or_else(no_listener))
    }
}

/// A broker may advertise an address such as `localhost`, which from here leads to some other cluster. So each has to
/// show the cluster id that ZooKeeper has.
fn requirements_of(cluster: &Cluster, legacy: bool) -> BrokerRequirements {
    BrokerRequirements { cluster_id: cluster.id.clone(), legacy, may_be_hidden: true }
}

/// Succeeds once any broker answers.
async fn probe_listener(clients: &BrokerClients, is_secured: bool) -> Attempt<()> {
    let mut greeted = pin!(race(clients.values().map(|broker| greet(broker, is_secured)).collect()));
    match tokio::time::timeout(PROBE_TIMEOUT, &mut greeted).await {
        Ok(greeted) => greeted,
        // That broker is there, and its login may rightly take longer.
        Err(_) if clients.values().any(|broker| broker.connections().has_begun_login()) => greeted.await,
        Err(_) => Err(unreachable(silence(listing(clients.values().take(1).map(|broker| broker.address()))))),
    }
}

/// Orders the failures on several listeners by how likely each is to be on the one that was meant.
fn rank(setback: &Setback) -> u8 {
    match setback {
        Setback::Retry(_) if setback.has_fault(Fault::Login) => 0,
        _ if kafka_error::is(setback, Kafka::UnsupportedSaslMechanism) => 2,
        _ if setback.has_fault(Fault::Login) => 1,
        _ => 3,
    }
}

async fn greet(broker: &BrokerClient, is_secured: bool) -> Attempt<()> {
    let Err(setback) = broker.cluster().await else { return Ok(()) };
    // A broker that has only just started answers, though it has nothing to say yet.
    if broker.connections().has_answered() && !setback.has_code(Code::WrongCluster) && !setback.has_fault(Fault::Login)
    {
        return Ok(());
    }
    // A refused login or certificate ends the race: a wrong password at each broker in turn could lock the account.
    if is_secured && (setback.has_fault(Fault::Login) || setback.has_code(Code::AuthenticationFailed)) {
        return Err(setback.map_error(|error| error.fault(Fault::Login)));
    }
    // Any other failure is a retry, so that the race goes on to the other brokers.
    Err(Setback::Retry(setback.into_error()))
}
