//! Lets concurrent callers share requests, with no timer: what queued during one request goes out as the next.

use crate::error;
use crate::model::attempt::per_item;
use crate::model::{Attempt, Outcome};
use futures::FutureExt;
use parking_lot::Mutex;
use std::collections::{HashSet, VecDeque};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use tokio::sync::oneshot;

const MOST_ITEMS: usize = 2000;

pub struct RequestBatcher<I, O> {
    queue: Arc<Mutex<Queue<I, O>>>,
    /// Two callers whose items share a key never share a request.
    key: Option<fn(&I) -> String>,
}

struct Queue<I, O> {
    jobs: VecDeque<Job<I, O>>,
    running: bool,
}

struct Job<I, O> {
    items: Vec<I>,
    reply: oneshot::Sender<Vec<Attempt<O>>>,
}

impl<I, O> Default for RequestBatcher<I, O> {
    fn default() -> Self {
        Self { queue: Arc::new(Mutex::new(Queue { jobs: VecDeque::new(), running: false })), key: None }
    }
}

impl<I: Send + 'static, O: Send + 'static> RequestBatcher<I, O> {
    pub fn exclusive(key: fn(&I) -> String) -> Self {
        Self { key: Some(key), ..Self::default() }
    }

    /// `send` runs in a task of its own, so a caller that gives up cannot cut a write short; its items are only
    /// withdrawn if they are still queued. All callers of one batcher must pass an equivalent `send`.
    pub async fn submit<F>(&self, items: Vec<I>, send: impl Fn(Vec<I>) -> F + Send + 'static) -> Vec<Attempt<O>>
    where
        F: Future<Output = Attempt<Vec<Attempt<O>>>> + Send,
    {
        let count = items.len();
        if count == 0 {
            return Vec::new();
        }
        let (reply, answer) = oneshot::channel();
        let was_running = {
            let mut queue = self.queue.lock();
            queue.jobs.push_back(Job { items, reply });
            std::mem::replace(&mut queue.running, true)
        };
        if !was_running {
            let (queue, key) = (self.queue.clone(), self.key);
            tokio::spawn(async move {
                while let Some(mut jobs) = next_batch(&queue, key) {
                    let counts: Vec<usize> = jobs.iter().map(|job| job.items.len()).collect();
                    let items = jobs.iter_mut().flat_map(|job| std::mem::take(&mut job.items)).collect();
                    // After a panic the jobs are dropped, which their callers see below.
                    let Ok(results) = AssertUnwindSafe(send(items)).catch_unwind().await else { continue };
                    let mut results = per_item(counts.iter().sum(), results).into_iter();
                    for (job, count) in jobs.into_iter().zip(counts) {
                        let _ = job.reply.send(results.by_ref().take(count).collect());
                    }
                }
            });
        }
        answer.await.unwrap_or_else(|_| {
            per_item(
                count,
                Err(error!(InternalError, "A request ended unexpectedly.").outcome(Outcome::Unknown).into()),
            )
        })
    }
}

fn next_batch<I, O>(queue: &Mutex<Queue<I, O>>, key: Option<fn(&I) -> String>) -> Option<Vec<Job<I, O>>> {
    let mut queue = queue.lock();
    let (mut batch, mut size, mut taken) = (Vec::new(), 0, HashSet::new());
    let mut later = VecDeque::new();
    while size < MOST_ITEMS
        && let Some(job) = queue.jobs.pop_front()
    {
        if job.reply.is_closed() {
            continue;
        }
        let keys: Vec<String> = key.map(|key| job.items.iter().map(key).collect()).unwrap_or_default();
        let clashes = keys.iter().any(|key| taken.contains(key));
        // A deferred job's keys count as taken too, which keeps the jobs for one key in order.
        taken.extend(keys);
        if clashes {
            later.push_back(job);
        } else {
            size += job.items.len();
            batch.push(job);
        }
    }
    later.into_iter().rev().for_each(|job| queue.jobs.push_front(job));
    queue.running = !batch.is_empty();
    queue.running.then_some(batch)
}
