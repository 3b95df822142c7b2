//! The course of one history. First the clients and the operator all work at once. Then the cluster is left in peace,
//! for the rules that speak of a quiet one.

use super::client::{Client, Conditions, Unfinished};
use super::commands::{Command, Kind, Request};
use super::dice::Dice;
use super::history::{CallId, History, Preview, Rerun};
use super::operator::{Chore, Operator};
use super::scenario::Scenario;
use super::world::World;
use serde_json::json;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::sleep;

/// The kinds whose dry run is compared with their real run. `ensureTopic` waits for brokers only in the real one.
const PREVIEWED_KINDS: &[Kind] = {
    use Kind::*;
    &[Create, Alter, Grow, Purge, Purge, Delete, Apply, Apply, Apply, Factor, Drain, Reassign]
};
/// Those with the most steps at which to be interrupted.
const MOVING_KINDS: &[Kind] = &[Kind::Factor, Kind::Drain, Kind::Apply];

/// Every move ends within this many seconds, unless it needs a broker that is stopped.
const LONGEST_MOVE_SECONDS: usize = 60;

pub fn play(seed: u64) -> History {
    on_paused_clock(play_in_world(seed)).take_history()
}

pub fn on_paused_clock<T>(work: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.expect("a runtime without I/O can be built").block_on(work)
}

async fn play_in_world(seed: u64) -> Arc<World> {
    let mut dice = Dice::new(seed);
    let world = World::new(Scenario::draw(&mut dice), dice.seed());
    let mut stage = Stage {
        operator: Operator { world: world.clone(), dice: dice.fork() },
        client: Client { world: world.clone(), dice: dice.fork(), is_read_only: false },
        world: world.clone(),
        dice,
    };
    stage.operator.create_topics();
    stage.let_brokers_catch_up().await;
    let unfinished = stage.work_all_at_once().await;
    for Unfinished { command, call } in unfinished.into_iter().take(2) {
        stage.rerun(command, call, false).await;
    }
    if stage.dice.percent(55) {
        stage.interrupt_and_rerun().await;
    } else {
        stage.preview_and_run().await;
        stage.preview_and_run().await;
    }
    world
}

struct Stage {
    world: Arc<World>,
    dice: Dice,
    operator: Operator,
    /// The one client of the quiet part.
    client: Client,
}

impl Stage {
    async fn work_all_at_once(&mut self) -> Vec<Unfinished> {
        let mut clients = Vec::new();
        for _ in 0..self.world.scenario.clients {
            let is_read_only = self.dice.percent(6);
            clients
                .push(tokio::spawn(Client { world: self.world.clone(), dice: self.dice.fork(), is_read_only }.work()));
        }
        self.operator.work().await;
        let mut unfinished = Vec::new();
        for client in clients {
            unfinished.extend(client.await.expect("a client does not panic"));
        }
        unfinished
    }

    async fn rerun(&mut self, mut command: Command, first: CallId, was_alone: bool) {
        self.let_brokers_catch_up().await;
        if self.dice.percent(30) {
            self.let_moves_end().await;
        }
        self.client.change_throttle(&mut command);
        let begun = self.world.history.lock().calls.len();
        let again = match self.client.prepare(&command, Conditions::CALM).await {
            Ok(request) => self.client.call(request, Conditions::CALM).await,
            Err(planning) => planning,
        };
        self.world.history.lock().reruns.push(Rerun { first, begun, again, was_alone });
    }

    async fn preview_and_run(&mut self) {
        // A cluster can be quiet without being healthy, and then there is more to refuse.
        for chore in [Chore::SetConfig, Chore::StopOrStartBroker, Chore::Move] {
            if self.dice.percent(40) {
                self.operator.carry_out(chore);
            }
        }
        self.let_moves_end().await;
        let command = self.client.command(self.dice.pick(PREVIEWED_KINDS));
        let Ok(mut request) = self.client.prepare(&command, Conditions::CALM).await else { return };
        // A move that waits for the stopped broker has no other limit.
        request.set_option("timeoutMs", 8000);
        let dry = self.dry_run(&request).await;
        let real = self.client.call(request, Conditions::CALM).await;
        self.world.history.lock().previews.push(Preview { dry, real });
    }

    async fn interrupt_and_rerun(&mut self) {
        self.let_moves_end().await;
        self.client.call(Request::new("clearThrottles", json!({})), Conditions::CALM).await;
        self.operator.fill_topics();
        if self.dice.percent(40) {
            self.operator.carry_out(Chore::SetRate);
        }
        self.let_brokers_catch_up().await;
        let kinds = if self.dice.percent(35) { PREVIEWED_KINDS } else { MOVING_KINDS };
        let mut command = self.client.command(self.dice.pick(kinds));
        let Ok(request) = self.client.prepare(&command, Conditions::CALM).await else { return };
        let dry = self.dry_run(&request).await;
        if self.world.call(dry).result().is_none() {
            return;
        }
        if self.dice.percent(40) {
            command = Command { planning: None, main: request.clone() };
        }
        let interruption = Some(self.client.draw_interruption(&request));
        let first = self.client.call(request, Conditions { interruption, ..Conditions::CALM }).await;
        if self.world.call(first).result().is_none() {
            self.rerun(command, first, true).await;
        }
    }

    async fn dry_run(&mut self, request: &Request) -> CallId {
        let mut request = request.clone();
        request.set_option("dryRun", true);
        self.client.call(request, Conditions::CALM).await
    }

    async fn let_moves_end(&self) {
        for _ in 0..LONGEST_MOVE_SECONDS {
            sleep(Duration::from_secs(1)).await;
            if self.world.truth().partitions().all(|(_, partition)| !partition.is_moving()) {
                break;
            }
        }
        self.let_brokers_catch_up().await;
    }

    /// Lets the writes that are on their way land, and every broker hear of them.
    async fn let_brokers_catch_up(&self) {
        let scenario = &self.world.scenario;
        sleep(Duration::from_millis(scenario.latency as u64 + 1) + scenario.replication_lag).await;
        self.world.record_state();
        sleep(scenario.longest_lag() + Duration::from_millis(1)).await;
    }
}
