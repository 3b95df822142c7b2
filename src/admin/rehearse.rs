//! Dry runs of what Kafka cannot validate: deleting, purging and moving. They read the permissions and settings on
//! which the real run would be refused, and say so where those cannot be read.

use super::Job;
use super::call::Concern;
use super::retry::{Stakes, advance};
use crate::error;
use crate::model::config::DELETION_ENABLED;
use crate::model::config::{Resource, Scope, SettingsQuery};
use crate::model::error::{for_all, only};
use crate::model::topic::{RouteKind, Topic};
use crate::model::{Error, Result, TopicName};

impl Job<'_> {
    pub(super) async fn rehearse_deletions(&self, topics: Vec<Topic>) -> Vec<Result<()>> {
        let checked = self.each(&topics, Stakes::Read, |topics| self.route.delete(topics, true)).await;
        let names = topics.into_iter().zip(checked).map(|(topic, checked)| checked.map(|()| topic.name)).collect();
        advance(names, |names: Vec<TopicName>| async move {
            match self.deletes_topics().await {
                Some(false) => return for_all(names.len(), &Error::deletion_disabled()),
                Some(true) => {}
                None => self.could_not_check("the cluster deletes topics"),
            }
            match self.route.kind() {
                RouteKind::ZooKeeper => vec![Ok(()); names.len()],
                RouteKind::Broker => self.check_may_delete(&names).await,
            }
        })
        .await
    }

    /// The controller's setting is what counts. KRaft does not say which that is, so there a broker's stands in.
    async fn deletes_topics(&self) -> Option<bool> {
        let cluster = self.if_prompt(self.route.cluster()).await?.ok()?;
        let id = cluster.controller.or(cluster.brokers.first().map(|broker| broker.id))?;
        let node = self.peers_if_prompt().await?.remove(&id)?;
        let query = SettingsQuery { resource: Resource::Broker(id), scope: Scope::Keys(&[DELETION_ENABLED]) };
        only(self.if_prompt(node.settings(vec![query])).await?).ok()?.effective(DELETION_ENABLED)?.parse().ok()
    }

    pub(super) async fn rehearse_purge(&self, name: &TopicName) -> Result<()> {
        match self.ask_any_broker(|node| async move { node.can_drop_records().await }).await {
            Some(false) => Err(error!(Unsupported, "Purges need Kafka 0.11 or later.")),
            _ => only(self.check_may_delete(std::slice::from_ref(name)).await),
        }
    }

    /// Dropping records takes the same permission as deleting their topic.
    async fn check_may_delete(&self, names: &[TopicName]) -> Vec<Result<()>> {
        let answers = self.ask_any_broker(|node| async move { node.may_delete(names).await }).await.unwrap_or_default();
        let check = |name: &TopicName| match answers.get(name) {
            Some(true) => Ok(()),
            Some(false) => {
                Err(error!(NotAuthorized, "This user needs the Delete permission on topic '{name}'.").topic(name))
            }
            None => {
                self.could_not_check("this user has the Delete permission");
                Ok(())
            }
        };
        names.iter().map(check).collect()
    }

    pub(super) async fn rehearse_moves(&self) -> Result<()> {
        if self.route.kind() == RouteKind::ZooKeeper {
            return Ok(());
        }
        match self.ask_any_broker(|node| async move { node.may_alter_cluster().await }).await.flatten() {
            Some(false) => {
                return Err(error!(NotAuthorized, "Moving replicas needs the Alter permission on the cluster."));
            }
            Some(true) => {}
            None => self.could_not_check("this user has the Alter permission on the cluster"),
        }
        Ok(())
    }

    /// A real `apply` rehearses its steps too, and then finds out for itself.
    fn could_not_check(&self, claim: &str) {
        if self.call.is_preview {
            self.call.warn(Concern::CheckSkipped, None, format!("The dry run could not check that {claim}."));
        }
    }
}
