//! Says why some brokers stay off an even share.

use super::limits::Limits;
use super::shares::{Limit, Shares, TOLERANCE, around};
use crate::model::config::units::readable_size;
use crate::model::error::listing;
use crate::model::moves::PartitionRef;
use crate::placement::rebalance::layout::Layout;
use std::collections::BTreeMap;

const MOST_BROKERS_NAMED: usize = 6;
const MOST_CAUSES: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    Limit(Limit),
    ManyReplicas,
    LargePartitions,
}

/// A broker that is off only because others are is left out.
pub fn obstacles(layout: &Layout, name_of: impl Fn(usize) -> Option<PartitionRef>) -> Vec<String> {
    let (shares, limits) = (Shares::of(layout), Limits::of(layout));
    let (mut by_cause, mut unexplained) = (BTreeMap::<Cause, Vec<usize>>::new(), Vec::new());
    for (broker, (share, held)) in shares.of.iter().zip(&layout.model.held).enumerate() {
        if around(shares.even).contains(&held.bytes) {
            continue;
        }
        let is_short = held.bytes < share.bytes;
        let cause = match share.limit {
            Some(Limit::Pinned | Limit::Giant(_)) if held.bytes < shares.even => None,
            Some(limit @ (Limit::Disk | Limit::Pinned | Limit::Giant(_))) => Some(Cause::Limit(limit)),
            limit if share.tolerated.contains(&held.bytes) => limit.map(Cause::Limit),
            _ if is_short && held.replicas >= limits.most_replicas => Some(Cause::ManyReplicas),
            _ => Some(Cause::LargePartitions),
        };
        cause.map_or(&mut unexplained, |cause| by_cause.entry(cause).or_default()).push(broker);
    }
    if by_cause.is_empty() && !unexplained.is_empty() {
        by_cause.insert(Cause::LargePartitions, unexplained);
    }
    let sentence = |(cause, brokers): (Cause, Vec<usize>)| {
        format!("{} {}", how_far_off(layout, &brokers, shares.even), explain(cause, layout, &name_of))
    };
    by_cause.into_iter().take(MOST_CAUSES).map(sentence).collect()
}

fn how_far_off(layout: &Layout, brokers: &[usize], even: i64) -> String {
    let with_percent = |broker: &usize| {
        let percent = 100.0 * (layout.model.held[*broker].bytes - even) as f64 / even.max(1) as f64;
        format!("{} ({percent:+.0}%)", layout.model.id_of(*broker))
    };
    let named = listing(brokers.iter().take(MOST_BROKERS_NAMED).map(with_percent));
    let subject = match brokers.len() {
        1 => format!("Broker {named} stays"),
        count if count <= MOST_BROKERS_NAMED => format!("Brokers {named} stay"),
        count => format!("Brokers {named} and {} more stay", count - MOST_BROKERS_NAMED),
    };
    format!("{subject} over {TOLERANCE}% off an even share of {}.", readable_size(even))
}

fn explain(cause: Cause, layout: &Layout, name_of: impl Fn(usize) -> Option<PartitionRef>) -> String {
    match cause {
        Cause::Limit(Limit::Racks) => {
            "Each partition has to span the racks, and these have unequal numbers of brokers. Even out the racks."
                .into()
        }
        Cause::Limit(Limit::Pinned) => {
            "Too much there cannot move: topics that were not selected, and partitions that \
                                        are moving, have no leader or have a replica that is down."
                .into()
        }
        Cause::Limit(Limit::Giant(partition)) => format!(
            "{} alone takes {}. Give its topic more partitions, or less retention.",
            listing(name_of(partition)),
            readable_size(layout.rows[partition].bytes())
        ),
        Cause::Limit(Limit::Disk) => "More would make the disk too full.".into(),
        Cause::ManyReplicas => "More would pile up replicas there. Rebalance by count first.".into(),
        Cause::LargePartitions => {
            "The partitions are too large to come closer without copying much more than the imbalance.".into()
        }
    }
}
