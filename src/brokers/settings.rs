//! One broker's view of configs.

use super::{BrokerClient, fan_out, kafka_error};
use crate::model::Attempt;
use crate::model::config::Resource;
use crate::model::config::Scope;
use crate::model::config::SettingsQuery;
use crate::model::config::{Entry, Settings, Source, catalogue};
use crate::wire::{Access, text};
use kafka_protocol::messages::DescribeConfigsRequest;
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::{DescribeConfigsResourceResult, DescribeConfigsResult};
use kafka_protocol::protocol::StrBytes;
use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub fn resource_type(resource: &Resource) -> i8 {
    match resource {
        Resource::Topic(_) => 2,
        Resource::Broker(_) => 4,
    }
}

impl BrokerClient {
    /// A broker's own config has to be asked of that broker.
    pub async fn settings(&self, queries: Vec<SettingsQuery>) -> Vec<Attempt<Settings>> {
        self.setting_reads.submit(queries, &self.shared(), Self::read_settings).await
    }

    async fn read_settings(self: Arc<Self>, queries: Vec<SettingsQuery>) -> Attempt<Vec<Attempt<Settings>>> {
        let mut answers = HashMap::with_capacity(queries.len());
        let scopes: HashSet<Scope> = queries.iter().map(|query| query.scope).collect();
        for scope in scopes {
            let in_scope = queries.iter().filter(|query| query.scope == scope);
            let asked: HashMap<(i8, String), &SettingsQuery> =
                in_scope.map(|query| ((resource_type(&query.resource), query.resource.name()), query)).collect();
            let resources = asked.keys().map(|(kind, name)| {
                let keys =
                    if let Scope::Keys(keys) = scope { Some(keys.iter().map(|key| text(key)).collect()) } else { None };
                DescribeConfigsResource::default()
                    .with_resource_type(*kind)
                    .with_resource_name(text(name))
                    .with_configuration_keys(keys)
            });
            let request = DescribeConfigsRequest::default()
                .with_resources(resources.collect())
                .with_include_synonyms(scope == Scope::Inherited);
            let reply = self.pool.send(Access::Read, request).await?;
            for result in &reply.results {
                if let Some(query) = asked.get(&(result.resource_type, result.resource_name.to_string())) {
                    answers.insert((*query).clone(), read_result(query, result));
                }
            }
        }
        Ok(fan_out(&queries, answers, |query| Err(kafka_error::unanswered(&query.resource.name()))))
    }
}

fn read_result(query: &SettingsQuery, result: &DescribeConfigsResult) -> Attempt<Settings> {
    let (code, words) = (result.error_code, result.error_message.as_ref());
    match &query.resource {
        Resource::Topic(name) => kafka_error::check_topic(code, words, name)?,
        Resource::Broker(id) => kafka_error::check(code, words, || format!("the config of broker {id}"))?,
    }
    let wanted = |entry: &&DescribeConfigsResourceResult| {
        query.scope != Scope::Overrides || source(entry.config_source) == query.resource.source()
    };
    let entries = result.configs.iter().filter(wanted);
    Ok(Settings(entries.map(|e| setting(&e.name, e.value.as_ref(), e.config_source, inherited(e))).collect()))
}

pub fn setting(key: &str, value: Option<&StrBytes>, from: i8, inherited: Option<String>) -> (Cow<'static, str>, Entry) {
    let key = catalogue::find(key).map_or_else(|| Cow::Owned(key.to_owned()), |known| known.name.into());
    (key, Entry { value: value.map(ToString::to_string), source: source(from), inherited })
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

/// Synonyms come in order of precedence, and a broker's may count in other units than the topic's key.
fn inherited(entry: &DescribeConfigsResourceResult) -> Option<String> {
    let synonym = entry.synonyms.iter().find(|synonym| source(synonym.source) != Source::Topic)?;
    let value = synonym.value.as_ref()?;
    let unit = match synonym.name.rsplit('.').next() {
        Some("hours") => 3_600_000,
        Some("minutes") => 60_000,
        _ => return Some(value.to_string()),
    };
    Some(value.trim().parse::<i64>().ok()?.checked_mul(unit)?.max(-1).to_string())
}
