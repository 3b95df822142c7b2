//! Patching configs, and waiting until every broker shows the change.

use super::canvass::Canvass;
use super::retry::{Stakes, advance, applied};
use super::{Changed, Job};
use crate::model::config::{Patch, Settings, Source, THROTTLED_RATES, patched, same_setting};
use crate::model::error::{only, spread};
use crate::model::topic::{RouteKind, Topic};
use crate::model::{BrokerId, Code, Error, Result, TopicName};
use crate::route::direct::Node;
use crate::route::{ConfigChange, Resource, Scope, SettingsQuery};
use futures::future::join_all;
use std::sync::Arc;

/// A change, and the values that it replaces.
type Pending<'a> = (&'a ConfigChange, Arc<Settings>);

impl Job<'_> {
    pub(super) async fn alter(&self, name: &TopicName, patch: Patch, dry_run: bool) -> Result<Changed<Topic>> {
        self.permit(dry_run)?;
        let change = [ConfigChange { resource: Resource::Topic(name.clone()), patch }];
        let writes = !change[0].patch.is_empty();
        if writes {
            only(self.patch(&change, dry_run).await).map_err(|error| error.topic(name))?;
        }
        let mut topic =
            self.describe_one(name).await.map_err(|error| if writes && !dry_run { applied(error) } else { error })?;
        if dry_run {
            topic.config = topic.config.map(|config| patched(config, &change[0].patch));
        }
        Ok(Changed { value: topic, dry_run })
    }

    /// A patch sets and removes whole keys, so sending it twice does no harm.
    pub(super) async fn patch(&self, changes: &[ConfigChange], dry_run: bool) -> Vec<Result<()>> {
        let queries: Vec<SettingsQuery> = changes.iter().map(|change| query(&change.resource)).collect();
        let before = self.each(&queries, Stakes::Read, |queries| self.route.settings(queries)).await;
        let pending: Vec<Result<Pending>> =
            changes.iter().zip(before).map(|(change, before)| Ok((change, Arc::new(before?)))).collect();
        let written = advance(pending, |pending| self.write_patches(pending, dry_run)).await;
        // A read through ZooKeeper sees the write at once, and so does a broker in that mode, which reads from there.
        if dry_run || self.route.kind() == RouteKind::ZooKeeper {
            return written.into_iter().map(|result| result.map(drop)).collect();
        }
        advance(written, |pending| self.until_shown(pending)).await
    }

    async fn write_patches<'c>(&self, pending: Vec<Pending<'c>>, dry_run: bool) -> Vec<Result<Pending<'c>>> {
        let changes: Vec<ConfigChange> = pending.iter().map(|(change, _)| (*change).clone()).collect();
        let results = self.each(&changes, Stakes::unless(dry_run), |changes| self.route.patch(changes, dry_run)).await;
        pending.into_iter().zip(results).map(|(pending, result)| result.map(|()| pending)).collect()
    }

    async fn until_shown<'c>(&self, pending: Vec<Pending<'c>>) -> Vec<Result<()>> {
        let canvass = &Canvass::new(self, None);
        let round = |pending: Vec<Pending<'c>>| async move { spread(pending.len(), poll(canvass, &pending).await) };
        self.each(&pending, Stakes::Read, round).await.into_iter().map(|result| result.map_err(applied)).collect()
    }
}

/// The only broker settings that we change are the throttle's rates.
fn query(resource: &Resource) -> SettingsQuery {
    let scope = if matches!(resource, Resource::Topic(_)) { Scope::Overrides } else { Scope::Keys(&THROTTLED_RATES) };
    SettingsQuery { resource: resource.clone(), scope }
}

async fn poll(canvass: &Canvass<'_>, pending: &[Pending<'_>]) -> Result<Vec<Result<()>>> {
    let peers = canvass.peers().await?;
    let polls: Vec<_> = peers.iter().map(|(id, node)| poll_broker(canvass, *id, node, pending)).collect();
    let mut views: Vec<Vec<Result<Settings>>> = pending.iter().map(|_| Vec::new()).collect();
    for (index, view) in join_all(polls).await.into_iter().flatten() {
        views[index].push(view);
    }
    Ok(pending.iter().zip(views).map(|((change, before), views)| judge(change, before, views)).collect())
}

async fn poll_broker(
    canvass: &Canvass<'_>,
    id: BrokerId,
    node: &Arc<Node>,
    pending: &[Pending<'_>],
) -> Vec<(usize, Result<Settings>)> {
    let concerns = |resource: &Resource| !matches!(resource, Resource::Broker(other) if *other != id);
    let (indexes, queries): (Vec<usize>, Vec<SettingsQuery>) = pending
        .iter()
        .enumerate()
        .filter(|(_, (change, _))| concerns(&change.resource))
        .map(|(index, (change, _))| (index, query(&change.resource)))
        .unzip();
    let views = canvass.ask(id, node, queries.len(), node.settings(queries)).await;
    indexes.into_iter().zip(views.unwrap_or_default()).collect()
}

fn judge(change: &ConfigChange, before: &Settings, views: Vec<Result<Settings>>) -> Result<()> {
    let not_yet =
        || Error::pending(format!("Not every broker shows the new config of '{}' yet.", change.resource.name()));
    // A broker that lags may not even know the topic, but one that all have forgotten was deleted.
    let is_missing = |view: &Result<Settings>| view.as_ref().is_err_and(|error| error.code == Code::TopicNotFound);
    if views.iter().any(is_missing) && !views.iter().all(is_missing) {
        return Err(not_yet());
    }
    let views: Vec<Settings> = views.into_iter().collect::<Result<_>>()?;
    let source = if matches!(change.resource, Resource::Topic(_)) { Source::Topic } else { Source::Broker };
    let is_settled = |(key, wanted): (&String, &Option<String>)| {
        let all_show = |value: Option<&str>| views.iter().all(|view| same_setting(key, view.own(key, source), value));
        // Or a later change by someone else has overtaken ours everywhere.
        let shown = views.first().and_then(|view| view.own(key, source));
        all_show(wanted.as_deref()) || (all_show(shown) && !all_show(before.own(key, source)))
    };
    if change.patch.iter().all(is_settled) { Ok(()) } else { Err(not_yet()) }
}
