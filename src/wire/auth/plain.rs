//! PLAIN (RFC 4616): one message, with the password in the clear.

use super::{Exchange, Step};
use crate::model::Result;
use crate::model::security::Login;

pub struct Plain<'a>(pub &'a Login);

impl Exchange for Plain<'_> {
    fn first_message(&self) -> Vec<u8> {
        let Login { username, password } = self.0;
        format!("\0{username}\0{password}").into_bytes()
    }

    fn respond(&mut self, _: &[u8]) -> Result<Step> {
        Ok(Step::LoggedIn)
    }

    fn secret(&self) -> &str {
        &self.0.password
    }
}
