//! Reads that any broker can answer. They go to the contact, and to others too once that is late.

use super::discovery::{Discovery, View};
use crate::brokers::{Broker, BrokerClient};
use crate::model::attempt::per_item;
use crate::model::topic::Topic;
use crate::model::{Attempt, Code, Setback, TopicName};
use crate::wire::dial::race_at_intervals;
use crate::wire::pace::{ReadKind, hedged};
use kafka_protocol::messages::MetadataRequest;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::sleep;

/// How many other brokers one late read may trouble.
const MOST_STANDBYS: usize = 2;

/// The broker that answers first becomes the contact.
pub async fn read<T, F>(discovery: &Arc<Discovery>, kind: ReadKind, ask: impl Fn(Arc<BrokerClient>) -> F) -> Attempt<T>
where
    F: Future<Output = Attempt<T>>,
{
    let view = discovery.view().await?;
    let contact = &view.contact;
    let of_contact =
        async { ask(contact.clone()).await.inspect_err(|setback| discovery.note_setback(contact, setback)) };
    let of_standby = async {
        let standbys = discovery.standbys(&view, MOST_STANDBYS);
        let allowance = until_late(contact, standbys.first()?, kind).await;
        let attempts = standbys.iter().map(|standby| ask_standby(discovery, &view, standby, &ask)).collect();
        let (standbys_view, answer) = race_at_intervals(attempts, allowance).await.ok()?;
        discovery.replace_contact(contact, standbys_view);
        Some(Ok(answer))
    };
    hedged(of_contact, of_standby).await
}

/// [`read`] for a request with one answer for each of `count` items.
pub async fn read_each<T, F>(
    discovery: &Arc<Discovery>,
    kind: ReadKind,
    count: usize,
    ask: impl Fn(Arc<BrokerClient>) -> F,
) -> Vec<Attempt<T>>
where
    F: Future<Output = Vec<Attempt<T>>>,
{
    let ask = &ask;
    let ask_for_all = |broker: Arc<BrokerClient>| async move {
        let answers = unless_all_lost(ask(broker.clone()).await)?;
        discovery.note_answers(&broker, &answers);
        Ok(answers)
    };
    per_item(count, read(discovery, kind, ask_for_all).await)
}

pub async fn topics(discovery: &Arc<Discovery>, names: &[TopicName]) -> Vec<Attempt<Option<Topic>>> {
    let kind = ReadKind::of::<MetadataRequest>(names.len());
    read_each(discovery, kind, names.len(), |broker| async move { broker.topics(names.to_vec()).await }).await
}

/// Waits until `standby` would usually have answered several times over, or `contact` itself. Returns how long that is.
///
/// A pause that a quota has asked for does not count: to ask another broker would only dodge the quota.
pub async fn until_late(contact: &BrokerClient, standby: &BrokerClient, kind: ReadKind) -> Duration {
    let (contact, standby) = (contact.connections(), standby.connections());
    let mut allowance = contact.pace.late_after(kind);
    if !standby.pace.is_late() {
        allowance = allowance.min(standby.pace.late_after(kind));
    }
    if !contact.pace.is_late() {
        sleep(allowance).await;
    }
    while let Some(pause) = contact.quota_pause() {
        sleep(pause + allowance).await;
    }
    allowance
}

/// No failure of a standby is final, since the contact may still answer.
async fn ask_standby<T, F>(
    discovery: &Discovery,
    view: &View,
    standby: &Arc<BrokerClient>,
    ask: &impl Fn(Arc<BrokerClient>) -> F,
) -> Attempt<(View, T)>
where
    F: Future<Output = Attempt<T>>,
{
    let asking = async { Ok((discovery.second_view(view, standby.clone()).await?, ask(standby.clone()).await?)) };
    asking.await.map_err(|setback: Setback| Setback::Retry(setback.into_error()))
}

pub fn unless_all_lost<T>(answers: Vec<Attempt<T>>) -> Attempt<Vec<Attempt<T>>> {
    let is_lost = |answer: &Attempt<T>| answer.as_ref().is_err_and(|setback| setback.has_code(Code::ConnectionFailed));
    match answers.first() {
        Some(Err(setback)) if answers.iter().all(is_lost) => Err(setback.clone()),
        _ => Ok(answers),
    }
}
