//! The planners, judged by checks that share no code with them.

mod bytes;
mod space;

use super::kafka::{self, Start};
use super::rebalance::{self, Measure};
use super::{Broker, Brokers, ClusterModel};
use crate::model::spec::RackMode;
use crate::model::topic::{Partition, Topic};
use crate::model::{Assignment, BrokerId, Code, TopicName};
use proptest::prelude::*;
use proptest::sample::subsequence;
use std::collections::BTreeSet;

/// Broker `id` stands in rack `id % racks`; no racks when that is 0.
fn brokers(ids: &[BrokerId], racks: i32) -> Brokers {
    let broker = |id: &BrokerId| Broker { id: *id, rack: (racks > 0).then(|| format!("r{}", id % racks)) };
    Brokers::new(ids.iter().map(broker).collect(), RackMode::Enforced).unwrap()
}

fn topic(layout: &Assignment) -> [Topic; 1] {
    let healthy = |p: Partition| Partition { leader: Some(p.replicas[0]), isr: p.replicas.clone(), ..p };
    [Topic::new(TopicName::listed("t"), None, Partition::planned(0, layout.clone()).map(healthy).collect())]
}

fn racks_used(ids: &[BrokerId], racks: i32) -> usize {
    ids.iter().map(|id| id % racks.max(1)).collect::<BTreeSet<_>>().len()
}

fn assert_sound(layout: &Assignment, ids: &[BrokerId], racks: i32) {
    for replicas in layout {
        assert_eq!(replicas.iter().collect::<BTreeSet<_>>().len(), replicas.len(), "repeat in {replicas:?}");
        assert!(replicas.iter().all(|id| ids.contains(id)), "stranger in {replicas:?}");
        assert_eq!(racks_used(replicas, racks), replicas.len().min(racks_used(ids, racks)), "racks of {replicas:?}");
    }
}

fn counts(layout: &Assignment, ids: &[BrokerId], depth: usize) -> Vec<usize> {
    let count = |id| layout.iter().filter(|replicas| replicas.iter().take(depth).any(|other| other == id)).count();
    ids.iter().map(count).collect()
}

fn gap(counts: &[usize]) -> usize {
    counts.iter().max().unwrap() - counts.iter().min().unwrap()
}

fn copies(before: &Assignment, after: &Assignment) -> usize {
    before.iter().zip(after).map(|(old, new)| new.iter().filter(|id| !old.contains(id)).count()).sum()
}

fn rebalanced(layout: &Assignment, ids: &[BrokerId], racks: i32, drain: &[BrokerId]) -> Assignment {
    let mut after = layout.clone();
    let model = ClusterModel::new(brokers(ids, racks), &topic(layout));
    for step in rebalance::plan(model, &topic(layout), drain, |_| true, Measure::Count).unwrap().moves {
        assert_eq!(step.from.as_ref(), Some(&layout[step.partition as usize]));
        assert_eq!(step.replicas.len(), layout[step.partition as usize].len());
        after[step.partition as usize] = step.replicas;
    }
    after
}

/// Partitions of up to three replicas, strewn over brokers 0 to 5.
fn layouts() -> impl Strategy<Value = Assignment> {
    prop::collection::vec(subsequence((0..6).collect::<Vec<_>>(), 1..=3).prop_shuffle(), 1..60)
}

#[test]
fn thirty_small_topics_spread_evenly() {
    let ids = [0, 1, 2, 3];
    for factor in 1..=4 {
        let mut layout = Assignment::new();
        for _ in 0..30 {
            layout.extend(ClusterModel::new(brokers(&ids, 2), &topic(&layout)).place(1, factor).unwrap());
        }
        assert_sound(&layout, &ids, 2);
        assert!(gap(&counts(&layout, &ids, factor)) <= 1 && gap(&counts(&layout, &ids, 1)) <= 1, "{layout:?}");
    }
}

#[test]
fn an_impossible_drain_says_why() {
    let topics = topic(&vec![vec![0, 1]]);
    let model = ClusterModel::new(brokers(&[1], 0), &topics);
    let error = rebalance::plan(model, &topics, &[0], |_| true, Measure::Count).err().unwrap();
    assert_eq!(error.code, Code::InvalidReplicationFactor);
    assert!(error.message.contains("t-0 has 2 replicas, and only 1 broker would remain"), "{error}");
}

#[test]
fn a_lower_factor_keeps_the_replicas_that_are_in_sync() {
    let lowered = |live: &[BrokerId], isr: &[BrokerId], factor| {
        let partition =
            Partition { replicas: vec![3, 1, 2], isr: isr.to_vec(), leader: Some(isr[0]), ..Partition::default() };
        ClusterModel::new(brokers(live, 0), &[]).resize(&[partition], factor).unwrap().remove(0)
    };
    assert_eq!(lowered(&[1, 2], &[1, 2], 2), [1, 2]);
    assert_eq!(lowered(&[1, 2, 3], &[2, 1], 2), [2, 1]);
    assert_eq!(lowered(&[1, 2, 3], &[2], 1), [2]);
    assert_eq!(lowered(&[1, 2], &[2], 2), [2, 1]);
    assert_eq!(lowered(&[1, 2, 3], &[2], 2), [3, 2]);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn new_topics_are_sound(count in 1..12, racks in 0..4, partitions in 1..40_usize, factor in 1..5_usize, index in 0..12_usize, shift in 0..12_usize) {
        let ids: Vec<BrokerId> = (0..count).collect();
        let (brokers, factor) = (brokers(&ids, racks), factor.min(ids.len()));
        assert_sound(&kafka::assign(&brokers, partitions, factor, Start { index, shift, partition: 0 }).unwrap(), &ids, racks);
        let balanced = ClusterModel::new(brokers, &[]).place(partitions, factor).unwrap();
        assert_sound(&balanced, &ids, racks);
        prop_assert!(racks > 1 || gap(&counts(&balanced, &ids, factor)) <= 1);
    }

    #[test]
    fn a_new_factor_moves_no_more_than_it_must(old in 1..5_usize, new in 1..5_usize, racks in 0..4, index in 0..6_usize) {
        let ids = [0, 1, 2, 3, 4, 5];
        let brokers = brokers(&ids, racks);
        let before = kafka::assign(&brokers, 20, old, Start { index, shift: 0, partition: 0 }).unwrap();
        let topics = topic(&before);
        let after = ClusterModel::new(brokers, &topics).resize(&topics[0].partitions, new).unwrap();
        assert_sound(&after, &ids, racks);
        prop_assert!(before.iter().zip(&after).all(|(before, after)| before[0] == after[0] && after.len() == new));
        prop_assert_eq!(copies(&before, &after), 20 * new.saturating_sub(old));
    }

    #[test]
    fn a_rebalance_is_sound_and_final(layout in layouts(), racks in 0..4, added in 0..3, drain in subsequence(vec![0, 1, 2], 0..3)) {
        let ids: Vec<BrokerId> = (0..6 + added).filter(|id| !drain.contains(id)).collect();
        let after = rebalanced(&layout, &ids, racks, &drain);
        assert_sound(&after, &ids, racks);
        prop_assert_eq!(&rebalanced(&after, &ids, racks, &drain), &after);
        prop_assert_eq!(&rebalanced(&layout, &ids, racks, &drain), &after);
        for rack in 0..racks.max(1) {
            let mates: Vec<BrokerId> = ids.iter().copied().filter(|id| id % racks.max(1) == rack).collect();
            prop_assert!(mates.is_empty() || gap(&counts(&after, &mates, 3)) <= 1);
        }
    }

    #[test]
    fn without_racks_a_rebalance_copies_the_least_possible(layout in layouts(), added in 0..3) {
        let ids: Vec<BrokerId> = (0..6 + added).collect();
        let mut held = counts(&layout, &ids, 3);
        held.sort_by(|a, b| b.cmp(a));
        let total: usize = held.iter().sum();
        let share = |rank: usize| total / ids.len() + usize::from(rank < total % ids.len());
        let least: usize = held.iter().enumerate().map(|(rank, count)| count.saturating_sub(share(rank))).sum();
        prop_assert_eq!(copies(&layout, &rebalanced(&layout, &ids, 0, &[])), least);
    }
}
