//! Whether the brokers that ZooKeeper lists can be reached from here. Often they cannot, so the answer has to come
//! quickly and is remembered.

use crate::brokers::{Broker, BrokerClient, BrokerClients, BrokerPool, BrokerRequirements};
use crate::error;
use crate::model::topic::Cluster;
use crate::model::{Attempt, Code, Error, Setback};
use crate::wire::dial::{race, silence};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::Mutex;

const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
/// How long brokers that were out of reach are not tried again.
const FAILURE_LIFETIME: Duration = Duration::from_secs(30);

pub struct Reach {
    pool: BrokerPool,
    /// Held during a probe, so that concurrent callers share its verdict.
    verdict: Mutex<Verdict>,
}

enum Verdict {
    Unknown,
    Reached(BrokerRequirements),
    OutOfReach { error: Error, since: Instant },
}

impl Reach {
    pub fn new(pool: BrokerPool) -> Self {
        Self { pool, verdict: Mutex::new(Verdict::Unknown) }
    }

    pub fn awaited(&self) -> Option<String> {
        self.pool.awaited()
    }

    /// The cluster's brokers, if at least one of them has answered. Otherwise `UNSUPPORTED`.
    pub async fn clients(&self, cluster: &Cluster, legacy: bool) -> Attempt<BrokerClients> {
        // A broker may advertise an address such as `localhost`, which from here leads to some other cluster. So each
        // has to show the cluster id that ZooKeeper has.
        let requirements = BrokerRequirements { cluster_id: cluster.id.clone(), legacy, may_be_hidden: true };
        let clients = self.pool.clients(cluster, &requirements);
        let mut verdict = self.verdict.lock().await;
        match &*verdict {
            Verdict::Reached(known) if *known == requirements => return Ok(clients),
            Verdict::OutOfReach { error, since } if since.elapsed() < FAILURE_LIFETIME => {
                return Err(error.clone().into());
            }
            _ => {}
        }
        if let Err(reason) = probe(&clients).await {
            let error =
                error!(Unsupported, "The ZooKeeper route cannot reach the brokers; the broker route may. {reason}");
            *verdict = Verdict::OutOfReach { error: error.clone(), since: Instant::now() };
            return Err(error.into());
        }
        *verdict = Verdict::Reached(requirements);
        Ok(clients)
    }
}

/// Succeeds once any broker answers, and otherwise says why none did.
async fn probe(clients: &BrokerClients) -> Result<(), String> {
    let Some(first) = clients.values().next() else {
        return Err("None of them has a PLAINTEXT listener.".to_owned());
    };
    let greetings = clients.values().cloned().map(greet).collect();
    match tokio::time::timeout(PROBE_TIMEOUT, race(greetings)).await {
        Ok(greeted) => greeted.map_err(|setback| setback.to_string()),
        Err(_) => Err(silence(first.address())),
    }
}

/// Every failure is a retry, so that the race goes on to the other brokers.
async fn greet(broker: Arc<BrokerClient>) -> Attempt<()> {
    let Err(setback) = broker.cluster().await else { return Ok(()) };
    // A broker that has only just started answers, though it has nothing to say yet.
    if broker.connections().has_answered() && !setback.has_code(Code::WrongCluster) {
        return Ok(());
    }
    Err(Setback::Retry(setback.into_error()))
}
