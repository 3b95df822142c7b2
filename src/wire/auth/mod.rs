//! The client side of each SASL mechanism, as an exchange of bytes. `wire::login` carries the messages to a broker, and
//! the ZooKeeper route carries them to its servers.

pub mod digest;
mod kerberos;
mod oauth;
mod plain;
pub mod scram;
mod tokens;

pub use tokens::{Token, TokenSource};

use super::dial;
use crate::error;
use crate::model::address::Address;
use crate::model::error::Fault;
use crate::model::security::{Login, Sasl};
use crate::model::{Attempt, Result, Setback};
use digest::DigestMd5;
use kerberos::Tickets;
use oauth::OAuthBearer;
use plain::Plain;
use scram::Scram;
use std::sync::Arc;
use tokens::Tokens;

/// One login. The client speaks first, and then responds to each reply until the exchange is over.
pub trait Exchange: Send + Sync {
    fn first_message(&self) -> Vec<u8>;

    /// Fails if the reply is malformed, or shows that the server is not to be trusted.
    fn respond(&mut self, reply: &[u8]) -> Result<Step>;

    /// The password or token. Brokers have been seen to quote what they were sent, so errors have it masked.
    fn secret(&self) -> &str;

    /// Drops the token or tickets that a server has refused. `true` if they were kept from an earlier login, so that
    /// new ones may do better.
    fn discard_credentials(&self) -> bool {
        false
    }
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

/// What the logins of one `Admin` share.
pub enum Credentials {
    Plain(Login),
    ScramSha256(Login),
    ScramSha512(Login),
    DigestMd5(Login),
    Tokens(Tokens),
    Kerberos(Arc<Tickets>),
}

impl Credentials {
    /// Fetches nothing, and loads no library.
    pub fn new(sasl: Sasl, tokens: TokenSource) -> Self {
        match sasl {
            Sasl::Plain(login) => Self::Plain(login),
            Sasl::ScramSha256(login) => Self::ScramSha256(login),
            Sasl::ScramSha512(login) => Self::ScramSha512(login),
            Sasl::DigestMd5(login) => Self::DigestMd5(login),
            Sasl::OAuthBearer(origin) => Self::Tokens(Tokens::new(origin, tokens)),
            Sasl::Gssapi(options) => Self::Kerberos(Arc::new(Tickets::new(options))),
        }
    }

    /// The mechanism's name on the wire.
    pub fn mechanism(&self) -> &'static str {
        match self {
            Self::Plain(_) => "PLAIN",
            Self::ScramSha256(_) => "SCRAM-SHA-256",
            Self::ScramSha512(_) => "SCRAM-SHA-512",
            Self::DigestMd5(_) => "DIGEST-MD5",
            Self::Tokens(_) => "OAUTHBEARER",
            Self::Kerberos(_) => "GSSAPI",
        }
    }

    /// A fresh exchange for one connection to `host`. This may wait long for a token or a ticket. If the caller gives
    /// up, the fetch goes on, and its result serves the next attempt.
    pub async fn begin(&self, host: &str) -> Attempt<Box<dyn Exchange + '_>> {
        Ok(match self {
            Self::Plain(login) => Box::new(Plain(login)),
            Self::ScramSha256(login) => Box::new(Scram::new(scram::SHA_256, login, &random_nonce())),
            Self::ScramSha512(login) => Box::new(Scram::new(scram::SHA_512, login, &random_nonce())),
            Self::DigestMd5(login) => Box::new(DigestMd5::new(login, digest::ZOOKEEPER_URI, &random_nonce())),
            Self::Tokens(tokens) => Box::new(OAuthBearer::new(tokens.get().await?)?),
            Self::Kerberos(tickets) => Box::new(tickets.begin(host).await?),
        })
    }

    /// What [`Self::begin`] is waiting for, as a sentence. A timeout must not blame that on the server.
    pub fn awaited(&self) -> Option<String> {
        match self {
            Self::Tokens(tokens) => tokens.awaited(),
            Self::Kerberos(tickets) => tickets.awaited(),
            _ => None,
        }
    }
}

/// For a login that has failed for a reason that may pass, such as a token endpoint or a KDC that is down.
pub fn postponed(message: &str) -> Setback {
    Setback::Retry(error!(ConnectionFailed, "{message}").fault(Fault::Login))
}

/// The setback for a connection to `address` that was not ready in time.
pub fn too_slow(credentials: Option<&Credentials>, address: &Address) -> Setback {
    match credentials.and_then(Credentials::awaited) {
        Some(message) => postponed(&message),
        None => dial::unreachable(dial::silence(address)),
    }
}

/// The setback for a server's refusal of `exchange`.
pub fn refused(exchange: &dyn Exchange, message: &str) -> Setback {
    let error = error!(AuthenticationFailed, "{message}").fault(Fault::Login);
    if exchange.discard_credentials() { Setback::Retry(error) } else { Setback::Failed(error) }
}

fn random_nonce() -> String {
    format!("{:032x}", rand::random::<u128>())
}
