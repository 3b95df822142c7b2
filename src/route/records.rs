//! Dropping records, which both real routes leave to the partitions' leader.

use super::Cut;
use crate::brokers::BrokerClients;
use crate::model::attempt::per_item;
use crate::model::{Attempt, BrokerId, Setback};

pub async fn drop_records(brokers: &BrokerClients, leader: BrokerId, cuts: Vec<Cut>) -> Vec<Attempt<()>> {
    let Some(broker) = brokers.get(&leader) else {
        return per_item(cuts.len(), Err(Setback::not_yet(format!("Broker {leader} cannot be reached."))));
    };
    let before: Vec<_> = cuts.into_iter().map(|cut| (cut.at, cut.before)).collect();
    per_item(before.len(), broker.drop_records(&before).await)
}
