//! From an open socket to a connection that takes requests, and why one did not get there.

use super::api::Request;
use super::connection::{Connection, Versions, is_hangup};
use super::{Dialer, sasl, text};
use crate::model::address::Address;
use crate::model::{Attempt, Error, Setback, limits};
use crate::{bail, error};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{ApiVersionsRequest, MetadataRequest, SaslHandshakeRequest};
use std::sync::Arc;

/// `legacy` brokers, before Kafka 0.10, cannot be asked for their versions.
pub async fn establish(dialer: &Dialer, address: &Address, legacy: bool) -> Attempt<Connection> {
    let mut connection = Connection::open(dialer, address).await?;
    connection.versions = Arc::new(match legacy {
        true => Versions([(MetadataRequest::KEY as i16, (0, 0))].into()),
        false => match negotiate(&mut connection).await {
            Err(error) if is_hangup(&error) => {
                return Err(explain_hangup(dialer, address, error).await);
            }
            versions => versions?,
        },
    });
    if let Some(mechanism) = &dialer.sasl {
        sasl::log_in(&mut connection, mechanism, &dialer.tokens).await?;
    }
    connection.reply_limit = limits::REPLY_BYTES;
    Ok(connection)
}

async fn negotiate(connection: &mut Connection) -> Attempt<Versions> {
    const NAMES_THE_CLIENT: i16 = 3;
    let request = ApiVersionsRequest::default()
        .with_client_software_name(text(env!("CARGO_PKG_NAME")))
        .with_client_software_version(text(env!("CARGO_PKG_VERSION")));
    let frame = connection.encode(&request, NAMES_THE_CLIENT)?;
    let body = connection.exchange::<ApiVersionsRequest>(&frame, NAMES_THE_CLIENT).await?;
    // A refusal comes in the layout of version 0, so its code is read before anything is decoded.
    let reply = if body.starts_with(&ResponseError::UnsupportedVersion.code().to_be_bytes()) {
        connection.call(&ApiVersionsRequest::default(), 0).await?
    } else {
        connection.decode::<ApiVersionsRequest>(body, NAMES_THE_CLIENT)?
    };
    if reply.error_code != 0 {
        bail!(ConnectionFailed, "{} refused to list its versions (error {}).", connection.address, reply.error_code);
    }
    Ok(Versions(reply.api_keys.iter().map(|api| (api.api_key, (api.min_version, api.max_version))).collect()))
}

/// Brokers before Kafka 0.10 hang up on ApiVersions and answer Metadata; ZooKeeper hangs up on both.
async fn explain_hangup(dialer: &Dialer, address: &Address, error: Setback) -> Setback {
    let answers_metadata = async {
        let mut connection = Connection::open(dialer, address).await?;
        connection.reply_limit = limits::REPLY_BYTES;
        connection.call(&MetadataRequest::default(), 0).await
    };
    if answers_metadata.await.is_ok() {
        // Or the first connection was merely lost.
        let again = async { negotiate(&mut Connection::open(dialer, address).await?).await };
        return if again.await.is_err_and(|again| is_hangup(&again)) { too_old(address).into() } else { error };
    }
    let hint = match dialer.tls {
        Some(_) => " It may want a client certificate: tls.cert and tls.key.",
        None => {
            " It may be a ZooKeeper port (pass it as zookeeper), a TLS listener, or a broker that is still starting."
        }
    };
    error.map_error(|mut error| {
        error.message += hint;
        error
    })
}

pub fn too_old(address: &Address) -> Error {
    error!(Unsupported, "The broker at {address} is older than Kafka 2.0. Use the ZooKeeper route: pass zookeeper.")
}

/// A SASL listener hangs up on a client that does not log in, but names its mechanisms to one that asks.
pub async fn missing_login(dialer: &Dialer, address: &Address) -> Option<Error> {
    let mut connection = Connection::open(dialer, address).await.ok()?;
    let reply = connection.call(&SaslHandshakeRequest::default().with_mechanism(text("NONE")), 1).await.ok()?;
    (reply.error_code == ResponseError::UnsupportedSaslMechanism.code()).then(|| {
        error!(AuthenticationFailed, "{address} requires a SASL login ({}). Pass sasl.", sasl::offered(&reply))
    })
}
