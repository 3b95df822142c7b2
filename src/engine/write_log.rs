//! What a call has written so far, from which its errors get their `outcome`.

use crate::model::{Error, Outcome};
use parking_lot::Mutex;
use std::sync::Arc;

/// The gate records every write here, so no operation has to remember what it wrote before it failed.
#[derive(Default)]
pub struct WriteLog {
    /// The log of the whole call, if this is the log of a part of it.
    whole: Option<Arc<WriteLog>>,
    counts: Mutex<Counts>,
}

#[derive(Default)]
struct Counts {
    applied: usize,
    unknown: usize,
}

impl WriteLog {
    pub fn part_of(whole: &Arc<Self>) -> Self {
        Self { whole: Some(whole.clone()), counts: Mutex::default() }
    }

    pub fn record(&self, outcome: Outcome) {
        match outcome {
            Outcome::NotApplied => return,
            Outcome::Applied => self.counts.lock().applied += 1,
            Outcome::Unknown => self.counts.lock().unknown += 1,
        }
        if let Some(whole) = &self.whole {
            whole.record(outcome);
        }
    }

    /// The cluster has thrown away a write that it had accepted.
    pub fn retract(&self) {
        let mut counts = self.counts.lock();
        counts.applied = counts.applied.saturating_sub(1);
        if let Some(whole) = &self.whole {
            whole.retract();
        }
    }

    pub fn outcome(&self) -> Outcome {
        match *self.counts.lock() {
            Counts { unknown: 1.., .. } => Outcome::Unknown,
            Counts { applied: 1.., .. } => Outcome::Applied,
            _ => Outcome::NotApplied,
        }
    }

    /// Whether a write is known to have been made, even if another is in doubt.
    pub fn has_applied(&self) -> bool {
        self.counts.lock().applied > 0
    }

    pub fn stamp(&self, error: Error) -> Error {
        let outcome = error.outcome.max(self.outcome());
        error.outcome(outcome)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_reports_to_the_whole_and_knows_only_its_own_writes() {
        let whole = Arc::new(WriteLog::default());
        let (first, second) = (WriteLog::part_of(&whole), WriteLog::part_of(&whole));
        first.record(Outcome::Applied);
        assert_eq!(whole.stamp(Error::not_found("t")).outcome, Outcome::Applied);
        assert_eq!(second.stamp(Error::not_found("t")).outcome, Outcome::NotApplied);
        first.retract();
        assert_eq!(whole.outcome(), Outcome::NotApplied);
        second.record(Outcome::Unknown);
        second.record(Outcome::Applied);
        assert_eq!(whole.outcome(), Outcome::Unknown);
    }
}
