//! Telling the caller how far a call has come.

use super::caller::{Bytes, Caller, Progress, Unit};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// For a caller that has asked to be told. The outermost operation counts the work, and moves inside it add their bytes.
pub(super) struct ProgressLine {
    caller: Arc<dyn Caller>,
    last: Mutex<(Option<Progress>, Option<Bytes>)>,
}

/// Counts finished work.
pub struct ProgressCounter {
    line: Option<Arc<ProgressLine>>,
    unit: Unit,
    total: usize,
    done: AtomicUsize,
}

impl ProgressLine {
    pub fn new(caller: Arc<dyn Caller>) -> Arc<Self> {
        Arc::new(Self { caller, last: Mutex::default() })
    }

    fn send_count(&self, progress: Progress) {
        let (count, bytes) = &mut *self.last.lock();
        *count = Some(progress);
        self.caller.progress(Progress { bytes: *bytes, ..progress });
    }

    /// Before the first count they are only kept for it.
    pub fn send_bytes(&self, now: Bytes) {
        let (count, bytes) = &mut *self.last.lock();
        *bytes = Some(now);
        if let Some(count) = count {
            self.caller.progress(Progress { bytes: *bytes, ..*count });
        }
    }
}

impl ProgressCounter {
    pub(super) fn new(line: Option<Arc<ProgressLine>>, unit: Unit, total: usize) -> Self {
        Self { line, unit, total, done: AtomicUsize::new(0) }
    }

    pub fn advance(&self, count: usize) {
        let done = self.done.fetch_add(count, Ordering::Relaxed) + count;
        if let Some(line) = &self.line {
            line.send_count(Progress { done, total: self.total, unit: self.unit, bytes: None });
        }
    }

    /// Counts whatever is left, be it failed or skipped.
    pub fn finish(&self) {
        let left = self.total.saturating_sub(self.done.load(Ordering::Relaxed));
        if left > 0 {
            self.advance(left);
        }
    }
}
