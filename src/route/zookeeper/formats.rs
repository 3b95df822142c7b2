//! What the znodes hold. A znode that we rewrite keeps the keys that we do not know.

use crate::error;
use crate::model::address::Address;
use crate::model::config::Config;
use crate::model::config::Resource;
use crate::model::error::{Fault, excerpt};
use crate::model::moves::{Move, Moving, PartitionRef};
use crate::model::options::PLAINTEXT;
use crate::model::topic::BrokerInfo;
use crate::model::{Assignment, BrokerId, Error, Result, TopicId, TopicName};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

/// A list of brokers for each partition.
pub type Replicas = BTreeMap<i32, Vec<BrokerId>>;

pub fn parse<T: DeserializeOwned>(path: &str, data: &[u8]) -> Result<T> {
    serde_json::from_slice(data).map_err(|cause| damaged(path, &cause.to_string()))
}

fn damaged(path: &str, cause: &str) -> Error {
    error!(ClusterError, "The znode {path} is damaged: {}. Repair it in ZooKeeper.", excerpt(cause))
        .fault(Fault::Damaged)
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).unwrap_or_default()
}

#[derive(Deserialize)]
pub struct BrokerZnode {
    pub version: i32,
    host: Option<String>,
    port: Option<i32>,
    #[serde(default)]
    endpoints: Vec<String>,
    #[serde(default)]
    listener_security_protocol_map: BTreeMap<String, String>,
    rack: Option<String>,
}

struct Listener<'a> {
    address: Address,
    protocol: &'a str,
}

impl BrokerZnode {
    /// The broker by its first listener with this security protocol, or else by its first of all.
    pub fn to_broker(&self, id: BrokerId, protocol: &str) -> BrokerInfo {
        let mut all: Vec<Listener> = self.endpoints.iter().filter_map(|endpoint| self.listener(endpoint)).collect();
        if all.is_empty() {
            all.extend(self.sole_listener());
        }
        let fitting = all.iter().filter(|listener| listener.protocol == protocol);
        let listeners: Vec<Address> = fitting.map(|listener| listener.address.clone()).collect();
        let shown = listeners.first().or(all.first().map(|listener| &listener.address));
        let (host, port) = shown.map(|address| (address.host.clone(), address.port)).unwrap_or_default();
        BrokerInfo { id, host, port, rack: self.rack.clone(), listeners, used_bytes: None, free_bytes: None }
    }

    /// From `NAME://host:port`. A name that the map lacks is the protocol itself.
    fn listener<'a>(&'a self, endpoint: &'a str) -> Option<Listener<'a>> {
        let (name, address) = endpoint.split_once("://")?;
        let protocol = self.listener_security_protocol_map.get(name).map_or(name, String::as_str);
        Some(Listener { address: Address::parse(address, 0).ok()?, protocol })
    }

    /// The oldest form of the znode has a host and a port in place of endpoints.
    fn sole_listener(&self) -> Option<Listener<'_>> {
        let address = Address { host: self.host.clone()?, port: self.port?.try_into().ok()? };
        Some(Listener { address, protocol: PLAINTEXT })
    }
}

#[derive(Serialize, Deserialize)]
pub struct TopicZnode {
    pub partitions: Replicas,
    #[serde(skip_serializing_if = "Option::is_none")]
    topic_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    adding_replicas: Option<Replicas>,
    #[serde(skip_serializing_if = "Option::is_none")]
    removing_replicas: Option<Replicas>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl TopicZnode {
    /// Version 3, which every release reads. Without an id the controller would rewrite the znode to add one.
    pub fn new(id: TopicId, assignment: &Assignment) -> Self {
        Self {
            partitions: (0..).zip(assignment.iter().cloned()).collect(),
            topic_id: Some(id.to_string()),
            adding_replicas: Some(Replicas::new()),
            removing_replicas: Some(Replicas::new()),
            rest: Map::from_iter([("version".to_owned(), 3.into())]),
        }
    }

    pub fn parse(path: &str, data: &[u8]) -> Result<Self> {
        let znode: Self = parse(path, data)?;
        if znode.partitions.is_empty() || znode.partitions.values().any(Vec::is_empty) {
            return Err(damaged(path, "it lacks partitions or replicas"));
        }
        Ok(znode)
    }

    pub fn id(&self) -> Option<TopicId> {
        self.topic_id.as_deref().and_then(TopicId::parse)
    }

    /// From Kafka 2.4 on the znode records the topic's running moves, whoever started them.
    pub fn moves(&self, name: &TopicName) -> Vec<Moving> {
        let mut moves = Vec::new();
        for (&id, replicas) in &self.partitions {
            let adding = list_for(self.adding_replicas.as_ref(), id);
            let removing = list_for(self.removing_replicas.as_ref(), id);
            if !adding.is_empty() || !removing.is_empty() {
                moves.push(Moving::new(PartitionRef::new(name, id), replicas, adding, removing));
            }
        }
        moves
    }
}

fn list_for(lists: Option<&Replicas>, partition: i32) -> Vec<BrokerId> {
    lists.and_then(|lists| lists.get(&partition)).cloned().unwrap_or_default()
}

#[derive(Deserialize)]
pub struct StateZnode {
    pub leader: BrokerId,
    pub isr: Vec<BrokerId>,
}

#[derive(Serialize, Deserialize)]
pub struct ConfigZnode {
    #[serde(default)]
    pub config: Config,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl ConfigZnode {
    pub fn new(config: Config) -> Self {
        Self { config, rest: Map::from_iter([("version".to_owned(), 1.into())]) }
    }

    /// Kafka reads a missing or empty znode as no overrides.
    pub fn parse(path: &str, data: Option<&[u8]>) -> Result<Self> {
        match data {
            None | Some([]) => Ok(Self::new(Config::new())),
            Some(data) => parse(path, data),
        }
    }
}

/// The notice of a changed config.
///
/// The wrong form jams the queue of brokers before Kafka 2.0 until someone deletes it: the bare name jams 1.x, and
/// version 2 jams 0.9 and 0.10.0. Version 1 jams nothing, and only 0.8 ignores it.
pub fn notification(resource: &Resource, only_0_8_brokers: bool) -> Vec<u8> {
    encode(&match resource {
        Resource::Broker(id) => json!({ "version": 2, "entity_path": format!("brokers/{id}") }),
        Resource::Topic(name) if only_0_8_brokers => json!(name),
        Resource::Topic(name) => json!({ "version": 1, "entity_type": "topics", "entity_name": name }),
    })
}

#[derive(Default, Deserialize)]
pub struct ControllerZnode {
    #[serde(default)]
    pub version: i32,
    pub brokerid: Option<BrokerId>,
    #[serde(rename = "kraftControllerEpoch")]
    pub kraft_epoch: Option<i64>,
}

#[derive(Deserialize)]
pub struct ClusterIdZnode {
    pub id: String,
}

#[derive(Deserialize)]
pub struct FeatureZnode {
    pub version: i32,
}

#[derive(Deserialize)]
struct ReassignmentZnode {
    partitions: Vec<ReassignmentEntry>,
}

#[derive(Deserialize)]
struct ReassignmentEntry {
    topic: String,
    partition: i32,
    replicas: Vec<BrokerId>,
}

pub fn parse_reassignment(path: &str, data: &[u8]) -> Result<Vec<Move>> {
    let entries = parse::<ReassignmentZnode>(path, data)?.partitions.into_iter();
    Ok(entries
        .map(|entry| Move {
            topic: TopicName::listed(&entry.topic),
            partition: entry.partition,
            replicas: entry.replicas,
            from: None,
        })
        .collect())
}

pub fn reassignment(moves: &[Move]) -> Vec<u8> {
    let entries: Vec<Value> = moves
        .iter()
        .map(|step| json!({ "topic": step.topic, "partition": step.partition, "replicas": step.replicas }))
        .collect();
    encode(&json!({ "version": 1, "partitions": entries }))
}

pub fn election(partitions: &[PartitionRef]) -> Vec<u8> {
    encode(&json!({ "version": 1, "partitions": partitions }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn broker(text: &str) -> (String, bool, Option<String>) {
        let broker = parse::<BrokerZnode>("/b", text.as_bytes()).unwrap().to_broker(1, PLAINTEXT);
        (broker.address().to_string(), !broker.listeners.is_empty(), broker.rack)
    }

    #[test]
    fn reads_every_version_of_the_broker_znode() {
        assert_eq!(broker(r#"{"version":1,"host":"h","port":1}"#), ("h:1".into(), true, None));
        let v2 = r#"{"version":2,"host":"h","port":2,"endpoints":["SSL://h:1","PLAINTEXT://h:2"]}"#;
        assert_eq!(broker(v2), ("h:2".into(), true, None));
        let v3 = r#"{"version":3,"host":null,"port":-1,"endpoints":["SSL://[::1]:3"],"rack":"a"}"#;
        assert_eq!(broker(v3), ("[::1]:3".into(), false, Some("a".into())));
        let v5 = r#"{"version":5,"endpoints":["PLAINTEXT://h:4","IN://h:5"],"rack":null,"features":{},
            "listener_security_protocol_map":{"PLAINTEXT":"SSL","IN":"PLAINTEXT"}}"#;
        assert_eq!(broker(v5), ("h:5".into(), true, None));
    }

    #[test]
    fn lists_the_listeners_of_one_protocol() {
        let text = br#"{"version":5,"endpoints":["PLAINTEXT://h:1","IN://h:2","SSL://h:3","SASL_SSL://h:4"],
            "listener_security_protocol_map":{"IN":"SASL_SSL"}}"#;
        let broker = parse::<BrokerZnode>("/b", text).unwrap().to_broker(1, "SASL_SSL");
        assert_eq!(broker.port, 2);
        assert_eq!(crate::model::error::listing(broker.listeners), "h:2, h:4");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_rewrite_keeps_every_key(lists in prop::collection::vec(prop::collection::vec(0..i32::MAX, 1..4), 1..12), key in "x[a-z]{0,5}", text in ".*") {
            let partitions: Map<String, Value> = lists.iter().enumerate().map(|(id, list)| (id.to_string(), json!(list))).collect();
            let stored = json!({ "version": 3, "topic_id": "AAAAAAAAAAAAAAAAAAAAAg", "partitions": partitions, key: { "nested": [text, 1] } });
            let rewritten = encode(&TopicZnode::parse("/t", &encode(&stored)).unwrap());
            prop_assert_eq!(parse::<Value>("/t", &rewritten).unwrap(), stored);
        }
    }
}
