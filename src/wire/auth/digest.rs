//! DIGEST-MD5 (RFC 2831), which is ZooKeeper's SASL login with a password. It only authenticates, and seals nothing.

use super::{Exchange, Step};
use crate::bail;
use crate::model::Result;
use crate::model::security::Login;
use md5::{Digest, Md5};

/// ZooKeeper has a fixed word in place of its host's name.
pub const ZOOKEEPER_URI: &str = "zookeeper/zk-sasl-md5";
/// A nonce is used once, so its count is always this.
const NONCE_COUNT: &str = "00000001";

pub struct DigestMd5<'a> {
    login: &'a Login,
    uri: &'a str,
    client_nonce: String,
    /// What the server has to send to prove that it knows the password too. Known once the challenge is answered.
    server_proof: Option<String>,
}

impl<'a> DigestMd5<'a> {
    pub fn new(login: &'a Login, uri: &'a str, client_nonce: &str) -> Self {
        Self { login, uri, client_nonce: client_nonce.to_owned(), server_proof: None }
    }

    /// Our last message, which proves that we know the password. Notes the proof to expect in return.
    fn answer(&mut self, realm: &str, nonce: &str) -> String {
        let Self { login, uri, client_nonce, .. } = &*self;
        let identity = [login.username.as_str(), realm, login.password.as_str()].map(bytes_to_hash).join(&b':');
        let session_key = hex_hash([&Md5::digest(identity), format!(":{nonce}:{client_nonce}").as_bytes()].concat());
        let proof_for = |method: &str| {
            let request = hex_hash(format!("{method}:{uri}"));
            hex_hash(format!("{session_key}:{nonce}:{NONCE_COUNT}:{client_nonce}:auth:{request}"))
        };
        let (client_proof, server_proof) = (proof_for("AUTHENTICATE"), proof_for(""));
        let username = login.username.replace('\\', "\\\\").replace('"', "\\\"");
        let answer = format!(
            "charset=utf-8,username=\"{username}\",realm=\"{realm}\",nonce=\"{nonce}\",nc={NONCE_COUNT},\
             cnonce=\"{client_nonce}\",digest-uri=\"{uri}\",response={client_proof},qop=auth"
        );
        self.server_proof = Some(server_proof);
        answer
    }
}

impl Exchange for DigestMd5<'_> {
    /// The server speaks first, so an empty message asks it to.
    fn first_message(&self) -> Vec<u8> {
        Vec::new()
    }

    fn respond(&mut self, reply: &[u8]) -> Result<Step> {
        let reply = String::from_utf8_lossy(reply);
        if let Some(proof) = &self.server_proof {
            if directive(&reply, "rspauth") != Some(proof) {
                bail!(AuthenticationFailed, "The server did not prove that it knows the password. Check the password.");
            }
            return Ok(Step::LoggedIn);
        }
        let Some(nonce) = directive(&reply, "nonce") else {
            bail!(AuthenticationFailed, "The server's answer is not a DIGEST-MD5 challenge.");
        };
        Ok(Step::Send(self.answer(directive(&reply, "realm").unwrap_or_default(), nonce).into_bytes()))
    }

    fn secret(&self) -> &str {
        &self.login.password
    }
}

pub fn is_challenge(reply: &[u8]) -> bool {
    directive(&String::from_utf8_lossy(reply), "algorithm") == Some("md5-sess")
}

/// From `name="value",name=value`. None of the values that we read can hold a comma or a quote.
fn directive<'a>(message: &'a str, name: &str) -> Option<&'a str> {
    let mut directives = message.split(',').filter_map(|directive| directive.split_once('='));
    directives.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim().trim_matches('"'))
}

/// The RFC hashes a text as Latin-1 if it fits, although the message is UTF-8.
fn bytes_to_hash(text: &str) -> Vec<u8> {
    let latin1: Option<Vec<u8>> = text.chars().map(|character| u8::try_from(character).ok()).collect();
    latin1.unwrap_or_else(|| text.as_bytes().to_vec())
}

fn hex_hash(bytes: impl AsRef<[u8]>) -> String {
    format!("{:032x}", u128::from_be_bytes(Md5::digest(bytes).into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    // The example in section 4 of the RFC.
    const CHALLENGE: &[u8] =
        br#"realm="elwood.innosoft.com",nonce="OA6MG9tEQGm2hh",qop="auth",algorithm=md5-sess,charset=utf-8"#;

    fn after_challenge(login: &Login) -> (DigestMd5<'_>, String) {
        let mut client = DigestMd5::new(login, "imap/elwood.innosoft.com", "OA6MHXh6VqTrRk");
        let Step::Send(answer) = client.respond(CHALLENGE).unwrap() else { panic!("no answer") };
        (client, String::from_utf8(answer).unwrap())
    }

    #[test]
    fn gives_and_expects_the_proofs_of_the_rfc() {
        let login = Login { username: "chris".into(), password: "secret".into() };
        let (mut client, answer) = after_challenge(&login);
        assert_eq!(directive(&answer, "response"), Some("d388dad90d4bbd760a152321f2143af7"));
        assert!(client.respond(b"").is_err());
        assert!(client.respond(b"rspauth=d388dad90d4bbd760a152321f2143af7").is_err());
        assert_eq!(client.respond(b"rspauth=ea40f60335c427b5527b84dbabcdfffd").unwrap(), Step::LoggedIn);
    }
}
