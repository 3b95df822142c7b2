//! Setting a throttle.

use super::ledgers::{self, Claims, Traffic};
use super::lists;
use super::wave::{Throttle, UnwrittenNotes};
use crate::bail;
use crate::brokers::Broker;
use crate::engine::{Context, WarningCode, optional};
use crate::model::attempt::single;
use crate::model::config::Settings;
use crate::model::moves::{Move, PartitionRef};
use crate::model::{BrokerId, Code, Result};
use crate::ops::replicas::check::topics_of;
use crate::plan::throttle::{Claim, Ledger, Update};
use futures::future::join_all;
use std::collections::BTreeMap;
use std::time::Duration;

/// Looks at what is there, and checks that the throttle can be set. `None` for a wave that copies nothing.
pub async fn prepare(context: &Context, wave: &[Move], claim: Claim, is_running: bool) -> Result<Option<Throttle>> {
    let moves: Vec<Move> = wave.iter().filter(|step| step.added().next().is_some()).cloned().collect();
    if moves.is_empty() {
        return Ok(None);
    }
    let mut throttle = Throttle::new(moves, claim);
    let brokers = ledgers::settings_of(context, throttled_brokers(context, &throttle).await?).await?;
    refuse_hidden_rates(&brokers)?;
    let claims = ledgers::claims_in(brokers.values());
    if is_running && claim.by_rebalance {
        leave_to_their_owners(context, &mut throttle.moves, &claims);
    }
    note_foreign_entries(context, &mut throttle, &claims, is_running).await?;

    let rehearsal = context.rehearsal();
    match claim_rates(&rehearsal, &throttle).await {
        Err(error) if matches!(error.code, Code::InvalidConfig | Code::InvalidArgument | Code::PolicyViolation) => {
            do_without_notes(&rehearsal, &mut throttle).await?;
        }
        checked => checked?,
    }
    lists::add_entries(&rehearsal, &throttle.moves).await?;
    Ok(Some(throttle))
}

/// Writes only what is missing, so it can be repeated.
pub async fn impose(context: &Context, throttle: &Throttle) -> Result<()> {
    lists::add_entries(context, &throttle.moves).await?;
    claim_rates(context, throttle).await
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
        if let Some(partition) = throttle.partitions_on(*id).into_iter().next() {
            waits.push(until_claimed(*id, &**broker, partition));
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
async fn do_without_notes(rehearsal: &Context, throttle: &mut Throttle) -> Result<()> {
    throttle.unwritten_notes = Some(UnwrittenNotes::default());
    claim_rates(rehearsal, throttle).await?;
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

async fn note_foreign_entries(
    context: &Context,
    throttle: &mut Throttle,
    claims: &Claims,
    is_running: bool,
) -> Result<()> {
    let lists = ledgers::lists_of(context, topics_of(&throttle.moves)).await?;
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

async fn claim_rates(context: &Context, throttle: &Throttle) -> Result<()> {
    let brokers = throttled_brokers(context, throttle).await?;
    ledgers::update(context, brokers, Some(throttle), &|id, ledger, traffic| {
        claim_on(context, throttle, id, ledger, traffic)
    })
    .await
}

fn claim_on(context: &Context, throttle: &Throttle, broker: BrokerId, ledger: Ledger, traffic: &Traffic) -> Update {
    let partitions = throttle.partitions_on(broker);
    let are_foreign = partitions.iter().any(|at| throttle.foreign_moves.contains(at));
    let update = ledger.claim(&partitions, throttle.claim, &traffic.throttled_on(broker), are_foreign);
    if update.kept && !context.is_rehearsal() {
        let rate = throttle.claim.rate;
        let message =
            format!("Broker {broker} keeps a lower rate than {rate} bytes a second while another move depends on it.");
        context.warn(WarningCode::ThrottleKept, None, message);
    }
    update
}

async fn throttled_brokers(context: &Context, throttle: &Throttle) -> Result<Vec<BrokerId>> {
    let mut brokers = ledgers::live_brokers(context).await?;
    brokers.retain(|id| !throttle.partitions_on(*id).is_empty());
    Ok(brokers)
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
