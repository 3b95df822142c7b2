//! The calls that need no cluster.

use super::memory;
use super::request::{no_such_operation, option_names};
use crate::bail;
use crate::model::config::catalogue::{KEYS, Release};
use crate::model::input::{Fields, Input};
use crate::model::spec::{RackMode, read_factor, read_partitions};
use crate::model::spec_problems::{self, Checked, Depth};
use crate::model::{Assignment, Result, key_store, limits, partitioner};
use crate::placement::kafka::{self, Start};
use crate::placement::{Broker, Brokers};
use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};
use serde_json::{Value, json};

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
        "decodeText" => decode_text(arguments, bytes)?,
        "readPkcs12" => json!(key_store::read_pkcs12(bytes, arguments.required("password", Input::text)?)?),
        "checkSpec" => json!(check_spec(arguments)?),
        "readFileOptions" => read_file_options(arguments)?,
        "checkFields" => {
            let known = arguments.required("known", |known| known.list(Input::text))?;
            let label = arguments.required("label", Input::text)?;
            Input::new(arguments.required("value", Ok)?.value, label).fields(&known)?;
            Value::Null
        }
        "openMemoryCluster" => json!(memory::open(arguments)?),
        "stopBroker" => json!(memory::stop_broker(arguments)?),
        "startBroker" => json!(memory::start_broker(arguments)?),
        "appendRecords" => json!(memory::append_records(arguments)?),
        "setGroup" => json!(memory::set_group(arguments)?),
        "brokerConfig" => json!(memory::broker_config(arguments)?),
        "setBrokerConfig" => json!(memory::set_broker_config(arguments)?),
        "optionNames" => json!(option_names()),
        "configKeys" => json!(KEYS),
        _ => return Err(no_such_operation(operation)),
    })
}

fn check_spec(arguments: Fields) -> Result<Checked> {
    let depth = if arguments.flag("judgesConfig", false)? {
        Depth::Acceptable(arguments.optional("release", Release::read)?)
    } else {
        Depth::Readable
    };
    Ok(spec_problems::check(arguments.required("spec", Ok)?, depth))
}

/// The options of the calls that read or validate topics, of which each takes those that are `known`.
fn read_file_options(arguments: Fields) -> Result<Value> {
    let known = arguments.required("known", |known| known.list(Input::text))?;
    let options = arguments.optional("options", |options| options.fields(&known))?.unwrap_or_default();
    let mut read = json!({});
    for key in known {
        let value = match key {
            "strict" => options.optional(key, Input::flag)?.map(Value::from),
            "release" => options.optional(key, Release::read)?.map(|release| release.to_string().into()),
            // JavaScript reads these, since they may hold a RegExp.
            "rules" => None,
            _ => options.optional(key, Input::word)?.map(Value::from),
        };
        if let Some(value) = value {
            read[key] = value;
        }
    }
    Ok(read)
}

/// Node has no decoder that goes by the byte-order mark.
fn decode_text(arguments: Fields, bytes: &[u8]) -> Result<Value> {
    let encodings = [("utf-8", UTF_8), ("utf-16le", UTF_16LE), ("utf-16be", UTF_16BE)];
    let (text, _, is_malformed) = arguments.required("unmarked", |name| name.one_of(&encodings))?.decode(bytes);
    Ok(json!({ "text": text, "isMalformed": is_malformed }))
}

fn assign_replicas(arguments: Fields) -> Result<Assignment> {
    let brokers = arguments.required("brokers", |brokers| brokers.list(Broker::read))?;
    let partitions = arguments.required("partitions", read_partitions)?;
    let factor = arguments.required("replicationFactor", read_factor)?;
    limits::check(partitions * factor, limits::REPLICAS_PER_CALL, "replicas")?;
    let known = ["startIndex", "shift", "startPartition", "rackAware"];
    let options = arguments.optional("options", |options| options.fields(&known))?.unwrap_or_default();
    let brokers = Brokers::new(brokers, options.optional("rackAware", RackMode::read)?.unwrap_or_default())?;
    let position = |key| options.optional(key, |number| Ok(number.index()? as usize));
    let anywhere = || rand::random_range(0..brokers.count().max(1));
    let index = position("startIndex")?;
    let start = Start {
        index: index.unwrap_or_else(anywhere),
        shift: position("shift")?.or(index).unwrap_or_else(anywhere),
        partition: position("startPartition")?.unwrap_or(0),
    };
    kafka::assign(&brokers, partitions, factor, start)
}
