//! Writing configs: each patch is judged just before it is sent, and then awaited on every broker.

use super::Job;
use super::canvass::Canvass;
use super::legacy::Node;
use super::retry::{Stakes, Verdict, applied};
use crate::error;
use crate::model::config::{Resource, SettingsQuery};
use crate::model::config::{Settings, same_setting};
use crate::model::error::{listing, spread};
use crate::model::topic::{Cluster, RouteKind};
use crate::model::{BrokerId, Code, Error, Result};
use crate::route::ConfigChange;
use futures::future::join_all;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

/// How often a patch is sent before we conclude that another client means to keep the old value. The repair of a lost
/// growth has the same bound.
pub(super) const MOST_SENDS: usize = 8;
/// How long an old value may be a broker that lags, where nothing else tells that from a patch that was undone.
const CONFIG_LAG: Duration = Duration::from_secs(2);
/// The bounds of the pause in which a rival patch may still overwrite ours. See `pause_for_rivals`.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PatchKind {
    /// Only validated.
    DryRun,
    /// The caller's own values. One that Kafka has lost is sent again, and one that another client has replaced stays.
    Fixed,
    /// Worked out from what is there, as throttles are. If it does not show, it is worked out and sent afresh.
    Derived,
}

#[derive(Clone)]
struct Target {
    /// Its place among the results.
    index: usize,
    resource: Resource,
    /// The keys that were lost, if this is not the first send.
    lost: Option<Vec<String>>,
}

/// The keys of a patch that no broker shows as they were sent.
#[derive(Default)]
struct Strays {
    /// At their old values.
    old: Vec<String>,
    /// At a third value, from another client's change.
    replaced: Vec<String>,
}

impl Job<'_> {
    /// Before each attempt `judge` reads the resources, in one attempt of its own, and gives the change that each
    /// needs now. An empty patch is not sent.
    pub(super) async fn patch<F>(
        &self,
        resources: &[Resource],
        kind: PatchKind,
        judge: impl Fn(Vec<Resource>) -> F,
    ) -> Vec<Result<()>>
    where
        F: Future<Output = Vec<Result<ConfigChange>>>,
    {
        let mut results: Vec<Result<()>> = vec![Ok(()); resources.len()];
        let mut targets: Vec<Target> = resources
            .iter()
            .cloned()
            .enumerate()
            .map(|(index, resource)| Target { index, resource, lost: None })
            .collect();
        for _ in 0..MOST_SENDS {
            let started = Instant::now();
            let mut sent = Vec::new();
            for (target, result) in targets.iter().zip(self.send_patches(&targets, kind, &judge).await) {
                match result {
                    Ok(change) => sent.extend(change.map(|change| (target.index, change))),
                    Err(error) if target.lost.is_some() => results[target.index] = Err(applied(error)),
                    Err(error) => results[target.index] = Err(error),
                }
            }
            // A read through ZooKeeper sees the write at once, and so does a broker in that mode, which reads there.
            if kind == PatchKind::DryRun || self.route.kind() == RouteKind::ZooKeeper {
                return results;
            }
            targets.clear();
            let changes: Vec<&ConfigChange> = sent.iter().map(|(_, change)| change).collect();
            let pause = pause_for_rivals(started.elapsed());
            for ((index, change), lost) in sent.iter().zip(self.until_shown(&changes, kind, pause).await) {
                match lost {
                    Ok(lost) if lost.is_empty() => {}
                    Ok(lost) => {
                        targets.push(Target { index: *index, resource: change.resource.clone(), lost: Some(lost) })
                    }
                    Err(error) => results[*index] = Err(applied(error)),
                }
            }
            if targets.is_empty() {
                return results;
            }
        }
        for Target { index, resource, lost } in targets {
            let (name, keys) = (resource.name(), listing(lost.unwrap_or_default()));
            results[index] = Err(applied(error!(
                Timeout,
                "The config of '{name}' was written {MOST_SENDS} times, and another client keeps putting back {keys}."
            )));
        }
        results
    }

    /// The change that was sent for each target, if it needed one.
    async fn send_patches<F>(
        &self,
        targets: &[Target],
        kind: PatchKind,
        judge: &impl Fn(Vec<Resource>) -> F,
    ) -> Vec<Result<Option<ConfigChange>>>
    where
        F: Future<Output = Vec<Result<ConfigChange>>>,
    {
        let dry_run = kind == PatchKind::DryRun;
        let verdicts = |targets: Vec<Target>| async move {
            let changes = judge(targets.iter().map(|target| target.resource.clone()).collect()).await;
            targets.iter().zip(changes).map(|(target, change)| Ok(verdict_on(change?, target, kind))).collect()
        };
        let write = |changes: Vec<ConfigChange>| async move {
            let results = self.route.patch(changes.clone(), dry_run).await;
            changes.into_iter().zip(results).map(|(change, result)| result.map(|()| Some(change))).collect()
        };
        self.each_judged(targets, Stakes::unless(dry_run), verdicts, write).await
    }

    /// For each change, the keys that did not hold and are worth sending again.
    async fn until_shown(
        &self,
        changes: &[&ConfigChange],
        kind: PatchKind,
        pause: Duration,
    ) -> Vec<Result<Vec<String>>> {
        let (canvass, sent) = (&Canvass::new(self, None), Instant::now());
        let round =
            |changes: Vec<_>| async move { spread(changes.len(), poll(canvass, &changes, kind, sent, pause).await) };
        self.each(changes, Stakes::Read, round).await
    }
}

fn verdict_on(
    mut change: ConfigChange,
    target: &Target,
    kind: PatchKind,
) -> Verdict<ConfigChange, Option<ConfigChange>> {
    if let Some(lost) = target.lost.as_ref().filter(|_| kind == PatchKind::Fixed) {
        change.patch.retain(|key, _| lost.contains(key));
    }
    if change.patch.is_empty() { Verdict::Done(None) } else { Verdict::Write(change) }
}

/// In ZooKeeper mode a broker patches a topic by reading and replacing its whole znode, so of two patches at once one
/// can be lost. It reads from there too, so an old value is no lag.
fn can_be_lost(change: &ConfigChange, cluster: &Cluster) -> bool {
    !cluster.kraft && matches!(change.resource, Resource::Topic(_))
}

/// How long to wait before a patch or a growth is read back. A rival that read the znode before our write can replace
/// it after our reply. Nothing shows one in flight, but the same broker serves it, so it takes about as long as ours
/// did. `send_time` includes our checks and retries, which errs on the long side.
pub(super) fn pause_for_rivals(send_time: Duration) -> Duration {
    send_time.clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
}

async fn poll(
    canvass: &Canvass<'_>,
    changes: &[&ConfigChange],
    kind: PatchKind,
    sent: Instant,
    pause: Duration,
) -> Result<Vec<Result<Vec<String>>>> {
    let is_overdue = sent.elapsed() > CONFIG_LAG;
    let cluster = canvass.cluster().await?;
    if sent.elapsed() < pause && changes.iter().any(|change| can_be_lost(change, &cluster)) {
        return Ok(changes.iter().map(|change| Err(not_safe_from_rivals(change))).collect());
    }
    let peers = canvass.peers().await?;
    let polls: Vec<_> = peers.iter().map(|(id, node)| poll_broker(canvass, *id, node, changes)).collect();
    let mut views: Vec<Vec<Result<Settings>>> = changes.iter().map(|_| Vec::new()).collect();
    for (index, view) in join_all(polls).await.into_iter().flatten() {
        views[index].push(view);
    }
    let mut results = Vec::new();
    for (change, views) in changes.iter().zip(views) {
        let old_means_lost = can_be_lost(change, &cluster);
        results.push(strays(change, views).and_then(|Strays { old, replaced }| match kind {
            _ if old.is_empty() && replaced.is_empty() => Ok(Vec::new()),
            PatchKind::Derived if old_means_lost || is_overdue || !replaced.is_empty() => Ok([old, replaced].concat()),
            PatchKind::Fixed if old_means_lost || old.is_empty() => Ok(old),
            _ => Err(not_shown(change)),
        }));
    }
    Ok(results)
}

async fn poll_broker(
    canvass: &Canvass<'_>,
    id: BrokerId,
    node: &Arc<Node>,
    changes: &[&ConfigChange],
) -> Vec<(usize, Result<Settings>)> {
    let concerns = |resource: &Resource| !matches!(resource, Resource::Broker(other) if *other != id);
    let (indexes, queries): (Vec<usize>, Vec<SettingsQuery>) = changes
        .iter()
        .enumerate()
        .filter(|(_, change)| concerns(&change.resource))
        .map(|(index, change)| (index, SettingsQuery::own(&change.resource)))
        .unzip();
    let views = canvass.ask(id, node, queries.len(), node.settings(queries)).await;
    indexes.into_iter().zip(views.unwrap_or_default()).collect()
}

/// "Not yet" while the brokers disagree.
fn strays(change: &ConfigChange, views: Vec<Result<Settings>>) -> Result<Strays> {
    // A broker that lags may not even know the topic, but one that all have forgotten was deleted.
    let is_missing = |view: &Result<Settings>| view.as_ref().is_err_and(|error| error.code == Code::TopicNotFound);
    if views.iter().any(is_missing) && !views.iter().all(is_missing) {
        return Err(not_shown(change));
    }
    let views: Vec<Settings> = views.into_iter().collect::<Result<_>>()?;
    let source = change.resource.source();
    let mut strays = Strays::default();
    for (key, wanted) in &change.patch {
        if views.iter().all(|view| view.shows(key, source, wanted.as_deref())) {
            continue;
        }
        let shown = views[0].own(key, source);
        if !views.iter().all(|view| same_setting(key, view.own(key, source), shown)) {
            return Err(not_shown(change));
        }
        let is_old = same_setting(key, shown, change.before.own(key, source));
        (if is_old { &mut strays.old } else { &mut strays.replaced }).push(key.clone());
    }
    Ok(strays)
}

fn not_shown(change: &ConfigChange) -> Error {
    Error::pending(format!("Not every broker shows the new config of '{}' yet.", change.resource.name()))
}

fn not_safe_from_rivals(change: &ConfigChange) -> Error {
    Error::pending(format!(
        "The config of '{}' was written, but a patch from another client may still overwrite it. Wait a second, and \
         run the call again.",
        change.resource.name()
    ))
}
