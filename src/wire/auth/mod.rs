//! The client side of each SASL mechanism, as an exchange of bytes. No I/O: `wire::login` carries the messages.

mod oauth;
mod plain;
pub mod scram;

pub use oauth::{Token, TokenSource};

use crate::model::Result;
use crate::model::options::Sasl;
use oauth::OAuthBearer;
use plain::Plain;
use scram::Scram;

/// One login. The client speaks first, and then responds to each reply until the exchange is over.
pub trait Exchange: Send {
    fn first_message(&self) -> Vec<u8>;

    /// Fails if the reply is malformed, or shows that the server is not to be trusted.
    fn respond(&mut self, reply: &[u8]) -> Result<Step>;

    /// The password or token. Brokers have been seen to quote what they were sent, so errors have it masked.
    fn secret(&self) -> &str;
}

#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    Send(Vec<u8>),
    LoggedIn,
    /// The reply was a refusal, which the server expects to be acknowledged before it ends the login.
    Refused {
        reason: String,
        acknowledgement: Vec<u8>,
    },
}

/// A fresh exchange for one connection. For OAUTHBEARER this asks the user's callback for a token.
pub async fn begin<'a>(sasl: &'a Sasl, tokens: &TokenSource) -> Result<Box<dyn Exchange + 'a>> {
    Ok(match sasl {
        Sasl::Plain(login) => Box::new(Plain(login)),
        Sasl::ScramSha256(login) => Box::new(Scram::new(scram::SHA_256, login, &scram::random_nonce())),
        Sasl::ScramSha512(login) => Box::new(Scram::new(scram::SHA_512, login, &scram::random_nonce())),
        Sasl::OAuthBearer => Box::new(OAuthBearer::new(tokens().await?)?),
    })
}
