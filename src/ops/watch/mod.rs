//! Following topics as they come, change and go.
//!
//! A watch holds only the topics as it has last reported them. Each look starts with a cheap glance. That may come from
//! a broker which is behind, so it only says which topics to ask every broker about. The next look waits until the
//! reader has taken the last one's events, which is how a slow reader gets the net change.

mod change;
mod confirm;

use crate::engine::{Context, WarningCode, optional};
use crate::model::config::Scope;
use crate::model::input::Input;
use crate::model::selector::Selector;
use crate::model::topic::{ListedTopic, Topic};
use crate::model::{Attempt, Code, Result, TopicName};
use crate::ops::lookup::{moves, select, settings};
use crate::route::{Glance, Server};
use crate::{arguments, error, options};
use change::{Event, EventKind};
use confirm::{Finding, Suspect};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;
use tokio::time::{Instant, sleep_until};

const DAY_MS: i64 = 86_400_000;
/// So that parsing them never holds the event loop for long.
const EVENTS_PER_DELIVERY: usize = 100;
/// How long reads may fail, or a change may wait for a broker, before that is worth a warning.
const PATIENCE: Duration = Duration::from_secs(2);
/// The first broker to come back in ZooKeeper mode lists no topics until its controller has loaded them.
const RECOVERY: Duration = Duration::from_secs(10);

options! {
    pub struct WatchOptions {
        "intervalMs" => interval: Interval = Interval(Duration::from_secs(1)),
        "config" => config: bool = false,
    }
}

pub struct Interval(Duration);

arguments! {
    Interval => |input| Ok(Interval(Duration::from_millis(Input::between(input, 1, DAY_MS)? as u64))),
}

struct Watch<'a> {
    selector: &'a Selector,
    with_config: bool,
    /// As the reader knows them.
    known: BTreeMap<TopicName, Topic>,
    /// For each topic that was last listed, whether the selector picks it. That can take a trip to JavaScript.
    is_picked: BTreeMap<TopicName, bool>,
    /// The topics with a change that cannot be reported yet, and since when.
    held: BTreeMap<TopicName, Instant>,
    looks: u64,
    is_cluster_out: bool,
    /// Until then a topic that is missing may only seem so.
    recovering_until: Option<Instant>,
}

/// Runs until it is aborted, or fails for a reason that waiting cannot mend.
pub async fn watch_topics(context: &Context, selector: &Selector, options: &WatchOptions) -> Result<()> {
    match follow(context, selector, options).await {
        Err(error) if error.code == Code::Aborted => Ok(()),
        ending => ending,
    }
}

async fn follow(context: &Context, selector: &Selector, options: &WatchOptions) -> Result<()> {
    let mut watch = Watch::new(selector, options.config);
    let (mut context, mut look_began) = (context.clone(), Instant::now());
    let mut events = watch.begin(&context).await?;
    loop {
        for some in std::mem::take(&mut events).chunks(EVENTS_PER_DELIVERY) {
            let json = serde_json::to_string(some).map_err(|cause| error!(InternalError, "{cause}"))?;
            context.unless_aborted(context.caller().deliver(json)).await?;
        }
        context.unless_aborted(sleep_until(look_began + options.interval.0)).await?;
        (context, look_began) = (context.next_round(), Instant::now());
        events = watch.look_unless_out(&context).await?;
    }
}

impl<'a> Watch<'a> {
    fn new(selector: &'a Selector, with_config: bool) -> Self {
        let (known, is_picked, held) = Default::default();
        Self { selector, with_config, known, is_picked, held, looks: 0, is_cluster_out: false, recovering_until: None }
    }

    /// Unlike a later look it fails without a cluster, as any call does. A wrong address must not look like no topics.
    async fn begin(&mut self, context: &Context) -> Result<Vec<Event>> {
        let cluster = context.cluster().await?;
        let names = select::candidates(context, self.selector).await?;
        let suspects = names.into_iter().map(Suspect::at_start).collect();
        let mut topics = Vec::new();
        for (name, finding) in confirm::ask(context, suspects, self.with_config, cluster).await? {
            match finding {
                Finding::Agreed(topic) | Finding::Disputed { sample: topic, .. } => topics.extend(topic),
                Finding::NotUsable { topic, .. } => topics.push(topic),
                Finding::Unreadable(error) if error.is_damaged() => _ = self.held.insert(name, Instant::now()),
                Finding::Unreadable(error) => return Err(error),
            }
        }
        optional::if_prompt(context, moves::try_mark_lagging(context, topics.iter_mut().collect())).await;
        self.known = topics.iter().map(|topic| (topic.name.clone(), topic.clone())).collect();
        Ok(topics.into_iter().map(|topic| Event::new(EventKind::Existing, topic)).collect())
    }

    async fn look_unless_out(&mut self, context: &Context) -> Result<Vec<Event>> {
        match self.look(context).await {
            Err(error) if matches!(error.code, Code::ConnectionFailed | Code::Timeout | Code::ClusterError) => {
                if !std::mem::replace(&mut self.is_cluster_out, true) {
                    let message = format!("The watch has lost the cluster, and goes on once that is back. {error}");
                    context.warn(WarningCode::BrokersUnreachable, None, message);
                }
                Ok(Vec::new())
            }
            events => events,
        }
    }

    async fn look(&mut self, context: &Context) -> Result<Vec<Event>> {
        let began = Instant::now();
        let suspects = self.suspects(context).await?;
        let mut findings = BTreeMap::new();
        if !suspects.is_empty() {
            let cluster = optional::read_for(context, PATIENCE, || context.route().cluster()).await?;
            let suspects = suspects.into_iter().map(|name| Suspect::since(self.known.get(&name), name)).collect();
            findings = confirm::ask(context, suspects, self.with_config, cluster).await?;
        }
        let capabilities = context.capabilities().await?;
        let was_out = std::mem::take(&mut self.is_cluster_out) || began.elapsed() > RECOVERY;
        if was_out && matches!(capabilities.server, Server::ZooKeeperMode | Server::KafkaBefore2) {
            self.recovering_until = Some(Instant::now() + RECOVERY);
        }
        let mut events = Vec::new();
        for (name, finding) in findings {
            events.extend(self.take(context, name, finding, capabilities.reads_source));
        }
        Ok(events)
    }

    /// The topics that may have changed.
    async fn suspects(&mut self, context: &Context) -> Result<BTreeSet<TopicName>> {
        let turn = self.looks;
        self.looks += 1;
        let glance = match self.selector {
            Selector::Names(names) => Glance { names: names.clone(), lists_all: false, turn },
            Selector::Filter(_) => Glance { names: self.known.keys().cloned().collect(), lists_all: true, turn },
        };
        let overview = optional::read_for(context, PATIENCE, || context.route().glance(glance.clone())).await?;
        let mut suspects: BTreeSet<TopicName> = self.held.keys().cloned().collect();
        for (name, shown) in glance.names.into_iter().zip(overview.topics) {
            if !shown.is_ok_and(|shown| change::has_same_state(self.known.get(&name), shown.as_ref())) {
                suspects.insert(name);
            }
        }
        self.pick_among(context, overview.listed).await?;
        let new = self.is_picked.iter().filter(|(name, is_picked)| **is_picked && !self.known.contains_key(*name));
        suspects.extend(new.map(|(name, _)| name.clone()));
        if self.with_config {
            suspects.extend(self.with_other_configs(context).await);
        }
        Ok(suspects)
    }

    async fn pick_among(&mut self, context: &Context, listed: Vec<ListedTopic>) -> Result<()> {
        let admitted = listed.into_iter().filter(|topic| !topic.internal || self.selector.admits_internal(&topic.name));
        let names: BTreeSet<TopicName> = admitted.map(|topic| topic.name).collect();
        self.is_picked.retain(|name, _| names.contains(name));
        let new: Vec<TopicName> = names.into_iter().filter(|name| !self.is_picked.contains_key(name)).collect();
        if !new.is_empty() {
            let picked = select::pick(context, self.selector, new.clone()).await?;
            self.is_picked.extend(new.into_iter().map(|name| (name, false)));
            self.is_picked.extend(picked.into_iter().map(|name| (name, true)));
        }
        Ok(())
    }

    /// A read that fails is left to the next look.
    async fn with_other_configs(&self, context: &Context) -> Vec<TopicName> {
        let names: Vec<TopicName> = self.known.keys().cloned().collect();
        let configs = settings::if_prompt(&context.leaving_time(), &names, Scope::Overrides).await;
        let differs = |topic: &Topic, read: Attempt<_>| read.is_ok_and(|config| topic.config != Some(config));
        let configs = configs.into_iter().map(|read| read.map(|settings| settings.overrides()));
        let changed =
            self.known.values().zip(configs).filter_map(|(topic, read)| differs(topic, read).then_some(topic));
        changed.map(|topic| topic.name.clone()).collect()
    }

    /// The events that a finding comes to.
    fn take(&mut self, context: &Context, name: TopicName, finding: Finding, shows_moves: bool) -> Vec<Event> {
        let is_recovering = self.recovering_until.is_some_and(|until| Instant::now() < until);
        match finding {
            Finding::Agreed(None) if is_recovering && self.known.contains_key(&name) => Vec::new(),
            // Its partitions lose their leaders on the way, and a controller may yet drop the request.
            Finding::Agreed(Some(topic)) if topic.marked_for_deletion && !self.is_replaced_by(&topic) => {
                self.held.remove(&name);
                Vec::new()
            }
            Finding::Agreed(topic) => {
                self.held.remove(&name);
                self.advance(&name, topic.filter(|topic| !topic.marked_for_deletion), shows_moves)
            }
            Finding::NotUsable { topic, reason } => {
                self.hold(context, &name, WarningCode::BrokersUnreachable, &reason);
                if self.is_replaced_by(&topic) { self.advance(&name, None, shows_moves) } else { Vec::new() }
            }
            Finding::Disputed { reason, .. } => {
                self.hold(context, &name, WarningCode::BrokersUnreachable, &reason);
                Vec::new()
            }
            Finding::Unreadable(error) => {
                let code = if error.is_damaged() { WarningCode::DamagedZnode } else { WarningCode::CheckSkipped };
                self.hold(context, &name, code, &error.message);
                Vec::new()
            }
        }
    }

    fn is_replaced_by(&self, topic: &Topic) -> bool {
        self.known.get(&topic.name).is_some_and(|known| change::is_namesake(known, topic))
    }

    fn advance(&mut self, name: &TopicName, mut now: Option<Topic>, shows_moves: bool) -> Vec<Event> {
        let before = self.known.remove(name);
        if !shows_moves && let (Some(before), Some(now)) = (&before, &mut now) {
            change::infer_moves(before, now);
        }
        self.known.extend(now.clone().map(|topic| (name.clone(), topic)));
        change::events(before, now)
    }

    fn hold(&mut self, context: &Context, name: &TopicName, code: WarningCode, reason: &str) {
        if self.held.entry(name.clone()).or_insert_with(Instant::now).elapsed() >= PATIENCE {
            context.warn(code, None, format!("The watch is holding a change back. {reason}"));
        }
    }
}
