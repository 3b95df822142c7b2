//! Changing replication factors: the moves of all the topics are planned together, and run as one reassignment.

use super::check::{Topics, by_name};
use super::reassign::{MoveOptions, check_and_move};
use super::record::MoveRecord;
use super::waves::MoveSettings;
use crate::engine::Context;
use crate::error;
use crate::model::config::MIN_ISR;
use crate::model::disk::Disks;
use crate::model::error::{Fault, counted};
use crate::model::moves::Move;
use crate::model::selector::Selector;
use crate::model::spec::RackMode;
use crate::model::topic::{Partition, Topic};
use crate::model::{Code, Error, Result, TopicName};
use crate::ops::configs::min_isr;
use crate::ops::lookup::{disks, moves, topics};
use crate::ops::topics::describe::describe_plain;
use crate::placement::room::{Outlook, Rooms};
use crate::placement::{Brokers, ClusterModel};
use std::collections::BTreeSet;

/// How often the moves are planned afresh, when the cluster changes under them.
const MOST_PLANS: usize = 5;

pub struct FactorChange {
    /// As it was when the change was decided on.
    pub topic: Topic,
    pub factor: usize,
    /// The `min.insync.replicas` to go by, in place of the one in force.
    pub min_isr: Option<usize>,
}

/// The partitions of one topic that need a new move.
struct Resize<'a> {
    change: &'a FactorChange,
    partitions: Vec<&'a Partition>,
}

pub async fn set_factor(context: &Context, name: &TopicName, factor: usize, options: &MoveOptions) -> Result<Topic> {
    let mut before = moves::topics_with_moves(context, &Selector::Names(vec![name.clone()])).await?;
    let change = FactorChange { topic: before.pop().ok_or_else(|| Error::not_found(name))?, factor, min_isr: None };
    let moves = change_factors(context, &[change], options.settings(), &mut MoveRecord::default()).await?;
    let mut topic = describe_plain(context, name).await?;
    if context.is_dry_run() {
        for step in moves {
            if let Some(partition) = topic.partitions.get_mut(step.partition as usize) {
                partition.replicas = step.replicas;
            }
        }
        topic.replication_factor = factor;
    }
    Ok(topic)
}

/// Returns the moves. They are planned again if another client starts its own for the same factor, or a replica that
/// was to stay falls behind. An error about one topic names it, and stops them all.
pub async fn change_factors(
    context: &Context,
    changes: &[FactorChange],
    settings: MoveSettings,
    record: &mut MoveRecord,
) -> Result<Vec<Move>> {
    let mut moves = plan_moves(context, changes).await?;
    let planned_on: Vec<&Topic> = changes.iter().map(|change| &change.topic).collect();
    let mut plans = 1;
    loop {
        let Err(error) = check_and_move(context, moves.clone(), &planned_on, settings, record).await else {
            return Ok(moves);
        };
        let may_have_changed =
            matches!(error.code, Code::StalePlan | Code::ReassignmentInProgress | Code::InvalidAssignment);
        if !may_have_changed || plans == MOST_PLANS {
            return Err(error);
        }
        let next = plan_moves(context, changes).await?;
        // Someone who cancels a move does not want it started again.
        let was_cancelled = error.code == Code::StalePlan && error.fault != Some(Fault::Overtaken);
        if next == moves || (was_cancelled && next.iter().any(|step| record.has_begun(&step.topic))) {
            return Err(error);
        }
        moves = next;
        plans += 1;
    }
}

/// The moves to the factors, those that an earlier run has started included. It reads the cluster once for them all.
async fn plan_moves(context: &Context, changes: &[FactorChange]) -> Result<Vec<Move>> {
    let cluster = context.cluster().await?;
    let names: BTreeSet<TopicName> = changes.iter().map(|change| change.topic.name.clone()).collect();
    let topics = by_name(moves::topics_with_moves(context, &Selector::Names(Vec::from_iter(names))).await?);
    let (mut moves, mut resizes) = (Vec::new(), Vec::new());
    for change in changes {
        let partitions = sort_partitions(change, &topics, &mut moves)?;
        if !partitions.is_empty() {
            resizes.push(Resize { change, partitions });
        }
    }
    if resizes.is_empty() {
        return Ok(moves);
    }
    check_lower_factors(context, &resizes).await?;

    let layouts = context.read(|| topics::try_layouts(context)).await?;
    let mut disks = Disks::default();
    if resizes.iter().any(Resize::adds_replicas) {
        disks = disks::if_prompt(context, &cluster).await?.disks;
    }
    let running =
        if disks.show_free_space() { moves::list(context, &Selector::everything()).await? } else { Vec::new() };
    // Each topic adds to the model, so that the next one's new replicas go elsewhere.
    let mut model = ClusterModel::new(Brokers::live(&cluster, RackMode::Safe)?, &layouts)
        .with_rooms(&Rooms::of(&disks, &running), Outlook::Hopeful);
    for Resize { change, partitions } in resizes {
        let name = &change.topic.name;
        let with_size = |partition: &&Partition| Partition {
            size_bytes: Some(disks.size_of(name, partition)),
            ..Partition::clone(partition)
        };
        let sized: Vec<Partition> = partitions.iter().map(with_size).collect();
        let targets = model.resize(&sized, change.factor).map_err(|error| error.topic(name))?;
        for (partition, replicas) in partitions.into_iter().zip(targets) {
            let from = Some(partition.replicas.clone());
            moves.push(Move { topic: name.clone(), partition: partition.id, replicas, from });
        }
    }
    Ok(moves)
}

/// Returns the partitions that need a new move, and adds to `running` those that are on their way to the factor.
fn sort_partitions<'t>(
    change: &FactorChange,
    topics: &'t Topics,
    running: &mut Vec<Move>,
) -> Result<Vec<&'t Partition>> {
    let name = &change.topic.name;
    let topic = topics.get(name).ok_or_else(|| Error::not_found(name))?;
    change.topic.expect_same(topic)?;
    let mut due = Vec::new();
    for partition in &topic.partitions {
        let is_moving = partition.moving.is_some();
        if is_moving && partition.target().len() != change.factor {
            let id = partition.id;
            return Err(error!(
                ReassignmentInProgress,
                "{name}-{id} is being moved. Wait for that move, or cancel it."
            )
            .topic(name));
        }
        // A move that only changes the brokers of a partition that has the factor is someone else's.
        if partition.factor() == change.factor {
            continue;
        }
        if is_moving {
            running.push(partition.running_move(name));
        } else {
            check_unchanged(&change.topic, partition)?;
            due.push(partition);
        }
    }
    Ok(due)
}

/// Refuses a partition to which someone else has given a third factor since `before`.
fn check_unchanged(before: &Topic, partition: &Partition) -> Result<()> {
    let (name, count) = (&before.name, partition.replicas.len());
    if before.partition(partition.id).is_none_or(|old| old.factor() == count || old.target().len() == count) {
        return Ok(());
    }
    let replicas = counted(count, "replica");
    let error = error!(StalePlan, "Another client has just given {name}-{} {replicas}. Plan again.", partition.id);
    Err(error.topic(name).fault(Fault::Overtaken))
}

async fn check_lower_factors(context: &Context, resizes: &[Resize<'_>]) -> Result<()> {
    let lowering: Vec<&FactorChange> =
        resizes.iter().filter(|resize| resize.drops_replicas()).map(|resize| resize.change).collect();
    let unknown = lowering.iter().filter(|change| change.min_isr.is_none()).map(|change| change.topic.name.clone());
    let in_force = min_isr::in_force(context, Vec::from_iter(unknown)).await?;
    for FactorChange { topic: Topic { name, .. }, factor, min_isr } in lowering {
        let minimum = min_isr.or(in_force.get(name).copied()).unwrap_or(1);
        if *factor < minimum {
            let message = format!(
                "Topic '{name}' has {MIN_ISR}={minimum}, so with {} acks=all would fail. Lower that first.",
                counted(*factor, "replica")
            );
            return Err(Error::new(Code::InvalidReplicationFactor, message).topic(name));
        }
    }
    Ok(())
}

impl Resize<'_> {
    fn adds_replicas(&self) -> bool {
        self.partitions.iter().any(|partition| partition.replicas.len() < self.change.factor)
    }

    fn drops_replicas(&self) -> bool {
        self.partitions.iter().any(|partition| partition.replicas.len() > self.change.factor)
    }
}
