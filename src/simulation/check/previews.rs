//! A preview makes the checks of the real run, and writes nothing.

use super::{Check, Subject, Verdicts};
use crate::simulation::history::{Call, History, Preview};

pub const READERS_DO_NOT_WRITE: Check = "a dry run, a plan and a readOnly Admin send no write";
pub const PREVIEW_AGREES: Check = "on a quiet cluster a dry run is refused exactly when the real run is";
pub const CHECKS: &[Check] = &[READERS_DO_NOT_WRITE, PREVIEW_AGREES];

pub fn judge(history: &History, verdicts: &mut Verdicts) {
    for call in &history.calls {
        if call.is_dry_run() || call.is_read_only || call.operation.starts_with("plan") {
            let write = call.sendings.iter().find(|sending| !sending.is_validation);
            let subject = write.map_or(Subject::Call, |sending| Subject::Resource(sending.change.resource()));
            verdicts.on_call(READERS_DO_NOT_WRITE, call, subject, write.map(|_| "it has sent one".to_owned()));
        }
    }
    for Preview { dry, real } in &history.previews {
        let (dry, real) = (&history.calls[*dry], &history.calls[*real]);
        let (foreseen, met) = (refusal(dry), refusal(real));
        let problem = (foreseen != met).then(|| format!("the dry run has {foreseen:?}, and the real run {met:?}"));
        verdicts.on_call(PREVIEW_AGREES, real, Subject::Call, problem);
    }
}

/// A wait that runs out is no refusal: the write was accepted, and a stopped broker holds it up.
fn refusal(call: &Call) -> Option<&str> {
    let error = call.error()?;
    let items = error["results"].as_array().into_iter().flatten();
    let cause = items.filter_map(|item| item.get("error")).next().unwrap_or(error);
    cause["code"].as_str().filter(|code| *code != "TIMEOUT")
}
