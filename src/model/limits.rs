//! Sizes past which input is refused at once. `docs/guarantees.md` states them for users.

use super::Result;
use crate::bail;

pub const PARTITIONS_PER_TOPIC: usize = 100_000;
/// Kafka sends the factor as a 16-bit number.
pub const REPLICATION_FACTOR: usize = i16::MAX as usize;
pub const ITEMS_PER_CALL: usize = 250_000;
/// Partitions times replication factor, summed over one call.
pub const REPLICAS_PER_CALL: usize = 3_000_000;
/// Kafka sends a config value with a 16-bit length.
pub const CONFIG_VALUE_BYTES: usize = i16::MAX as usize;
pub const CONFIG_BYTES: usize = 256 << 10;
pub const REPLY_BYTES: usize = 256 << 20;
/// ZooKeeper drops a connection whose request passes 1 MiB; the controller needs room to add to our znodes.
pub const ZNODE_BYTES: usize = 900_000;
pub const MEMORY_BROKERS: usize = 1000;

pub fn check(amount: usize, limit: usize, what: &str) -> Result<()> {
    if amount > limit {
        bail!(LimitExceeded, "{amount} {what} is more than the limit of {limit}.");
    }
    Ok(())
}
