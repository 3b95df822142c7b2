//! Plans by bytes, judged by arithmetic of their own and, where a cluster is small, against every possible plan.

use super::{assert_sound, brokers, counts, racks_used, topic};
use crate::model::topic::Topic;
use crate::model::{Assignment, BrokerId};
use crate::placement::ClusterModel;
use crate::placement::rebalance::{self, Measure};
use proptest::prelude::*;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

const MB: i64 = 1_000_000;

#[derive(Clone, Debug)]
pub struct Case {
    /// Those that stay.
    pub ids: Vec<BrokerId>,
    pub drain: Vec<BrokerId>,
    pub racks: i32,
    pub layout: Assignment,
    pub sizes: Vec<i64>,
}

struct Outcome {
    after: Case,
    obstacles: Vec<String>,
}

impl Case {
    /// Without racks: the sizes of each broker's partitions in MB, from broker 0 on.
    fn of_sole_replicas(held: &[&[i64]]) -> Self {
        let replicas = || (0..).zip(held).flat_map(|(id, sizes)| sizes.iter().map(move |size| (vec![id], size * MB)));
        let (layout, sizes) = replicas().unzip();
        Self { ids: (0..held.len() as BrokerId).collect(), drain: Vec::new(), racks: 0, layout, sizes }
    }

    /// Sizes run over three powers of ten, and the lower a broker's id the more it holds. The last may be new.
    pub fn random(seed: u64, brokers: i32, racks: i32, factor: usize, partitions: usize) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        let used = if random.random() && brokers > racks.max(factor as i32) { brokers - 1 } else { brokers };
        let mut place = |_| {
            let mut order: Vec<BrokerId> = (0..used).collect();
            order.shuffle(&mut random);
            order[..2.min(used as usize)].sort_unstable();
            let mut replicas = Vec::new();
            for _ in 0..factor {
                let free = order.iter().filter(|id| !replicas.contains(*id));
                let home = free.min_by_key(|id| {
                    racks_used(&[&replicas[..], &[**id]].concat(), racks)
                        <= replicas.len().min(racks_used(&replicas, racks))
                });
                replicas.push(*home.unwrap());
            }
            replicas
        };
        let layout = (0..partitions).map(&mut place).collect();
        let sizes = (0..partitions).map(|_| (MB as f64 * 1000_f64.powf(random.random())) as i64).collect();
        Self { ids: (0..brokers).collect(), drain: Vec::new(), racks, layout, sizes }
    }

    pub fn draining(mut self, id: BrokerId) -> Self {
        self.ids.retain(|other| *other != id);
        self.drain.push(id);
        self
    }

    pub fn topics(&self) -> [Topic; 1] {
        let mut topics = topic(&self.layout);
        for (partition, size) in topics[0].partitions.iter_mut().zip(&self.sizes) {
            partition.size_bytes = Some(Some(*size));
        }
        topics
    }

    fn plan(&self) -> Outcome {
        let model = ClusterModel::new(brokers(&self.ids, self.racks), &self.topics());
        let plan = rebalance::plan(model, &self.topics(), &self.drain, |_| true, Measure::Bytes).unwrap();
        let mut after = self.clone();
        for step in plan.moves {
            after.layout[step.partition as usize] = step.replicas;
        }
        Outcome { after, obstacles: plan.obstacles }
    }

    pub fn load_of(&self, id: BrokerId) -> i64 {
        self.layout.iter().zip(&self.sizes).filter(|(replicas, _)| replicas.contains(&id)).map(|(_, size)| size).sum()
    }

    fn loads(&self) -> Vec<i64> {
        self.ids.iter().map(|id| self.load_of(*id)).collect()
    }

    fn share(&self) -> f64 {
        self.ids.iter().chain(&self.drain).map(|id| self.load_of(*id)).sum::<i64>() as f64 / self.ids.len() as f64
    }

    fn is_even(&self) -> bool {
        let loads = self.loads();
        let total: i64 = loads.iter().sum();
        loads.iter().all(|load| (load * loads.len() as i64 - total).abs() * 100 <= 5 * total)
    }

    /// The bytes above each share. With as many racks as replicas, each rack shares out one copy of everything.
    fn least_to_copy(&self) -> f64 {
        let share_of = |id: BrokerId| match self.has_one_copy_in_each_rack() {
            true => {
                let mates = self.ids.iter().filter(|other| *other % self.racks == id % self.racks);
                self.sizes.iter().sum::<i64>() as f64 / mates.count() as f64
            }
            false => self.share(),
        };
        let drained: i64 = self.drain.iter().map(|id| self.load_of(*id)).sum();
        drained as f64 + self.ids.iter().map(|id| (self.load_of(*id) as f64 - share_of(*id)).max(0.0)).sum::<f64>()
    }

    fn has_one_copy_in_each_rack(&self) -> bool {
        self.racks > 0 && self.layout[0].len() == racks_used(&self.ids, self.racks)
    }

    fn copied_by(&self, after: &Self) -> f64 {
        let added =
            |(old, new): (&Vec<BrokerId>, &Vec<BrokerId>)| new.iter().filter(|id| !old.contains(id)).count() as i64;
        self.layout.iter().zip(&after.layout).map(added).zip(&self.sizes).map(|(count, size)| count * size).sum::<i64>()
            as f64
    }

    fn grown(&self, seed: u64) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        let sizes = self.sizes.iter().map(|size| (*size as f64 * random.random_range(1.0..1.02)) as i64).collect();
        Self { sizes, ..self.clone() }
    }

    /// Tries every layout of partitions that have one replica, from `partition` on.
    fn can_be_evened(&self, trial: &mut Self, partition: usize, budget: f64) -> bool {
        if partition == self.layout.len() {
            let most = (self.layout.len() * 3).div_ceil(self.ids.len() * 2);
            return trial.is_even() && counts(&trial.layout, &self.ids, 1).iter().all(|count| *count <= most);
        }
        self.ids.iter().any(|id| {
            trial.layout[partition] = vec![*id];
            let cost = if self.layout[partition] == [*id] { 0.0 } else { self.sizes[partition] as f64 };
            cost <= budget && self.can_be_evened(trial, partition + 1, budget - cost)
        })
    }
}

/// What holds for every plan, however coarse the partitions.
fn judge(case: &Case) -> Outcome {
    let outcome = case.plan();
    let Outcome { after, obstacles } = &outcome;
    assert_sound(&after.layout, &case.ids, case.racks);
    assert_eq!(after.is_even(), obstacles.is_empty(), "{:?} with {obstacles:?}", after.loads());
    assert_eq!(case.plan().after.layout, after.layout, "the same cluster gave another plan");
    assert_eq!(after.plan().after.layout, after.layout, "a second plan moves more");
    outcome
}

fn assert_not_piled(case: &Case, after: &Case) {
    // A broker that a drain leaves alone in its rack may have to take everything.
    let depths: &[usize] = if case.racks > 1 && !case.drain.is_empty() { &[1] } else { &[usize::MAX, 1] };
    for &depth in depths {
        let [before, after] = [case, after].map(|case| counts(&case.layout, &case.ids, depth));
        let most = (after.iter().sum::<usize>() * 3).div_ceil(after.len() * 2).max(*before.iter().max().unwrap());
        assert!(after.iter().all(|count| *count <= most), "{before:?} became {after:?}");
    }
}

#[test]
fn brokers_with_equal_counts_and_unequal_bytes_are_evened_out() {
    let case = Case::of_sole_replicas(&[&[1, 2, 3, 4], &[5, 5, 5, 5], &[0, 0, 0, 0], &[5, 5, 10, 10]]);
    let after = judge(&case).after;
    assert_eq!(after.loads(), [15 * MB; 4]);
    assert_eq!(case.copied_by(&after), case.least_to_copy());
}

#[test]
fn a_plan_says_what_stands_in_the_way() {
    let obstacles = |case: &Case| judge(case).obstacles.join(" ");
    let giant = obstacles(&Case::of_sole_replicas(&[&[100, 1], &[10, 10, 10], &[10]]));
    assert!(giant.contains("Broker 0 (+113%) stays") && giant.contains("t-0 alone takes 95.4 MiB"), "{giant}");
    let coarse = obstacles(&Case::of_sole_replicas(&[&[10, 10], &[10]]));
    assert!(coarse.contains("too large to come closer"), "{coarse}");

    // Broker 1 is alone in its rack, and so has a replica of everything. The other two share theirs.
    let racks = Case {
        racks: 2,
        layout: vec![vec![0, 1]; 10],
        sizes: vec![MB; 10],
        ..Case::of_sole_replicas(&[&[], &[], &[]])
    };
    assert_eq!(judge(&racks).after.loads(), [5 * MB, 10 * MB, 5 * MB]);
    assert!(obstacles(&racks).contains("unequal numbers of brokers"), "{}", obstacles(&racks));

    let topics = Case::of_sole_replicas(&[&[1, 1, 1, 1], &[]]).topics();
    let model = ClusterModel::new(brokers(&[0, 1], 0), &topics);
    let pinned = rebalance::plan(model, &topics, &[], |_| false, Measure::Bytes).unwrap();
    assert!(pinned.moves.is_empty() && pinned.obstacles[0].contains("not selected"), "{:?}", pinned.obstacles);
}

#[test]
fn a_partition_of_unknown_size_stays_or_stops_a_drain() {
    let mut topics = Case::of_sole_replicas(&[&[5, 5, 5], &[]]).topics();
    topics[0].partitions[0].size_bytes = Some(None);
    let plan = |ids: &[BrokerId], drain: &[BrokerId]| {
        rebalance::plan(ClusterModel::new(brokers(ids, 0), &topics), &topics, drain, |_| true, Measure::Bytes)
    };
    assert!(plan(&[0, 1], &[]).unwrap().moves.iter().all(|step| step.partition != 0));
    assert!(plan(&[1], &[0]).err().unwrap().message.contains("no broker shows the size of t-0"));
}

#[test]
fn a_new_broker_gets_small_partitions_too_and_its_part_of_the_leaders() {
    let mut case = Case::random(1, 4, 0, 2, 400);
    case.ids = (0..=*case.layout.iter().flatten().max().unwrap() + 1).collect();
    let after = judge(&case).after;
    for (depth, total) in [(usize::MAX, 800), (1, 400)] {
        let counts = counts(&after.layout, &after.ids, depth);
        assert!(counts.iter().all(|count| count * counts.len() * 10 > total * 7), "{counts:?}");
    }
}

#[test]
fn empty_partitions_of_a_drained_broker_spread_too() {
    let after = judge(&Case::of_sole_replicas(&[&[0; 12], &[10], &[11], &[10]]).draining(0)).after;
    assert_eq!(counts(&after.layout, &after.ids, 1), [5, 5, 5]);
}

/// The planner searches, and does not prove. This holds it to how seldom it may miss.
#[test]
fn small_clusters_are_evened_out_wherever_some_plan_could() {
    let (mut possible, mut missed) = (0, 0);
    for seed in 0..400 {
        let mut case = Case::random(seed, 3, 0, 1, 9);
        case.sizes = case.sizes.iter().map(|size| (size % 20 + 1) * MB).collect();
        let is_possible = case.can_be_evened(&mut case.clone(), 0, 1.2 * case.least_to_copy());
        possible += usize::from(is_possible);
        missed += usize::from(is_possible && !judge(&case).after.is_even());
    }
    println!("Of {possible} clusters that some plan evens out, {missed} were missed.");
    assert!(possible > 200 && missed <= possible / 50);
}

/// With a few large partitions the three aims can conflict: near the shares, little copied, and nothing left to do.
#[test]
fn few_partitions_in_any_racks_give_a_sound_plan_that_seldom_copies_more() {
    const CASES: u64 = 400;
    let (mut ratios, mut restless) = (Vec::new(), 0);
    for seed in 0..CASES {
        let mut random = StdRng::seed_from_u64(!seed);
        let (count, racks) = (random.random_range(4..8), random.random_range(0..4));
        let mut case = Case::random(seed, count, racks, random.random_range(1..4), random.random_range(1..30));
        if random.random_ratio(1, 3) {
            case = case.draining(0);
        }
        let after = judge(&case).after;
        assert_not_piled(&case, &after);
        ratios.extend(Some(case.copied_by(&after) / case.least_to_copy()).filter(|ratio| *ratio > 1.2));
        restless += usize::from(after.grown(seed).plan().after.layout != after.layout);
    }
    println!(
        "Of {CASES} plans, these copied over 1.2 times the least: {ratios:.2?}. After growth {restless} had a next."
    );
    assert!(ratios.len() <= 8 && ratios.iter().all(|ratio| *ratio < 2.0) && restless <= 2);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..crate::seeded() })]

    #[test]
    fn many_partitions_come_within_five_percent_for_little_more_than_the_least(seed: u64, racks in 0..4, per_rack in 2..4, factor in 1..4_usize, drains: bool) {
        let count = i32::max(racks, 2) * per_rack;
        let mut case = Case::random(seed, count, racks, factor, 60 * count as usize);
        // With racks, a drain would leave them unequal.
        if drains && racks < 2 {
            case = case.draining(0);
        }
        let after = judge(&case).after;
        prop_assert!(after.is_even(), "{:?}", after.loads());
        prop_assert!(case.copied_by(&after) <= 1.2 * case.least_to_copy());
        assert_not_piled(&case, &after);
        prop_assert_eq!(after.grown(seed).plan().after.layout, after.layout);
    }
}
