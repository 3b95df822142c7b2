//! Each operation, written once for every route: validate, act, read back, wait.
//!
//! They are free functions over a [`Context`](crate::engine::Context). One whose name starts with `try_` makes a single
//! attempt, for use inside the retry loop. Each folder uses only those listed before it: `lookup`, `configs`, `usage`,
//! `topics`, `replicas`, `declare`, `watch`.

pub mod configs;
pub mod declare;
pub mod lookup;
pub mod replicas;
pub mod topics;
pub mod usage;
pub mod watch;

#[cfg(test)]
mod fixtures;
