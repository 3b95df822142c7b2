//! Finds a server that really is a working ZooKeeper, before the client library is let near it.
//!
//! The library cannot report a failed connect, and buffers whatever a wrong server sends. One handshake of our own
//! gives the cause of a failure, in bounded time and memory.

use crate::error;
use crate::model::address::Address;
use crate::model::{Attempt, Setback};
use crate::wire::dial::{self, race};
use bytes::BufMut;
use rand::seq::SliceRandom;
use std::net::SocketAddr;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

const HOST_TIMEOUT: Duration = Duration::from_secs(5);
const USUAL_REPLY_TIME: Duration = Duration::from_millis(300);
/// ZooKeeper's number for a ping.
const PING: u8 = 11;
/// Kafka's ApiVersions request. Its correlation id makes it a harmless ping to a ZooKeeper that was only slow.
const API_VERSIONS: [u8; 10] = [0, 18, 0, 0, 0, 0, 0, PING, 0xff, 0xff];
const PASSWORD_BYTES: usize = 16;
/// Version, timeout, session id and password; from ZooKeeper 3.4 on, a read-only flag too.
const REPLY_BYTES: std::ops::RangeInclusive<usize> = 36..=37;
/// The length, and a header with no body.
const CLOSE_REPLY_BYTES: usize = 20;

enum Peer {
    ZooKeeper,
    /// What it answered with, for the error message.
    Other(String),
}

pub async fn find_server(servers: &[Address]) -> Attempt<SocketAddr> {
    let mut servers: Vec<&Address> = servers.iter().collect();
    servers.shuffle(&mut rand::rng());
    race(servers.into_iter().map(try_host).collect()).await
}

async fn try_host(address: &Address) -> Attempt<SocketAddr> {
    match timeout(HOST_TIMEOUT, try_sockets(address)).await {
        Ok(found) => found,
        Err(_) => Err(dial::unreachable(dial::silence(address))),
    }
}

async fn try_sockets(address: &Address) -> Attempt<SocketAddr> {
    let sockets = dial::resolve(address).await?;
    race(sockets.into_iter().map(|socket| try_socket(socket, address)).collect()).await
}

async fn try_socket(socket: SocketAddr, address: &Address) -> Attempt<SocketAddr> {
    let mut stream = dial::connect_to(socket, address).await?;
    match shake_hands(&mut stream).await {
        Ok(Peer::ZooKeeper) => {
            close_session(stream).await;
            Ok(socket)
        }
        Ok(Peer::Other(what)) => Err(Setback::Retry(error!(
            ConnectionFailed,
            "{address} answered with {what}, so it seems not to be ZooKeeper. Check the port."
        ))),
        Err(_) => Err(Setback::Retry(error!(
            ConnectionFailed,
            "{address} hung up on a ZooKeeper handshake. It may be a broker's port (pass it as brokers), a ZooKeeper \
             that wants TLS, or one that has no quorum."
        ))),
    }
}

/// Opens a session, if the peer is ZooKeeper.
async fn shake_hands(stream: &mut TcpStream) -> std::io::Result<Peer> {
    stream.write_all(&connect_request()).await?;
    // A broker takes the handshake for a Produce request that wants no reply, so silence gets a second question.
    let was_silent = timeout(USUAL_REPLY_TIME, stream.peek(&mut [0])).await.is_err();
    if was_silent {
        stream.write_all(&framed(&API_VERSIONS)).await?;
    }
    let length = stream.read_u32().await?;
    if REPLY_BYTES.contains(&(length as usize)) {
        stream.read_exact(&mut vec![0; length as usize]).await?;
        return Ok(Peer::ZooKeeper);
    }
    Ok(Peer::Other(match length.to_be_bytes() {
        [b'H', b'T', b'T', b'P'] => "HTTP, like a web server".to_owned(),
        // A TLS record: an alert or a handshake, and then the major version.
        [0x15 | 0x16, 0x03, ..] => "TLS, which only the broker route speaks".to_owned(),
        // A broker's reply goes on with the correlation id of our second question.
        _ if was_silent && stream.read_i32().await.is_ok_and(|id| id == i32::from(PING)) => {
            "Kafka's protocol, like a broker's port (pass it as brokers)".to_owned()
        }
        _ => format!("an impossible length of {length} bytes"),
    }))
}

/// The reply is awaited in the background. A failure does not matter, since the session also expires by itself.
async fn close_session(mut stream: TcpStream) {
    let _ = stream.write_all(&close_request()).await;
    tokio::spawn(async move {
        let _ = timeout(HOST_TIMEOUT, stream.read_exact(&mut [0; CLOSE_REPLY_BYTES])).await;
    });
}

fn connect_request() -> Vec<u8> {
    let mut body = Vec::new();
    body.put_i32(0); // protocol version
    body.put_i64(0); // last transaction seen
    body.put_i32(HOST_TIMEOUT.as_millis() as i32); // session timeout
    body.put_i64(0); // session id: a new one
    body.put_i32(PASSWORD_BYTES as i32);
    body.put_bytes(0, PASSWORD_BYTES);
    body.put_u8(0); // a read-only server will not do
    framed(&body)
}

fn close_request() -> Vec<u8> {
    const XID: i32 = 1;
    const CLOSE_SESSION: i32 = -11;
    framed(&[XID.to_be_bytes(), CLOSE_SESSION.to_be_bytes()].concat())
}

fn framed(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32).to_be_bytes(), body].concat()
}
