//! Deleting topics.

use super::conflicts::refuse_repeats;
use super::gone;
use super::permissions::{self, DeletePermissions};
use crate::engine::{Answer, Batch, BatchChange, Context, Verdict, Writer};
use crate::model::topic::Topic;
use crate::model::{Attempt, Code, Error, Outcome, Result, Setback, TopicId, TopicName};
use crate::ops::lookup::topics;
use crate::ops::usage::unused;
use crate::options;
use crate::route::Detail;
use async_trait::async_trait;
use serde::Serialize;
use std::ops::ControlFlow;

options! {
    pub struct DeleteOptions {
        "ifExists" => if_exists: bool = false,
        "ifUnused" => if_unused: bool = false,
        "expectedId" => expected_id: Option<TopicId> = None,
        "wait" => wait: bool = true,
    }
}

#[derive(Serialize)]
pub struct Deleted {
    name: TopicName,
    deleted: bool,
}

/// Has the last word on deletions, just before each attempt.
#[async_trait]
pub trait DeletionJudge: Sync {
    /// One attempt. For each topic, whether it is still to be deleted.
    async fn are_due(&self, context: &Context, topics: &[Topic]) -> Attempt<Vec<Attempt<bool>>>;
}

/// For `ifUnused`.
struct RefuseUsed;

#[async_trait]
impl DeletionJudge for RefuseUsed {
    async fn are_due(&self, context: &Context, topics: &[Topic]) -> Attempt<Vec<Attempt<bool>>> {
        let verdicts =
            unused::try_refuse_used(context, &Vec::from_iter(topics.iter().map(|topic| &topic.name))).await?;
        Ok(verdicts.into_iter().map(|verdict| verdict.map(|()| true)).collect())
    }
}

/// A topic whose deletion has been asked for.
struct PendingDelete {
    topic: Topic,
    /// Without a reply, only what becomes of the topic tells whether the request arrived.
    is_acknowledged: bool,
}

pub async fn delete_topic(context: &Context, name: TopicName, options: &DeleteOptions) -> Result<Deleted> {
    delete_topics(context, Batch::of([name], TopicName::to_string), options).await?.into_single()
}

pub async fn delete_topics(
    context: &Context,
    names: Batch<TopicName>,
    options: &DeleteOptions,
) -> Result<Batch<Deleted>> {
    let names = refuse_repeats(names.and_then(|name| name.refuse_internal("deleted").map(|()| name)), |name| name);
    // A cluster that is out of reach fails the call, and not each of its items.
    if names.has_values() {
        context.cluster().await?;
    }
    let answers = names.through(TopicName::clone, |names| find_and_delete(context, names, options)).await;
    Ok(answers.and_then(|Answer { item: name, result }| match result {
        Ok(()) => Ok(Deleted { name, deleted: true }),
        Err(error) if error.code == Code::TopicNotFound && options.if_exists => Ok(Deleted { name, deleted: false }),
        Err(error) => Err(error.topic(&name)),
    }))
}

async fn find_and_delete(context: &Context, names: Batch<TopicName>, options: &DeleteOptions) -> Result<Batch<()>> {
    let found = names.ask(TopicName::clone, |names| topics::find_each(context, names, Detail::Layout)).await;
    let topics = found.and_then(|Answer { item: name, result }| {
        let topic = result?.ok_or_else(|| Error::not_found(&name))?;
        topic.refuse_internal("deleted")?;
        topic.expect_id(options.expected_id)?;
        Ok(topic)
    });
    let judge = options.if_unused.then_some(&RefuseUsed as &dyn DeletionJudge);
    Ok(delete_exactly(context, topics, options.wait, judge).await)
}

/// Deletes these very topics and no namesake, which the route sees to. Without a `judge` nothing else can stop that.
pub async fn delete_exactly(
    context: &Context,
    topics: Batch<Topic>,
    wait: bool,
    judge: Option<&dyn DeletionJudge>,
) -> Batch<()> {
    let sent = context.write_each(&mut SendDeletes { judge }, topics).await.and_then(PendingDelete::new);
    if context.is_dry_run() {
        return rehearse(context, sent.map(|pending| pending.topic.name)).await;
    }
    let (awaited, rest) = sent.split(|pending| {
        if wait || !pending.is_acknowledged { ControlFlow::Continue(pending.topic) } else { ControlFlow::Break(()) }
    });
    let ended = awaited.ask(gone::Awaited::new, |topics| gone::until_gone(context, topics)).await;
    // Only the controller's dropping of a request is an error that knows better than the write's own reply.
    let ended = ended.and_then(|answer| answer.result);
    for _ in ended.errors().filter(|error| error.verified) {
        context.writes().retract();
    }
    ended.merge(rest)
}

async fn rehearse(context: &Context, names: Batch<TopicName>) -> Batch<()> {
    if !names.has_values() {
        return names.map(drop);
    }
    match read_permissions(context, &Vec::from_iter(names.values().cloned())).await {
        Ok(Some(permissions)) => names.and_then(|name| permissions.check(context, &name)),
        Ok(None) => names.map(drop),
        Err(error) => names.fail(&error),
    }
}

/// `None` where Kafka's permissions do not apply.
async fn read_permissions(context: &Context, names: &[TopicName]) -> Result<Option<DeletePermissions>> {
    permissions::check_cluster_deletes_topics(context).await?;
    if !context.capabilities().await?.has_permissions {
        return Ok(None);
    }
    Ok(Some(DeletePermissions::read(context, names).await))
}

impl PendingDelete {
    fn new(Answer { item: topic, result }: Answer<Topic, ()>) -> Result<Self> {
        let is_acknowledged = match result {
            Ok(()) => true,
            Err(error) if may_have_worked(&error) => false,
            Err(error) => return Err(error),
        };
        Ok(Self { topic, is_acknowledged })
    }
}

/// After a lost reply, "no such topic" may be our own doing.
fn may_have_worked(error: &Error) -> bool {
    error.outcome == Outcome::Unknown && matches!(error.code, Code::TopicNotFound | Code::ConnectionFailed)
}

struct SendDeletes<'a> {
    judge: Option<&'a dyn DeletionJudge>,
}

#[async_trait]
impl BatchChange for SendDeletes<'_> {
    type Item = Topic;
    type Write = Topic;
    type Output = ();

    async fn judge(&mut self, context: &Context, topics: Vec<&mut Topic>) -> Attempt<Vec<Attempt<Verdict<Topic, ()>>>> {
        let topics: Vec<Topic> = topics.into_iter().map(|topic| topic.clone()).collect();
        let are_due = match self.judge {
            Some(judge) => judge.are_due(context, &topics).await?,
            None => vec![Ok(true); topics.len()],
        };
        let verdicts = topics.into_iter().zip(are_due);
        Ok(verdicts
            .map(|(topic, is_due)| Ok(if is_due? { Verdict::Write(topic) } else { Verdict::Done(()) }))
            .collect())
    }

    async fn send(&mut self, writer: Writer<'_>, topics: Vec<Topic>) -> Vec<Attempt<()>> {
        let mut results = Vec::with_capacity(topics.len());
        for (topic, result) in topics.iter().zip(writer.delete(topics.clone()).await) {
            results.push(match result {
                // Sent again by name alone, a delete could hit a namesake.
                Err(Setback::Retry(error)) if error.outcome == Outcome::Unknown && topic.incarnation().is_none() => {
                    Err(Setback::Failed(error))
                }
                result => result,
            });
        }
        results
    }
}
