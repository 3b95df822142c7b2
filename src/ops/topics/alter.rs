//! Patching one topic's config as the caller says.

use super::describe::describe_plain;
use crate::engine::Context;
use crate::model::config::{MIN_ISR, Patch, patched};
use crate::model::topic::Topic;
use crate::model::{Result, TopicName};
use crate::ops::configs::min_isr;
use crate::ops::configs::patch::patch_topic;

pub async fn alter_config(context: &Context, name: &TopicName, patch: &Patch) -> Result<Topic> {
    if !patch.is_empty() {
        patch_topic(context, name, patch).await.map_err(|error| error.topic(name))?;
    }
    let mut topic = describe_plain(context, name).await?;
    if let Some(minimum) = patch.get(MIN_ISR) {
        min_isr::warn_if_value_stops_writes(context, &topic, minimum.as_deref()).await;
    }
    if context.is_dry_run() {
        topic.config = topic.config.map(|config| patched(config, patch));
    }
    Ok(topic)
}
