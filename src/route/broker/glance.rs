//! The one request that a watch makes in each interval.

use super::contact;
use super::discovery::Discovery;
use crate::brokers::{Broker, BrokerClient};
use crate::model::topic::Overview;
use crate::model::{Attempt, TopicName};
use crate::route::Listing;
use crate::wire::pace::{ReadKind, hedged};
use kafka_protocol::messages::MetadataRequest;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The contact and one other broker take turns. A broker that is cut off from the controller goes on answering, and a
/// watch that asked it alone would never see a change.
#[derive(Default)]
pub struct Turns(AtomicUsize);

impl Turns {
    pub async fn glance(&self, discovery: &Arc<Discovery>, names: &[TopicName], listing: Listing) -> Attempt<Overview> {
        let kind = match listing {
            Listing::All => ReadKind::of_all::<MetadataRequest>(),
            Listing::None => ReadKind::of::<MetadataRequest>(names.len()),
        };
        let of_contact = || contact::read(discovery, kind, |broker| ask(broker, names, listing));
        let view = discovery.view().await?;
        let is_others_turn = self.0.fetch_add(1, Ordering::Relaxed) % 2 == 1;
        let Some(other) = discovery.standbys(&view, 1).pop().filter(|_| is_others_turn) else {
            return of_contact().await;
        };
        let once_late = async {
            contact::until_late(&other, &view.contact, kind).await;
            Some(None)
        };
        match hedged(async { ask(other.clone(), names, listing).await.ok() }, once_late).await {
            Some(overview) => Ok(overview),
            None => of_contact().await,
        }
    }
}

async fn ask(broker: Arc<BrokerClient>, names: &[TopicName], listing: Listing) -> Attempt<Overview> {
    match listing {
        Listing::All => broker.list_with(names).await,
        Listing::None => {
            Ok(Overview { listed: Vec::new(), topics: contact::unless_all_lost(broker.topics(names.to_vec()).await)? })
        }
    }
}
