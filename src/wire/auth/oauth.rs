//! OAUTHBEARER (RFC 7628): one message, with a token that the user's callback provides.

use super::{Exchange, Step};
use crate::bail;
use crate::model::Result;
use futures::future::BoxFuture;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Ends each field of a message.
const SEPARATOR: char = '\x01';

#[derive(serde::Deserialize)]
pub struct Token {
    pub token: String,
    #[serde(default)]
    pub extensions: BTreeMap<String, String>,
}

/// Asks the user's callback for an OAUTHBEARER token.
pub type TokenSource = Arc<dyn Fn() -> BoxFuture<'static, Result<Token>> + Send + Sync>;

pub struct OAuthBearer(Token);

impl OAuthBearer {
    /// The message has no way to escape its separator, so text that could pass for another field is refused.
    pub fn new(token: Token) -> Result<Self> {
        let has_valid_extensions = token.extensions.iter().all(|(name, value)| is_name(name) && is_value(value));
        if !is_value(&token.token) || !has_valid_extensions {
            bail!(
                AuthenticationFailed,
                "The token callback gave an empty token, a control character, or an extension whose name is not all letters."
            );
        }
        Ok(Self(token))
    }
}

/// `auth` is the name of the token's own field.
fn is_name(text: &str) -> bool {
    !text.is_empty() && text != "auth" && text.bytes().all(|byte| byte.is_ascii_alphabetic())
}

fn is_value(text: &str) -> bool {
    !text.is_empty() && !text.contains(char::is_control)
}

impl Exchange for OAuthBearer {
    fn first_message(&self) -> Vec<u8> {
        let Token { token, extensions } = &self.0;
        let mut message = format!("n,,{SEPARATOR}auth=Bearer {token}{SEPARATOR}");
        for (name, value) in extensions {
            message += &format!("{name}={value}{SEPARATOR}");
        }
        message.push(SEPARATOR);
        message.into_bytes()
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
        &self.0.token
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bearer(token: &str, name: &str, value: &str) -> Result<OAuthBearer> {
        OAuthBearer::new(Token { token: token.into(), extensions: [(name.into(), value.into())].into() })
    }

    #[test]
    fn extensions_follow_the_token() {
        assert_eq!(bearer("t", "pool", "p").unwrap().first_message(), b"n,,\x01auth=Bearer t\x01pool=p\x01\x01");
    }

    #[test]
    fn text_that_could_pass_for_another_field_is_refused() {
        assert!(bearer("t\x01", "pool", "p").is_err());
        assert!(bearer("t", "auth", "p").is_err());
        assert!(bearer("t", "pool", "p\x01").is_err());
    }
}
