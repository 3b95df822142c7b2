//! Every group of the cluster, or the reason why they cannot all be seen.
//!
//! A group's coordinator is the leader of one partition of `__consumer_offsets`. The other brokers leave that group out
//! of their lists without a word, so the lists are whole only if each such partition is accounted for.

use crate::brokers::Broker;
use crate::engine::Context;
use crate::error;
use crate::model::acl::Privilege;
use crate::model::attempt::single;
use crate::model::error::{excerpt, one_of_brokers};
use crate::model::moves::PartitionRef;
use crate::model::topic::Topic;
use crate::model::usage::{Group, GroupDetail, HiddenMembers, WhyHidden};
use crate::model::{Attempt, BrokerId, Code, Error, Setback, TopicName};
use crate::ops::lookup::logs;
use crate::route::{Detail, Server};
use futures::future::try_join_all;

const OFFSETS_TOPIC: &str = "__consumer_offsets";

pub async fn try_read(context: &Context, detail: GroupDetail) -> Attempt<Vec<Group>> {
    let (cluster, offsets_topic) = tokio::try_join!(context.route().cluster(), try_offsets_topic(context))?;
    let brokers = context.route().brokers(&cluster).await?;
    let server = context.try_capabilities().await?.server;
    let mut coordinators = logs::by_leader(offsets_topic.as_slice());
    // Kafka makes that topic for its first group. Another server may keep its groups elsewhere.
    if offsets_topic.is_none() || server == Server::Other {
        for broker in &cluster.brokers {
            coordinators.entry(broker.id).or_default();
        }
    }
    let mut asking = Vec::with_capacity(coordinators.len());
    for (id, led) in &coordinators {
        let broker = brokers.get(id).ok_or_else(|| Setback::not_yet("It cannot be reached."));
        asking.push(async move {
            let groups = async { try_groups_of(&**broker?, led, detail).await };
            groups.await.map_err(|setback| of_coordinator(*id, setback))
        });
    }
    let mut groups: Vec<Group> = try_join_all(asking).await?.into_iter().flatten().collect();
    // Before Kafka 2.8 a topic that this user may not describe looks missing here. Or the first group has just come.
    if offsets_topic.is_none() && !groups.is_empty() && matches!(server, Server::ZooKeeperMode | Server::KafkaBefore2) {
        return Err(Setback::Retry(offsets_topic_is_hidden()));
    }
    groups.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(groups)
}

/// What to say of a group that has members on topics that we cannot name.
pub fn doubt_about(group: &Group) -> Option<Setback> {
    let HiddenMembers { why, .. } = group.hidden?;
    let id = excerpt(&group.id);
    Some(match why {
        WhyHidden::NotConsumers => return None,
        WhyHidden::Rebalancing => Setback::not_yet(format!(
            "Group '{id}' is rebalancing, and until that ends Kafka does not say which topics it reads."
        )),
        WhyHidden::Unreadable => {
            error!(Unsupported, "Group '{id}' has members whose protocol does not tell us which topics they read.")
                .into()
        }
    })
}

async fn try_offsets_topic(context: &Context) -> Attempt<Option<Topic>> {
    let name = TopicName::listed(OFFSETS_TOPIC);
    let topic = match single(context.route().topics(vec![name], Detail::State).await) {
        Err(setback) if setback.has_code(Code::NotAuthorized) => return Err(offsets_topic_is_hidden().into()),
        found => found?,
    };
    let mut partitions = topic.as_slice().iter().flat_map(|topic| &topic.partitions);
    if let Some(offline) = partitions.find(|partition| partition.leader.is_none()) {
        return Err(Setback::not_yet(format!(
            "Some groups have no coordinator, since {OFFSETS_TOPIC}-{} has no leader. Start {}.",
            offline.id,
            one_of_brokers(&offline.replicas)
        )));
    }
    Ok(topic)
}

fn offsets_topic_is_hidden() -> Error {
    error!(NotAuthorized, "Knowing that no coordinator is down needs {}.", Privilege::DescribeTopic(OFFSETS_TOPIC))
}

/// The broker has to lead its partitions before and after, or groups may have moved to one that had answered already.
async fn try_groups_of(broker: &dyn Broker, led: &[PartitionRef], detail: GroupDetail) -> Attempt<Vec<Group>> {
    try_confirm(broker, led).await?;
    let groups = broker.groups(detail).await?;
    try_confirm(broker, led).await?;
    Ok(groups)
}

async fn try_confirm(broker: &dyn Broker, led: &[PartitionRef]) -> Attempt<()> {
    broker.confirm_leadership(led).await.into_iter().collect()
}

fn of_coordinator(id: BrokerId, setback: Setback) -> Setback {
    if setback.may_pass() { setback.prefixed(format!("Broker {id} has not listed its groups. ")) } else { setback }
}
