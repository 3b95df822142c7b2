//! The write that adds partitions, and what its refusals mean.

use super::Prepared;
use crate::engine::{Answer, Batch, BatchChange, Context, Verdict, Writer};
use crate::model::error::Fault;
use crate::model::runs::by_weight;
use crate::model::topic::Topic;
use crate::model::{Attempt, Code, Error, Outcome, Result, Setback};
use crate::route::{Detail, Growth, RECORDS_PER_REQUEST};
use async_trait::async_trait;

pub struct Sent {
    pub(super) prepared: Prepared,
    pub acceptance: Acceptance,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Acceptance {
    Certain,
    /// After a lost reply, "already that many" may be our own doing. Only the layout tells.
    PerhapsOurs,
}

pub async fn send(context: &Context, prepared: Batch<Prepared>) -> Batch<Sent> {
    context.write_each(&mut SendGrowths, prepared).await.and_then(|Answer { item: prepared, result }| {
        let acceptance = match result {
            Ok(()) => Acceptance::Certain,
            Err(error) if was_outgrown(&error) => return Err(error),
            Err(error) if error.code == Code::InvalidPartitions && error.outcome == Outcome::Unknown => {
                Acceptance::PerhapsOurs
            }
            Err(error) => return Err(error),
        };
        Ok(Sent { prepared, acceptance })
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
        // Only what fits one request is judged, or the rest would go out long after this look.
        let growths: Vec<&Growth> = due.iter().map(|prepared| &prepared.growth).collect();
        let runs = by_weight(&growths, RECORDS_PER_REQUEST, |growth| growth.added());
        let next = runs.first().copied().unwrap_or_default();
        let names = next.iter().map(|growth| growth.topic.name.clone()).collect();
        let found = context.route().topics(names, Detail::Layout).await;
        let mut verdicts: Vec<_> = next.iter().zip(found).map(|(growth, now)| verdict_on(growth, now?)).collect();
        verdicts.resize_with(due.len(), || Err(Setback::not_yet("Other topics are being grown first.")));
        Ok(verdicts)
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
        return Err(Error::just_grown(name, count));
    }
    Ok(())
}

pub fn was_outgrown(error: &Error) -> bool {
    error.code == Code::InvalidPartitions && error.fault == Some(Fault::Overtaken)
}
