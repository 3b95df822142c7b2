//! One socket to one broker, with one request on it at a time.

use super::api::Request;
use super::{Dialer, dial, tls};
use crate::model::address::Address;
use crate::model::error::Fault;
use crate::model::{Attempt, Setback, limits};
use crate::{bail, error};
use bytes::{BufMut, Bytes, BytesMut};
use futures::FutureExt;
use kafka_protocol::messages::{RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, StrBytes};
use std::collections::HashMap;
use std::sync::Arc;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::Instant;

pub(super) trait Stream: AsyncRead + AsyncWrite + Unpin + Send + Sync {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send + Sync> Stream for T {}

/// Replies before the login are small. The low limit exposes a server that is no broker by its first four bytes.
const HANDSHAKE_REPLY_BYTES: usize = 64 << 10;

/// The lowest and highest version that a broker takes, by API key.
#[derive(Debug, Default)]
pub struct Versions(pub(super) HashMap<i16, (i16, i16)>);

impl Versions {
    /// The highest version that both sides know.
    pub fn of<R: Request>(&self) -> Option<i16> {
        let (least, most) = *self.0.get(&(R::KEY as i16))?;
        Some(most.min(R::VERSIONS.max)).filter(|version| *version >= least.max(R::VERSIONS.min))
    }

    /// Only a broker in ZooKeeper mode takes orders through LeaderAndIsr.
    pub fn in_zookeeper_mode(&self) -> bool {
        const LEADER_AND_ISR: i16 = 4;
        self.0.contains_key(&LEADER_AND_ISR)
    }
}

pub(super) struct Connection {
    stream: Box<dyn Stream>,
    pub address: Address,
    client_id: StrBytes,
    correlation_id: i32,
    pub reply_limit: usize,
    pub versions: Arc<Versions>,
    /// When the login is about to run out.
    pub expires: Option<Instant>,
}

impl Connection {
    pub async fn open(dialer: &Dialer, address: &Address) -> Attempt<Self> {
        let socket = dial::connect(address).await?;
        let stream: Box<dyn Stream> = match &dialer.tls {
            Some(tls) => Box::new(tls.connect(socket, address).await?),
            None => Box::new(socket),
        };
        Ok(Self {
            stream,
            address: address.clone(),
            client_id: dialer.client_id.clone(),
            correlation_id: 0,
            reply_limit: HANDSHAKE_REPLY_BYTES,
            versions: Arc::default(),
            expires: None,
        })
    }

    /// An idle connection has nothing to read, unless the broker has closed it.
    pub fn is_usable(&mut self) -> bool {
        self.expires.is_none_or(|expires| Instant::now() < expires)
            && tokio::task::unconstrained(self.stream.read_u8()).now_or_never().is_none()
    }

    pub fn version_of<R: Request>(&self) -> Attempt<i16> {
        self.versions.of::<R>().ok_or_else(|| {
            error!(Unsupported, "The broker at {} is too old for {}.", self.address, api_name::<R>()).into()
        })
    }

    pub async fn call<R: Request>(&mut self, request: &R, version: i16) -> Attempt<R::Response> {
        let frame = self.encode(request, version)?;
        let body = self.exchange::<R>(&frame, version).await?;
        self.decode::<R>(body, version)
    }

    pub fn encode<R: Request>(&mut self, request: &R, version: i16) -> Attempt<Bytes> {
        self.correlation_id = self.correlation_id.wrapping_add(1);
        let header = RequestHeader::default()
            .with_request_api_key(R::KEY as i16)
            .with_request_api_version(version)
            .with_correlation_id(self.correlation_id)
            .with_client_id(Some(self.client_id.clone()));
        let mut frame = BytesMut::zeroed(4);
        if let Err(cause) =
            header.encode(&mut frame, R::header_version(version)).and_then(|()| request.encode(&mut frame, version))
        {
            bail!(InternalError, "Cannot encode {} version {version}: {cause}.", api_name::<R>());
        }
        let length = (frame.len() - 4) as u32;
        frame[..4].copy_from_slice(&length.to_be_bytes());
        Ok(frame.freeze())
    }

    /// Sends a frame from [`Self::encode`], and returns the reply past its header.
    pub async fn exchange<R: Request>(&mut self, frame: &[u8], version: i16) -> Attempt<Bytes> {
        self.stream.write_all(frame).await.map_err(|cause| self.lost(&cause))?;
        self.stream.flush().await.map_err(|cause| self.lost(&cause))?;
        let mut reply = self.read_frame().await?;
        match ResponseHeader::decode(&mut reply, R::Response::header_version(version)) {
            Ok(header) if header.correlation_id == self.correlation_id => Ok(reply),
            _ => Err(self.garbled("a reply to some other request")),
        }
    }

    pub fn decode<R: Request>(&self, mut body: Bytes, version: i16) -> Attempt<R::Response> {
        // A count can be large enough to make reserving room for it panic.
        let decoded =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| R::Response::decode(&mut body, version)));
        decoded
            .ok()
            .and_then(|reply| reply.ok())
            .ok_or_else(|| self.garbled(&format!("a damaged {} reply", api_name::<R>())))
    }

    /// The length is only a claim: memory is taken as the bytes arrive.
    async fn read_frame(&mut self) -> Attempt<Bytes> {
        let mut prefix = [0; 4];
        self.stream.read_exact(&mut prefix).await.map_err(|cause| self.lost(&cause))?;
        let length = u32::from_be_bytes(prefix) as usize;
        if length > self.reply_limit {
            return Err(self.oversized(prefix, length));
        }
        let mut frame = BytesMut::new();
        while frame.len() < length {
            let missing = length - frame.len();
            frame.reserve(missing.min(1 << 20));
            match self.stream.read_buf(&mut (&mut frame).limit(missing)).await {
                Ok(0) => return Err(self.lost(&std::io::ErrorKind::UnexpectedEof.into())),
                Ok(_) => {}
                Err(cause) => return Err(self.lost(&cause)),
            }
        }
        Ok(frame.freeze())
    }

    fn oversized(&self, prefix: [u8; 4], length: usize) -> Setback {
        let address = &self.address;
        match prefix {
            _ if self.reply_limit == limits::REPLY_BYTES => error!(
                LimitExceeded,
                "{address} announced a reply of {length} bytes, more than the limit of {}.",
                limits::REPLY_BYTES
            )
            .into(),
            [0x15 | 0x16, 0x03, ..] => {
                error!(ConnectionFailed, "{address} speaks TLS. Pass tls: true, or use a plain listener.").into()
            }
            [b'H', b'T', b'T', b'P'] => self.garbled("HTTP, like a web server"),
            _ => self.garbled(&format!("an impossible length of {length} bytes")),
        }
    }

    fn garbled(&self, what: &str) -> Setback {
        Setback::Retry(error!(
            ConnectionFailed,
            "{} answered with {what}, so it seems not to be a Kafka broker. Check the port.", self.address
        ))
    }

    fn lost(&self, cause: &std::io::Error) -> Setback {
        // Under TLS 1.3 a broker rejects a client certificate only after the handshake.
        let rejection = tls::refusal(cause, &self.address).filter(|_| self.correlation_id == 1);
        rejection.map(Setback::Failed).unwrap_or_else(|| {
            Setback::Retry(error!(ConnectionFailed, "{} closed the connection.", self.address).fault(Fault::Hangup))
        })
    }
}

pub(super) fn is_hangup(setback: &Setback) -> bool {
    setback.error().is_some_and(|error| error.fault == Some(Fault::Hangup))
}

fn api_name<R: Request>() -> String {
    format!("{:?}", R::KEY)
}
