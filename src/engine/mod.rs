//! What every operation runs on: its context, the gate for writes, the retry loop, batches, and waiting for brokers.
//! Nothing here knows a single operation.

mod batch;
mod broker_poll;
mod caller;
mod context;
mod converge;
mod deadline;
mod gate;
pub mod optional;
mod progress;
mod retry;
mod validation;
mod write_log;

pub use batch::{Answer, Batch};
#[cfg(test)]
pub use broker_poll::BrokerFacts;
pub use caller::{Bytes, Caller, Forecast, Progress, Unit, Warning, WarningCode};
pub use context::{CallOptions, Client, Context};
pub use converge::{Condition, Observation, Round, converge};
pub use gate::{BatchChange, Change, Verdict, Writer};
pub use progress::ProgressCounter;
