//! Connections to brokers: framing, versions, TLS and SASL. The ZooKeeper route shares the last two.

mod api;
pub mod auth;
mod back_off;
pub mod batcher;
mod connection;
mod counts;
pub mod dial;
mod dialer;
mod doubts;
mod flight;
mod handshake;
mod idle;
mod login;
pub mod pace;
mod pool;
pub mod tls;
mod versions;

pub use api::{Request, text};
pub use auth::{Token, TokenSource};
pub use counts::decode_embedded;
pub use dialer::Dialer;
pub use doubts::Moment;
pub use flight::Reply;
pub use pool::{Access, ConnectionPool};
pub use versions::Versions;
