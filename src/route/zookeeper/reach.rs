//! Whether the brokers that ZooKeeper lists can be reached from here. Often they cannot, so the answer has to come
//! quickly and is remembered.

use crate::brokers::kafka_error::{self, Kafka};
use crate::brokers::{Broker, BrokerClient, BrokerClients, BrokerPool, BrokerRequirements};
use crate::error;
use crate::model::error::Fault;
use crate::model::options::PLAINTEXT;
use crate::model::topic::Cluster;
use crate::model::{Attempt, Code, Error, Setback};
use crate::wire::dial::{race, silence, unreachable};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::Mutex;

const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
/// How long brokers that were out of reach are not tried again.
const FAILURE_LIFETIME: Duration = Duration::from_secs(30);

pub struct Reach {
    pool: BrokerPool,
    /// The security protocol of the listeners that we can use.
    protocol: &'static str,
    /// Held during a probe, so that concurrent callers share its verdict.
    verdict: Mutex<Verdict>,
}

enum Verdict {
    Unknown,
    Reached { requirements: BrokerRequirements, listener: usize },
    OutOfReach { error: Error, since: Instant },
}

impl Reach {
    pub fn new(pool: BrokerPool, protocol: &'static str) -> Self {
        Self { pool, protocol, verdict: Mutex::new(Verdict::Unknown) }
    }

    pub fn awaited(&self) -> Option<String> {
        self.pool.awaited()
    }

    pub fn awaited_login(&self) -> Option<String> {
        self.pool.awaited_login()
    }

    /// The cluster's brokers, if at least one of them has answered. Otherwise `UNSUPPORTED`, unless it is the login to
    /// them that has failed: that has [`Fault::Login`], and must not pass for a cluster behind a firewall.
    pub async fn clients(&self, cluster: &Cluster, legacy: bool) -> Attempt<BrokerClients> {
        // A broker may advertise an address such as `localhost`, which from here leads to some other cluster. So each
        // has to show the cluster id that ZooKeeper has.
        let requirements = BrokerRequirements { cluster_id: cluster.id.clone(), legacy, may_be_hidden: true };
        let mut verdict = self.verdict.lock().await;
        match &*verdict {
            Verdict::Reached { requirements: known, listener } if *known == requirements => {
                return Ok(self.pool.clients(cluster, &requirements, *listener));
            }
            Verdict::OutOfReach { error, since } if since.elapsed() < FAILURE_LIFETIME => {
                return Err(error.clone().into());
            }
            _ => {}
        }
        let probed = if self.protocol == PLAINTEXT {
            self.probe_plain(cluster, &requirements).await
        } else {
            self.probe_secured(cluster, &requirements).await
        };
        match probed {
            Ok(listener) => {
                let clients = self.pool.clients(cluster, &requirements, listener);
                *verdict = Verdict::Reached { requirements, listener };
                Ok(clients)
            }
            Err(setback) if setback.has_fault(Fault::Login) => Err(setback),
            Err(reason) => {
                let error =
                    error!(Unsupported, "The ZooKeeper route cannot reach the brokers; the broker route may. {reason}");
                *verdict = Verdict::OutOfReach { error: error.clone(), since: Instant::now() };
                Err(error.into())
            }
        }
    }

    /// Nobody has asked for these brokers, so only their first listener is tried, and briefly.
    async fn probe_plain(&self, cluster: &Cluster, requirements: &BrokerRequirements) -> Attempt<usize> {
        let clients = self.pool.clients(cluster, requirements, 0);
        let Some(first) = clients.values().next() else { return Err(self.no_listener()) };
        match tokio::time::timeout(PROBE_TIMEOUT, race(clients.values().cloned().map(greet).collect())).await {
            Ok(greeted) => greeted.map(|()| 0),
            Err(_) => Err(unreachable(silence(first.address()))),
        }
    }

    /// The first listener that takes our login. One protocol often has several, of which one is for the brokers alone.
    async fn probe_secured(&self, cluster: &Cluster, requirements: &BrokerRequirements) -> Attempt<usize> {
        let count = cluster.brokers.iter().map(|broker| broker.listeners.len()).max().unwrap_or(0);
        let mut failures = Vec::new();
        for listener in 0..count {
            let clients = self.pool.clients(cluster, requirements, listener);
            match race(clients.into_values().map(greet_secured).collect()).await {
                Ok(()) => return Ok(listener),
                Err(setback) => failures.push(setback),
            }
        }
        Err(failures.into_iter().min_by_key(rank).unwrap_or_else(|| self.no_listener()))
    }

    fn no_listener(&self) -> Setback {
        unreachable(format!("None of them has a {} listener.", self.protocol))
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

/// Every failure is a retry, so that the race goes on to the other brokers.
async fn greet(broker: Arc<BrokerClient>) -> Attempt<()> {
    ask(&broker).await.map_err(|setback| Setback::Retry(setback.into_error()))
}

/// A refused login or certificate ends the race: a wrong password at each broker in turn could lock the account.
async fn greet_secured(broker: Arc<BrokerClient>) -> Attempt<()> {
    ask(&broker).await.map_err(|setback| {
        if setback.has_fault(Fault::Login) || setback.has_code(Code::AuthenticationFailed) {
            setback.map_error(|error| error.fault(Fault::Login))
        } else {
            Setback::Retry(setback.into_error())
        }
    })
}

async fn ask(broker: &BrokerClient) -> Attempt<()> {
    match broker.cluster().await {
        // A broker that has only just started answers, though it has nothing to say yet.
        Err(setback) if !broker.connections().has_answered() || setback.has_code(Code::WrongCluster) => Err(setback),
        _ => Ok(()),
    }
}
