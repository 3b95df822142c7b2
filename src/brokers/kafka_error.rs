//! Kafka's error codes in our vocabulary.

use crate::model::acl::Privilege;
use crate::model::config::{Resource, catalogue, find_key, hints, releases};
use crate::model::{Attempt, Code, Error, Outcome, Setback};
use kafka_protocol::protocol::StrBytes;

pub use kafka_protocol::ResponseError as Kafka;

pub const FACTOR_ADVICE: &str = " Lower the factor, or start more brokers.";
/// The most of a broker's own words that go into a message.
const LONGEST_REASON: usize = 2000;

/// Fails if a reply's `code` is an error. `needs` is what the request asks of the user's ACLs, and `subject` reads as
/// "topic 'orders'".
pub fn check(code: i16, words: Option<&StrBytes>, needs: Privilege, subject: impl FnOnce() -> String) -> Attempt<()> {
    let Some(kafka) = Kafka::try_from_code(code) else { return Ok(()) };
    Err(setback(kafka, words.map_or("", |words| words), &subject()).map_error(|mut error| {
        if error.code == Code::NotAuthorized {
            error.message += &format!(" {}", missing_privilege(kafka, needs).advice());
        }
        error
    }))
}

pub fn check_topic(code: i16, words: Option<&StrBytes>, needs: Privilege, topic: &str) -> Attempt<()> {
    check(code, words, needs, || format!("topic '{topic}'")).map_err(|setback| setback.topic(topic))
}

pub fn check_config(code: i16, words: Option<&StrBytes>, needs: Privilege, resource: &Resource) -> Attempt<()> {
    match resource {
        Resource::Topic(name) => check_topic(code, words, needs, name),
        Resource::Broker(id) => check(code, words, needs, || format!("the config of broker {id}")),
    }
}

/// Two requests can be refused for another kind of resource than their own, which the error's code shows.
fn missing_privilege(kafka: Kafka, needs: Privilege) -> Privilege {
    match (kafka, needs) {
        (Kafka::ClusterAuthorizationFailed, Privilege::CreateTopic(_)) => Privilege::CreateAnyTopic,
        (Kafka::TopicAuthorizationFailed, Privilege::DescribeGroup(id)) => Privilege::DescribeTopicsOfGroup(id),
        _ => needs,
    }
}

/// What Kafka's error means to us. The message keeps the broker's own `words`, which may be empty.
pub fn setback(kafka: Kafka, words: &str, subject: &str) -> Setback {
    let words = words.trim().trim_end_matches('.');
    let (code, advice) = classify(kafka, words);
    // Some refusals hold nothing but a dump of the request, as the broker's Java objects print it.
    let says_nothing = words.is_empty() || words.starts_with("Request Request(");
    let reason = if says_nothing { in_words(kafka) } else { words.chars().take(LONGEST_REASON).collect() };
    let mut error = Error::new(code, format!("Kafka refused the request for {subject}: {reason}.{advice}"));
    error.kafka_code = Some(kafka.code());
    // A KRaft controller that loses its seat fails the writes in flight with NOT_CONTROLLER, though they may commit.
    let has_resigned = kafka == Kafka::NotController && words.contains("active controller");
    if has_resigned || matches!(kafka, Kafka::RequestTimedOut | Kafka::NetworkException) || code == Code::ClusterError {
        error.outcome = Outcome::Unknown;
    }
    // A controller whose ZooKeeper session has just expired has no better word for it than these.
    let may_be_deposed =
        code == Code::ClusterError && matches!(kafka, Kafka::UnknownServerError | Kafka::StaleControllerEpoch);
    if code == Code::Timeout || may_be_deposed { Setback::Retry(error) } else { Setback::Failed(error) }
}

/// For a server that sends only the code: `TopicAlreadyExists` as "topic already exists".
fn in_words(kafka: Kafka) -> String {
    if let Kafka::Unknown(code) = kafka {
        return format!("error {code}");
    }
    let mut words = String::new();
    for letter in format!("{kafka:?}").chars() {
        if letter.is_ascii_uppercase() && !words.is_empty() {
            words.push(' ');
        }
        words.push(letter.to_ascii_lowercase());
    }
    words
}

pub fn unanswered(subject: &str) -> Setback {
    Error::new(Code::ClusterError, format!("The broker's reply leaves out {subject}.")).outcome(Outcome::Unknown).into()
}

pub fn is(setback: &Setback, kafka: Kafka) -> bool {
    setback.error().is_some_and(|error| error.kafka_code == Some(kafka.code()))
}

/// Adds a hint to the refusal of an unknown key. `entries` are the keys that were sent, with their values.
pub fn suggest_key<'a>(
    setback: Setback,
    mut entries: impl Iterator<Item = (&'a String, Option<&'a String>)>,
) -> Setback {
    setback.map_error(|mut error| {
        if error.code == Code::InvalidConfig
            && let Some(hint) = entries.find_map(|(key, value)| hint_for(&error.message, key, value))
        {
            error.message += &hint;
        }
        error
    })
}

fn hint_for(refusal: &str, key: &str, value: Option<&String>) -> Option<String> {
    find_key(refusal, key)?;
    match catalogue::find(key) {
        None => Some(hints::for_unknown_key(key, value.map(String::as_str))),
        // An older release refuses only the value of such a key.
        Some(_) => {
            releases::removal_of(key).filter(|_| refusal.contains("Unknown")).map(|removal| format!(" {removal}"))
        }
    }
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
        Kafka::InvalidReplicationFactor => (Code::InvalidReplicationFactor, FACTOR_ADVICE),
        Kafka::InvalidReplicaAssignment => (Code::InvalidAssignment, ""),
        Kafka::InvalidConfig => (Code::InvalidConfig, ""),
        // Older brokers have no code of their own for a bad value.
        Kafka::InvalidRequest | Kafka::UnknownServerError if says("for configuration") || says("config value") => {
            (Code::InvalidConfig, "")
        }
        Kafka::InvalidRequest => (Code::InvalidArgument, ""),
        Kafka::PolicyViolation if says("xcessively large") => (Code::LimitExceeded, ""),
        Kafka::PolicyViolation => (Code::PolicyViolation, ""),
        Kafka::TopicAuthorizationFailed | Kafka::GroupAuthorizationFailed | Kafka::ClusterAuthorizationFailed => {
            (Code::NotAuthorized, "")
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
        | Kafka::NotCoordinator
        | Kafka::CoordinatorNotAvailable
        | Kafka::CoordinatorLoadInProgress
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
        let unexplained = check_topic(-1, None, Privilege::CreateTopic("t"), "t").unwrap_err();
        assert!(unexplained.may_pass());
        assert_eq!(unexplained.outcome(), Outcome::Unknown);
        let words = StrBytes::from_static_str("Invalid value 0 for configuration segment.ms");
        let explained = check_topic(-1, Some(&words), Privilege::CreateTopic("t"), "t").unwrap_err();
        assert!(!explained.may_pass());
        assert!(explained.has_code(Code::InvalidConfig));
    }

    #[test]
    fn a_dump_of_the_request_is_left_out() {
        let words = "Request Request(processor=8, buffer=java.nio.HeapByteBuffer[pos=9]) needs DESCRIBE permission.";
        let message = setback(Kafka::ClusterAuthorizationFailed, words, "it").to_string();
        assert_eq!(message, "Kafka refused the request for it: cluster authorization failed.");
    }

    #[test]
    fn a_refusal_names_the_acl_on_the_kind_of_resource_that_was_refused() {
        let (create, describe) = (Privilege::CreateTopic("t"), Privilege::DescribeGroup("g"));
        let cases = [
            (Kafka::TopicAuthorizationFailed, create, "Create on topic 't' or on the cluster"),
            (Kafka::ClusterAuthorizationFailed, create, "Create on the cluster"),
            (Kafka::GroupAuthorizationFailed, describe, "Describe on group 'g'"),
            (Kafka::TopicAuthorizationFailed, describe, "Describe on each topic that group 'g' reads"),
        ];
        for (kafka, needs, acl) in cases {
            let message = check(kafka.code(), None, needs, || "it".to_owned()).unwrap_err().to_string();
            assert!(message.ends_with(&format!("failed. It needs the ACL {acl}.")), "{message}");
        }
    }
}
