//! Topics, as the znodes have them.

use super::formats::{self, StateZnode, TopicZnode};
use super::manager::ZkContext;
use super::paths;
use crate::model::moves::{Move, Moving};
use crate::model::topic::{Partition, Topic};
use crate::model::{Attempt, BrokerId, TopicName};
use crate::route::Detail;
use futures::future::{join_all, try_join_all};
use std::collections::{HashMap, HashSet};

/// What the znodes under `/admin` ask of the controller.
struct AdminRequests {
    deletions: HashSet<String>,
    moves: HashMap<TopicName, Vec<Move>>,
}

pub async fn names(zk: &ZkContext) -> Attempt<Vec<TopicName>> {
    let names = zk.session.children(paths::TOPICS).await?.unwrap_or_default();
    Ok(names.iter().map(|name| TopicName::listed(name)).collect())
}

pub async fn requested_moves(zk: &ZkContext) -> Attempt<Vec<Move>> {
    let Some(znode) = zk.session.get(paths::REASSIGNMENT).await? else { return Ok(Vec::new()) };
    // The controller discards a request that it cannot read.
    Ok(formats::parse_reassignment(paths::REASSIGNMENT, &znode.data).unwrap_or_default())
}

pub async fn topics(zk: &ZkContext, names: &[TopicName], detail: Detail) -> Attempt<Vec<Attempt<Option<Topic>>>> {
    // Read before the topics: the controller updates a topic first, and strikes the request off afterwards.
    let requests = admin_requests(zk).await?;
    let topics = join_all(names.iter().map(|name| topic(zk, name, detail, &requests))).await;
    Ok(topics.into_iter().zip(names).map(|(topic, name)| topic.map_err(|setback| setback.topic(name))).collect())
}

async fn admin_requests(zk: &ZkContext) -> Attempt<AdminRequests> {
    let (deletions, requested) = tokio::try_join!(zk.session.children(paths::DELETIONS), requested_moves(zk))?;
    let mut moves = HashMap::<TopicName, Vec<Move>>::new();
    for step in requested {
        moves.entry(step.topic.clone()).or_default().push(step);
    }
    Ok(AdminRequests { deletions: deletions.into_iter().flatten().collect(), moves })
}

async fn topic(zk: &ZkContext, name: &TopicName, detail: Detail, requests: &AdminRequests) -> Attempt<Option<Topic>> {
    let path = paths::topic(name);
    let Some(stored) = zk.session.get(&path).await? else { return Ok(None) };
    let znode = TopicZnode::parse(&path, &stored.data)?;
    let partitions = znode.partitions.iter().map(|(id, replicas)| partition(zk, name, *id, replicas, detail));
    let id = znode.id().filter(|_| zk.snapshot.keeps_ids);
    let mut topic = Topic::new(name.clone(), id, try_join_all(partitions).await?);
    topic.czxid = Some(stored.stat.czxid);
    topic.marked_for_deletion = requests.deletions.contains(&**name);
    for Move { partition, replicas, .. } in requests.moves.get(name).cloned().unwrap_or_default() {
        topic.set_moving(Moving { topic: name.clone(), partition, replicas, adding: None, removing: None });
    }
    // These go second, and so win: unlike a request, they say which replicas come and go.
    for moving in znode.moves(name) {
        topic.set_moving(moving);
    }
    Ok(Some(topic))
}

async fn partition(
    zk: &ZkContext,
    name: &TopicName,
    id: i32,
    replicas: &[BrokerId],
    detail: Detail,
) -> Attempt<Partition> {
    let cluster = &zk.snapshot.cluster;
    let offline_replicas = replicas.iter().copied().filter(|id| !cluster.is_live(*id)).collect();
    let mut partition = Partition { id, replicas: replicas.to_vec(), offline_replicas, ..Partition::default() };
    if detail == Detail::Layout {
        return Ok(partition);
    }
    let path = paths::state(name, id);
    let Some(znode) = zk.session.get(&path).await? else {
        // The controller writes the state when it chooses the first leader, which takes a live replica.
        partition.starting = partition.offline_replicas.len() < replicas.len();
        return Ok(partition);
    };
    let state: StateZnode = formats::parse(&path, &znode.data)?;
    partition.leader = Some(state.leader).filter(|leader| cluster.is_live(*leader));
    partition.isr = state.isr;
    Ok(partition)
}
