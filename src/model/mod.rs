//! Names, specs, descriptions, configs and errors. No I/O.

pub mod acl;
pub mod address;
pub mod arguments;
pub mod attempt;
pub mod config;
pub mod disk;
pub mod error;
pub mod input;
pub mod key_store;
pub mod limits;
pub mod moves;
pub mod name;
pub mod options;
pub mod panic;
pub mod partitioner;
pub mod runs;
pub mod security;
pub mod selector;
pub mod spec;
pub mod spec_problems;
pub mod topic;
pub mod usage;

pub use attempt::{Attempt, Setback};
pub use error::{Code, Error, Outcome, Result};
pub use name::{TopicId, TopicName};

pub type BrokerId = i32;

/// One list of brokers per partition, preferred leader first.
pub type Assignment = Vec<Vec<BrokerId>>;
