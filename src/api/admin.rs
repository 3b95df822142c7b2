//! One client of one cluster: which route it takes, and how a call on it begins and ends.

use super::reply::Reply;
use super::request::{Access, Call};
use super::respond::respond;
use crate::engine::{Caller, Client, Context};
use crate::model::address::{Address, BROKER_PORT, Ensemble, ZOOKEEPER_PORT};
use crate::model::error::Fault;
use crate::model::options::{AdminOptions, Target};
use crate::model::{Attempt, Result, panic};
use crate::route::broker::BrokerRoute;
use crate::route::memory::{MemoryRoute, registry};
use crate::route::zookeeper::ZooKeeperRoute;
use crate::route::{Route, Server};
use crate::wire::{Dialer, TokenSource};
use futures::FutureExt;
use parking_lot::Mutex;
use rand::SeedableRng;
use rand::rngs::StdRng;
use serde_json::Value;
use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use tokio_util::sync::CancellationToken;

pub struct Admin {
    client: Arc<Client>,
    route: Arc<dyn Route>,
    /// The local ZooKeeper, for an `Admin` that was given no address.
    fallback: Option<Arc<dyn Route>>,
    /// Whichever of the two has answered first.
    chosen: OnceLock<Arc<dyn Route>>,
    /// The route is ZooKeeper, and the brokers have yet to accept our TLS and SASL options.
    has_untried_login: AtomicBool,
}

impl Admin {
    /// Opens no connection.
    pub fn new(options: &AdminOptions, tokens: TokenSource) -> Result<Self> {
        let dialer = Arc::new(Dialer::new(options, tokens.clone())?);
        let expected_id = options.expected_cluster_id.clone();
        let route: Arc<dyn Route> = match &options.target {
            Target::ZooKeeper(ensemble) => {
                Arc::new(ZooKeeperRoute::new(ensemble.clone(), dialer.clone(), options, tokens.clone())?)
            }
            Target::Brokers(bootstrap) => match registry::find(bootstrap)? {
                Some(cluster) => Arc::new(MemoryRoute::new(cluster, expected_id).entering_at(bootstrap)),
                None => Arc::new(BrokerRoute::new(bootstrap.clone(), dialer.clone(), expected_id)),
            },
            Target::Local => Arc::new(BrokerRoute::new(localhost(BROKER_PORT), dialer.clone(), expected_id)),
        };
        let mut admin = Self::on_route(route, options, rand::random());
        if matches!(options.target, Target::Local) && !options.is_secured() {
            let ensemble = Ensemble { servers: localhost(ZOOKEEPER_PORT), chroot: String::new() };
            admin.fallback = Some(Arc::new(ZooKeeperRoute::new(ensemble, dialer, options, tokens)?));
        }
        Ok(admin)
    }

    /// On a route of the caller's, with all its chance taken from `seed`. The addresses in `options` are not used.
    pub fn on_route(route: Arc<dyn Route>, options: &AdminOptions, seed: u64) -> Self {
        let random = Mutex::new(StdRng::seed_from_u64(seed));
        let client = Arc::new(Client { read_only: options.read_only, timeout: options.timeout, random });
        let has_untried_login = (matches!(options.target, Target::ZooKeeper(_)) && options.is_secured()).into();
        Self { client, route, fallback: None, chosen: OnceLock::new(), has_untried_login }
    }

    /// A panic becomes an `INTERNAL_ERROR`, since it must not take the user's service down.
    pub async fn run(
        &self,
        operation: &str,
        arguments: &Value,
        caller: Arc<dyn Caller>,
        abort: CancellationToken,
    ) -> Result<Reply> {
        let running = AssertUnwindSafe(self.read_and_respond(operation, arguments, caller, abort));
        running.catch_unwind().await.unwrap_or_else(|payload| Err(panic::to_error(payload)))
    }

    async fn read_and_respond(
        &self,
        operation: &str,
        arguments: &Value,
        caller: Arc<dyn Caller>,
        abort: CancellationToken,
    ) -> Result<Reply> {
        // All the arguments are read before any connection is opened.
        let call = Call::read(operation, arguments)?;
        let context = Context::new(self.client.clone(), self.route.clone(), &call.options, caller, abort);
        if call.access == Access::Write {
            context.refuse_if_read_only()?;
        }
        let context = self.on_chosen_route(context).await?;
        if call.access != Access::Read && self.has_untried_login.load(Ordering::Relaxed) {
            context.read(|| self.try_broker_login()).await?;
        }
        respond(&context, call.request).await.map_err(|error| context.writes().stamp(error))
    }

    /// Through ZooKeeper a call first meets the brokers when it waits for them, which is after its write. A wrong
    /// password has to show before that.
    async fn try_broker_login(&self) -> Attempt<()> {
        let cluster = self.route.cluster().await?;
        match self.route.brokers(&cluster).await {
            Ok(_) => self.has_untried_login.store(false, Ordering::Relaxed),
            Err(setback) if setback.has_fault(Fault::Login) => return Err(setback),
            // They are out of reach, of which the wait warns.
            Err(_) => {}
        }
        Ok(())
    }

    async fn on_chosen_route(&self, context: Context) -> Result<Context> {
        let Some(fallback) = &self.fallback else { return Ok(context) };
        if let Some(route) = self.chosen.get() {
            return Ok(context.on_route(route.clone()));
        }
        let route = context.read(|| self.try_choose(fallback)).await?;
        Ok(context.on_route(self.chosen.get_or_init(|| route).clone()))
    }

    async fn try_choose(&self, fallback: &Arc<dyn Route>) -> Attempt<Arc<dyn Route>> {
        let Err(setback) = self.route.cluster().await else {
            let is_old = self.route.capabilities().await?.server == Server::KafkaBefore2;
            let route = if is_old && fallback.cluster().await.is_ok() { fallback } else { &self.route };
            return Ok(route.clone());
        };
        if !setback.has_fault(Fault::Refused) {
            return Err(setback);
        }
        let Err(second) = fallback.cluster().await else { return Ok(fallback.clone()) };
        Err(setback.map_error(|mut error| {
            error.message +=
                &format!(" {second} No address was given: set KAFKA_BOOTSTRAP_SERVERS, or call configure().");
            error
        }))
    }
}

fn localhost(port: u16) -> Vec<Address> {
    vec![Address { host: "localhost".to_owned(), port }]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{Progress, Warning};
    use crate::model::input::Input;
    use crate::model::{Code, Outcome, TopicName};
    use crate::placement::Broker;
    use crate::route::memory::MemoryCluster;
    use serde_json::json;

    struct PanicsAtProgress;

    #[async_trait::async_trait]
    impl Caller for PanicsAtProgress {
        fn progress(&self, progress: Progress) {
            panic!("{} of {} are done", progress.done, progress.total);
        }

        fn warn(&self, _: Warning) {}

        async fn matches(&self, _: &[String], _: &[TopicName]) -> Result<Vec<bool>> {
            Ok(Vec::new())
        }

        async fn deliver(&self, _: String) {}
    }

    #[tokio::test]
    async fn a_panic_in_a_call_is_an_error_with_its_message_and_place() {
        panic::install_hook();
        let cluster = MemoryCluster::new(vec![Broker { id: 1, rack: None }], 1).unwrap();
        let options = AdminOptions::read(Input::new(&json!({}), "options")).unwrap();
        let admin = Admin::on_route(Arc::new(MemoryRoute::new(cluster, None)), &options, 1);
        let arguments = json!({ "specs": [{ "name": "t" }], "options": { "onProgress": true } });
        let result = admin.run("createTopics", &arguments, Arc::new(PanicsAtProgress), CancellationToken::new()).await;
        let error = result.err().unwrap();
        assert_eq!(error.code, Code::InternalError);
        assert_eq!(error.outcome, Outcome::Unknown);
        assert!(error.message.contains("at src/api/admin.rs:"), "{error}");
        assert!(error.message.contains("1 of 1 are done"), "{error}");
    }
}
