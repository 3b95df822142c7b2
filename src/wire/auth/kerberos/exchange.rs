//! The messages of one GSSAPI login. None of them needs the KDC.

use super::gss::Failure;
use super::{Started, Tickets};
use crate::model::{Error, Result};
use crate::wire::auth::{Exchange, Step};
use crate::{bail, error};

/// The bit for a connection that SASL neither signs nor seals. Kafka and ZooKeeper leave that to TLS.
const NO_SECURITY_LAYER: u8 = 1;

pub struct Gssapi<'a> {
    tickets: &'a Tickets,
    started: Started,
    has_chosen_layer: bool,
}

impl<'a> Gssapi<'a> {
    pub(super) fn new(tickets: &'a Tickets, started: Started) -> Self {
        Self { tickets, started, has_chosen_layer: false }
    }

    fn choose_layer(&mut self, offer: &[u8]) -> Result<Vec<u8>> {
        let context = &mut self.started.context;
        let offer = context.unwrap(offer).map_err(untrusted)?;
        if offer.first().is_none_or(|layers| layers & NO_SECURITY_LAYER == 0) {
            bail!(
                AuthenticationFailed,
                "The server wants Kerberos to protect the connection, which only TLS does here."
            );
        }
        self.has_chosen_layer = true;
        // The other three bytes are the longest protected message that we take.
        context.wrap(&[NO_SECURITY_LAYER, 0, 0, 0]).map_err(untrusted)
    }
}

impl Exchange for Gssapi<'_> {
    fn first_message(&self) -> Vec<u8> {
        self.started.first_token.clone()
    }

    /// The replies are the server's proof, its offer of security layers, and an empty one.
    fn respond(&mut self, reply: &[u8]) -> Result<Step> {
        if self.has_chosen_layer {
            Ok(Step::LoggedIn)
        } else if self.started.context.is_established {
            self.choose_layer(reply).map(Step::Send)
        } else {
            self.started.context.step(reply).map(Step::Send).map_err(untrusted)
        }
    }

    /// No message holds one.
    fn secret(&self) -> &str {
        ""
    }

    fn discard_credentials(&self) -> bool {
        self.tickets.discard();
        self.started.is_reused
    }
}

fn untrusted(failure: Failure) -> Error {
    error!(AuthenticationFailed, "The server did not prove who it is to Kerberos: {}.", failure.text)
}
