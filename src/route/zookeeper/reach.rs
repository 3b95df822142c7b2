//! Whether the brokers that ZooKeeper lists can be reached from here. Often they cannot, so the answer has to come
//! quickly and is remembered.

use crate::brokers::{BrokerClient, BrokerPool, BrokerRequirements};
use crate::error;
use crate::model::BrokerId;
use crate::model::topic::Cluster;
use crate::model::{Attempt, Code, Error, Setback};
use crate::wire::dial::{race, silence};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::Mutex;

const PATIENCE: Duration = Duration::from_secs(2);
const MEMORY: Duration = Duration::from_secs(30);

pub struct Reach {
    pub pool: BrokerPool,
    verdict: Mutex<Verdict>,
}

enum Verdict {
    Unknown,
    Reached(BrokerRequirements),
    OutOfReach(Error, Instant),
}

impl Reach {
    pub fn new(pool: BrokerPool) -> Self {
        Self { pool, verdict: Mutex::new(Verdict::Unknown) }
    }

    /// The cluster's id is among the requirements: a broker's `localhost` may be some other cluster's from here.
    pub async fn peers(&self, cluster: &Cluster, legacy: bool) -> Attempt<BTreeMap<BrokerId, Arc<BrokerClient>>> {
        let requirements = BrokerRequirements { cluster_id: cluster.id.clone(), legacy, may_be_hidden: true };
        let peers = self.pool.peers(cluster, &requirements);
        let mut verdict = self.verdict.lock().await;
        match &*verdict {
            Verdict::Reached(known) if *known == requirements => return Ok(peers),
            Verdict::OutOfReach(error, since) if since.elapsed() < MEMORY => return Err(error.clone().into()),
            _ => {}
        }
        let probe = tokio::time::timeout(PATIENCE, race(peers.values().cloned().map(greet).collect()));
        let reason = match peers.values().next() {
            None => "None of them has a PLAINTEXT listener.".to_owned(),
            Some(first) => match probe.await {
                Ok(Ok(())) => {
                    *verdict = Verdict::Reached(requirements);
                    return Ok(peers);
                }
                Ok(Err(error)) => error.to_string(),
                Err(_) => silence(&first.pool.address),
            },
        };
        let error = error!(Unsupported, "The ZooKeeper route cannot reach the brokers; the broker route may. {reason}");
        *verdict = Verdict::OutOfReach(error.clone(), Instant::now());
        Err(error.into())
    }
}

/// A broker that has only just started answers, though it has nothing to say yet.
async fn greet(node: Arc<BrokerClient>) -> Attempt<()> {
    match node.cluster().await {
        Err(error) if error.has_code(Code::WrongCluster) || !node.pool.has_answered() => {
            Err(Setback::Retry(error.into_error()))
        }
        _ => Ok(()),
    }
}
