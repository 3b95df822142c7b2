//! Questions that a call can do without. Each gets a short time, and its failure is not the call's.

use super::context::Context;
use crate::brokers::{Broker, Brokers};
use crate::model::{Attempt, Code, Result, Setback};
use crate::wire::dial::race;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

pub const TIMEOUT: Duration = Duration::from_secs(2);
const BROKERS_TO_ASK: usize = 3;

/// The result of `work`, if it comes soon.
pub async fn if_prompt<T>(context: &Context, work: impl Future<Output = T>) -> Option<T> {
    context.deadline().guard(tokio::time::timeout(TIMEOUT, work)).await.ok()?.ok()
}

/// [`if_prompt`] for work that makes its own attempts, and whose result may be the last that the call waits for. So an
/// abort is passed on.
pub async fn if_prompt_unless_aborted<T>(work: impl Future<Output = Result<T>>) -> Result<Option<T>> {
    match tokio::time::timeout(TIMEOUT, work).await {
        Ok(Ok(value)) => Ok(Some(value)),
        Ok(Err(error)) if error.code == Code::Aborted => Err(error),
        _ => Ok(None),
    }
}

/// [`Context::read`], but a setback that comes after `patience` is final.
pub async fn read_for<T, F>(context: &Context, patience: Duration, attempt: impl Fn() -> F) -> Result<T>
where
    F: Future<Output = Attempt<T>>,
{
    let started = Instant::now();
    let give_up_late =
        |setback: Setback| if started.elapsed() < patience { setback } else { setback.into_error().into() };
    context.read(|| async { attempt().await.map_err(give_up_late) }).await
}

pub async fn brokers(context: &Context) -> Option<Brokers> {
    let cluster = if_prompt(context, context.route().cluster()).await?.ok()?;
    // The ZooKeeper route limits its own look for them, and remembers the answer.
    context.deadline().guard(context.route().brokers(&cluster)).await.ok()?.ok()
}

/// The first answer to a question that any broker can answer.
pub async fn ask_any_broker<T, F>(context: &Context, question: impl Fn(Arc<dyn Broker>) -> F) -> Option<T>
where
    F: Future<Output = Attempt<T>>,
{
    answer_of_any_broker(context, question).await?.ok()
}

/// [`ask_any_broker`], with the setback if all that were asked have failed.
pub async fn answer_of_any_broker<T, F>(
    context: &Context,
    question: impl Fn(Arc<dyn Broker>) -> F,
) -> Option<Attempt<T>>
where
    F: Future<Output = Attempt<T>>,
{
    let mut candidates: Vec<Arc<dyn Broker>> = brokers(context).await?.into_values().collect();
    candidates.sort_by_key(|broker| broker.silent_for());
    // One broker's refusal does not speak for the others.
    let ask = |broker| async { question(broker).await.map_err(|setback| Setback::Retry(setback.into_error())) };
    if_prompt(context, race(candidates.into_iter().take(BROKERS_TO_ASK).map(ask).collect())).await
}
