//! The one place where the simulation touches the operations. Everything that comes back is JSON, as a user gets it.

use crate::api::Admin;
use crate::api::reply::Reply;
use crate::api::{Caller, Progress, Warning};
use crate::model::input::Input;
use crate::model::options::AdminOptions;
use crate::model::{Result, TopicName};
use crate::route::Route;
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

/// Stands in for the JavaScript side of a call.
#[derive(Default)]
pub struct Listener {
    pub warnings: Mutex<Vec<Value>>,
}

#[async_trait]
impl Caller for Listener {
    fn progress(&self, _: Progress) {}

    fn warn(&self, warning: Warning) {
        self.warnings.lock().push(json!(warning));
    }

    /// The only `RegExp` that the simulation sends matches every name.
    async fn matches(&self, _: &[String], names: &[TopicName]) -> Result<Vec<bool>> {
        Ok(vec![true; names.len()])
    }

    async fn deliver(&self, _: String) {
        unreachable!("a watch has a reader of its own")
    }
}

pub struct Product(Admin);

impl Product {
    pub fn new(route: Arc<dyn Route>, options: &Value, seed: u64) -> Self {
        let options = AdminOptions::read(Input::new(options, "options")).expect("the options are valid");
        Self(Admin::on_route(route, &options, seed))
    }

    pub async fn run(
        &self,
        operation: &str,
        arguments: &Value,
        caller: Arc<dyn Caller>,
        abort: CancellationToken,
    ) -> std::result::Result<Value, Value> {
        match self.0.run(operation, arguments, caller, abort).await {
            Ok(reply) => Ok(assemble(&reply)),
            Err(error) => Err(json!(error)),
        }
    }
}

/// Joins the pieces of a reply, as `connection.ts` does.
fn assemble(reply: &Reply) -> Value {
    let mut value: Value = serde_json::from_str(&reply.value).expect("a reply is JSON");
    for piece in &reply.pieces {
        let items: Vec<Value> = serde_json::from_str(piece).expect("a piece is a list");
        let list = match reply.field {
            Some(field) => &mut value[field],
            None => &mut value,
        };
        list.as_array_mut().expect("pieces belong in a list").extend(items);
    }
    value
}
