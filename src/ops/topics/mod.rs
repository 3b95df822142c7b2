//! A topic's life: creating, describing, altering, growing, purging and deleting it.

pub mod alter;
pub mod describe;
pub mod health;
mod logs;
