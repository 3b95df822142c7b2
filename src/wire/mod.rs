//! Connections to brokers: framing, versions, TLS and SASL.

mod api;
pub mod batcher;
mod connection;
pub mod dial;
mod handshake;
mod pool;
mod sasl;
pub mod scram;
mod tls;

pub use connection::Versions;
pub use pool::{Access, Pool};
pub use sasl::{Token, TokenSource};

use crate::model::Result;
use crate::model::options::{AdminOptions, Sasl};
use kafka_protocol::protocol::StrBytes;
use std::time::Duration;

/// What all the connections of one `Admin` have in common.
pub struct Dialer {
    client_id: StrBytes,
    tls: Option<tls::Connector>,
    sasl: Option<Sasl>,
    tokens: TokenSource,
    timeout: Duration,
}

impl Dialer {
    pub fn new(options: &AdminOptions, tokens: TokenSource) -> Result<Self> {
        Ok(Self {
            client_id: text(&options.client_id),
            tls: options.tls.as_ref().map(tls::Connector::new).transpose()?,
            sasl: options.sasl.clone(),
            tokens,
            timeout: options.timeout,
        })
    }

    /// How long one broker may stay silent: short enough for a call to try another before its own time is up.
    pub fn patience(&self) -> Duration {
        (self.timeout / 4).max(Duration::from_secs(5))
    }
}

pub fn text(value: &str) -> StrBytes {
    StrBytes::from_string(value.to_owned())
}
