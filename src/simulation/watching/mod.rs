//! Histories of their own for `watchTopics`: the operator changes the cluster under one watch, whose requests are lost
//! and whose reader stalls. `SIMULATION_HISTORIES` and `SIMULATION_SEED` apply here too.

mod check;

use super::dice::Dice;
use super::history::{Call, History, Moment};
use super::network::Network;
use super::operator::{Chore, Operator};
use super::product::Product;
use super::route::SimulatedRoute;
use super::scenario::{Scenario, TOPICS};
use super::world::World;
use super::{DEFAULT_HISTORIES, histories, report, script, setting};
use crate::api::{Caller, Progress, Warning};
use crate::model::{BrokerId, Result, TopicName};
use crate::route::memory::Metadata;
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

const CHORES: &[Chore] = {
    use Chore::*;
    &[StopOrStartBroker, Restart, Append, SetConfig, Delete, Recreate, Recreate, Grow, Move]
};
/// Time for the slowest move to end, the slowest broker to hear of it, and the slowest reader to ask.
const QUIET: Duration = Duration::from_secs(15);
/// A watch looks far more often than a call does, so its histories are fewer.
const HISTORIES_PER_WATCH: u64 = 4;
/// How often each type of event has to come up in a run of the default length.
const HEALTHY_COUNT: usize = 50;
const TYPES: [&str; 6] = ["existing", "created", "deleted", "partitions-added", "config-changed", "health-changed"];

struct Record {
    history: History,
    with_config: bool,
    events: Vec<Told>,
    ending: std::result::Result<Value, Value>,
}

/// An event, as it reached the reader.
struct Told {
    at: Moment,
    event: Value,
    /// What each running broker showed then.
    copies: BTreeMap<BrokerId, Arc<Metadata>>,
}

struct Reader {
    world: Arc<World>,
    dice: Mutex<Dice>,
    longest_stall: usize,
    events: Mutex<Vec<Told>>,
}

#[test]
fn every_watch_tells_the_truth() {
    let seeds = setting("SIMULATION_SEED").map_or(0..histories().div_ceil(HISTORIES_PER_WATCH), |seed| seed..seed + 1);
    let mut counts = BTreeMap::<String, usize>::new();
    for seed in seeds.clone() {
        let record = script::on_paused_clock(play(seed));
        if let Err(problem) = check::judge(&record) {
            let events = record.events.iter().map(|told| format!("{:>7} ms  {}", told.at.time.as_millis(), told.event));
            let (changes, events) = (report::without_looks(&record.history), Vec::from_iter(events).join("\n"));
            panic!("{changes}\n\n{events}\n\nSeed {seed}: {problem}");
        }
        for told in &record.events {
            *counts.entry(told.event["type"].as_str().expect("a type").to_owned()).or_default() += 1;
        }
    }
    if seeds.end - seeds.start >= DEFAULT_HISTORIES / HISTORIES_PER_WATCH {
        assert!(TYPES.iter().all(|kind| counts.get(*kind) >= Some(&HEALTHY_COUNT)), "{counts:?}");
    }
}

async fn play(seed: u64) -> Record {
    let mut dice = Dice::new(seed);
    let world = World::new(Scenario { chores: CHORES.to_vec(), ..Scenario::draw(&mut dice) }, dice.seed());
    let mut operator = Operator { world: world.clone(), dice: dice.fork() };
    operator.create_topics();
    sleep(world.scenario.longest_lag() + Duration::from_millis(1)).await;

    let with_config = dice.percent(50);
    let selector = if dice.percent(30) { json!(TOPICS) } else { json!({}) };
    let options = json!({ "config": with_config, "intervalMs": dice.pick(&[100, 300, 1000]) });
    let arguments = json!({ "selector": selector, "options": options });
    world.history.lock().calls.push(Call { operation: "watchTopics", started: world.now(), ..Call::default() });
    let network = Network::new(world.clone(), 0, world.scenario.loss, dice.fork());
    let product = Product::new(Arc::new(SimulatedRoute(network)), &json!({ "brokers": "unused.invalid" }), dice.seed());
    let longest_stall = dice.pick(&[0, 0, 200, 2000]);
    let reader =
        Arc::new(Reader { world: world.clone(), dice: dice.fork().into(), longest_stall, events: Mutex::default() });

    let abort = CancellationToken::new();
    let changing = async {
        for _ in 0..3 {
            operator.work().await;
            sleep(dice.millis(0..=3000)).await;
        }
        sleep(QUIET).await;
        abort.cancel();
    };
    let (ending, ()) =
        tokio::join!(biased; product.run("watchTopics", &arguments, reader.clone(), abort.clone()), changing);
    world.record_state();
    let events = std::mem::take(&mut *reader.events.lock());
    Record { history: world.take_history(), with_config, events, ending }
}

#[async_trait]
impl Caller for Reader {
    fn progress(&self, _: Progress) {}

    fn warn(&self, _: Warning) {}

    async fn matches(&self, _: &[String], _: &[TopicName]) -> Result<Vec<bool>> {
        unreachable!("these watches have no RegExp")
    }

    async fn deliver(&self, events: String) {
        let copies = self.world.copies();
        for event in serde_json::from_str::<Vec<Value>>(&events).expect("a list of events") {
            self.events.lock().push(Told { at: self.world.now(), event, copies: copies.clone() });
        }
        let stall = self.dice.lock().millis(0..=self.longest_stall);
        sleep(stall).await;
    }
}
