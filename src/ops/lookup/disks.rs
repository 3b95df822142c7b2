//! The brokers' log directories.

use crate::brokers::Broker;
use crate::engine::{Context, optional};
use crate::error;
use crate::model::disk::{Disk, Disks};
use crate::model::topic::Cluster;
use crate::model::{Attempt, BrokerId, Code, Result, Setback};
use futures::future::join_all;
use std::collections::{BTreeMap, BTreeSet};
use std::pin::pin;
use std::time::Duration;
use tokio::time::timeout;

/// How long to wait for a broker whose answer is needed. It can be slow, since it looks at every one of its logs.
pub const LONG_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Reading {
    pub disks: Disks,
    /// Why the other live brokers have not shown theirs. A final setback means that waiting would not help: the release,
    /// the permissions or a firewall rule it out.
    pub missing: BTreeMap<BrokerId, Setback>,
}

/// The disks that are shown soon, for a plan that can do without them: its moves are checked again before they start.
pub async fn if_prompt(context: &Context, cluster: &Cluster) -> Result<Reading> {
    let live = cluster.brokers.iter().map(|broker| broker.id).collect();
    let context = &context.leaving_time();
    match context.read(|| try_read(context, &live, optional::TIMEOUT)).await {
        Err(error) if error.code == Code::Timeout => Ok(Reading::default()),
        reading => reading,
    }
}

/// Fails unless all of `needed` show theirs.
pub async fn require(context: &Context, cluster: &Cluster, needed: impl Fn(BrokerId) -> bool) -> Result<Reading> {
    let live = cluster.brokers.iter().map(|broker| broker.id).collect();
    let attempt = || async {
        let reading = try_read(context, &live, LONG_PATIENCE).await?;
        match reading.missing.iter().find(|(id, _)| needed(**id)) {
            Some((_, setback)) => Err(setback.clone()),
            None => Ok(reading),
        }
    };
    context.read(attempt).await
}

/// Asks those of `wanted` that are up, all at once.
pub async fn try_read(context: &Context, wanted: &BTreeSet<BrokerId>, patience: Duration) -> Attempt<Reading> {
    let cluster = context.route().cluster().await?;
    let reachable = context.route().brokers(&cluster).await;
    let ask = async |id: BrokerId| match reachable.as_ref().map(|brokers| brokers.get(&id)) {
        Ok(Some(broker)) => (id, try_disk(id, &**broker, patience).await),
        Ok(None) => (id, Err(error!(Unsupported, "Broker {id} has no listener for us.").into())),
        Err(setback) => (id, Err(setback.clone())),
    };
    let mut reading = Reading::default();
    for (id, answer) in join_all(wanted.iter().copied().filter(|id| cluster.is_live(*id)).map(ask)).await {
        match answer {
            Ok(disk) => drop(reading.disks.0.insert(id, disk)),
            Err(setback) => drop(reading.missing.insert(id, setback)),
        }
    }
    Ok(reading)
}

async fn try_disk(id: BrokerId, broker: &dyn Broker, patience: Duration) -> Attempt<Disk> {
    let mut reading = pin!(broker.disk());
    let mut answer = timeout(optional::TIMEOUT, &mut reading).await;
    if answer.is_err() && !broker.may_be_hidden() {
        answer = timeout(patience.saturating_sub(optional::TIMEOUT), reading).await;
    }
    match answer.unwrap_or_else(|_| Err(Setback::not_yet("It does not answer."))) {
        Err(setback) if setback.may_pass() && broker.may_be_hidden() => {
            Err(error!(Unsupported, "The ZooKeeper route cannot reach broker {id}. {setback}").into())
        }
        answer => answer.map_err(|setback| setback.prefixed(format!("Broker {id} has not shown its disks. "))),
    }
}
