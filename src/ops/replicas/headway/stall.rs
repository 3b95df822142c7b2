//! Which moves cannot end, since their partitions are written faster than the throttle lets them be copied. No I/O.
//!
//! A throttle counts all that a listed replica sends or fetches, and holds back only the replicas that are behind. So a
//! leader's followers that are in sync use up its rate too, and the new replica gets what is left.

use super::sample::{Copying, Sample};
use crate::model::BrokerId;
use crate::model::config::units::readable_size;
use crate::model::moves::PartitionRef;
use crate::ops::replicas::throttle::in_force::InForce;
use crate::plan::throttle_lists::Side;
use std::collections::BTreeMap;
use std::time::Duration;

/// Kafka averages a rate over 11 seconds, and lets a copy through in bursts. Over less, its headway says nothing.
pub const QUOTA_WINDOW: Duration = Duration::from_secs(12);

pub struct Stall {
    /// The moves that it holds up.
    pub partitions: Vec<PartitionRef>,
    pub message: String,
}

/// What goes through one of a broker's two rates.
#[derive(Default)]
struct Flow {
    rate: i64,
    written_bytes: i64,
    /// By how much the copies have come nearer to their leaders.
    gained_bytes: i64,
    behind: Vec<PartitionRef>,
}

/// Whether a look at the throttles could find a stall.
pub fn is_possible(before: &Sample, after: &Sample) -> bool {
    let has_grown = |(at, now): (&PartitionRef, &Copying)| before.moves.get(at).is_some_and(|old| now.size > old.size);
    after.moves.iter().any(has_grown) && after.moves.values().any(|copying| copying.bytes_behind() > 0)
}

pub fn find(before: &Sample, after: &Sample, throttles: &InForce) -> Vec<Stall> {
    let mut flows = BTreeMap::<(BrokerId, Side), Flow>::new();
    for (at, now) in &after.moves {
        let Some(old) = before.moves.get(at) else { continue };
        // Retention may have dropped a segment.
        let written = (now.size - old.size).max(0);
        let sending = (now.leader, Side::Leader, now.followers, now.bytes_behind() > 0);
        let fetching = now.copies.iter().map(|copy| (copy.broker, Side::Follower, 1, copy.bytes_behind > Some(0)));
        for (broker, side, streams, is_behind) in fetching.chain([sending]) {
            let Some(rate) = throttles.rate_on(at, broker, side) else { continue };
            let flow = flows.entry((broker, side)).or_insert_with(|| Flow { rate, ..Flow::default() });
            flow.written_bytes += written * streams as i64;
            flow.gained_bytes += old.bytes_behind() - now.bytes_behind();
            flow.behind.extend(is_behind.then(|| at.clone()));
        }
    }
    let elapsed = after.taken - before.taken;
    let mut stalls: Vec<(i64, Stall)> =
        flows.into_iter().filter_map(|((broker, _), flow)| flow.into_stall(broker, elapsed)).collect();
    // The rate that one broker needs will do for the others.
    stalls.sort_by_key(|(needed, _)| -needed);
    stalls.into_iter().map(|(_, stall)| stall).collect()
}

impl Flow {
    /// With the rate that it would take to keep up.
    fn into_stall(self, broker: BrokerId, elapsed: Duration) -> Option<(i64, Stall)> {
        let needed = (self.written_bytes as f64 / elapsed.as_secs_f64()) as i64;
        let gains_anyway = elapsed >= QUOTA_WINDOW && self.gained_bytes > 0;
        if needed < self.rate || gains_anyway {
            return None;
        }
        let subject = match &self.behind[..] {
            [] => return None,
            [only] => format!("The move of {only} makes"),
            [first, others @ ..] => format!("The moves of {first} and {} more make", others.len()),
        };
        let message = format!(
            "{subject} no headway: the throttle of {} a second on broker {broker} is below the write rate. Just to keep \
             up takes {} a second. Raise the throttle well above that.",
            readable_size(self.rate),
            readable_size(needed)
        );
        Some((needed, Stall { partitions: self.behind, message }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::config::{Entry, LEADER_THROTTLE, Settings, Source};
    use crate::ops::fixtures::name;
    use crate::ops::replicas::headway::sample::NewReplica;
    use crate::plan::throttle_lists::Lists;
    use tokio::time::Instant;

    /// Broker 1 leads, and broker 2 gets a copy.
    fn sample(taken: Instant, size: i64, behind: i64, followers: usize) -> Sample {
        let copies = vec![NewReplica { broker: 2, bytes_behind: Some(behind) }];
        let copying = Copying { leader: 1, size, followers, copies };
        Sample { taken, moves: BTreeMap::from([(PartitionRef::new(&name(), 0), copying)]), blocked: BTreeMap::new() }
    }

    #[test]
    fn a_move_is_stalled_if_the_writes_to_all_followers_use_up_the_rate() {
        let listed = Entry { value: Some("0:1".into()), source: Source::Topic, inherited: None };
        let lists = Lists::read(&Settings([(LEADER_THROTTLE.into(), listed)].into()));
        let throttles = InForce { rates: [(1, [Some(100); 2])].into(), lists: [(name(), lists)].into() };
        // At 100 bytes a second: the seconds, the bytes written, the followers, the bytes gained, and the verdict.
        let cases = [
            (2, 300, 1, -100, true),
            (2, 100, 1, -100, false),
            (2, 100, 3, -100, true),
            (2, 300, 1, 700, true),
            (12, 1800, 1, 700, false),
            (12, -5000, 1, 0, false),
        ];
        let start = Instant::now();
        for (row, (seconds, written, followers, gained, is_stalled)) in cases.into_iter().enumerate() {
            let before = sample(start, 9000, 1000, followers);
            let after = sample(start + Duration::from_secs(seconds), 9000 + written, 1000 - gained, followers);
            assert_eq!(find(&before, &after, &throttles).len(), usize::from(is_stalled), "row {row}");
        }
    }
}
