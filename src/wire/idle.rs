//! The connections to one address between their requests.

use super::connection::Connection;
use super::doubts::Doubts;
use parking_lot::Mutex;
use tokio::time::Instant;

#[derive(Default)]
pub struct IdleConnections(Mutex<Vec<Connection>>);

impl IdleConnections {
    /// The one that was used last. Those that are of no use any more are closed.
    pub(super) fn take(&self, doubts: &Doubts) -> Option<Connection> {
        let mut idle = self.0.lock();
        idle.retain(|connection| doubts.allow_keeping(connection.heard));
        while let Some(mut connection) = idle.pop() {
            if connection.is_usable() {
                return Some(connection);
            }
        }
        None
    }

    /// Closes those that are of no use any more, as [`Self::take`] does.
    pub(super) fn has_usable(&self, doubts: &Doubts) -> bool {
        let mut idle = self.0.lock();
        idle.retain_mut(|connection| doubts.allow_keeping(connection.heard) && connection.is_usable());
        !idle.is_empty()
    }

    /// One that has had a reply after `since`, and so needs no trust.
    pub(super) fn take_if_heard(&self, since: Instant) -> Option<Connection> {
        let mut connection = self.0.lock().pop_if(|connection| connection.heard.is_after(since))?;
        connection.is_usable().then_some(connection)
    }

    pub(super) fn put(&self, connection: Connection) {
        self.0.lock().push(connection);
    }
}
