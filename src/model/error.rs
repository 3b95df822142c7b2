//! One error vocabulary for every route.

use super::BrokerId;
use serde::Serialize;
use serde_json::Value;
use std::fmt::Display;
use std::ops::{Deref, DerefMut};

pub type Result<T> = std::result::Result<T, Error>;

/// Builds an [`Error`] from a [`Code`] variant and a format string.
#[macro_export]
macro_rules! error {
    ($code:ident, $($message:tt)+) => {
        $crate::model::Error::new($crate::model::Code::$code, format!($($message)+))
    };
}

/// Returns early with [`error!`], from a function that gives a `Result` or an `Attempt`.
#[macro_export]
macro_rules! bail {
    ($($error:tt)+) => {
        return Err($crate::error!($($error)+).into())
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    InvalidArgument,
    InvalidTopicName,
    InvalidPartitions,
    InvalidReplicationFactor,
    InvalidAssignment,
    InvalidConfig,
    InvalidFile,
    TopicExists,
    TopicCollision,
    TopicNotFound,
    TopicInUse,
    InternalTopic,
    DeletionDisabled,
    ReassignmentInProgress,
    ConnectionFailed,
    Timeout,
    Aborted,
    Closed,
    AuthenticationFailed,
    NotAuthorized,
    PolicyViolation,
    WrongCluster,
    ReadOnly,
    Unsupported,
    LimitExceeded,
    UnsafeChange,
    StalePlan,
    BatchFailed,
    ClusterError,
    InternalError,
}

/// What became of the write, if there was one. Ordered by how much a caller has to worry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    NotApplied,
    Applied,
    Unknown,
}

/// What went wrong, where a caller acts on more than the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Refused,
    /// No connection, for any other reason.
    Unreachable,
    /// The peer closed an open connection.
    Hangup,
    /// Our credentials are in the way, and not the network to the server: they were refused, or cannot be had.
    Login,
    /// A znode is there, and cannot be read.
    Damaged,
    /// The one broker that could answer is not in the cluster.
    Down,
    /// The look before a write found that another client has changed what the write was based on.
    Overtaken,
    /// ZooKeeper is running another reassignment, which is that of the error's topic.
    Busy,
    /// The server decides on the replicas by itself, so no step of a plan can change their number.
    FixedReplicas,
    /// The server has carried out a write that it was only asked to validate.
    ValidationWrote,
    /// The spec says `managed: false`.
    Unmanaged,
    /// A step was left out because another had failed.
    NotTried,
}

#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Details {
    pub code: Code,
    pub message: String,
    pub outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kafka_code: Option<i16>,
    /// The path to the offending input, which the file reader turns into a line number.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub field: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub results: Option<Vec<ItemResult>>,
    /// `outcome` was read back from the cluster, so it holds even after a lost reply.
    #[serde(skip)]
    pub verified: bool,
    #[serde(skip)]
    pub fault: Option<Fault>,
}

/// One item of a batch that failed.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum ItemResult {
    Value { name: String, value: Value },
    Error { name: String, error: Error },
}

impl Error {
    pub fn new(code: Code, message: String) -> Self {
        Self(Box::new(Details {
            code,
            message,
            outcome: Outcome::NotApplied,
            topic: None,
            kafka_code: None,
            field: Vec::new(),
            results: None,
            verified: false,
            fault: None,
        }))
    }

    pub fn not_found(name: &str) -> Self {
        error!(TopicNotFound, "Topic '{name}' does not exist. Check the name, or create it first.").topic(name)
    }

    pub fn exists(name: &str) -> Self {
        error!(TopicExists, "Topic '{name}' already exists. Pass ifNotExists: true to accept an existing topic.")
            .topic(name)
    }

    /// `action` is a past participle.
    pub fn internal_topic(name: &str, action: &str) -> Self {
        error!(InternalTopic, "Topic '{name}' belongs to Kafka and is never {action} here.").topic(name)
    }

    pub fn just_grown(name: &str, count: usize) -> Self {
        error!(InvalidPartitions, "Another client has just grown '{name}': it has {} now.", counted(count, "partition"))
            .fault(Fault::Overtaken)
    }

    pub fn being_reassigned(name: &str) -> Self {
        error!(ReassignmentInProgress, "Topic '{name}' is being reassigned. Wait for that move, or cancel it.")
    }

    pub fn being_moved(partition: impl Display, to: &[BrokerId]) -> Self {
        error!(ReassignmentInProgress, "{partition} is being moved to {to:?}. Wait for that move, or cancel it.")
    }

    pub fn nothing_to_copy_from(partition: impl Display, replicas: &[BrokerId]) -> Self {
        error!(InvalidAssignment, "{partition} has no leader to copy from. Start {} first.", one_of_brokers(replicas))
    }

    pub fn broker_down(id: BrokerId) -> Self {
        error!(ClusterError, "Broker {id} is down.").fault(Fault::Down)
    }

    pub fn deletion_disabled() -> Self {
        error!(DeletionDisabled, "This cluster does not delete topics. Set delete.topic.enable=true on its brokers.")
    }

    pub fn collision(name: &str, other: &str) -> Self {
        error!(
            TopicCollision,
            "Topic '{name}' collides with '{other}': Kafka's metrics read '.' and '_' alike. Choose another name."
        )
        .topic(name)
    }

    pub fn topic(mut self, name: &str) -> Self {
        self.topic = Some(name.to_owned());
        self
    }

    pub fn outcome(mut self, outcome: Outcome) -> Self {
        self.outcome = outcome;
        self
    }

    pub fn verified(mut self) -> Self {
        self.verified = true;
        self
    }

    pub fn fault(mut self, fault: Fault) -> Self {
        self.fault = Some(fault);
        self
    }

    pub fn code(mut self, code: Code) -> Self {
        self.code = code;
        self
    }

    /// Records that the error arose inside the input's `field`.
    pub fn within(mut self, field: &str) -> Self {
        self.field.insert(0, field.to_owned());
        self
    }

    pub fn prefixed(mut self, prefix: impl Display) -> Self {
        self.message = format!("{prefix}{}", self.message);
        self
    }

    pub fn is_damaged(&self) -> bool {
        self.fault == Some(Fault::Damaged)
    }

    pub fn is_unreachable(&self) -> bool {
        matches!(self.fault, Some(Fault::Refused | Fault::Unreachable))
    }
}

impl Deref for Error {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl DerefMut for Error {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.0
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

/// Foreign text made fit for a message: short, and with control characters escaped.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 80;
    let mut shown = String::new();
    for character in text.chars().take(LONGEST) {
        if character.is_control() { shown.extend(character.escape_default()) } else { shown.push(character) }
    }
    if text.chars().nth(LONGEST).is_some() {
        shown.push('…');
    }
    shown
}

/// `1, 2, 3`
pub fn listing<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// `1 replica`, `2 replicas`. For a noun whose plural takes an s.
pub fn counted(count: usize, noun: &str) -> String {
    if count == 1 { format!("1 {noun}") } else { format!("{count} {noun}s") }
}

/// `broker 1`, `brokers 1, 2`
pub fn named_brokers(ids: &[BrokerId]) -> String {
    if let [only] = ids { format!("broker {only}") } else { format!("brokers {}", listing(ids)) }
}

/// `broker 1`, `one of brokers [1, 2]`
pub fn one_of_brokers(ids: &[BrokerId]) -> String {
    if let [only] = ids { format!("broker {only}") } else { format!("one of brokers {ids:?}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_is_singular() {
        assert_eq!([0, 1, 2].map(|count| counted(count, "replica")), ["0 replicas", "1 replica", "2 replicas"]);
        assert_eq!([named_brokers(&[7]), named_brokers(&[7, 8])], ["broker 7", "brokers 7, 8"]);
        assert_eq!([one_of_brokers(&[7]), one_of_brokers(&[7, 8])], ["broker 7", "one of brokers [7, 8]"]);
    }
}
