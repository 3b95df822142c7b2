//! Who is in the cluster, and roughly which release they run.

use super::formats::{self, BrokerZnode, ClusterIdZnode, ControllerZnode, FeatureZnode};
use super::paths;
use super::session::Session;
use crate::error;
use crate::model::address::Ensemble;
use crate::model::config::catalogue::{LAST_WITH_ZOOKEEPER, OLDEST, Release};
use crate::model::config::zk_validation::Releases;
use crate::model::topic::{Cluster, RouteKind};
use crate::model::{Attempt, BrokerId, Setback};
use futures::future::try_join_all;
use std::sync::Arc;

pub struct ClusterSnapshot {
    pub cluster: Arc<Cluster>,
    pub releases: Releases,
    pub only_0_8_brokers: bool,
    /// Whether the brokers know topic ids. Older ones drop the id whenever they rewrite a topic's znode.
    pub keeps_ids: bool,
    /// KRaft has taken over: ZooKeeper is only a copy now, and writes to it do nothing, or harm.
    pub kraft_owned: bool,
}

impl ClusterSnapshot {
    pub async fn take(session: &Session, ensemble: &Ensemble) -> Attempt<Self> {
        let (ids, controller, cluster_id, feature) = tokio::try_join!(
            session.children(paths::BROKERS),
            session.get(paths::CONTROLLER),
            session.get(paths::CLUSTER_ID),
            session.get(paths::FEATURE),
        )?;
        let Some(ids) = ids else {
            return Err(Setback::Retry(error!(
                ConnectionFailed,
                "ZooKeeper at {ensemble} holds no Kafka cluster: it has no {}. Check the chroot against the brokers' \
                 zookeeper.connect, or start them.",
                paths::BROKERS
            )));
        };
        let mut ids: Vec<BrokerId> = ids.iter().filter_map(|id| id.parse().ok()).collect();
        ids.sort_unstable();
        let registrations = try_join_all(ids.into_iter().map(|id| read_broker(session, id))).await?;
        let registrations: Vec<(BrokerId, BrokerZnode)> = registrations.into_iter().flatten().collect();

        let is_persistent = controller.as_ref().is_some_and(|znode| znode.stat.ephemeral_owner == 0);
        let controller =
            controller.and_then(|znode| formats::parse::<ControllerZnode>(paths::CONTROLLER, &znode.data).ok());
        let id =
            cluster_id.map(|znode| formats::parse::<ClusterIdZnode>(paths::CLUSTER_ID, &znode.data)).transpose()?;
        let feature = feature.and_then(|znode| formats::parse::<FeatureZnode>(paths::FEATURE, &znode.data).ok());
        let versions = || registrations.iter().map(|(_, znode)| znode.version);
        let has_features = feature.is_some();
        let releases = releases(
            versions().min(),
            controller.as_ref().map(|c| c.version),
            feature.map(|f| f.version),
            id.is_some(),
        );
        Ok(Self {
            releases,
            only_0_8_brokers: versions().max() == Some(1),
            keeps_ids: versions().min().map_or(has_features, |version| version >= 5),
            kraft_owned: is_persistent || controller.as_ref().is_some_and(|c| c.kraft_epoch > Some(0)),
            cluster: Arc::new(Cluster {
                id: id.map(|znode| znode.id),
                route: RouteKind::ZooKeeper,
                controller: controller.and_then(|controller| controller.brokerid),
                brokers: registrations.into_iter().map(|(id, znode)| znode.into_broker(id)).collect(),
                kraft: false,
            }),
        })
    }
}

async fn read_broker(session: &Session, id: BrokerId) -> Attempt<Option<(BrokerId, BrokerZnode)>> {
    let path = paths::broker(id);
    session.get(&path).await?.map(|znode| Ok((id, formats::parse(&path, &znode.data)?))).transpose()
}

/// From the versions of the oldest broker's znode, of `/controller` and of `/feature`. A broker may run a newer
/// binary than its znode shows, so each bound on the newest rests on something that a newer one would have written.
fn releases(broker: Option<i32>, controller: Option<i32>, feature: Option<i32>, has_id: bool) -> Releases {
    let oldest = match broker.unwrap_or(1) {
        ..=1 => OLDEST,
        2 => Release(0, 9, 0),
        3 => Release(0, 10, 0),
        4 => Release(0, 10, 2),
        _ if feature >= Some(2) => Release(3, 3, 0),
        _ => Release(2, 7, 0),
    };
    let newest = match (broker, controller) {
        (Some(..=1), _) => OLDEST,
        (Some(2 | 3), _) if !has_id => Release(0, 10, 0),
        (Some(3), _) => Release(0, 10, 1),
        (Some(2 | 4), Some(1)) if feature.is_none() => Release(2, 6, 0),
        (_, Some(1)) => Release(3, 3, 0),
        _ => LAST_WITH_ZOOKEEPER,
    };
    Releases { oldest, newest }
}
