//! Kafka's error codes in our vocabulary.

use crate::model::{Code, Error, Outcome, Result};
use kafka_protocol::ResponseError as Kafka;
use kafka_protocol::protocol::StrBytes;

/// Keeps the broker's own words. `subject` reads as "topic 'orders'".
pub fn check(code: i16, words: Option<&StrBytes>, subject: impl FnOnce() -> String) -> Result<()> {
    let Some(kafka) = Kafka::try_from_code(code) else { return Ok(()) };
    let words = words.map(|words| words.trim().trim_end_matches('.')).filter(|words| !words.is_empty());
    let (ours, advice) = classify(kafka, words.unwrap_or_default());
    let reason = words.map_or_else(|| format!("{kafka:?}"), |words| words.chars().take(2000).collect());
    let mut error = Error::new(ours, format!("Kafka refused the request for {}: {reason}.{advice}", subject()));
    error.kafka_code = Some(code);
    // A controller whose ZooKeeper session has just expired has no better word for it than these.
    let may_be_deposed =
        ours == Code::ClusterError && matches!(kafka, Kafka::UnknownServerError | Kafka::StaleControllerEpoch);
    error.transient = ours == Code::Timeout || may_be_deposed;
    // A KRaft controller that loses its seat fails the writes in flight with NOT_CONTROLLER, though they may commit.
    let resigned = kafka == Kafka::NotController && words.is_some_and(|words| words.contains("active controller"));
    if resigned || matches!(kafka, Kafka::RequestTimedOut | Kafka::NetworkException) || ours == Code::ClusterError {
        error.outcome = Outcome::Unknown;
    }
    Err(error)
}

pub fn check_topic(code: i16, words: Option<&StrBytes>, topic: &str) -> Result<()> {
    check(code, words, || format!("topic '{topic}'")).map_err(|error| error.topic(topic))
}

pub fn unanswered(subject: &str) -> Error {
    Error::new(Code::ClusterError, format!("The broker's reply leaves out {subject}.")).outcome(Outcome::Unknown)
}

pub fn is(error: &Error, kafka: Kafka) -> bool {
    error.kafka_code == Some(kafka.code())
}

/// A new leader takes writes before it knows its latest offset.
pub fn only_lacks_offset(error: &Error) -> bool {
    is(error, Kafka::OffsetNotAvailable)
}

/// `Timeout` stands for "try again": it is what the caller sees if that never stops.
fn classify(kafka: Kafka, words: &str) -> (Code, &'static str) {
    let says = |phrase: &str| words.contains(phrase);
    match kafka {
        Kafka::UnknownTopicOrPartition | Kafka::UnknownTopicId | Kafka::InconsistentTopicId => {
            (Code::TopicNotFound, " Check the name, or create the topic first.")
        }
        Kafka::TopicAlreadyExists => (Code::TopicExists, " Pass ifNotExists: true to accept an existing topic."),
        Kafka::InvalidTopicException if says("collides") => (Code::TopicCollision, " Choose another name."),
        Kafka::InvalidTopicException if says("queued for deletion") => (Code::TopicNotFound, ""),
        Kafka::InvalidTopicException => (Code::InvalidTopicName, ""),
        Kafka::InvalidPartitions => (Code::InvalidPartitions, ""),
        Kafka::InvalidReplicationFactor => {
            (Code::InvalidReplicationFactor, " Lower the factor, or start more brokers.")
        }
        Kafka::InvalidReplicaAssignment => (Code::InvalidAssignment, ""),
        Kafka::InvalidConfig => (Code::InvalidConfig, ""),
        // Older brokers have no code of their own for a bad value.
        Kafka::InvalidRequest | Kafka::UnknownServerError if says("for configuration") || says("config value") => {
            (Code::InvalidConfig, "")
        }
        Kafka::InvalidRequest => (Code::InvalidArgument, ""),
        Kafka::PolicyViolation if says("xcessively large") => (Code::LimitExceeded, ""),
        Kafka::PolicyViolation => (Code::PolicyViolation, ""),
        Kafka::TopicAuthorizationFailed | Kafka::ClusterAuthorizationFailed => {
            (Code::NotAuthorized, " This user needs an ACL that allows it.")
        }
        Kafka::ReassignmentInProgress => (Code::ReassignmentInProgress, " Wait for that move, or cancel it."),
        Kafka::TopicDeletionDisabled => (Code::DeletionDisabled, " Set delete.topic.enable=true on the cluster."),
        Kafka::UnsupportedVersion => (Code::Unsupported, ""),
        Kafka::NotController
        | Kafka::RequestTimedOut
        | Kafka::NetworkException
        | Kafka::LeaderNotAvailable
        | Kafka::NotLeaderOrFollower
        | Kafka::ReplicaNotAvailable
        | Kafka::KafkaStorageError
        | Kafka::ListenerNotFound
        | Kafka::FencedLeaderEpoch
        | Kafka::UnknownLeaderEpoch
        | Kafka::OffsetNotAvailable
        | Kafka::ThrottlingQuotaExceeded
        | Kafka::RebootstrapRequired => (Code::Timeout, ""),
        _ => (Code::ClusterError, " The broker's log may say more."),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unexplained_server_error_is_tried_again_and_leaves_the_outcome_open() {
        let unexplained = check_topic(-1, None, "t").unwrap_err();
        assert_eq!((unexplained.transient, unexplained.outcome), (true, Outcome::Unknown));
        let words = StrBytes::from_static_str("Invalid value 0 for configuration segment.ms");
        let explained = check_topic(-1, Some(&words), "t").unwrap_err();
        assert_eq!((explained.transient, explained.code), (false, Code::InvalidConfig));
    }
}
