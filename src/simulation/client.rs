//! A user of the product, who makes calls, interrupts them, and runs them again.

use super::commands::{Author, Command, Kind, RATES, Request};
use super::dice::Dice;
use super::history::{Call, CallId, Ending};
use super::network::{LossPercent, Network};
use super::product::{Listener, Product};
use super::route::SimulatedRoute;
use super::world::World;
use futures::FutureExt;
use serde_json::json;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

/// Far more than the slowest move and all the timeouts of a call together.
const LONGEST_CALL: Duration = Duration::from_secs(180);

pub struct Client {
    pub world: Arc<World>,
    pub dice: Dice,
    pub is_read_only: bool,
}

/// What a call has to put up with.
#[derive(Clone, Copy)]
pub struct Conditions {
    pub loss: LossPercent,
    /// The `Admin`'s `timeoutMs`.
    pub timeout_ms: usize,
    pub interruption: Option<Interruption>,
}

#[derive(Clone, Copy)]
pub struct Interruption {
    cue: Cue,
    delay: Duration,
    is_kill: bool,
}

/// What a call has to have sent before the delay of its interruption begins.
#[derive(Clone, Copy)]
enum Cue {
    Writes(usize),
    Move,
}

/// A command that was cut short, and its call.
pub struct Unfinished {
    pub command: Command,
    pub call: CallId,
}

impl Conditions {
    pub const CALM: Self =
        Self { loss: LossPercent { of_reads: 0, of_writes: 0 }, timeout_ms: 30_000, interruption: None };
}

impl Client {
    /// Runs a few commands among other clients, and returns those that it has left unfinished.
    pub async fn work(mut self) -> Vec<Unfinished> {
        let mut unfinished = Vec::new();
        for _ in 0..self.dice.number(1..=3) {
            let mut command = self.draw_command();
            // The cluster may change between the decision and the call.
            sleep(self.dice.millis(0..=200)).await;
            let mut call = self.run_roughly(&mut command).await;
            if self.was_cut_short(call) && self.dice.percent(50) {
                sleep(self.dice.millis(0..=300)).await;
                self.change_throttle(&mut command);
                call = self.run_roughly(&mut command).await;
            }
            if self.was_cut_short(call) && !self.is_read_only {
                unfinished.push(Unfinished { command, call });
            }
        }
        unfinished
    }

    pub fn command(&mut self, kind: Kind) -> Command {
        Author { dice: &mut self.dice, scenario: &self.world.scenario, truth: &self.world.truth() }.command(kind)
    }

    fn draw_command(&mut self) -> Command {
        let kind = self.dice.pick(&self.world.scenario.kinds);
        let mut command = self.command(kind);
        if self.dice.percent(6) {
            let (scenario, truth) = (&self.world.scenario, &self.world.truth());
            Author { dice: &mut self.dice, scenario, truth }.cast_doubt(&mut command);
        } else if command.main.takes_dry_run() && self.dice.percent(if self.is_read_only { 40 } else { 5 }) {
            command.main.set_option("dryRun", true);
        }
        command
    }

    pub fn change_throttle(&mut self, command: &mut Command) {
        if !command.main.arguments["options"]["throttleBytesPerSecond"].is_null() {
            command.main.set_option("throttleBytesPerSecond", self.dice.pick(&RATES));
        }
    }

    pub fn draw_interruption(&mut self, request: &Request) -> Interruption {
        let cue = match request.operation {
            "setReplicationFactor" | "reassign" | "apply" if self.dice.percent(45) => Cue::Move,
            "setReplicationFactor" | "reassign" | "apply" => Cue::Writes(self.dice.number(0..=5)),
            _ => Cue::Writes(self.dice.pick(&[0, 1, 1, 1, 1, 2])),
        };
        let longest = self.world.scenario.latency * self.dice.pick(&[1, 3, 12]);
        Interruption { cue, delay: self.dice.millis(0..=longest), is_kill: self.dice.percent(35) }
    }

    async fn run_roughly(&mut self, command: &mut Command) -> CallId {
        let mut conditions = Conditions {
            loss: self.world.scenario.loss,
            timeout_ms: self.dice.pick(&[400, 1500, 4000, 4000, 12_000]),
            interruption: None,
        };
        let mut request = match self.prepare(command, conditions).await {
            Ok(request) => request,
            Err(planning) => return planning,
        };
        if command.planning.is_some() {
            // The user reads the plan.
            sleep(self.dice.millis(0..=400)).await;
            if self.dice.percent(40) {
                *command = Command { planning: None, main: request.clone() };
            }
        }
        if self.dice.percent(self.world.scenario.interruption_percent) {
            if self.dice.percent(25) {
                request.set_option("timeoutMs", self.dice.number(10..=self.world.scenario.latency * 40));
            } else {
                conditions.interruption = Some(self.draw_interruption(&request));
            }
        }
        self.call(request, conditions).await
    }

    /// The command's main request, with a new plan if it needs one. The error is the call that has failed to plan.
    pub async fn prepare(&mut self, command: &Command, conditions: Conditions) -> Result<Request, CallId> {
        let Some(planning) = &command.planning else { return Ok(command.main.clone()) };
        let call = self.call(planning.clone(), conditions).await;
        let plan = self.world.call(call).result().cloned().ok_or(call)?;
        Ok(command.main.clone().with_plan(plan))
    }

    pub async fn call(&mut self, request: Request, conditions: Conditions) -> CallId {
        let id = self.record_start(&request);
        let network = Network::new(self.world.clone(), id, conditions.loss, self.dice.fork());
        let options =
            json!({ "brokers": "unused.invalid", "timeoutMs": conditions.timeout_ms, "readOnly": self.is_read_only });
        let product = Product::new(Arc::new(SimulatedRoute(network.clone())), &options, self.dice.seed());
        let (listener, abort) = (Arc::new(Listener::default()), CancellationToken::new());
        let running = product.run(request.operation, &request.arguments, listener.clone(), abort.clone());
        let ending = tokio::select! {
            biased;
            () = interrupt(conditions.interruption, &network, &abort) => Ending::Killed,
            ended = AssertUnwindSafe(running).catch_unwind() => match ended {
                Ok(reply) => reply.map_or_else(Ending::Rejected, Ending::Resolved),
                Err(_panic) => Ending::Panicked,
            },
            () = sleep(LONGEST_CALL) => Ending::Unfinished,
        };
        self.record_end(id, ending, &listener);
        id
    }

    fn record_start(&self, request: &Request) -> CallId {
        self.world.record_state();
        let calls = &mut self.world.history.lock().calls;
        calls.push(Call {
            id: calls.len(),
            operation: request.operation,
            arguments: request.arguments.clone(),
            is_read_only: self.is_read_only,
            started: self.world.now(),
            ..Call::default()
        });
        calls.len() - 1
    }

    fn record_end(&self, id: CallId, ending: Ending, listener: &Listener) {
        let copies = self.world.copies();
        let mut call = self.world.call(id);
        call.ended = self.world.now();
        call.ending = ending;
        call.warnings = listener.warnings.lock().clone();
        call.copies_at_end = copies;
    }

    fn was_cut_short(&self, id: CallId) -> bool {
        let call = self.world.call(id);
        matches!(call.ending, Ending::Killed)
            || matches!(call.code(), Some("ABORTED" | "TIMEOUT" | "CONNECTION_FAILED"))
    }
}

/// Returns only to kill the call.
async fn interrupt(interruption: Option<Interruption>, network: &Network, abort: &CancellationToken) {
    if let Some(Interruption { cue, delay, is_kill }) = interruption {
        let (signal, count) = match cue {
            Cue::Writes(count) => (&network.writing, count),
            Cue::Move => (&network.moving, 1),
        };
        for _ in 0..count {
            signal.notified().await;
        }
        sleep(delay).await;
        if is_kill {
            return;
        }
        abort.cancel();
    }
    std::future::pending().await
}
