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

const PATIENCE: Duration = Duration::from_secs(5);
const USUAL_REPLY_TIME: Duration = Duration::from_millis(300);
const PING: u8 = 11;
/// Kafka's ApiVersions request. Its correlation id makes it a harmless ping to a ZooKeeper that was only slow.
const API_VERSIONS: [u8; 10] = [0, 18, 0, 0, 0, 0, 0, PING, 0xff, 0xff];
const PASSWORD_BYTES: usize = 16;
/// Version, timeout, session id and password; from ZooKeeper 3.4 on, a read-only flag too.
const REPLY_BYTES: std::ops::RangeInclusive<usize> = 36..=37;

pub async fn find_server(servers: &[Address]) -> Attempt<SocketAddr> {
    let mut servers: Vec<&Address> = servers.iter().collect();
    servers.shuffle(&mut rand::rng());
    race(servers.into_iter().map(try_host).collect()).await
}

async fn try_host(address: &Address) -> Attempt<SocketAddr> {
    let attempt = async {
        let sockets = dial::resolve(address).await?;
        race(sockets.into_iter().map(|socket| shake_hands(socket, address)).collect()).await
    };
    tokio::time::timeout(PATIENCE, attempt).await.unwrap_or_else(|_| Err(dial::unreachable(dial::silence(address))))
}

async fn shake_hands(socket: SocketAddr, address: &Address) -> Attempt<SocketAddr> {
    let mut stream = dial::connect_to(socket, address).await?;
    let hangup = |_| {
        Setback::Retry(error!(
            ConnectionFailed,
            "{address} hung up on a ZooKeeper handshake. It may be a broker's port (pass it as brokers), a ZooKeeper \
             that wants TLS, or one that has no quorum."
        ))
    };
    stream.write_all(&connect_request()).await.map_err(hangup)?;
    // A broker takes the handshake for a Produce request that wants no reply, so silence gets a second question.
    let was_silent = tokio::time::timeout(USUAL_REPLY_TIME, stream.peek(&mut [0])).await.is_err();
    if was_silent {
        stream.write_all(&framed(&API_VERSIONS)).await.map_err(hangup)?;
    }
    let length = stream.read_u32().await.map_err(hangup)?;
    if !REPLY_BYTES.contains(&(length as usize)) {
        let what = match length.to_be_bytes() {
            [b'H', b'T', b'T', b'P'] => "HTTP, like a web server".to_owned(),
            [0x15 | 0x16, 0x03, ..] => "TLS, which only the broker route speaks".to_owned(),
            _ if was_silent && stream.read_i32().await.is_ok_and(|id| id == i32::from(PING)) => {
                "Kafka's protocol, like a broker's port (pass it as brokers)".to_owned()
            }
            _ => format!("an impossible length of {length} bytes"),
        };
        return Err(Setback::Retry(error!(
            ConnectionFailed,
            "{address} answered with {what}, so it seems not to be ZooKeeper. Check the port."
        )));
    }
    stream.read_exact(&mut vec![0; length as usize]).await.map_err(hangup)?;
    // A session that is not closed here expires by itself.
    let _ = stream.write_all(&close_request()).await;
    tokio::spawn(async move { tokio::time::timeout(PATIENCE, stream.read_exact(&mut [0; 20])).await.is_ok() });
    Ok(socket)
}

fn connect_request() -> Vec<u8> {
    let mut body = Vec::new();
    body.put_i32(0); // protocol version
    body.put_i64(0); // last transaction seen
    body.put_i32(PATIENCE.as_millis() as i32); // session timeout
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
