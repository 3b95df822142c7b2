//! What goes out and comes back in one round trip: a request, or two in a row.

use super::api::Request;
use super::connection::Connection;
use crate::model::Attempt;
use bytes::Bytes;

pub(super) trait Flight {
    /// The request whose reply comes first, and by which the flight is timed.
    type First: Request;
    type Answer;

    /// `UNSUPPORTED` if the broker takes none of our versions.
    fn encode(&self, connection: &mut Connection) -> Attempt<Bytes>;

    /// `length` is what the first reply has announced.
    async fn read(&self, connection: &mut Connection, length: usize) -> Attempt<Self::Answer>;

    /// How long a quota wants us to pause.
    fn throttle_ms(answer: &Self::Answer) -> i32;
}

pub struct Reply<R: Request> {
    pub body: R::Response,
    /// The version in which the request was sent.
    pub version: i16,
}

pub(super) enum One<'a, R> {
    /// The same in every version.
    Fixed(&'a R),
    /// Made for the version that the connection has agreed on.
    Versioned(&'a (dyn Fn(i16) -> R + Sync)),
}

/// A broker begins the second only once it has answered the first.
pub(super) struct Two<'a, R, S>(pub One<'a, R>, pub One<'a, S>);

impl<R: Request> Flight for One<'_, R> {
    type First = R;
    type Answer = Reply<R>;

    fn encode(&self, connection: &mut Connection) -> Attempt<Bytes> {
        let version = connection.version_of::<R>()?;
        match self {
            Self::Fixed(request) => connection.encode(*request, version),
            Self::Versioned(build) => connection.encode(&build(version), version),
        }
    }

    async fn read(&self, connection: &mut Connection, length: usize) -> Attempt<Reply<R>> {
        let version = connection.version_of::<R>()?;
        let bytes = connection.read_reply::<R>(length, version).await?;
        Ok(Reply { body: connection.decode::<R>(bytes, version)?, version })
    }

    fn throttle_ms(reply: &Reply<R>) -> i32 {
        R::throttle_ms(&reply.body)
    }
}

impl<R: Request, S: Request> Flight for Two<'_, R, S> {
    type First = R;
    type Answer = (Reply<R>, Reply<S>);

    fn encode(&self, connection: &mut Connection) -> Attempt<Bytes> {
        Ok([self.0.encode(connection)?, self.1.encode(connection)?].concat().into())
    }

    async fn read(&self, connection: &mut Connection, length: usize) -> Attempt<Self::Answer> {
        let first = self.0.read(connection, length).await?;
        let length = connection.await_reply().await?;
        Ok((first, self.1.read(connection, length).await?))
    }

    /// The broker has held the second request for the pause that it asked for with the first.
    fn throttle_ms((_, second): &Self::Answer) -> i32 {
        One::throttle_ms(second)
    }
}
