//! The addon's calls, from their names and JSON arguments to their JSON results.

mod admin;
pub mod reply;
mod request;
mod respond;

pub use admin::Admin;
pub use request::option_names;
