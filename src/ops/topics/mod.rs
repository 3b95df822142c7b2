//! A topic's life: creating, describing, altering, growing, purging and deleting it.

pub mod alter;
mod conflicts;
pub mod create;
pub mod describe;
pub mod health;
mod layout;
mod logs;
pub mod ready;

pub use conflicts::refuse_conflicts;
