//! Throttling a wave of moves: entries in each topic's lists, and a claim on each broker's rate.
//!
//! The entries are written before the claims, and removed before them. So a claim without entries is always over.
//! `plan/throttle/` decides the rates; this folder reads and writes them.

pub mod clear;
pub mod impose;
pub mod in_force;
pub mod ledgers;
mod lists;
pub mod release;
mod wave;

pub use wave::Throttle;

use crate::model::Result;
use crate::model::config::units;
use crate::model::error::excerpt;
use crate::model::input::Input;
use crate::{arguments, error};

/// Bytes a second.
#[derive(Clone, Copy)]
pub struct Rate(pub i64);

arguments! {
    Rate => read_rate,
}

fn read_rate(input: Input) -> Result<Rate> {
    const EXPECTED: &str = "a positive number, or a size such as '10MB'";
    let Some(text) = input.value.as_str() else {
        return input.whole().ok().filter(|bytes| *bytes > 0).map(Rate).ok_or_else(|| input.mismatch(EXPECTED));
    };
    let bytes = units::amount(text, units::SIZE).filter(|bytes| *bytes > 0);
    bytes.map(Rate).ok_or_else(|| error!(InvalidArgument, "The throttle must be {EXPECTED}, not '{}'.", excerpt(text)))
}
