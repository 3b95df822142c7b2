//! Changes to an existing topic: its config, its partitions, and its end.

use super::formats::{self, ConfigZnode, TopicZnode};
use super::manager::ZkContext;
use super::paths;
use super::read::recorded_moves;
use super::session::{Acl, Lifetime, check_size};
use crate::model::config::Resource;
use crate::model::config::catalogue::Release;
use crate::model::config::{patched, zk_validation};
use crate::model::error::Fault;
use crate::model::topic::Topic;
use crate::model::{Attempt, Error, Outcome, Setback};
use crate::route::{ConfigChange, Deletion, Growth};
use crate::{bail, error};

const FIRST_WITH_BROKER_CONFIGS: Release = Release(0, 10, 1);

impl ZkContext {
    /// Notifies even when nothing changes, since an earlier attempt may have stopped between the two writes.
    /// A key that has changed since the patch was judged fails the attempt, so that the caller judges it again.
    pub async fn patch(&self, change: &ConfigChange, dry_run: bool) -> Attempt<()> {
        let ConfigChange { resource, patch, before: judged, czxid } = change;
        let path = paths::config(resource);
        let (stored, (), queue_acl) = tokio::try_join!(
            self.session.get(&path),
            self.require(resource, *czxid),
            self.session.acl_under(paths::CHANGES)
        )?;
        let mut znode = ConfigZnode::parse(&path, stored.as_ref().map(|znode| &znode.data[..]))?;
        let before = std::mem::take(&mut znode.config);
        if patch.keys().any(|key| before.get(key).map(String::as_str) != judged.own(key, resource.source())) {
            return Err(Setback::not_yet(format!("Another client keeps writing {path}.")));
        }
        znode.config = patched(before.clone(), patch);
        match resource {
            Resource::Topic(name) => zk_validation::check(&znode.config, &before, self.snapshot.releases)
                .map_err(|error| error.topic(name))?,
            Resource::Broker(_) if self.snapshot.releases.newest < FIRST_WITH_BROKER_CONFIGS => {
                bail!(Unsupported, "Throttles need Kafka {FIRST_WITH_BROKER_CONFIGS} or later.")
            }
            Resource::Broker(_) => {}
        }
        let data = formats::encode(&znode);
        check_size(&path, &data)?;
        if dry_run {
            return Ok(());
        }
        let written = match stored {
            _ if znode.config == before => true,
            Some(stored) => self.session.set(&path, data, stored.stat.version).await?,
            None => self.session.create(&path, data, &self.config_acl(resource).await?, Lifetime::Persistent).await?,
        };
        if !written {
            return Err(Setback::not_yet(format!("Another client keeps writing {path}.")));
        }
        self.notify(resource, &queue_acl).await.map_err(|error| {
            error
                .with_outcome(Outcome::Unknown)
                .prefixed("The config is stored, but running brokers may not have been told: ")
        })
    }

    async fn config_acl(&self, resource: &Resource) -> Attempt<Acl> {
        if let Resource::Topic(_) = resource {
            return self.session.acl_under(paths::TOPIC_CONFIGS).await;
        }
        // Brokers before Kafka 1.1 leave this parent to whoever first needs it.
        let acl = self.session.acl_under(paths::CONFIG).await?;
        self.session.create(paths::BROKER_CONFIGS, Vec::new(), &acl, Lifetime::Persistent).await?;
        self.session.acl_under(paths::BROKER_CONFIGS).await
    }

    pub async fn notify(&self, resource: &Resource, acl: &Acl) -> Attempt<()> {
        let notice = formats::notification(resource, self.snapshot.only_0_8_brokers);
        self.session.create(paths::CHANGE, notice, acl, Lifetime::Sequential).await.map(drop)
    }

    pub async fn grow(&self, Growth { topic, total, assignment }: &Growth, dry_run: bool) -> Attempt<()> {
        let Some(assignment) = assignment else {
            bail!(InternalError, "The ZooKeeper route was given partitions without an assignment.");
        };
        let (name, path) = (&topic.name, paths::topic(&topic.name));
        let requested = self.requested_moves().await?;
        let stored = self.session.get(&path).await?.filter(|znode| Some(znode.stat.czxid) == topic.czxid);
        let stored = stored.ok_or_else(|| Error::not_found(name))?;
        let mut znode = TopicZnode::parse(&path, &stored.data)?;
        let (had, has) = (topic.partitions.len(), znode.partitions.len());
        if has >= *total && znode.partitions.values().skip(had).take(assignment.len()).eq(assignment) {
            return Ok(());
        }
        if has != had {
            return Err(error!(
                InvalidPartitions,
                "Another client has just grown '{name}': it has {has} partitions now."
            )
            .verified()
            .fault(Fault::Overtaken)
            .into());
        }
        if !znode.partitions.keys().copied().eq(0..has as i32) {
            bail!(
                ClusterError,
                "The partitions in {path} are not numbered from 0 without gaps. Repair it in ZooKeeper."
            );
        }
        // The controller rewrites this znode without a version check during a move, and would erase ours.
        if requested.iter().any(|step| step.topic == *name) || recorded_moves(name, &znode).next().is_some() {
            bail!(ReassignmentInProgress, "Topic '{name}' is being reassigned. Wait for that move, or cancel it.");
        }
        znode.partitions.extend((has as i32..).zip(assignment.iter().cloned()));
        let data = formats::encode(&znode);
        check_size(&path, &data)?;
        if dry_run || self.session.set(&path, data, stored.stat.version).await? {
            return Ok(());
        }
        Err(Setback::not_yet(format!("Another client keeps writing {path}.")))
    }

    pub async fn delete(&self, topic: &Topic, acl: &Acl, dry_run: bool) -> Attempt<()> {
        if !self.still_stands(topic).await?.unwrap_or(false) {
            return Err(Error::not_found(&topic.name).into());
        }
        if dry_run {
            return Ok(());
        }
        self.session.create(&paths::deletion(&topic.name), Vec::new(), acl, Lifetime::Persistent).await.map(drop)
    }

    /// The marker is read first: the controller removes it after the topic, or alone if it does not delete topics.
    pub async fn deletion(&self, topic: &Topic) -> Attempt<Deletion> {
        let name = &topic.name;
        if self.session.stat(&paths::deletion(name)).await?.is_some() {
            return Ok(Deletion::Pending);
        }
        match self.still_stands(topic).await? {
            None => Ok(Deletion::Done),
            Some(false) => Ok(Deletion::Replaced),
            Some(true) => Err(error!(
                DeletionDisabled,
                "The controller dropped the request to delete '{name}'. Set delete.topic.enable=true on the brokers."
            )
            .verified()
            .into()),
        }
    }

    /// Whether the topic of that name is this very one; `None` if there is none.
    async fn still_stands(&self, topic: &Topic) -> Attempt<Option<bool>> {
        Ok(self.session.stat(&paths::topic(&topic.name)).await?.map(|stat| Some(stat.czxid) == topic.czxid))
    }
}
