//! The client side of SCRAM (RFC 5802) as Kafka speaks it: no channel binding, and no SASLprep on the password.

use super::{Exchange, Step};
use crate::model::Result;
use crate::model::security::Login;
use crate::{bail, error};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::{digest, hmac, pbkdf2};
use std::num::NonZeroU32;

/// Kafka allows 4,096 to 16,384. The ceiling keeps a server from tying up a core.
const ITERATIONS: std::ops::RangeInclusive<u32> = 4096..=100_000;

#[derive(Clone, Copy)]
pub struct Hash {
    pbkdf2: pbkdf2::Algorithm,
    hmac: hmac::Algorithm,
}

pub static SHA_256: Hash = Hash { pbkdf2: pbkdf2::PBKDF2_HMAC_SHA256, hmac: hmac::HMAC_SHA256 };
pub static SHA_512: Hash = Hash { pbkdf2: pbkdf2::PBKDF2_HMAC_SHA512, hmac: hmac::HMAC_SHA512 };

pub struct Scram<'a> {
    hash: Hash,
    password: &'a str,
    nonce: String,
    /// The first message without its header, which both proofs cover.
    greeting: String,
    /// Known once the challenge is answered.
    server_proof: Option<ServerProof>,
}

/// The server's first message.
struct Challenge<'a> {
    text: &'a str,
    /// Our nonce, extended by the server's.
    nonce: &'a str,
    salt: Vec<u8>,
    iterations: NonZeroU32,
}

/// What the server has to sign, and with which key, to prove that it knows the password too.
struct ServerProof {
    key: hmac::Key,
    transcript: String,
}

impl Exchange for Scram<'_> {
    fn first_message(&self) -> Vec<u8> {
        format!("n,,{}", self.greeting).into_bytes()
    }

    fn respond(&mut self, reply: &[u8]) -> Result<Step> {
        let reply = String::from_utf8_lossy(reply);
        if let Some(proof) = &self.server_proof {
            proof.verify(&reply)?;
            return Ok(Step::LoggedIn);
        }
        let challenge = Challenge::parse(&reply, &self.nonce)?;
        Ok(Step::Send(self.answer(&challenge).into_bytes()))
    }

    fn secret(&self) -> &str {
        self.password
    }
}

impl<'a> Scram<'a> {
    pub fn new(hash: Hash, login: &'a Login, nonce: &str) -> Self {
        let username = login.username.replace('=', "=3D").replace(',', "=2C");
        let greeting = format!("n={username},r={nonce}");
        Self { hash, password: &login.password, nonce: nonce.to_owned(), greeting, server_proof: None }
    }

    /// Our last message, which proves that we know the password. Notes the proof to expect in return.
    fn answer(&mut self, challenge: &Challenge) -> String {
        let hash = self.hash;
        // `biws` is the first message's header, `n,,`, in Base64.
        let answer = format!("c=biws,r={}", challenge.nonce);
        let transcript = format!("{},{},{answer}", self.greeting, challenge.text);

        let salted_password = hash.stretch(self.password, challenge);
        let client_key = hash.sign(&salted_password, "Client Key");
        let stored_key = digest::digest(hash.hmac.digest_algorithm(), client_key.as_ref());
        let signature = hash.sign(stored_key.as_ref(), &transcript);
        let proof: Vec<u8> = client_key.as_ref().iter().zip(signature.as_ref()).map(|(a, b)| a ^ b).collect();

        let server_key = hash.sign(&salted_password, "Server Key");
        self.server_proof = Some(ServerProof { key: hmac::Key::new(hash.hmac, server_key.as_ref()), transcript });
        format!("{answer},p={}", STANDARD.encode(proof))
    }
}

impl Hash {
    fn stretch(self, password: &str, challenge: &Challenge) -> Vec<u8> {
        let mut salted = vec![0; self.hmac.digest_algorithm().output_len()];
        pbkdf2::derive(self.pbkdf2, challenge.iterations, &challenge.salt, password.as_bytes(), &mut salted);
        salted
    }

    fn sign(self, key: &[u8], text: &str) -> hmac::Tag {
        hmac::sign(&hmac::Key::new(self.hmac, key), text.as_bytes())
    }
}

impl<'a> Challenge<'a> {
    fn parse(text: &'a str, our_nonce: &str) -> Result<Self> {
        let nonce = attribute(text, "r=").filter(|nonce| nonce.starts_with(our_nonce));
        let salt = attribute(text, "s=").and_then(|salt| STANDARD.decode(salt).ok());
        let iterations = attribute(text, "i=").and_then(|count| count.parse::<NonZeroU32>().ok());
        let (Some(nonce), Some(salt), Some(iterations)) = (nonce, salt, iterations) else {
            bail!(AuthenticationFailed, "The broker's SCRAM challenge is malformed, or answers another login.");
        };
        if !ITERATIONS.contains(&iterations.get()) {
            bail!(AuthenticationFailed, "The broker asks for {iterations} SCRAM iterations, outside {ITERATIONS:?}.");
        }
        Ok(Self { text, nonce, salt, iterations })
    }
}

impl ServerProof {
    fn verify(&self, last_message: &str) -> Result<()> {
        let signature = attribute(last_message, "v=").and_then(|signature| STANDARD.decode(signature).ok());
        hmac::verify(&self.key, self.transcript.as_bytes(), &signature.unwrap_or_default())
            .map_err(|_| error!(AuthenticationFailed, "The broker could not prove that it knows the SCRAM password."))
    }
}

fn attribute<'a>(message: &'a str, prefix: &str) -> Option<&'a str> {
    message.split(',').find_map(|part| part.strip_prefix(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn login() -> Login {
        Login { username: "user".into(), password: "pencil".into() }
    }

    #[test]
    fn matches_the_exchange_in_rfc_7677() {
        let login = login();
        let mut client = Scram::new(SHA_256, &login, "rOprNGfwEbeRWgbNEkqO");
        let challenge = "r=rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0,s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096";
        let Ok(Step::Send(answer)) = client.respond(challenge.as_bytes()) else { panic!("no answer") };
        assert!(answer.ends_with(b",p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ="));
        assert_eq!(client.respond(b"v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=").unwrap(), Step::LoggedIn);
        assert!(client.respond(b"v=7rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=").is_err());
        assert!(client.respond(b"").is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn refuses_a_weak_costly_or_foreign_challenge(count in prop_oneof![0..4096_u32, 100_001_u32..], nonce in "[a-z]{0,8}") {
            let login = login();
            let mut client = Scram::new(SHA_512, &login, "0");
            let (costly, foreign) = (format!("r=0x,s=AA==,i={count}"), format!("r={nonce},s=AA==,i=4096"));
            prop_assert!(client.respond(costly.as_bytes()).is_err());
            prop_assert!(client.respond(foreign.as_bytes()).is_err());
        }
    }
}
