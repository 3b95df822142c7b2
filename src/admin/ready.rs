//! Waits until a producer's first write would be accepted.
//!
//! That takes two things, of which neither is enough alone: every reachable broker's Metadata shows the topic, with
//! the right id, and each leader has answered ListOffsets. On the ZooKeeper route the state znodes come first.

use super::Job;
use super::canvass::Canvass;
use super::legacy::{Node, Peers};
use super::retry::{Stakes, advance};
use crate::error;
use crate::model::error::{only, spread};
use crate::model::moves::PartitionRef;
use crate::model::topic::{Cluster, Partition, RouteKind, Topic};
use crate::model::{BrokerId, Code, Error, Result, TopicId, TopicName};
use crate::route::Detail;
use futures::future::join_all;
use parking_lot::Mutex;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

/// How long a broker gets to show partitions that another client has added. One that is cut off from the controller
/// never does, and must not keep a service from starting.
const GROWTH_LAG: Duration = Duration::from_secs(3);

pub struct Awaited {
    pub name: TopicName,
    id: Option<TopicId>,
    partitions: usize,
    /// The first of the partitions that we made, which all need a leader. `None` for somebody else's topic, in which a
    /// partition that has lost its leader is reported and not waited for.
    first_new: Option<i32>,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    in_zookeeper: Option<Topic>,
    /// The brokers that show the topic and answer for the partitions that they lead. They are not asked again.
    views: BTreeMap<BrokerId, Topic>,
    obstacle: Option<Error>,
    ever_shown: bool,
    absent_on: usize,
    /// When a broker was first seen to show fewer partitions than another.
    lagging_since: Option<Instant>,
}

impl Awaited {
    pub fn ours(name: &TopicName, id: Option<TopicId>, first_new: usize, partitions: usize) -> Self {
        Self { name: name.clone(), id, partitions, first_new: Some(first_new as i32), seen: Mutex::default() }
    }

    pub fn existing(name: &TopicName) -> Self {
        Self { name: name.clone(), id: None, partitions: 1, first_new: None, seen: Mutex::default() }
    }

    fn concerned<'a>(&self, topic: &'a Topic) -> impl Iterator<Item = &'a Partition> + use<'a> {
        let first = self.first_new.unwrap_or(0);
        topic.partitions.iter().filter(move |partition| partition.id >= first)
    }

    fn is_other(&self, topic: &Topic) -> bool {
        self.id.zip(topic.id).is_some_and(|(ours, shown)| ours != shown)
    }

    fn check(&self, shown: Option<Topic>, witness: &str) -> Result<Topic> {
        let name = &self.name;
        let shown = shown.filter(|topic| !self.is_other(topic) && topic.partitions.len() >= self.partitions);
        let topic =
            shown.ok_or_else(|| Error::pending(format!("{witness} does not show all of topic '{name}' yet.")))?;
        let unled =
            |partition: &&Partition| partition.leader.is_none() && (self.first_new.is_some() || partition.starting);
        if let Some(Partition { id, replicas, .. }) = self.concerned(&topic).find(unled) {
            return Err(Error::pending(format!(
                "Partition {name}-{id} has no leader. Check the controller, and that brokers {replicas:?} are up."
            )));
        }
        Ok(topic)
    }

    fn deleted(&self) -> Error {
        error!(TopicNotFound, "Topic '{}' was deleted by someone else before it was usable.", self.name)
    }
}

impl Job<'_> {
    /// `None` for a topic that this user may not describe.
    pub(super) async fn until_usable(
        &self,
        awaited: &[Awaited],
        canvass: &Canvass<'_>,
        on_ready: &(dyn Fn() + Sync),
    ) -> Vec<Result<Option<Topic>>> {
        let round =
            |topics: Vec<_>| async move {
                let in_zookeeper = self.check_state_znodes(&topics).await;
                let results = advance(in_zookeeper, |topics| async move {
                    spread(topics.len(), poll_brokers(canvass, &topics).await)
                })
                .await;
                results.iter().filter(|result| result.is_ok()).for_each(|_| on_ready());
                results
            };
        let results = self.each(&awaited.iter().collect::<Vec<_>>(), Stakes::Read, round).await;
        results
            .into_iter()
            .zip(awaited)
            .map(|(result, topic)| result.map_err(|error| error.topic(&topic.name)))
            .collect()
    }

    /// [`Self::until_usable`] for one topic. `cluster` saves a read, where the caller has just made it.
    pub(super) async fn until_one_usable(
        &self,
        awaited: Awaited,
        cluster: Option<Arc<Cluster>>,
    ) -> Result<Option<Topic>> {
        only(self.until_usable(&[awaited], &Canvass::new(self, cluster), &|| {}).await)
    }

    async fn check_state_znodes<'t>(&self, topics: &[&'t Awaited]) -> Vec<Result<&'t Awaited>> {
        let is_due =
            |topic: &Awaited| self.route.kind() == RouteKind::ZooKeeper && topic.seen.lock().in_zookeeper.is_none();
        let due: Vec<TopicName> = topics.iter().filter(|topic| is_due(topic)).map(|topic| topic.name.clone()).collect();
        let mut read =
            (if due.is_empty() { Vec::new() } else { self.route.topics(due, Detail::State).await }).into_iter();
        let mut check = |topic: &'t Awaited| {
            if is_due(topic) {
                let stored = read.next().transpose()?.flatten();
                let mut seen = topic.seen.lock();
                let is_gone = stored
                    .as_ref()
                    .map_or(seen.ever_shown, |stored| stored.marked_for_deletion || topic.is_other(stored));
                if is_gone {
                    return Err(topic.deleted());
                }
                seen.ever_shown |= stored.is_some();
                seen.in_zookeeper = Some(topic.check(stored, "ZooKeeper")?);
            }
            Ok(topic)
        };
        topics.iter().map(|topic| check(topic)).collect()
    }
}

async fn poll_brokers(canvass: &Canvass<'_>, topics: &[&Awaited]) -> Result<Vec<Result<Option<Topic>>>> {
    let (cluster, peers) = (canvass.cluster().await?, canvass.peers().await?);
    let polls: Vec<_> = peers.iter().map(|(id, node)| poll_broker(canvass, *id, node, topics)).collect();
    let answering = join_all(polls).await.into_iter().filter(|answered| *answered).count();
    Ok(topics.iter().map(|topic| judge(canvass, topic, &cluster, &peers, answering)).collect())
}

/// Notes what one broker says in each topic's `seen`. `false` if the broker is out of reach.
async fn poll_broker(canvass: &Canvass<'_>, id: BrokerId, node: &Arc<Node>, topics: &[&Awaited]) -> bool {
    let topics: Vec<&Awaited> =
        topics.iter().copied().filter(|topic| !topic.seen.lock().views.contains_key(&id)).collect();
    let Some(views) = canvass.ask(id, node, topics.len(), confirm(id, node, &topics)).await else { return false };
    for (topic, view) in topics.iter().zip(views) {
        let mut seen = topic.seen.lock();
        match view {
            Ok(view) => drop(seen.views.insert(id, view)),
            Err(error) if seen.obstacle.as_ref().is_none_or(|earlier| earlier.transient) => seen.obstacle = Some(error),
            Err(_) => {}
        }
    }
    true
}

async fn confirm(id: BrokerId, node: &Arc<Node>, topics: &[&Awaited]) -> Vec<Result<Topic>> {
    let shown = node.topics(topics.iter().map(|topic| topic.name.clone()).collect()).await;
    let witness = format!("Broker {id}");
    let (mut views, mut led, mut owners) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (topic, shown)) in topics.iter().zip(shown).enumerate() {
        if let Ok(shown) = &shown {
            let mut seen = topic.seen.lock();
            match shown.as_ref().is_some_and(|shown| !topic.is_other(shown)) {
                true => seen.ever_shown = true,
                false => seen.absent_on += 1,
            }
        }
        let view = shown.and_then(|shown| topic.check(shown, &witness));
        for partition in
            view.iter().flat_map(|view| topic.concerned(view)).filter(|partition| partition.leader == Some(id))
        {
            led.push(PartitionRef::new(&topic.name, partition.id));
            owners.push(index);
        }
        views.push(view);
    }
    for (owner, answer) in owners.into_iter().zip(node.confirm_leadership(&led).await) {
        if let Err(error) = answer {
            views[owner] = Err(error);
        }
    }
    views
}

fn judge(
    canvass: &Canvass,
    topic: &Awaited,
    cluster: &Cluster,
    peers: &Peers,
    answering: usize,
) -> Result<Option<Topic>> {
    let mut seen = topic.seen.lock();
    let absent_everywhere = std::mem::take(&mut seen.absent_on) == answering;
    let verdict = match seen.obstacle.take() {
        Some(error) if error.code == Code::NotAuthorized => return Ok(seen.in_zookeeper.take()),
        Some(_) if absent_everywhere && seen.ever_shown && seen.in_zookeeper.is_none() => Err(topic.deleted()),
        Some(error) if error.code == Code::Timeout && !absent_everywhere => return Err(error),
        // The topic may have been deleted meanwhile, which only ZooKeeper would show.
        Some(error) if error.code == Code::Timeout => {
            seen.in_zookeeper = None;
            return Err(error);
        }
        Some(error) => Err(error),
        None => {
            check_counts(canvass, &topic.name, &mut seen).and_then(|()| agreed(canvass, topic, &seen, cluster, peers))
        }
    };
    if verdict.is_err() {
        (seen.in_zookeeper, seen.views) = (None, BTreeMap::new());
        canvass.doubt_cluster();
    }
    verdict.map(Some)
}

/// Only brokers are compared, since ZooKeeper also lists a partition that could never be started.
fn check_counts(canvass: &Canvass, name: &TopicName, seen: &mut Seen) -> Result<()> {
    let most = seen.views.values().map(|view| view.partitions.len()).max().unwrap_or(0);
    let Some((id, view)) = seen.views.iter().find(|(_, view)| view.partitions.len() < most) else { return Ok(()) };
    let message = format!("Broker {id} shows only {} of the {most} partitions of '{name}'.", view.partitions.len());
    if seen.lagging_since.get_or_insert_with(Instant::now).elapsed() < GROWTH_LAG {
        return Err(Error::pending(message));
    }
    canvass.go_on_without(name, format!("{message} Check that the controller can reach it."));
    Ok(())
}

/// The topic, if all the brokers mean the same one and each leader that any of them names has confirmed.
fn agreed(canvass: &Canvass, topic: &Awaited, seen: &Seen, cluster: &Cluster, peers: &Peers) -> Result<Topic> {
    let name = &topic.name;
    let fullest = seen.views.values().min_by_key(|view| Reverse(view.partitions.len()));
    let Some(result) = seen.in_zookeeper.as_ref().or(fullest) else {
        let addresses = crate::model::error::listing(peers.values().take(3).map(|node| node.address()));
        return Err(Error::pending(format!("No broker can be reached at {addresses}. Check advertised.listeners.")));
    };
    for view in seen.views.values().chain([result]) {
        if view.id.zip(result.id).is_some_and(|(a, b)| a != b) {
            return Err(Error::pending(format!("Some brokers still show an earlier topic named '{name}'.")));
        }
        for (id, leader) in topic.concerned(view).filter_map(|partition| Some((partition.id, partition.leader?))) {
            let confirmed = match (seen.views.get(&leader), peers.get(&leader)) {
                (Some(own), _) => own.partition(id).is_some_and(|partition| partition.leader == Some(leader)),
                (None, Some(node)) => canvass.is_hidden_from_us(node),
                // It has no listener for us, unless it has joined since the brokers were listed.
                (None, None) => cluster.is_live(leader),
            };
            if !confirmed {
                let place = peers.get(&leader).map(|node| format!(" at {}", node.address())).unwrap_or_default();
                return Err(Error::pending(format!(
                    "Broker {leader}{place} leads {name}-{id} and has not confirmed it. Check that it is up, and its \
                     advertised.listeners."
                )));
            }
        }
    }
    Ok(result.clone())
}
