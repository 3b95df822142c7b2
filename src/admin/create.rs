//! Creating topics.

use super::call::{Concern, Progress, Unit};
use super::canvass::Canvass;
use super::layout::lacks_brokers;
use super::ready::Awaited;
use super::retry::{Stakes, advance, applied};
use super::{Changed, Job};
use crate::model::config::Scope;
use crate::model::config::{self, MIN_ISR, Patch, Settings};
use crate::model::error::spread;
use crate::model::spec::{TopicSpec, refuse_conflicts};
use crate::model::topic::{Cluster, Partition, RouteKind, Topic};
use crate::model::{Code, Error, Outcome, Result, TopicId, TopicName, limits};
use crate::placement::load::Load;
use crate::route::{Created, Detail, Layout, NewTopic};
use futures::future::join_all;
use parking_lot::Mutex;
use serde::Serialize;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Clone, Copy)]
pub struct CreateOptions {
    pub if_not_exists: bool,
    pub dry_run: bool,
    pub wait: bool,
    /// Too few brokers is a reason to wait, not to fail.
    pub await_brokers: bool,
    pub report_progress: bool,
}

#[derive(Serialize)]
pub struct CreatedTopic {
    #[serde(flatten)]
    pub topic: Topic,
    pub created: bool,
}

/// The id and the layout stay the same over all attempts.
struct Order {
    spec: TopicSpec,
    id: TopicId,
    layout: OnceLock<Layout>,
    /// After a lost reply, a topic that "exists already" may be our own.
    in_doubt: AtomicBool,
}

/// An order and the cluster's answer; `None` for a topic that was there already.
type Placed<'a> = (&'a Order, Option<Created>);

impl Order {
    /// For a failure after the topic was found to exist.
    fn failed_later(&self, error: Error) -> Error {
        if self.in_doubt.load(Ordering::Relaxed) { error.outcome(Outcome::Unknown) } else { error }
    }
}

impl Job<'_> {
    pub(super) async fn create(
        &self,
        mut specs: Vec<Result<TopicSpec>>,
        options: CreateOptions,
    ) -> Result<Vec<Result<Changed<CreatedTopic>>>> {
        self.permit(options.dry_run)?;
        limits::check(
            specs.iter().flatten().map(TopicSpec::replicas).sum(),
            limits::REPLICAS_PER_CALL,
            "replicas in one call",
        )?;
        for spec in &mut specs {
            if let Ok(Err(refusal)) = spec.as_ref().map(|spec| spec.name.refuse_internal("created")) {
                *spec = Err(refusal);
            }
        }
        refuse_conflicts(&mut specs, |spec| &spec.name);
        if specs.iter().all(Result::is_err) {
            return Ok(specs.into_iter().filter_map(Result::err).map(Err).collect());
        }
        let cluster = self.cluster().await?;
        let total = specs.len();
        let done = Mutex::new(0);
        let report = |reached: &dyn Fn(usize) -> usize| {
            let mut done = done.lock();
            if options.report_progress && reached(*done) > *done {
                *done = reached(*done);
                self.call.caller.progress(Progress { done: *done, total, unit: Unit::Topics });
            }
        };
        let on_ready = || report(&|done| done + 1);

        let orders: Vec<Result<Order>> = specs
            .into_iter()
            .map(|spec| {
                Ok(Order {
                    spec: spec?,
                    id: TopicId::generate(&mut *self.call.random.lock()),
                    layout: OnceLock::new(),
                    in_doubt: AtomicBool::new(false),
                })
            })
            .collect();
        let orders = orders.iter().map(|order| order.as_ref().map_err(Error::clone)).collect();
        let canvass = &Canvass::new(self, Some(cluster.clone()));
        let placed = advance(orders, |orders| self.place_orders(orders, canvass, options)).await;
        let results = advance(placed, |placed| self.conclude(placed, &cluster, canvass, options, &on_ready)).await;
        report(&|_| total);
        Ok(results.into_iter().map(|result| Ok(Changed { value: result?, dry_run: options.dry_run })).collect())
    }

    async fn place_orders<'o>(
        &self,
        orders: Vec<&'o Order>,
        canvass: &Canvass<'_>,
        options: CreateOptions,
    ) -> Vec<Result<Placed<'o>>> {
        let attempt = |orders: Vec<&'o Order>| async move {
            let answers = spread(orders.len(), self.try_create(&orders, canvass, options).await);
            // Brokers may come or go before the next attempt, and the wait has to ask all that there are by then.
            if answers.iter().any(|answer| answer.as_ref().is_err_and(|error| error.transient)) {
                canvass.doubt_cluster();
            }
            answers
        };
        let answers = self.each(&orders, Stakes::unless(options.dry_run), attempt).await;
        let pair = |(order, answer): (&'o Order, Result<Created>)| match answer {
            Ok(created) => Ok((order, Some(created))),
            Err(error) if error.code == Code::TopicExists && options.if_not_exists => {
                order.in_doubt.store(error.outcome == Outcome::Unknown, Ordering::Relaxed);
                Ok((order, None))
            }
            Err(error) => Err(error.topic(&order.spec.name)),
        };
        orders.iter().copied().zip(answers).map(pair).collect()
    }

    async fn try_create(
        &self,
        orders: &[&Order],
        canvass: &Canvass<'_>,
        options: CreateOptions,
    ) -> Result<Vec<Result<Created>>> {
        let cluster = canvass.cluster().await?;
        let needs_load = orders.iter().any(|order| order.spec.is_balanced() && order.layout.get().is_none());
        let mut load = if needs_load { self.try_load().await? } else { Load::default() };
        let mut topics = Vec::with_capacity(orders.len());
        for Order { spec, id, layout, .. } in orders {
            let chosen = match layout.get() {
                Some(chosen) => Ok(chosen.clone()),
                None => {
                    self.lay_out(spec, &cluster, &mut load).await.map(|chosen| layout.get_or_init(|| chosen).clone())
                }
            };
            let chosen = chosen.map_err(|error| error.prefixed(format!("Topic '{}': ", spec.name)));
            topics.push(chosen.map(|layout| NewTopic {
                name: spec.name.clone(),
                layout,
                config: spec.config.clone(),
                id: *id,
            }));
        }
        let mut answers = advance(topics, |topics| self.route.create(topics, options.dry_run)).await;
        self.reconsider(orders, &mut answers, options).await;
        Ok(answers)
    }

    /// Looks at whether the topic is there, where that changes what a refusal means.
    async fn reconsider(&self, orders: &[&Order], answers: &mut [Result<Created>], options: CreateOptions) {
        let is_in_question = |error: &Error| match error.code {
            Code::TopicExists => !error.verified,
            Code::NotAuthorized | Code::Unsupported => options.if_not_exists,
            code => lacks_brokers(code),
        };
        let mut refusals: Vec<(&TopicName, &mut Error)> = Vec::new();
        for (order, answer) in orders.iter().zip(answers) {
            refusals.extend(
                answer.as_mut().err().filter(|error| is_in_question(error)).map(|error| (&order.spec.name, error)),
            );
        }
        if refusals.is_empty() {
            return;
        }
        let found = self.route.topics(refusals.iter().map(|(name, _)| (*name).clone()).collect(), Detail::Layout).await;
        for ((name, refusal), found) in refusals.into_iter().zip(found) {
            let is_refused_as_existing = refusal.code == Code::TopicExists;
            match found {
                Err(error) if error.transient => *refusal = error,
                Ok(Some(topic)) if !topic.marked_for_deletion && !is_refused_as_existing => {
                    *refusal = Error::exists(name)
                }
                // The name is held by a topic that is being deleted, or that this broker has yet to hear of.
                Ok(None) if is_refused_as_existing => {
                    *refusal = Error::being_deleted(name);
                }
                _ if lacks_brokers(refusal.code) => {
                    refusal.transient = options.await_brokers || self.call.arrived_early()
                }
                _ => {}
            }
        }
    }

    async fn conclude(
        &self,
        placed: Vec<Placed<'_>>,
        cluster: &Cluster,
        canvass: &Canvass<'_>,
        options: CreateOptions,
        on_ready: &(dyn Fn() + Sync),
    ) -> Vec<Result<CreatedTopic>> {
        if !options.wait || options.dry_run {
            let known: Vec<_> = placed.iter().map(|placed| self.without_waiting(placed)).collect();
            return join_all(known).await;
        }
        let awaited = |(order, created): &Placed| match created {
            Some(created) => Awaited::ours(
                &order.spec.name,
                created.id,
                0,
                created.partitions.or(order.spec.partition_count()).unwrap_or(1),
            ),
            None => Awaited::existing(&order.spec.name),
        };
        let usable = self.until_usable(&placed.iter().map(awaited).collect::<Vec<_>>(), canvass, on_ready).await;
        let mut finishing = Vec::new();
        for ((order, created), usable) in placed.into_iter().zip(usable) {
            let is_ours = created.is_some();
            finishing.push(async move {
                let topic = async { self.read_back(order, created, usable?, cluster).await }.await;
                topic
                    .map(|topic| CreatedTopic { topic, created: is_ours })
                    .map_err(|error| if is_ours { applied(error) } else { order.failed_later(error) })
            });
        }
        join_all(finishing).await
    }

    async fn without_waiting(&self, (order, created): &Placed<'_>) -> Result<CreatedTopic> {
        let spec = &order.spec;
        let Some(created) = created else {
            let topic = match self.describe_one(&spec.name).await {
                Err(error) if error.code == Code::NotAuthorized => self.undescribed(spec, None),
                topic => topic.map_err(|error| order.failed_later(error))?,
            };
            return Ok(CreatedTopic { topic, created: false });
        };
        let assignment = match order.layout.get() {
            Some(Layout::Assigned(assignment)) => assignment.to_vec(),
            _ => vec![Vec::new(); created.partitions.or(spec.partitions).unwrap_or(0)],
        };
        let mut topic = Topic::new(spec.name.clone(), created.id, Partition::planned(0, assignment).collect());
        topic.replication_factor = created.factor.or(spec.factor()).unwrap_or(topic.replication_factor);
        topic.config = Some(spec.config.clone());
        Ok(CreatedTopic { topic, created: true })
    }

    fn undescribed(&self, spec: &TopicSpec, id: Option<TopicId>) -> Topic {
        let message =
            format!("This user may not describe topic '{}', so it was neither waited for nor read back.", spec.name);
        self.call.warn(Concern::CheckSkipped, Some(&spec.name), message);
        Topic { replication_factor: spec.factor().unwrap_or(0), ..Topic::new(spec.name.clone(), id, Vec::new()) }
    }

    async fn read_back(
        &self,
        order: &Order,
        created: Option<Created>,
        usable: Option<Topic>,
        cluster: &Cluster,
    ) -> Result<Topic> {
        let spec = &order.spec;
        let Some(mut topic) = usable else { return Ok(self.undescribed(spec, created.and_then(|created| created.id))) };
        let is_ours = created.is_some();
        let settings = match created.and_then(|created| created.settings) {
            Some(settings) => Some(settings),
            None => self.settings_if_readable(&spec.name, Scope::All).await?,
        };
        if let Some(settings) = settings {
            self.warn_of_small_isr(&topic, &settings, cluster);
            let stored = settings.overrides();
            topic.config =
                Some(if is_ours && !cluster.kraft { self.restore_config(spec, stored).await? } else { stored });
        }
        Ok(topic)
    }

    /// In ZooKeeper mode Kafka's own writers store a config before they find that they have lost the race for the name.
    /// Through ZooKeeper only the empty config of an auto-creation is undone: any other may be a real change.
    async fn restore_config(&self, spec: &TopicSpec, stored: config::Config) -> Result<config::Config> {
        let wrong = |key: &&String| {
            !config::same_setting(key, stored.get(*key).map(String::as_str), spec.config.get(*key).map(String::as_str))
        };
        let patch: Patch = spec
            .config
            .keys()
            .chain(stored.keys())
            .filter(wrong)
            .map(|key| (key.clone(), spec.config.get(key).cloned()))
            .collect();
        if patch.is_empty() || (self.route.kind() == RouteKind::ZooKeeper && !stored.is_empty()) {
            return Ok(stored);
        }
        let (ending, config) = match self.patch_topic(&spec.name, &patch, false).await {
            Ok(()) => ("It has been restored.".to_owned(), spec.config.clone()),
            Err(error) if matches!(error.code, Code::Unsupported | Code::NotAuthorized) => {
                (format!("It could not be restored. {error}"), stored)
            }
            Err(error) => return Err(error),
        };
        let message = format!("A racing create overwrote the config of topic '{}'. {ending}", spec.name);
        self.call.warn(Concern::ConfigOverwritten, Some(&spec.name), message);
        Ok(config)
    }

    pub(super) fn warn_of_small_isr(&self, topic: &Topic, settings: &Settings, cluster: &Cluster) {
        let Some(least) = settings.min_isr() else { return };
        // Recent brokers cap the minimum at the number of replicas.
        let needed = |partition: &Partition| if cluster.kraft { least.min(partition.replicas.len()) } else { least };
        if let Some(partition) = topic.partitions.iter().find(|partition| partition.isr.len() < needed(partition)) {
            let (name, id, in_sync) = (&topic.name, partition.id, partition.isr.len());
            let message = format!(
                "{name}-{id} has {in_sync} replicas in sync and {MIN_ISR}={least}, so acks=all may be refused."
            );
            self.call.warn(Concern::TooFewInSync, Some(name), message);
        }
    }
}
