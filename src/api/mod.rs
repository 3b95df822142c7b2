//! The addon's calls, from their names and JSON arguments to their JSON results.

mod admin;
mod memory;
pub mod offline;
pub mod reply;
mod request;
mod respond;

pub use crate::engine::{Caller, Forecast, Progress, Warning};
pub use crate::wire::auth::postponed;
pub use crate::wire::{Token, TokenSource};
pub use admin::Admin;
