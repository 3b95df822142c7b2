//! Keeps a change from stopping `acks=all` writes, or warns that it does.
//!
//! Each check first asks what is known already. Only a change that looks harmful costs further requests.

use crate::engine::{Answer, Context, WarningCode, optional};
use crate::error;
use crate::model::attempt::single;
use crate::model::config::{Entry, MIN_ISR, Scope, Settings, SettingsQuery, Source};
use crate::model::error::counted;
use crate::model::moves::Move;
use crate::model::topic::{Partition, Topic};
use crate::model::{Attempt, Code, Result, TopicName};
use crate::ops::lookup::settings;
use crate::plan::Actual;
use crate::plan::min_isr::{MinIsrRule, Replication};
use futures::future::join_all;
use std::collections::{BTreeMap, BTreeSet};

const SCOPE: Scope = Scope::Keys(&[MIN_ISR]);

/// Each topic's `min.insync.replicas`. Where that cannot be found out it is taken as 1, with a warning.
pub async fn in_force(context: &Context, names: Vec<TopicName>) -> Result<BTreeMap<TopicName, usize>> {
    let (mut minimums, mut inheriting) = (BTreeMap::new(), Vec::new());
    for Answer { item: name, result } in settings::of_each(context, names, SCOPE).await {
        let minimum = match result {
            Err(error) if error.code == Code::TopicNotFound => Some(1),
            read => settings::unless_unreadable(context, &name, read)?.and_then(|settings| settings.min_isr()),
        };
        match minimum {
            Some(minimum) => minimums.extend([(name, minimum)]),
            None => inheriting.push(name),
        }
    }
    // ZooKeeper holds only overrides. The topics without one all inherit the same value, which a broker can tell.
    if let Some(first) = inheriting.first() {
        let minimum = inherited_or_warn(context, first).await.unwrap_or(1);
        minimums.extend(inheriting.into_iter().map(|name| (name, minimum)));
    }
    Ok(minimums)
}

/// What the topic has without an override of its own, if a broker tells.
pub async fn inherited(context: &Context, name: &TopicName) -> Option<usize> {
    inherited_in(&ask_for_inherited(context, name).await?.ok()?)
}

pub async fn inherited_or_warn(context: &Context, name: &TopicName) -> Option<usize> {
    let answer = ask_for_inherited(context, name).await;
    if let Some(Ok(settings)) = &answer
        && let Some(minimum) = inherited_in(settings)
    {
        return Some(minimum);
    }
    let summary = format!("The brokers' {MIN_ISR} cannot be read, and is taken as 1.");
    match answer {
        Some(Err(refusal)) if refusal.has_code(Code::NotAuthorized) => {
            context.warn_with_first_cause(WarningCode::CheckSkipped, &summary, refusal);
        }
        _ => context.warn(WarningCode::CheckSkipped, None, summary),
    }
    None
}

async fn ask_for_inherited(context: &Context, name: &TopicName) -> Option<Attempt<Settings>> {
    let query = &SettingsQuery::topic(name, Scope::Inherited);
    optional::answer_of_any_broker(context, |broker| async move { single(broker.settings(vec![query.clone()]).await) })
        .await
}

fn inherited_in(settings: &Settings) -> Option<usize> {
    let Entry { value, source, inherited } = settings.0.get(MIN_ISR)?;
    let value = if *source == Source::Topic { inherited } else { value };
    value.as_ref()?.trim().parse().ok()
}

/// Refuses to raise the minimum to `to`, or to the default, if writes would stop. `factor_by_then` is the replication
/// factor that the caller will have reached before it writes the key.
pub async fn check_raise(
    context: &Context,
    actual: &Actual,
    to: Option<&str>,
    factor_by_then: Option<usize>,
) -> Result<()> {
    // Such a server has no minimum that could stop writes.
    if actual.settings.omits(MIN_ISR) {
        return Ok(());
    }
    let topic = &actual.topic;
    let default = actual.settings.0.get(MIN_ISR).and_then(|entry| entry.inherited.as_deref());
    let Some(minimum) = value_after(context, &topic.name, to.or(default)).await else { return Ok(()) };
    let Some(cause) = why_writes_stop(context, topic, minimum, factor_by_then).await else { return Ok(()) };
    let in_force = match actual.settings.min_isr() {
        Some(in_force) => in_force,
        None => inherited(context, &topic.name).await.unwrap_or(1),
    };
    if minimum <= in_force {
        return Ok(());
    }
    let advice = "Raise the replication factor first, or wait until the replicas are in sync.";
    Err(error!(UnsafeChange, "{cause} {advice}").topic(&topic.name))
}

/// For a caller who has set the minimum on purpose.
pub async fn warn_if_value_stops_writes(context: &Context, topic: &Topic, to: Option<&str>) {
    if let Some(minimum) = value_after(context, &topic.name, to).await
        && let Some(cause) = why_writes_stop(context, topic, minimum, None).await
    {
        context.warn(WarningCode::TooFewInSync, Some(&topic.name), cause);
    }
}

/// For a topic that has just been created or grown.
pub async fn warn_if_too_few_in_sync(context: &Context, topic: &Topic, settings: &Settings) {
    let Some(minimum) = settings.min_isr() else { return };
    let first_short = |rule| {
        let mut partitions = topic.partitions.iter();
        partitions.find(|Partition { replicas, isr, .. }| {
            !Replication { replicas: replicas.len(), in_sync: isr.len() }.takes_writes(minimum, rule)
        })
    };
    // The capped rule allows whatever the literal one does, so the brokers are asked for theirs only if it matters.
    if first_short(MinIsrRule::Literal).is_some()
        && let Some(Partition { id, isr, .. }) =
            first_short(rule_of_cluster(context).await.unwrap_or(MinIsrRule::Literal))
    {
        let (name, in_sync) = (&topic.name, counted(isr.len(), "replica"));
        let message = format!("{name}-{id} has {in_sync} in sync and {MIN_ISR}={minimum}, so acks=all may be refused.");
        context.warn(WarningCode::TooFewInSync, Some(name), message);
    }
}

/// A move stops writes if it ends below the minimum, or, where the minimum is capped, by adding replicas that count
/// before they are in sync. The first is what the caller asked for, and there is no way round the second.
pub async fn warn_if_moves_stop_writes(
    context: &Context,
    topics: &BTreeMap<TopicName, Topic>,
    moves: &[Move],
) -> Result<()> {
    let minimums = readable_minimums(context, topics.keys().cloned().collect()).await?;
    let mut rules = Vec::new();
    let mut warned = BTreeSet::new();
    for step in moves {
        let partition = topics.get(&step.topic).and_then(|topic| topic.partition(step.partition));
        let (Some(&minimum), Some(partition)) = (minimums.get(&step.topic), partition) else { continue };
        let is_safe_anywhere = partition.in_sync().count().min(step.replicas.len()) >= minimum;
        if is_safe_anywhere || warned.contains(&step.topic) {
            continue;
        }
        // Each rule has moves that are harmful under it alone, so both count where no broker says which it follows.
        if rules.is_empty() {
            rules =
                rule_of_cluster(context).await.map_or(vec![MinIsrRule::Literal, MinIsrRule::Capped], |rule| vec![rule]);
        }
        if let Some(when) = rules.iter().find_map(|rule| when_move_stops_writes(step, partition, minimum, *rule)) {
            let at = step.at();
            let message =
                format!("With {MIN_ISR}={minimum}, {at} refuses acks=all writes {when}. Lower that first to avoid it.");
            context.warn(WarningCode::TooFewInSync, Some(&step.topic), message);
            warned.insert(&step.topic);
        }
    }
    Ok(())
}

/// `None` too for a partition that refuses writes already.
fn when_move_stops_writes(
    step: &Move,
    partition: &Partition,
    minimum: usize,
    rule: MinIsrRule,
) -> Option<&'static str> {
    let now = Replication::of(partition);
    let added = step.replicas.iter().filter(|id| !partition.replicas.contains(id)).count();
    if !now.takes_writes(minimum, rule) {
        None
    } else if !Replication::whole(step.replicas.len()).takes_writes(minimum, rule) {
        Some("once it has moved")
    } else if !(Replication { replicas: now.replicas + added, ..now }).takes_writes(minimum, rule) {
        Some("until its new replicas have caught up")
    } else {
        None
    }
}

/// Unlike [`in_force`] it leaves out what cannot be found out, since a move needs no permission to read configs.
async fn readable_minimums(context: &Context, names: Vec<TopicName>) -> Result<BTreeMap<TopicName, usize>> {
    let (mut minimums, mut inheriting) = (BTreeMap::new(), Vec::new());
    for read in settings::of_each_readable(context, names, SCOPE).await {
        let (name, settings) = read?;
        match settings.min_isr() {
            Some(minimum) => minimums.extend([(name, minimum)]),
            None => inheriting.push(name),
        }
    }
    if let Some(first) = inheriting.first()
        && let Some(minimum) = inherited(context, first).await
    {
        minimums.extend(inheriting.into_iter().map(|name| (name, minimum)));
    }
    Ok(minimums)
}

/// `None` for a value that Kafka will refuse anyway, and, with a warning, for a default that cannot be read.
async fn value_after(context: &Context, name: &TopicName, to: Option<&str>) -> Option<usize> {
    match to {
        Some(to) => to.trim().parse().ok(),
        None => inherited_or_warn(context, name).await,
    }
}

async fn why_writes_stop(
    context: &Context,
    topic: &Topic,
    minimum: usize,
    factor_by_then: Option<usize>,
) -> Option<String> {
    // A minimum of 1 asks only for a leader. And the capped rule allows whatever the literal one does.
    if minimum <= 1 || first_stopped(topic, minimum, factor_by_then, MinIsrRule::Literal).is_none() {
        return None;
    }
    let (id, state) =
        first_stopped(topic, minimum, factor_by_then, rule_of_cluster(context).await.unwrap_or(MinIsrRule::Literal))?;
    Some(format!(
        "With {MIN_ISR}={minimum}, {}-{id} refuses acks=all writes: it would have {} of {} in sync.",
        topic.name,
        state.in_sync,
        counted(state.replicas, "replica")
    ))
}

/// The first partition that would refuse writes, now or at the end of its move, and its replicas at that time.
fn first_stopped(
    topic: &Topic,
    minimum: usize,
    factor_by_then: Option<usize>,
    rule: MinIsrRule,
) -> Option<(i32, Replication)> {
    for partition in &topic.partitions {
        // A partition that has the factor already is not moved, and stays as much behind as it is.
        let resized = factor_by_then.filter(|factor| *factor != partition.factor());
        let at_first = resized.map_or(Replication::of(partition), Replication::whole);
        let is_moving = resized.is_none() && partition.moving.is_some();
        let after_move = is_moving.then(|| Replication::whole(partition.target().len()));
        if let Some(state) =
            [Some(at_first), after_move].into_iter().flatten().find(|state| !state.takes_writes(minimum, rule))
        {
            return Some((partition.id, state));
        }
    }
    None
}

/// Literal unless every broker that answers is recent enough. `None` if none answers.
async fn rule_of_cluster(context: &Context) -> Option<MinIsrRule> {
    let brokers = optional::brokers(context).await.unwrap_or_default();
    let mut asking = Vec::new();
    for broker in brokers.values().filter(|broker| broker.silent_for() < optional::TIMEOUT) {
        asking.push(optional::if_prompt(context, broker.caps_min_isr()));
    }
    let answers: Vec<bool> = join_all(asking).await.into_iter().flatten().flatten().collect();
    let rule = if answers.contains(&false) { MinIsrRule::Literal } else { MinIsrRule::Capped };
    (!answers.is_empty()).then_some(rule)
}
