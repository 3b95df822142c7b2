//! The calls behind `MemoryCluster`. The last four are not in the API: with them our own tests play a producer, a
//! consumer and an operator.

use crate::error;
use crate::model::address::{Address, BROKER_PORT};
use crate::model::config::{self, Config};
use crate::model::input::{Fields, Input};
use crate::model::moves::PartitionRef;
use crate::model::usage::Group;
use crate::model::{BrokerId, Result, TopicName, limits};
use crate::placement::Broker;
use crate::route::memory::{MemoryCluster, Records, registry};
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
    let records = Records {
        count: arguments.required("records", Input::whole)?,
        bytes: arguments.required("bytes", Input::whole)?,
        timestamp: arguments.required("timestamp", Input::whole)?,
    };
    cluster(arguments)?.append(&at, records)
}

/// Takes the topics of each member, and a list of `{ topic, partition, offset }`.
pub fn set_group(arguments: Fields) -> Result<()> {
    let read_topics = |topics: Input| Ok(topics.list(TopicName::read)?.into_iter().collect());
    let group = Group {
        id: arguments.required("id", Input::string)?,
        members: arguments.required("members", |members| members.list(read_topics))?,
        hidden: None,
        offsets: arguments.required("offsets", |offsets| offsets.list(read_offset))?.into_iter().collect(),
    };
    cluster(arguments)?.set_group(group);
    Ok(())
}

fn read_offset(input: Input) -> Result<(PartitionRef, i64)> {
    let fields = input.fields(&["topic", "partition", "offset"])?;
    let at =
        PartitionRef::new(&fields.required("topic", TopicName::read)?, fields.required("partition", Input::index)?);
    Ok((at, fields.required("offset", Input::whole)?))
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
