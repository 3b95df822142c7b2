//! Writing the configs of topics and brokers, and the one key that can stop writes.

pub mod min_isr;
pub mod patch;
pub mod shown;
