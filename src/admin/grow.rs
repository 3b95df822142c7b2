//! Adding partitions.

use super::layout::{check_brokers, default_rack_mode};
use super::ready::Awaited;
use super::regrow::check_placed;
use super::retry::{Stakes, Verdict};
use super::{Changed, Job};
use crate::model::config::Scope;
use crate::model::error::{Fault, only};
use crate::model::topic::{Cluster, Partition, RouteKind, Topic};
use crate::model::{Assignment, Code, Error, Outcome, Result, TopicName, limits};
use crate::placement::Brokers;
use crate::placement::kafka::{self, Start};
use crate::route::{Detail, Growth};
use crate::{bail, error};
use std::sync::Arc;
use tokio::time::Instant;

#[derive(Default)]
pub struct GrowOptions {
    pub assignment: Option<Assignment>,
    pub balanced: bool,
    pub dry_run: bool,
    pub wait: bool,
}

impl Job<'_> {
    pub(super) async fn grow(&self, name: &TopicName, total: usize, options: GrowOptions) -> Result<Changed<Topic>> {
        self.permit(options.dry_run)?;
        name.refuse_internal("grown")?;
        self.cluster().await?;
        let first_seen = self.topic(name, Detail::Layout).await?;
        let mut expected = first_seen.clone();
        loop {
            match self.add_partitions(&expected, total, &options).await {
                // Another client has added some partitions. Each turn finds more of them, so this ends.
                Err(error)
                    if error.code == Code::InvalidPartitions
                        && error.fault == Some(Fault::Overtaken)
                        && options.assignment.is_none() =>
                {
                    expected = self.topic(name, Detail::Layout).await?;
                    first_seen.expect_same(&expected)?;
                }
                result => {
                    return Ok(Changed { value: result.map_err(|error| error.topic(name))?, dry_run: options.dry_run });
                }
            }
        }
    }

    /// Grows this very topic, from the number of partitions that it has in `expected`.
    pub(super) async fn add_partitions(&self, expected: &Topic, total: usize, options: &GrowOptions) -> Result<Topic> {
        let name = &expected.name;
        let cluster = self.cluster().await?;
        let topic = self.topic(name, Detail::State).await?;
        check_unchanged(expected, &topic, total)?;
        self.check_growable(&topic, total).await?;
        let settings = self.settings_if_readable(name, Scope::All).await?;
        let assignment = self.place_new(&topic, total, &cluster, options).await?;
        let growth = Growth { topic, total, assignment };
        let write = |()| self.route.grow(&growth, options.dry_run);
        let started = Instant::now();
        let confirmed =
            match self.one_judged(Stakes::unless(options.dry_run), || self.judge_growth(&growth), write).await {
                // After a lost reply, "already that many" may be our own doing. The layout below tells.
                Err(error)
                    if error.code == Code::InvalidPartitions
                        && error.outcome == Outcome::Unknown
                        && error.fault != Some(Fault::Overtaken) =>
                {
                    false
                }
                result => result.map(|()| true)?,
            };
        let mut grown = if options.dry_run || (!options.wait && confirmed) {
            planned(growth)
        } else if cluster.route == RouteKind::Broker && !cluster.kraft {
            self.keep_growth(&growth, started.elapsed()).await?;
            let grown = self.until_grown(growth, confirmed, cluster.clone()).await?;
            if let Some(assignment) = &options.assignment {
                check_placed(&grown, total - assignment.len(), assignment)?;
            }
            grown
        } else {
            self.until_grown(growth, confirmed, cluster.clone()).await?
        };
        if let Some(settings) = settings {
            if options.wait && !options.dry_run {
                self.warn_of_small_isr(&grown, &settings, &cluster);
            }
            grown.config = Some(settings.overrides());
        }
        Ok(grown)
    }

    /// Brokers grow a topic by its name, so a resend could hit a namesake.
    async fn judge_growth(&self, growth: &Growth) -> Result<Verdict<(), ()>> {
        let name = &growth.topic.name;
        let now = only(self.route.topics(vec![name.clone()], Detail::Layout).await)?;
        check_unchanged(&growth.topic, &now.ok_or_else(|| Error::not_found(name))?, growth.total)?;
        Ok(Verdict::Write(()))
    }

    async fn check_growable(&self, topic: &Topic, total: usize) -> Result<()> {
        let (name, count) = (&topic.name, topic.partitions.len());
        topic.refuse_internal("grown")?;
        if topic.marked_for_deletion {
            bail!(TopicNotFound, "Topic '{name}' is being deleted.");
        }
        if total <= count {
            bail!(
                InvalidPartitions,
                "Topic '{name}' already has {count} partitions, and {total} is no more. Pass the new total; Kafka cannot remove partitions."
            );
        }
        limits::check(total * topic.replication_factor, limits::REPLICAS_PER_CALL, "replicas")?;
        if !self.moving_if_known(std::slice::from_ref(name)).await?.is_empty() {
            bail!(ReassignmentInProgress, "Topic '{name}' is being reassigned. Wait for that move, or cancel it.");
        }
        Ok(())
    }

    /// `None` leaves it to the broker.
    async fn place_new(
        &self,
        topic: &Topic,
        total: usize,
        cluster: &Cluster,
        options: &GrowOptions,
    ) -> Result<Option<Assignment>> {
        let (count, factor) = (topic.partitions.len(), topic.replication_factor);
        let added = total - count;
        if let Some(assignment) = &options.assignment {
            if assignment.len() != added || assignment[0].len() != factor {
                bail!(
                    InvalidAssignment,
                    "The assignment must list only the {added} new partitions, with {factor} replicas each."
                );
            }
            return check_brokers(assignment, cluster).map(|()| Some(assignment.clone()));
        }
        if !options.balanced && cluster.route == RouteKind::Broker {
            return Ok(None);
        }
        let sites = Brokers::live(cluster, default_rack_mode(cluster))?;
        if options.balanced {
            return self.read(|| self.try_load()).await?.place(&sites, added, factor).map(Some);
        }
        kafka::assign(&sites, added, factor, Start::continuing(&sites, topic.partitions[0].replicas[0], count))
            .map(Some)
    }

    async fn until_grown(&self, growth: Growth, confirmed: bool, cluster: Arc<Cluster>) -> Result<Topic> {
        let (name, count) = (&growth.topic.name, growth.topic.partitions.len());
        let awaited = Awaited::ours(name, growth.topic.id, count, growth.total);
        let usable = self.until_one_usable(awaited, Some(cluster)).await?;
        let Some(topic) = usable else { return Ok(planned(growth)) };
        let new_replicas = topic.partitions[count..].iter().map(|partition| &partition.replicas);
        let is_as_asked = topic.partitions.len() == growth.total
            && growth.assignment.as_ref().is_none_or(|lists| new_replicas.eq(lists));
        if !confirmed && !is_as_asked {
            bail!(
                InvalidPartitions,
                "Another client grew '{name}' too: it has {} partitions now.",
                topic.partitions.len()
            );
        }
        Ok(topic)
    }
}

/// A topic that has reached `total` passes: that is refused further on, unless it is our own lost write.
fn check_unchanged(expected: &Topic, now: &Topic, total: usize) -> Result<()> {
    expected.expect_same(now)?;
    let (name, count) = (&now.name, now.partitions.len());
    if count > expected.partitions.len() && count < total {
        let error = error!(InvalidPartitions, "Another client has just grown '{name}': it has {count} partitions now.");
        return Err(error.fault(Fault::Overtaken));
    }
    Ok(())
}

fn planned(Growth { mut topic, total, assignment }: Growth) -> Topic {
    let count = topic.partitions.len();
    topic.partitions.extend(Partition::planned(count, assignment.unwrap_or_else(|| vec![Vec::new(); total - count])));
    topic
}
