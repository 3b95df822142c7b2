//! What keeps a plan by bytes from piling replicas or leaders on one broker.

use crate::placement::model::Held;
use crate::placement::rebalance::layout::{Layout, Row};

/// A replica below this part of the average size is a crumb. All crumbs together are at most this part of the bytes.
const CRUMB_PART: i64 = 100;

#[derive(Clone, Copy)]
pub struct Limits {
    pub average_replicas: usize,
    /// A broker with this many gets another only in exchange.
    pub most_replicas: usize,
    /// The same for partitions of one replica, whose leadership cannot be handed over afterwards.
    pub most_sole_replicas: usize,
    /// The smallest replica that is worth a move for its bytes.
    pub least_bytes: i64,
}

impl Limits {
    pub fn of(layout: &Layout) -> Self {
        let half_again_the_average = |count: usize| (count * 3).div_ceil(layout.broker_count() * 2);
        let replicas: usize = layout.rows.iter().map(|row| row.slots.len()).sum();
        let bytes: i64 = layout.rows.iter().map(|row| row.bytes() * row.slots.len() as i64).sum();
        Self {
            average_replicas: replicas / layout.broker_count(),
            most_replicas: half_again_the_average(replicas),
            most_sole_replicas: half_again_the_average(layout.rows.len()),
            least_bytes: (bytes / replicas.max(1) as i64 / CRUMB_PART).max(1),
        }
    }

    /// How full a broker counts as for a replica that has to move. Crumbs would all go to the one with the fewest bytes,
    /// and never fill it.
    pub fn load(self, held: &Held, row: &Row) -> (bool, i64) {
        let load = if row.bytes() < self.least_bytes { held.replicas as i64 } else { held.bytes };
        (held.replicas >= self.most_replicas, load)
    }
}
