//! Each operation, written once for both routes: validate, act, read back, wait.

mod alter;
mod apply;
pub mod call;
mod canvass;
mod create;
mod declare;
mod delete;
mod describe;
pub mod dispatch;
mod ensure;
mod grow;
mod in_sync;
mod layout;
mod leaders;
mod legacy;
mod logs;
mod memory;
pub mod offline;
mod patch;
mod purge;
mod ready;
mod reassign;
mod rebalance;
mod regrow;
mod rehearse;
mod replicas;
mod retry;
mod select;
mod steps;
mod throttle;
mod unthrottle;
mod waves;
mod writes;

use crate::bail;
use crate::model::error::Fault;
use crate::model::options::AdminOptions;
use crate::model::topic::Cluster;
use crate::model::{Code, Result};
use call::Call;
use legacy::{Node, Peers, Route};
use parking_lot::Mutex;
use rand::SeedableRng;
use rand::rngs::StdRng;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use crate::api::reply;
pub use crate::wire::{Token, TokenSource};

/// How long a call waits for something that it can do without.
const OPTIONAL_PATIENCE: Duration = Duration::from_secs(2);
const BROKERS_TO_ASK: usize = 3;

pub struct Admin {
    /// Takes the calls that have moved to `ops`.
    next: crate::api::Admin,
    first: Arc<Route>,
    /// The local ZooKeeper, for an `Admin` that was given no address.
    fallback: Option<Arc<Route>>,
    chosen: OnceLock<Arc<Route>>,
    read_only: bool,
    timeout: Duration,
    random: Arc<Mutex<StdRng>>,
}

/// One call, at work on one route.
struct Job<'a> {
    call: &'a Call,
    route: Arc<Route>,
    read_only: bool,
}

impl Admin {
    /// Opens no connection.
    pub fn new(options: &AdminOptions, tokens: TokenSource) -> Result<Self> {
        Ok(Self::around(crate::api::Admin::new(options, tokens)?, options, rand::random()))
    }

    /// On a route of the caller's, with all its chance taken from `seed`. The addresses in `options` are not used.
    pub fn on_route(route: Arc<dyn crate::route::Route>, options: &AdminOptions, seed: u64) -> Self {
        Self::around(crate::api::Admin::on_route(route, options, seed), options, seed)
    }

    fn around(next: crate::api::Admin, options: &AdminOptions, seed: u64) -> Self {
        Self {
            first: Route::new(next.route.clone()),
            fallback: next.fallback.clone().map(Route::new),
            next,
            chosen: OnceLock::new(),
            read_only: options.read_only,
            timeout: options.timeout,
            random: Arc::new(Mutex::new(StdRng::seed_from_u64(seed))),
        }
    }

    async fn begin<'a>(&self, call: &'a Call) -> Result<Job<'a>> {
        let job = |route: &Arc<Route>| Job { call, route: route.clone(), read_only: self.read_only };
        match (&self.fallback, self.chosen.get()) {
            (None, _) => Ok(job(&self.first)),
            (_, Some(route)) => Ok(job(route)),
            (Some(fallback), None) => {
                let route = job(&self.first).read(|| self.choose(fallback)).await?;
                Ok(job(self.chosen.get_or_init(|| route)))
            }
        }
    }

    async fn choose(&self, fallback: &Arc<Route>) -> Result<Arc<Route>> {
        match self.first.cluster().await {
            Ok(_) => Ok(self.first.clone()),
            Err(mut error) if error.fault == Some(Fault::Refused) || error.code == Code::Unsupported => {
                let Err(second) = fallback.cluster().await else { return Ok(fallback.clone()) };
                error.message +=
                    &format!(" {second} No address was given: set KAFKA_BOOTSTRAP_SERVERS, or call configure().");
                Err(error)
            }
            Err(error) => Err(error),
        }
    }
}

impl Job<'_> {
    async fn cluster(&self) -> Result<Arc<Cluster>> {
        self.read(|| self.route.cluster()).await
    }

    /// The same job, for a part of its call.
    fn with<'p>(&self, part: &'p Call) -> Job<'p> {
        Job { call: part, route: self.route.clone(), read_only: self.read_only }
    }

    /// The result of something that the call can do without, if it comes soon.
    async fn if_prompt<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.call.guard(tokio::time::timeout(OPTIONAL_PATIENCE, work)).await.ok()?.ok()
    }

    /// The brokers, for a question that the call can do without.
    async fn peers_if_prompt(&self) -> Option<Peers> {
        let cluster = self.if_prompt(self.route.cluster()).await?.ok()?;
        // The ZooKeeper route limits its own look for them, and remembers the answer.
        self.call.guard(self.route.peers(&cluster)).await.ok()?.ok()
    }

    /// The first answer to a question that any broker can answer, and that the call can do without.
    async fn ask_any_broker<T, F>(&self, question: impl Fn(Arc<Node>) -> F) -> Option<T>
    where
        F: Future<Output = Result<T>>,
    {
        for node in self.peers_if_prompt().await?.into_values().take(BROKERS_TO_ASK) {
            if let Some(Ok(answer)) = self.if_prompt(question(node)).await {
                return Some(answer);
            }
        }
        None
    }

    /// A dry run is no write.
    fn permit(&self, dry_run: bool) -> Result<()> {
        if self.read_only && !dry_run {
            bail!(ReadOnly, "This Admin is readOnly, so it changes nothing. Use one without that option.");
        }
        Ok(())
    }
}

/// The result of a call that changes something, marked if it only would have.
#[derive(serde::Serialize)]
struct Changed<T> {
    #[serde(flatten)]
    value: T,
    #[serde(rename = "dryRun", skip_serializing_if = "std::ops::Not::not")]
    dry_run: bool,
}
