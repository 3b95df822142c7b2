//! One call at work on one route. Every operation takes it as its first argument.

use super::caller::{Bytes, Caller, Forecast, Unit, Warning, WarningCode};
use super::deadline::{Deadline, Limit};
use super::progress::{ProgressCounter, ProgressLine};
use super::write_log::WriteLog;
use crate::bail;
use crate::model::{Result, TopicName};
use crate::route::{Capabilities, Reads, Route};
use parking_lot::{Mutex, MutexGuard};
use rand::rngs::StdRng;
use serde::Serialize;
use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// What all the calls of one `Admin` share.
pub struct Client {
    pub read_only: bool,
    /// How long a call may go without progress.
    pub timeout: Duration,
    /// Operations take all their chance from here, so that a seed repeats a run.
    pub random: Mutex<StdRng>,
}

/// The options that the engine carries out, so that no operation has to.
#[derive(Default)]
pub struct CallOptions {
    pub timeout: Option<Duration>,
    pub dry_run: bool,
    pub reports_progress: bool,
}

#[derive(Clone)]
pub struct Context {
    /// Operations see only its reads. Its writes are reached through the gate.
    pub(super) route: Arc<dyn Route>,
    pub(super) call: Arc<Call>,
    deadline: Deadline,
    writes: Arc<WriteLog>,
    run: Run,
    progress: Option<Arc<ProgressLine>>,
    counts_progress: bool,
}

/// What all the parts of one call share.
pub(super) struct Call {
    client: Arc<Client>,
    caller: Arc<dyn Caller>,
    /// A check may run several times, and its warning is given once.
    warned: Mutex<BTreeSet<Warning>>,
    /// Those of the round before, in a call that has rounds. They are not given again while their cause lasts.
    warned_before: BTreeSet<Warning>,
    pub contact: Mutex<Contact>,
    pub capabilities: OnceLock<Capabilities>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Contact {
    pub has_reached_cluster: bool,
    /// An attempt found no cluster before any had found one.
    pub arrived_early: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Run {
    Real,
    /// A dry run that the caller has asked for.
    Preview,
    /// A dry run of our own, which the real run follows.
    Rehearsal,
}

/// The result of a call that changes something, marked if it only would have.
#[derive(Serialize)]
pub struct Changed<T> {
    #[serde(flatten)]
    value: T,
    #[serde(rename = "dryRun", skip_serializing_if = "std::ops::Not::not")]
    dry_run: bool,
}

impl Call {
    fn new(client: Arc<Client>, caller: Arc<dyn Caller>, warned_before: BTreeSet<Warning>) -> Arc<Self> {
        let (warned, contact, capabilities) = Default::default();
        Arc::new(Self { client, caller, warned, warned_before, contact, capabilities })
    }

    /// Returns whether the caller has yet to hear of it.
    fn note_warning(&self, warning: &Warning) -> bool {
        self.warned.lock().insert(warning.clone()) && !self.warned_before.contains(warning)
    }
}

impl Context {
    pub fn new(
        client: Arc<Client>,
        route: Arc<dyn Route>,
        options: &CallOptions,
        caller: Arc<dyn Caller>,
        abort: CancellationToken,
    ) -> Self {
        let limit = options.timeout.map_or(Limit::WithoutProgress(client.timeout), Limit::Hard);
        Self {
            route,
            progress: options.reports_progress.then(|| ProgressLine::new(caller.clone())),
            counts_progress: true,
            call: Call::new(client, caller, BTreeSet::new()),
            deadline: Deadline::new(limit, abort),
            writes: Arc::default(),
            run: if options.dry_run { Run::Preview } else { Run::Real },
        }
    }

    /// The same call on another route. Only for the start of a call, before it has asked for capabilities.
    pub fn on_route(&self, route: Arc<dyn Route>) -> Self {
        Self { route, ..self.clone() }
    }

    /// For a call that never ends. Each round has the whole timeout, and keeps nothing of the rounds long past.
    pub fn next_round(&self) -> Self {
        let Call { client, caller, warned, .. } = &*self.call;
        let call = Call::new(client.clone(), caller.clone(), warned.lock().clone());
        Self { call, deadline: self.deadline.restarted(), ..self.clone() }
    }

    /// A part of this call, such as one topic's or one step's, that knows which writes were its own.
    pub fn part(&self) -> Self {
        Self { writes: Arc::new(WriteLog::part_of(&self.writes)), ..self.clone() }
    }

    /// Runs out of time a little early, so that the call can still look at what this came to.
    pub fn leaving_time(&self) -> Self {
        Self { deadline: self.deadline.with_reserve(), ..self.clone() }
    }

    /// Has the cluster validate every write, and makes none.
    pub fn rehearsal(&self) -> Self {
        Self { run: if self.run == Run::Real { Run::Rehearsal } else { self.run }, ..self.clone() }
    }

    /// For a part of a preview that the real run would find otherwise, so that its warnings would mislead.
    pub fn quiet_rehearsal(&self) -> Self {
        Self { run: Run::Rehearsal, ..self.clone() }
    }

    /// A dry run on behalf of a call that only reads, and that can do without its answer after `patience`.
    pub fn preview(&self, patience: Duration) -> Self {
        Self { run: Run::Preview, deadline: self.deadline.with_patience(patience), ..self.clone() }
    }

    /// For an operation inside another, which reports progress in units of its own.
    pub fn without_progress(&self) -> Self {
        Self { counts_progress: false, ..self.clone() }
    }

    /// Each of its methods makes one attempt. [`Self::read`] repeats them.
    pub fn route(&self) -> &dyn Reads {
        &*self.route
    }

    pub fn caller(&self) -> &dyn Caller {
        &*self.call.caller
    }

    pub fn deadline(&self) -> &Deadline {
        &self.deadline
    }

    pub fn writes(&self) -> &WriteLog {
        &self.writes
    }

    pub fn random(&self) -> MutexGuard<'_, StdRng> {
        self.call.client.random.lock()
    }

    pub fn is_dry_run(&self) -> bool {
        self.run != Run::Real
    }

    pub(super) fn is_preview(&self) -> bool {
        self.run == Run::Preview
    }

    /// A rehearsal leaves its warnings to the real run that follows it.
    pub fn is_rehearsal(&self) -> bool {
        self.run == Run::Rehearsal
    }

    pub fn may_write(&self) -> bool {
        !self.call.client.read_only && !self.is_dry_run()
    }

    /// The gate asks this before every write. A call that is sure to write asks it first of all, to fail early.
    pub fn refuse_if_read_only(&self) -> Result<()> {
        if self.call.client.read_only && !self.is_dry_run() {
            bail!(ReadOnly, "This Admin is readOnly, so it changes nothing. Use one without that option.");
        }
        Ok(())
    }

    /// The cluster was not up when the call began, so more brokers may be on their way.
    pub fn arrived_early(&self) -> bool {
        self.call.contact.lock().arrived_early
    }

    pub fn warn(&self, code: WarningCode, topic: Option<&TopicName>, message: impl Into<String>) {
        let warning = Warning { code, message: message.into(), topic: topic.cloned() };
        if self.call.note_warning(&warning) {
            self.call.caller.warn(warning);
        }
    }

    /// For a trouble that many topics may share. It is given once, with the first `cause` as its example, and also
    /// stands for a [`warn`](Self::warn) with the bare `summary`.
    pub fn warn_with_first_cause(&self, code: WarningCode, summary: &str, cause: impl Display) {
        let bare = Warning { code, message: summary.to_owned(), topic: None };
        if self.call.note_warning(&bare) {
            self.call.caller.warn(Warning { message: format!("{summary} {cause}"), ..bare });
        }
    }

    /// A preview makes the checks of the real run, or says which it could not make. `claim` ends "could not check that".
    pub fn warn_of_skipped_check(&self, claim: &str) {
        if self.is_preview() {
            self.warn(WarningCode::CheckSkipped, None, format!("The dry run could not check that {claim}."));
        }
    }

    pub fn progress(&self, unit: Unit, total: usize) -> ProgressCounter {
        ProgressCounter::new(self.progress.clone().filter(|_| self.counts_progress), unit, total)
    }

    pub fn has_progress_listener(&self) -> bool {
        self.progress.is_some()
    }

    /// Also from an operation inside another.
    pub fn report_bytes(&self, bytes: Bytes) {
        if let Some(line) = &self.progress {
            line.send_bytes(bytes);
        }
    }

    pub fn report_forecast(&self, forecast: Forecast) {
        if self.is_preview() {
            self.call.caller.forecast(forecast);
        }
    }

    pub fn changed<T>(&self, value: T) -> Changed<T> {
        Changed { value, dry_run: self.is_dry_run() }
    }
}
