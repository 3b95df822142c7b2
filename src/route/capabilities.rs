//! What a route can do on its cluster. An operation asks for the fact that it depends on, never for the kind of route.

use crate::bail;
use crate::model::Result;

#[derive(Clone, Copy, Debug)]
pub struct Capabilities {
    /// See [`Feature::CancelMoves`].
    pub cancels_moves: bool,
    /// See [`Feature::DefaultCounts`].
    pub has_default_counts: bool,
    /// The cluster chooses the brokers of a partition that is sent without an assignment.
    pub places_replicas: bool,
    /// The cluster refuses an assignment that names a broker it has never had. In ZooKeeper mode it would make a topic
    /// that can be neither used nor deleted.
    pub checks_assignments: bool,
    /// The cluster places replicas although only some brokers have a rack.
    pub takes_mixed_racks: bool,
    /// A topic with fewer replicas than its `min.insync.replicas` is sure to take writes.
    pub caps_min_isr: bool,
    /// A create that loses the race for a name leaves the winner's config alone, whoever sends it.
    pub creates_atomically: bool,
    /// Our own creates take turns, so only Kafka's writers can overwrite a new topic's config.
    pub locks_creates: bool,
    /// Of two patches or growths at once, neither is lost. A broker in ZooKeeper mode reads and replaces the whole
    /// znode, so there the later write can undo the earlier.
    pub updates_atomically: bool,
    /// Brokers obey a config once it is stored. Through ZooKeeper that takes a second write, which a crash can cut off.
    pub announces_configs: bool,
    /// The route reads the cluster's own record and not a broker's copy of it. So it sees a write at once, before the
    /// brokers do, and a topic comes with its running moves.
    pub reads_source: bool,
    /// A request for moves is accepted while an earlier one is running.
    pub overlaps_moves: bool,
    /// Writes are subject to Kafka's ACLs, which a dry run can read.
    pub has_permissions: bool,
}

/// What a caller can ask for, and some clusters lack.
#[derive(Clone, Copy, Debug)]
pub enum Feature {
    CancelMoves,
    /// Leaving out a new topic's partition count or replication factor (KIP-464).
    DefaultCounts,
}

impl Capabilities {
    /// Of brokers on KRaft, all of which are recent enough for everything.
    pub const KRAFT: Self = Self {
        cancels_moves: true,
        has_default_counts: true,
        places_replicas: true,
        checks_assignments: true,
        takes_mixed_racks: true,
        caps_min_isr: true,
        creates_atomically: true,
        locks_creates: false,
        updates_atomically: true,
        announces_configs: true,
        reads_source: false,
        overlaps_moves: true,
        has_permissions: true,
    };

    /// `UNSUPPORTED`, with the way to get it.
    pub fn require(&self, feature: Feature) -> Result<()> {
        match feature {
            Feature::CancelMoves if !self.cancels_moves => {
                bail!(Unsupported, "A move can only be cancelled on the broker route, from Kafka 2.4 on.")
            }
            Feature::DefaultCounts if !self.has_default_counts => bail!(
                Unsupported,
                "The cluster's default counts are only to be had on the broker route, from Kafka 2.4 on. Pass \
                 partitions and replicationFactor."
            ),
            Feature::CancelMoves | Feature::DefaultCounts => Ok(()),
        }
    }
}
