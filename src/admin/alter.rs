//! Patching one topic's config as the caller says.

use super::patch::PatchKind;
use super::{Changed, Job};
use crate::model::config::{MIN_ISR, Patch, patched};
use crate::model::config::{Resource, Scope, SettingsQuery};
use crate::model::error::only;
use crate::model::topic::Topic;
use crate::model::{Error, Result, TopicName};
use crate::route::{ConfigChange, Detail};
use std::sync::OnceLock;

impl Job<'_> {
    pub(super) async fn alter(&self, name: &TopicName, patch: Patch, dry_run: bool) -> Result<Changed<Topic>> {
        self.permit(dry_run)?;
        if !patch.is_empty() {
            self.patch_topic(name, &patch, dry_run).await.map_err(|error| error.topic(name))?;
        }
        let mut topic = self.describe_one(name).await?;
        if let Some(least) = patch.get(MIN_ISR) {
            self.warn_if_min_isr_stops_writes(&topic, least.as_deref()).await;
        }
        if dry_run {
            topic.config = topic.config.map(|config| patched(config, &patch));
        }
        Ok(Changed { value: topic, dry_run })
    }

    /// A patch sets and removes whole keys, so sending it twice does no harm, as long as it goes to the same topic.
    pub(super) async fn patch_topic(&self, name: &TopicName, patch: &Patch, dry_run: bool) -> Result<()> {
        let first_seen = &OnceLock::new();
        let judge = |_| async move { vec![self.try_change_of(name, patch, first_seen).await] };
        let kind = if dry_run { PatchKind::DryRun } else { PatchKind::Fixed };
        only(self.patch(&[Resource::Topic(name.clone())], kind, judge).await)
    }

    async fn try_change_of(
        &self,
        name: &TopicName,
        patch: &Patch,
        first_seen: &OnceLock<Topic>,
    ) -> Result<ConfigChange> {
        let (topic, settings) = tokio::join!(
            self.route.topics(vec![name.clone()], Detail::Layout),
            self.route.settings(vec![SettingsQuery::topic(name, Scope::Overrides)]),
        );
        let topic = only(topic)?.ok_or_else(|| Error::not_found(name))?;
        first_seen.get_or_init(|| topic.clone()).expect_same(&topic)?;
        Ok(ConfigChange::of_topic(&topic, only(settings)?, patch.clone()))
    }
}
