//! Lets the client library, which can only dial an address, use a connection that has TLS or a SASL login, and
//! keeps replies with a corrupt count from it.
//!
//! The relay listens on loopback, where any local user can reach it, and whoever it serves acts with our login. So the
//! library shows a secret first, in an auth request that never leaves this process, and only that one connection is
//! ever served. Every other caller is dropped without a byte.

mod counts;
mod reserving;

use super::frames;
use super::preflight::Greeted;
use super::security::Security;
use crate::error;
use crate::model::{Attempt, Setback, limits};
use counts::Unanswered;
use parking_lot::Mutex;
use ring::digest::{SHA256, digest};
use std::collections::VecDeque;
use std::io::{ErrorKind, Result};
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::timeout;

/// The library has to send the secret under this scheme, without waiting for the reply to its handshake.
pub const SCHEME: &str = "relay";
/// Callers that have yet to show the secret. One more pushes out the oldest, so that silent ones cannot block the library.
const MOST_CALLERS: usize = 16;
const CALLER_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Relay {
    listener: std::net::TcpListener,
    server: Greeted,
    pub address: SocketAddr,
    pub secret: [u8; 32],
}

/// `None` if the library is to dial the server itself.
pub async fn if_needed(server: Greeted, security: &Security) -> Attempt<Option<Relay>> {
    if security.needs_relay() {
        return Relay::bind(server).map(Some).map_err(|cause| {
            Setback::Retry(error!(ConnectionFailed, "TLS and SASL to ZooKeeper need a port on loopback: {cause}."))
        });
    }
    if reserving::is_restricted() {
        // Here the relay only guards against corrupt counts, so a process that may not listen goes on without it.
        return Ok(Relay::bind(server.reopen().await?).ok());
    }
    server.close().await;
    Ok(None)
}

impl Relay {
    fn bind(server: Greeted) -> Result<Self> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        Ok(Self { address: listener.local_addr()?, listener, server, secret: rand::random() })
    }

    /// Runs until either side has hung up, or a reply is damaged. The port stays bound until the runtime ends, and with
    /// it the library, which would otherwise reconnect to whoever has taken the port.
    pub async fn serve(self) -> Result<()> {
        let listener = TcpListener::from_std(self.listener)?;
        let admitted = admit(&listener, frames::auth_request(SCHEME, &self.secret)).await;
        tokio::spawn(turn_away(listener));
        let mut client = admitted?;
        client.set_nodelay(true)?;
        frames::write(&mut client, &frames::connect_reply(self.server.timeout_ms)).await?;
        frames::write(&mut client, &frames::auth_reply()).await?;

        let (from_client, to_client) = client.split();
        let (from_server, to_server) = tokio::io::split(self.server.stream);
        let unanswered = Mutex::new(Unanswered::default());
        tokio::select! {
            ended = pass_on(from_client, to_server, |request| unanswered.lock().add(request)) => ended,
            ended = pass_on(from_server, to_client, |reply| unanswered.lock().settle(reply)) => ended,
        }
    }
}

/// Passes frames on until the connection ends, or `check` refuses one.
async fn pass_on(
    from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    check: impl Fn(&[u8]) -> Option<()>,
) -> Result<()> {
    let mut from = BufReader::new(from);
    loop {
        let frame = frames::read_up_to(&mut from, limits::REPLY_BYTES).await?;
        check(&frame).ok_or(ErrorKind::InvalidData)?;
        frames::write(&mut to, &frame).await?;
    }
}

/// The first caller whose second frame is `proof`.
async fn admit(listener: &TcpListener, proof: Vec<u8>) -> Result<TcpStream> {
    let mut checks = JoinSet::new();
    let mut oldest_first = VecDeque::new();
    loop {
        tokio::select! {
            biased;
            Some(checked) = checks.join_next() => {
                if let Ok(Ok(Ok(client))) = checked {
                    return Ok(client);
                }
            }
            accepted = listener.accept() => {
                let (caller, _) = accepted?;
                oldest_first.push_back(checks.spawn(timeout(CALLER_TIMEOUT, check(caller, proof.clone()))));
                if oldest_first.len() > MOST_CALLERS {
                    oldest_first.pop_front().inspect(|check| check.abort());
                }
            }
        }
    }
}

async fn check(mut caller: TcpStream, proof: Vec<u8>) -> Result<TcpStream> {
    let _handshake = frames::read(&mut caller).await?;
    let shown = frames::read(&mut caller).await?;
    // Compared by their hashes, so that the time which it takes says nothing of the secret.
    let is_ours = digest(&SHA256, &shown).as_ref() == digest(&SHA256, &proof).as_ref();
    if is_ours { Ok(caller) } else { Err(ErrorKind::PermissionDenied.into()) }
}

async fn turn_away(listener: TcpListener) {
    while listener.accept().await.is_ok() {}
    // We are out of descriptors, and still have to hold the port.
    std::future::pending().await
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::address::Address;
    use crate::wire::dial::Stream;
    use tokio::io::{AsyncReadExt, DuplexStream};

    /// A relay that nobody has called yet, and ZooKeeper's end of its connection.
    fn relay() -> (Relay, DuplexStream) {
        let (ours, theirs) = tokio::io::duplex(1024);
        let stream = BufReader::new(Box::new(ours) as Box<dyn Stream>);
        let (address, socket) = (Address::parse("zk", 1).unwrap(), (Ipv4Addr::LOCALHOST, 1).into());
        (Relay::bind(Greeted { address, socket, stream, timeout_ms: 4000 }).unwrap(), theirs)
    }

    async fn call(address: SocketAddr, second_frame: &[u8]) -> TcpStream {
        let mut caller = TcpStream::connect(address).await.unwrap();
        // A caller that has been dropped already cannot write.
        for frame in [&frames::connect_request(), second_frame, b"a request"] {
            let _ = frames::write(&mut caller, frame).await;
        }
        caller
    }

    async fn gets_nothing(mut caller: TcpStream) -> bool {
        caller.read_u8().await.is_err()
    }

    #[tokio::test]
    async fn serves_one_caller_with_the_secret_whoever_comes_before_or_after() {
        let (relay, mut zookeeper) = relay();
        let (address, proof) = (relay.address, frames::auth_request(SCHEME, &relay.secret));
        tokio::spawn(relay.serve());
        let mut silent = Vec::new();
        for _ in 0..MOST_CALLERS * 2 {
            silent.push(TcpStream::connect(address).await.unwrap());
        }
        assert!(gets_nothing(call(address, &frames::auth_request(SCHEME, &[0; 32])).await).await);
        assert!(gets_nothing(call(address, &frames::close_request()).await).await);

        let mut library = call(address, &proof).await;
        assert_eq!(frames::granted_timeout(&frames::read(&mut library).await.unwrap()), Some(4000));
        assert_eq!(frames::read(&mut library).await.unwrap(), frames::auth_reply());
        assert_eq!(frames::read(&mut zookeeper).await.unwrap(), b"a request");
        assert!(gets_nothing(call(address, &proof).await).await);
        for caller in silent {
            assert!(gets_nothing(caller).await);
        }
        drop(library);
        assert!(zookeeper.read_u8().await.is_err(), "ZooKeeper has heard from another caller");
    }
}
