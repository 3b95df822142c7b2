//! The calls that need no cluster.

use crate::model::address::{Address, BROKER_PORT};
use crate::model::config::catalogue::KEYS;
use crate::model::input::{Fields, Input};
use crate::model::moves::PartitionRef;
use crate::model::spec::{RackMode, TopicSpec, read_factor, read_partitions};
use crate::model::{Assignment, Result, TopicName, limits, partitioner};
use crate::placement::kafka::{self, Start};
use crate::placement::{Broker, Brokers};
use crate::route::memory::{MemoryCluster, registry};
use crate::{bail, error};
use serde_json::{Value, json};
use std::sync::Arc;

/// `bytes` is the one argument that does not travel as JSON.
pub fn run(operation: &str, arguments: &Value, bytes: &[u8]) -> Result<Value> {
    let arguments = Fields::unchecked(arguments);
    Ok(match operation {
        "assignReplicas" => json!(assign_replicas(arguments)?),
        "partitionFor" => {
            let count = arguments.required("partitionCount", Input::whole)?;
            let Ok(count @ 1..) = i32::try_from(count) else {
                bail!(InvalidPartitions, "partitionCount must be from 1 to {}, not {count}.", i32::MAX);
            };
            json!(partitioner::partition_for(bytes, count as u32))
        }
        "readSpec" => json!(arguments.required("spec", TopicSpec::read)?),
        "readFileOptions" => {
            let options = arguments.optional("options", |options| options.fields(&["strict"]))?.unwrap_or_default();
            json!({ "strict": options.flag("strict", false)? })
        }
        "checkFields" => {
            let known = arguments.required("known", |known| known.list(Input::text))?;
            let label = arguments.required("label", Input::text)?;
            Input::new(arguments.required("value", Ok)?.value, label).fields(&known)?;
            Value::Null
        }
        "openMemoryCluster" => json!(open_memory_cluster(arguments)?.to_string()),
        "stopBroker" => json!(memory_cluster(arguments)?.stop_broker(arguments.required("id", Input::index)?)?),
        "startBroker" => json!(memory_cluster(arguments)?.start_broker(arguments.required("id", Input::index)?)?),
        // Not part of the API: our own tests use it in place of a producer.
        "appendRecords" => {
            let topic = arguments.required("topic", TopicName::read)?;
            let at = PartitionRef::new(&topic, arguments.required("partition", Input::index)?);
            let (records, bytes) =
                (arguments.required("records", Input::index)?, arguments.required("bytes", Input::index)?);
            json!(memory_cluster(arguments)?.append(&at, records.into(), bytes.into())?)
        }
        "configKeys" => json!(KEYS),
        _ => bail!(InternalError, "The addon has no operation '{operation}'. Reinstall the package."),
    })
}

/// Returns the new cluster's address.
fn open_memory_cluster(arguments: Fields) -> Result<Address> {
    const USUAL_BROKERS: i32 = 3;
    let options = arguments.optional("options", |options| options.fields(&["brokers"]))?.unwrap_or_default();
    let brokers = options.optional("brokers", read_memory_brokers)?.unwrap_or_else(|| numbered_brokers(USUAL_BROKERS));
    Ok(registry::open(brokers, rand::random())?.bootstrap_address())
}

/// A count, or a list.
fn read_memory_brokers(input: Input) -> Result<Vec<Broker>> {
    let count = match input.value {
        Value::Array(brokers) => brokers.len(),
        Value::Number(_) => input.between(1, i32::MAX.into())? as usize,
        _ => return Err(input.mismatch("a number, or a list of { id, rack }")),
    };
    limits::check(count, limits::MEMORY_BROKERS, "brokers in a MemoryCluster")?;
    if input.value.is_array() { input.list(read_site) } else { Ok(numbered_brokers(count as i32)) }
}

fn numbered_brokers(count: i32) -> Vec<Broker> {
    (1..=count).map(|id| Broker { id, rack: None }).collect()
}

fn memory_cluster(arguments: Fields) -> Result<Arc<MemoryCluster>> {
    let address = Address::parse(arguments.required("address", Input::text)?, BROKER_PORT)?;
    registry::find(&[address])?.ok_or_else(|| error!(InvalidArgument, "That is not the address of a MemoryCluster."))
}

fn assign_replicas(arguments: Fields) -> Result<Assignment> {
    let brokers = arguments.required("brokers", |brokers| brokers.list(read_site))?;
    let partitions = arguments.required("partitions", read_partitions)?;
    let factor = arguments.required("replicationFactor", read_factor)?;
    limits::check(partitions * factor, limits::REPLICAS_PER_CALL, "replicas")?;
    let known = ["startIndex", "shift", "startPartition", "rackAware"];
    let options = arguments.optional("options", |options| options.fields(&known))?.unwrap_or_default();
    let sites = Brokers::new(brokers, options.optional("rackAware", RackMode::read)?.unwrap_or_default())?;
    let position = |key| options.optional(key, |number| Ok(number.index()? as usize));
    let anywhere = || rand::random_range(0..sites.count().max(1));
    let index = position("startIndex")?;
    let start = Start {
        index: index.unwrap_or_else(anywhere),
        shift: position("shift")?.or(index).unwrap_or_else(anywhere),
        partition: position("startPartition")?.unwrap_or(0),
    };
    kafka::assign(&sites, partitions, factor, start)
}

/// Takes the brokers of `describeCluster` as they are.
fn read_site(input: Input) -> Result<Broker> {
    if !input.value.is_object() {
        return Ok(Broker { id: input.index()?, rack: None });
    }
    let fields = input.fields(&["id", "rack", "host", "port"])?;
    Ok(Broker {
        id: fields.required("id", Input::index)?,
        rack: fields.optional("rack", |rack| rack.nullable(Input::string))?.flatten(),
    })
}
