//! What a call tells JavaScript, and what it asks of it.

use crate::api::reply::Reply;
use crate::api::{Caller, Forecast, Progress, Warning};
use crate::api::{Token, TokenSource, postponed};
use crate::model::{Attempt, Result, TopicName};
use crate::{bail, error};
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use tokio::sync::{mpsc, oneshot};

struct Queue {
    sender: mpsc::UnboundedSender<String>,
    receiver: tokio::sync::Mutex<mpsc::UnboundedReceiver<String>>,
}

impl Default for Queue {
    fn default() -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        Self { sender, receiver: receiver.into() }
    }
}

impl Queue {
    fn push(&self, event: impl ToString) {
        // The receiver lives as long as the sender.
        let _ = self.sender.send(event.to_string());
    }

    async fn pop(&self) -> String {
        self.receiver.lock().await.recv().await.unwrap_or_default()
    }
}

/// One client's open questions.
#[derive(Default)]
pub struct Questions {
    last_id: AtomicU64,
    open: Mutex<HashMap<u64, oneshot::Sender<String>>>,
    /// A connection belongs to no call in particular, so any pending call passes on its request for a token.
    for_any_call: Queue,
}

impl Questions {
    async fn ask(&self, queue: &Queue, mut question: Value) -> Value {
        let (id, (reply, answer)) = (self.last_id.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        {
            let mut open = self.open.lock();
            open.retain(|_, reply| !reply.is_closed());
            open.insert(id, reply);
        }
        question["id"] = id.into();
        queue.push(json!({ "question": question }));
        answer.await.ok().and_then(|answer| serde_json::from_str(&answer).ok()).unwrap_or_default()
    }

    pub fn answer(&self, id: u64, answer: String) {
        if let Some(reply) = self.open.lock().remove(&id) {
            let _ = reply.send(answer);
        }
    }

    pub fn token_source(self: &Arc<Self>) -> TokenSource {
        let questions = self.clone();
        Arc::new(move || {
            let questions = questions.clone();
            Box::pin(
                async move { read_token(questions.ask(&questions.for_any_call, json!({ "about": "token" })).await) },
            )
        })
    }
}

/// The facade words the failure, since it knows where the token was to come from.
fn read_token(answer: Value) -> Attempt<Token> {
    match answer.get("failure").and_then(Value::as_str) {
        Some(failure) if answer["mayPass"] == true => Err(postponed(failure)),
        Some(failure) => bail!(AuthenticationFailed, "{failure}"),
        None => serde_json::from_value(answer).map_err(|_| {
            error!(AuthenticationFailed, "The token callback must resolve with a string or {{ token, extensions }}.")
                .into()
        }),
    }
}

pub struct Events {
    own: Queue,
    questions: Arc<Questions>,
}

impl Events {
    pub fn new(questions: Arc<Questions>) -> Self {
        Self { own: Queue::default(), questions }
    }

    pub async fn next(&self) -> String {
        tokio::select! {
            biased;
            event = self.own.pop() => event,
            question = self.questions.for_any_call.pop() => question,
        }
    }

    pub fn finish(&self, result: Result<Reply>) {
        match result {
            Ok(Reply { value, pieces, field }) => {
                pieces.iter().for_each(|piece| self.own.push(format_args!(r#"{{"piece":{piece}}}"#)));
                self.own.push(format_args!(r#"{{"value":{value},"field":{}}}"#, json!(field)));
            }
            Err(error) => self.own.push(json!({ "error": error })),
        }
    }
}

#[async_trait]
impl Caller for Events {
    fn progress(&self, progress: Progress) {
        self.own.push(json!({ "progress": progress }));
    }

    fn warn(&self, warning: Warning) {
        self.own.push(json!({ "warning": warning }));
    }

    fn forecast(&self, forecast: Forecast) {
        self.own.push(json!({ "forecast": forecast }));
    }

    async fn matches(&self, patterns: &[String], names: &[TopicName]) -> Result<Vec<bool>> {
        let answer =
            self.questions.ask(&self.own, json!({ "about": "match", "patterns": patterns, "names": names })).await;
        serde_json::from_value(answer).map_err(|_| error!(InvalidArgument, "A RegExp in the selector threw."))
    }

    async fn deliver(&self, events: String) {
        self.questions.ask(&self.own, json!({ "about": "events", "events": events })).await;
    }
}
