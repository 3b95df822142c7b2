//! The one way to write to a cluster.
//!
//! The gate refuses a read-only client, turns a dry run's writes into validations, has each write judged just before
//! every attempt at it, and records what became of it. An operation cannot forget any of that, since it gets hold of
//! the route's writes nowhere else.

use super::batch::{Answer, Batch};
use super::context::Context;
use super::deadline::Stop;
use super::retry::{Entry, RetryLoop};
use super::validation;
use crate::model::attempt::{per_item, single};
use crate::model::error::Fault;
use crate::model::moves::{Move, PartitionRef};
use crate::model::topic::{Cluster, Topic};
use crate::model::{Attempt, BrokerId, Outcome, Result};
use crate::route::{ConfigChange, Created, Cut, Growth, Mode, NewTopic, Writes};
use async_trait::async_trait;

/// What a look at the cluster, just before a write, comes to.
pub enum Verdict<W, T> {
    Write(W),
    /// Nothing is left to write.
    Done(T),
}

/// A change of one thing. Each method makes one attempt.
#[async_trait]
pub trait Change: Send {
    type Write: Send;
    type Output: Send;

    /// Looks at the cluster as it is now. Any time may have passed since the change was decided on or last tried.
    async fn judge(&mut self, context: &Context) -> Attempt<Verdict<Self::Write, Self::Output>>;

    async fn send(&mut self, writer: Writer<'_>, write: Self::Write) -> Attempt<Self::Output>;
}

/// A [`Change`] of many things that share requests. Each method gives one result per item, in order.
#[async_trait]
pub trait BatchChange: Send {
    type Item: Send;
    type Write: Send;
    type Output: Send;

    async fn judge(
        &mut self,
        context: &Context,
        items: Vec<&mut Self::Item>,
    ) -> Attempt<Vec<Attempt<Verdict<Self::Write, Self::Output>>>>;

    async fn send(&mut self, writer: Writer<'_>, writes: Vec<Self::Write>) -> Vec<Attempt<Self::Output>>;
}

impl Context {
    pub async fn write<C: Change>(&self, change: C) -> Result<C::Output> {
        let answers = self.write_all(&mut Single(change), vec![()]).await;
        single(answers.into_iter().map(|(answer, _)| answer.result).collect())
    }

    /// Each entry remembers what became of its write, so that an error in a later stage has the right `outcome`.
    pub async fn write_each<C: BatchChange>(
        &self,
        change: &mut C,
        items: Batch<C::Item>,
    ) -> Batch<Answer<C::Item, C::Output>> {
        let (slots, items) = items.take_values();
        slots.fill(self.write_all(change, items).await)
    }

    /// For a question that only a validation can answer, such as what the cluster's defaults are.
    pub fn validator(&self) -> Writer<'_> {
        Writer { context: self, mode: Mode::Validate }
    }

    async fn write_all<C: BatchChange>(
        &self,
        change: &mut C,
        items: Vec<C::Item>,
    ) -> Vec<(Answer<C::Item, C::Output>, Outcome)> {
        if let Err(refusal) = self.refuse_if_read_only() {
            let refuse = |item| (Answer { item, result: Err(refusal.clone()) }, Outcome::NotApplied);
            return items.into_iter().map(refuse).collect();
        }
        let mut retry = RetryLoop::new(self, items);
        let ending = async {
            while let Some(chunk) = retry.next_chunk().await? {
                self.judge_and_send(change, chunk).await?;
            }
            Ok(())
        };
        let ending = ending.await;
        let answers = retry.finish(ending);
        for (_, outcome) in &answers {
            self.writes().record(*outcome);
        }
        answers
    }

    async fn judge_and_send<C: BatchChange>(
        &self,
        change: &mut C,
        mut chunk: Vec<&mut Entry<C::Item, C::Output>>,
    ) -> std::result::Result<(), Stop> {
        let count = chunk.len();
        let items = chunk.iter_mut().map(|entry| &mut entry.item).collect();
        let verdicts = per_item(count, self.deadline().guard(change.judge(self, items)).await?);
        let (mut due, mut writes) = (Vec::new(), Vec::new());
        for (entry, verdict) in chunk.into_iter().zip(verdicts) {
            match verdict {
                Ok(Verdict::Write(write)) => {
                    self.note_contact(true);
                    due.push(&mut entry.history);
                    writes.push(write);
                }
                Ok(Verdict::Done(value)) => entry.history.record_read(self, Ok(value)),
                Err(setback) => entry.history.record_read(self, Err(setback)),
            }
        }
        if due.is_empty() {
            return Ok(());
        }
        // A call that stops here has sent nothing, which it could not say once the guard below has begun.
        if let Some(stop) = self.deadline().stopped() {
            return Err(stop);
        }
        let mode = if self.is_dry_run() { Mode::Validate } else { Mode::Write };
        let sent = self.deadline().guard(change.send(Writer { context: self, mode }, writes)).await;
        if sent.is_err() && mode == Mode::Write {
            for history in &mut due {
                history.in_doubt = true;
            }
        }
        for (history, result) in due.into_iter().zip(sent?) {
            if mode == Mode::Write || result.as_ref().is_err_and(|setback| setback.has_fault(Fault::ValidationWrote)) {
                history.record_write(self, result);
            } else {
                history.record_read(self, result);
            }
        }
        Ok(())
    }
}

/// A [`Change`] as a batch of one.
struct Single<C>(C);

#[async_trait]
impl<C: Change> BatchChange for Single<C> {
    type Item = ();
    type Write = C::Write;
    type Output = C::Output;

    async fn judge(
        &mut self,
        context: &Context,
        _: Vec<&mut ()>,
    ) -> Attempt<Vec<Attempt<Verdict<C::Write, C::Output>>>> {
        Ok(vec![self.0.judge(context).await])
    }

    async fn send(&mut self, writer: Writer<'_>, mut writes: Vec<C::Write>) -> Vec<Attempt<C::Output>> {
        vec![self.0.send(writer, writes.remove(0)).await]
    }
}

/// The route's writes, with the mode already chosen.
#[derive(Clone, Copy)]
pub struct Writer<'a> {
    context: &'a Context,
    mode: Mode,
}

impl<'a> Writer<'a> {
    pub fn context(self) -> &'a Context {
        self.context
    }

    pub async fn create(self, topics: Vec<NewTopic>) -> Vec<Attempt<Created>> {
        if self.mode == Mode::Write {
            return self.route().create(topics, self.mode).await;
        }
        let names = topics.iter().map(|topic| topic.name.clone()).collect();
        let mut answers = self.route().create(topics, self.mode).await;
        validation::check_creates(self.context, names, &mut answers).await;
        answers
    }

    pub async fn patch(self, changes: Vec<ConfigChange>) -> Vec<Attempt<()>> {
        if self.mode == Mode::Write {
            return self.route().patch(changes, self.mode).await;
        }
        let mut answers = self.route().patch(changes.clone(), self.mode).await;
        validation::check_patches(self.context, &changes, &mut answers).await;
        answers
    }

    pub async fn grow(self, growths: Vec<Growth>) -> Vec<Attempt<()>> {
        if self.mode == Mode::Write {
            return self.route().grow(growths, self.mode).await;
        }
        let mut answers = self.route().grow(growths.clone(), self.mode).await;
        validation::check_growths(self.context, &growths, &mut answers).await;
        answers
    }

    pub async fn delete(self, topics: Vec<Topic>) -> Vec<Attempt<()>> {
        self.route().delete(topics, self.mode).await
    }

    pub async fn start_moves(self, moves: Vec<Move>) -> Vec<Attempt<()>> {
        self.route().start_moves(moves, self.mode).await
    }

    // No route can validate the next three, so a dry run sends nothing.

    pub async fn cancel_moves(self, partitions: Vec<PartitionRef>) -> Vec<Attempt<()>> {
        match self.mode {
            Mode::Write => self.route().cancel_moves(partitions).await,
            Mode::Validate => vec![Ok(()); partitions.len()],
        }
    }

    pub async fn elect(self, partitions: Vec<PartitionRef>) -> Vec<Attempt<bool>> {
        match self.mode {
            Mode::Write => self.route().elect(partitions).await,
            Mode::Validate => vec![Ok(true); partitions.len()],
        }
    }

    pub async fn drop_records(self, cluster: &Cluster, leader: BrokerId, cuts: Vec<Cut>) -> Vec<Attempt<()>> {
        match self.mode {
            Mode::Write => self.route().drop_records(cluster, leader, cuts).await,
            Mode::Validate => vec![Ok(()); cuts.len()],
        }
    }

    fn route(self) -> &'a dyn Writes {
        &*self.context.route
    }
}
