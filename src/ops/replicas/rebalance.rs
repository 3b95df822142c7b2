//! Planning the moves that drain some brokers and even out the rest.

use super::check::topics_of;
use super::space::{self, Survey};
use super::throttle::ledgers;
use crate::engine::{Context, WarningCode, optional};
use crate::model::acl::Privilege;
use crate::model::error::named_brokers;
use crate::model::moves::{Move, Moving};
use crate::model::selector::Selector;
use crate::model::spec::RackMode;
use crate::model::topic::{Cluster, Partition, Topic};
use crate::model::{BrokerId, Error, Result, TopicName, panic};
use crate::ops::lookup::disks::{self, Reading};
use crate::ops::lookup::{moves, select};
use crate::placement::rebalance::{self, Measure, Rebalance};
use crate::placement::room::Outlook;
use crate::placement::{Broker, Brokers, ClusterModel};
use crate::{arguments, bail, error, options};
use serde::Serialize;
use std::collections::BTreeSet;
use std::panic::UnwindSafe;

/// Up to this many partitions, planning takes less time than handing it to another thread is worth.
const QUICK_PLAN_PARTITIONS: usize = 1000;

options! {
    pub struct RebalanceOptions {
        "topics" => topics: Option<Selector> = None,
        "drain" => drain: Vec<BrokerId> = Vec::new(),
        "by" => by: Measure = Measure::Count,
        "sizes" => sizes: bool = false,
    }
}

arguments! {
    Measure => |input| input.one_of(&[("count", Measure::Count), ("bytes", Measure::Bytes)]),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RebalancePlan {
    cluster_id: Option<String>,
    pub moves: Vec<PlannedMove>,
}

#[derive(Serialize)]
pub struct PlannedMove {
    #[serde(flatten)]
    step: Move,
    /// To copy, if that was asked for and is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<i64>,
}

/// The inputs of a plan, apart from the brokers' disks.
struct Planner {
    staying: Brokers,
    drain: Vec<BrokerId>,
    topics: Vec<Topic>,
    movable: BTreeSet<TopicName>,
    by: Measure,
    /// The running moves that the plan waits for.
    running: Vec<Move>,
    /// Every running move, whoever started it, since their copies take space too.
    all_running: Vec<Moving>,
}

struct Planned {
    moves: Vec<PlannedMove>,
    obstacles: Vec<String>,
}

pub async fn plan_rebalance(context: &Context, options: RebalanceOptions) -> Result<RebalancePlan> {
    let RebalanceOptions { topics: selector, drain, by, sizes } = options;
    let cluster = context.cluster().await?;
    let mut topics = moves::topics_with_moves(context, &Selector::everything()).await?;
    refuse_strangers(context, &drain, &cluster, &topics).await?;
    let all_running: Vec<Moving> = topics
        .iter()
        .flat_map(|topic| &topic.partitions)
        .filter_map(|found| found.moving.as_deref().cloned())
        .collect();
    topics.retain(|topic| !topic.marked_for_deletion);
    // A broker is only empty once Kafka's own topics have left it too.
    let usual = if drain.is_empty() { Selector::default() } else { Selector::everything() };
    let movable = movable(context, &selector.unwrap_or(usual), &topics).await?;
    let staying = staying_brokers(&cluster, &drain)?;
    let in_scope = topics.iter().filter(|topic| movable.contains(&topic.name)).collect();
    let running = unfinished_moves(context, in_scope, &drain, &cluster).await;

    let needs_sizes = sizes || by == Measure::Bytes;
    let reading = if needs_sizes {
        // A broker that is drained may be sick, and its partitions have their sizes elsewhere too.
        disks::require(context, &cluster, |id| !drain.contains(&id)).await?
    } else {
        disks::if_prompt(context, &cluster).await?
    };
    let orders_replicas = context.capabilities().await?.orders_replicas;
    reading.disks.add_sizes(&mut topics);
    if needs_sizes {
        check_sizes(context, &topics)?;
        warn_of_down_brokers(context, &cluster, &drain, &topics);
    }
    let partitions = topics.iter().map(|topic| topic.partitions.len()).sum();
    let planner = Planner { staying, drain, topics, movable, by, running, all_running };
    let Planned { mut moves, obstacles } = compute(context, partitions, move || planner.plan(reading)).await?;
    for obstacle in obstacles {
        context.warn(WarningCode::Unbalanced, None, obstacle);
    }
    moves.retain(|planned| orders_replicas || planned.step.changes_brokers());
    for planned in &mut moves {
        planned.bytes = planned.bytes.filter(|_| needs_sizes);
    }
    Ok(RebalancePlan { cluster_id: cluster.id.clone(), moves })
}

/// Every broker that stays has answered, so a partition without a size takes no space on any of those.
fn check_sizes(context: &Context, topics: &[Topic]) -> Result<()> {
    let mut partitions = topics.iter().flat_map(|topic| topic.partitions.iter().map(move |found| (&topic.name, found)));
    let Some((name, unknown)) = partitions.clone().find(|(_, partition)| partition.size().is_none()) else {
        return Ok(());
    };
    // Redpanda refuses this request by listing its directories without their logs.
    if unknown.leader.is_some() && partitions.all(|(_, partition)| partition.size().is_none()) {
        bail!(NotAuthorized, "No broker shows the size of any partition. That needs {}.", Privilege::ReadLogDirs);
    }
    let message = format!(
        "No broker shows the size of some partitions, such as {name}-{}, so the plan does not count their bytes.",
        unknown.id
    );
    context.warn(WarningCode::CheckSkipped, Some(name), message);
    Ok(())
}

fn warn_of_down_brokers(context: &Context, cluster: &Cluster, drain: &[BrokerId], topics: &[Topic]) {
    let holders = topics.iter().flat_map(|topic| &topic.partitions).flat_map(|partition| &partition.replicas);
    for id in BTreeSet::from_iter(holders.filter(|id| !cluster.is_live(**id) && !drain.contains(id))) {
        let message = format!("Broker {id} is down, so the plan leaves it out, and its partitions where they are.");
        context.warn(WarningCode::BrokersUnreachable, None, message);
    }
}

impl Planner {
    /// A plan that counts on several volumes of a broker may not fit, and is then made for the fullest alone.
    fn plan(self, reading: Reading) -> Result<Planned> {
        let survey = Survey::new(reading, self.all_running.clone(), &self.topics);
        let mut plan = self.balance(&survey, Outlook::Hopeful)?;
        if space::waves(&survey, &self.running, &plan.moves).is_err() {
            plan = self.balance(&survey, Outlook::Safe)?;
            space::waves(&survey, &self.running, &plan.moves)?;
        }
        let moves = self.running.into_iter().chain(plan.moves);
        Ok(Planned {
            moves: moves.map(|step| PlannedMove { bytes: survey.bytes_of(&step), step }).collect(),
            obstacles: plan.obstacles,
        })
    }

    /// An error is about a partition that cannot be drained, and is the same for either `outlook`.
    fn balance(&self, survey: &Survey, outlook: Outlook) -> Result<Rebalance> {
        let model = ClusterModel::new(self.staying.clone(), &self.topics).with_rooms(&survey.rooms(), outlook);
        rebalance::plan(model, &self.topics, &self.drain, |name| self.movable.contains(name), self.by)
    }
}

/// Planning a large cluster takes seconds, which the threads that serve other calls cannot spare.
async fn compute<T: Send + 'static>(
    context: &Context,
    partitions: usize,
    plan: impl FnOnce() -> Result<T> + Send + UnwindSafe + 'static,
) -> Result<T> {
    if partitions <= QUICK_PLAN_PARTITIONS {
        return plan();
    }
    let planning = tokio::task::spawn_blocking(|| panic::catch(plan));
    let joined = context.within_deadline("Planning took too long.", planning).await?;
    joined.map_err(|cause| error!(InternalError, "The planner did not finish: {cause}."))?
}

fn staying_brokers(cluster: &Cluster, drain: &[BrokerId]) -> Result<Brokers> {
    let staying = cluster.brokers.iter().filter(|broker| !drain.contains(&broker.id));
    let staying: Vec<Broker> = staying.map(|broker| Broker { id: broker.id, rack: broker.rack.clone() }).collect();
    if staying.is_empty() {
        bail!(InvalidReplicationFactor, "Draining {} would leave none. Add a broker first.", named_brokers(drain));
    }
    Brokers::new(staying, RackMode::Safe)
}

/// The running moves that a plan has to wait for: those that leave a drained broker, and those that an interrupted
/// rebalance may have started.
async fn unfinished_moves(context: &Context, topics: Vec<&Topic>, drain: &[BrokerId], cluster: &Cluster) -> Vec<Move> {
    let (mut draining, mut others) = (Vec::new(), Vec::new());
    for topic in topics {
        for partition in topic.partitions.iter().filter(|partition| partition.moving.is_some()) {
            if partition.replicas.iter().any(|id| drain.contains(id)) {
                draining.push(partition.running_move(&topic.name));
            } else if may_be_rebalancing(partition, cluster) {
                others.push(partition.running_move(&topic.name));
            }
        }
    }
    if !others.is_empty() {
        draining.extend(without_others_throttled(context, others).await);
    }
    draining
}

/// A move that someone else has throttled may take days, and is none of this plan's business.
async fn without_others_throttled(context: &Context, mut moves: Vec<Move>) -> Vec<Move> {
    let claims = ledgers::claims_if_prompt(context).await;
    let lists = ledgers::lists_of(context, topics_of(&moves)).await.unwrap_or_default();
    moves.retain(|step| ledgers::may_belong_to_rebalance(&step.at(), &claims, &lists));
    moves
}

/// A rebalance never moves to a broker that is down, and never changes a factor, which only Kafka 2.4 and later show.
fn may_be_rebalancing(partition: &Partition, cluster: &Cluster) -> bool {
    let target = partition.target();
    let shows_origin = partition.moving.as_ref().is_some_and(|moving| moving.adding.is_some());
    (target.len() == partition.factor() || !shows_origin) && target.iter().all(|id| cluster.is_live(*id))
}

async fn movable(context: &Context, selector: &Selector, topics: &[Topic]) -> Result<BTreeSet<TopicName>> {
    let admitted = topics.iter().filter(|topic| !topic.internal || selector.admits_internal(&topic.name));
    let names: Vec<TopicName> = admitted.map(|topic| topic.name.clone()).collect();
    if let Selector::Names(listed) = selector
        && let Some(missing) = listed.iter().find(|name| names.binary_search(name).is_err())
    {
        return Err(Error::not_found(missing));
    }
    Ok(select::pick(context, selector, names).await?.into_iter().collect())
}

/// A slip in the id would plan a general rebalance, and then call the wrong broker empty.
async fn refuse_strangers(context: &Context, drain: &[BrokerId], cluster: &Cluster, topics: &[Topic]) -> Result<()> {
    for id in drain {
        if cluster.is_live(*id) || holds_a_replica(*id, topics) {
            continue;
        }
        // KRaft remembers a broker that has stopped.
        let registered =
            optional::ask_any_broker(context, |broker| async move { broker.registered_brokers().await }).await;
        if !registered.is_some_and(|registered| registered.contains(id)) {
            bail!(
                InvalidArgument,
                "Broker {id} is not in the cluster and holds no replica, so there is nothing to drain. {}",
                cluster.name_live_brokers()
            );
        }
    }
    Ok(())
}

fn holds_a_replica(broker: BrokerId, topics: &[Topic]) -> bool {
    topics.iter().flat_map(|topic| &topic.partitions).any(|partition| partition.replicas.contains(&broker))
}
