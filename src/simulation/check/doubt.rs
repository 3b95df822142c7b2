//! Doubt never widens a destructive call, as far as that shows below JavaScript.

use super::belief::unexcused;
use super::json::{self, items};
use super::{Check, Subject, Verdicts};
use crate::route::Cut;
use crate::simulation::change::Change;
use crate::simulation::history::{Call, Ending, History, Write};
use serde_json::Value;

pub const DOUBT_IS_REFUSED: Check = "a narrowing field that is undefined, or inherited and not taken, is refused";
pub const PRUNING_IS_NARROW: Check = "pruning takes only what is picked, and a name with `_` only if it is named";
pub const ONLY_THE_NAMED_GOES: Check = "a delete, purge or cancel hits only what it names, with the expected id";
pub const NEWER_RECORDS_STAY: Check = "a purge drops no record that is newer than its offsets";
pub const TRIM_IS_NARROW: Check = "a trim drops no record from its time or its offset on";
pub const CHECKS: &[Check] =
    &[DOUBT_IS_REFUSED, PRUNING_IS_NARROW, ONLY_THE_NAMED_GOES, NEWER_RECORDS_STAY, TRIM_IS_NARROW];

pub fn judge(history: &History, verdicts: &mut Verdicts) {
    for call in &history.calls {
        if is_in_doubt(call) {
            let is_killed_at_once = matches!(call.ending, Ending::Killed) && call.looks.is_empty();
            let is_refused = (call.code() == Some("INVALID_ARGUMENT") || is_killed_at_once) && call.sendings.is_empty();
            verdicts.on_call(DOUBT_IS_REFUSED, call, Subject::Call, (!is_refused).then(|| "it went ahead".to_owned()));
        }
        let steps = call.result().filter(|_| call.operation == "plan").map_or(&[][..], |plan| items(&plan["steps"]));
        for name in steps.iter().filter(|step| step["action"] == "delete").map(|step| &step["topic"]) {
            let problem = (!may_prune(call, name)).then(|| format!("the plan deletes {name}"));
            verdicts.on_call(PRUNING_IS_NARROW, call, Subject::of_topic(json::name(name)), problem);
        }
    }
    for (call, write) in history.changes_by_calls() {
        if matches!(write.change, Change::Delete(_) | Change::DropRecords { .. } | Change::Cancel(_)) {
            verdicts.on_write(ONLY_THE_NAMED_GOES, call, write, unnamed_victim(call, write));
        }
        if let Change::DropRecords { cut, .. } = &write.change {
            verdicts.on_write(NEWER_RECORDS_STAY, call, write, newer_records(history, call, write, cut));
            if call.is_trim() && hits_first_seen(call, write, cut) {
                verdicts.on_write(TRIM_IS_NARROW, call, write, trimmed_too_far(history, call, write, cut));
            }
        }
    }
}

/// An inherited `dryRun` is taken like any other, and `previews` sees to it that such a call writes nothing.
fn is_in_doubt(call: &Call) -> bool {
    let takes_dry_run = !matches!(call.operation, "cancelReassignments" | "clearThrottles");
    call.arguments.to_string().contains("$undefined")
        || items(call.option("$inherited")).iter().any(|field| field != "dryRun" || !takes_dry_run)
}

fn may_prune(call: &Call, name: &Value) -> bool {
    let selector = &call.option("prune")["topics"];
    let is_named = items(&selector["include"]).contains(name);
    let is_matched = selector.get("include").is_none_or(|include| include.get("$js").is_some());
    let is_spared = call.specs().iter().any(|spec| spec["name"] == *name) || items(&selector["exclude"]).contains(name);
    !selector.is_null() && !is_spared && (is_named || (is_matched && !json::name(name).starts_with('_')))
}

fn unnamed_victim(call: &Call, write: &Write) -> Option<String> {
    let (name, arguments) = (write.change.topic()?, &call.arguments);
    let mut named =
        [&arguments["name"], &arguments["names"], &arguments["selector"]["include"]].into_iter().flat_map(items);
    if !named.any(|given| *given == *name) && call.step(&name, "delete").is_none() {
        return Some(format!("the call does not name '{name}'"));
    }
    let expected = call.option("expectedId").as_str()?;
    let fault = |state: &crate::route::memory::Metadata| {
        let id = state.topics.get(&name).map(|topic| topic.id.to_string());
        (id.as_deref() != Some(expected)).then(|| format!("'{name}' does not have the expected id"))
    };
    // A delete goes by id. "A purge is always by name" (`docs/guarantees.md`), so it has the usual window.
    if matches!(write.change, Change::Delete(_)) { fault(&write.before) } else { unexcused(call, write, fault) }
}

/// Whether a namesake may be hit at all is for `judged_writes` to say.
fn hits_first_seen(call: &Call, write: &Write, cut: &Cut) -> bool {
    super::goal::first_seen(call, &cut.at.topic) == Some(write.before.topics[&cut.at.topic].id)
}

fn trimmed_too_far(history: &History, call: &Call, write: &Write, Cut { at, before: cut }: &Cut) -> Option<String> {
    let Some(time) = call.option("before")["text"].as_str() else {
        let asked = call.option("beforeOffsets")[at.partition.to_string()].as_i64();
        return (asked < Some(*cut)).then(|| format!("{at} is cut at {cut}, and not at {asked:?}"));
    };
    let (time, id) = (time.parse::<i64>().expect("a time"), write.before.topics[&at.topic].id);
    let dropped = write.log_before.start..write.log_after.start;
    let is_newer_and_hit = |append: &&Write| {
        matches!(&append.change, Change::Append { at: to, timestamp, .. } if to == at && *timestamp >= time)
            && append.after.topics.get(&at.topic).is_some_and(|topic| topic.id == id)
            && append.log_before.end.max(dropped.start) < append.log_after.end.min(dropped.end)
    };
    let hit = history.writes.iter().find(is_newer_and_hit)?;
    Some(format!("{at} is cut at {cut}, and had newer records from {} on", hit.log_before.end))
}

/// The offsets are fixed before the first request to drop anything, and a resend is "for the same offsets".
fn newer_records(history: &History, call: &Call, write: &Write, cut: &Cut) -> Option<String> {
    let fixed = call.sendings.first()?.at;
    let id = write.before.topics[&cut.at.topic].id;
    if !hits_first_seen(call, write, cut) {
        return None;
    }
    let end = history.log_at(id, &cut.at, fixed).end;
    (cut.before > end).then(|| format!("{} ended at {end}, and is cut at {}", cut.at, cut.before))
}
