//! Throttling a wave of moves: entries in each topic's lists, and a claim on each broker's rate.
//!
//! The entries are written before the claims, and removed before them. So a claim without entries is always over.

use super::Job;
use super::call::Concern;
use super::legacy::Node;
use super::patch::PatchKind;
use super::retry::Stakes;
use crate::bail;
use crate::model::config::{Entry, Settings, Source, THROTTLED_REPLICAS};
use crate::model::config::{Resource, Scope, SettingsQuery};
use crate::model::error::{Fault, only, spread};
use crate::model::moves::{Move, Moving, PartitionRef};
use crate::model::topic::RouteKind;
use crate::model::{BrokerId, Code, Result, TopicName};
use crate::plan::throttle::{Claim, Ledger, Update, is_note};
use crate::plan::throttle_lists::{ListEntry, Lists};
use crate::route::ConfigChange;
use futures::future::join_all;
use parking_lot::Mutex;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

pub const LISTS: Scope = Scope::Keys(&THROTTLED_REPLICAS);

pub type Claims = BTreeMap<PartitionRef, Claim>;

/// The throttle of one wave.
pub struct Throttle {
    /// Those that copy data. Each `from` holds its present replicas.
    moves: Vec<Move>,
    claim: Claim,
    /// The entries for these partitions that someone else had written, and that stay.
    foreign_entries: BTreeSet<(TopicName, ListEntry)>,
    /// The moves that were running under someone else's throttle.
    foreign_moves: BTreeSet<PartitionRef>,
    /// Where the cluster refuses our notes, they are kept here, and last only as long as the call.
    unwritten_notes: Option<Mutex<HashMap<BrokerId, Vec<String>>>>,
}

/// The moves that are running, and their topics' lists.
pub struct Traffic {
    moving: Vec<Moving>,
    lists: HashMap<TopicName, Lists>,
}

impl Throttle {
    pub fn partitions(&self) -> impl Iterator<Item = PartitionRef> {
        self.moves.iter().map(Move::at)
    }

    pub fn is_foreign(&self, topic: &TopicName, entry: &ListEntry) -> bool {
        self.foreign_entries.contains(&(topic.clone(), *entry))
    }

    fn topics(&self) -> Vec<Resource> {
        let names: BTreeSet<&TopicName> = self.moves.iter().map(|step| &step.topic).collect();
        names.into_iter().cloned().map(Resource::Topic).collect()
    }

    fn partitions_on(&self, broker: BrokerId) -> Vec<PartitionRef> {
        let involves = |step: &&Move| step.replicas.iter().chain(step.from.iter().flatten()).any(|id| *id == broker);
        self.moves.iter().filter(involves).map(Move::at).collect()
    }

    /// Adds the notes that the broker would not take.
    pub fn recall_notes(&self, broker: BrokerId, settings: &mut Settings) {
        let Some(notes) = &self.unwritten_notes else { return };
        for key in notes.lock().get(&broker).into_iter().flatten() {
            settings.0.insert(key.clone().into(), Entry { value: None, source: Source::Broker, inherited: None });
        }
    }

    /// Takes the notes out of a patch, if the broker would not take them.
    pub fn withhold_notes(&self, broker: BrokerId, update: &mut Update) {
        let Some(notes) = &self.unwritten_notes else { return };
        let written: Vec<String> = update
            .patch
            .iter()
            .filter(|(key, value)| is_note(key) && value.is_some())
            .map(|(key, _)| key.clone())
            .collect();
        // A release leaves the last notes here, since it may have to be tried again.
        if !written.is_empty() {
            notes.lock().insert(broker, written);
        }
        update.patch.retain(|key, _| !is_note(key));
    }
}

impl Traffic {
    pub fn is_moving(&self, at: &PartitionRef) -> bool {
        self.moving.iter().any(|moving| moving.topic == at.topic && moving.partition == at.partition)
    }

    /// The moves that this broker's rate holds back.
    pub fn throttled_on(&self, broker: BrokerId) -> BTreeSet<PartitionRef> {
        let is_throttled = |moving: &&Moving| {
            let lists = &self.lists[&moving.topic];
            // Before Kafka 2.4 nothing tells which brokers a move leaves.
            let may_involve =
                moving.replicas.contains(&broker) || moving.removing.as_ref().is_none_or(|ids| ids.contains(&broker));
            lists.of(moving.partition).any(|entry| entry.broker == broker) || (lists.has_wildcard() && may_involve)
        };
        self.moving.iter().filter(is_throttled).map(Moving::at).collect()
    }
}

impl Job<'_> {
    /// Looks at what is there, and checks that the throttle can be set. `None` for a wave that copies nothing.
    pub(super) async fn prepare_throttle(
        &self,
        wave: &[Move],
        claim: Claim,
        is_running: bool,
    ) -> Result<Option<Throttle>> {
        let moves: Vec<Move> = wave.iter().filter(|step| step.added().next().is_some()).cloned().collect();
        if moves.is_empty() {
            return Ok(None);
        }
        let mut throttle = Throttle {
            moves,
            claim,
            foreign_entries: BTreeSet::new(),
            foreign_moves: BTreeSet::new(),
            unwritten_notes: None,
        };
        let brokers = self.broker_settings(&self.throttled_brokers(&throttle).await?).await?;
        refuse_hidden_rates(&brokers)?;
        let claims = claims_in(&brokers);
        if is_running && claim.by_rebalance {
            self.leave_to_their_owners(&mut throttle.moves, &claims);
        }
        self.note_foreign_entries(&mut throttle, &claims, is_running).await?;
        match self.claim_rates(&throttle, PatchKind::DryRun).await {
            Err(error) if matches!(error.code, Code::InvalidConfig | Code::InvalidArgument | Code::PolicyViolation) => {
                throttle.unwritten_notes = Some(Mutex::default());
                self.claim_rates(&throttle, PatchKind::DryRun).await?;
                throttle.unwritten_notes = Some(Mutex::default());
                let message = "The brokers refuse the notes by which a later run knows this throttle. If this call is \
                               interrupted, clear the throttles once the moves have ended.";
                self.call.warn(Concern::ThrottleKept, None, message.to_owned());
            }
            checked => checked?,
        }
        self.add_entries(&throttle, PatchKind::DryRun).await?;
        Ok(Some(throttle))
    }

    /// A rebalance plan holds running moves that nobody chose for it, and takes over only a rebalance's throttle.
    fn leave_to_their_owners(&self, moves: &mut Vec<Move>, claims: &Claims) {
        let is_anothers = |step: &mut Move| claims.get(&step.at()).is_some_and(|claim| !claim.by_rebalance);
        if let Some(first) = moves.extract_if(.., is_anothers).min_by_key(Move::at) {
            let message = format!("Moves that no rebalance has started, such as {}, keep their throttle.", first.at());
            self.call.warn(Concern::ThrottleKept, None, message);
        }
    }

    async fn note_foreign_entries(&self, throttle: &mut Throttle, claims: &Claims, is_running: bool) -> Result<()> {
        let names: Vec<TopicName> = throttle.topics().iter().filter_map(Resource::topic).cloned().collect();
        let lists = self.throttle_lists(&names).await?;
        for step in throttle.moves.iter().filter(|step| !claims.contains_key(&step.at())) {
            let Some(lists) = lists.get(&step.topic) else { continue };
            // A run that was interrupted before its claims has left entries for a move that never started.
            if !is_running && lists.awaits_move(step.partition, step.from.as_deref().unwrap_or_default()) {
                continue;
            }
            for entry in lists.of(step.partition) {
                throttle.foreign_entries.insert((step.topic.clone(), entry));
                throttle.foreign_moves.extend(is_running.then(|| step.at()));
            }
        }
        Ok(())
    }

    /// Writes only what is missing, so it can be repeated.
    pub(super) async fn impose(&self, throttle: &Throttle) -> Result<()> {
        self.add_entries(throttle, PatchKind::Derived).await?;
        self.claim_rates(throttle, PatchKind::Derived).await
    }

    /// A write to ZooKeeper reaches the brokers a moment later, in which a move would copy at full speed. They take
    /// changes in order, so one that shows its claim has the entries too.
    pub(super) async fn await_brokers(&self, throttle: &Throttle) {
        if self.route.kind() != RouteKind::ZooKeeper {
            return;
        }
        let peers = self.peers_if_prompt().await.unwrap_or_default();
        let waits: Vec<_> =
            peers.iter().map(|(id, node)| until_claimed(*id, node, throttle.partitions_on(*id))).collect();
        self.if_prompt(join_all(waits)).await;
    }

    async fn add_entries(&self, throttle: &Throttle, kind: PatchKind) -> Result<()> {
        let judge = |topics: Vec<Resource>| async move {
            let add = |(topic, settings): (Resource, Result<Settings>)| {
                let settings = settings?;
                let moves = throttle.moves.iter().filter(|step| Some(&step.topic) == topic.topic());
                let patch = Lists::read(&settings).adding(moves);
                Ok(ConfigChange::new(topic, settings, patch))
            };
            self.try_settings(topics, LISTS).await.into_iter().map(add).collect()
        };
        self.unless_any_gone(self.patch(&throttle.topics(), kind, judge).await)
    }

    async fn claim_rates(&self, throttle: &Throttle, kind: PatchKind) -> Result<()> {
        let claim = |broker: BrokerId, ledger: Ledger, traffic: &Traffic| {
            let partitions = throttle.partitions_on(broker);
            let are_foreign = partitions.iter().any(|at| throttle.foreign_moves.contains(at));
            let update = ledger.claim(&partitions, throttle.claim, &traffic.throttled_on(broker), are_foreign);
            if update.kept && (kind != PatchKind::DryRun || self.call.is_preview) {
                let message = format!(
                    "Broker {broker} keeps a lower rate than {} bytes a second while another move depends on it.",
                    throttle.claim.rate
                );
                self.call.warn(Concern::ThrottleKept, None, message);
            }
            update
        };
        self.update_ledgers(&self.throttled_brokers(throttle).await?, kind, Some(throttle), claim).await
    }

    async fn throttled_brokers(&self, throttle: &Throttle) -> Result<Vec<BrokerId>> {
        let live = self.live_brokers().await?;
        Ok(live.into_iter().filter(|id| !throttle.partitions_on(*id).is_empty()).collect())
    }

    pub(super) async fn live_brokers(&self) -> Result<Vec<BrokerId>> {
        Ok(self.cluster().await?.brokers.iter().map(|broker| broker.id).collect())
    }

    /// Patches each broker as `change` decides from its ledger and the moves that run at that moment.
    pub(super) async fn update_ledgers(
        &self,
        brokers: &[BrokerId],
        kind: PatchKind,
        own: Option<&Throttle>,
        change: impl Fn(BrokerId, Ledger, &Traffic) -> Update,
    ) -> Result<()> {
        let change = &change;
        let judge = |brokers: Vec<Resource>| async move {
            let count = brokers.len();
            let changes = async {
                // The ledgers last, since they are what another client's patch would outdate.
                let traffic = self.try_traffic().await?;
                let ledgers = self.try_settings(brokers, Scope::Overrides).await.into_iter();
                Ok(ledgers.map(|(broker, settings)| Ok(change_of(broker, settings?, own, &traffic, change))).collect())
            };
            spread(count, changes.await)
        };
        let brokers: Vec<Resource> = brokers.iter().copied().map(Resource::Broker).collect();
        self.unless_any_gone(self.patch(&brokers, kind, judge).await)
    }

    async fn try_traffic(&self) -> Result<Traffic> {
        let moving = self.route.moving(None).await?;
        let names: BTreeSet<&TopicName> = moving.iter().map(|moving| &moving.topic).collect();
        let queries = names.iter().map(|name| SettingsQuery::topic(name, LISTS)).collect();
        let mut lists = HashMap::new();
        for (name, settings) in names.into_iter().zip(self.route.settings(queries).await) {
            let read = match settings {
                Ok(settings) => Lists::read(&settings),
                Err(error) if error.transient => return Err(error),
                Err(error) if error.code == Code::TopicNotFound => Lists::default(),
                Err(_) => Lists::everything(),
            };
            lists.insert(name.clone(), read);
        }
        Ok(Traffic { moving, lists })
    }

    /// One attempt.
    pub(super) async fn try_settings(
        &self,
        resources: Vec<Resource>,
        scope: Scope,
    ) -> Vec<(Resource, Result<Settings>)> {
        let queries = resources.iter().map(|resource| SettingsQuery { resource: resource.clone(), scope }).collect();
        resources.into_iter().zip(self.route.settings(queries).await).collect()
    }

    /// What is set on each of these brokers, but for one that has gone down.
    pub(super) async fn broker_settings(&self, brokers: &[BrokerId]) -> Result<BTreeMap<BrokerId, Settings>> {
        let queries: Vec<SettingsQuery> = brokers.iter().map(|id| SettingsQuery::own(&Resource::Broker(*id))).collect();
        let mut found = BTreeMap::new();
        for (id, settings) in
            brokers.iter().zip(self.each(&queries, Stakes::Read, |queries| self.route.settings(queries)).await)
        {
            found.extend(self.unless_gone(settings)?.map(|settings| (*id, settings)));
        }
        Ok(found)
    }

    /// The lists of these topics, but for one that has been deleted.
    pub(super) async fn throttle_lists(&self, names: &[TopicName]) -> Result<HashMap<TopicName, Lists>> {
        let mut found = HashMap::new();
        for (name, settings) in names.iter().zip(self.settings(names, LISTS).await) {
            found.extend(self.unless_gone(settings)?.map(|settings| (name.clone(), Lists::read(&settings))));
        }
        Ok(found)
    }

    pub(super) fn unless_any_gone(&self, results: Vec<Result<()>>) -> Result<()> {
        results.into_iter().try_for_each(|result| self.unless_gone(result).map(drop))
    }

    /// A topic that has been deleted needs no throttle, and a broker that has gone down must not fail a move.
    fn unless_gone<T>(&self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if error.fault == Some(Fault::Down) => {
                let message = format!("{error} Its throttle rate stays as it is; call clearThrottles once it is back.");
                self.call.warn(Concern::BrokersUnreachable, None, message);
                Ok(None)
            }
            Err(error) if error.code == Code::TopicNotFound => Ok(None),
            result => result.map(Some),
        }
    }
}

pub fn claims_in(brokers: &BTreeMap<BrokerId, Settings>) -> Claims {
    brokers.values().flat_map(|settings| Ledger::read(settings).into_claims()).collect()
}

fn refuse_hidden_rates(brokers: &BTreeMap<BrokerId, Settings>) -> Result<()> {
    if let Some((id, _)) = brokers.iter().find(|(_, settings)| Ledger::read(settings).has_hidden_rate()) {
        bail!(
            Unsupported,
            "Broker {id} has a throttle rate whose value it hides, so that could not be put back. Use the ZooKeeper \
             route, or clear the throttles first."
        );
    }
    Ok(())
}

/// Gives up on a broker that cannot show its config, as none can before Kafka 1.1.
async fn until_claimed(id: BrokerId, node: &Arc<Node>, partitions: Vec<PartitionRef>) {
    let Some(partition) = partitions.first() else { return };
    while let Ok(settings) = only(node.settings(vec![SettingsQuery::own(&Resource::Broker(id))]).await)
        && !Ledger::read(&settings).into_claims().contains_key(partition)
    {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

fn change_of(
    resource: Resource,
    mut settings: Settings,
    own: Option<&Throttle>,
    traffic: &Traffic,
    change: &impl Fn(BrokerId, Ledger, &Traffic) -> Update,
) -> ConfigChange {
    let Resource::Broker(broker) = resource else { return ConfigChange::new(resource, settings, Default::default()) };
    own.inspect(|own| own.recall_notes(broker, &mut settings));
    let mut update = change(broker, Ledger::read(&settings), traffic);
    own.inspect(|own| own.withhold_notes(broker, &mut update));
    ConfigChange::new(resource, settings, update.patch)
}
