//! Asks every broker the same question, round after round, without hanging on one that has died or frozen.

use super::Job;
use super::call::Concern;
use super::legacy::{Node, Peers};
use crate::model::error::for_all;
use crate::model::topic::Cluster;
use crate::model::{BrokerId, Code, Error, Result, TopicName};
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Duration;

/// A round goes on without a broker that takes longer than this, and allows it twice as long the next time.
const PATIENCE: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(8));

pub struct Canvass<'a> {
    job: &'a Job<'a>,
    /// `None` when the list of brokers may be out of date.
    cluster: Mutex<Option<Arc<Cluster>>>,
    patience: Mutex<Duration>,
}

impl<'a> Canvass<'a> {
    pub fn new(job: &'a Job<'a>, cluster: Option<Arc<Cluster>>) -> Self {
        Self { job, cluster: Mutex::new(cluster), patience: Mutex::new(PATIENCE.0) }
    }

    pub async fn cluster(&self) -> Result<Arc<Cluster>> {
        if let Some(cluster) = self.cluster.lock().clone() {
            return Ok(cluster);
        }
        let cluster = self.job.route.cluster().await?;
        *self.cluster.lock() = Some(cluster.clone());
        Ok(cluster)
    }

    pub fn doubt_cluster(&self) {
        *self.cluster.lock() = None;
    }

    /// Empty, with a warning, where the route cannot reach the brokers.
    pub async fn peers(&self) -> Result<Peers> {
        match self.job.route.peers(&*self.cluster().await?).await {
            Err(error) if error.code == Code::Unsupported => {
                let message =
                    format!("Only ZooKeeper has confirmed the change, so brokers may still be catching up. {error}");
                self.job.call.warn(Concern::BrokersUnreachable, None, message);
                Ok(Peers::new())
            }
            peers => peers,
        }
    }

    /// `count` answers from one broker. `None`, with a warning, for one that is out of reach and can be done without.
    pub async fn ask<T>(
        &self,
        id: BrokerId,
        node: &Node,
        count: usize,
        question: impl Future<Output = Vec<Result<T>>>,
    ) -> Option<Vec<Result<T>>> {
        let patience = *self.patience.lock();
        let Ok(answers) = tokio::time::timeout(patience, question).await else {
            *self.patience.lock() = (patience * 2).min(PATIENCE.1);
            self.doubt_cluster();
            return Some(for_all(
                count,
                &Error::pending(format!("Broker {id} at {} does not answer.", node.address())),
            ));
        };
        let mut errors = answers.iter().filter_map(|answer| answer.as_ref().err());
        let Some(failure) = errors.find(|error| matches!(error.code, Code::ConnectionFailed | Code::WrongCluster))
        else {
            return Some(answers);
        };
        self.doubt_cluster();
        if !failure.is_unreachable() && !self.is_hidden_from_us(node) && failure.code != Code::WrongCluster {
            return Some(answers);
        }
        self.job.call.warn(
            Concern::BrokersUnreachable,
            None,
            format!("Broker {id} has not confirmed the change. {failure}"),
        );
        None
    }

    /// Warns of a broker that answers, and does not show a change of this topic.
    pub fn go_on_without(&self, topic: &TopicName, reason: String) {
        self.job.call.warn(Concern::BrokersUnreachable, Some(topic), reason);
    }

    /// A user of the ZooKeeper route may have no path to a broker at all, which no waiting would mend.
    pub fn is_hidden_from_us(&self, node: &Node) -> bool {
        node.may_be_hidden()
    }
}
