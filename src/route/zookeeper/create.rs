//! Creates topics without a transaction, so that the loser of a race cannot overwrite the winner's config.
//!
//! Each topic: look, lock, look again, write the config, write the topic, unlock. A batch pipelines each step.
//! The lock dies with its session. Another session's lock is never deleted, our own earlier one included: it could
//! expire and be taken by someone else between our read and our delete.

use super::formats::{self, ConfigZnode, TopicZnode};
use super::manager::ZkContext;
use super::paths;
use super::session::{Acl, Lifetime, Znode, check_size};
use crate::bail;
use crate::model::config::Resource;
use crate::model::config::{Config, zk_validation};
use crate::model::{Attempt, Error, Outcome, Setback, TopicName};
use crate::route::{Created, Layout, NewTopic};
use futures::future::join_all;
use std::collections::HashMap;

struct Acls {
    lock: Acl,
    config: Acl,
    topic: Acl,
}

enum Stage {
    /// The name is free, and this is the znode to write.
    Free(Vec<u8>),
    /// An earlier attempt, whose reply was lost, has created it.
    Ours,
}

type Taken = HashMap<String, TopicName>;

impl ZkContext {
    pub async fn create(&self, topics: &[NewTopic], dry_run: bool) -> Attempt<Vec<Attempt<Created>>> {
        let (stages, acls) = tokio::join!(join_all(topics.iter().map(|topic| self.prepare(topic))), self.acls());
        let created = |topic: &NewTopic| Created {
            id: Some(topic.id).filter(|_| self.snapshot.keeps_ids && !dry_run),
            ..Created::default()
        };
        let mut results: Vec<Attempt<Created>> = Vec::with_capacity(topics.len());
        let mut free = Vec::new();
        for (index, (topic, stage)) in topics.iter().zip(stages).enumerate() {
            results.push(match (stage, &acls) {
                (Ok(Stage::Free(data)), Ok(acls)) => {
                    free.push((index, topic, data, acls));
                    Ok(created(topic))
                }
                (Ok(Stage::Free(_)), Err(error)) => Err(error.clone().topic(&topic.name)),
                (stage, _) => stage.map(|_| created(topic)),
            });
        }

        let locks = join_all(free.iter().map(|(_, topic, _, acls)| self.lock(topic, acls, dry_run))).await;
        // Listed after the locks are held, or a colliding name could slip in between.
        let taken = if free.iter().any(|(_, topic, ..)| topic.name.can_collide()) {
            self.taken().await
        } else {
            Ok(Taken::new())
        };
        let finish = |((index, topic, data, acls), lock): ((usize, _, _, _), Attempt<()>)| {
            let taken = &taken;
            async move { (index, self.finish(topic, data, acls, lock, taken, dry_run).await) }
        };
        let mut finishing = Vec::new();
        for job in free.into_iter().zip(locks) {
            finishing.push(finish(job));
        }
        for (index, outcome) in join_all(finishing).await {
            if let Err(error) = outcome {
                results[index] = Err(error.topic(&topics[index].name));
            }
        }
        Ok(results)
    }

    async fn acls(&self) -> Attempt<Acls> {
        let under = |parent| self.session.acl_under(parent);
        let (lock, config, topic) =
            tokio::try_join!(under(paths::ADMIN), under(paths::TOPIC_CONFIGS), under(paths::TOPICS))?;
        Ok(Acls { lock, config, topic })
    }

    async fn taken(&self) -> Attempt<Taken> {
        Ok(self
            .names()
            .await?
            .into_iter()
            .filter(TopicName::can_collide)
            .map(|name| (name.collision_key(), name))
            .collect())
    }

    /// Everything that can be refused without a write.
    async fn prepare(&self, topic: &NewTopic) -> Attempt<Stage> {
        let Layout::Assigned(assignment) = &topic.layout else {
            bail!(InternalError, "The ZooKeeper route was given a topic without an assignment.");
        };
        if self.is_ours(topic).await? {
            return Ok(Stage::Ours);
        }
        let data = formats::encode(&TopicZnode::new(topic.id, assignment));
        let checked = zk_validation::check(&topic.config, &Config::new(), self.snapshot.releases);
        checked
            .and_then(|()| check_size(&paths::topic(&topic.name), &data))
            .map_err(|error| error.topic(&topic.name))?;
        Ok(Stage::Free(data))
    }

    /// `false` if the name is free. The marker is read second because the controller removes it last.
    async fn is_ours(&self, topic: &NewTopic) -> Attempt<bool> {
        let name = &topic.name;
        let path = paths::topic(name);
        let stored = self.session.get(&path).await?;
        if stored
            .as_ref()
            .is_some_and(|znode| TopicZnode::parse(&path, &znode.data).is_ok_and(|t| t.id() == Some(topic.id)))
        {
            return Ok(true);
        }
        if self.session.stat(&paths::deletion(name)).await?.is_some() {
            return Err(Setback::being_deleted(name));
        }
        match stored {
            // A deletion may have ended between the two reads.
            Some(_) if self.session.stat(&path).await?.is_some() => Err(Error::exists(name).verified().into()),
            _ => Ok(false),
        }
    }

    async fn lock(&self, topic: &NewTopic, acls: &Acls, dry_run: bool) -> Attempt<()> {
        let (path, owner) = (paths::lock(&topic.name), topic.id.to_string().into_bytes());
        if dry_run || self.session.create(&path, owner, &acls.lock, Lifetime::Session).await.map_err(harmless)? {
            return Ok(());
        }
        Err(Setback::not_yet(format!("Another client is creating '{}': it holds {path}.", topic.name)))
    }

    async fn finish(
        &self,
        topic: &NewTopic,
        data: Vec<u8>,
        acls: &Acls,
        lock: Attempt<()>,
        taken: &Attempt<Taken>,
        dry_run: bool,
    ) -> Attempt<()> {
        lock?;
        let written = async {
            match taken.as_ref().map_err(Setback::clone)?.get(&topic.name.collision_key()) {
                Some(other) if *other != topic.name => Err(Error::collision(&topic.name, other).verified().into()),
                _ if dry_run || self.is_ours(topic).await? => Ok(()),
                _ => self.write(topic, data, acls).await,
            }
        };
        let written = written.await;
        // If this fails the session has ended, which frees the lock too.
        if !dry_run {
            let _ = self.session.delete(&paths::lock(&topic.name), 0).await;
        }
        written
    }

    /// The config goes first: replicas read it as they create their logs.
    async fn write(&self, topic: &NewTopic, data: Vec<u8>, acls: &Acls) -> Attempt<()> {
        let resource = Resource::Topic(topic.name.clone());
        let (path, config) = (paths::config(&resource), formats::encode(&ConfigZnode::new(topic.config.clone())));
        let mut displaced = None;
        if !self.session.create(&path, config.clone(), &acls.config, Lifetime::Persistent).await.map_err(harmless)? {
            // An orphan, or the first write of a foreign create, which may have finished by now.
            displaced = self.session.get(&path).await?;
            let version = displaced.as_ref().map(|znode| znode.stat.version);
            let is_free = self.session.stat(&paths::topic(&topic.name)).await?.is_none();
            match version.filter(|_| is_free) {
                Some(version) if self.session.set(&path, config, version).await.map_err(harmless)? => {}
                _ => return Err(Setback::not_yet(format!("Another client is writing {path}."))),
            }
        }
        let refusal =
            match self.session.create(&paths::topic(&topic.name), data, &acls.topic, Lifetime::Persistent).await {
                Ok(true) => return Ok(()),
                Ok(false) => Error::exists(&topic.name).verified().into(),
                Err(error) if error.outcome() == Outcome::Unknown => return Err(error),
                Err(error) => error,
            };
        // Best effort: the refusal is what the caller needs to hear.
        let _ = self.put_back(&resource, displaced).await;
        Err(refusal)
    }

    /// The versions make this do nothing if someone has written the config since we did.
    async fn put_back(&self, resource: &Resource, displaced: Option<Znode>) -> Attempt<()> {
        let path = paths::config(resource);
        let undone = match displaced {
            Some(Znode { data, stat }) => self.session.set(&path, data, stat.version + 1).await?,
            None => self.session.delete(&path, 0).await?,
        };
        if undone { self.notify(resource, &self.session.acl_under(paths::CHANGES).await?).await } else { Ok(()) }
    }
}

/// A lock or a config alone makes no topic, whatever became of that write.
fn harmless(error: Setback) -> Setback {
    error.with_outcome(Outcome::NotApplied)
}
