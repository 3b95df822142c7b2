//! Lets concurrent callers share requests, with no timer: what queued during one request goes out as the next.

use crate::error;
use crate::model::attempt::{per_item, single};
use crate::model::{Attempt, Outcome, panic};
use futures::FutureExt;
use parking_lot::Mutex;
use std::collections::{HashSet, VecDeque};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use tokio::sync::oneshot;

/// A request takes no further callers once it has this many items. One caller's items are never split.
const MOST_ITEMS: usize = 2000;

/// Takes items of type `I`, and gives one `O` for each.
pub struct RequestBatcher<I, O> {
    queue: Arc<Mutex<Queue<I, O>>>,
}

struct Queue<I, O> {
    callers: VecDeque<Caller<I, O>>,
    /// Whether a task is working the queue off.
    is_served: bool,
    /// Two callers whose items share a key never share a request.
    key: Option<fn(&I) -> String>,
}

struct Caller<I, O> {
    items: Vec<I>,
    reply: oneshot::Sender<Vec<Attempt<O>>>,
}

/// The items of one request, and whose they are.
struct Batch<I, O> {
    items: Vec<I>,
    shares: Vec<Share<O>>,
}

/// The caller to whom the next `count` answers belong.
struct Share<O> {
    count: usize,
    reply: oneshot::Sender<Vec<Attempt<O>>>,
}

impl<I, O> Default for RequestBatcher<I, O> {
    fn default() -> Self {
        Self::with_key(None)
    }
}

impl<I, O> RequestBatcher<I, O> {
    /// For writes: callers whose items have the same `key` are served in separate requests, in order of arrival.
    pub fn exclusive(key: fn(&I) -> String) -> Self {
        Self::with_key(Some(key))
    }

    fn with_key(key: Option<fn(&I) -> String>) -> Self {
        Self { queue: Arc::new(Mutex::new(Queue { callers: VecDeque::new(), is_served: false, key })) }
    }
}

impl<I: Send + 'static, O: Send + 'static> RequestBatcher<I, O> {
    /// Has `send(context, items)` called for these items, perhaps with those of other callers, and returns their
    /// answers. All callers of one batcher must pass the same `context` and `send`.
    ///
    /// `send` runs in a task of its own, so a caller that gives up cannot cut a write short. Its items are only
    /// withdrawn if they are still queued.
    pub async fn submit<C, F>(
        &self,
        items: Vec<I>,
        context: &Arc<C>,
        send: impl Fn(Arc<C>, Vec<I>) -> F + Send + 'static,
    ) -> Vec<Attempt<O>>
    where
        C: Send + Sync + 'static,
        F: Future<Output = Attempt<Vec<Attempt<O>>>> + Send + 'static,
    {
        let count = items.len();
        if count == 0 {
            return Vec::new();
        }
        let (reply, answers) = oneshot::channel();
        self.queue.lock().callers.push_back(Caller { items, reply });
        // The other parts of this call join the queue meanwhile. They would otherwise wait a round trip for their turn.
        tokio::task::yield_now().await;
        if self.queue.lock().claim_serving() {
            tokio::spawn(serve(self.queue.clone(), context.clone(), send));
        }
        answers.await.unwrap_or_else(|_| {
            let unanswered = error!(InternalError, "A request was dropped unanswered.").outcome(Outcome::Unknown);
            per_item(count, Err(unanswered.into()))
        })
    }
}

impl<O: Clone + Send + 'static> RequestBatcher<(), O> {
    /// The result of a `fetch` that began after this call did. Callers that wait at the same time share one.
    pub async fn share<C, F>(&self, context: &Arc<C>, fetch: fn(Arc<C>) -> F) -> Attempt<O>
    where
        C: Send + Sync + 'static,
        F: Future<Output = Attempt<O>> + Send + 'static,
    {
        single(
            self.submit(vec![()], context, move |context, callers| async move {
                Ok(vec![fetch(context).await; callers.len()])
            })
            .await,
        )
    }
}

/// Sends one request after another until the queue is empty.
async fn serve<C, I, O, F>(queue: Arc<Mutex<Queue<I, O>>>, context: Arc<C>, send: impl Fn(Arc<C>, Vec<I>) -> F)
where
    F: Future<Output = Attempt<Vec<Attempt<O>>>>,
{
    loop {
        let Some(Batch { items, shares }) = queue.lock().next_batch() else { return };
        let count = items.len();
        // A panic must not end this task, which the queue takes to be running.
        let answers = AssertUnwindSafe(send(context.clone(), items)).catch_unwind().await;
        let answers = answers.unwrap_or_else(|payload| Err(panic::to_error(payload).into()));
        let mut answers = per_item(count, answers).into_iter();
        for share in shares {
            let _ = share.reply.send(answers.by_ref().take(share.count).collect());
        }
    }
}

impl<I, O> Queue<I, O> {
    /// Whether the queue has callers and no task to serve them. If so, the caller has to start one.
    fn claim_serving(&mut self) -> bool {
        !self.callers.is_empty() && !std::mem::replace(&mut self.is_served, true)
    }

    /// `None` releases the task that serves the queue.
    fn next_batch(&mut self) -> Option<Batch<I, O>> {
        let mut batch = Batch { items: Vec::new(), shares: Vec::new() };
        let mut taken_keys = HashSet::new();
        let mut deferred = Vec::new();
        while batch.items.len() < MOST_ITEMS
            && let Some(caller) = self.callers.pop_front()
        {
            if caller.reply.is_closed() {
                continue;
            }
            let keys = self.keys_of(&caller);
            let clashes = keys.iter().any(|key| taken_keys.contains(key));
            // A deferred caller's keys count as taken too, which keeps the callers for one key in order.
            taken_keys.extend(keys);
            if clashes {
                deferred.push(caller);
                continue;
            }
            batch.shares.push(Share { count: caller.items.len(), reply: caller.reply });
            batch.items.extend(caller.items);
        }
        for caller in deferred.into_iter().rev() {
            self.callers.push_front(caller);
        }
        self.is_served = !batch.shares.is_empty();
        self.is_served.then_some(batch)
    }

    fn keys_of(&self, caller: &Caller<I, O>) -> Vec<String> {
        match self.key {
            Some(key) => caller.items.iter().map(key).collect(),
            None => Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures::future::join_all;

    type Requests = Mutex<Vec<Vec<u8>>>;

    async fn double(requests: Arc<Requests>, items: Vec<u8>) -> Attempt<Vec<Attempt<u8>>> {
        requests.lock().push(items.clone());
        Ok(items.iter().map(|item| Ok(item * 2)).collect())
    }

    #[tokio::test]
    async fn callers_share_a_request_unless_their_keys_clash() {
        let batcher = RequestBatcher::exclusive(u8::to_string);
        let requests = Arc::new(Requests::default());
        let callers = [vec![1], vec![1, 2], vec![2], vec![3]];
        let answers = join_all(callers.map(|items| batcher.submit(items, &requests, double))).await;

        let answers: Vec<Vec<u8>> = answers.into_iter().map(|own| own.into_iter().flatten().collect()).collect();
        assert_eq!(answers, [vec![2], vec![2, 4], vec![4], vec![6]]);
        assert_eq!(*requests.lock(), [vec![1, 3], vec![1, 2], vec![2]]);
    }
}
