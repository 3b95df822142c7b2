//! The cluster, with what each broker's disks hold.

use crate::brokers::Brokers;
use crate::engine::{Context, WarningCode, optional};
use crate::model::disk::Disk;
use crate::model::topic::{BrokerInfo, Cluster};
use crate::model::{BrokerId, Code, Result, Setback};
use crate::options;
use futures::future::try_join_all;
use std::time::Duration;
use tokio::time::timeout;

/// A broker that takes longer than this is taken to be frozen. It must not hide the disks of the others.
const LONGEST_READ: Duration = Duration::from_secs(5);
/// For another try after a connection was lost.
const PATIENCE: Duration = Duration::from_millis(500);

options! {
    pub struct ClusterOptions {
        "disks" => disks: bool = false,
    }
}

pub async fn describe_cluster(context: &Context) -> Result<Cluster> {
    let mut cluster = Cluster::clone(&*context.cluster().await?);
    let reachable = context.read(|| context.route().brokers(&cluster)).await?;
    try_join_all(cluster.brokers.iter_mut().map(|broker| add_disk(context, &reachable, broker))).await?;
    Ok(cluster)
}

async fn add_disk(context: &Context, reachable: &Brokers, broker: &mut BrokerInfo) -> Result<()> {
    let id = broker.id;
    let disk = match read_disk(&context.leaving_time(), reachable, id).await {
        Ok(disk) => Some(disk),
        Err(error) if matches!(error.code, Code::Timeout | Code::ConnectionFailed) => {
            context.warn(
                WarningCode::BrokersUnreachable,
                None,
                format!("Broker {id} has not shown its disks. {error}"),
            );
            None
        }
        Err(error) => return Err(error),
    };
    if disk.as_ref().is_some_and(|disk| disk.failed_directories > 0) {
        let message = format!("Broker {id} has a log directory that has failed, and that is not counted.");
        context.warn(WarningCode::CheckSkipped, None, message);
    }
    broker.used_bytes = Some(disk.as_ref().map(Disk::used_bytes));
    broker.free_bytes = Some(disk.as_ref().and_then(Disk::free_bytes));
    Ok(())
}

async fn read_disk(context: &Context, reachable: &Brokers, id: BrokerId) -> Result<Disk> {
    let attempt = || async {
        let broker = reachable.get(&id).ok_or_else(|| Setback::not_yet("It has no listener for us."))?;
        timeout(LONGEST_READ, broker.disk()).await.unwrap_or_else(|_| Err(Setback::not_yet("It does not answer.")))
    };
    optional::read_for(context, PATIENCE, attempt).await
}
