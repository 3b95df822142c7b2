//! The calls behind `MemoryCluster`. The last three are not in the API: our own tests play a producer and an operator.

use crate::error;
use crate::model::address::{Address, BROKER_PORT};
use crate::model::config::{self, Config};
use crate::model::input::{Fields, Input};
use crate::model::moves::PartitionRef;
use crate::model::{BrokerId, Result, TopicName, limits};
use crate::placement::Broker;
use crate::route::memory::{MemoryCluster, registry};
use serde_json::Value;
use std::sync::Arc;

const USUAL_BROKERS: i64 = 3;

/// Returns the new cluster's address.
pub fn open(arguments: Fields) -> Result<String> {
    let options = arguments.optional("options", |options| options.fields(&["brokers"]))?.unwrap_or_default();
    let brokers = options.optional("brokers", read_brokers)?.unwrap_or_else(|| numbered_brokers(USUAL_BROKERS));
    Ok(registry::open(brokers, rand::random())?.bootstrap_address().to_string())
}

pub fn stop_broker(arguments: Fields) -> Result<()> {
    cluster(arguments)?.stop_broker(broker_id(arguments)?)
}

pub fn start_broker(arguments: Fields) -> Result<()> {
    cluster(arguments)?.start_broker(broker_id(arguments)?)
}

pub fn append_records(arguments: Fields) -> Result<()> {
    let topic = arguments.required("topic", TopicName::read)?;
    let at = PartitionRef::new(&topic, arguments.required("partition", Input::index)?);
    let records = arguments.required("records", Input::index)?;
    let bytes = arguments.required("bytes", Input::index)?;
    cluster(arguments)?.append(&at, records.into(), bytes.into())
}

/// As that broker itself shows it.
pub fn broker_config(arguments: Fields) -> Result<Option<Config>> {
    let id = broker_id(arguments)?;
    let seen = cluster(arguments)?.metadata_of(id);
    Ok(seen.and_then(|metadata| Some(metadata.brokers.get(&id)?.config.clone())))
}

pub fn set_broker_config(arguments: Fields) -> Result<()> {
    cluster(arguments)?.set_broker_config(broker_id(arguments)?, arguments.required("config", config::read)?)
}

/// A count, or a list.
fn read_brokers(input: Input) -> Result<Vec<Broker>> {
    const WHAT: &str = "brokers in a MemoryCluster";
    match input.value {
        Value::Array(brokers) => {
            limits::check(brokers.len(), limits::MEMORY_BROKERS, WHAT)?;
            input.list(Broker::read)
        }
        Value::Number(_) => {
            limits::check(input.whole()?.max(0) as usize, limits::MEMORY_BROKERS, WHAT)?;
            Ok(numbered_brokers(input.between(1, limits::MEMORY_BROKERS as i64)?))
        }
        _ => Err(input.mismatch("a number, or a list of { id, rack }")),
    }
}

fn numbered_brokers(count: i64) -> Vec<Broker> {
    (1..=count as BrokerId).map(|id| Broker { id, rack: None }).collect()
}

fn broker_id(arguments: Fields) -> Result<BrokerId> {
    arguments.required("id", Input::index)
}

fn cluster(arguments: Fields) -> Result<Arc<MemoryCluster>> {
    let address = Address::parse(arguments.required("address", Input::text)?, BROKER_PORT)?;
    registry::find(&[address])?.ok_or_else(|| error!(InvalidArgument, "That is not the address of a MemoryCluster."))
}
