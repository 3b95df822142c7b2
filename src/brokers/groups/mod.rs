//! The groups that one broker coordinates.
//!
//! Nothing here asks for a group's coordinator, since that request creates `__consumer_offsets`. A broker lists only its
//! own groups, so each is asked for those.

mod members;
mod offsets;

use super::{Endpoint, access, kafka_error};
use crate::model::acl::Privilege;
use crate::model::error::excerpt;
use crate::model::usage::{Group, GroupDetail, HiddenMembers, WhyHidden};
use crate::model::{Attempt, Setback};
use crate::wire::{Access, ConnectionPool};
use kafka_error::Kafka;
use kafka_protocol::messages::list_groups_response::ListedGroup;
use kafka_protocol::messages::{GroupId, ListGroupsRequest};
use kafka_protocol::protocol::StrBytes;
use std::collections::HashMap;
use std::sync::Arc;

/// The state of a group that is about to be forgotten.
const DEAD: &str = "Dead";
/// The state of a group without members.
const EMPTY: &str = "Empty";

/// By which protocol a group's members talk to it. Each has requests of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Protocol {
    Classic,
    /// KIP-848.
    Consumer,
    /// KIP-932.
    Share,
    /// Such as that of Kafka Streams (KIP-1071), whose requests the protocol crate lacks.
    Unknown,
}

/// The answers to one kind of request, by group.
type ByGroup<T> = HashMap<GroupId, T>;

/// All of them, or a setback.
pub async fn read(endpoint: Arc<Endpoint>, detail: GroupDetail) -> Attempt<Vec<Group>> {
    let broker = &endpoint.connections;
    let (listed, ()) = tokio::try_join!(list(broker), access::require_all_groups_visible(broker))?;
    let mut groups = with_members(broker, &listed).await?;
    let needing_offsets = |of_share_groups: bool| {
        let needs = |entry: &ListedGroup| detail == GroupDetail::Offsets || groups[&entry.group_id].hidden.is_some();
        ids_where(&listed, |entry| needs(entry) && (Protocol::of(entry) == Protocol::Share) == of_share_groups)
    };
    let (committed, of_shares) = tokio::try_join!(
        offsets::committed(broker, needing_offsets(false)),
        offsets::of_share(broker, needing_offsets(true))
    )?;
    for (id, offsets) in committed.into_iter().chain(of_shares) {
        groups.entry(id).or_default().offsets = offsets;
    }
    Ok(groups.into_iter().map(|(id, group)| Group { id: id.to_string(), ..group }).collect())
}

/// Every listed group, so far without its id and offsets.
async fn with_members(broker: &ConnectionPool, listed: &[ListedGroup]) -> Attempt<ByGroup<Group>> {
    let occupied = |protocol| ids_where(listed, |entry| Protocol::of(entry) == protocol && !is_empty(entry));
    let (classic, consumer, share) = tokio::try_join!(
        members::of_classic(broker, occupied(Protocol::Classic)),
        members::of_consumer(broker, occupied(Protocol::Consumer)),
        members::of_share(broker, occupied(Protocol::Share)),
    )?;
    let mut groups: ByGroup<Group> = listed.iter().map(|entry| (entry.group_id.clone(), Group::default())).collect();
    groups.extend(classic.into_iter().chain(consumer).chain(share));
    for id in occupied(Protocol::Unknown) {
        groups.entry(id).or_default().hidden = Some(HiddenMembers { count: 1, why: WhyHidden::Unreadable });
    }
    Ok(groups)
}

async fn list(broker: &ConnectionPool) -> Attempt<Vec<ListedGroup>> {
    let mut reply = broker.send(Access::ReadAll, ListGroupsRequest::default()).await?;
    kafka_error::check(reply.error_code, None, Privilege::ListGroups, || format!("the groups at {}", broker.address))?;
    reply.groups.retain(|group| &*group.group_state != DEAD);
    Ok(reply.groups)
}

fn ids_where(listed: &[ListedGroup], is_wanted: impl Fn(&ListedGroup) -> bool) -> Vec<GroupId> {
    listed.iter().filter(|group| is_wanted(group)).map(|group| group.group_id.clone()).collect()
}

/// Before Kafka 2.6 the list has no states, so no group is known to be empty.
fn is_empty(group: &ListedGroup) -> bool {
    &*group.group_state == EMPTY
}

impl Protocol {
    fn of(group: &ListedGroup) -> Self {
        match group.group_type.to_ascii_lowercase().as_str() {
            // Before Kafka 3.8 the list has no types.
            "" | "classic" => Self::Classic,
            "consumer" => Self::Consumer,
            "share" => Self::Share,
            _ => Self::Unknown,
        }
    }
}

fn check_group(code: i16, words: Option<&StrBytes>, id: &GroupId) -> Attempt<()> {
    match kafka_error::check(code, words, Privilege::DescribeGroup(id), || subject(id)) {
        Err(setback) if kafka_error::is(&setback, Kafka::GroupIdNotFound) => Err(changed(id)),
        checked => checked,
    }
}

/// A group that is not found may have changed its protocol since the list, and still have its members.
fn changed(id: &GroupId) -> Setback {
    Setback::not_yet(format!("The {} is listed, and then not found.", subject(id)))
}

/// A group that a reply leaves out must not pass for one without members or offsets.
fn require_all<T>(asked: &[GroupId], answers: ByGroup<T>) -> Attempt<ByGroup<T>> {
    match asked.iter().find(|id| !answers.contains_key(*id)) {
        Some(id) => Err(kafka_error::unanswered(&subject(id))),
        None => Ok(answers),
    }
}

fn subject(id: &GroupId) -> String {
    format!("group '{}'", excerpt(id))
}
