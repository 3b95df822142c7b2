//! Creates topics without a transaction, so that the loser of a race cannot overwrite the winner's config.
//!
//! Each topic goes through these steps, and a batch pipelines each of them:
//!
//! 1. Look: refuse what can be refused without a write.
//! 2. Take the lock on the name.
//! 3. Look again, since another client may have created the topic before we had the lock.
//! 4. Write the config, and then the topic.
//! 5. Unlock.
//!
//! The lock dies with its session. Another session's lock is never deleted, our own earlier one included: it could
//! expire and be taken by someone else between our read and our delete.

use super::formats::{self, ConfigZnode, TopicZnode};
use super::manager::ZkContext;
use super::session::{Acl, Lifetime, Znode, check_size};
use super::{configs, paths, read};
use crate::bail;
use crate::model::config::{Config, Resource, zk_validation};
use crate::model::{Assignment, Attempt, Error, Outcome, Result, Setback, TopicName};
use crate::route::{Created, Layout, Mode, NewTopic};
use futures::future::join_all;
use std::collections::HashMap;

/// The version of a znode that has not been written since it was created.
const UNTOUCHED: i32 = 0;

/// What the first look finds, unless it refuses the topic.
enum Look {
    /// The name is free, and this is what to write into the topic's znode.
    Free(Vec<u8>),
    /// An earlier attempt, whose reply was lost, has created the topic.
    AlreadyOurs,
}

/// A topic that has passed the first look.
struct PendingCreate<'a> {
    /// Its place in the caller's list.
    position: usize,
    topic: &'a NewTopic,
    znode: Vec<u8>,
    acls: &'a Acls,
}

/// For each znode that a create writes.
struct Acls {
    lock: Acl,
    config: Acl,
    topic: Acl,
}

/// The existing topics that a new name could collide with, by their collision key.
type Rivals = HashMap<String, TopicName>;

pub async fn create(zk: &ZkContext, topics: &[NewTopic], mode: Mode) -> Vec<Attempt<Created>> {
    let (looks, acls) = tokio::join!(join_all(topics.iter().map(|topic| look(zk, topic))), read_acls(zk));
    // Each topic counts as created, until a step fails it.
    let mut results: Vec<Attempt<Created>> = topics.iter().map(|topic| Ok(created(zk, topic, mode))).collect();
    let mut pending = Vec::new();
    for (position, look) in looks.into_iter().enumerate() {
        let topic = &topics[position];
        match (look, &acls) {
            (Ok(Look::Free(znode)), Ok(acls)) => pending.push(PendingCreate { position, topic, znode, acls }),
            (Ok(Look::Free(_)), Err(setback)) => results[position] = Err(setback.clone().topic(&topic.name)),
            (Ok(Look::AlreadyOurs), _) => {}
            (Err(setback), _) => results[position] = Err(setback),
        }
    }

    let answers = match mode {
        Mode::Write => write_all(zk, &pending).await,
        Mode::Validate => validate_all(zk, &pending).await,
    };
    for (create, answer) in pending.iter().zip(answers) {
        if let Err(setback) = answer {
            results[create.position] = Err(setback.topic(&create.topic.name));
        }
    }
    results
}

fn created(zk: &ZkContext, topic: &NewTopic, mode: Mode) -> Created {
    let has_id = zk.snapshot.keeps_ids && mode == Mode::Write;
    Created { id: has_id.then_some(topic.id), ..Created::default() }
}

async fn read_acls(zk: &ZkContext) -> Attempt<Acls> {
    let (lock, config, topic) = tokio::try_join!(
        zk.session.acl_under(paths::ADMIN),
        zk.session.acl_under(paths::TOPIC_CONFIGS),
        zk.session.acl_under(paths::TOPICS),
    )?;
    Ok(Acls { lock, config, topic })
}

async fn look(zk: &ZkContext, topic: &NewTopic) -> Attempt<Look> {
    let Layout::Assigned(assignment) = &topic.layout else {
        bail!(InternalError, "The ZooKeeper route was given a topic without an assignment.");
    };
    if is_already_ours(zk, topic).await? {
        return Ok(Look::AlreadyOurs);
    }
    let znode = checked_znode(zk, topic, assignment).map_err(|error| error.topic(&topic.name))?;
    Ok(Look::Free(znode))
}

/// The data of the topic's znode, if the brokers can take the config and ZooKeeper the size.
fn checked_znode(zk: &ZkContext, topic: &NewTopic, assignment: &Assignment) -> Result<Vec<u8>> {
    zk_validation::check(&topic.config, &Config::new(), zk.snapshot.releases)?;
    let znode = formats::encode(&TopicZnode::new(topic.id, assignment));
    check_size(&paths::topic(&topic.name), &znode)?;
    Ok(znode)
}

/// `true` if the topic exists with the id that we chose, and `false` if the name is free. Anything else is a setback.
async fn is_already_ours(zk: &ZkContext, topic: &NewTopic) -> Attempt<bool> {
    let name = &topic.name;
    let path = paths::topic(name);
    let stored = zk.session.get(&path).await?;
    if let Some(stored) = &stored
        && let Ok(znode) = TopicZnode::parse(&path, &stored.data)
        && znode.id() == Some(topic.id)
    {
        return Ok(true);
    }
    // The deletion marker is read after the topic, because the controller removes it last.
    if zk.session.stat(&paths::deletion(name)).await?.is_some() {
        return Err(Setback::being_deleted(name));
    }
    // A deletion may have ended between those two reads, so the topic only exists if it is still there.
    if stored.is_some() && zk.session.stat(&path).await?.is_some() {
        return Err(Error::exists(name).verified().into());
    }
    Ok(false)
}

async fn validate_all(zk: &ZkContext, pending: &[PendingCreate<'_>]) -> Vec<Attempt<()>> {
    let rivals = read_rivals(zk, pending).await;
    pending.iter().map(|create| check_collision(&create.topic.name, &rivals)).collect()
}

async fn write_all(zk: &ZkContext, pending: &[PendingCreate<'_>]) -> Vec<Attempt<()>> {
    let locks = join_all(pending.iter().map(|create| lock(zk, create))).await;
    // Listed after the locks are held, or a colliding name could slip in between.
    let rivals = read_rivals(zk, pending).await;
    let mut writes = Vec::with_capacity(pending.len());
    for (create, lock) in pending.iter().zip(locks) {
        writes.push(write_and_unlock(zk, create, lock, &rivals));
    }
    join_all(writes).await
}

/// Listing all topics is costly, so it is left out if none of the new names can collide.
async fn read_rivals(zk: &ZkContext, pending: &[PendingCreate<'_>]) -> Attempt<Rivals> {
    if !pending.iter().any(|create| create.topic.name.can_collide()) {
        return Ok(Rivals::new());
    }
    let names = read::names(zk).await?;
    Ok(names.into_iter().filter(TopicName::can_collide).map(|name| (name.collision_key(), name)).collect())
}

fn check_collision(name: &TopicName, rivals: &Attempt<Rivals>) -> Attempt<()> {
    let rivals = rivals.as_ref().map_err(Setback::clone)?;
    match rivals.get(&name.collision_key()) {
        Some(rival) if rival != name => Err(Error::collision(name, rival).verified().into()),
        _ => Ok(()),
    }
}

async fn lock(zk: &ZkContext, create: &PendingCreate<'_>) -> Attempt<()> {
    let NewTopic { name, id, .. } = create.topic;
    let path = paths::lock(name);
    let owner = id.to_string().into_bytes();
    if !zk.session.create(&path, owner, &create.acls.lock, Lifetime::Session).await.map_err(made_no_topic)? {
        return Err(Setback::not_yet(format!("Another client is creating '{name}': it holds {path}.")));
    }
    Ok(())
}

async fn write_and_unlock(
    zk: &ZkContext,
    create: &PendingCreate<'_>,
    lock: Attempt<()>,
    rivals: &Attempt<Rivals>,
) -> Attempt<()> {
    lock?;
    let written = write_under_lock(zk, create, rivals).await;
    // If this fails the session has ended, which frees the lock too.
    let _ = zk.session.delete(&paths::lock(&create.topic.name), UNTOUCHED).await;
    written
}

async fn write_under_lock(zk: &ZkContext, create: &PendingCreate<'_>, rivals: &Attempt<Rivals>) -> Attempt<()> {
    let name = &create.topic.name;
    check_collision(name, rivals)?;
    if is_already_ours(zk, create.topic).await? {
        return Ok(());
    }
    // The config goes first: replicas read it as they create their logs.
    let displaced = write_config(zk, create).await?;
    let path = paths::topic(name);
    let setback = match zk.session.create(&path, create.znode.clone(), &create.acls.topic, Lifetime::Persistent).await {
        Ok(true) => return Ok(()),
        // Kafka's own writers do not take our lock, and one of them has won.
        Ok(false) => Error::exists(name).verified().into(),
        // The topic may exist, so its config has to stay.
        Err(setback) if setback.outcome() == Outcome::Unknown => return Err(setback),
        Err(setback) => setback,
    };
    // A failure to undo is passed over: why there is no topic is what the caller needs to hear.
    let _ = undo_config(zk, name, displaced).await;
    Err(setback)
}

/// Returns the config that it has overwritten, if there was one.
async fn write_config(zk: &ZkContext, create: &PendingCreate<'_>) -> Attempt<Option<Znode>> {
    let NewTopic { name, config, .. } = create.topic;
    let path = paths::config(&Resource::Topic(name.clone()));
    let data = formats::encode(&ConfigZnode::new(config.clone()));
    if zk.session.create(&path, data.clone(), &create.acls.config, Lifetime::Persistent).await.map_err(made_no_topic)? {
        return Ok(None);
    }
    // The config that is there has outlived its topic, or is the first write of a foreign create. That create may have
    // finished by now, so the config is only overwritten if there is still no topic.
    let stored = zk.session.get(&path).await?;
    let has_topic = zk.session.stat(&paths::topic(name)).await?.is_some();
    if let Some(stored) = stored
        && !has_topic
        && zk.session.set(&path, data, stored.stat.version).await.map_err(made_no_topic)?
    {
        return Ok(Some(stored));
    }
    Err(Setback::not_yet(format!("Another client is writing {path}.")))
}

/// Takes back [`write_config`]. The versions make this do nothing if someone has written the config since.
async fn undo_config(zk: &ZkContext, name: &TopicName, displaced: Option<Znode>) -> Attempt<()> {
    let resource = Resource::Topic(name.clone());
    let path = paths::config(&resource);
    let is_undone = match displaced {
        Some(Znode { data, stat }) => zk.session.set(&path, data, stat.version + 1).await?,
        None => zk.session.delete(&path, UNTOUCHED).await?,
    };
    if !is_undone {
        return Ok(());
    }
    // The winner's replicas may have read our config meanwhile.
    let queue_acl = zk.session.acl_under(paths::CHANGES).await?;
    configs::notify(zk, &resource, &queue_acl).await
}

/// A lock or a config alone makes no topic, whatever became of that write.
fn made_no_topic(setback: Setback) -> Setback {
    setback.with_outcome(Outcome::NotApplied)
}
