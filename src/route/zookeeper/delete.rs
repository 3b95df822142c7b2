//! Deleting topics: we create a marker, and the controller removes the topic and then the marker.

use super::manager::ZkContext;
use super::paths;
use super::session::{Acl, Lifetime};
use crate::error;
use crate::model::topic::Topic;
use crate::model::{Attempt, Error};
use crate::route::{Deletion, Mode};
use futures::future::join_all;

/// Who has a topic's name now.
#[derive(PartialEq, Eq)]
enum Holder {
    Nobody,
    SameTopic,
    LaterTopic,
}

pub async fn delete(zk: &ZkContext, topics: &[Topic], mode: Mode) -> Attempt<Vec<Attempt<()>>> {
    let acl = zk.session.acl_under(paths::DELETIONS).await?;
    Ok(join_all(topics.iter().map(|topic| mark(zk, topic, &acl, mode))).await)
}

async fn mark(zk: &ZkContext, topic: &Topic, acl: &Acl, mode: Mode) -> Attempt<()> {
    if holder(zk, topic).await? != Holder::SameTopic {
        return Err(Error::not_found(&topic.name).into());
    }
    if mode == Mode::Write {
        // A marker that is there already does just as well.
        zk.session.create(&paths::deletion(&topic.name), Vec::new(), acl, Lifetime::Persistent).await?;
    }
    Ok(())
}

pub async fn progress(zk: &ZkContext, topic: &Topic) -> Attempt<Deletion> {
    let name = &topic.name;
    // The marker is read first: the controller removes it after the topic, or alone if it does not delete topics.
    if zk.session.stat(&paths::deletion(name)).await?.is_some() {
        return Ok(Deletion::Pending);
    }
    match holder(zk, topic).await? {
        Holder::Nobody => Ok(Deletion::Done),
        Holder::LaterTopic => Ok(Deletion::Replaced),
        Holder::SameTopic => {
            let error = error!(
                DeletionDisabled,
                "The controller dropped the request to delete '{name}'. Set delete.topic.enable=true on the brokers."
            );
            Err(error.verified().into())
        }
    }
}

async fn holder(zk: &ZkContext, topic: &Topic) -> Attempt<Holder> {
    Ok(match zk.session.stat(&paths::topic(&topic.name)).await? {
        None => Holder::Nobody,
        Some(stat) if Some(stat.czxid) == topic.czxid => Holder::SameTopic,
        Some(_) => Holder::LaterTopic,
    })
}
