//! Setting a throttle.

use super::ledgers::{self, Claims, Traffic};
use super::lists;
use super::wave::{Throttle, UnwrittenNotes};
use crate::bail;
use crate::brokers::Broker;
use crate::engine::{Context, WarningCode, optional};
use crate::model::attempt::single;
use crate::model::config::{Patch, Settings};
use crate::model::moves::{Move, PartitionRef};
use crate::model::{BrokerId, Code, Result};
use crate::ops::replicas::check::{Topics, topics_of};
use crate::plan::throttle::{Claim, Ledger, Update};
use crate::plan::throttle_lists::ListEntry;
use futures::future::join_all;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// Whether a wave's moves are running, as far as the call knows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    BeforeStart,
    Running,
}

/// Looks at what is there, and checks that the throttle can be set. `None` for a wave that copies nothing.
pub async fn prepare(
    context: &Context,
    wave: &[Move],
    checked: &Topics,
    claim: Claim,
    stage: Stage,
) -> Result<Option<Throttle>> {
    let moves: Vec<Move> = wave.iter().filter(|step| step.copies()).cloned().collect();
    if moves.is_empty() {
        return Ok(None);
    }
    let is_running = stage == Stage::Running;
    let mut throttle = Throttle::new(moves, checked, claim, is_running);
    let brokers = ledgers::settings_of(context, throttled_brokers(context, &throttle).await?).await?;
    refuse_hidden_rates(&brokers)?;
    let claims = ledgers::claims_in(brokers.values());
    if is_running && claim.by_rebalance {
        leave_to_their_owners(context, &mut throttle.moves, &claims);
    }
    note_owners(context, &mut throttle, &claims, is_running).await?;
    if is_running {
        let ledgers = brokers.iter().map(|(id, settings)| (*id, Ledger::read(settings))).collect();
        let inherited = throttle.moves.iter().filter(|step| throttle.inherited.contains(&step.at()));
        throttle.note_foreign(inherited.filter(|step| lacks_claim_on_a_new_broker(step, &ledgers)));
    }

    // The rehearsal also adds to `foreign_moves` from every broker's notes, so the first real patch knows them all.
    rehearse(context, &mut throttle, stage).await?;
    Ok(Some(throttle))
}

/// Sets the rate of running moves, also where that raises someone else's. Moves that are not among them keep theirs.
pub async fn take_over(context: &Context, moves: Vec<Move>, topics: &Topics, rate: i64) -> Result<()> {
    let mut throttle = Throttle::new(moves, topics, Claim { rate, by_rebalance: false }, true);
    let brokers = ledgers::settings_of(context, throttled_brokers(context, &throttle).await?).await?;
    refuse_hidden_rates(&brokers)?;
    let (claims, lists) =
        (ledgers::claims_in(brokers.values()), ledgers::lists_of(context, topics_of(&throttle.moves)).await?);
    throttle.taken_over = Some(
        throttle.partitions().into_iter().filter(|at| ledgers::may_belong_to_rebalance(at, &claims, &lists)).collect(),
    );
    rehearse(context, &mut throttle, Stage::Running).await?;
    impose(context, &throttle, Stage::Running).await
}

async fn rehearse(context: &Context, throttle: &mut Throttle, stage: Stage) -> Result<()> {
    let rehearsal = context.rehearsal();
    match claim_rates(&rehearsal, throttle, stage).await {
        Err(error) if matches!(error.code, Code::InvalidConfig | Code::InvalidArgument | Code::PolicyViolation) => {
            do_without_notes(&rehearsal, throttle, stage).await?;
        }
        checked => checked?,
    }
    lists::add_entries(&rehearsal, throttle).await
}

/// Writes only what is missing, so it can be repeated.
pub async fn impose(context: &Context, throttle: &Throttle, stage: Stage) -> Result<()> {
    lists::add_entries(context, throttle).await?;
    claim_rates(context, throttle, stage).await
}

/// A write to ZooKeeper reaches the brokers a moment later, in which a move would copy at full speed. They take changes
/// in order, so one that shows its claim has the entries too. On other routes the patch itself has waited for them.
pub async fn await_brokers(context: &Context, throttle: &Throttle) -> Result<()> {
    if !context.capabilities().await?.reads_source {
        return Ok(());
    }
    let brokers = optional::brokers(context).await.unwrap_or_default();
    let mut waits = Vec::new();
    for (id, broker) in &brokers {
        if let Some(step) = throttle.moves_on(*id).next() {
            waits.push(until_claimed(*id, &**broker, step.at()));
        }
    }
    optional::if_prompt(context, join_all(waits)).await;
    Ok(())
}

/// Gives up on a broker that cannot show its config, as none can before Kafka 1.1.
async fn until_claimed(id: BrokerId, broker: &dyn Broker, partition: PartitionRef) {
    while let Ok(settings) = single(broker.settings(vec![ledgers::query_of(id)]).await)
        && !Ledger::read(&settings).into_claims().contains_key(&partition)
    {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// For a cluster whose policy refuses keys that it does not know.
async fn do_without_notes(rehearsal: &Context, throttle: &mut Throttle, stage: Stage) -> Result<()> {
    throttle.unwritten_notes = Some(UnwrittenNotes::default());
    claim_rates(rehearsal, throttle, stage).await?;
    // The rehearsal has noted claims that it has not made.
    throttle.unwritten_notes = Some(UnwrittenNotes::default());
    let message = "The brokers refuse the notes by which a later run knows this throttle. If this call is interrupted, \
                   clear the throttles once the moves have ended.";
    rehearsal.warn(WarningCode::ThrottleKept, None, message);
    Ok(())
}

/// A rebalance plan holds running moves that nobody chose for it, and takes over only a rebalance's throttle.
fn leave_to_their_owners(context: &Context, moves: &mut Vec<Move>, claims: &Claims) {
    let others = moves.extract_if(.., |step| claims.get(&step.at()).is_some_and(|claim| !claim.by_rebalance));
    if let Some(first) = others.map(|step| step.at()).min() {
        let message = format!("Moves that no rebalance has started, such as {first}, keep their throttle.");
        context.warn(WarningCode::ThrottleKept, None, message);
    }
}

/// Works out whose the entries are that these partitions have already.
async fn note_owners(context: &Context, throttle: &mut Throttle, claims: &Claims, is_running: bool) -> Result<()> {
    let lists = ledgers::lists_of(context, topics_of(&throttle.moves)).await?;
    for step in &throttle.moves {
        let Some(lists) = lists.get(&step.topic) else { continue };
        if claims.contains_key(&step.at()) {
            throttle.inherited.insert(step.at());
            continue;
        }
        throttle.note_if_foreign(step, lists);
        // A run of this very move that was interrupted before its claims has left exactly its entries.
        let listed: BTreeSet<ListEntry> = lists.of(step.partition).collect();
        let needed: BTreeSet<ListEntry> = ListEntry::needed_by(step).collect();
        if !is_running && listed.is_subset(&needed) && needed.iter().all(|entry| lists.covers(entry)) {
            throttle.note_own_entries(&step.topic, listed);
        }
    }
    Ok(())
}

/// A running move of ours has a claim on every broker that it adds. If one is missing, the other brokers' claims may be
/// left from a move that never ran, and this move be someone else's. It may also be ours and half throttled, but in
/// doubt the lower rate stays.
fn lacks_claim_on_a_new_broker(step: &Move, ledgers: &BTreeMap<BrokerId, Ledger>) -> bool {
    let mut new_brokers = step.added().filter_map(|id| ledgers.get(&id));
    new_brokers.any(|ledger| ledger.claim_on(&step.at()).is_none())
}

async fn claim_rates(context: &Context, throttle: &Throttle, stage: Stage) -> Result<()> {
    let brokers = throttled_brokers(context, throttle).await?;
    let claim =
        |id, ledger: Ledger, traffic: &Traffic| Claimant { context, throttle, stage }.claim(id, ledger, traffic);
    ledgers::update(context, brokers, Some(throttle), &claim).await
}

struct Claimant<'a> {
    context: &'a Context,
    throttle: &'a Throttle,
    stage: Stage,
}

impl Claimant<'_> {
    /// Someone else may have started to move one of our partitions since they were checked.
    fn claim(&self, broker: BrokerId, ledger: Ledger, traffic: &Traffic) -> Update {
        let Throttle { claim, foreign_moves, taken_over, .. } = self.throttle;
        let running = traffic.throttled_on(broker);
        let mut foreign_moves = foreign_moves.lock();
        let mut partitions = Vec::new();
        for step in self.throttle.moves_on(broker) {
            let (at, earlier) = (step.at(), ledger.claim_on(&step.at()));
            let is_anothers_claim = claim.by_rebalance && earlier.is_some_and(|earlier| !earlier.by_rebalance);
            if traffic.is_moving_elsewhere(step) || (traffic.is_moving(&at) && is_anothers_claim) {
                continue;
            }
            let has_overtaken_us = self.stage == Stage::BeforeStart && running.contains(&at) && earlier.is_none();
            let was_found_foreign = ledger.is_foreign(&at) && traffic.is_moving(&at);
            // What one broker shows holds for the others too, also where a race has lost the note.
            if has_overtaken_us || was_found_foreign {
                foreign_moves.insert(at.clone());
            }
            partitions.push(at);
        }
        if partitions.is_empty() {
            return Update { patch: Patch::new(), kept: false };
        }
        let update = match taken_over {
            Some(rebalancing) => ledger.take_over(&partitions, claim.rate, &running, rebalancing),
            None => ledger.claim(&partitions, *claim, &running, &foreign_moves),
        };
        if update.kept && !self.context.is_rehearsal() {
            let rate = claim.rate;
            let message = format!(
                "Broker {broker} keeps a lower rate than {rate} bytes a second while another move depends on it."
            );
            self.context.warn(WarningCode::ThrottleKept, None, message);
        }
        update
    }
}

async fn throttled_brokers(context: &Context, throttle: &Throttle) -> Result<Vec<BrokerId>> {
    let mut brokers = ledgers::live_brokers(context).await?;
    brokers.retain(|id| throttle.moves_on(*id).next().is_some());
    Ok(brokers)
}

fn refuse_hidden_rates(brokers: &BTreeMap<BrokerId, Settings>) -> Result<()> {
    if let Some((id, _)) = brokers.iter().find(|(_, settings)| Ledger::read(settings).has_hidden_rate()) {
        bail!(
            Unsupported,
            "Broker {id} has a throttle rate whose value it hides, so that could not be put back. Clear the \
             throttles first. On Kafka 2.4 and 2.5, the ZooKeeper route sees the value."
        );
    }
    Ok(())
}
