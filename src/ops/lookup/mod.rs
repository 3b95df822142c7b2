//! The reads that many operations share.

pub mod actual;
pub mod disks;
pub mod logs;
pub mod moves;
pub mod select;
pub mod settings;
pub mod topics;
