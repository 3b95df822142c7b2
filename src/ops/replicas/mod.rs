//! Moving replicas, throttling those moves, and electing leaders.

pub mod cancel;
mod check;
pub mod elect;
pub mod factor;
mod headway;
mod landed;
mod movable;
mod moved;
pub mod reassign;
pub mod rebalance;
pub mod record;
pub mod requested;
pub mod running;
mod shown;
mod space;
mod start;
pub mod steer;
pub mod throttle;
pub mod waves;
