//! Replacing what was read from a znode, and noticing if it was another znode that took the write.
//!
//! A versioned write goes by path and version alone, and a znode that is deleted and made again starts at version 0
//! again. ZooKeeper cannot refuse that write, but its reply shows the znode's `czxid`. So a read goes just ahead of the
//! write, and keeps what it overwrites.

use super::session::{Session, Znode, lost_race};
use crate::error;
use crate::model::{Attempt, Outcome, Setback};

/// What a znode of the same path held, before a write that was not meant for it.
pub struct Overwritten<'a> {
    session: &'a Session,
    path: &'a str,
    pub znode: Znode,
}

/// `None` if the write has hit the znode that was read, and a setback if that has changed since. `Some` is a namesake's
/// content, which the caller has to put back: so run this in a task that an abort cannot end.
pub async fn rewrite<'a>(
    session: &'a Session,
    path: &'a str,
    data: Vec<u8>,
    as_read: &Znode,
) -> Attempt<Option<Overwritten<'a>>> {
    // They go out in the order of these two calls.
    let (just_before, written) = tokio::join!(session.get(path), session.set(path, data, as_read.stat.version));
    let written = written?.ok_or_else(|| lost_race(path))?;
    if written.czxid == as_read.stat.czxid {
        return Ok(None);
    }
    match just_before {
        Ok(Some(znode)) if znode.stat.czxid == written.czxid => Ok(Some(Overwritten { session, path, znode })),
        _ => Err(not_undone(path, "What it held is lost. Check it against the running brokers.")),
    }
}

impl Overwritten<'_> {
    pub async fn put_back(&self, data: Vec<u8>) -> Attempt<()> {
        if let Ok(Some(_)) = self.session.set(self.path, data, self.znode.stat.version + 1).await {
            return Ok(());
        }
        let held = String::from_utf8_lossy(&self.znode.data);
        Err(not_undone(self.path, &format!("That may not have been undone. It held: {held}")))
    }
}

fn not_undone(path: &str, detail: &str) -> Setback {
    let error = error!(ClusterError, "{path} was deleted and made again, and our write has hit the new one. {detail}");
    error.outcome(Outcome::Applied).into()
}
