//! Reading and patching configs.

use super::RECORDS_PER_REQUEST;
use super::discovery::Discovery;
use crate::brokers::kafka_error::suggest_key;
use crate::brokers::{BrokerClient, kafka_error, resource_type};
use crate::error;
use crate::model::attempt::{per_item, single};
use crate::model::config::Resource;
use crate::model::config::Settings;
use crate::model::config::SettingsQuery;
use crate::model::error::Fault;
use crate::model::runs::by_weight;
use crate::model::{Attempt, Code};
use crate::route::ConfigChange;
use crate::wire::{Access, text};
use futures::future::join_all;
use kafka_protocol::messages::IncrementalAlterConfigsRequest;
use kafka_protocol::messages::incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

/// Describing a config is costly for a broker, so from this many topics on the work is shared out.
const TOPICS_PER_BROKER: usize = 30;
/// How long a helping broker may take before the contact does its share.
const HELPER_PATIENCE: Duration = Duration::from_secs(2);

pub async fn read(discovery: &Arc<Discovery>, queries: Vec<SettingsQuery>) -> Attempt<Vec<Attempt<Settings>>> {
    let view = discovery.view().await?;
    let peers = discovery.peers(&view.cluster);
    if queries.iter().any(|query| matches!(query.resource, Resource::Broker(_))) {
        let ask = |query: SettingsQuery| async {
            let node = node_for(discovery, &query.resource, &view.contact).await?;
            single(discovery.noting(&node, node.settings(vec![query]).await))
        };
        return Ok(join_all(queries.into_iter().map(ask)).await);
    }
    let others = peers.values().filter(|node| !Arc::ptr_eq(node, &view.contact));
    let helpers: Vec<&Arc<BrokerClient>> = others.take((queries.len() / TOPICS_PER_BROKER).saturating_sub(1)).collect();
    let mut shares = queries.chunks(queries.len().div_ceil(helpers.len() + 1).max(1));
    let own = view.contact.settings(shares.next().unwrap_or_default().to_vec());
    let helped = join_all(shares.zip(helpers).map(|(share, helper)| with_help(&view.contact, helper, share)));
    let (mut results, helped) = tokio::join!(own, helped);
    results.extend(helped.into_iter().flatten());
    Ok(discovery.noting(&view.contact, results))
}

/// A helper may be down, or behind the contact.
async fn with_help(
    contact: &Arc<BrokerClient>,
    helper: &Arc<BrokerClient>,
    share: &[SettingsQuery],
) -> Vec<Attempt<Settings>> {
    let is_final =
        |result: &Attempt<Settings>| result.as_ref().err().is_none_or(|error| error.has_code(Code::NotAuthorized));
    match tokio::time::timeout(HELPER_PATIENCE, helper.settings(share.to_vec())).await {
        Ok(results) if results.iter().all(is_final) => results,
        _ => contact.settings(share.to_vec()).await,
    }
}

/// The node for `resource`: a broker's own config has to go to that broker, and a topic's goes to `usual`.
async fn node_for(
    discovery: &Arc<Discovery>,
    resource: &Resource,
    usual: &Arc<BrokerClient>,
) -> Attempt<Arc<BrokerClient>> {
    let Resource::Broker(id) = resource else { return Ok(usual.clone()) };
    let node = discovery.peers(&discovery.refresh().await?.cluster).remove(id);
    node.ok_or_else(|| error!(ClusterError, "Broker {id} is down.").fault(Fault::Down).into())
}

pub async fn patch(discovery: Arc<Discovery>, changes: Vec<ConfigChange>, dry_run: bool) -> Attempt<Vec<Attempt<()>>> {
    // In ZooKeeper mode a patch is a read and a write on the broker, so all go to the same one, in turn.
    let (controller, _) = discovery.controller().await?;
    let mut results = Vec::with_capacity(changes.len());
    let same_node = |a: &ConfigChange, b: &ConfigChange| {
        matches!((&a.resource, &b.resource), (Resource::Topic(_), Resource::Topic(_)))
    };
    for run in
        changes.chunk_by(same_node).flat_map(|group| by_weight(group, RECORDS_PER_REQUEST, |change| change.patch.len()))
    {
        let sent = async {
            let node = node_for(&discovery, &run[0].resource, &controller).await?;
            Ok(discovery.noting(&node, per_item(run.len(), send(&node, run, dry_run).await)))
        };
        results.extend(per_item(run.len(), sent.await));
    }
    Ok(results)
}

async fn send(node: &BrokerClient, changes: &[ConfigChange], dry_run: bool) -> Attempt<Vec<Attempt<()>>> {
    const SET: i8 = 0;
    const DELETE: i8 = 1;
    let entry = |(key, value): (&String, &Option<String>)| {
        AlterableConfig::default()
            .with_name(text(key))
            .with_config_operation(if value.is_some() { SET } else { DELETE })
            .with_value(value.as_deref().map(text))
    };
    let resources = changes.iter().map(|change| {
        AlterConfigsResource::default()
            .with_resource_type(resource_type(&change.resource))
            .with_resource_name(text(&change.resource.name()))
            .with_configs(change.patch.iter().map(entry).collect())
    });
    let request =
        IncrementalAlterConfigsRequest::default().with_resources(resources.collect()).with_validate_only(dry_run);
    let reply = node.pool.send(Access::Write(changes.len()), request).await.map_err(|error| match error.has_code(Code::Unsupported) {
        true => error!(
            Unsupported,
            "Brokers before Kafka 2.3 can only replace a whole config, which could lose other keys. Use the ZooKeeper route."
        ).into(),
        false => error,
    })?;
    let by_name: HashMap<&str, _> =
        reply.responses.iter().map(|result| (result.resource_name.as_str(), result)).collect();
    let answer = |change: &ConfigChange| {
        let name = change.resource.name();
        let result = by_name.get(name.as_str()).ok_or_else(|| kafka_error::unanswered(&name))?;
        let (code, words) = (result.error_code, result.error_message.as_ref());
        match change.resource {
            Resource::Topic(_) => {
                kafka_error::check_topic(code, words, &name).map_err(|e| suggest_key(e, change.patch.keys()))
            }
            Resource::Broker(id) => kafka_error::check(code, words, || format!("the config of broker {id}")),
        }
    };
    Ok(changes.iter().map(answer).collect())
}
