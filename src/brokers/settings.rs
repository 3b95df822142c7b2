//! One broker's view of configs.

use super::convert::{fan_out, resource_type};
use super::{Endpoint, kafka_error};
use crate::model::Attempt;
use crate::model::acl::Privilege;
use crate::model::config::{Entry, Resource, Scope, Settings, SettingsQuery, Source, catalogue};
use crate::wire::{Access, text};
use kafka_protocol::messages::DescribeConfigsRequest;
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::{DescribeConfigsResourceResult, DescribeConfigsResult};
use kafka_protocol::protocol::StrBytes;
use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// A resource as requests and replies name it.
#[derive(PartialEq, Eq, Hash)]
struct ResourceKey {
    kind: i8,
    name: StrBytes,
}

pub async fn read(broker: Arc<Endpoint>, queries: Vec<SettingsQuery>) -> Attempt<Vec<Attempt<Settings>>> {
    read_as(broker, queries, Access::Read).await
}

pub async fn read_sparingly(broker: Arc<Endpoint>, queries: Vec<SettingsQuery>) -> Attempt<Vec<Attempt<Settings>>> {
    read_as(broker, queries, |_| Access::CostlyRead).await
}

/// One request for each scope, since a reply tells its results apart by their resource alone.
async fn read_as(
    broker: Arc<Endpoint>,
    queries: Vec<SettingsQuery>,
    access: fn(usize) -> Access,
) -> Attempt<Vec<Attempt<Settings>>> {
    let mut answers = HashMap::with_capacity(queries.len());
    let scopes: HashSet<Scope> = queries.iter().map(|query| query.scope).collect();
    for scope in scopes {
        let in_scope = queries.iter().filter(|query| query.scope == scope);
        let asked: HashMap<ResourceKey, &SettingsQuery> =
            in_scope.map(|query| (ResourceKey::of(&query.resource), query)).collect();
        let request = DescribeConfigsRequest::default()
            .with_resources(asked.keys().map(|key| key.to_request(scope)).collect())
            .with_include_synonyms(scope == Scope::Inherited);
        for result in broker.connections.send(access(asked.len()), request).await?.results {
            let key = ResourceKey { kind: result.resource_type, name: result.resource_name.clone() };
            if let Some(&query) = asked.get(&key) {
                let settings = read_result(query, &result);
                answers.insert(query.clone(), settings.map(|settings| doubt_defaults(&broker, settings)));
            }
        }
    }
    Ok(fan_out(&queries, answers, |query| Err(kafka_error::unanswered(&query.resource.name()))))
}

impl ResourceKey {
    fn of(resource: &Resource) -> Self {
        Self { kind: resource_type(resource), name: StrBytes::from_string(resource.name()) }
    }

    fn to_request(&self, scope: Scope) -> DescribeConfigsResource {
        let keys = match scope {
            Scope::Keys(keys) => Some(keys.iter().map(|key| text(key)).collect()),
            Scope::Overrides | Scope::All | Scope::Inherited => None,
        };
        DescribeConfigsResource::default()
            .with_resource_type(self.kind)
            .with_resource_name(self.name.clone())
            .with_configuration_keys(keys)
    }
}

fn read_result(query: &SettingsQuery, result: &DescribeConfigsResult) -> Attempt<Settings> {
    let (code, words) = (result.error_code, result.error_message.as_ref());
    kafka_error::check_config(code, words, Privilege::ReadConfig(&query.resource), &query.resource)?;
    let entries = result
        .configs
        .iter()
        .filter(|entry| query.scope != Scope::Overrides || source(entry.config_source) == query.resource.source())
        .map(|entry| setting(&entry.name, entry.value.as_ref(), entry.config_source, inherited(entry)));
    Ok(Settings(entries.collect()))
}

fn doubt_defaults(broker: &Endpoint, mut settings: Settings) -> Settings {
    if broker.connections.versions().is_some_and(|versions| !versions.is_kafka()) {
        for entry in settings.0.values_mut().filter(|entry| entry.source == Source::Default) {
            entry.source = Source::DefaultOrOwn;
        }
    }
    settings
}

/// An entry of [`Settings`]. A known key borrows its name from the catalogue, which saves a string per key and topic.
pub fn setting(
    key: &str,
    value: Option<&StrBytes>,
    source_code: i8,
    inherited: Option<String>,
) -> (Cow<'static, str>, Entry) {
    let key = match catalogue::find(key) {
        Some(known) => Cow::Borrowed(known.name),
        None => Cow::Owned(key.to_owned()),
    };
    (key, Entry { value: value.map(ToString::to_string), source: source(source_code), inherited })
}

fn source(code: i8) -> Source {
    match code {
        1 => Source::Topic,
        2 => Source::Broker,
        3 => Source::Cluster,
        4 => Source::Static,
        5 => Source::Default,
        _ => Source::Unknown,
    }
}

/// The value that would be in force without the topic's override.
///
/// Synonyms come in order of precedence, and a broker's may count in other units than the topic's key:
/// `log.retention.hours` stands behind `retention.ms`.
fn inherited(entry: &DescribeConfigsResourceResult) -> Option<String> {
    let synonym = entry.synonyms.iter().find(|synonym| source(synonym.source) != Source::Topic)?;
    let value = synonym.value.as_ref()?;
    let unit_ms = match synonym.name.rsplit('.').next() {
        Some("hours") => 3_600_000,
        Some("minutes") => 60_000,
        _ => return Some(value.to_string()),
    };
    let ms = value.trim().parse::<i64>().ok()?.checked_mul(unit_ms)?;
    // -1 means "no limit" in every unit.
    Some(ms.max(-1).to_string())
}
