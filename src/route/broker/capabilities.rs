//! What the broker route can do on a cluster, as one broker's API versions show it.

use crate::model::topic::Cluster;
use crate::route::Capabilities;
use crate::wire::ConnectionPool;
use kafka_protocol::messages::{AlterPartitionReassignmentsRequest, CreateTopicsRequest};

// Versions of CreateTopics.
const FIRST_OF_KAFKA_2: i16 = 3;
const TAKES_DEFAULT_COUNTS: i16 = 4;

/// Whether the broker is recent enough for this route at all.
pub fn is_supported(broker: &ConnectionPool) -> bool {
    broker.version_of::<CreateTopicsRequest>() >= Some(FIRST_OF_KAFKA_2)
}

pub fn has_default_counts(broker: &ConnectionPool) -> bool {
    broker.version_of::<CreateTopicsRequest>() >= Some(TAKES_DEFAULT_COUNTS)
}

pub fn of(cluster: &Cluster, contact: &ConnectionPool) -> Capabilities {
    Capabilities {
        cancels_moves: contact.version_of::<AlterPartitionReassignmentsRequest>().is_some(),
        has_default_counts: has_default_counts(contact),
        places_replicas: true,
        checks_assignments: cluster.kraft,
        takes_mixed_racks: cluster.kraft,
        caps_min_isr: cluster.kraft,
        creates_atomically: cluster.kraft,
        locks_creates: false,
        updates_atomically: cluster.kraft,
        announces_configs: true,
        reads_source: false,
        overlaps_moves: true,
        has_permissions: true,
    }
}
