//! A topic's life: creating, describing, altering, growing, purging and deleting it.

pub mod alter;
mod conflicts;
pub mod create;
pub mod delete;
pub mod describe;
mod gone;
pub mod grow;
pub mod health;
mod layout;
mod logs;
mod permissions;
pub mod purge;
pub mod ready;

pub use conflicts::refuse_conflicts;
