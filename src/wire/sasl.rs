//! Logs a connection in.

use super::connection::Connection;
use super::scram::{self, Scram};
use super::text;
use crate::model::error::{excerpt, listing};
use crate::model::options::{Login, Sasl};
use crate::model::{Attempt, Error};
use crate::{bail, error};
use bytes::Bytes;
use futures::future::BoxFuture;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{SaslAuthenticateRequest, SaslHandshakeRequest, SaslHandshakeResponse};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

#[derive(serde::Deserialize)]
pub struct Token {
    pub token: String,
    #[serde(default)]
    pub extensions: BTreeMap<String, String>,
}

/// Asks the user's callback for an OAUTHBEARER token.
pub type TokenSource = Arc<dyn Fn() -> BoxFuture<'static, crate::model::Result<Token>> + Send + Sync>;

struct Exchange<'a> {
    connection: &'a mut Connection,
    /// Brokers have been seen to quote what they were sent.
    secret: &'a str,
}

pub async fn log_in(connection: &mut Connection, sasl: &Sasl, tokens: &TokenSource) -> Attempt<()> {
    agree_on(connection, sasl.mechanism()).await?;
    match sasl {
        Sasl::Plain(Login { username, password }) => {
            Exchange { connection, secret: password }.send(format!("\0{username}\0{password}")).await.map(drop)
        }
        Sasl::ScramSha256(login) => scram(connection, scram::SHA_256, login).await,
        Sasl::ScramSha512(login) => scram(connection, scram::SHA_512, login).await,
        Sasl::OAuthBearer => bearer(connection, tokens().await?).await,
    }
}

pub fn offered(reply: &SaslHandshakeResponse) -> String {
    listing(reply.mechanisms.iter().take(10).map(|name| excerpt(name)))
}

async fn agree_on(connection: &mut Connection, mechanism: &str) -> Attempt<()> {
    if connection.versions.of::<SaslAuthenticateRequest>().is_none() {
        return Err(super::handshake::too_old(&connection.address).into());
    }
    let reply = connection.call(&SaslHandshakeRequest::default().with_mechanism(text(mechanism)), 1).await?;
    let address = &connection.address;
    let mut refusal = match ResponseError::try_from_code(reply.error_code) {
        None => return Ok(()),
        Some(ResponseError::UnsupportedSaslMechanism) => {
            error!(AuthenticationFailed, "{address} does not offer {mechanism}. Use one of: {}.", offered(&reply))
        }
        Some(_) => error!(AuthenticationFailed, "{address} does not use SASL. Leave sasl out, or use a SASL listener."),
    };
    refusal.kafka_code = Some(reply.error_code);
    Err(refusal.into())
}

async fn scram(connection: &mut Connection, hash: scram::Hash, login: &Login) -> Attempt<()> {
    let mut exchange = Exchange { connection, secret: &login.password };
    let client = Scram::new(hash, login, &format!("{:032x}", rand::random::<u128>()));
    let challenge = exchange.send(client.first_message()).await?;
    let (proof, expected) = client.answer(&challenge)?;
    Ok(expected.verify(&exchange.send(proof).await?)?)
}

async fn bearer(connection: &mut Connection, Token { token, extensions }: Token) -> Attempt<()> {
    let is_word = |key: &String| !key.is_empty() && key != "auth" && key.bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_clean = |value: &String| !value.is_empty() && !value.contains(char::is_control);
    if !is_clean(&token) || !extensions.iter().all(|(key, value)| is_word(key) && is_clean(value)) {
        bail!(
            AuthenticationFailed,
            "The token callback gave an empty token, a control character, or an extension whose name is not all letters."
        );
    }
    let extensions: String = extensions.iter().map(|(key, value)| format!("\x01{key}={value}")).collect();
    let mut exchange = Exchange { connection, secret: &token };
    let verdict = exchange.send(format!("n,,\x01auth=Bearer {token}{extensions}\x01\x01")).await?;
    if verdict.is_empty() {
        return Ok(());
    }
    // The broker expects its complaint to be acknowledged, and then fails the login.
    let _ = exchange.send("\x01".to_owned()).await;
    Err(exchange.refused(&String::from_utf8_lossy(&verdict)).into())
}

impl Exchange<'_> {
    async fn send(&mut self, message: String) -> Attempt<Bytes> {
        let version = self.connection.version_of::<SaslAuthenticateRequest>()?;
        let sent = Instant::now();
        let request = SaslAuthenticateRequest::default().with_auth_bytes(message.into());
        let reply = self.connection.call(&request, version).await?;
        if reply.error_code != 0 {
            let mut refusal = self.refused(reply.error_message.as_deref().unwrap_or("no reason given"));
            refusal.kafka_code = Some(reply.error_code);
            return Err(refusal.into());
        }
        // A request after the login's end gets the connection closed, so it is replaced a little earlier.
        if let Ok(lifetime @ 1..) = u64::try_from(reply.session_lifetime_ms) {
            self.connection.expires = sent.checked_add(Duration::from_millis(lifetime / 5 * 4));
        }
        Ok(reply.auth_bytes)
    }

    fn refused(&self, reason: &str) -> Error {
        let reason = if self.secret.is_empty() { reason.to_owned() } else { reason.replace(self.secret, "***") };
        error!(AuthenticationFailed, "{} refused the login: {reason}. Check the credentials.", self.connection.address)
    }
}
