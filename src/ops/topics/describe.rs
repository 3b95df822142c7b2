//! Describing topics.

use super::filters::{self, HealthFilter};
use crate::engine::{Answer, Context, optional};
use crate::model::config::{Scope, Settings};
use crate::model::moves::PartitionRef;
use crate::model::selector::Selector;
use crate::model::topic::Topic;
use crate::model::{Code, Error, Result, TopicName};
use crate::ops::lookup::logs::{self, LogDetails};
use crate::ops::lookup::{moves, select, settings, topics};
use crate::ops::usage::{consumers, last_write};
use crate::options;
use crate::route::Detail;

options! {
    pub struct DescribeOptions {
        "offsets" => offsets: bool = false,
        "sizes" => sizes: bool = false,
        "eligibleLeaders" => eligible_leaders: bool = false,
        "consumers" => consumers: bool = false,
        "lastWrite" => last_write: bool = false,
        "config" => config: bool = true,
    }
}

/// With its config, and nothing that has to be asked for.
pub async fn describe_plain(context: &Context, name: &TopicName) -> Result<Topic> {
    describe_topic(context, name, &DescribeOptions::default()).await
}

pub async fn describe_topic(context: &Context, name: &TopicName, options: &DescribeOptions) -> Result<Topic> {
    let mut topics = describe_topics(context, &Selector::Names(vec![name.clone()]), options, None).await?;
    topics.pop().ok_or_else(|| Error::not_found(name))
}

pub async fn describe_topics(
    context: &Context,
    selector: &Selector,
    options: &DescribeOptions,
    only: Option<&[HealthFilter]>,
) -> Result<Vec<Topic>> {
    let needs_config = options.config || only.is_some_and(|only| only.contains(&HealthFilter::WithOverrides));
    let mut topics = read_topics(context, selector, needs_config).await?;
    // A description is needed most when the controller is down, so it does without the moves if it has to.
    optional::if_prompt(context, moves::try_mark_lagging(context, topics.iter_mut().collect())).await;
    if let Some(only) = only {
        topics = filters::keep_matching(context, topics, only).await?;
    }
    if !options.config {
        for topic in &mut topics {
            topic.config = None;
        }
    }
    if options.eligible_leaders {
        add_eligible_leaders(context, &mut topics).await?;
    }
    if options.last_write {
        topics = last_write::add_to(context, topics).await?;
    }
    let wanted = LogDetails { offsets: options.offsets, sizes: options.sizes };
    if options.consumers && !topics.is_empty() {
        return add_details_and_consumers(context, topics, wanted).await;
    }
    logs::add_details(context, topics, wanted).await
}

/// Lag needs the offsets, which the result has only if they are wanted too.
async fn add_details_and_consumers(context: &Context, topics: Vec<Topic>, wanted: LogDetails) -> Result<Vec<Topic>> {
    let groups = consumers::read_groups(context).await?;
    let has_groups = groups.as_ref().is_some_and(|groups| !groups.is_empty());
    let mut topics =
        logs::add_details(context, topics, LogDetails { offsets: wanted.offsets || has_groups, ..wanted }).await?;
    consumers::add_to(context, &mut topics, groups.as_deref());
    if !wanted.offsets {
        for partition in topics.iter_mut().flat_map(|topic| &mut topic.partitions) {
            partition.offsets = None;
        }
    }
    Ok(topics)
}

async fn read_topics(context: &Context, selector: &Selector, with_config: bool) -> Result<Vec<Topic>> {
    let names = select::candidates(context, selector).await?;
    let configured = if with_config { names.clone() } else { Vec::new() };
    let (layouts, configs) = tokio::join!(
        topics::find_each(context, names, Detail::State),
        settings::of_each(context, configured, Scope::Overrides)
    );
    let mut configs = configs.into_iter();
    let mut topics = Vec::with_capacity(layouts.len());
    for Answer { item: name, result } in layouts {
        let found = match (topics::unless_damaged(context, selector, &name, result)?, configs.next()) {
            (Some(topic), Some(config)) => add_config(context, topic, config.result)?,
            (found, _) => found,
        };
        topics.extend(select::require_if_listed(selector, &name, found)?);
    }
    Ok(topics)
}

/// `None` for a topic that was deleted between the two reads.
fn add_config(context: &Context, topic: Topic, read: Result<Settings>) -> Result<Option<Topic>> {
    if read.as_ref().is_err_and(|error| error.code == Code::TopicNotFound) {
        return Ok(None);
    }
    let config = settings::unless_unreadable(context, &topic.name, read)?.map(|settings| settings.overrides());
    Ok(Some(Topic { config, ..topic }))
}

async fn add_eligible_leaders(context: &Context, topics: &mut [Topic]) -> Result<()> {
    let names: Vec<TopicName> = topics.iter().map(|topic| topic.name.clone()).collect();
    let mut lists = context.read(|| context.route().eligible_leaders(&names)).await?;
    for topic in topics {
        for partition in &mut topic.partitions {
            let at = PartitionRef::new(&topic.name, partition.id);
            partition.eligible_leaders = Some(lists.remove(&at).map(Box::new));
        }
    }
    Ok(())
}
