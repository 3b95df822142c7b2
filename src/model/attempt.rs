//! What one attempt at a request comes to.

use super::error::Fault;
use super::{Code, Error, Outcome};
use std::fmt::{Display, Formatter};

/// The result of one attempt: done, not yet, worth a retry, or failed. It is a `Result` so that `?` works.
///
/// An [`Error`] turns into [`Setback::Failed`], and nothing turns a setback back unasked. So the compiler finds a
/// single attempt that is used where a final answer is needed.
pub type Attempt<T> = Result<T, Setback>;

#[derive(Clone, Debug)]
pub enum Setback {
    /// Nothing is wrong, but the cluster is not there yet.
    NotYet(Reason),
    /// The attempt has failed, and another may succeed. The error's `outcome` says whether this one may have written.
    Retry(Error),
    /// Trying again will not help.
    Failed(Error),
}

/// What a wait is waiting for. It becomes the message of the timeout if the wait never ends.
#[derive(Clone, Debug)]
pub struct Reason {
    pub message: String,
    pub topic: Option<String>,
}

impl Setback {
    pub fn not_yet(message: impl Into<String>) -> Self {
        Self::NotYet(Reason { message: message.into(), topic: None })
    }

    pub fn being_deleted(name: &str) -> Self {
        Self::not_yet(format!("Topic '{name}' is still being deleted, which needs all its brokers to be up."))
            .topic(name)
    }

    pub fn no_controller() -> Self {
        Self::not_yet("The cluster has no controller.")
    }

    /// Whether another attempt may end differently.
    pub fn may_pass(&self) -> bool {
        !matches!(self, Self::Failed(_))
    }

    pub fn error(&self) -> Option<&Error> {
        match self {
            Self::NotYet(_) => None,
            Self::Retry(error) | Self::Failed(error) => Some(error),
        }
    }

    pub fn has_code(&self, code: Code) -> bool {
        self.error().is_some_and(|error| error.code == code)
    }

    pub fn has_fault(&self, fault: Fault) -> bool {
        self.error().is_some_and(|error| error.fault == Some(fault))
    }

    /// What became of this attempt's write.
    pub fn outcome(&self) -> Outcome {
        self.error().map_or(Outcome::NotApplied, |error| error.outcome)
    }

    /// The error that the caller gets if this was the last attempt.
    pub fn into_error(self) -> Error {
        match self {
            Self::NotYet(Reason { message, topic }) => {
                let mut error = Error::new(Code::Timeout, message);
                error.topic = topic;
                error
            }
            Self::Retry(error) | Self::Failed(error) => error,
        }
    }

    /// Changes the error, if there is one.
    pub fn map_error(self, change: impl FnOnce(Error) -> Error) -> Self {
        match self {
            Self::NotYet(reason) => Self::NotYet(reason),
            Self::Retry(error) => Self::Retry(change(error)),
            Self::Failed(error) => Self::Failed(change(error)),
        }
    }

    /// A wait writes nothing, so one that follows a write becomes a retry, which can carry the outcome.
    pub fn with_outcome(self, outcome: Outcome) -> Self {
        match self {
            Self::NotYet(_) if outcome != Outcome::NotApplied => Self::Retry(self.into_error().outcome(outcome)),
            setback => setback.map_error(|error| error.outcome(outcome)),
        }
    }

    pub fn topic(self, name: &str) -> Self {
        match self {
            Self::NotYet(reason) => Self::NotYet(Reason { topic: Some(name.to_owned()), ..reason }),
            setback => setback.map_error(|error| error.topic(name)),
        }
    }

    pub fn prefixed(self, prefix: impl Display) -> Self {
        match self {
            Self::NotYet(reason) => Self::NotYet(Reason { message: format!("{prefix}{}", reason.message), ..reason }),
            setback => setback.map_error(|error| error.prefixed(prefix)),
        }
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Display for Setback {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::NotYet(reason) => f.write_str(&reason.message),
            Self::Retry(error) | Self::Failed(error) => error.fmt(f),
        }
    }
}

/// The answers to a request about `count` items, which may also have failed as a whole.
pub fn per_item<T>(count: usize, answers: Attempt<Vec<Attempt<T>>>) -> Vec<Attempt<T>> {
    answers.unwrap_or_else(|setback| (0..count).map(|_| Err(setback.clone())).collect())
}

/// The answer to a request about one item.
pub fn single<T, E: From<Error>>(answers: Vec<Result<T, E>>) -> Result<T, E> {
    let missing = || Error::new(Code::InternalError, "A request for one item gave no result.".to_owned());
    answers.into_iter().next().unwrap_or_else(|| Err(missing().into()))
}
