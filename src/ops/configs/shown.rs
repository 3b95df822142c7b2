//! Waits until every broker shows a patch, or shows that it has not held.

use crate::brokers::Broker;
use crate::engine::{Answer, Condition, Context, Observation, Round, converge};
use crate::model::config::{Resource, Settings, SettingsQuery, same_setting};
use crate::model::{Attempt, BrokerId, Code, Setback};
use crate::route::{Capabilities, ConfigChange};
use async_trait::async_trait;
use std::time::Duration;

/// How long an old value may be a broker that lags, where nothing else tells that from a patch that was undone.
const CONFIG_LAG: Duration = Duration::from_secs(2);
/// The bounds of [`pause_for_rivals`].
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PatchKind {
    /// The caller's own values. One that Kafka has lost is sent again, and one that another client has replaced stays.
    Fixed,
    /// Worked out from what is there, as throttles are. If it does not show, it is worked out and sent afresh.
    Derived,
}

pub(super) struct PatchShown {
    kind: PatchKind,
    updates_atomically: bool,
    pause: Duration,
}

/// The keys of a patch that no broker shows as they were sent.
#[derive(Default)]
struct Strays {
    /// At their old values.
    old: Vec<String>,
    /// At a third value, from another client's change.
    replaced: Vec<String>,
}

/// How long to wait before a patch or a growth is read back. A rival that read the znode before our write can replace
/// it after our reply. Nothing shows one in flight, but the same broker serves it, so it takes about as long as ours
/// did. `send_time` includes our checks and retries, which errs on the long side.
pub fn pause_for_rivals(send_time: Duration) -> Duration {
    send_time.clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
}

impl PatchShown {
    pub fn new(kind: PatchKind, capabilities: Capabilities, send_time: Duration) -> Self {
        Self { kind, updates_atomically: capabilities.updates_atomically, pause: pause_for_rivals(send_time) }
    }

    /// For each change, the keys that did not hold and are worth sending again.
    pub async fn run(&self, context: &Context, changes: Vec<ConfigChange>) -> Vec<Answer<ConfigChange, Vec<String>>> {
        converge(context, self, changes, None).await
    }

    /// A broker that can lose a topic's patch also reads that config from ZooKeeper, so an old value there is no lag.
    fn can_be_lost(&self, change: &ConfigChange) -> bool {
        !self.updates_atomically && matches!(change.resource, Resource::Topic(_))
    }

    fn outwait_rivals(&self, change: &ConfigChange, round: &Round) -> Attempt<()> {
        if self.can_be_lost(change) && round.elapsed < self.pause {
            return Err(Setback::not_yet(format!(
                "The config of '{}' was written, but a patch from another client may still overwrite it. Wait a \
                 second, and run the call again.",
                change.resource.name()
            )));
        }
        Ok(())
    }
}

#[async_trait]
impl Condition for PatchShown {
    type Item = ConfigChange;
    type View = Settings;
    type Output = Vec<String>;

    async fn check_route(&self, _: &Context, round: &Round, changes: Vec<&mut ConfigChange>) -> Vec<Attempt<()>> {
        changes.iter().map(|change| self.outwait_rivals(change, round)).collect()
    }

    /// Only a broker itself shows its config.
    fn concerns(&self, change: &ConfigChange, broker: BrokerId) -> bool {
        !matches!(change.resource, Resource::Broker(other) if other != broker)
    }

    async fn observe(&self, _: BrokerId, broker: &dyn Broker, changes: &[&ConfigChange]) -> Vec<Attempt<Settings>> {
        broker.settings(changes.iter().map(|change| SettingsQuery::own(&change.resource)).collect()).await
    }

    fn judge(&self, change: &mut ConfigChange, observation: Observation<Settings>) -> Attempt<Vec<String>> {
        let is_overdue = observation.round.elapsed > CONFIG_LAG;
        let Strays { old, replaced } = strays(change, observation.views.into_values().collect())?;
        let old_means_lost = old.is_empty() || self.can_be_lost(change);
        match self.kind {
            PatchKind::Fixed if old_means_lost => Ok(old),
            PatchKind::Derived if old_means_lost || is_overdue || !replaced.is_empty() => Ok([old, replaced].concat()),
            _ => Err(not_shown(change)),
        }
    }
}

/// "Not yet" while the brokers disagree.
fn strays(change: &ConfigChange, views: Vec<Attempt<Settings>>) -> Attempt<Strays> {
    // A broker that lags may not even know the topic, but one that all have forgotten was deleted.
    let missing = views.iter().filter(|view| view.as_ref().is_err_and(|e| e.has_code(Code::TopicNotFound))).count();
    if missing > 0 && missing < views.len() {
        return Err(not_shown(change));
    }
    let views: Vec<Settings> = views.into_iter().collect::<Attempt<_>>()?;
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
        if same_setting(key, shown, change.before.own(key, source)) {
            strays.old.push(key.clone());
        } else {
            strays.replaced.push(key.clone());
        }
    }
    Ok(strays)
}

fn not_shown(change: &ConfigChange) -> Setback {
    Setback::not_yet(format!("Not every broker shows the new config of '{}' yet.", change.resource.name()))
}

#[cfg(test)]
mod tests {
    use super::PatchKind::{Derived, Fixed};
    use super::*;
    use crate::model::Error;
    use crate::model::config::{Config, Patch, Source};
    use crate::ops::fixtures::{TestRound, name, verdict};

    fn showing(value: &str) -> Attempt<Settings> {
        if value == "no topic" {
            return Err(Error::not_found("t").into());
        }
        Ok(Settings::from_overrides(Config::from([("k".to_owned(), value.to_owned())]), Source::Topic))
    }

    #[test]
    fn a_patch_has_held_is_awaited_or_is_sent_again() {
        // The kind, whether updates are atomic, the seconds waited, what two brokers show, and the verdict.
        let cases = [
            (Fixed, true, 0, ["new", "new"], "done"),
            (Fixed, true, 0, ["new", "old"], "not yet"),
            (Fixed, true, 9, ["old", "old"], "not yet"),
            (Fixed, false, 0, ["old", "old"], "send again"),
            (Fixed, false, 0, ["third", "third"], "done"),
            (Fixed, true, 0, ["new", "no topic"], "not yet"),
            (Fixed, true, 0, ["no topic", "no topic"], "TopicNotFound"),
            (Derived, true, 0, ["old", "old"], "not yet"),
            (Derived, true, 9, ["old", "old"], "send again"),
            (Derived, true, 0, ["third", "third"], "send again"),
        ];
        for (row, (kind, updates_atomically, seconds, shown, expected)) in cases.into_iter().enumerate() {
            let patch = Patch::from([("k".to_owned(), Some("new".to_owned()))]);
            let mut change = ConfigChange::new(Resource::Topic(name()), showing("old").unwrap(), patch);
            let wait = PatchShown { kind, updates_atomically, pause: Duration::ZERO };
            let judged = wait.judge(&mut change, TestRound::after(seconds).observing(shown.map(showing)));
            let is_lost = judged.as_ref().is_ok_and(|lost| !lost.is_empty());
            assert_eq!(if is_lost { "send again".to_owned() } else { verdict(&judged) }, expected, "row {row}");
        }
    }
}
