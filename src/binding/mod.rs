//! The only place that knows napi. Everything crosses as JSON text, errors too.
//!
//! JavaScript pulls a call's events one promise at a time, so no Rust thread ever calls into JavaScript, and a worker
//! can be ended at any moment.

mod events;

use crate::api::{Admin, offline};
use crate::error;
use crate::model::input::Input;
use crate::model::options::AdminOptions;
use crate::model::{Result, panic};
use events::{Events, Questions};
use napi::Env;
use napi::bindgen_prelude::{Object, Uint8Array};
use napi_derive::napi;
use serde_json::{Value, json};
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock};
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

/// One for the process, started on first use. Its threads do not keep Node alive.
fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: OnceLock<std::io::Result<Runtime>> = OnceLock::new();
    let start = || {
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).thread_name("kafka-topic").enable_all().build()
    };
    RUNTIME
        .get_or_init(start)
        .as_ref()
        .map_err(|cause| error!(InternalError, "Cannot start the addon's threads: {cause}."))
}

fn parse(json: &str) -> Result<Value> {
    serde_json::from_str(json).map_err(|cause| error!(InvalidArgument, "The arguments cannot be read: {cause}."))
}

fn outcome(result: Result<Value>) -> String {
    match result {
        Ok(value) => json!({ "value": value }),
        Err(error) => json!({ "error": error }),
    }
    .to_string()
}

/// The facade calls this first, as it loads the addon.
#[napi(catch_unwind)]
pub fn version() -> &'static str {
    panic::install_hook();
    env!("CARGO_PKG_VERSION")
}

#[napi(catch_unwind)]
pub fn run_offline(operation: String, arguments: String, bytes: Option<Uint8Array>) -> String {
    let bytes = bytes.as_deref().unwrap_or_default();
    outcome(panic::catch(|| offline::run(&operation, &parse(&arguments)?, bytes)))
}

#[napi]
#[derive(Default)]
pub struct Client {
    admin: Option<Arc<Admin>>,
    questions: Arc<Questions>,
}

#[napi]
impl Client {
    #[napi(constructor, catch_unwind)]
    pub fn new() -> Self {
        Self::default()
    }

    #[napi(catch_unwind)]
    pub fn configure(&mut self, options: String) -> String {
        outcome(panic::catch(AssertUnwindSafe(|| {
            let options = AdminOptions::read(Input::new(&parse(&options)?, "options"))?;
            self.admin = Some(Arc::new(Admin::new(&options, self.questions.token_source())?));
            Ok(Value::Null)
        })))
    }

    #[napi(catch_unwind)]
    pub fn start(&self, operation: String, arguments: String) -> Call {
        let (events, abort) = (Arc::new(Events::new(self.questions.clone())), CancellationToken::new());
        let (admin, sink, signal) = (self.admin.clone(), events.clone(), abort.clone());
        let work = async move {
            let run = async {
                let admin = admin.ok_or_else(|| error!(Closed, "This Admin is closed. Make a new one."))?;
                admin.run(&operation, &parse(&arguments)?, sink.clone(), signal).await
            };
            sink.finish(run.await);
        };
        match runtime() {
            Ok(runtime) => drop(runtime.spawn(work)),
            Err(error) => events.finish(Err(error)),
        }
        Call { events, abort }
    }

    /// Answers a question that some call's event has asked.
    #[napi(catch_unwind)]
    pub fn answer(&self, id: f64, answer: String) {
        self.questions.answer(id as u64, answer);
    }

    /// Calls that have started keep the connections until they end.
    #[napi(catch_unwind)]
    pub fn close(&mut self) {
        self.admin = None;
    }
}

#[napi]
pub struct Call {
    events: Arc<Events>,
    abort: CancellationToken,
}

#[napi]
impl Call {
    #[napi(catch_unwind, ts_return_type = "Promise<string>")]
    pub fn next<'env>(&self, env: &'env Env) -> napi::Result<Object<'env>> {
        let (deferred, promise) = env.create_deferred()?;
        let events = self.events.clone();
        let deliver = move |event: String| deferred.resolve(move |_| Ok(event));
        match runtime() {
            Ok(runtime) => drop(runtime.spawn(async move { deliver(events.next().await) })),
            Err(error) => deliver(outcome(Err(error))),
        }
        Ok(promise)
    }

    #[napi(catch_unwind)]
    pub fn abort(&self) {
        self.abort.cancel();
    }
}

/// A worker that is ended takes its calls with it.
impl Drop for Call {
    fn drop(&mut self) {
        self.abort.cancel();
    }
}
