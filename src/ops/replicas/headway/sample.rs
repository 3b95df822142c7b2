//! How far the copies of running moves have come.

use crate::brokers::Brokers;
use crate::engine::{Bytes, Context, optional};
use crate::model::moves::{Move, PartitionRef};
use crate::model::topic::{Cluster, Partition};
use crate::model::{Attempt, BrokerId, Setback};
use crate::ops::replicas::check::{by_name, find_partition, topics_of};
use crate::route::Detail;
use futures::future::join_all;
use std::collections::BTreeMap;
use tokio::time::{Instant, timeout};

/// Without the moves of which a size is not known.
pub struct Sample {
    pub taken: Instant,
    pub moves: BTreeMap<PartitionRef, Copying>,
    /// Why a move cannot go on at any rate.
    pub blocked: BTreeMap<PartitionRef, String>,
}

pub struct Copying {
    pub leader: BrokerId,
    /// Of the leader's log.
    pub size: i64,
    /// Old and new ones. The leader sends each of them what producers write.
    pub followers: usize,
    pub copies: Vec<NewReplica>,
}

pub struct NewReplica {
    pub broker: BrokerId,
    /// `None` once it is in sync.
    pub bytes_behind: Option<i64>,
}

type Sizes = BTreeMap<(BrokerId, PartitionRef), Attempt<i64>>;

impl Copying {
    pub fn bytes_behind(&self) -> i64 {
        self.copies.iter().filter_map(|copy| copy.bytes_behind).sum()
    }

    pub fn bytes(&self) -> Bytes {
        let total = self.size * self.copies.len() as i64;
        Bytes { done: total - self.bytes_behind(), total }
    }
}

/// Each `from` holds the replicas before the move. It fails where no broker may or can show sizes.
pub async fn try_sample(context: &Context, moves: &[Move]) -> Attempt<Sample> {
    let (cluster, found) =
        tokio::join!(context.route().cluster(), context.route().topics(topics_of(moves), Detail::State));
    let topics = by_name(found.into_iter().flatten().flatten().collect());
    let (mut led, mut questions) = (Vec::new(), BTreeMap::<BrokerId, Vec<PartitionRef>>::new());
    let (cluster, mut blocked) = (cluster?, BTreeMap::new());
    for step in moves {
        let Ok(partition) = find_partition(&topics, step) else { continue };
        blocked.extend(blockage(step, partition, &cluster).map(|reason| (step.at(), reason)));
        let Some(leader) = partition.leader else { continue };
        for broker in step.added().filter(|id| !partition.isr.contains(id)).chain([leader]) {
            questions.entry(broker).or_default().push(step.at());
        }
        led.push((step, partition, leader));
    }
    let sizes = ask(&context.route().brokers(&cluster).await?, questions).await;
    if let Some(Err(refusal)) = sizes.values().next()
        && sizes.values().all(|size| matches!(size, Err(Setback::Failed(_))))
    {
        return Err(refusal.clone());
    }

    let mut sample = Sample { taken: Instant::now(), moves: BTreeMap::new(), blocked };
    for (step, partition, leader) in led {
        let Some(&Ok(size)) = sizes.get(&(leader, step.at())) else { continue };
        let copy_on = |broker| {
            let bytes_behind = match sizes.get(&(broker, step.at())) {
                _ if partition.isr.contains(&broker) => None,
                Some(Ok(held)) => Some((size - held).max(0)),
                // It has answered, and has not opened the log yet.
                Some(Err(Setback::NotYet(_))) => Some(size),
                _ => return None,
            };
            Some(NewReplica { broker, bytes_behind })
        };
        if let Some(copies) = step.added().map(copy_on).collect() {
            let followers = partition.replicas.len().saturating_sub(1);
            sample.moves.insert(step.at(), Copying { leader, size, followers, copies });
        }
    }
    Ok(sample)
}

fn blockage(step: &Move, partition: &Partition, cluster: &Cluster) -> Option<String> {
    let mut awaited = step.added().filter(|id| partition.replicas.contains(id) && !partition.isr.contains(id));
    let reason = match awaited.find(|id| !cluster.is_live(*id) || partition.offline_replicas.contains(id)) {
        Some(id) if cluster.is_live(id) => format!("its log directory on broker {id} has failed"),
        Some(id) => format!("broker {id} is down"),
        None if partition.leader.is_none() => "it has no leader".to_owned(),
        None => return None,
    };
    Some(format!("The move of {} makes no headway: {reason}. Mend that, or cancel the move.", step.at()))
}

/// Without the brokers that are down or silent.
async fn ask(brokers: &Brokers, questions: BTreeMap<BrokerId, Vec<PartitionRef>>) -> Sizes {
    let ask_one = async |(id, partitions): (BrokerId, Vec<PartitionRef>)| {
        let sizes = timeout(optional::TIMEOUT, brokers.get(&id)?.sizes(&partitions)).await.ok()?;
        Some(Vec::from_iter(partitions.into_iter().map(|at| (id, at)).zip(sizes)))
    };
    join_all(questions.into_iter().map(ask_one)).await.into_iter().flatten().flatten().collect()
}
