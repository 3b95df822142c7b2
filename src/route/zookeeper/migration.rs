//! Which brokers are live once KRaft has taken over (KIP-866).
//!
//! A broker that restarts on KRaft leaves `/brokers/ids`, so in ZooKeeper it looks just like a dead one. Only another
//! broker can tell the two apart.

use super::manager::ZkContext;
use super::reach::{PROBE_TIMEOUT, Reach};
use super::read;
use super::snapshot::ClusterSnapshot;
use crate::brokers::{Broker, BrokerClient, BrokerClients};
use crate::error;
use crate::model::error::{Fault, listing};
use crate::model::topic::{BrokerInfo, Cluster, Topic};
use crate::model::{Attempt, Setback, TopicName};
use crate::route::Detail;
use crate::wire::dial::{race, silence, unreachable};
use std::sync::Arc;

/// The cluster with its KRaft brokers. With the brokers out of reach, ZooKeeper's list stands if it has the broker of
/// every replica.
pub async fn cluster(zk: &ZkContext, reach: &Arc<Reach>) -> Attempt<Arc<Cluster>> {
    let obstacle = match with_kraft_brokers(&zk.snapshot.cluster, reach).await {
        Ok(cluster) => return Ok(cluster),
        Err(obstacle) => obstacle,
    };
    for topic in read::topics(zk, &read::names(&zk.session).await?, Detail::Layout).await? {
        match topic {
            Ok(Some(topic)) => refuse_unregistered(&topic, &obstacle)?,
            Err(setback) if setback.may_pass() => return Err(setback),
            // One damaged znode must not hide the cluster.
            Ok(None) | Err(_) => {}
        }
    }
    Ok(zk.snapshot.cluster.clone())
}

/// `topics`, which were read by these `names`, with the KRaft brokers counted as live. No broker is asked while all their
/// replicas are on brokers that ZooKeeper lists.
pub async fn correct_leaders(
    zk: &ZkContext,
    reach: &Arc<Reach>,
    names: &[TopicName],
    mut topics: Vec<Attempt<Option<Topic>>>,
) -> Attempt<Vec<Attempt<Option<Topic>>>> {
    let mut partitions = topics.iter().flatten().flatten().flat_map(|topic| &topic.partitions);
    if partitions.all(|partition| partition.offline_replicas.is_empty()) {
        return Ok(topics);
    }
    match with_kraft_brokers(&zk.snapshot.cluster, reach).await {
        Ok(cluster) => {
            let snapshot = Arc::new(ClusterSnapshot { cluster, ..*zk.snapshot });
            read::topics(&ZkContext { session: zk.session.clone(), snapshot }, names, Detail::State).await
        }
        Err(obstacle) => {
            for answer in &mut topics {
                if let Ok(Some(topic)) = answer
                    && let Err(refusal) = refuse_unregistered(topic, &obstacle)
                {
                    *answer = Err(refusal.topic(&topic.name));
                }
            }
            Ok(topics)
        }
    }
}

/// A broker in ZooKeeper mode names the others, but goes on listing one that has stopped. So those that ZooKeeper lacks
/// are then asked themselves.
async fn with_kraft_brokers(registered: &Cluster, reach: &Arc<Reach>) -> Attempt<Arc<Cluster>> {
    let named = ask_any(reach.clients(registered, false).await?).await?;
    let mut unregistered = reach.clients(&joined(registered, named), false).await?;
    unregistered.retain(|id, _| !registered.is_live(*id));
    if unregistered.is_empty() {
        return Ok(Arc::new(registered.clone()));
    }
    let live = match ask_any(unregistered).await {
        // Nothing listens at their addresses.
        Err(setback) if setback.has_fault(Fault::Refused) => Vec::new(),
        live => live?,
    };
    Ok(Arc::new(joined(registered, live)))
}

fn joined(registered: &Cluster, named: Vec<BrokerInfo>) -> Cluster {
    let mut cluster = registered.clone();
    let listener_count = registered.brokers.iter().map(|broker| broker.listeners.len()).max().unwrap_or(0);
    for broker in named.into_iter().filter(|broker| !registered.is_live(broker.id)) {
        // The address is that of the listener which has answered, whichever place it has among a znode's listeners.
        cluster.brokers.push(BrokerInfo { listeners: vec![broker.address(); listener_count], ..broker });
    }
    cluster.brokers.sort_by_key(|broker| broker.id);
    cluster
}

/// The brokers that the first of these to answer lists.
async fn ask_any(clients: BrokerClients) -> Attempt<Vec<BrokerInfo>> {
    let asking = race(clients.values().map(|broker| listed_by(broker)).collect());
    let silent = |_| unreachable(silence(listing(clients.values().take(1).map(|broker| broker.address()))));
    tokio::time::timeout(PROBE_TIMEOUT, asking).await.map_err(silent)?
}

/// Any failure is a retry, so that the race goes on to the other brokers.
async fn listed_by(broker: &BrokerClient) -> Attempt<Vec<BrokerInfo>> {
    let reply = broker.cluster().await.map_err(|setback| Setback::Retry(setback.into_error()))?;
    Ok(reply.cluster.brokers)
}

fn refuse_unregistered(topic: &Topic, obstacle: &Setback) -> Attempt<()> {
    let Some(id) = topic.partitions.iter().find_map(|partition| partition.offline_replicas.first()) else {
        return Ok(());
    };
    let error = error!(
        Unsupported,
        "The cluster is moving to KRaft, and ZooKeeper cannot tell whether broker {id} is down or runs on KRaft. Use \
         the broker route: pass brokers. {obstacle}"
    );
    Err(error.into())
}
