//! A history as text.

use super::change::Change;
use super::check::Violation;
use super::history::{Call, CallId, Ending, History, Look, Moment, Shown, Write};
use crate::model::config::Resource;
use crate::model::{TopicId, TopicName};
use crate::route::memory::{Metadata, PartitionState};
use std::collections::BTreeMap;

const SHORT_LINES: usize = 45;
const SHORT_WIDTH: usize = 400;

/// Which events to show.
#[derive(Clone, Copy)]
struct Filter<'a> {
    /// `None` for all. What happens to brokers is always shown, since it concerns every topic.
    topic: Option<&'a TopicName>,
    /// The call whose looks are shown, or `None` for those of all.
    looker: Option<CallId>,
}

type Lines = BTreeMap<Moment, Vec<String>>;

/// The rule, the way to replay it, and the last events that concern its topic.
pub fn failure(seed: u64, history: &History, violation: &Violation) -> String {
    let call = &history.calls[violation.call];
    let topic = violation.subject.topic();
    let mut events = events(history, Filter { topic, looker: Some(call.id) });
    events.retain(|moment, _| *moment <= violation.at);
    let lines = Vec::from_iter(flatten(events).into_iter().map(|line| shorten(&line)));
    let skipped = lines.len().saturating_sub(SHORT_LINES);
    [
        format!("Seed {seed} breaks the rule \"{}\": {}.", violation.rule(), violation.check),
        format!("In call {}, {}.", call.id, violation.problem),
        format!("Replay it, with every event: SIMULATION_SEED={seed} cargo test --lib simulation -- --nocapture"),
        format!("Metadata lag by broker: {:?}", history.scenario.metadata_lags),
        shorten(&format!("Call {} is {} {}", call.id, call.operation, call.arguments)),
        format!("({skipped} earlier events)"),
        lines[skipped..].join("\n"),
    ]
    .join("\n")
}

pub fn whole(history: &History) -> String {
    with_looks_of(history, None)
}

pub fn without_looks(history: &History) -> String {
    with_looks_of(history, Some(CallId::MAX))
}

fn with_looks_of(history: &History, looker: Option<CallId>) -> String {
    let lines = flatten(events(history, Filter { topic: None, looker }));
    format!("{:?}\n{}", history.scenario, lines.join("\n"))
}

fn flatten(events: Lines) -> Vec<String> {
    let mut lines = Vec::new();
    for (moment, texts) in events {
        lines.extend(texts.iter().map(|text| format!("{:>7} ms  {text}", moment.time.as_millis())));
    }
    lines
}

fn shorten(line: &str) -> String {
    match line.char_indices().nth(SHORT_WIDTH) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.to_owned(),
    }
}

fn events(history: &History, filter: Filter) -> Lines {
    let mut lines = Lines::new();
    for call in history.calls.iter().filter(|call| filter.admits_call(history, call)) {
        add_call(&mut lines, call, filter);
    }
    for write in history.writes.iter().filter(|write| filter.admits(&write.change.resource())) {
        // A write is recorded once it has landed, and reads better before the state that it leads to.
        let moment = Moment { tick: write.landed.tick - u64::from(write.before != write.after), ..write.landed };
        lines.entry(moment).or_default().push(write_line(write));
    }
    for pair in history.versions.windows(2) {
        let changes = partition_changes(&pair[0].metadata, &pair[1].metadata, filter);
        lines.entry(pair[1].since).or_default().extend(changes);
    }
    lines
}

impl Filter<'_> {
    fn admits(&self, resource: &Resource) -> bool {
        self.topic.zip(resource.topic()).is_none_or(|(wanted, name)| wanted == name)
    }

    fn admits_call(&self, history: &History, call: &Call) -> bool {
        self.looker.is_none_or(|id| id == call.id)
            || history.writes_of(call).any(|write| self.admits(&write.change.resource()))
    }
}

fn add_call(lines: &mut Lines, call: &Call, filter: Filter) {
    let (id, mode) = (call.id, if call.is_read_only { " (readOnly)" } else { "" });
    lines.entry(call.started).or_default().push(format!("call {id}{mode}: {} {}", call.operation, call.arguments));
    let ending = match &call.ending {
        Ending::Resolved(result) => format!("resolves with {result}"),
        Ending::Rejected(error) => format!("rejects with {} as {}: {error}", error["code"], error["outcome"]),
        Ending::Killed => "is killed".to_owned(),
        Ending::Panicked => "panics".to_owned(),
        Ending::Unfinished => "is still running".to_owned(),
    };
    let ended = lines.entry(call.ended).or_default();
    ended.extend(call.warnings.iter().map(|warning| format!("call {id} has warned {warning}")));
    ended.push(format!("call {id} {ending}"));
    if filter.looker.is_some_and(|looker| looker != id) {
        return;
    }
    // A wait sees the same over and over, so only what is news since the call's last write is shown.
    let (mut seen, mut sendings) = (Vec::new(), call.sendings.iter().peekable());
    for look in &call.looks {
        while sendings.next_if(|sending| sending.at < look.asked).is_some() {
            seen.clear();
        }
        if let Some(text) = look_text(look, filter).filter(|text| !seen.contains(text)) {
            lines.entry(look.answered).or_default().push(format!("    call {id} {text}"));
            seen.push(text);
        }
    }
}

fn look_text(look: &Look, filter: Filter) -> Option<String> {
    Some(match &look.shown {
        Shown::Topic { name, .. } if !filter.admits(&Resource::Topic(name.clone())) => return None,
        Shown::Topic { name, topic: None } => format!("sees no '{name}'"),
        Shown::Topic { name, topic: Some(topic) } => {
            let partitions = topic.partitions.iter().map(|now| format!("{:?} isr {:?}", now.replicas, now.isr));
            format!("sees '{name}' {}: {}", short_id(topic.id?), Vec::from_iter(partitions).join(", "))
        }
        Shown::Config { resource, .. } if !filter.admits(resource) => return None,
        Shown::Config { resource, overrides, .. } => format!("sees on '{}' {overrides:?}", resource.name()),
        Shown::Moves { moves, .. } => {
            let moves = moves.iter().map(|moving| format!("{} to {:?}", moving.at(), moving.replicas));
            format!("sees the moves [{}]", Vec::from_iter(moves).join(", "))
        }
        Shown::LiveBrokers(ids) => format!("sees the brokers {ids:?}"),
        Shown::Nothing { request } => format!("gets no answer about {request}"),
    })
}

fn write_line(write: &Write) -> String {
    let author = write.origin.call.map_or("operator".to_owned(), |id| format!("call {id}"));
    let action = match &write.change {
        Change::Create(topic) => format!("creates '{}' with {:?}", topic.name, topic.config),
        Change::Patch(change) => {
            let keys = change.patch.iter().map(|(key, value)| format!("{key}={}", value.as_deref().unwrap_or("")));
            format!("patches '{}': {}", change.resource.name(), Vec::from_iter(keys).join(" "))
        }
        Change::Grow(growth) => format!("grows '{}' to {}", growth.topic.name, growth.total),
        Change::Delete(topic) => format!("deletes '{}'", topic.name),
        Change::Move(step) => format!("moves {} to {:?}", step.at(), step.replicas),
        Change::Cancel(at) => format!("cancels the move of {at}"),
        Change::Elect(at) => format!("elects the leader of {at}"),
        Change::DropRecords { leader, cut } => format!("has broker {leader} cut {} at {}", cut.at, cut.before),
        Change::Append { at, timestamp, .. } => {
            format!("appends to {at}, up to {}, stamped {timestamp}", write.log_after.end)
        }
        Change::StopBroker(id) => format!("stops broker {id}"),
        Change::StartBroker(id) => format!("starts broker {id}"),
    };
    let refused = if write.is_accepted { "" } else { " (refused)" };
    let lost = if write.origin.is_reply_lost { " (reply lost)" } else { "" };
    format!("{author} {action}{refused}{lost}")
}

fn partition_changes(old: &Metadata, new: &Metadata, filter: Filter) -> Vec<String> {
    let mut lines = Vec::new();
    for (at, partition) in new.partitions().filter(|(at, _)| filter.admits(&Resource::Topic(at.topic.clone()))) {
        if old.partition(&at) != Some(partition) {
            lines.push(format!("    {at} of {} is {}", short_id(new.topics[&at.topic].id), layout(partition)));
        }
    }
    lines
}

fn layout(partition: &PartitionState) -> String {
    let PartitionState { replicas, isr, leader, adding, removing, .. } = partition;
    let moving =
        if partition.is_moving() { format!(", adding {adding:?}, removing {removing:?}") } else { String::new() };
    format!("on {replicas:?}, isr {isr:?}, leader {}{moving}", leader.unwrap_or(-1))
}

fn short_id(id: TopicId) -> String {
    id.to_string()[..4].to_owned()
}
