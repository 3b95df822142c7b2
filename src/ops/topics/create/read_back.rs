//! What a create returns.

use super::send::PendingCreate;
use super::{CreatedTopic, drift};
use crate::engine::{Context, WarningCode};
use crate::model::acl::Privilege;
use crate::model::config::{Config, Patch, Scope, Settings, Source, same_setting};
use crate::model::spec::TopicSpec;
use crate::model::topic::{Partition, Topic};
use crate::model::{Code, Result, TopicId};
use crate::ops::configs::min_isr;
use crate::ops::configs::patch::patch_topic;
use crate::ops::lookup::settings;
use crate::ops::topics::describe::describe_plain;
use crate::route::{Capabilities, Created, Layout};

/// `created` is `None` for a topic that was there already.
pub async fn without_waiting(
    context: &Context,
    pending: PendingCreate,
    created: Option<Created>,
) -> Result<CreatedTopic> {
    let spec = pending.spec;
    let Some(created) = created else {
        let topic = match describe_plain(context, &spec.name).await {
            Err(error) if error.code == Code::NotAuthorized => undescribed(context, &spec, None, &error.message),
            topic => topic?,
        };
        return Ok(CreatedTopic { topic, created: false, drift: Vec::new() });
    };
    let assignment = match pending.layout {
        Some(Layout::Assigned(assignment)) => assignment.to_vec(),
        _ => vec![Vec::new(); created.partitions.or(spec.partitions).unwrap_or(0)],
    };
    let id = created.id.filter(|_| !context.is_dry_run());
    let mut topic = Topic::new(spec.name.clone(), id, Partition::planned(0, assignment).collect());
    topic.replication_factor = created.factor.or(spec.factor()).unwrap_or(topic.replication_factor);
    drift::compare_factor(context, &spec, created.factor);
    topic.config = Some(spec.config);
    Ok(CreatedTopic { topic, created: true, drift: Vec::new() })
}

/// `usable` is what the wait has come to, with `None` for a topic that this user may not describe.
pub async fn after_waiting(
    context: &Context,
    spec: TopicSpec,
    created: Option<Created>,
    usable: Result<Option<Topic>>,
) -> Result<CreatedTopic> {
    let is_ours = created.is_some();
    let Created { id, settings, .. } = created.unwrap_or_default();
    let Some(mut topic) = usable? else {
        let topic = undescribed(context, &spec, id, &Privilege::DescribeTopic(&spec.name).advice());
        return Ok(CreatedTopic { topic, created: is_ours, drift: Vec::new() });
    };
    let mut settings = match settings {
        Some(settings) => Some(settings),
        None => settings::if_readable(context, &spec.name, Scope::All).await?,
    };
    if let Some(settings) = &mut settings {
        min_isr::warn_if_too_few_in_sync(context, &topic, settings).await;
        let stored = settings.overrides();
        if is_ours
            && may_be_from_lost_race(&stored, context.capabilities().await?)
            && restore_config(context, &spec, &stored).await?
        {
            *settings = Settings::from_overrides(spec.config.clone(), Source::Topic);
        }
        topic.config = Some(settings.overrides());
    }
    let drift = if is_ours { drift::compare(context, &spec, &topic, settings) } else { Vec::new() };
    Ok(CreatedTopic { topic, created: is_ours, drift })
}

fn undescribed(context: &Context, spec: &TopicSpec, id: Option<TopicId>, cause: &str) -> Topic {
    let name = &spec.name;
    let message =
        format!("This user may not describe topic '{name}', so it was neither waited for nor read back. {cause}");
    context.warn(WarningCode::CheckSkipped, Some(name), message);
    Topic { replication_factor: spec.factor().unwrap_or(0), ..Topic::new(name.clone(), id, Vec::new()) }
}

/// In ZooKeeper mode Kafka's own writers store a config before they find that they have lost the race for the name.
/// Where our creates take a lock, only the empty config of an auto-creation is undone: any other may be a real change.
fn may_be_from_lost_race(stored: &Config, capabilities: Capabilities) -> bool {
    !capabilities.creates_atomically && (stored.is_empty() || !capabilities.locks_creates)
}

/// Returns whether it has written the spec's config.
async fn restore_config(context: &Context, spec: &TopicSpec, stored: &Config) -> Result<bool> {
    let mut patch = Patch::new();
    for key in spec.config.keys().chain(stored.keys()) {
        let wanted = spec.config.get(key);
        if !same_setting(key, stored.get(key).map(String::as_str), wanted.map(String::as_str)) {
            patch.insert(key.clone(), wanted.cloned());
        }
    }
    if patch.is_empty() {
        return Ok(false);
    }
    let (ending, is_restored) = match patch_topic(context, &spec.name, &patch).await {
        Ok(()) => ("It has been restored.".to_owned(), true),
        Err(error) if matches!(error.code, Code::Unsupported | Code::NotAuthorized) => {
            (format!("It could not be restored. {error}"), false)
        }
        Err(error) => return Err(error),
    };
    let message = format!("A racing create overwrote the config of topic '{}'. {ending}", spec.name);
    context.warn(WarningCode::ConfigOverwritten, Some(&spec.name), message);
    Ok(is_restored)
}
