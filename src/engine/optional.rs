//! Questions that a call can do without. Each gets one attempt and a short time, and fails nothing.

use super::context::Context;
use crate::brokers::{Broker, Brokers};
use crate::model::Attempt;
use std::sync::Arc;
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(2);
const BROKERS_TO_ASK: usize = 3;

/// The result of `work`, if it comes soon.
pub async fn if_prompt<T>(context: &Context, work: impl Future<Output = T>) -> Option<T> {
    context.deadline().guard(tokio::time::timeout(TIMEOUT, work)).await.ok()?.ok()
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
    let candidates: Vec<Arc<dyn Broker>> = brokers(context).await?.into_values().take(BROKERS_TO_ASK).collect();
    for broker in candidates {
        if let Some(Ok(answer)) = if_prompt(context, question(broker)).await {
            return Some(answer);
        }
    }
    None
}
