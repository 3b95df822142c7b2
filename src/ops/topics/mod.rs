//! A topic's life: creating, describing, altering, growing, purging and deleting it.

pub mod alter;
mod conflicts;
pub mod create;
pub mod delete;
pub mod describe;
pub mod filters;
mod gone;
pub mod grow;
mod layout;
mod permissions;
pub mod purge;
pub mod ready;

pub use conflicts::refuse_conflicts;
