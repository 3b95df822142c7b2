//! The write of a purge.

use crate::engine::{Change, Context, Verdict, Writer};
use crate::error;
use crate::model::attempt::single;
use crate::model::moves::PartitionRef;
use crate::model::topic::{Cluster, Topic};
use crate::model::{Attempt, Code, Error, Outcome, Setback, TopicName};
use crate::ops::lookup::{logs, topics};
use crate::ops::usage::unused;
use crate::route::{Cut, Detail};
use async_trait::async_trait;
use futures::future::join_all;
use std::collections::BTreeMap;
use std::slice;
use std::sync::Arc;

/// An offset for each partition.
pub type Offsets = BTreeMap<PartitionRef, i64>;

/// The offsets are fixed, so that a resend cannot take newer records.
pub struct DropRecords<'a> {
    pub topic: &'a Topic,
    pub before: &'a Offsets,
    pub if_unused: bool,
}

pub struct Leaders {
    cluster: Arc<Cluster>,
    /// With only the partitions that are to be cut.
    topic: Topic,
}

#[async_trait]
impl Change for DropRecords<'_> {
    type Write = Leaders;
    type Output = ();

    /// The topic comes last, since a purge goes by name and a namesake must have the least time to appear.
    async fn judge(&mut self, context: &Context) -> Attempt<Verdict<Leaders, ()>> {
        let name = &self.topic.name;
        if self.if_unused {
            single(unused::try_refuse_used(context, &[name]).await?)?;
        }
        if self.before.is_empty() {
            return Ok(Verdict::Done(()));
        }
        let cluster = context.route().cluster().await?;
        let mut topic = try_current(context, self.topic).await?;
        topic.partitions.retain(|partition| self.before.contains_key(&PartitionRef::new(name, partition.id)));
        Ok(Verdict::Write(Leaders { cluster, topic }))
    }

    async fn send(&mut self, writer: Writer<'_>, Leaders { cluster, topic }: Leaders) -> Attempt<()> {
        let mut sending = Vec::new();
        for (leader, partitions) in logs::by_leader(slice::from_ref(&topic)) {
            let cuts = partitions.into_iter().map(|at| Cut { before: self.before[&at], at }).collect();
            sending.push(writer.drop_records(&cluster, leader, cuts));
        }
        let answers: Vec<Attempt<()>> = join_all(sending).await.into_iter().flatten().collect();
        let may_have_dropped = answers
            .iter()
            .any(|answer| answer.as_ref().err().is_none_or(|setback| setback.outcome() == Outcome::Unknown));
        let result = match answers.into_iter().find_map(Attempt::err) {
            Some(setback) if setback.has_code(Code::PolicyViolation) => Err(compacted(&topic.name).into()),
            Some(setback) => Err(setback),
            None => check_led(&topic, self.before.len()),
        };
        result.map_err(|setback| if may_have_dropped { setback.with_outcome(Outcome::Unknown) } else { setback })
    }
}

/// The topic with a present leader for each partition, and without partitions that were added since.
pub async fn try_with_leaders(context: &Context, topic: &Topic) -> Attempt<Topic> {
    let now = try_current(context, topic).await?;
    check_led(&now, topic.partitions.len())?;
    Ok(now)
}

async fn try_current(context: &Context, topic: &Topic) -> Attempt<Topic> {
    let mut now = topics::try_get(context, &topic.name, Detail::State).await?;
    topic.expect_same(&now)?;
    now.partitions.truncate(topic.partitions.len());
    Ok(now)
}

/// It counts, since a broker that is behind may not show a partition at all.
fn check_led(topic: &Topic, expected: usize) -> Attempt<()> {
    if topic.partitions.iter().filter(|partition| partition.leader.is_some()).count() < expected {
        return Err(Setback::not_yet(format!("A partition of '{}' has no leader.", topic.name)));
    }
    Ok(())
}

pub fn compacted(name: &TopicName) -> Error {
    error!(
        PolicyViolation,
        "Topic '{name}' is compacted, and Kafka only drops records where cleanup.policy includes delete. Set it to \
         compact,delete (with retention.ms -1), purge, and set it back; or delete the topic and create it again."
    )
    .topic(name)
}
