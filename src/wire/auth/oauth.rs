//! OAUTHBEARER (RFC 7628): one message, with a token.

use super::tokens::{Lease, Token};
use super::{Exchange, Step};
use crate::bail;
use crate::model::Result;
use crate::model::security::{is_extension_name, is_token_text};

/// Ends each field of a message.
const SEPARATOR: char = '\x01';

pub struct OAuthBearer {
    lease: Lease,
    message: String,
}

impl OAuthBearer {
    pub fn new(lease: Lease) -> Result<Self> {
        let message = message_with(&lease.token).inspect_err(|_| lease.discard())?;
        Ok(Self { lease, message })
    }
}

/// Text that could pass for another field is refused.
fn message_with(Token { token, extensions, .. }: &Token) -> Result<String> {
    let has_valid_extensions = extensions.iter().all(|(name, value)| is_extension_name(name) && is_token_text(value));
    if !is_token_text(token) || !has_valid_extensions {
        bail!(
            AuthenticationFailed,
            "The token is empty or holds a control character, or it has an extension whose name is not all letters."
        );
    }
    let mut message = format!("n,,{SEPARATOR}auth=Bearer {token}{SEPARATOR}");
    for (name, value) in extensions {
        message += &format!("{name}={value}{SEPARATOR}");
    }
    message.push(SEPARATOR);
    Ok(message)
}

impl Exchange for OAuthBearer {
    fn first_message(&self) -> Vec<u8> {
        self.message.clone().into_bytes()
    }

    /// An empty reply accepts the token, and any other says what is wrong with it.
    fn respond(&mut self, reply: &[u8]) -> Result<Step> {
        if reply.is_empty() {
            return Ok(Step::LoggedIn);
        }
        let reason = String::from_utf8_lossy(reply).into_owned();
        Ok(Step::Refused { reason, acknowledgement: vec![SEPARATOR as u8] })
    }

    fn secret(&self) -> &str {
        &self.lease.token.token
    }

    fn discard_credentials(&self) -> bool {
        self.lease.discard();
        self.lease.is_reused
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(token: &str, name: &str, value: &str) -> Result<String> {
        message_with(&Token { token: token.into(), extensions: [(name.into(), value.into())].into(), reuse_ms: 0 })
    }

    #[test]
    fn extensions_follow_the_token() {
        assert_eq!(message("t", "pool", "p").unwrap(), "n,,\x01auth=Bearer t\x01pool=p\x01\x01");
    }

    #[test]
    fn text_that_could_pass_for_another_field_is_refused() {
        assert!(message("t\x01", "pool", "p").is_err());
        assert!(message("t", "auth", "p").is_err());
        assert!(message("t", "pool", "p\x01").is_err());
    }
}
