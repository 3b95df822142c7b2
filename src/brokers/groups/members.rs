//! Which topics the members of groups are on. Each function fills in only that part of a [`Group`].

use super::{ByGroup, DEAD, changed, check_group, require_all};
use crate::model::usage::{Group, HiddenMembers, WhyHidden};
use crate::model::{Attempt, TopicName};
use crate::wire::{Access, ConnectionPool, decode_embedded};
use bytes::Bytes;
use kafka_protocol::messages::describe_groups_response::{DescribedGroup, DescribedGroupMember};
use kafka_protocol::messages::{
    self, ConsumerGroupDescribeRequest, ConsumerProtocolAssignment, ConsumerProtocolSubscription,
    DescribeGroupsRequest, GroupId, ShareGroupDescribeRequest,
};
use kafka_protocol::protocol::Decodable;
use std::collections::BTreeSet;

/// The protocol type of a classic group whose members subscribe to topics.
const CONSUMER: &str = "consumer";
const STABLE: &str = "Stable";

pub async fn of_classic(broker: &ConnectionPool, ids: Vec<GroupId>) -> Attempt<ByGroup<Group>> {
    let mut groups = ByGroup::new();
    if ids.is_empty() {
        return Ok(groups);
    }
    let request = DescribeGroupsRequest::default().with_groups(ids.clone());
    for described in broker.send(Access::Read(ids.len()), request).await?.groups {
        check_group(described.error_code, described.error_message.as_ref(), &described.group_id)?;
        if &*described.group_state == DEAD {
            return Err(changed(&described.group_id));
        }
        groups.insert(described.group_id.clone(), read_classic(&described));
    }
    require_all(&ids, groups)
}

pub async fn of_consumer(broker: &ConnectionPool, ids: Vec<GroupId>) -> Attempt<ByGroup<Group>> {
    let mut groups = ByGroup::new();
    if ids.is_empty() {
        return Ok(groups);
    }
    let request = ConsumerGroupDescribeRequest::default().with_group_ids(ids.clone());
    for described in broker.send(Access::Read(ids.len()), request).await?.groups {
        check_group(described.error_code, described.error_message.as_ref(), &described.group_id)?;
        let mut group = Group::default();
        for member in &described.members {
            // A member that has subscribed by a pattern names no topic itself.
            let given = member.assignment.topic_partitions.iter().chain(&member.target_assignment.topic_partitions);
            group.members.push(names(given.map(|topic| &topic.topic_name).chain(&member.subscribed_topic_names)));
        }
        groups.insert(described.group_id, group);
    }
    require_all(&ids, groups)
}

pub async fn of_share(broker: &ConnectionPool, ids: Vec<GroupId>) -> Attempt<ByGroup<Group>> {
    let mut groups = ByGroup::new();
    if ids.is_empty() {
        return Ok(groups);
    }
    let request = ShareGroupDescribeRequest::default().with_group_ids(ids.clone());
    for described in broker.send(Access::Read(ids.len()), request).await?.groups {
        check_group(described.error_code, described.error_message.as_ref(), &described.group_id)?;
        let members = described.members.iter().map(|member| names(&member.subscribed_topic_names)).collect();
        groups.insert(described.group_id, Group { members, ..Group::default() });
    }
    require_all(&ids, groups)
}

fn names<'a>(topics: impl IntoIterator<Item = &'a messages::TopicName>) -> BTreeSet<TopicName> {
    topics.into_iter().map(|name| TopicName::listed(name)).collect()
}

fn read_classic(described: &DescribedGroup) -> Group {
    let is_of_consumers = &*described.protocol_type == CONSUMER;
    let members: Vec<_> = described.members.iter().filter(|_| is_of_consumers).filter_map(topics_of_classic).collect();
    let count = described.members.len() - members.len();
    let why = match &*described.group_state {
        _ if !is_of_consumers => WhyHidden::NotConsumers,
        STABLE => WhyHidden::Unreadable,
        _ => WhyHidden::Rebalancing,
    };
    Group { members, hidden: (count > 0).then_some(HiddenMembers { count, why }), ..Group::default() }
}

/// `None` if its subscription cannot be read. Its assignment alone would leave out a topic that it is waiting for.
fn topics_of_classic(member: &DescribedGroupMember) -> Option<BTreeSet<TopicName>> {
    let subscription: ConsumerProtocolSubscription = as_first_version(&member.member_metadata)?;
    let assignment: ConsumerProtocolAssignment = as_first_version(&member.member_assignment).unwrap_or_default();
    let mut topics = names(assignment.assigned_partitions.iter().map(|given| &given.topic));
    topics.extend(subscription.topics.iter().map(|name| TopicName::listed(name)));
    Some(topics)
}

/// Clients write these bytes, behind a version of their choosing. Later versions only add fields at the end.
fn as_first_version<M: Decodable>(bytes: &Bytes) -> Option<M> {
    let after_version = size_of::<i16>();
    decode_embedded((bytes.len() > after_version).then(|| bytes.slice(after_version..))?, 0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::text;

    /// Version 3, the topic `t`, no user data, and what the later versions add.
    const SUBSCRIPTION: &[u8] = &[0, 3, 0, 0, 0, 1, 0, 1, b't', 0xff, 0xff, 0xff, 0xff, 9, 9, 9];
    const HUGE_COUNT: &[u8] = &[0, 0, 0x7f, 0xff, 0xff, 0xff];

    fn read(protocol_type: &str, state: &str, subscription: &'static [u8]) -> Group {
        let member = DescribedGroupMember::default().with_member_metadata(subscription.into());
        let described = DescribedGroup::default().with_protocol_type(text(protocol_type));
        read_classic(&described.with_group_state(text(state)).with_members(vec![member]))
    }

    #[test]
    fn a_member_whose_subscription_cannot_be_read_is_hidden_and_not_dropped() {
        let hidden = |why| Some(HiddenMembers { count: 1, why });
        assert_eq!(read(CONSUMER, STABLE, SUBSCRIPTION).members, [[TopicName::listed("t")].into()]);
        assert_eq!(read(CONSUMER, STABLE, SUBSCRIPTION).hidden, None);
        assert_eq!(read(CONSUMER, "PreparingRebalance", &[]).hidden, hidden(WhyHidden::Rebalancing));
        assert_eq!(read(CONSUMER, STABLE, HUGE_COUNT).hidden, hidden(WhyHidden::Unreadable));
        assert_eq!(read("connect", STABLE, HUGE_COUNT).hidden, hidden(WhyHidden::NotConsumers));
    }
}
