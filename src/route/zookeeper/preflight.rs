//! Finds a server that really is a working ZooKeeper, before the client library is let near it.
//!
//! The library cannot report a failed connect, and buffers whatever a wrong server sends. One handshake of our own
//! gives the cause of a failure, in bounded time and memory.

use super::frames;
use super::security::Security;
use crate::model::address::Address;
use crate::model::{Attempt, Setback};
use crate::wire::dial::{self, Stream, is_hangup, race};
use crate::wire::tls::{Connector, explain_failure};
use crate::{bail, error};
use rand::seq::SliceRandom;
use std::net::SocketAddr;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::time::timeout;

const HOST_TIMEOUT: Duration = Duration::from_secs(5);
const USUAL_REPLY_TIME: Duration = Duration::from_millis(300);
/// ZooKeeper's number for a ping.
const PING: u8 = 11;
/// Kafka's ApiVersions request. Its correlation id makes it a harmless ping to a ZooKeeper that was only slow.
const API_VERSIONS: [u8; 10] = [0, 18, 0, 0, 0, 0, 0, PING, 0xff, 0xff];

/// A connection on which ZooKeeper has opened a session.
pub struct Greeted {
    pub address: Address,
    pub socket: SocketAddr,
    pub stream: BufReader<Box<dyn Stream>>,
    pub timeout_ms: i32,
}

enum Peer {
    ZooKeeper {
        timeout_ms: i32,
    },
    /// What it answered with, for the error message.
    Other(String),
}

/// What to do about a peer that is slow to answer the handshake.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OnSilence {
    /// A broker takes the handshake for a Produce request that wants no reply, and only answers a second question.
    AskForKafka,
    /// On a session that we keep, that question would be a request before the login.
    Wait,
}

pub async fn find_server(servers: &[Address], security: &Security) -> Attempt<Greeted> {
    let mut servers: Vec<&Address> = servers.iter().collect();
    servers.shuffle(&mut rand::rng());
    race(servers.into_iter().map(|address| try_host(address, security)).collect()).await
}

async fn try_host(address: &Address, security: &Security) -> Attempt<Greeted> {
    match timeout(HOST_TIMEOUT, try_sockets(address, security)).await {
        Ok(found) => found,
        Err(_) => Err(dial::unreachable(dial::silence(address))),
    }
}

async fn try_sockets(address: &Address, security: &Security) -> Attempt<Greeted> {
    let sockets = dial::resolve(address).await?;
    race(sockets.into_iter().map(|socket| try_socket(socket, address, security)).collect()).await
}

async fn try_socket(socket: SocketAddr, address: &Address, security: &Security) -> Attempt<Greeted> {
    let tls = security.tls.as_ref();
    let on_silence = if security.needs_relay() { OnSilence::Wait } else { OnSilence::AskForKafka };
    let greeted = greet(socket, address, tls, on_silence).await;
    if tls.is_none() || !greeted.as_ref().is_err_and(is_hangup) {
        return greeted;
    }
    // A plain port hangs up on TLS, and so does a server that is restarting.
    let Ok(plain) = greet(socket, address, None, OnSilence::Wait).await else { return greeted };
    plain.close().await;
    // One port may serve both, so only a second hangup is proof.
    match greet(socket, address, tls, on_silence).await {
        Err(setback) if is_hangup(&setback) => bail!(
            ConnectionFailed,
            "ZooKeeper at {address} does not speak TLS on that port. Use its secureClientPort, or leave zookeeperTls out."
        ),
        greeted => greeted,
    }
}

async fn greet(
    socket: SocketAddr,
    address: &Address,
    tls: Option<&Connector>,
    on_silence: OnSilence,
) -> Attempt<Greeted> {
    let connection = dial::connect_to(socket, address).await?;
    let mut stream = BufReader::new(Connector::wrap(tls, connection, address).await?);
    match shake_hands(&mut stream, on_silence).await {
        Ok(Peer::ZooKeeper { timeout_ms }) => Ok(Greeted { address: address.clone(), socket, stream, timeout_ms }),
        Ok(Peer::Other(what)) => Err(Setback::Retry(error!(
            ConnectionFailed,
            "{address} answered with {what}, so it seems not to be ZooKeeper. Check the port."
        ))),
        // Under TLS 1.3 a server rejects a client certificate only after the handshake, so our first request meets it.
        Err(cause) => match explain_failure(&cause, address, "zookeeperTls") {
            Some(rejection) => Err(rejection.into()),
            None => Err(hung_up(address, tls.is_some())),
        },
    }
}

fn hung_up(address: &Address, has_tls: bool) -> Setback {
    let wish = if has_tls { "a client certificate" } else { "TLS (pass zookeeperTls)" };
    Setback::Retry(error!(
        ConnectionFailed,
        "{address} hung up on a ZooKeeper handshake. It may be a broker's port (pass it as brokers), a ZooKeeper that \
         wants {wish}, or one that has no quorum."
    ))
}

/// Opens a session, if the peer is ZooKeeper.
async fn shake_hands(stream: &mut BufReader<Box<dyn Stream>>, on_silence: OnSilence) -> std::io::Result<Peer> {
    frames::write(stream, &frames::connect_request()).await?;
    let asks_for_kafka =
        on_silence == OnSilence::AskForKafka && timeout(USUAL_REPLY_TIME, stream.fill_buf()).await.is_err();
    if asks_for_kafka {
        frames::write(stream, &API_VERSIONS).await?;
    }
    let length = stream.read_u32().await?;
    if frames::CONNECT_REPLY_BYTES.contains(&(length as usize)) {
        let mut reply = vec![0; length as usize];
        stream.read_exact(&mut reply).await?;
        return Ok(Peer::ZooKeeper { timeout_ms: frames::granted_timeout(&reply).unwrap_or_default() });
    }
    Ok(Peer::Other(match length.to_be_bytes() {
        [b'H', b'T', b'T', b'P'] => "HTTP, like a web server".to_owned(),
        // A TLS record: an alert or a handshake, and then the major version.
        [0x15 | 0x16, 0x03, ..] => "TLS (for which ZooKeeper takes zookeeperTls)".to_owned(),
        // A broker's reply goes on with the correlation id of our second question.
        _ if asks_for_kafka && stream.read_i32().await.is_ok_and(|id| id == i32::from(PING)) => {
            "Kafka's protocol, like a broker's port (pass it as brokers)".to_owned()
        }
        _ => format!("an impossible length of {length}"),
    }))
}

impl Greeted {
    /// A new session on the same plain server. The first may have been asked for Kafka, and have that reply to come.
    pub async fn reopen(self) -> Attempt<Self> {
        let (socket, address) = (self.socket, self.address.clone());
        self.close().await;
        match timeout(HOST_TIMEOUT, greet(socket, &address, None, OnSilence::Wait)).await {
            Ok(greeted) => greeted,
            Err(_) => Err(dial::unreachable(dial::silence(&address))),
        }
    }

    /// The reply is awaited in the background. A failure does not matter, since the session also expires by itself.
    pub async fn close(mut self) {
        let _ = frames::write(&mut self.stream, &frames::close_request()).await;
        tokio::spawn(async move {
            let _ = timeout(HOST_TIMEOUT, frames::read(&mut self.stream)).await;
        });
    }
}
