//! Who is in the cluster, and roughly which release they run.

use super::formats::{self, BrokerZnode, ClusterIdZnode, ControllerZnode, FeatureZnode};
use super::paths;
use super::session::{Reply, Session, Znode};
use crate::error;
use crate::model::address::Ensemble;
use crate::model::config::catalogue::{LAST_WITH_ZOOKEEPER, OLDEST, Release};
use crate::model::config::zk_validation::Releases;
use crate::model::topic::{Cluster, RouteKind};
use crate::model::{Attempt, BrokerId, Setback};
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::sync::Arc;

// Versions of a broker's znode.
const OF_KAFKA_0_8: i32 = 1;
const FIRST_OF_KAFKA_2_7: i32 = 5;

pub struct ClusterSnapshot {
    pub cluster: Arc<Cluster>,
    pub releases: Releases,
    pub only_0_8_brokers: bool,
    /// Whether the brokers know topic ids. Older ones drop the id whenever they rewrite a topic's znode.
    pub keeps_ids: bool,
    /// KRaft has taken over: ZooKeeper is only a copy now, and writes to it do nothing, or harm.
    pub kraft_owned: bool,
}

struct Registration {
    id: BrokerId,
    znode: BrokerZnode,
}

/// ZooKeeper does not record Kafka's release, but the formats of its znodes hint at it.
struct ZnodeVersions {
    oldest_broker: Option<i32>,
    controller: Option<i32>,
    feature: Option<i32>,
    has_cluster_id: bool,
}

impl ClusterSnapshot {
    /// `protocol` is that of the brokers' listeners which we can use. It takes one round trip, and a second if a broker
    /// is live that is not among the `likely` ones.
    pub async fn take(session: &Session, ensemble: &Ensemble, protocol: &str, likely: &[BrokerId]) -> Attempt<Self> {
        // This one goes first: a server that requires a login says so only to the first request, and then hangs up.
        let broker_ids = session.children(paths::BROKERS);
        let [controller, cluster_id, feature] =
            [paths::CONTROLLER, paths::CLUSTER_ID, paths::FEATURE].map(|path| session.get(path));
        let read_ahead = likely.iter().map(|id| (*id, session.get(&paths::broker(*id)))).collect();

        let broker_ids = broker_ids.await?;
        let (controller, cluster_id, feature) = (controller.await?, cluster_id.await?, feature.await?);
        let broker_ids = broker_ids.ok_or_else(|| no_cluster(ensemble))?;
        let registrations = read_registrations(&broker_ids, read_ahead, |id| session.get(&paths::broker(id))).await?;
        let id = match cluster_id {
            Some(znode) => Some(formats::parse::<ClusterIdZnode>(paths::CLUSTER_ID, &znode.data)?.id),
            None => None,
        };
        // A broker holds `/controller` for the length of its session. A KRaft controller makes it persistent (KIP-866).
        let is_held_for_good = controller.as_ref().is_some_and(|znode| znode.stat.ephemeral_owner == 0);
        let controller: Option<ControllerZnode> = parse_hint(paths::CONTROLLER, controller);
        let feature: Option<FeatureZnode> = parse_hint(paths::FEATURE, feature);
        let has_kraft_epoch = controller.as_ref().is_some_and(|controller| controller.kraft_epoch > Some(0));

        let newest_broker = registrations.iter().map(|broker| broker.znode.version).max();
        let versions = ZnodeVersions {
            oldest_broker: registrations.iter().map(|broker| broker.znode.version).min(),
            controller: controller.as_ref().map(|controller| controller.version),
            feature: feature.map(|feature| feature.version),
            has_cluster_id: id.is_some(),
        };
        let cluster = Cluster {
            id,
            route: RouteKind::ZooKeeper,
            controller: controller.and_then(|controller| controller.brokerid),
            brokers: registrations.iter().map(|broker| broker.znode.to_broker(broker.id, protocol)).collect(),
            kraft: false,
        };
        Ok(Self {
            cluster: Arc::new(cluster),
            releases: Releases { oldest: versions.oldest_release(), newest: versions.newest_release() },
            only_0_8_brokers: newest_broker == Some(OF_KAFKA_0_8),
            keeps_ids: versions.keeps_ids(),
            kraft_owned: is_held_for_good || has_kraft_epoch,
        })
    }

    pub fn has_brokers(&self) -> bool {
        !self.cluster.brokers.is_empty()
    }
}

fn no_cluster(ensemble: &Ensemble) -> Setback {
    Setback::Retry(error!(
        ConnectionFailed,
        "ZooKeeper at {ensemble} holds no Kafka cluster: it has no {}. Check the chroot against the brokers' \
         zookeeper.connect, or start them.",
        paths::BROKERS
    ))
}

/// For a znode that we can do without: a damaged one counts as missing.
fn parse_hint<T: DeserializeOwned>(path: &str, znode: Option<Znode>) -> Option<T> {
    formats::parse(path, &znode?.data).ok()
}

/// In the order of their ids, and without the brokers that have left since they were listed.
async fn read_registrations<R: Reply<Option<Znode>>>(
    listed: &[String],
    mut read_ahead: BTreeMap<BrokerId, R>,
    read: impl Fn(BrokerId) -> R,
) -> Attempt<Vec<Registration>> {
    let ids = listed.iter().filter_map(|id| id.parse().ok());
    let replies: BTreeMap<_, _> = ids.map(|id| (id, read_ahead.remove(&id).unwrap_or_else(|| read(id)))).collect();
    let mut registrations = Vec::with_capacity(replies.len());
    for (id, reply) in replies {
        if let Some(znode) = reply.await? {
            registrations.push(Registration { id, znode: formats::parse(&paths::broker(id), &znode.data)? });
        }
    }
    Ok(registrations)
}

impl ZnodeVersions {
    /// The release that first wrote what we see.
    fn oldest_release(&self) -> Release {
        match self.oldest_broker {
            None | Some(..=1) => OLDEST,
            Some(2) => Release(0, 9, 0),
            Some(3) => Release(0, 10, 0),
            Some(4) => Release(0, 10, 2),
            Some(_) if self.feature >= Some(2) => Release(3, 3, 0),
            Some(_) => Release(2, 7, 0),
        }
    }

    /// A broker may run a newer binary than its znode shows. So each bound rests on the lack of something that a newer
    /// one would have written: a cluster id, `/feature`, or a later version of `/controller`.
    fn newest_release(&self) -> Release {
        match (self.oldest_broker, self.controller) {
            (Some(..=1), _) => OLDEST,
            (Some(2 | 3), _) if !self.has_cluster_id => Release(0, 10, 0),
            (Some(3), _) => Release(0, 10, 1),
            (Some(2 | 4), Some(1)) if self.feature.is_none() => Release(2, 6, 0),
            (_, Some(1)) => Release(3, 3, 0),
            _ => LAST_WITH_ZOOKEEPER,
        }
    }

    fn keeps_ids(&self) -> bool {
        match self.oldest_broker {
            Some(version) => version >= FIRST_OF_KAFKA_2_7,
            // `/feature` came with the same release, and stays while the brokers are down.
            None => self.feature.is_some(),
        }
    }
}
