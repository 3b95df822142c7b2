//! Reading and patching configs. A patch is two writes: the config's znode, and a notice that has brokers read it.

use super::formats::{self, ConfigZnode};
use super::manager::ZkContext;
use super::paths;
use super::rewrite::rewrite;
use super::session::{Acl, Lifetime, Reply, Session, Znode, check_size, lost_race};
use crate::bail;
use crate::model::config::catalogue::Release;
use crate::model::config::{Config, Resource, Settings, SettingsQuery, patched, zk_validation};
use crate::model::{Attempt, Error, Outcome, Result, Setback};
use crate::route::{ConfigChange, Mode};

const FIRST_WITH_BROKER_CONFIGS: Release = Release(0, 10, 1);

/// Only overrides: the brokers' own settings are not in ZooKeeper.
pub async fn read_each(session: &Session, queries: &[SettingsQuery]) -> Vec<Attempt<Settings>> {
    let replies: Vec<_> = queries.iter().map(|query| read(session, &query.resource)).collect();
    let mut answers = Vec::with_capacity(replies.len());
    for reply in replies {
        answers.push(reply.await);
    }
    answers
}

fn read<'a>(session: &'a Session, resource: &'a Resource) -> impl Reply<Settings> + use<'a> {
    let path = paths::config(resource);
    let (stored, has_topic) = (session.get(&path), require_topic(session, resource, None));
    async move {
        let stored = stored.await?;
        has_topic.await?;
        Ok(Settings::from_overrides(parse(&path, stored.as_ref())?.config, resource.source()))
    }
}

pub async fn patch(zk: &ZkContext, change: &ConfigChange, mode: Mode) -> Attempt<()> {
    let resource = &change.resource;
    let path = paths::config(resource);
    let (stored, (), queue_acl) = tokio::try_join!(
        zk.session.get(&path),
        require_topic(&zk.session, resource, change.czxid),
        zk.session.acl_under(paths::CHANGES)
    )?;
    let mut znode = parse(&path, stored.as_ref())?;
    let before = std::mem::take(&mut znode.config);
    if is_outdated(change, &before) {
        return Err(lost_race(&path));
    }
    znode.config = patched(before.clone(), &change.patch);
    validate(zk, resource, &znode.config, &before)?;
    let data = formats::encode(&znode);
    check_size(&path, &data)?;
    if mode == Mode::Validate {
        return Ok(());
    }

    if znode.config != before {
        store(zk, resource, data, stored, &queue_acl).await?;
    }
    // Also when nothing has changed, since an earlier attempt may have stopped between the two writes.
    notify(zk, resource, &queue_acl).await.map_err(|setback| {
        setback
            .with_outcome(Outcome::Unknown)
            .prefixed("The config is stored, but running brokers may not have been told: ")
    })
}

/// Tells the running brokers to read the config again.
pub async fn notify(zk: &ZkContext, resource: &Resource, queue_acl: &Acl) -> Attempt<()> {
    let notice = formats::notification(resource, zk.snapshot.only_0_8_brokers);
    zk.session.create(paths::CHANGE, notice, queue_acl, Lifetime::Sequential).await?;
    Ok(())
}

fn parse(path: &str, stored: Option<&Znode>) -> Result<ConfigZnode> {
    ConfigZnode::parse(path, stored.map(|znode| znode.data.as_slice()))
}

/// A config znode can outlive its topic, so it proves nothing. With `czxid`, the topic has to be that very one.
fn require_topic<'a>(session: &'a Session, resource: &'a Resource, czxid: Option<i64>) -> impl Reply<()> + use<'a> {
    let asked = resource.topic().map(|name| (name, session.stat(&paths::topic(name))));
    async move {
        let Some((name, stat)) = asked else { return Ok(()) };
        let stat = stat.await?.ok_or_else(|| Error::not_found(name))?;
        if czxid.is_some_and(|czxid| czxid != stat.czxid) {
            return Err(Setback::not_yet(format!("Another client has just replaced topic '{name}'.")));
        }
        Ok(())
    }
}

/// Whether a key of the patch has changed since the patch was judged. If so, the caller has to judge it again.
fn is_outdated(change: &ConfigChange, stored: &Config) -> bool {
    let source = change.resource.source();
    change.patch.keys().any(|key| stored.get(key).map(String::as_str) != change.before.own(key, source))
}

fn validate(zk: &ZkContext, resource: &Resource, config: &Config, stored: &Config) -> Result<()> {
    let releases = zk.snapshot.releases;
    match resource {
        Resource::Topic(name) => zk_validation::check(config, stored, releases).map_err(|error| error.topic(name)),
        Resource::Broker(_) if releases.newest < FIRST_WITH_BROKER_CONFIGS => {
            bail!(Unsupported, "Throttles need Kafka {FIRST_WITH_BROKER_CONFIGS} or later.")
        }
        Resource::Broker(_) => Ok(()),
    }
}

/// Writes `data`, provided that the config's znode is still as it was read.
async fn store(
    zk: &ZkContext,
    resource: &Resource,
    data: Vec<u8>,
    as_read: Option<Znode>,
    queue_acl: &Acl,
) -> Attempt<()> {
    let path = paths::config(resource);
    let Some(as_read) = as_read else {
        let acl = prepare_parent(zk, resource).await?;
        let is_created = zk.session.create(&path, data, &acl, Lifetime::Persistent).await?;
        return if is_created { Ok(()) } else { Err(lost_race(&path)) };
    };
    let Some(namesake) = rewrite(&zk.session, &path, data, &as_read).await? else { return Ok(()) };
    namesake.put_back(namesake.znode.data.clone()).await?;
    // A replica that was just starting may have read our config. A retry would refuse the namesake, and send no notice.
    notify(zk, resource, queue_acl).await.map_err(|setback| {
        let summary = "Our write has hit a namesake. Its config is back, but running brokers may not have been told: ";
        Setback::Failed(setback.into_error().prefixed(summary).outcome(Outcome::Unknown))
    })?;
    Err(lost_race(&path))
}

/// Makes sure that a new config znode has a parent, and returns the ACL to give it.
async fn prepare_parent(zk: &ZkContext, resource: &Resource) -> Attempt<Acl> {
    if let Resource::Topic(_) = resource {
        return zk.session.acl_under(paths::TOPIC_CONFIGS).await;
    }
    // Brokers before Kafka 1.1 leave this parent to whoever first needs it.
    let acl = zk.session.acl_under(paths::CONFIG).await?;
    zk.session.create(paths::BROKER_CONFIGS, Vec::new(), &acl, Lifetime::Persistent).await?;
    zk.session.acl_under(paths::BROKER_CONFIGS).await
}
