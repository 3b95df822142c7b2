//! Moving replicas, throttling those moves, and electing leaders.

pub mod cancel;
pub mod elect;
mod shown;
