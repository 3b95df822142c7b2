//! Describing topics and their configs.

use super::Job;
use super::call::Concern;
use super::logs::LogDetails;
use super::retry::Stakes;
use super::select::{is_damaged, required_by};
use crate::model::config::{MIN_ISR, Settings};
use crate::model::config::{Scope, SettingsQuery};
use crate::model::error::only;
use crate::model::input::Input;
use crate::model::selector::Selector;
use crate::model::topic::{Partition, RouteKind, Topic};
use crate::model::{Code, Error, Result, TopicName};
use crate::route::Detail;
use std::collections::HashMap;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Health {
    UnderReplicated,
    Unavailable,
    UnderMinIsr,
    AtMinIsr,
    WithOverrides,
}

#[derive(Default)]
pub struct DescribeOptions {
    pub skip_config: bool,
    pub logs: LogDetails,
    pub eligible_leaders: bool,
    pub only: Option<Vec<Health>>,
}

impl Health {
    pub fn read(input: Input) -> Result<Self> {
        input.one_of(&[
            ("under-replicated", Self::UnderReplicated),
            ("unavailable", Self::Unavailable),
            ("under-min-isr", Self::UnderMinIsr),
            ("at-min-isr", Self::AtMinIsr),
            ("with-overrides", Self::WithOverrides),
        ])
    }

    fn applies(self, topic: &Topic, min_isr: usize) -> bool {
        let any = |test: &dyn Fn(&Partition) -> bool| topic.partitions.iter().any(test);
        match self {
            Self::UnderReplicated => any(&|partition| partition.isr.len() < partition.factor()),
            // A topic without partitions has a damaged znode.
            Self::Unavailable => topic.partitions.is_empty() || any(&|partition| partition.leader.is_none()),
            Self::UnderMinIsr => any(&|partition| partition.leader.is_none() || partition.isr.len() < min_isr),
            Self::AtMinIsr => any(&|partition| partition.isr.len() == min_isr),
            Self::WithOverrides => topic.config.as_ref().is_some_and(|config| !config.is_empty()),
        }
    }
}

impl Job<'_> {
    pub(super) async fn describe_one(&self, name: &TopicName) -> Result<Topic> {
        self.describe_with(name, &DescribeOptions::default()).await
    }

    pub(super) async fn describe_with(&self, name: &TopicName, options: &DescribeOptions) -> Result<Topic> {
        self.describe(&Selector::Names(vec![name.clone()]), options).await?.pop().ok_or_else(|| Error::not_found(name))
    }

    pub(super) async fn describe(&self, selector: &Selector, options: &DescribeOptions) -> Result<Vec<Topic>> {
        let names = self.candidates(selector).await?;
        let needs_config =
            !options.skip_config || options.only.iter().flatten().any(|only| *only == Health::WithOverrides);
        let configured = if needs_config { &names[..] } else { &[] };
        let (layouts, settings) =
            tokio::join!(self.lookup(&names, Detail::State), self.settings(configured, Scope::Overrides));
        let mut settings = settings.into_iter();
        let mut topics = Vec::with_capacity(names.len());
        for (name, layout) in names.iter().zip(layouts) {
            let found = match layout {
                Err(error) if is_damaged(&error) && matches!(selector, Selector::Filter(_)) => {
                    self.call.warn(Concern::DamagedZnode, Some(name), error.message.clone());
                    Some(Topic::new(name.clone(), None, Vec::new()))
                }
                layout => layout?,
            };
            let found = match (found, settings.next()) {
                (None, _) => None,
                (_, Some(Err(error))) if error.code == Code::TopicNotFound => None,
                (Some(topic), Some(read)) => {
                    Some(Topic { config: self.readable(name, read)?.map(|s| s.overrides()), ..topic })
                }
                (topic, None) => topic,
            };
            topics.extend(required_by(selector, name, found)?);
        }
        self.note_moves(topics.iter_mut().collect()).await;
        if let Some(only) = &options.only {
            topics = self.filter_by_health(topics, only).await?;
        }
        if options.skip_config {
            topics.iter_mut().for_each(|topic| topic.config = None);
        }
        if options.eligible_leaders {
            self.add_eligible_leaders(&mut topics).await?;
        }
        self.add_log_details(topics, options.logs).await
    }

    pub(super) async fn settings(&self, names: &[TopicName], scope: Scope) -> Vec<Result<Settings>> {
        let queries: Vec<SettingsQuery> = names.iter().map(|name| SettingsQuery::topic(name, scope)).collect();
        self.each(&queries, Stakes::Read, |queries| self.route.settings(queries)).await
    }

    pub(super) async fn topic_settings(&self, name: &TopicName, scope: Scope) -> Result<Settings> {
        only(self.settings(std::slice::from_ref(name), scope).await)
    }

    pub(super) async fn settings_if_readable(&self, name: &TopicName, scope: Scope) -> Result<Option<Settings>> {
        self.readable(name, self.topic_settings(name, scope).await)
    }

    fn readable(&self, name: &TopicName, settings: Result<Settings>) -> Result<Option<Settings>> {
        match settings {
            Err(error) if error.code == Code::NotAuthorized => {
                self.call.warn(Concern::CheckSkipped, None, "This user may not read a topic's config.".to_owned());
            }
            Err(error) if is_damaged(&error) => {
                self.call.warn(Concern::DamagedZnode, Some(name), error.message.clone())
            }
            settings => return settings.map(Some),
        }
        Ok(None)
    }

    /// Metadata does not tell a replica that is being added from one that has fallen behind, so the controller is
    /// asked about the topics that have either. Without its answer they count as behind.
    pub(super) async fn note_moves(&self, mut topics: Vec<&mut Topic>) {
        topics.retain(|topic| {
            topic
                .partitions
                .iter()
                .any(|partition| partition.isr.len() < partition.replicas.len() && partition.moving.is_none())
        });
        let lagging: Vec<TopicName> = topics.iter().map(|topic| topic.name.clone()).collect();
        if self.route.kind() == RouteKind::Broker
            && !lagging.is_empty()
            && let Some(Ok(moving)) = self.if_prompt(self.route.moving(Some(&lagging))).await
        {
            mark_moving(topics, moving);
        }
    }

    async fn filter_by_health(&self, topics: Vec<Topic>, only: &[Health]) -> Result<Vec<Topic>> {
        let minimums = match only.iter().any(|only| matches!(only, Health::UnderMinIsr | Health::AtMinIsr)) {
            true => self.min_isrs(&topics.iter().map(|topic| topic.name.clone()).collect::<Vec<_>>()).await?,
            false => vec![1; topics.len()],
        };
        let picked = topics
            .into_iter()
            .zip(minimums)
            .filter(|(topic, least)| only.iter().any(|only| only.applies(topic, *least)));
        Ok(picked.map(|(topic, _)| topic).collect())
    }

    /// The `min.insync.replicas` in force. Where that cannot be found out it is taken as 1, with a warning.
    pub(super) async fn min_isrs(&self, names: &[TopicName]) -> Result<Vec<usize>> {
        const SCOPE: Scope = Scope::Keys(&[MIN_ISR]);
        let mut minimums = Vec::with_capacity(names.len());
        for (name, settings) in names.iter().zip(self.settings(names, SCOPE).await) {
            minimums.push(match settings {
                Err(error) if error.code == Code::TopicNotFound => Some(1),
                settings => self.readable(name, settings)?.and_then(|settings| settings.min_isr()),
            });
        }
        // ZooKeeper holds only overrides. The topics without one all inherit the same value, which a broker can tell.
        let Some(inheriting) = minimums.iter().position(Option::is_none) else {
            return Ok(minimums.into_iter().flatten().collect());
        };
        let inherited = self.inherited_min_isr(&names[inheriting]).await;
        if inherited.is_none() {
            self.warn_of_unknown_min_isr();
        }
        Ok(minimums.into_iter().map(|least| least.or(inherited).unwrap_or(1)).collect())
    }

    async fn add_eligible_leaders(&self, topics: &mut [Topic]) -> Result<()> {
        let names: Vec<TopicName> = topics.iter().map(|topic| topic.name.clone()).collect();
        let mut lists = self.read(|| self.route.eligible_leaders(&names)).await?;
        for topic in topics {
            for partition in &mut topic.partitions {
                let at = crate::model::moves::PartitionRef::new(&topic.name, partition.id);
                partition.eligible_leaders = Some(lists.remove(&at).map(Box::new));
            }
        }
        Ok(())
    }
}

pub fn mark_moving(mut topics: Vec<&mut Topic>, moving: Vec<crate::model::moves::Moving>) {
    let places: HashMap<TopicName, usize> =
        topics.iter().enumerate().map(|(index, topic)| (topic.name.clone(), index)).collect();
    for moving in moving {
        if let Some(index) = places.get(&moving.topic) {
            topics[*index].set_moving(moving);
        }
    }
}
