//! The write that creates topics, and what its refusals mean.

use crate::engine::{BatchChange, Context, Verdict, Writer};
use crate::error;
use crate::model::error::Fault;
use crate::model::spec::{RackMode, TopicSpec};
use crate::model::topic::{Cluster, Topic};
use crate::model::{Attempt, Code, Error, Setback, TopicId, TopicName};
use crate::ops::lookup::topics;
use crate::ops::topics::layout;
use crate::placement::{Brokers, ClusterModel};
use crate::route::{Created, Detail, Layout, NewTopic};
use async_trait::async_trait;
use std::sync::Arc;

/// What a create does when its replication factor or its assignment needs brokers that are not there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TooFewBrokers {
    Fail,
    /// For a service that starts together with its cluster.
    Wait,
}

/// The id and the layout stay the same over all attempts, so that a route can know its own earlier write.
pub struct PendingCreate {
    pub spec: TopicSpec,
    id: TopicId,
    pub layout: Option<Layout>,
}

pub struct SendCreates {
    /// `None` once an attempt has failed, since brokers may come or go before the next.
    pub cluster: Option<Arc<Cluster>>,
    pub if_not_exists: bool,
    pub too_few_brokers: TooFewBrokers,
}

impl PendingCreate {
    pub fn new(context: &Context, spec: TopicSpec) -> Self {
        Self { spec, id: TopicId::generate(&mut *context.random()), layout: None }
    }

    async fn try_new_topic(
        &mut self,
        context: &Context,
        cluster: &Cluster,
        model: &mut ClusterModel,
    ) -> Attempt<NewTopic> {
        let spec = &self.spec;
        if !spec.is_managed() {
            let refusal = error!(InvalidArgument, "Topic '{}' has managed: false, so it is never created.", spec.name);
            return Err(refusal.fault(Fault::Unmanaged).into());
        }
        let layout = match &self.layout {
            Some(layout) => layout.clone(),
            None => layout::try_lay_out(context, spec, cluster, model)
                .await
                .map_err(|setback| setback.prefixed(format!("Topic '{}': ", spec.name)))?,
        };
        self.layout = Some(layout.clone());
        Ok(NewTopic { name: spec.name.clone(), layout, config: spec.config.clone(), id: self.id })
    }
}

#[async_trait]
impl BatchChange for SendCreates {
    type Item = PendingCreate;
    type Write = NewTopic;
    type Output = Created;

    /// Only places the replicas. The cluster itself refuses a name that is taken.
    async fn judge(
        &mut self,
        context: &Context,
        pending: Vec<&mut PendingCreate>,
    ) -> Attempt<Vec<Attempt<Verdict<NewTopic, Created>>>> {
        let cluster = match self.cluster.take() {
            Some(cluster) => cluster,
            None => context.route().cluster().await?,
        };
        let needs_load = pending.iter().any(|topic| topic.spec.is_balanced() && topic.layout.is_none());
        let layouts = if needs_load { topics::try_layouts(context).await? } else { Vec::new() };
        let mut model = ClusterModel::new(Brokers::live(&cluster, RackMode::Safe)?, &layouts);
        let names = pending.iter().map(|topic| topic.spec.name.clone()).collect();
        let mut verdicts = Vec::with_capacity(pending.len());
        for topic in pending {
            verdicts.push(topic.try_new_topic(context, &cluster, &mut model).await.map(Verdict::Write));
        }
        self.cluster = Some(cluster);
        self.reconsider(context, names, &mut verdicts).await;
        Ok(verdicts)
    }

    async fn send(&mut self, writer: Writer<'_>, topics: Vec<NewTopic>) -> Vec<Attempt<Created>> {
        let names = topics.iter().map(|topic| topic.name.clone()).collect();
        let mut answers = writer.create(topics).await;
        self.reconsider(writer.context(), names, &mut answers).await;
        answers
    }
}

impl SendCreates {
    /// Looks at whether the topic is there, where that changes what a refusal means.
    async fn reconsider<T: Send>(&mut self, context: &Context, names: Vec<TopicName>, answers: &mut [Attempt<T>]) {
        let (mut asked, mut refusals) = (Vec::new(), Vec::new());
        for (name, answer) in names.into_iter().zip(answers.iter_mut()) {
            if let Err(refusal) = answer
                && refusal.error().is_some_and(|error| self.depends_on_existence(error))
            {
                asked.push(name);
                refusals.push(refusal);
            }
        }
        if !asked.is_empty() {
            let waits_for_brokers = self.too_few_brokers == TooFewBrokers::Wait || context.arrived_early();
            let found = context.route().topics(asked.clone(), Detail::Layout).await;
            for ((name, refusal), found) in asked.iter().zip(refusals).zip(found) {
                *refusal = meaning(name, refusal.clone().into_error(), found, waits_for_brokers);
            }
        }
        if answers.iter().any(|answer| answer.as_ref().is_err_and(Setback::may_pass)) {
            self.cluster = None;
        }
    }

    fn depends_on_existence(&self, refusal: &Error) -> bool {
        match refusal.code {
            Code::TopicExists => !refusal.verified,
            // Kafka checks the ACL first, so a user without Create is not told that the topic exists.
            Code::NotAuthorized | Code::Unsupported => {
                self.if_not_exists && refusal.fault != Some(Fault::ValidationWrote)
            }
            code => lacks_brokers(code) || (self.if_not_exists && refusal.fault == Some(Fault::Unmanaged)),
        }
    }
}

/// What `refusal` comes to, now that the topic has been looked for.
fn meaning(name: &TopicName, refusal: Error, found: Attempt<Option<Topic>>, waits_for_brokers: bool) -> Setback {
    let is_refused_as_existing = refusal.code == Code::TopicExists;
    match found {
        Err(setback) if setback.may_pass() => setback,
        Ok(Some(topic)) if !topic.marked_for_deletion && !is_refused_as_existing => Error::exists(name).into(),
        // The name is held by a topic that is being deleted, or that this broker has yet to hear of.
        Ok(None) if is_refused_as_existing => Setback::being_deleted(name),
        _ if lacks_brokers(refusal.code) && waits_for_brokers => Setback::Retry(refusal),
        _ => Setback::Failed(refusal),
    }
}

/// Whether more brokers would mend it.
fn lacks_brokers(code: Code) -> bool {
    matches!(code, Code::InvalidReplicationFactor | Code::InvalidAssignment)
}
