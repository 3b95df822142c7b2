//! The write that adds partitions, and what its refusals mean.

use super::Prepared;
use crate::engine::{Answer, Batch, BatchChange, Context, Verdict, Writer};
use crate::error;
use crate::model::error::Fault;
use crate::model::topic::Topic;
use crate::model::{Attempt, Code, Error, Outcome, Result};
use crate::route::{Detail, Growth};
use async_trait::async_trait;

pub struct Sent {
    pub(super) prepared: Prepared,
    pub reply: Reply,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reply {
    Accepted,
    /// After a lost reply, "already that many" may be our own doing. Only the layout tells.
    PerhapsOurs,
}

pub async fn send(context: &Context, prepared: Batch<Prepared>) -> Batch<Sent> {
    context.write_each(&mut SendGrowths, prepared).await.and_then(|Answer { item: prepared, result }| {
        let reply = match result {
            Ok(()) => Reply::Accepted,
            Err(error) if was_outgrown(&error) => return Err(error),
            Err(error) if error.code == Code::InvalidPartitions && error.outcome == Outcome::Unknown => {
                Reply::PerhapsOurs
            }
            Err(error) => return Err(error),
        };
        Ok(Sent { prepared, reply })
    })
}

struct SendGrowths;

#[async_trait]
impl BatchChange for SendGrowths {
    type Item = Prepared;
    type Write = Growth;
    type Output = ();

    /// Brokers grow a topic by its name, so a resend could hit a namesake.
    async fn judge(
        &mut self,
        context: &Context,
        due: Vec<&mut Prepared>,
    ) -> Attempt<Vec<Attempt<Verdict<Growth, ()>>>> {
        let names = due.iter().map(|prepared| prepared.growth.topic.name.clone()).collect();
        let found = context.route().topics(names, Detail::Layout).await;
        Ok(due.iter().zip(found).map(|(prepared, now)| verdict_on(&prepared.growth, now?)).collect())
    }

    async fn send(&mut self, writer: Writer<'_>, growths: Vec<Growth>) -> Vec<Attempt<()>> {
        writer.grow(growths).await
    }
}

fn verdict_on(growth: &Growth, now: Option<Topic>) -> Attempt<Verdict<Growth, ()>> {
    check_unchanged(&growth.topic, &now.ok_or_else(|| Error::not_found(&growth.topic.name))?, growth.total)?;
    Ok(Verdict::Write(growth.clone()))
}

/// A topic that has reached `total` passes: that is refused further on, unless it is our own lost write.
pub fn check_unchanged(expected: &Topic, now: &Topic, total: usize) -> Result<()> {
    expected.expect_same(now)?;
    let (name, count) = (&now.name, now.partitions.len());
    if count > expected.partitions.len() && count < total {
        let error = error!(InvalidPartitions, "Another client has just grown '{name}': it has {count} partitions now.");
        return Err(error.fault(Fault::Overtaken));
    }
    Ok(())
}

pub fn was_outgrown(error: &Error) -> bool {
    error.code == Code::InvalidPartitions && error.fault == Some(Fault::Overtaken)
}
