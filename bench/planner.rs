//! Times the rebalance planner, and compares the replicas that it copies with the least that any plan could.
//! `cargo bench --bench planner`

use kafka_topic_admin::model::spec::RackMode;
use kafka_topic_admin::model::topic::{Partition, Topic};
use kafka_topic_admin::model::{BrokerId, TopicName};
use kafka_topic_admin::placement::kafka::{self, Start};
use kafka_topic_admin::placement::{Broker, Brokers, rebalance};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use std::ops::Range;
use std::time::Instant;

const PARTITIONS_PER_TOPIC: usize = 50;
const FACTOR: usize = 3;

fn brokers(ids: Range<BrokerId>, racks: i32) -> Brokers {
    Brokers::new(ids.map(|id| Broker { id, rack: Some((id % racks).to_string()) }).collect(), RackMode::Enforced)
        .unwrap()
}

/// Topics as Kafka would have placed them.
fn topics(brokers: &Brokers, partitions: usize) -> Vec<Topic> {
    let mut random = StdRng::seed_from_u64(1);
    let topic = |number| {
        let mut anywhere = || random.random_range(0..brokers.count());
        let start = Start { index: anywhere(), shift: anywhere(), partition: 0 };
        let layout = kafka::assign(brokers, PARTITIONS_PER_TOPIC, FACTOR, start).unwrap();
        let led = Partition::planned(0, layout)
            .map(|partition| Partition { leader: Some(partition.replicas[0]), ..partition });
        Topic::new(TopicName::listed(&format!("t{number}")), None, led.collect())
    };
    (0..partitions / PARTITIONS_PER_TOPIC).map(topic).collect()
}

/// Every replica above an even share has to leave its broker. With as many racks as replicas, each rack keeps one
/// replica of every partition, so shares are even within a rack.
fn least_copies(topics: &[Topic], staying: Range<BrokerId>, racks: i32) -> usize {
    let groups = if racks as usize == FACTOR { racks } else { 1 };
    let mut held = std::collections::HashMap::<BrokerId, usize>::new();
    topics
        .iter()
        .flat_map(|topic| &topic.partitions)
        .flat_map(|p| &p.replicas)
        .for_each(|id| *held.entry(*id).or_default() += 1);
    let total = held.values().sum::<usize>() / groups as usize;
    let kept = |group| {
        let mut counts: Vec<usize> =
            staying.clone().filter(|id| id % groups == group).map(|id| held.get(&id).copied().unwrap_or(0)).collect();
        counts.sort_by(|a, b| b.cmp(a));
        let share = |rank: usize| total / counts.len() + usize::from(rank < total % counts.len());
        counts.iter().enumerate().map(|(rank, count)| share(rank).min(*count)).sum::<usize>()
    };
    (0..groups).map(|group| total - kept(group)).sum()
}

fn main() {
    println!(
        "| Brokers | Racks | Partitions | Seconds | Replicas copied | Over the least possible |\n|---|---|---|---|---|---|"
    );
    for (before, after, racks, partitions) in [
        (180, 200, 1, 20_000),
        (180, 200, 1, 200_000),
        (180, 200, 3, 200_000),
        (180, 200, 5, 200_000),
        (200, 180, 3, 200_000),
    ] {
        let topics = topics(&brokers(0..before, racks), partitions);
        let started = Instant::now();
        let moves =
            rebalance::plan(&brokers(0..after, racks), &topics, &Vec::from_iter(after..before), |_| true).unwrap();
        let seconds = started.elapsed().as_secs_f64();
        let copies: usize = moves
            .iter()
            .map(|step| step.replicas.iter().filter(|id| !step.from.as_ref().unwrap().contains(id)).count())
            .sum();
        let ratio = copies as f64 / least_copies(&topics, 0..after, racks) as f64;
        println!("| {before} to {after} | {racks} | {partitions} | {seconds:.2} | {copies} | {ratio:.3} |");
    }
}
