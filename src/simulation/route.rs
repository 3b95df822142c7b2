//! The route and the brokers that a call is given: those of the memory cluster, behind the call's network.

use super::change::{Change, Receipt};
use super::history::Shown;
use super::network::Network;
use crate::brokers::{Broker, Brokers, Edge, Search};
use crate::model::address::Address;
use crate::model::attempt::per_item;
use crate::model::config::{Settings, SettingsQuery};
use crate::model::disk::Disk;
use crate::model::moves::{Move, Moving, PartitionRef};
use crate::model::topic::{Cluster, EligibleLeaders, ListedTopic, Topic};
use crate::model::usage::{Group, GroupDetail, Stamp};
use crate::model::{Attempt, BrokerId, Error, TopicName};
use crate::route::memory::MemoryRoute;
use crate::route::{Capabilities, ConfigChange, Created, Cut, Deletion, Detail, Growth, Mode, NewTopic, Reads, Writes};
use async_trait::async_trait;
use std::collections::BTreeMap;
use std::sync::Arc;

pub struct SimulatedRoute(pub Arc<Network>);

struct SimulatedBroker {
    network: Arc<Network>,
    id: BrokerId,
    inner: Arc<dyn Broker>,
}

impl SimulatedRoute {
    /// For the questions that cost no request.
    fn offline(&self) -> MemoryRoute {
        MemoryRoute::new(self.0.world.cluster.clone(), None)
    }

    async fn write<I>(&self, items: Vec<I>, change: impl Fn(I) -> Change, mode: Mode) -> Vec<Attempt<Receipt>> {
        self.0.write(items.into_iter().map(change).collect(), mode).await
    }
}

#[async_trait]
impl Reads for SimulatedRoute {
    async fn capabilities(&self) -> Attempt<Capabilities> {
        self.offline().capabilities().await
    }

    async fn cluster(&self) -> Attempt<Arc<Cluster>> {
        self.0.read("cluster", async { self.0.route().cluster().await }, show_cluster).await?
    }

    async fn brokers(&self, cluster: &Cluster) -> Attempt<Brokers> {
        let mut brokers = Brokers::new();
        for (id, inner) in self.offline().brokers(cluster).await? {
            brokers.insert(id, Arc::new(SimulatedBroker { network: self.0.clone(), id, inner }));
        }
        Ok(brokers)
    }

    async fn list(&self) -> Attempt<Vec<ListedTopic>> {
        self.0.read("list", async { self.0.route().list().await }, unrecorded).await?
    }

    async fn topics(&self, names: Vec<TopicName>, detail: Detail) -> Vec<Attempt<Option<Topic>>> {
        read_topics(&self.0, &names, async { self.0.route().topics(names.clone(), detail).await }).await
    }

    async fn eligible_leaders(&self, names: &[TopicName]) -> Attempt<BTreeMap<PartitionRef, EligibleLeaders>> {
        self.0.read("eligible leaders", async { self.0.route().eligible_leaders(names).await }, unrecorded).await?
    }

    async fn settings(&self, queries: Vec<SettingsQuery>) -> Vec<Attempt<Settings>> {
        read_settings(&self.0, &queries, async { self.0.route().settings(queries.clone()).await }).await
    }

    async fn deletions(&self, topics: Vec<Topic>) -> Vec<Attempt<Deletion>> {
        read_each(&self.0, "deletions", topics.len(), async { self.0.route().deletions(topics).await }).await
    }

    async fn moving(&self, topics: Option<&[TopicName]>) -> Attempt<Vec<Moving>> {
        let show = |answer: &Attempt<Vec<Moving>>| match answer {
            Ok(moves) => vec![Shown::Moves { topics: topics.map(<[_]>::to_vec), moves: moves.clone() }],
            Err(_) => Vec::new(),
        };
        self.0.read("moves", async { self.offline().moving(topics).await }, show).await?
    }
}

#[async_trait]
impl Writes for SimulatedRoute {
    async fn create(&self, topics: Vec<NewTopic>, mode: Mode) -> Vec<Attempt<Created>> {
        self.write(topics, Change::Create, mode).await.into_iter().map(|answer| Ok(answer?.created)).collect()
    }

    async fn patch(&self, changes: Vec<ConfigChange>, mode: Mode) -> Vec<Attempt<()>> {
        acknowledged(self.write(changes, Change::Patch, mode).await)
    }

    async fn grow(&self, growths: Vec<Growth>, mode: Mode) -> Vec<Attempt<()>> {
        acknowledged(self.write(growths, Change::Grow, mode).await)
    }

    async fn delete(&self, topics: Vec<Topic>, mode: Mode) -> Vec<Attempt<()>> {
        acknowledged(self.write(topics, Change::Delete, mode).await)
    }

    async fn start_moves(&self, moves: Vec<Move>, mode: Mode) -> Vec<Attempt<()>> {
        acknowledged(self.write(moves, Change::Move, mode).await)
    }

    async fn cancel_moves(&self, partitions: Vec<PartitionRef>) -> Vec<Attempt<()>> {
        acknowledged(self.write(partitions, Change::Cancel, Mode::Write).await)
    }

    async fn elect(&self, partitions: Vec<PartitionRef>) -> Vec<Attempt<bool>> {
        let answers = self.write(partitions, Change::Elect, Mode::Write).await;
        answers.into_iter().map(|answer| Ok(answer?.is_elected)).collect()
    }

    async fn drop_records(&self, _: &Cluster, leader: BrokerId, cuts: Vec<Cut>) -> Vec<Attempt<()>> {
        acknowledged(self.write(cuts, |cut| Change::DropRecords { leader, cut }, Mode::Write).await)
    }
}

#[async_trait]
impl Broker for SimulatedBroker {
    fn address(&self) -> &Address {
        self.inner.address()
    }

    fn may_be_hidden(&self) -> bool {
        self.inner.may_be_hidden()
    }

    fn keeps_replica_order(&self) -> bool {
        self.inner.keeps_replica_order()
    }

    async fn topics(&self, names: Vec<TopicName>) -> Vec<Attempt<Option<Topic>>> {
        self.network.note_asked(self.id);
        read_topics(&self.network, &names, self.inner.topics(names.clone())).await
    }

    async fn settings(&self, queries: Vec<SettingsQuery>) -> Vec<Attempt<Settings>> {
        self.network.note_asked(self.id);
        read_settings(&self.network, &queries, self.inner.settings(queries.clone())).await
    }

    async fn offsets(&self, partitions: &[PartitionRef], edge: Edge) -> Vec<Attempt<i64>> {
        read_each(&self.network, "offsets", partitions.len(), self.inner.offsets(partitions, edge)).await
    }

    async fn stamps(&self, partitions: &[PartitionRef], search: Search) -> Vec<Attempt<Option<Stamp>>> {
        read_each(&self.network, "timestamps", partitions.len(), self.inner.stamps(partitions, search)).await
    }

    async fn confirm_leadership(&self, partitions: &[PartitionRef]) -> Vec<Attempt<()>> {
        read_each(&self.network, "leadership", partitions.len(), self.inner.confirm_leadership(partitions)).await
    }

    async fn sizes(&self, partitions: &[PartitionRef]) -> Vec<Attempt<i64>> {
        read_each(&self.network, "sizes", partitions.len(), self.inner.sizes(partitions)).await
    }

    async fn disk(&self) -> Attempt<Disk> {
        self.network.read("disk", self.inner.disk(), unrecorded).await?
    }

    async fn groups(&self, detail: GroupDetail) -> Attempt<Vec<Group>> {
        self.network.read("groups", self.inner.groups(detail), unrecorded).await?
    }

    async fn caps_min_isr(&self) -> Attempt<bool> {
        self.network.read("versions", self.inner.caps_min_isr(), unrecorded).await?
    }

    async fn refusal_of_purges(&self) -> Attempt<Option<Error>> {
        self.network.read("versions", self.inner.refusal_of_purges(), unrecorded).await?
    }

    async fn may_delete(&self, names: &[TopicName]) -> Attempt<BTreeMap<TopicName, bool>> {
        self.network.read("permissions", self.inner.may_delete(names), unrecorded).await?
    }

    async fn may_alter_cluster(&self) -> Attempt<Option<bool>> {
        self.network.read("permissions", self.inner.may_alter_cluster(), unrecorded).await?
    }

    async fn registered_brokers(&self) -> Attempt<Vec<BrokerId>> {
        self.network.read("registered brokers", self.inner.registered_brokers(), unrecorded).await?
    }
}

/// As on a real route, an empty list costs no request.
async fn read_each<T>(
    network: &Network,
    request: &'static str,
    count: usize,
    serve: impl Future<Output = Vec<Attempt<T>>>,
) -> Vec<Attempt<T>> {
    if count == 0 { Vec::new() } else { per_item(count, network.read(request, serve, unrecorded).await) }
}

async fn read_topics(
    network: &Network,
    names: &[TopicName],
    serve: impl Future<Output = Vec<Attempt<Option<Topic>>>>,
) -> Vec<Attempt<Option<Topic>>> {
    if names.is_empty() {
        return Vec::new();
    }
    per_item(names.len(), network.read("topics", serve, |answers| show_topics(names, answers)).await)
}

async fn read_settings(
    network: &Network,
    queries: &[SettingsQuery],
    serve: impl Future<Output = Vec<Attempt<Settings>>>,
) -> Vec<Attempt<Settings>> {
    if queries.is_empty() {
        return Vec::new();
    }
    per_item(queries.len(), network.read("configs", serve, |answers| show_settings(queries, answers)).await)
}

fn show_topics(names: &[TopicName], answers: &[Attempt<Option<Topic>>]) -> Vec<Shown> {
    let mut shown = Vec::new();
    for (name, answer) in names.iter().zip(answers) {
        if let Ok(topic) = answer {
            shown.push(Shown::Topic { name: name.clone(), topic: topic.clone() });
        }
    }
    shown
}

fn show_settings(queries: &[SettingsQuery], answers: &[Attempt<Settings>]) -> Vec<Shown> {
    let mut shown = Vec::new();
    for (SettingsQuery { resource, scope }, answer) in queries.iter().zip(answers) {
        let overrides = match answer {
            // A broker hides the value of a note, which is all in its key.
            Ok(settings) => {
                let own = settings.0.iter().filter(|(_, entry)| entry.source == resource.source());
                own.map(|(key, entry)| (key.to_string(), entry.value.clone().unwrap_or("true".to_owned()))).collect()
            }
            Err(setback) if setback.has_code(crate::model::Code::TopicNotFound) => Default::default(),
            Err(_) => continue,
        };
        shown.push(Shown::Config { resource: resource.clone(), scope: *scope, overrides });
    }
    shown
}

fn show_cluster(answer: &Attempt<Arc<Cluster>>) -> Vec<Shown> {
    let Ok(cluster) = answer else { return Vec::new() };
    vec![Shown::LiveBrokers(cluster.brokers.iter().map(|broker| broker.id).collect())]
}

/// For an answer that no rule goes by.
fn unrecorded<T>(_: &T) -> Vec<Shown> {
    Vec::new()
}

fn acknowledged(answers: Vec<Attempt<Receipt>>) -> Vec<Attempt<()>> {
    answers.into_iter().map(|answer| answer.map(drop)).collect()
}
