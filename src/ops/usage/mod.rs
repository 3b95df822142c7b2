//! What someone on call asks: who reads a topic, what fills the disks, and what is wrong. Nothing here writes.

pub mod consumers;
pub mod disks;
mod groups;
pub mod health;
pub mod last_write;
pub mod unused;
