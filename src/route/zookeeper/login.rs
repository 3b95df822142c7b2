//! Opens a connection to ZooKeeper, and carries a SASL exchange over it.

use super::frames::{self, SaslReply};
use super::preflight::{self, Greeted};
use super::security::Security;
use crate::model::address::Address;
use crate::model::error::Fault;
use crate::model::{Attempt, Setback};
use crate::wire::auth::{self, Credentials, Exchange, Step, digest};
use crate::wire::dial::is_hangup;
use crate::{bail, error};
use std::time::Duration;
use tokio::time::timeout;

/// Less than the session's timeout, since nothing keeps the session alive while we wait for a ticket.
const LOGIN_TIMEOUT: Duration = Duration::from_secs(5);

pub async fn connect(servers: &[Address], security: &Security) -> Attempt<Greeted> {
    let mut server = preflight::find_server(servers, security).await?;
    let Some(credentials) = &security.sasl else { return Ok(server) };
    match log_in(&mut server, credentials).await {
        Err(setback) if is_hangup(&setback) => log_in_again(&server.address, security, credentials).await,
        logged_in => logged_in.map(|()| server),
    }
}

/// ZooKeeper 3.4 refuses a login by hanging up, without a word. Only a second hangup tells that from a lost connection.
async fn log_in_again(address: &Address, security: &Security, credentials: &Credentials) -> Attempt<Greeted> {
    let mut server = preflight::find_server(std::slice::from_ref(address), security).await?;
    match log_in(&mut server, credentials).await {
        Err(setback) if is_hangup(&setback) => bail!(
            AuthenticationFailed,
            "ZooKeeper at {address} refused the login: it hung up on {}. Check the credentials and the mechanism.",
            credentials.mechanism()
        ),
        logged_in => logged_in.map(|()| server),
    }
}

async fn log_in(server: &mut Greeted, credentials: &Credentials) -> Attempt<()> {
    match timeout(LOGIN_TIMEOUT, converse(server, credentials)).await {
        Ok(result) => result,
        Err(_) => Err(auth::too_slow(Some(credentials), &server.address)),
    }
}

async fn converse(server: &mut Greeted, credentials: &Credentials) -> Attempt<()> {
    let mut exchange = credentials.begin(&server.address.host).await?;
    let result = carry(server, &mut *exchange, credentials).await;
    if result.as_ref().is_err_and(is_hangup) {
        // It may be a refusal, so the second login must not go with a kept ticket.
        exchange.discard_credentials();
    }
    result
}

async fn carry(server: &mut Greeted, exchange: &mut dyn Exchange, credentials: &Credentials) -> Attempt<()> {
    let mut reply = send(server, &exchange.first_message()).await?;
    check_mechanism(&reply, credentials, &server.address)?;
    loop {
        if reply.error != 0 {
            return Err(refused(exchange, &server.address, credentials, reply.error));
        }
        match exchange.respond(&reply.token)? {
            Step::Send(message) => reply = send(server, &message).await?,
            Step::LoggedIn => return Ok(()),
            Step::Refused { .. } => bail!(InternalError, "Only OAUTHBEARER has this step, and ZooKeeper lacks it."),
        }
    }
}

/// ZooKeeper has one mechanism or none, and never names it. Its first reply gives it away.
fn check_mechanism(reply: &SaslReply, credentials: &Credentials, address: &Address) -> Attempt<()> {
    match credentials {
        _ if reply.error == 0 && reply.token.is_empty() => {
            bail!(
                AuthenticationFailed,
                "ZooKeeper at {address} does not use SASL. Leave zookeeperSasl out, or on the command line \
                 add -Dzookeeper.sasl.client=false to KAFKA_OPTS."
            )
        }
        Credentials::Kerberos(_) if digest::is_challenge(&reply.token) => bail!(
            AuthenticationFailed,
            "ZooKeeper at {address} wants DIGEST-MD5, not Kerberos. Use the mechanism 'digest-md5' in zookeeperSasl."
        ),
        // Our first message is empty, so it is not the password that was refused.
        Credentials::DigestMd5(_) if reply.error != 0 => bail!(
            AuthenticationFailed,
            "ZooKeeper at {address} does not offer DIGEST-MD5. If it uses Kerberos, use the mechanism 'gssapi' in \
             zookeeperSasl."
        ),
        _ => Ok(()),
    }
}

/// ZooKeeper gives no reason but its error number.
fn refused(exchange: &dyn Exchange, address: &Address, credentials: &Credentials, number: i32) -> Setback {
    let advice = match credentials {
        Credentials::Kerberos(_) => "It did not take the Kerberos ticket. Check serviceName, and this machine's clock.",
        _ => "The user is unknown, or the password is wrong.",
    };
    auth::refused(exchange, &format!("ZooKeeper at {address} refused the login (error {number}). {advice}"))
}

async fn send(server: &mut Greeted, token: &[u8]) -> Attempt<SaslReply> {
    let Greeted { stream, address, .. } = server;
    let body = async {
        frames::write(stream, &frames::sasl_request(token)).await?;
        frames::read(stream).await
    };
    let Ok(body) = body.await else {
        let hangup = error!(ConnectionFailed, "ZooKeeper at {address} hung up during the login.");
        return Err(Setback::Retry(hangup.fault(Fault::Hangup)));
    };
    frames::sasl_reply(&body)
        .ok_or_else(|| Setback::Retry(error!(ConnectionFailed, "ZooKeeper at {address} sent a damaged SASL reply.")))
}
