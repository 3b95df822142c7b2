//! Topics and configs, as the znodes have them.

use super::formats::{self, ConfigZnode, Replicas, StateZnode, TopicZnode};
use super::manager::ZkContext;
use super::paths;
use crate::model::config::Resource;
use crate::model::config::Settings;
use crate::model::moves::{Move, Moving, PartitionRef};
use crate::model::topic::{Partition, Topic};
use crate::model::{Attempt, Error, Setback, TopicName};
use crate::route::Detail;
use futures::future::{join_all, try_join_all};
use std::collections::{HashMap, HashSet};

/// What `/admin` says is under way.
struct Orders {
    deletions: HashSet<String>,
    moves: HashMap<TopicName, Vec<Move>>,
}

impl ZkContext {
    pub async fn names(&self) -> Attempt<Vec<TopicName>> {
        let names = self.session.children(paths::TOPICS).await?.unwrap_or_default();
        Ok(names.iter().map(|name| TopicName::listed(name)).collect())
    }

    pub async fn requested_moves(&self) -> Attempt<Vec<Move>> {
        let znode = self.session.get(paths::REASSIGNMENT).await?;
        // The controller discards a request that it cannot read.
        Ok(znode
            .and_then(|znode| formats::parse_reassignment(paths::REASSIGNMENT, &znode.data).ok())
            .unwrap_or_default())
    }

    pub async fn topics(&self, names: &[TopicName], detail: Detail) -> Attempt<Vec<Attempt<Option<Topic>>>> {
        // Before the topics: the controller updates a topic first and strikes its order off afterwards.
        let (deletions, moves) = tokio::try_join!(self.session.children(paths::DELETIONS), self.requested_moves())?;
        let mut orders = Orders { deletions: deletions.into_iter().flatten().collect(), moves: HashMap::new() };
        moves.into_iter().for_each(|step| orders.moves.entry(step.topic.clone()).or_default().push(step));
        let results = join_all(names.iter().map(|name| self.topic(name, detail, &orders))).await;
        Ok(results.into_iter().zip(names).map(|(result, name)| result.map_err(|error| error.topic(name))).collect())
    }

    async fn topic(&self, name: &TopicName, detail: Detail, orders: &Orders) -> Attempt<Option<Topic>> {
        let path = paths::topic(name);
        let Some(stored) = self.session.get(&path).await? else { return Ok(None) };
        let znode = TopicZnode::parse(&path, &stored.data)?;
        let partitions = znode.partitions.iter().map(|(id, replicas)| self.partition(name, *id, replicas, detail));
        let id = znode.id().filter(|_| self.snapshot.keeps_ids);
        let mut topic = Topic::new(name.clone(), id, try_join_all(partitions).await?);
        topic.czxid = Some(stored.stat.czxid);
        topic.marked_for_deletion = orders.deletions.contains(&**name);
        for Move { topic: name, partition, replicas, .. } in orders.moves.get(name).into_iter().flatten().cloned() {
            topic.set_moving(Moving { topic: name, partition, replicas, adding: None, removing: None });
        }
        recorded_moves(name, &znode).for_each(|moving| topic.set_moving(moving));
        Ok(Some(topic))
    }

    async fn partition(&self, name: &TopicName, id: i32, replicas: &[i32], detail: Detail) -> Attempt<Partition> {
        let cluster = &self.snapshot.cluster;
        let offline_replicas: Vec<_> = replicas.iter().copied().filter(|id| !cluster.is_live(*id)).collect();
        let mut partition = Partition { id, replicas: replicas.to_vec(), offline_replicas, ..Partition::default() };
        if detail == Detail::State {
            let path = paths::state(name, id);
            match self.session.get(&path).await? {
                Some(znode) => {
                    let state: StateZnode = formats::parse(&path, &znode.data)?;
                    partition.leader = Some(state.leader).filter(|leader| cluster.is_live(*leader));
                    partition.isr = state.isr;
                }
                None => partition.starting = partition.offline_replicas.len() < replicas.len(),
            }
        }
        Ok(partition)
    }

    /// Only overrides: the brokers' own settings are not in ZooKeeper.
    pub async fn settings(&self, resource: &Resource) -> Attempt<Settings> {
        let path = paths::config(resource);
        let (stored, ()) = tokio::try_join!(self.session.get(&path), self.require(resource, None))?;
        let znode = ConfigZnode::parse(&path, stored.as_ref().map(|znode| &znode.data[..]))?;
        Ok(Settings::from_overrides(znode.config, resource.source()))
    }

    /// A config znode can outlive its topic, so it proves nothing. With `czxid`, the topic has to be that very one.
    pub async fn require(&self, resource: &Resource, czxid: Option<i64>) -> Attempt<()> {
        let Resource::Topic(name) = resource else { return Ok(()) };
        match self.session.stat(&paths::topic(name)).await? {
            None => Err(Error::not_found(name).into()),
            Some(stat) if czxid.is_some_and(|czxid| czxid != stat.czxid) => {
                Err(Setback::not_yet(format!("Another client has just replaced topic '{name}'.")))
            }
            Some(_) => Ok(()),
        }
    }
}

/// From Kafka 2.4 on the topic's own znode records its moves, whoever started them.
pub fn recorded_moves<'a>(name: &'a TopicName, znode: &'a TopicZnode) -> impl Iterator<Item = Moving> + 'a {
    let list =
        |lists: &Option<Replicas>, id| lists.as_ref().and_then(|lists| lists.get(id)).cloned().unwrap_or_default();
    znode.partitions.iter().filter_map(move |(id, all)| {
        let (adding, removing) = (list(&znode.adding_replicas, id), list(&znode.removing_replicas, id));
        (!adding.is_empty() || !removing.is_empty())
            .then(|| Moving::new(PartitionRef::new(name, *id), all, adding, removing))
    })
}
