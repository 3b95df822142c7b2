//! Waves and plans on small disks, played through on a model of how Kafka fills log directories.

use super::brokers;
use super::bytes::Case;
use crate::model::disk::{Disk, Disks, LogDirectory, Volume};
use crate::model::moves::{Move, Moving, PartitionRef};
use crate::model::{BrokerId, Result, TopicName};
use crate::placement::ClusterModel;
use crate::placement::rebalance::{self, Measure, Rebalance};
use crate::placement::room::{Outlook, Rooms};
use crate::placement::schedule::{self, Transfer};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

const GB: i64 = 1_000_000_000;

fn at(partition: i32) -> PartitionRef {
    PartitionRef::new(&TopicName::listed("t"), partition)
}

fn step(partition: i32, from: BrokerId, to: BrokerId) -> Move {
    Move { topic: at(partition).topic, partition, replicas: vec![to], from: Some(vec![from]) }
}

/// On a volume of its own, in GB.
fn directory(total: i64, logs: &[(i32, i64)]) -> LogDirectory {
    let free_bytes = (total - logs.iter().map(|(_, size)| size).sum::<i64>()) * GB;
    let logs = logs.iter().map(|(partition, size)| (at(*partition), size * GB)).collect();
    LogDirectory { logs, arriving_bytes: 0, volume: Some(Volume { total_bytes: total * GB, free_bytes }) }
}

/// From broker 0 on.
fn disks(brokers: Vec<Vec<LogDirectory>>) -> Disks {
    Disks((0..).zip(brokers).map(|(id, directories)| (id, Disk { directories, failed_directories: 0 })).collect())
}

fn size_of(disks: &Disks, step: &Move) -> Option<i64> {
    disks.largest_on(step.from.as_ref().unwrap(), &step.at())
}

fn waves(disks: &Disks, running: &[Moving], moves: &[Move]) -> Result<Vec<Vec<Move>>> {
    let transfer = |step| Transfer { step, size: size_of(disks, step), to: step.added().collect() };
    schedule::waves(&Vec::from_iter(moves.iter().map(transfer)), Rooms::of(disks, running))
}

fn partitions_of(waves: Result<Vec<Vec<Move>>>) -> Vec<Vec<i32>> {
    waves.unwrap().iter().map(|wave| wave.iter().map(|step| step.partition).collect()).collect()
}

/// Copies arrive in any order, each in one of the directories with the fewest logs, and only then do the old ones go.
fn play(disks: &mut Disks, wave: &[Move], random: &mut StdRng) {
    let mut copies = Vec::new();
    for step in wave {
        copies.extend(step.added().map(|id| (id, step.at(), size_of(disks, step).unwrap())));
    }
    copies.shuffle(random);
    for (id, at, size) in copies {
        let directories = &mut disks.0.get_mut(&id).unwrap().directories;
        let chosen =
            directories.iter_mut().min_by_key(|directory| (directory.logs.len(), random.random::<u8>())).unwrap();
        chosen.logs.insert(at.clone(), size);
        let volume = chosen.volume.as_mut().unwrap();
        volume.free_bytes -= size;
        assert!(volume.free_bytes > 0, "{at} has filled a disk of broker {id}");
    }
    for (step, id) in wave.iter().flat_map(|step| step.removed().map(move |id| (step, id))) {
        for directory in &mut disks.0.get_mut(&id).unwrap().directories {
            directory.volume.as_mut().unwrap().free_bytes += directory.logs.remove(&step.at()).unwrap_or(0);
        }
    }
}

/// Each directory has from almost nothing to about a broker's share left.
fn tight_disks(case: &Case, directories: usize, random: &mut StdRng) -> Disks {
    let share = case.ids.iter().map(|id| case.load_of(*id)).sum::<i64>() / case.ids.len() as i64;
    let disk_of = |id: BrokerId| {
        let mut found = vec![LogDirectory::default(); directories];
        for (partition, _) in (0..).zip(&case.layout).filter(|(_, replicas)| replicas.contains(&id)) {
            found[random.random_range(0..directories)].logs.insert(at(partition), case.sizes[partition as usize]);
        }
        for directory in &mut found {
            let free_bytes = random.random_range(1..=share / directories as i64);
            directory.volume = Some(Volume { total_bytes: directory.used_bytes() + free_bytes, free_bytes });
        }
        found
    };
    disks((0..(case.ids.len() + case.drain.len()) as BrokerId).map(disk_of).collect())
}

#[test]
fn a_move_waits_for_the_one_that_makes_its_room() {
    // Brokers 0 and 1 can each take 30 GB once. Partition 2 fits at once too, and would block the swap for good.
    let disks = disks(vec![
        vec![directory(100, &[(0, 30), (8, 30)])],
        vec![directory(100, &[(1, 30), (9, 60)])],
        vec![directory(100, &[(2, 30)])],
    ]);
    let moves = [step(2, 2, 0), step(0, 0, 1), step(1, 1, 0)];
    assert_eq!(partitions_of(waves(&disks, &[], &moves)), [[1], [0], [2]]);
}

#[test]
fn a_swap_between_two_full_brokers_is_refused_by_name() {
    let disks = disks(vec![vec![directory(100, &[(0, 60)])], vec![directory(100, &[(1, 60)])]]);
    let error = waves(&disks, &[], &[step(0, 0, 1), step(1, 1, 0)]).unwrap_err();
    assert!(error.message.starts_with("Broker 1 has no room for t-0. It would have 55.9 GiB left"), "{error}");
}

#[test]
fn what_a_running_move_has_yet_to_copy_is_set_aside() {
    let disks = disks(vec![vec![directory(200, &[(0, 60), (1, 60)])], vec![directory(100, &[(0, 1)])]]);
    assert!(waves(&disks, &[], &[step(1, 0, 1)]).is_ok());
    assert!(waves(&disks, &[Moving::new(at(0), &[1, 0], vec![1], vec![0])], &[step(1, 0, 1)]).is_err());
}

#[test]
fn only_the_directory_that_kafka_would_choose_counts() {
    let source = || vec![directory(100, &[(0, 20)])];
    let full_with_few_logs = disks(vec![source(), vec![directory(100, &[(7, 90)]), directory(900, &[(8, 1), (9, 1)])]]);
    assert!(waves(&full_with_few_logs, &[], &[step(0, 0, 1)]).unwrap_err().message.contains("log directory"));
    let full_with_many = disks(vec![source(), vec![directory(100, &[(7, 45), (8, 45)]), directory(900, &[(9, 1)])]]);
    assert!(waves(&full_with_many, &[], &[step(0, 0, 1)]).is_ok());
}

#[test]
fn directories_that_show_the_same_free_space_share_it() {
    let source = || vec![directory(200, &[(0, 60), (1, 60)])];
    let moves = [step(0, 0, 1), step(1, 0, 1)];
    let one_volume = disks(vec![source(), vec![directory(100, &[(8, 1)]), directory(100, &[(9, 1)])]]);
    assert!(waves(&one_volume, &[], &moves).is_err());
    // Two new disks look the same, and only the look after the first wave can tell.
    let empty = disks(vec![source(), vec![directory(100, &[]), directory(100, &[])]]);
    assert_eq!(partitions_of(waves(&empty, &[], &moves)), [[0], [1]]);
}

#[test]
fn a_move_of_unknown_size_goes_to_no_disk_that_could_be_judged() {
    let disks = disks(vec![vec![directory(100, &[])], vec![directory(100, &[])]]);
    assert!(waves(&disks, &[], &[step(0, 0, 1)]).unwrap_err().message.contains("No broker shows the size of t-0"));
}

#[test]
fn a_higher_factor_passes_over_a_broker_without_room() {
    let case =
        Case { ids: vec![0, 1, 2], drain: vec![], racks: 0, layout: vec![vec![0], vec![2]], sizes: vec![20 * GB; 2] };
    let disks = disks(vec![vec![directory(100, &[])], vec![directory(10, &[])], vec![directory(100, &[])]]);
    let topics = case.topics();
    let model = ClusterModel::new(brokers(&case.ids, 0), &topics);
    assert_eq!(model.clone().resize(&topics[0].partitions, 2).unwrap()[0], [0, 1]);
    assert_eq!(
        model.with_rooms(&Rooms::of(&disks, &[]), Outlook::Safe).resize(&topics[0].partitions, 2).unwrap(),
        [[0, 2], [2, 0]]
    );
}

#[test]
fn later_waves_keep_the_reserve_of_the_first() {
    let source = || vec![directory(100, &[(0, 1), (1, 1)])];
    let [first, later] = [94, 96].map(|used| disks(vec![source(), vec![directory(100, &[(9, used)])]]));
    let moves = [step(0, 0, 1), step(1, 0, 1)];
    let transfers = Vec::from_iter(moves.iter().map(|step| Transfer { step, size: Some(GB), to: vec![1] }));
    assert!(schedule::waves(&transfers, Rooms::of(&later, &[])).is_ok());
    assert!(schedule::waves(&transfers, Rooms::since(&first, &later, &[])).is_err());
}

#[test]
fn evening_out_adds_nothing_to_a_disk_that_is_nearly_full() {
    // Broker 0 has the fewest replicas and bytes, and a disk that is 90% full.
    let layout = (0..27).map(|partition| vec![i32::from(partition >= 9)]).collect();
    let case = Case { ids: vec![0, 1], drain: vec![], racks: 0, layout, sizes: vec![GB / 10; 27] };
    let disks = disks(vec![vec![directory(10, &[(0, 9)])], vec![directory(100, &[])]]);
    for by in [Measure::Count, Measure::Bytes] {
        let plan = plan_on(&case, &disks, by);
        assert!(plan.moves.is_empty());
        assert!(plan.obstacles.iter().any(|obstacle| obstacle.contains("too full")), "{:?}", plan.obstacles);
    }
}

fn plan_on(case: &Case, disks: &Disks, by: Measure) -> Rebalance {
    let model = ClusterModel::new(brokers(&case.ids, case.racks), &case.topics());
    rebalance::plan(model.with_rooms(&Rooms::of(disks, &[]), Outlook::Safe), &case.topics(), &[], |_| true, by).unwrap()
}

/// As a call does, it looks at the disks again before each wave.
#[test]
fn no_wave_fills_a_directory() {
    let (mut finished, mut in_several_waves) = (0, 0);
    for seed in 0..600 {
        let mut random = StdRng::seed_from_u64(seed);
        let case = Case::random(seed, 4, 0, random.random_range(1..3), 40);
        let mut disks = tight_disks(&case, random.random_range(1..4), &mut random);
        // Each partition goes one broker further, so every broker both gives and takes.
        let shifted = |(partition, from): (i32, &Vec<BrokerId>)| Move {
            replicas: from.iter().map(|id| (id + 1) % 4).collect(),
            from: Some(from.clone()),
            ..step(partition, 0, 0)
        };
        let mut left: Vec<Move> = (0..).zip(&case.layout).map(shifted).filter(|_| random.random_ratio(1, 5)).collect();
        let mut played = 0;
        while let Ok(mut planned) = waves(&disks, &[], &left)
            && !planned.is_empty()
        {
            assert_eq!(planned.concat().len(), left.len());
            play(&mut disks, &planned.remove(0), &mut random);
            (left, played) = (planned.concat(), played + 1);
        }
        finished += usize::from(left.is_empty());
        in_several_waves += usize::from(left.is_empty() && played > 1);
    }
    assert!(finished > 100 && in_several_waves > 20, "{finished} finished, {in_several_waves} in several waves");
}

#[test]
fn a_rebalance_plans_only_what_fits() {
    let mut moved = 0;
    for seed in 0..60 {
        let mut random = StdRng::seed_from_u64(seed);
        let case = Case::random(seed, 4, random.random_range(0..3), random.random_range(1..3), 150);
        let mut disks = tight_disks(&case, random.random_range(1..4), &mut random);
        let plan = plan_on(&case, &disks, if random.random() { Measure::Bytes } else { Measure::Count });
        moved += usize::from(plan.moves.iter().any(Move::copies));
        for wave in waves(&disks, &[], &plan.moves).unwrap() {
            play(&mut disks, &wave, &mut random);
        }
    }
    assert!(moved > 30, "{moved}");
}
