//! Dropping records, which both routes leave to the partitions' leader.

use super::Cut;
use crate::brokers::BrokerClient;
use crate::model::{Attempt, BrokerId, Setback};
use std::collections::BTreeMap;
use std::sync::Arc;

pub async fn drop_records(
    brokers: &BTreeMap<BrokerId, Arc<BrokerClient>>,
    leader: BrokerId,
    cuts: Vec<Cut>,
) -> Attempt<Vec<Attempt<()>>> {
    let Some(broker) = brokers.get(&leader) else {
        return Err(Setback::not_yet(format!("Broker {leader} cannot be reached.")));
    };
    let before: Vec<_> = cuts.into_iter().map(|cut| (cut.at, cut.before)).collect();
    broker.drop_records(&before).await
}
