//! New partitions: one versioned rewrite of the topic's znode.

use super::formats::{self, TopicZnode};
use super::manager::ZkContext;
use super::rewrite::{Overwritten, rewrite};
use super::session::check_size;
use super::{paths, read};
use crate::bail;
use crate::model::topic::Topic;
use crate::model::{Assignment, Attempt, Error, Outcome, Result};
use crate::route::{Growth, Mode};

pub async fn grow(zk: &ZkContext, growth: &Growth, mode: Mode) -> Attempt<()> {
    let Growth { topic, assignment: Some(assignment), .. } = growth else {
        bail!(InternalError, "The ZooKeeper route was given partitions without an assignment.");
    };
    let name = &topic.name;
    let path = paths::topic(name);
    // Read before the topic: the controller records a move there first, and strikes the request off afterwards.
    let (requested_moves, stored) = (read::requested_moves(&zk.session), zk.session.get(&path));
    let requested_moves = requested_moves.await?;
    let stored = match stored.await? {
        Some(stored) if Some(stored.stat.czxid) == topic.czxid => stored,
        _ => return Err(Error::not_found(name).into()),
    };
    let mut znode = TopicZnode::parse(&path, &stored.data)?;
    if is_already_grown(&znode, growth, assignment) {
        return Ok(());
    }
    check_extendable(&znode, topic, &path)?;
    // The controller rewrites this znode without a version check during a move, and would erase our partitions.
    if requested_moves.iter().any(|step| step.topic == *name) || !znode.moves(name).is_empty() {
        return Err(Error::being_reassigned(name).into());
    }

    let first_new = znode.partitions.len() as i32;
    znode.partitions.extend((first_new..).zip(assignment.iter().cloned()));
    let data = formats::encode(&znode);
    check_size(&path, &data)?;
    if mode == Mode::Validate {
        return Ok(());
    }
    let Some(namesake) = rewrite(&zk.session, &path, data, &stored).await? else { return Ok(()) };
    let mut error = topic.replaced();
    let added = restore(&namesake, &path, znode).await?;
    if added > 0 {
        error.message += &format!(" Our write has hit that one, and has added {added} to its partitions for good.");
        error.outcome = Outcome::Applied;
    }
    Err(error.into())
}

/// Gives the namesake its id and its partitions back. It keeps any that we have written beyond those, since the
/// controller starts them at once, and the next controller would drop them with their records. Returns how many those are.
async fn restore(namesake: &Overwritten<'_>, path: &str, written: TopicZnode) -> Attempt<usize> {
    let Ok(mut theirs) = TopicZnode::parse(path, &namesake.znode.data) else {
        return namesake.put_back(namesake.znode.data.clone()).await.map(|()| 0);
    };
    let count = theirs.partitions.len();
    for (id, replicas) in written.partitions {
        theirs.partitions.entry(id).or_insert(replicas);
    }
    namesake.put_back(formats::encode(&theirs)).await?;
    Ok(theirs.partitions.len() - count)
}

/// Whether the znode has exactly the partitions that we would add, as it does after an attempt whose reply was lost.
fn is_already_grown(znode: &TopicZnode, growth: &Growth, assignment: &Assignment) -> bool {
    let added = znode.partitions.values().skip(growth.topic.partitions.len()).take(assignment.len());
    znode.partitions.len() >= growth.total && added.eq(assignment)
}

/// The new partitions were numbered and placed for `topic`, so the znode has to have just its partitions.
fn check_extendable(znode: &TopicZnode, topic: &Topic, path: &str) -> Result<()> {
    let name = &topic.name;
    let count = znode.partitions.len();
    if count != topic.partitions.len() {
        return Err(Error::just_grown(name, count).verified());
    }
    if !znode.partitions.keys().copied().eq(0..count as i32) {
        bail!(ClusterError, "The partitions in {path} are not numbered from 0 without gaps. Repair it in ZooKeeper.");
    }
    Ok(())
}
