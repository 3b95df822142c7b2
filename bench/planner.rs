//! Compares the rebalance planner by bytes, by count, and the proposal of Kafka's own `--generate`, on partitions of
//! skewed sizes. `cargo bench --bench planner`

use kafka_topic_admin::model::spec::RackMode;
use kafka_topic_admin::model::topic::{Partition, Topic};
use kafka_topic_admin::model::{Assignment, BrokerId, TopicName};
use kafka_topic_admin::placement::kafka::{self, Start};
use kafka_topic_admin::placement::rebalance::{self, Measure};
use kafka_topic_admin::placement::{Broker, Brokers, ClusterModel};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Instant;

const PARTITIONS: usize = 200_000;
const PARTITIONS_PER_TOPIC: usize = 50;
const FACTOR: usize = 3;
const TB: f64 = 1e12;

/// Brokers have the ids from 0 on, and the rack `id % racks`.
struct Scenario {
    brokers_before: BrokerId,
    brokers_after: BrokerId,
    racks: i32,
    topics: Vec<Topic>,
}

fn brokers(count: BrokerId, racks: i32) -> Brokers {
    let brokers = (0..count).map(|id| Broker { id, rack: Some((id % racks).to_string()) });
    Brokers::new(brokers.collect(), RackMode::Enforced).unwrap()
}

impl Scenario {
    /// Topics as Kafka would have placed them. Their partitions average from 1 MB to 100 GB, most of them near the low
    /// end, and within a topic they differ by up to ten times.
    fn new(brokers_before: BrokerId, brokers_after: BrokerId, racks: i32) -> Self {
        let brokers = brokers(brokers_before, racks);
        let mut random = StdRng::seed_from_u64(1);
        let topic = |number| {
            let [index, shift] = [(); 2].map(|()| random.random_range(0..brokers.count()));
            let layout = kafka::assign(&brokers, PARTITIONS_PER_TOPIC, FACTOR, Start { index, shift, partition: 0 });
            let usual = 1e6 * 1e5_f64.powf(random.random::<f64>().powi(3));
            let filled = Partition::planned(0, layout.unwrap()).map(|partition| Partition {
                leader: Some(partition.replicas[0]),
                size_bytes: Some(Some((usual * 10_f64.powf(random.random_range(-0.5..0.5))) as i64)),
                ..partition
            });
            Topic::new(TopicName::listed(&format!("t{number:04}")), None, filled.collect())
        };
        let topics = (0..PARTITIONS / PARTITIONS_PER_TOPIC).map(topic).collect();
        Self { brokers_before, brokers_after, racks, topics }
    }

    fn partitions(&self) -> impl Iterator<Item = (&TopicName, &Partition)> {
        self.topics.iter().flat_map(|topic| topic.partitions.iter().map(|partition| (&topic.name, partition)))
    }

    fn current(&self) -> Assignment {
        self.partitions().map(|(_, partition)| partition.replicas.clone()).collect()
    }

    /// With the seconds that it took.
    fn ours(&self, by: Measure) -> (Assignment, Option<f64>) {
        let started = Instant::now();
        let model = ClusterModel::new(brokers(self.brokers_after, self.racks), &self.topics);
        let drain = Vec::from_iter(self.brokers_after..self.brokers_before);
        let moves = rebalance::plan(model, &self.topics, &drain, |_| true, by).unwrap().moves;
        let seconds = started.elapsed().as_secs_f64();
        let targets: BTreeMap<_, _> =
            moves.iter().map(|step| ((&step.topic, step.partition), &step.replicas)).collect();
        let target = |(name, old): (&TopicName, &Partition)| {
            targets.get(&(name, old.id)).map_or(old.replicas.clone(), |new| new.to_vec())
        };
        (self.partitions().map(target).collect(), Some(seconds))
    }

    fn kafkas(&self) -> Assignment {
        let mut lines =
            vec![Vec::from_iter((0..self.brokers_after).map(|id| format!("{id}:{}", id % self.racks))).join(" ")];
        for (name, Partition { id, replicas, .. }) in self.partitions() {
            lines.push(format!("{name} {id} {}", Vec::from_iter(replicas.iter().map(i32::to_string)).join(" ")));
        }
        let mut command = Command::new("node");
        let mut child = command.arg("bench/generate.mjs").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(lines.join("\n").as_bytes()).unwrap();
        let output = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
        let proposal: Assignment = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert_eq!(proposal.len(), PARTITIONS);
        proposal
    }

    /// By broker, what `weigh` gives for its replicas.
    fn loads(&self, layout: &Assignment, weigh: impl Fn(&Partition, usize) -> f64) -> Vec<f64> {
        let mut loads = vec![0.0; self.brokers_before.max(self.brokers_after) as usize];
        for ((_, partition), replicas) in self.partitions().zip(layout) {
            for (rank, id) in replicas.iter().enumerate() {
                loads[*id as usize] += weigh(partition, rank);
            }
        }
        loads
    }

    /// The lowest and the highest load of the brokers that stay, against an even share.
    fn spread(&self, loads: &[f64]) -> String {
        let share = loads.iter().sum::<f64>() / f64::from(self.brokers_after);
        let percents = || loads[..self.brokers_after as usize].iter().map(|load| 100.0 * (load / share - 1.0));
        format!("{:+.1}% to {:+.1}%", percents().fold(f64::MAX, f64::min), percents().fold(f64::MIN, f64::max))
    }

    /// The bytes above each share. A drained broker's share is nothing.
    fn bound(&self) -> f64 {
        let loads = self.loads(&self.current(), bytes);
        let share = loads.iter().sum::<f64>() / f64::from(self.brokers_after);
        (0..).zip(loads).map(|(id, load)| if id < self.brokers_after { (load - share).max(0.0) } else { load }).sum()
    }

    fn report(&self, planner: &str, (layout, seconds): (Assignment, Option<f64>)) {
        let copies = |(old, new): (&Partition, &Vec<BrokerId>)| {
            new.iter().filter(|id| !old.replicas.contains(id)).count() as f64 * bytes(old, 0)
        };
        let copied: f64 = self.partitions().map(|(_, old)| old).zip(&layout).map(copies).sum();
        let cells = [
            planner.to_owned(),
            seconds.map_or(String::new(), |seconds| format!("{seconds:.1}")),
            self.spread(&self.loads(&layout, bytes)),
            self.spread(&self.loads(&layout, |_, _| 1.0)),
            self.spread(&self.loads(&layout, |_, rank| f64::from(rank == 0))),
            format!("{:.0}", copied / TB),
            format!("{:.2}", copied / self.bound()),
        ];
        println!("| {} |", cells.join(" | "));
    }
}

fn bytes(partition: &Partition, _: usize) -> f64 {
    partition.size().unwrap() as f64
}

fn main() {
    println!("| Plan | Seconds | Bytes | Replicas | Leaders | TB copied | Over the bound |\n{}|", "|---".repeat(7));
    for (before, after, racks) in [(200, 200, 5), (180, 200, 1), (180, 200, 3), (220, 200, 5)] {
        let scenario = Scenario::new(before, after, racks);
        let (spread, bound) = (scenario.spread(&scenario.loads(&scenario.current(), bytes)), scenario.bound() / TB);
        println!("| **{before} to {after} brokers, racks: {racks}** | | {spread} | | | bound: {bound:.0} | |");
        scenario.report("By bytes", scenario.ours(Measure::Bytes));
        scenario.report("By count", scenario.ours(Measure::Count));
        scenario.report("`--generate`", (scenario.kafkas(), None));
    }
}
