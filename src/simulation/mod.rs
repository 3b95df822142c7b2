//! Several clients and an operator at work on a memory cluster, on a paused clock, while requests are lost and calls
//! are interrupted. A checker then judges the record by the rules in `docs/guarantees.md`.
//!
//! A history follows from its seed alone. That holds as long as the product takes its time from tokio and its chance
//! from the `Admin`'s seed, lets no hash order decide a request, and marks each `select!` as `biased`.
//!
//! - `SIMULATION_HISTORIES=50000` runs more histories than the default.
//! - `SIMULATION_SEED=17` runs that one alone, and prints all of it.

mod change;
mod check;
mod client;
mod commands;
mod dice;
mod history;
mod network;
mod operator;
mod product;
mod report;
mod route;
mod scenario;
mod script;
mod tally;
mod watching;
mod world;

use check::Check;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::ops::Range;
use tally::Tally;

const DEFAULT_HISTORIES: u64 = 1000;
/// One history in so many is played twice more, to see that its seed replays it.
const HISTORIES_PER_REPLAY: u64 = 20;
const MOST_REPLAYS: u64 = 50;
/// The report shows the first failure of each check, up to this many.
const MOST_REPORTS: usize = 4;

#[derive(Default)]
struct Run {
    tally: Tally,
    /// For each check that has failed, the report of each seed.
    failures: BTreeMap<Check, BTreeMap<u64, String>>,
}

#[test]
fn every_history_keeps_the_rules() {
    let seeds = match setting("SIMULATION_SEED") {
        Some(seed) => {
            println!("{}\n", report::whole(&script::play(seed)));
            seed..seed + 1
        }
        None => 0..histories(),
    };
    let is_full_run = seeds.end - seeds.start >= DEFAULT_HISTORIES;
    let run = run_on_all_cores(seeds);
    if is_full_run {
        println!("{}\n", run.tally);
    }
    assert!(run.failures.is_empty(), "{}", describe_failures(&run));
    if is_full_run {
        assert_eq!(run.tally.gaps(), [""; 0]);
    }
}

#[test]
fn a_seed_gives_the_same_history_twice() {
    let sample = 0..histories().div_ceil(HISTORIES_PER_REPLAY).min(MOST_REPLAYS);
    for seed in setting("SIMULATION_SEED").map_or(sample, |seed| seed..seed + 1) {
        let [first, second] = [seed, seed].map(|seed| report::whole(&script::play(seed)));
        let difference = first.lines().zip(second.lines()).find(|(one, other)| one != other);
        assert!(first == second, "Seed {seed} gives two histories, which part at {difference:#?}");
    }
}

fn histories() -> u64 {
    setting("SIMULATION_HISTORIES").unwrap_or(DEFAULT_HISTORIES)
}

fn setting(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number, not '{text}'.")))
}

fn run_on_all_cores(seeds: Range<u64>) -> Run {
    let (seeds, run) = (Mutex::new(seeds), Mutex::new(Run::default()));
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(seed) = next_seed(&seeds) {
                    if std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| run_one(seed, &run))).is_err() {
                        panic!("The simulation itself has panicked. Replay it with SIMULATION_SEED={seed}.");
                    }
                }
            });
        }
    });
    run.into_inner()
}

/// A function of its own, so that the lock is not held while the history runs.
fn next_seed(seeds: &Mutex<Range<u64>>) -> Option<u64> {
    seeds.lock().next()
}

fn run_one(seed: u64, run: &Mutex<Run>) {
    let history = script::play(seed);
    let verdicts = check::judge(&history);
    let mut run = run.lock();
    run.tally.add(&history, &verdicts.exercised);
    for violation in &verdicts.violations {
        if let Some(limit) = check::limits::find(&history, violation) {
            run.tally.add_excused(limit.name, seed);
        } else {
            let reports = run.failures.entry(violation.check).or_default();
            reports.entry(seed).or_insert_with(|| report::failure(seed, &history, violation));
        }
    }
}

fn describe_failures(run: &Run) -> String {
    let mut text = String::new();
    for report in run.failures.values().filter_map(|reports| reports.values().next()).take(MOST_REPORTS) {
        text += &format!("{report}\n\n");
    }
    for (check, reports) in &run.failures {
        let seeds = Vec::from_iter(reports.keys().take(10));
        text += &format!("Broken in {} histories, first in {seeds:?}: {check}\n", reports.len());
    }
    text
}
