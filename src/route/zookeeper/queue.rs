//! Sends a session's requests in the order in which they were made.
//!
//! ZooKeeper answers a session in order, so a request that depends on an earlier one need not wait for its reply. But
//! the client library sends a request when its future is polled, and nothing promises the order of that.

use futures::FutureExt;
use futures::future::BoxFuture;
use std::sync::Arc;
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::task::unconstrained;

const MOST_IN_FLIGHT: usize = 256;

pub struct Queue(mpsc::UnboundedSender<Request>);

/// The other end of a [`Queue`], for the session's own thread.
pub struct Sender(mpsc::UnboundedReceiver<Request>);

type Request = BoxFuture<'static, ()>;

pub fn open() -> (Queue, Sender) {
    let (queue, sender) = mpsc::unbounded_channel();
    (Queue(queue), Sender(sender))
}

impl Queue {
    /// The receiver fails if the session ends first. Dropping it withdraws a request that has not gone out yet.
    pub fn push<T: Send + 'static>(&self, request: impl Future<Output = T> + Send + 'static) -> oneshot::Receiver<T> {
        let (reply, answer) = oneshot::channel();
        let _ = self.0.send(Box::pin(async move {
            if !reply.is_closed() {
                let _ = reply.send(request.await);
            }
        }));
        answer
    }
}

impl Sender {
    /// Runs until the queue is dropped.
    pub async fn run(mut self) {
        let slots = Arc::new(Semaphore::new(MOST_IN_FLIGHT));
        while let Some(mut request) = self.0.recv().await {
            let slot = slots.clone().acquire_owned().await;
            // The first poll puts it in line at the library's lock, which is fair. A task that had used up its share
            // of the thread would stop short of that, hence `unconstrained`.
            if unconstrained(&mut request).now_or_never().is_none() {
                tokio::spawn(async move {
                    request.await;
                    drop(slot);
                });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures::future::join_all;
    use tokio::sync::Mutex;

    #[tokio::test]
    async fn requests_go_out_in_order_although_the_line_is_congested_and_their_replies_are_awaited_backwards() {
        let count = MOST_IN_FLIGHT * 8;
        let (queue, sender) = open();
        tokio::spawn(sender.run());
        // As in the library: a lock around a short channel.
        let (wire, mut sent) = mpsc::channel(4);
        let wire = Arc::new(Mutex::new(wire));
        let send = |number| {
            let wire = wire.clone();
            queue.push(async move { wire.lock().await.send(number).await.unwrap() })
        };
        let withdrawn = send(count);
        let replies: Vec<_> = (0..count).map(send).collect();
        drop(withdrawn);
        tokio::spawn(join_all(replies.into_iter().rev()));
        for number in 0..count {
            assert_eq!(sent.recv().await, Some(number));
        }
    }
}
