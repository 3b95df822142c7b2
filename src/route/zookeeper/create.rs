//! Creates topics without a transaction, so that the loser of a race cannot overwrite the winner's config.
//!
//! It takes four round trips, for one topic or for a batch:
//!
//! 1. Look, and refuse what can be refused without a write.
//! 2. Take the lock on the name, and look again: another client may have created the topic before we had the lock.
//! 3. Write the config.
//! 4. Write the topic, and unlock.
//!
//! The lock dies with its session. Another session's lock is never deleted, our own earlier one included: it could
//! expire and be taken by someone else between our read and our delete.

use super::formats::{self, ConfigZnode, TopicZnode};
use super::manager::{SessionManager, ZkContext};
use super::session::{Acl, Lifetime, Reply, Session, Znode, check_size};
use super::{configs, paths, read};
use crate::bail;
use crate::model::config::{Config, Resource, zk_validation};
use crate::model::{Attempt, Error, Outcome, Setback, TopicName};
use crate::route::{Created, Layout, Mode, NewTopic};
use futures::future::join_all;
use std::collections::HashMap;
use std::sync::Arc;

/// The version of a znode that has not been written since it was created.
const UNTOUCHED: i32 = 0;

/// Who has a name that does not refuse the topic.
#[derive(PartialEq, Eq)]
enum Name {
    Free,
    /// An earlier attempt, whose reply was lost, has created the topic.
    AlreadyOurs,
}

/// What is left to do once the lock is held.
enum Remainder {
    Nothing,
    /// The config is written, over this one if there was one.
    Topic {
        displaced: Option<Znode>,
    },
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

pub async fn create(
    sessions: Arc<SessionManager>,
    topics: Vec<NewTopic>,
    mode: Mode,
) -> Attempt<Vec<Attempt<Created>>> {
    let topics = &topics[..];
    let first_look = |session: Arc<Session>| async move {
        tokio::join!(join_all(topics.iter().map(|topic| look(&session, topic))), read_acls(&session))
    };
    let (zk, (names, acls)) = sessions.with_read(first_look).await?;
    sessions.check_writable(&zk.snapshot)?;
    let zk = &zk;

    // Each topic counts as created, until a step fails it.
    let mut results: Vec<Attempt<Created>> = topics.iter().map(|topic| Ok(created(zk, topic, mode))).collect();
    let mut pending = Vec::new();
    for (position, (topic, name)) in topics.iter().zip(names).enumerate() {
        match name {
            Ok(Name::Free) => match PendingCreate::checked(zk, position, topic, &acls) {
                Ok(create) => pending.push(create),
                Err(setback) => results[position] = Err(setback.topic(&topic.name)),
            },
            Ok(Name::AlreadyOurs) => {}
            Err(setback) => results[position] = Err(setback),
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
    Ok(results)
}

impl<'a> PendingCreate<'a> {
    /// Refuses a config that the brokers cannot take, and a size that ZooKeeper cannot.
    fn checked(zk: &ZkContext, position: usize, topic: &'a NewTopic, acls: &'a Attempt<Acls>) -> Attempt<Self> {
        let Layout::Assigned(assignment) = &topic.layout else {
            bail!(InternalError, "The ZooKeeper route was given a topic without an assignment.");
        };
        zk_validation::check(&topic.config, &Config::new(), zk.snapshot.releases)?;
        let znode = formats::encode(&TopicZnode::new(topic.id, assignment));
        check_size(&paths::topic(&topic.name), &znode)?;
        Ok(Self { position, topic, znode, acls: acls.as_ref().map_err(Setback::clone)? })
    }
}

fn created(zk: &ZkContext, topic: &NewTopic, mode: Mode) -> Created {
    let has_id = zk.snapshot.keeps_ids && mode == Mode::Write;
    Created { id: has_id.then_some(topic.id), ..Created::default() }
}

async fn read_acls(session: &Session) -> Attempt<Acls> {
    let [lock, config, topic] = [paths::ADMIN, paths::TOPIC_CONFIGS, paths::TOPICS].map(|path| session.acl_under(path));
    Ok(Acls { lock: lock.await?, config: config.await?, topic: topic.await? })
}

/// A name that another topic has is a setback.
fn look<'a>(session: &'a Session, topic: &'a NewTopic) -> impl Reply<Name> + use<'a> {
    let name = &topic.name;
    let path = paths::topic(name);
    // The deletion marker is read after the topic, because the controller removes it last.
    let (stored, marker) = (session.get(&path), session.stat(&paths::deletion(name)));
    async move {
        let stored = stored.await?;
        if let Some(stored) = &stored
            && let Ok(znode) = TopicZnode::parse(&path, &stored.data)
            && znode.id() == Some(topic.id)
        {
            return Ok(Name::AlreadyOurs);
        }
        if marker.await?.is_some() {
            return Err(Setback::being_deleted(name));
        }
        // A deletion may have ended between those two reads, so the topic only exists if it is still there.
        if stored.is_some() && session.stat(&path).await?.is_some() {
            return Err(Error::exists(name).verified().into());
        }
        Ok(Name::Free)
    }
}

async fn validate_all(zk: &ZkContext, pending: &[PendingCreate<'_>]) -> Vec<Attempt<()>> {
    let rivals = read_rivals(&zk.session, pending).await;
    pending.iter().map(|create| check_collision(&create.topic.name, &rivals)).collect()
}

async fn write_all(zk: &ZkContext, pending: &[PendingCreate<'_>]) -> Vec<Attempt<()>> {
    // One flight, in this order: what is read before the lock is held could change before our write.
    let locks: Vec<_> = pending.iter().map(|create| lock(&zk.session, create)).collect();
    let rivals = read_rivals(&zk.session, pending);
    let looks: Vec<_> = pending.iter().map(|create| look(&zk.session, create.topic)).collect();

    let (locks, rivals) = tokio::join!(join_all(locks), rivals);
    let mut writes = Vec::with_capacity(pending.len());
    for ((create, lock), second_look) in pending.iter().zip(locks).zip(looks) {
        let rivals = &rivals;
        writes.push(async move {
            lock?;
            finish_and_unlock(zk, create, begin_under_lock(zk, create, rivals, second_look).await).await
        });
    }
    join_all(writes).await
}

/// Listing all topics is costly, so it is left out if none of the new names can collide.
fn read_rivals<'a>(session: &'a Session, pending: &[PendingCreate<'_>]) -> impl Reply<Rivals> + use<'a> {
    let listing = pending.iter().any(|create| create.topic.name.can_collide()).then(|| read::names(session));
    async {
        let Some(names) = listing else { return Ok(Rivals::new()) };
        Ok(names.await?.into_iter().filter(TopicName::can_collide).map(|name| (name.collision_key(), name)).collect())
    }
}

fn check_collision(name: &TopicName, rivals: &Attempt<Rivals>) -> Attempt<()> {
    let rivals = rivals.as_ref().map_err(Setback::clone)?;
    match rivals.get(&name.collision_key()) {
        Some(rival) if rival != name => Err(Error::collision(name, rival).verified().into()),
        _ => Ok(()),
    }
}

fn lock<'a>(session: &'a Session, create: &PendingCreate<'a>) -> impl Reply<()> + use<'a> {
    let NewTopic { name, id, .. } = create.topic;
    let path = paths::lock(name);
    let is_taken = session.create(&path, id.to_string().into_bytes(), &create.acls.lock, Lifetime::Session);
    async move {
        if !is_taken.await.map_err(made_no_topic)? {
            return Err(Setback::not_yet(format!("Another client is creating '{name}': it holds {path}.")));
        }
        Ok(())
    }
}

async fn begin_under_lock(
    zk: &ZkContext,
    create: &PendingCreate<'_>,
    rivals: &Attempt<Rivals>,
    second_look: impl Reply<Name>,
) -> Attempt<Remainder> {
    check_collision(&create.topic.name, rivals)?;
    if second_look.await? == Name::AlreadyOurs {
        return Ok(Remainder::Nothing);
    }
    // The config goes first, since replicas read it as they create their logs. And the topic waits for its reply, or it
    // could start with a config that is not ours.
    Ok(Remainder::Topic { displaced: write_config(zk, create).await? })
}

/// A failure to unlock is passed over: the session has then ended, which frees the lock too.
async fn finish_and_unlock(zk: &ZkContext, create: &PendingCreate<'_>, remainder: Attempt<Remainder>) -> Attempt<()> {
    let name = &create.topic.name;
    let unlock = || zk.session.delete(&paths::lock(name), UNTOUCHED);
    let Ok(Remainder::Topic { displaced }) = remainder else {
        let _ = unlock().await;
        return remainder.map(drop);
    };
    let is_created =
        zk.session.create(&paths::topic(name), create.znode.clone(), &create.acls.topic, Lifetime::Persistent);
    let (is_created, _) = tokio::join!(is_created, unlock());
    let setback = match is_created {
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
    let (stored, topic) = (zk.session.get(&path), zk.session.stat(&paths::topic(name)));
    let (stored, has_topic) = (stored.await?, topic.await?.is_some());
    if let Some(stored) = stored
        && !has_topic
        && zk.session.set(&path, data, stored.stat.version).await.map_err(made_no_topic)?.is_some()
    {
        return Ok(Some(stored));
    }
    Err(Setback::not_yet(format!("Another client is writing {path}.")))
}

/// Takes back [`write_config`]. It needs no lock: the versions make it do nothing if someone has written the config since.
async fn undo_config(zk: &ZkContext, name: &TopicName, displaced: Option<Znode>) -> Attempt<()> {
    let resource = Resource::Topic(name.clone());
    let path = paths::config(&resource);
    let is_undone = match displaced {
        Some(Znode { data, stat }) => zk.session.set(&path, data, stat.version + 1).await?.is_some(),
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
