//! Copies of the znodes that a watch reads again and again. Each stands until ZooKeeper says that its znode has changed.
//!
//! They belong to one session, which has one connection and so cannot miss a notice without ending.

use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;

pub struct Copies<T>(Mutex<HashMap<String, Slot<T>>>);

enum Slot<T> {
    /// The read of this ticket is on its way.
    Awaited(Ticket),
    Kept(T),
}

/// Tells one read of a path from another.
#[derive(Clone, Default)]
pub struct Ticket(Arc<()>);

impl<T> Default for Copies<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Copies<T> {
    pub fn get(&self, path: &str) -> Option<T> {
        match self.0.lock().get(path)? {
            Slot::Kept(znode) => Some(znode.clone()),
            Slot::Awaited(_) => None,
        }
    }

    /// Comes before the read is sent, since the notice of a change can be handled before the reply is.
    pub fn expect(&self, path: &str) -> Ticket {
        let ticket = Ticket::default();
        self.0.lock().insert(path.to_owned(), Slot::Awaited(ticket.clone()));
        ticket
    }

    /// Keeps what was read, unless it is out of date already. ZooKeeper sends no notice about a znode that was missing.
    pub fn keep(&self, path: &str, ticket: &Ticket, znode: Option<&T>) {
        let mut slots = self.0.lock();
        if matches!(slots.get(path), Some(Slot::Awaited(awaited)) if Arc::ptr_eq(&awaited.0, &ticket.0)) {
            match znode {
                Some(znode) => slots.insert(path.to_owned(), Slot::Kept(znode.clone())),
                None => slots.remove(path),
            };
        }
    }

    pub fn forget(&self, path: &str) {
        self.0.lock().remove(path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_that_a_notice_has_overtaken_is_not_kept() {
        let copies = Copies::default();
        let overtaken = copies.expect("/a");
        copies.forget("/a");
        let later = copies.expect("/a");
        copies.keep("/a", &overtaken, Some(&"old"));
        assert_eq!(copies.get("/a"), None);
        copies.keep("/a", &later, Some(&"new"));
        assert_eq!(copies.get("/a"), Some("new"));
    }
}
