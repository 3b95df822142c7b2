//! Topics, as the znodes have them.

use super::formats::{self, StateZnode, TopicZnode};
use super::manager::ZkContext;
use super::paths;
use super::session::{Freshness, Reply, Session, Znode};
use super::snapshot::ClusterSnapshot;
use crate::model::moves::{Move, Moving};
use crate::model::topic::{Partition, Topic};
use crate::model::{Attempt, TopicName};
use crate::route::{Detail, ExpectedTopic};
use futures::TryFutureExt;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

/// A topic as it was read, which may name leaders that have stopped and an id that the brokers do not keep.
pub struct StoredTopic(Topic);

/// What the znodes under `/admin` ask of the controller.
struct AdminRequests {
    deletions: HashSet<String>,
    moves: HashMap<TopicName, Vec<Move>>,
}

/// A topic whose state znodes have been asked for, in the order of its partitions.
struct AwaitingStates<R> {
    topic: Topic,
    states: Vec<R>,
}

pub fn names(session: &Session) -> impl Reply<Vec<TopicName>> + use<'_> {
    session.children(paths::TOPICS).map_ok(|names| names.iter().flatten().map(|name| TopicName::listed(name)).collect())
}

pub fn requested_moves(session: &Session) -> impl Reply<Vec<Move>> + use<'_> {
    // The controller discards a request that it cannot read.
    let parse = |znode: Znode| formats::parse_reassignment(paths::REASSIGNMENT, &znode.data).ok();
    session.get(paths::REASSIGNMENT).map_ok(move |znode| znode.and_then(parse).unwrap_or_default())
}

pub async fn topics(zk: &ZkContext, names: &[TopicName], detail: Detail) -> Attempt<Vec<Attempt<Option<Topic>>>> {
    let wanted: Vec<_> = names.iter().cloned().map(ExpectedTopic::of_unknown_size).collect();
    Ok(as_seen_in(&zk.snapshot, stored_topics(&zk.session, &wanted, detail, Freshness::Current).await?))
}

/// One round trip, and a second for the states of partitions that were not expected.
pub async fn stored_topics(
    session: &Session,
    wanted: &[ExpectedTopic],
    detail: Detail,
    freshness: Freshness,
) -> Attempt<Vec<Attempt<Option<StoredTopic>>>> {
    let read_state = |name: &TopicName, partition| session.get_as(&paths::state(name, partition), freshness);
    // Read before the topics: the controller updates a topic first, and strikes the request off afterwards.
    let requests = admin_requests(session);
    let mut asked = Vec::with_capacity(wanted.len());
    for ExpectedTopic { name, partitions } in wanted {
        let znode = session.get_as(&paths::topic(name), freshness);
        let read_ahead: BTreeMap<_, _> = (0..*partitions as i32).map(|id| (id, read_state(name, id))).collect();
        asked.push((name, znode, read_ahead));
    }

    let requests = requests.await?;
    let mut found = Vec::with_capacity(asked.len());
    for (name, znode, mut read_ahead) in asked {
        let ask_for_states = |topic: Topic| {
            let ids = topic.partitions.iter().map(|partition| partition.id).filter(|_| detail == Detail::State);
            let states = ids.map(|id| read_ahead.remove(&id).unwrap_or_else(|| read_state(name, id))).collect();
            AwaitingStates { topic, states }
        };
        let layout = znode.await.and_then(|znode| znode.map(|znode| layout(name, &znode, &requests)).transpose());
        found.push(layout.map(|topic| topic.map(ask_for_states)));
    }

    let mut topics = Vec::with_capacity(found.len());
    for (found, ExpectedTopic { name, .. }) in found.into_iter().zip(wanted) {
        topics.push(with_states(found).await.map_err(|setback| setback.topic(name)));
    }
    Ok(topics)
}

pub fn as_seen_in(
    snapshot: &ClusterSnapshot,
    stored: Vec<Attempt<Option<StoredTopic>>>,
) -> Vec<Attempt<Option<Topic>>> {
    stored.into_iter().map(|found| Ok(found?.map(|topic| topic.seen_in(snapshot)))).collect()
}

impl StoredTopic {
    fn seen_in(self, ClusterSnapshot { cluster, keeps_ids, .. }: &ClusterSnapshot) -> Topic {
        let Self(mut topic) = self;
        topic.id = topic.id.filter(|_| *keeps_ids);
        for partition in &mut topic.partitions {
            partition.offline_replicas =
                partition.replicas.iter().copied().filter(|id| !cluster.is_live(*id)).collect();
            partition.leader = partition.leader.filter(|leader| cluster.is_live(*leader));
            // The choice of the first leader takes a live replica.
            partition.starting &= partition.offline_replicas.len() < partition.replicas.len();
        }
        topic
    }
}

fn admin_requests(session: &Session) -> impl Reply<AdminRequests> + use<'_> {
    let (deletions, requested) = (session.children(paths::DELETIONS), requested_moves(session));
    async {
        let deletions = deletions.await?.into_iter().flatten().collect();
        let mut moves = HashMap::<TopicName, Vec<Move>>::new();
        for step in requested.await? {
            moves.entry(step.topic.clone()).or_default().push(step);
        }
        Ok(AdminRequests { deletions, moves })
    }
}

fn layout(name: &TopicName, stored: &Znode, requests: &AdminRequests) -> Attempt<Topic> {
    let znode = TopicZnode::parse(&paths::topic(name), &stored.data)?;
    let partitions = znode.partitions.iter();
    let partitions =
        partitions.map(|(&id, replicas)| Partition { id, replicas: replicas.clone(), ..Partition::default() });
    let mut topic = Topic::new(name.clone(), znode.id(), partitions.collect());
    topic.czxid = Some(stored.stat.czxid);
    topic.marked_for_deletion = requests.deletions.contains(&**name);
    let requested = requests.moves.get(name).cloned().unwrap_or_default();
    for Move { partition, replicas, .. } in requested {
        topic.set_moving(Moving { topic: name.clone(), partition, replicas, adding: None, removing: None });
    }
    // These go second, and so win: unlike a request, they say which replicas come and go.
    for moving in znode.moves(name) {
        topic.set_moving(moving);
    }
    Ok(topic)
}

async fn with_states(
    found: Attempt<Option<AwaitingStates<impl Reply<Option<Arc<Znode>>>>>>,
) -> Attempt<Option<StoredTopic>> {
    let Some(AwaitingStates { mut topic, states }) = found? else { return Ok(None) };
    for (partition, state) in topic.partitions.iter_mut().zip(states) {
        let Some(znode) = state.await? else {
            // The controller writes the state when it chooses the first leader.
            partition.starting = true;
            continue;
        };
        let state: StateZnode = formats::parse(&paths::state(&topic.name, partition.id), &znode.data)?;
        partition.leader = Some(state.leader);
        partition.isr = state.isr;
    }
    // Before Kafka 2.4 the factor of a moving partition depends on which replicas are in sync.
    topic.replication_factor = topic.partitions.first().map_or(0, Partition::factor);
    Ok(Some(StoredTopic(topic)))
}
