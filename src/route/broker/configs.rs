//! Reading and patching configs.

use super::contact;
use super::discovery::{Discovery, View};
use crate::brokers::convert::resource_type;
use crate::brokers::{Broker, BrokerClient, kafka_error};
use crate::model::acl::Privilege;
use crate::model::attempt::{per_item, single};
use crate::model::config::{Resource, Settings, SettingsQuery};
use crate::model::runs::by_weight;
use crate::model::{Attempt, Code, Error};
use crate::route::{ConfigChange, Mode, RECORDS_PER_REQUEST};
use crate::wire::pace::ReadKind;
use crate::wire::{Access, text};
use futures::future::join_all;
use kafka_protocol::messages::incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
use kafka_protocol::messages::incremental_alter_configs_response::AlterConfigsResourceResponse;
use kafka_protocol::messages::{DescribeConfigsRequest, IncrementalAlterConfigsRequest};
use std::collections::HashMap;
use std::sync::Arc;

/// Describing a config is costly for a broker, so another broker helps for each further share of this many topics.
const TOPICS_PER_BROKER: usize = 30;

// Kafka's numbers for what a patch does to a key (KIP-339).
const SET: i8 = 0;
const DELETE: i8 = 1;

pub async fn read(discovery: &Arc<Discovery>, queries: Vec<SettingsQuery>) -> Attempt<Vec<Attempt<Settings>>> {
    let view = discovery.view().await?;
    if queries.iter().any(|query| matches!(query.resource, Resource::Broker(_))) {
        return Ok(join_all(queries.into_iter().map(|query| read_one(discovery, &view.contact, query))).await);
    }
    Ok(read_topics(discovery, &view, &queries).await)
}

/// In ZooKeeper mode only the contact is asked, however late it is.
pub async fn read_sparingly(
    discovery: &Arc<Discovery>,
    queries: Vec<SettingsQuery>,
) -> Attempt<Vec<Attempt<Settings>>> {
    let contact = discovery.view().await?.contact;
    if !contact.reads_configs_from_zookeeper() {
        return read(discovery, queries).await;
    }
    let answers = contact.settings_sparingly(queries).await;
    discovery.note_answers(&contact, &answers);
    Ok(answers)
}

async fn read_one(discovery: &Arc<Discovery>, contact: &Arc<BrokerClient>, query: SettingsQuery) -> Attempt<Settings> {
    let broker = broker_for(discovery, &query.resource, contact).await?;
    let answers = broker.settings(vec![query]).await;
    discovery.note_answers(&broker, &answers);
    single(answers)
}

/// The contact reads the first share, and each helper one of the others.
async fn read_topics(discovery: &Arc<Discovery>, view: &View, queries: &[SettingsQuery]) -> Vec<Attempt<Settings>> {
    let mut helpers = discovery.standbys(view, (queries.len() / TOPICS_PER_BROKER).saturating_sub(1));
    helpers.retain(|helper| !helper.is_late());

    let share_size = queries.len().div_ceil(helpers.len() + 1).max(1);
    let mut shares = queries.chunks(share_size);
    let own = read_share(discovery, shares.next().unwrap_or_default());
    let helped = join_all(shares.zip(&helpers).map(|(share, helper)| read_with_help(discovery, view, helper, share)));
    let (mut answers, helped) = tokio::join!(own, helped);
    answers.extend(helped.into_iter().flatten());
    answers
}

async fn read_share(discovery: &Arc<Discovery>, share: &[SettingsQuery]) -> Vec<Attempt<Settings>> {
    let ask = |broker: Arc<BrokerClient>| async move { broker.settings(share.to_vec()).await };
    contact::read_each(discovery, kind_of(share), share.len(), ask).await
}

/// A helper may be down, or behind the contact. So the contact is asked after all if the helper is late or fails.
async fn read_with_help(
    discovery: &Arc<Discovery>,
    view: &View,
    helper: &BrokerClient,
    share: &[SettingsQuery],
) -> Vec<Attempt<Settings>> {
    let is_late = contact::until_late(helper, &view.contact, kind_of(share));
    tokio::select! {
        biased;
        answers = helper.settings(share.to_vec()) => {
            if answers.iter().all(holds_for_any_broker) {
                return answers;
            }
        }
        _ = is_late => {}
    }
    read_share(discovery, share).await
}

fn kind_of(share: &[SettingsQuery]) -> ReadKind {
    ReadKind::of::<DescribeConfigsRequest>(share.len())
}

fn holds_for_any_broker(answer: &Attempt<Settings>) -> bool {
    match answer {
        Ok(_) => true,
        Err(setback) => setback.has_code(Code::NotAuthorized),
    }
}

/// A broker's own config has to go to that broker, and a topic's goes to `usual`.
async fn broker_for(
    discovery: &Arc<Discovery>,
    resource: &Resource,
    usual: &Arc<BrokerClient>,
) -> Attempt<Arc<BrokerClient>> {
    let Resource::Broker(id) = resource else { return Ok(usual.clone()) };
    let cluster = discovery.refresh().await?.cluster;
    match discovery.clients(&cluster).remove(id) {
        Some(broker) => Ok(broker),
        None => Err(Error::broker_down(*id).into()),
    }
}

/// In ZooKeeper mode a patch is a read and a write on the broker that gets it. So the patches of topics all go to the
/// controller, one request after another.
pub async fn patch(discovery: Arc<Discovery>, changes: Vec<ConfigChange>, mode: Mode) -> Attempt<Vec<Attempt<()>>> {
    let controller = discovery.controller::<IncrementalAlterConfigsRequest>().await?;
    let mut results = Vec::with_capacity(changes.len());
    for group in changes.chunk_by(can_share_request) {
        for run in by_weight(group, RECORDS_PER_REQUEST, |change| change.patch.len()) {
            match broker_for(&discovery, &run[0].resource, &controller.client).await {
                Ok(broker) => {
                    let answers = per_item(run.len(), send(&broker, run, mode).await);
                    discovery.note_answers(&broker, &answers);
                    results.extend(answers);
                }
                Err(setback) => results.extend(per_item(run.len(), Err(setback))),
            }
        }
    }
    Ok(results)
}

fn can_share_request(a: &ConfigChange, b: &ConfigChange) -> bool {
    a.resource.topic().is_some() && b.resource.topic().is_some()
}

async fn send(broker: &BrokerClient, changes: &[ConfigChange], mode: Mode) -> Attempt<Vec<Attempt<()>>> {
    let request = IncrementalAlterConfigsRequest::default()
        .with_resources(changes.iter().map(request_resource).collect())
        .with_validate_only(mode == Mode::Validate);
    // AlterConfigs, which some servers have instead, replaces a whole config and so could lose another client's key.
    let reply = broker.connections().send(Access::Write(changes.len()), request).await?;
    let by_name: HashMap<&str, &AlterConfigsResourceResponse> =
        reply.responses.iter().map(|result| (result.resource_name.as_str(), result)).collect();
    Ok(changes.iter().map(|change| answer_for(change, &by_name)).collect())
}

fn request_resource(change: &ConfigChange) -> AlterConfigsResource {
    let configs = change.patch.iter().map(|(key, value)| {
        AlterableConfig::default()
            .with_name(text(key))
            .with_config_operation(if value.is_some() { SET } else { DELETE })
            .with_value(value.as_deref().map(text))
    });
    AlterConfigsResource::default()
        .with_resource_type(resource_type(&change.resource))
        .with_resource_name(text(&change.resource.name()))
        .with_configs(configs.collect())
}

fn answer_for(change: &ConfigChange, by_name: &HashMap<&str, &AlterConfigsResourceResponse>) -> Attempt<()> {
    let name = change.resource.name();
    let result = by_name.get(name.as_str()).ok_or_else(|| kafka_error::unanswered(&name))?;
    let (code, words) = (result.error_code, result.error_message.as_ref());
    let answer = kafka_error::check_config(code, words, Privilege::ChangeConfig(&change.resource), &change.resource);
    match change.resource {
        Resource::Topic(_) => answer.map_err(|setback| {
            kafka_error::suggest_key(setback, change.patch.iter().map(|(key, value)| (key, value.as_ref())))
        }),
        Resource::Broker(_) => answer,
    }
}
