//! Dry runs of deleting and purging, which Kafka cannot validate. They read the permissions and settings on which the
//! real run would be refused, and say so where those cannot be read.

use crate::engine::{Context, optional};
use crate::error;
use crate::model::acl::Privilege;
use crate::model::attempt::single;
use crate::model::config::{DELETION_ENABLED, Resource, Scope, SettingsQuery};
use crate::model::{Error, Result, TopicName};
use std::collections::BTreeMap;

/// For each topic, whether a broker says that this user has Delete on it. A purge needs the same ACL.
pub struct DeletePermissions(BTreeMap<TopicName, bool>);

impl DeletePermissions {
    pub async fn read(context: &Context, names: &[TopicName]) -> Self {
        let answers = optional::ask_any_broker(context, |broker| async move { broker.may_delete(names).await }).await;
        Self(answers.unwrap_or_default())
    }

    pub fn check(&self, context: &Context, name: &TopicName) -> Result<()> {
        match self.0.get(name) {
            Some(true) => {}
            Some(false) => {
                return Err(error!(NotAuthorized, "This user needs {}.", Privilege::DeleteTopic(name)).topic(name));
            }
            None => context.warn_of_skipped_check("this user has the ACL Delete"),
        }
        Ok(())
    }
}

pub async fn check_cluster_deletes_topics(context: &Context) -> Result<()> {
    match is_deletion_enabled(context).await {
        Some(true) => {}
        Some(false) => return Err(Error::deletion_disabled()),
        None => context.warn_of_skipped_check("the cluster deletes topics"),
    }
    Ok(())
}

/// The controller's setting is what counts. KRaft does not say which that is, so there a broker's stands in.
async fn is_deletion_enabled(context: &Context) -> Option<bool> {
    let cluster = optional::if_prompt(context, context.route().cluster()).await?.ok()?;
    let id = cluster.controller.or(cluster.brokers.first().map(|broker| broker.id))?;
    let broker = optional::brokers(context).await?.remove(&id)?;
    let query = SettingsQuery { resource: Resource::Broker(id), scope: Scope::Keys(&[DELETION_ENABLED]) };
    let settings = single(optional::if_prompt(context, broker.settings(vec![query])).await?).ok()?;
    settings.effective(DELETION_ENABLED)?.parse().ok()
}
