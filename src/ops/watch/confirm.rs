//! What has really become of the topics that may have changed.
//!
//! Each broker's copy of the metadata only moves forward. So if a change is reported only when most brokers have
//! answered and all of those agree, no later report can go back before it. A route that reads the cluster's own record
//! needs the brokers only to see that new partitions take writes.

use super::change::{has_same_state, is_namesake};
use crate::brokers::Broker;
use crate::engine::{Answer, Condition, Context, Observation, converge};
use crate::model::attempt::per_item;
use crate::model::config::{Scope, Settings, SettingsQuery};
use crate::model::error::listing;
use crate::model::moves::PartitionRef;
use crate::model::topic::{Cluster, Partition, Topic};
use crate::model::{Attempt, BrokerId, Code, Error, Result, Setback, TopicName};
use crate::ops::lookup::settings;
use crate::route::Detail;
use async_trait::async_trait;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

/// How long one look waits for brokers to agree, or for a leader to open its log. The other events wait meanwhile.
const USUAL_LAG: Duration = Duration::from_millis(300);
/// The same for the first look, which has no earlier state to stay with.
const LAG_AT_START: Duration = Duration::from_secs(3);
/// Time enough for a wait to give up on a silent broker.
const LONGEST_SILENCE: Duration = Duration::from_secs(8);

/// A topic that may have changed.
pub struct Suspect {
    name: TopicName,
    since: Since,
    /// What the cluster's own record has, where the route reads that.
    at_source: Option<Topic>,
    /// The answers so far, while other brokers have yet to give theirs.
    heard: BTreeMap<BrokerId, View>,
}

enum Since {
    Start,
    /// The topic as it was last reported, if it was.
    Report(Option<Topic>),
}

pub enum Finding {
    Agreed(Option<Topic>),
    /// It is there, but some of its new partitions would refuse a write.
    NotUsable {
        topic: Topic,
        reason: String,
    },
    /// `sample` is one broker's view.
    Disputed {
        sample: Option<Topic>,
        reason: String,
    },
    /// This user may not describe it, or its znode is damaged.
    Unreadable(Error),
}

/// What one broker says of one topic.
struct View {
    shown: Option<Topic>,
    /// The new partitions for which it has answered as their leader.
    served: BTreeSet<i32>,
}

struct Agreement<'a> {
    context: &'a Context,
    with_config: bool,
}

/// One finding for each suspect, sorted by name. An error stands for the whole cluster.
pub async fn ask(
    context: &Context,
    suspects: Vec<Suspect>,
    with_config: bool,
    cluster: Arc<Cluster>,
) -> Result<BTreeMap<TopicName, Finding>> {
    let mut findings = BTreeMap::new();
    let reads_source = context.capabilities().await?.reads_source;
    let open = if reads_source { ask_source(context, suspects, with_config, &mut findings).await? } else { suspects };
    let agreement = Agreement { context, with_config: with_config && !reads_source };
    for Answer { item, result } in converge(context, &agreement, open, Some(cluster)).await {
        findings.insert(item.name, result.or_else(unless_about_topic)?);
    }
    Ok(findings)
}

/// Returns the suspects that need the brokers too.
async fn ask_source(
    context: &Context,
    suspects: Vec<Suspect>,
    with_config: bool,
    findings: &mut BTreeMap<TopicName, Finding>,
) -> Result<Vec<Suspect>> {
    let names = suspects.iter().map(|suspect| suspect.name.clone()).collect();
    let route = context.route();
    let read = |names: Vec<TopicName>| async move {
        let read_configs = with_config.then_some(|queries| route.settings(queries));
        try_read(context, names, |names| route.topics(names, Detail::State), read_configs).await
    };
    let mut open = Vec::new();
    for (suspect, answer) in suspects.into_iter().zip(context.read_each(names, read).await) {
        match answer.result {
            Ok(Some(topic)) if !topic.marked_for_deletion && !suspect.new_partitions(&topic).is_empty() => {
                open.push(Suspect { at_source: Some(topic), ..suspect });
            }
            stored => _ = findings.insert(suspect.name, stored.map(Finding::Agreed).or_else(unless_about_topic)?),
        }
    }
    Ok(open)
}

fn unless_about_topic(error: Error) -> Result<Finding> {
    if error.is_damaged() || (error.code == Code::NotAuthorized && error.topic.is_some()) {
        return Ok(Finding::Unreadable(error));
    }
    Err(error)
}

/// A config names no topic id, so the topics are read before and after it.
async fn try_read<T, S>(
    context: &Context,
    names: Vec<TopicName>,
    read_topics: impl Fn(Vec<TopicName>) -> T,
    read_configs: Option<impl FnOnce(Vec<SettingsQuery>) -> S>,
) -> Vec<Attempt<Option<Topic>>>
where
    T: Future<Output = Vec<Attempt<Option<Topic>>>>,
    S: Future<Output = Vec<Attempt<Settings>>>,
{
    let first = read_topics(names.clone()).await;
    let Some(read_configs) = read_configs else { return first };
    let configs = read_configs(names.iter().map(|name| SettingsQuery::topic(name, Scope::Overrides)).collect()).await;
    let second = read_topics(names).await;
    let reads = first.into_iter().zip(configs).zip(second);
    reads.map(|((first, config), second)| add_config(context, first?, config, second?)).collect()
}

fn add_config(
    context: &Context,
    first: Option<Topic>,
    config: Attempt<Settings>,
    second: Option<Topic>,
) -> Attempt<Option<Topic>> {
    let Some(topic) = second else { return Ok(None) };
    let is_missing = config.as_ref().is_err_and(|setback| setback.has_code(Code::TopicNotFound));
    if is_missing || first.is_none_or(|first| is_namesake(&first, &topic)) {
        return Err(Setback::not_yet(format!("Topic '{}' has just been replaced.", topic.name)));
    }
    let config = match config {
        Err(setback) if setback.may_pass() => return Err(setback),
        read => settings::unless_unreadable(context, &topic.name, read.map_err(Setback::into_error))?,
    };
    Ok(Some(Topic { config: config.map(|settings| settings.overrides()), ..topic }))
}

impl Suspect {
    pub fn at_start(name: TopicName) -> Self {
        Self { name, since: Since::Start, at_source: None, heard: BTreeMap::new() }
    }

    pub fn since(reported: Option<&Topic>, name: TopicName) -> Self {
        Self { since: Since::Report(reported.cloned()), ..Self::at_start(name) }
    }

    /// Those that an event would announce.
    fn new_partitions<'a>(&self, topic: &'a Topic) -> &'a [Partition] {
        match &self.since {
            Since::Start => &[],
            Since::Report(Some(known)) if !is_namesake(known, topic) => {
                topic.partitions.get(known.partitions.len()..).unwrap_or_default()
            }
            Since::Report(_) => &topic.partitions,
        }
    }

    /// The first new partition that would refuse a write. A growth does not wait for one that has lost its leader again,
    /// since that would hide the loss.
    fn first_unusable<'a>(&self, topic: &'a Topic, observation: &Observation<View>) -> Option<&'a Partition> {
        let new = self.new_partitions(topic);
        let is_growth = new.len() < topic.partitions.len();
        let is_served = |id| observation.views.values().flatten().any(|view| view.served.contains(&id));
        // Through ZooKeeper this client may have no path to the leader, or no permission to ask it.
        let is_out_of_sight = |leader| {
            let has_refused = matches!(observation.views.get(&leader), Some(Err(Setback::Failed(_))));
            let is_hidden = observation.brokers.get(&leader).is_none_or(|facts| facts.may_be_hidden);
            self.at_source.is_some() && (has_refused || is_hidden)
        };
        new.iter().find(|partition| match partition.leader {
            Some(leader) => !is_served(partition.id) && !is_out_of_sight(leader),
            None => partition.starting || !is_growth,
        })
    }

    fn judge(&self, observation: &Observation<View>) -> Finding {
        let answered =
            observation.views.iter().filter_map(|(id, view)| Some((*id, view.as_ref().ok()?.shown.as_ref())));
        let views: BTreeMap<BrokerId, Option<&Topic>> = answered.collect();
        let topic = match &self.at_source {
            Some(stored) => {
                match views.iter().find(|(_, shown)| !shown.is_some_and(|shown| shows_all(shown, stored))) {
                    Some((id, _)) => return not_usable(stored, format!("Broker {id} is behind ZooKeeper.")),
                    None => Some(stored),
                }
            }
            None => match agreed_view(&views, observation.brokers.len()) {
                Ok(topic) => topic,
                Err(reason) => {
                    return Finding::Disputed { sample: views.values().find_map(|shown| shown.cloned()), reason };
                }
            },
        };
        match topic.and_then(|topic| Some((topic, self.first_unusable(topic, observation)?))) {
            Some((topic, partition)) => not_usable(topic, format!("{}-{} takes no writes.", self.name, partition.id)),
            None => Finding::Agreed(topic.cloned()),
        }
    }
}

fn not_usable(topic: &Topic, reason: String) -> Finding {
    Finding::NotUsable { topic: topic.clone(), reason }
}

fn shows_all(shown: &Topic, stored: &Topic) -> bool {
    shown.id.zip(stored.id).is_none_or(|(shown, stored)| shown == stored)
        && shown.partitions.len() >= stored.partitions.len()
}

/// The error is the reason for a warning. It names no topic, since one broker that lags holds many back.
fn agreed_view<'a>(
    views: &BTreeMap<BrokerId, Option<&'a Topic>>,
    listed: usize,
) -> std::result::Result<Option<&'a Topic>, String> {
    let Some(&first) = views.values().next().filter(|_| views.len() * 2 > listed) else {
        return Err(format!("Too few brokers answer: {} of {listed}.", views.len()));
    };
    let config_of = |topic: Option<&'a Topic>| topic.map(|topic| &topic.config);
    let agrees = |id: &BrokerId| has_same_state(first, views[id]) && config_of(first) == config_of(views[id]);
    let (some, others): (Vec<BrokerId>, Vec<BrokerId>) = views.keys().copied().partition(agrees);
    if others.is_empty() {
        return Ok(first);
    }
    Err(format!("Brokers [{}] and [{}] show different topics, so some are behind.", listing(some), listing(others)))
}

#[async_trait]
impl Condition for Agreement<'_> {
    type Item = Suspect;
    type View = View;
    type Output = Finding;

    fn concerns(&self, suspect: &Suspect, broker: BrokerId) -> bool {
        !suspect.heard.contains_key(&broker)
    }

    async fn observe(&self, id: BrokerId, broker: &dyn Broker, suspects: &[&Suspect]) -> Vec<Attempt<View>> {
        let names = suspects.iter().map(|suspect| suspect.name.clone()).collect();
        let read_configs = self.with_config.then_some(|queries| broker.settings_sparingly(queries));
        let shown = try_read(self.context, names, |names| broker.topics(names), read_configs).await;
        let mut led = Vec::new();
        for (suspect, topic) in suspects.iter().zip(&shown) {
            let Ok(Some(topic)) = topic else { continue };
            let own = suspect.new_partitions(suspect.at_source.as_ref().unwrap_or(topic)).iter();
            led.extend(own.filter(|new| new.leader == Some(id)).map(|new| PartitionRef::new(&topic.name, new.id)));
        }
        let mut served = BTreeMap::<TopicName, BTreeSet<i32>>::new();
        for (answer, at) in broker.confirm_leadership(&led).await.into_iter().zip(led) {
            match answer {
                Ok(()) => _ = served.entry(at.topic).or_default().insert(at.partition),
                // That is no refusal to lead.
                Err(lost) if lost.has_code(Code::ConnectionFailed) => return per_item(suspects.len(), Err(lost)),
                Err(_) => {}
            }
        }
        let view = |(suspect, shown): (&&Suspect, Attempt<Option<Topic>>)| {
            Ok(View { shown: shown?, served: served.remove(&suspect.name).unwrap_or_default() })
        };
        suspects.iter().zip(shown).map(view).collect()
    }

    fn judge(&self, suspect: &mut Suspect, mut observation: Observation<View>) -> Attempt<Finding> {
        let waited = observation.round.elapsed;
        let earlier =
            std::mem::take(&mut suspect.heard).into_iter().filter(|(id, _)| observation.brokers.contains_key(id));
        observation.views.extend(earlier.map(|(id, view)| (id, Ok(view))));
        let is_patient = waited < LONGEST_SILENCE || !observation.views.values().any(Attempt::is_ok);
        // Through ZooKeeper a user needs no permission on the brokers.
        let counts = |setback: &&Setback| {
            if setback.may_pass() { is_patient } else { suspect.at_source.is_none() }
        };
        if let Some(setback) = observation.views.values().filter_map(|view| view.as_ref().err()).find(counts).cloned() {
            suspect.heard = observation.views.into_iter().filter_map(|(id, view)| Some((id, view.ok()?))).collect();
            return Err(setback);
        }
        let patience = if matches!(suspect.since, Since::Start) { LAG_AT_START } else { USUAL_LAG };
        match suspect.judge(&observation) {
            Finding::Disputed { reason, .. } | Finding::NotUsable { reason, .. } if waited < patience => {
                Err(Setback::not_yet(reason))
            }
            finding => Ok(finding),
        }
    }
}
