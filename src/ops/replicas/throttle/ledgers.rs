//! Reading the throttles that are in place, and patching the brokers' rates and notes.

use super::wave::{Throttle, UnwrittenNotes};
use crate::engine::{Answer, Context, WarningCode, optional};
use crate::model::config::{Resource, Scope, Settings, SettingsQuery, THROTTLED_REPLICAS};
use crate::model::error::Fault;
use crate::model::moves::{Move, Moving, PartitionRef};
use crate::model::{Attempt, BrokerId, Code, Result, Setback, TopicName};
use crate::ops::configs::patch::{PatchJudge, patch_each};
use crate::ops::configs::shown::PatchKind;
use crate::ops::lookup::settings;
use crate::plan::throttle::{Claim, Ledger, Update};
use crate::plan::throttle_lists::Lists;
use crate::route::ConfigChange;
use async_trait::async_trait;
use futures::future::join_all;
use std::collections::{BTreeMap, BTreeSet};

pub(super) const LISTS: Scope = Scope::Keys(&THROTTLED_REPLICAS);

pub type Claims = BTreeMap<PartitionRef, Claim>;

/// The moves that are running, and their topics' lists.
pub(super) struct Traffic {
    moves: BTreeMap<PartitionRef, Moving>,
    lists: BTreeMap<TopicName, Lists>,
}

/// Decides a broker's patch from its ledger and the moves that run at that moment.
pub(super) type Decision<'a> = &'a (dyn Fn(BrokerId, Ledger, &Traffic) -> Update + Sync);

impl Traffic {
    async fn try_read(context: &Context) -> Attempt<Self> {
        let moves = context.route().moving(None).await?;
        let names = Vec::from_iter(moves.iter().map(|moving| moving.topic.clone()).collect::<BTreeSet<_>>());
        let read = settings::try_of_each(context, &names, LISTS).await;
        let mut lists = BTreeMap::new();
        for (name, settings) in names.into_iter().zip(read) {
            let found = match settings {
                Ok(settings) => Lists::read(&settings),
                Err(Setback::Failed(error)) if error.code == Code::TopicNotFound => Lists::default(),
                // A move whose lists we may not read could be throttled anywhere.
                Err(Setback::Failed(_)) => Lists::everything(),
                Err(setback) => return Err(setback),
            };
            lists.insert(name, found);
        }
        Ok(Self { moves: moves.into_iter().map(|moving| (moving.at(), moving)).collect(), lists })
    }

    pub fn is_moving(&self, at: &PartitionRef) -> bool {
        self.moves.contains_key(at)
    }

    /// Whether the partition is on its way to other brokers than `step` names.
    pub fn is_moving_elsewhere(&self, step: &Move) -> bool {
        self.moves.get(&step.at()).is_some_and(|moving| moving.is_elsewhere_than(step))
    }

    /// The moves that this broker's rate holds back.
    pub fn throttled_on(&self, broker: BrokerId) -> BTreeSet<PartitionRef> {
        self.moves.values().filter(|moving| self.is_throttled_on(moving, broker)).map(Moving::at).collect()
    }

    fn is_throttled_on(&self, moving: &Moving, broker: BrokerId) -> bool {
        let lists = &self.lists[&moving.topic];
        // Before Kafka 2.4 nothing tells which brokers a move leaves.
        let may_involve =
            moving.replicas.contains(&broker) || moving.removing.as_ref().is_none_or(|ids| ids.contains(&broker));
        lists.of(moving.partition).any(|entry| entry.broker == broker) || (lists.has_wildcard() && may_involve)
    }
}

pub(super) async fn live_brokers(context: &Context) -> Result<Vec<BrokerId>> {
    Ok(context.cluster().await?.brokers.iter().map(|broker| broker.id).collect())
}

/// What is set on each of these brokers, but for one that has gone down.
pub(super) async fn settings_of(context: &Context, brokers: Vec<BrokerId>) -> Result<BTreeMap<BrokerId, Settings>> {
    let attempt = |ids: Vec<BrokerId>| context.route().settings(ids.into_iter().map(query_of).collect());
    let mut found = BTreeMap::new();
    for Answer { item: id, result } in context.read_each(brokers, attempt).await {
        found.extend(unless_gone(context, result)?.map(|settings| (id, settings)));
    }
    Ok(found)
}

pub(super) fn claims_in<'a>(brokers: impl IntoIterator<Item = &'a Settings>) -> Claims {
    brokers.into_iter().flat_map(|settings| Ledger::read(settings).into_claims()).collect()
}

/// Whether a running move has a rebalance's throttle, or none at all.
pub fn may_belong_to_rebalance(at: &PartitionRef, claims: &Claims, lists: &BTreeMap<TopicName, Lists>) -> bool {
    match claims.get(at) {
        Some(claim) => claim.by_rebalance,
        None => lists.get(&at.topic).is_none_or(|lists| lists.of(at.partition).next().is_none()),
    }
}

/// Those on the brokers that answer soon.
pub async fn claims_if_prompt(context: &Context) -> Claims {
    let Some(Ok(cluster)) = optional::if_prompt(context, context.route().cluster()).await else { return Claims::new() };
    let mut asking = Vec::new();
    for broker in &cluster.brokers {
        asking.push(optional::if_prompt(context, context.route().settings(vec![query_of(broker.id)])));
    }
    let answers: Vec<Attempt<Settings>> = join_all(asking).await.into_iter().flatten().flatten().collect();
    claims_in(answers.iter().flatten())
}

/// The lists of these topics, but for one that has been deleted.
pub async fn lists_of(context: &Context, names: Vec<TopicName>) -> Result<BTreeMap<TopicName, Lists>> {
    let mut found = BTreeMap::new();
    for Answer { item: name, result } in settings::of_each(context, names, LISTS).await {
        found.extend(unless_gone(context, result)?.map(|settings| (name, Lists::read(&settings))));
    }
    Ok(found)
}

/// Patches each broker as `decide` says. `own` is the call's own throttle, if it has one.
pub(super) async fn update(
    context: &Context,
    brokers: Vec<BrokerId>,
    own: Option<&Throttle>,
    decide: Decision<'_>,
) -> Result<()> {
    let mut judge = LedgerJudge { notes: own.and_then(|own| own.unwritten_notes.as_ref()), decide };
    patch_unless_gone(context, brokers.into_iter().map(Resource::Broker).collect(), &mut judge).await
}

struct LedgerJudge<'a> {
    notes: Option<&'a UnwrittenNotes>,
    decide: Decision<'a>,
}

#[async_trait]
impl PatchJudge for LedgerJudge<'_> {
    async fn changes(&mut self, context: &Context, brokers: Vec<Resource>) -> Attempt<Vec<Attempt<ConfigChange>>> {
        // The ledgers last, since they are what another client's patch would outdate.
        let traffic = Traffic::try_read(context).await?;
        let mut changes = try_unchanged(context, brokers, Scope::Overrides).await;
        for change in changes.iter_mut().flatten() {
            let Resource::Broker(id) = change.resource else { continue };
            let mut settings = Settings::clone(&change.before);
            self.notes.inspect(|notes| notes.recall(id, &mut settings));
            change.patch = (self.decide)(id, Ledger::read(&settings), &traffic).patch;
            self.notes.inspect(|notes| notes.withhold(id, &mut change.patch));
        }
        Ok(changes)
    }
}

/// For each resource an empty patch against what it has now, for a judge to fill in.
pub(super) async fn try_unchanged(
    context: &Context,
    resources: Vec<Resource>,
    scope: Scope,
) -> Vec<Attempt<ConfigChange>> {
    let queries = resources.iter().map(|resource| SettingsQuery { resource: resource.clone(), scope }).collect();
    let read = resources.into_iter().zip(context.route().settings(queries).await);
    read.map(|(resource, settings)| Ok(ConfigChange::new(resource, settings?, Default::default()))).collect()
}

pub(super) async fn patch_unless_gone(
    context: &Context,
    resources: Vec<Resource>,
    judge: &mut dyn PatchJudge,
) -> Result<()> {
    for result in patch_each(context, resources, PatchKind::Derived, judge).await.into_results() {
        unless_gone(context, result)?;
    }
    Ok(())
}

/// A topic that has been deleted needs no throttle, and a broker that has gone down must not fail a move.
fn unless_gone<T>(context: &Context, result: Result<T>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.fault == Some(Fault::Down) => {
            let message = format!("{error} Its throttle rate stays as it is; call clearThrottles once it is back.");
            context.warn(WarningCode::BrokersUnreachable, None, message);
            Ok(None)
        }
        Err(error) if error.code == Code::TopicNotFound => Ok(None),
        Err(error) => Err(error),
    }
}

pub(super) fn query_of(broker: BrokerId) -> SettingsQuery {
    SettingsQuery::own(&Resource::Broker(broker))
}
