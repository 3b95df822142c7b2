//! Keeps a change from stopping `acks=all` writes, or warns that it does.
//!
//! Each check first asks what is known already. Only a change that looks harmful costs further requests.

use super::Job;
use super::call::Concern;
use crate::error;
use crate::model::config::{Entry, MIN_ISR, Source};
use crate::model::config::{Scope, SettingsQuery};
use crate::model::error::only;
use crate::model::moves::Move;
use crate::model::topic::Topic;
use crate::model::{Result, TopicName};
use crate::plan::Actual;
use crate::plan::min_isr::{MinIsrRule, Replication};
use futures::future::join_all;

impl Job<'_> {
    /// Refuses to raise `min.insync.replicas` to `to`, or to the default, if writes would stop. `factor_by_then` is
    /// the factor that the caller will have reached before it writes the key.
    pub(super) async fn check_min_isr(
        &self,
        actual: &Actual,
        to: Option<&str>,
        factor_by_then: Option<usize>,
    ) -> Result<()> {
        let (topic, known) = (&actual.topic, actual.settings.0.get(MIN_ISR));
        let inherited = known.and_then(|entry| entry.inherited.as_deref());
        let Some(least) = self.min_isr_after(&topic.name, to.or(inherited)).await else { return Ok(()) };
        let Some(cause) = self.why_writes_stop(topic, least, factor_by_then).await else { return Ok(()) };
        let in_force = match actual.settings.min_isr() {
            Some(in_force) => in_force,
            None => self.inherited_min_isr(&topic.name).await.unwrap_or(1),
        };
        if least <= in_force {
            return Ok(());
        }
        let advice = "Raise the replication factor first, or wait until the replicas are in sync.";
        Err(error!(UnsafeChange, "{cause} {advice}").topic(&topic.name))
    }

    pub(super) async fn warn_if_min_isr_stops_writes(&self, topic: &Topic, to: Option<&str>) {
        if let Some(least) = self.min_isr_after(&topic.name, to).await
            && let Some(cause) = self.why_writes_stop(topic, least, None).await
        {
            self.call.warn(Concern::TooFewInSync, Some(&topic.name), cause);
        }
    }

    /// `None` for a value that Kafka will refuse anyway, and, with a warning, for a default that is out of sight.
    async fn min_isr_after(&self, name: &TopicName, to: Option<&str>) -> Option<usize> {
        if let Some(to) = to {
            return to.trim().parse().ok();
        }
        let inherited = self.inherited_min_isr(name).await;
        if inherited.is_none() {
            self.warn_of_unknown_min_isr();
        }
        inherited
    }

    async fn why_writes_stop(&self, topic: &Topic, least: usize, factor_by_then: Option<usize>) -> Option<String> {
        let mut states = Vec::new();
        for partition in &topic.partitions {
            if let Some(factor) = factor_by_then {
                states.push((partition.id, Replication::whole(factor)));
                continue;
            }
            states.push((partition.id, Replication::of(partition)));
            if partition.moving.is_some() {
                states.push((partition.id, Replication::whole(partition.target().len())));
            }
        }
        // A minimum of 1 asks only for a leader.
        if least <= 1 || states.iter().all(|(_, state)| state.takes_writes(least, MinIsrRule::Literal)) {
            return None;
        }
        let rule = self.min_isr_rule().await;
        let (id, state) = states.into_iter().find(|(_, state)| !state.takes_writes(least, rule))?;
        Some(format!(
            "With {MIN_ISR}={least}, {}-{id} refuses acks=all writes: it would have {} of {} replicas in sync.",
            topic.name, state.in_sync, state.replicas
        ))
    }

    /// A move stops writes if it ends below the minimum, or, where the minimum is capped, by adding replicas that
    /// count before they are in sync. The first is what the caller asked for, and there is no way round the second.
    pub(super) async fn warn_if_moves_stop_writes(&self, topics: &[Topic], moves: &[Move]) {
        let queries = topics.iter().map(|topic| SettingsQuery::topic(&topic.name, Scope::Keys(&[MIN_ISR]))).collect();
        let Some(settings) = self.if_prompt(self.route.settings(queries)).await else { return };
        let mut minimums: Vec<Option<usize>> =
            settings.iter().map(|settings| settings.as_ref().ok().and_then(|settings| settings.min_isr())).collect();
        if let Some(index) = minimums.iter().position(Option::is_none) {
            let inherited = self.inherited_min_isr(&topics[index].name).await;
            minimums = minimums.into_iter().map(|least| least.or(inherited)).collect();
        }
        let mut rule = None;
        let mut warned: Option<&TopicName> = None;
        for step in moves {
            let Ok(index) = topics.binary_search_by(|topic| topic.name.cmp(&step.topic)) else { continue };
            let (Some(least), Some(partition)) = (minimums[index], topics[index].partition(step.partition)) else {
                continue;
            };
            let now = Replication::of(partition);
            let added = step.replicas.iter().filter(|id| !partition.replicas.contains(id)).count();
            let (during, after) =
                (Replication { replicas: now.replicas + added, ..now }, Replication::whole(step.replicas.len()));
            if now.in_sync.min(after.in_sync) >= least || warned == Some(&step.topic) {
                continue;
            }
            let rule = match rule {
                Some(rule) => rule,
                None => *rule.insert(self.min_isr_rule().await),
            };
            let when = match (during.takes_writes(least, rule), after.takes_writes(least, rule)) {
                _ if !now.takes_writes(least, rule) => continue,
                (true, true) => continue,
                (false, true) => "until its new replicas have caught up",
                (_, false) => "once it has moved",
            };
            let message = format!(
                "With {MIN_ISR}={least}, {} refuses acks=all writes {when}. Lower that first to avoid it.",
                step.at()
            );
            self.call.warn(Concern::TooFewInSync, Some(&step.topic), message);
            warned = Some(&step.topic);
        }
    }

    /// Literal unless every broker that answers is recent enough, and at least one does.
    async fn min_isr_rule(&self) -> MinIsrRule {
        let Some(peers) = self.peers_if_prompt().await else { return MinIsrRule::Literal };
        let asking: Vec<_> = peers.values().map(|node| self.if_prompt(node.caps_min_isr())).collect();
        let answers: Vec<bool> = join_all(asking).await.into_iter().flatten().flatten().collect();
        if answers.is_empty() || answers.contains(&false) { MinIsrRule::Literal } else { MinIsrRule::Capped }
    }

    /// What the topic has without an override of its own. ZooKeeper does not hold that, but a broker can tell.
    pub(super) async fn inherited_min_isr(&self, name: &TopicName) -> Option<usize> {
        let query = &SettingsQuery::topic(name, Scope::Inherited);
        let settings =
            self.ask_any_broker(|node| async move { only(node.settings(vec![query.clone()]).await) }).await?;
        let Entry { value, source, inherited } = settings.0.get(MIN_ISR)?;
        (if *source == Source::Topic { inherited } else { value }).as_ref()?.trim().parse().ok()
    }

    pub(super) fn warn_of_unknown_min_isr(&self) {
        self.call.warn(
            Concern::CheckSkipped,
            None,
            format!("The brokers' {MIN_ISR} cannot be read, and is taken as 1."),
        );
    }
}
