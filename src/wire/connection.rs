//! One socket to one broker, with one flight on it at a time.

use super::api::Request;
use super::counts;
use super::dial::{self, Stream};
use super::dialer::Dialer;
use super::doubts::Moment;
use super::tls::{self, Connector};
use super::versions::Versions;
use crate::model::address::Address;
use crate::model::error::Fault;
use crate::model::{Attempt, Setback, limits};
use crate::{bail, error};
use bytes::{BufMut, Bytes, BytesMut};
use futures::FutureExt;
use kafka_protocol::messages::{RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, StrBytes};
use std::collections::VecDeque;
use std::sync::Arc;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::Instant;

/// Replies before the login are small. The low limit exposes a server that is no broker by its first four bytes.
const HANDSHAKE_REPLY_BYTES: usize = 64 << 10;
/// Each frame starts with its length.
const LENGTH_BYTES: usize = 4;
/// The most memory that is reserved ahead of the bytes that have arrived.
const READ_STEP_BYTES: usize = 1 << 20;

pub(super) struct Connection {
    stream: Box<dyn Stream>,
    pub address: Address,
    client_id: StrBytes,
    /// That of the last request that was encoded.
    correlation_id: i32,
    /// Those of the requests whose replies are to come, oldest first.
    unanswered: VecDeque<i32>,
    /// The longest reply that is read.
    pub reply_limit: usize,
    pub versions: Arc<Versions>,
    /// When the login is about to run out.
    pub expires: Option<Instant>,
    /// When the last reply came.
    pub heard: Moment,
    /// The pause that a quota asked for when the broker listed its versions.
    pub handshake_throttle_ms: i32,
}

impl Connection {
    pub async fn open(dialer: &Dialer, address: &Address) -> Attempt<Self> {
        let socket = dial::connect(address).await?;
        Ok(Self {
            stream: Connector::wrap(dialer.tls.as_ref(), socket, address).await?,
            address: address.clone(),
            client_id: dialer.client_id.clone(),
            correlation_id: 0,
            unanswered: VecDeque::new(),
            reply_limit: HANDSHAKE_REPLY_BYTES,
            versions: Arc::default(),
            expires: None,
            heard: Moment::now(),
            handshake_throttle_ms: 0,
        })
    }

    /// An idle connection has nothing to read, unless the broker has closed it.
    pub fn is_usable(&mut self) -> bool {
        self.unanswered.is_empty()
            && self.expires.is_none_or(|expires| Instant::now() < expires)
            && tokio::task::unconstrained(self.stream.read_u8()).now_or_never().is_none()
    }

    pub fn version_of<R: Request>(&self) -> Attempt<i16> {
        Ok(self.versions.require::<R>(&self.address)?)
    }

    pub async fn call<R: Request>(&mut self, request: &R, version: i16) -> Attempt<R::Response> {
        let frame = self.encode(request, version)?;
        let body = self.exchange::<R>(&frame, version).await?;
        self.decode::<R>(body, version)
    }

    /// The frame for the next request.
    pub fn encode<R: Request>(&mut self, request: &R, version: i16) -> Attempt<Bytes> {
        self.correlation_id = self.correlation_id.wrapping_add(1);
        let header = RequestHeader::default()
            .with_request_api_key(R::KEY as i16)
            .with_request_api_version(version)
            .with_correlation_id(self.correlation_id)
            .with_client_id(Some(self.client_id.clone()));
        let mut frame = BytesMut::zeroed(LENGTH_BYTES);
        let encoded =
            header.encode(&mut frame, R::header_version(version)).and_then(|()| request.encode(&mut frame, version));
        if let Err(cause) = encoded {
            bail!(InternalError, "Cannot encode {} version {version}: {cause}.", R::name());
        }
        let length = (frame.len() - LENGTH_BYTES) as u32;
        frame[..LENGTH_BYTES].copy_from_slice(&length.to_be_bytes());
        self.unanswered.push_back(self.correlation_id);
        Ok(frame.freeze())
    }

    /// Sends a frame from [`Self::encode`], and returns the reply past its header.
    pub async fn exchange<R: Request>(&mut self, frame: &[u8], version: i16) -> Attempt<Bytes> {
        let length = self.send_and_await_reply(frame).await?;
        self.read_reply::<R>(length, version).await
    }

    /// The first half of [`Self::exchange`]. Returns the length that the reply announces.
    pub async fn send_and_await_reply(&mut self, frame: &[u8]) -> Attempt<usize> {
        self.stream.write_all(frame).await.map_err(|cause| self.lost(&cause))?;
        self.stream.flush().await.map_err(|cause| self.lost(&cause))?;
        self.await_reply().await
    }

    /// Returns the length that the next reply announces.
    pub async fn await_reply(&mut self) -> Attempt<usize> {
        let mut prefix = [0; LENGTH_BYTES];
        self.stream.read_exact(&mut prefix).await.map_err(|cause| self.lost(&cause))?;
        let length = u32::from_be_bytes(prefix) as usize;
        if length > self.reply_limit {
            return Err(self.oversized(prefix, length));
        }
        Ok(length)
    }

    pub async fn read_reply<R: Request>(&mut self, length: usize, version: i16) -> Attempt<Bytes> {
        let mut reply = self.read_frame(length).await?;
        self.heard = Moment::now();
        match ResponseHeader::decode(&mut reply, R::Response::header_version(version)) {
            Ok(header) if Some(header.correlation_id) == self.unanswered.pop_front() => Ok(reply),
            _ => Err(self.garbled("a reply to some other request")),
        }
    }

    pub fn decode<R: Request>(&self, body: Bytes, version: i16) -> Attempt<R::Response> {
        counts::decode::<R>(body, version).ok_or_else(|| self.garbled(&format!("a damaged {} reply", R::name())))
    }

    /// The length is only a claim: memory is taken as the bytes arrive.
    async fn read_frame(&mut self, length: usize) -> Attempt<Bytes> {
        let mut frame = BytesMut::new();
        while frame.len() < length {
            let missing = length - frame.len();
            frame.reserve(missing.min(READ_STEP_BYTES));
            match self.stream.read_buf(&mut (&mut frame).limit(missing)).await {
                Ok(0) => return Err(self.lost(&std::io::ErrorKind::UnexpectedEof.into())),
                Ok(_) => {}
                Err(cause) => return Err(self.lost(&cause)),
            }
        }
        Ok(frame.freeze())
    }

    /// During the handshake, a huge length is most likely the first bytes of another protocol.
    fn oversized(&self, prefix: [u8; LENGTH_BYTES], length: usize) -> Setback {
        let address = &self.address;
        if self.reply_limit == limits::REPLY_BYTES {
            return Setback::Failed(error!(
                LimitExceeded,
                "{address} announced a reply of {length} bytes, more than the limit of {}.",
                limits::REPLY_BYTES
            ));
        }
        match prefix {
            // A TLS record: an alert or a handshake, and then the major version.
            [0x15 | 0x16, 0x03, ..] => {
                error!(ConnectionFailed, "{address} speaks TLS. Pass tls: true, or use a plain listener.").into()
            }
            [b'H', b'T', b'T', b'P'] => self.garbled("HTTP, like a web server"),
            _ => self.garbled(&format!("an impossible length of {length}")),
        }
    }

    fn garbled(&self, what: &str) -> Setback {
        Setback::Retry(error!(
            ConnectionFailed,
            "{} answered with {what}, so it seems not to be a Kafka broker. Check the port.", self.address
        ))
    }

    fn lost(&self, cause: &std::io::Error) -> Setback {
        // Under TLS 1.3 a broker rejects a client certificate only after the handshake, so the first request meets it.
        if self.correlation_id == 1
            && let Some(rejection) = tls::explain_failure(cause, &self.address, "tls")
        {
            return rejection.into();
        }
        Setback::Retry(error!(ConnectionFailed, "{} closed the connection.", self.address).fault(Fault::Hangup))
    }
}
