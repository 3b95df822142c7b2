//! The one request that a watch makes in each interval.

use super::contact;
use super::discovery::Discovery;
use crate::brokers::{Broker, BrokerClient};
use crate::model::Attempt;
use crate::model::topic::Overview;
use crate::route::Glance;
use crate::wire::pace::{ReadKind, hedged};
use kafka_protocol::messages::MetadataRequest;
use std::sync::Arc;

/// The contact and one other broker take turns. A broker that is cut off from the controller goes on answering, and a
/// watch that asked it alone would never see a change.
pub async fn read(discovery: &Arc<Discovery>, glance: &Glance) -> Attempt<Overview> {
    let kind = if glance.lists_all {
        ReadKind::of_all::<MetadataRequest>()
    } else {
        ReadKind::of::<MetadataRequest>(glance.names.len())
    };
    let view = discovery.view().await?;
    if glance.turn % 2 == 1
        && let Some(other) = discovery.standbys(&view, 1).pop()
    {
        let give_up = async {
            contact::until_late(&other, &view.contact, kind).await;
            Some(None)
        };
        if let Some(overview) = hedged(async { ask(other.clone(), glance).await.ok() }, give_up).await {
            return Ok(overview);
        }
    }
    contact::read(discovery, kind, |broker| ask(broker, glance)).await
}

async fn ask(broker: Arc<BrokerClient>, Glance { names, lists_all, .. }: &Glance) -> Attempt<Overview> {
    if *lists_all {
        return broker.list_with(names).await;
    }
    Ok(Overview { listed: Vec::new(), topics: contact::unless_all_lost(broker.topics(names.clone()).await)? })
}
