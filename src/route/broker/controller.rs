//! The broker that takes admin requests, its limits, and how to read its answers.

use crate::brokers::BrokerClient;
use crate::brokers::kafka_error::{self, Kafka};
use crate::model::acl::Privilege;
use crate::model::topic::Cluster;
use crate::model::{Attempt, BrokerId, Code, Outcome, Setback};
use crate::route::Server;
use crate::wire::ConnectionPool;
use kafka_protocol::protocol::StrBytes;
use std::sync::Arc;

/// The controller that Metadata names. On KRaft it is any broker, which forwards to the controller (KIP-590).
pub struct Controller {
    pub client: Arc<BrokerClient>,
    pub cluster: Arc<Cluster>,
    pub server: Server,
}

/// Where admin requests go on a server that looks like KRaft. One that does not forward them after all is obeyed after
/// its first refusal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AdminBroker {
    #[default]
    Any,
    /// A broker has said that it is not the controller.
    NextNamed,
    Named(Option<BrokerId>),
}

impl AdminBroker {
    /// KRaft refuses too while its controller changes. But it names a random broker each time, so a
    /// changed name puts us back to `Any`.
    pub fn note_named(&mut self, controller: Option<BrokerId>) {
        *self = match *self {
            Self::NextNamed => Self::Named(controller),
            Self::Named(before) if before == controller => Self::Named(controller),
            Self::Named(_) | Self::Any => Self::Any,
        };
    }
}

impl Controller {
    pub fn connections(&self) -> &ConnectionPool {
        self.client.connections()
    }

    /// Succeeds if the answer for `topic` says that the change was written.
    ///
    /// A controller in ZooKeeper mode answers a bare REQUEST_TIMED_OUT when it has written the change, and has tired of
    /// waiting for it to take effect. A broker that forwards says the same when it has not reached the controller.
    pub fn check_written(&self, code: i16, words: Option<&StrBytes>, needs: Privilege, topic: &str) -> Attempt<()> {
        let is_bare_timeout = code == Kafka::RequestTimedOut.code() && words.is_none_or(|words| words.is_empty());
        if is_bare_timeout && !self.may_forward() {
            return Ok(());
        }
        kafka_error::check_topic(code, words, needs, topic)
    }

    /// Leaves the outcome open if the write was refused with `made_already`.
    ///
    /// A broker resends what it forwards when the KRaft controller changes, without telling us. So a refusal that says
    /// the change is made already, just after we have seen that it was not, may be our own doing.
    pub fn allow_for_resend(&self, setback: Setback, made_already: Code) -> Setback {
        if self.may_forward() && setback.has_code(made_already) {
            setback.with_outcome(Outcome::Unknown)
        } else {
            setback
        }
    }

    /// Whether the broker may have passed our request on to a KRaft controller.
    ///
    /// This goes by the broker's own versions too: during a migration (KIP-866) it can be in another mode than the one
    /// that described the cluster, and KRaft can have taken over since then.
    fn may_forward(&self) -> bool {
        let versions = self.connections().versions();
        self.cluster.kraft || versions.is_none_or(|versions| !versions.in_zookeeper_mode() || versions.is_migrating())
    }
}
