//! The client side of SCRAM (RFC 5802) as Kafka speaks it: no channel binding, and no SASLprep on the password.

use crate::model::Result;
use crate::model::options::Login;
use crate::{bail, error};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::{digest, hmac, pbkdf2};
use std::num::NonZeroU32;

/// Kafka allows 4,096 to 16,384. The ceiling keeps a server from tying up a core.
const ITERATIONS: std::ops::RangeInclusive<u32> = 4096..=100_000;

#[derive(Clone, Copy)]
pub struct Hash(pbkdf2::Algorithm, hmac::Algorithm);

pub static SHA_256: Hash = Hash(pbkdf2::PBKDF2_HMAC_SHA256, hmac::HMAC_SHA256);
pub static SHA_512: Hash = Hash(pbkdf2::PBKDF2_HMAC_SHA512, hmac::HMAC_SHA512);

pub struct Scram<'a> {
    hash: Hash,
    password: &'a str,
    nonce: String,
    greeting: String,
}

/// What proves that the server knows the password too.
pub struct ServerProof {
    key: hmac::Key,
    transcript: String,
}

impl<'a> Scram<'a> {
    pub fn new(hash: Hash, login: &'a Login, nonce: &str) -> Self {
        let username = login.username.replace('=', "=3D").replace(',', "=2C");
        Self { hash, password: &login.password, nonce: nonce.to_owned(), greeting: format!("n={username},r={nonce}") }
    }

    pub fn first_message(&self) -> String {
        format!("n,,{}", self.greeting)
    }

    pub fn answer(&self, challenge: &[u8]) -> Result<(String, ServerProof)> {
        let challenge = String::from_utf8_lossy(challenge);
        let nonce = attribute(&challenge, "r=").filter(|nonce| nonce.starts_with(&self.nonce));
        let salt = attribute(&challenge, "s=").and_then(|salt| STANDARD.decode(salt).ok());
        let iterations = attribute(&challenge, "i=").and_then(|count| count.parse::<NonZeroU32>().ok());
        let (Some(nonce), Some(salt), Some(iterations)) = (nonce, salt, iterations) else {
            bail!(AuthenticationFailed, "The broker's SCRAM challenge is malformed, or answers another login.");
        };
        if !ITERATIONS.contains(&iterations.get()) {
            bail!(AuthenticationFailed, "The broker asks for {iterations} SCRAM iterations, outside {ITERATIONS:?}.");
        }

        let Hash(stretch, mac) = self.hash;
        let sign = |key: &[u8], data: &str| hmac::sign(&hmac::Key::new(mac, key), data.as_bytes());
        let mut salted = vec![0; mac.digest_algorithm().output_len()];
        pbkdf2::derive(stretch, iterations, &salt, self.password.as_bytes(), &mut salted);
        let client_key = sign(&salted, "Client Key");
        let reply = format!("c=biws,r={nonce}");
        let transcript = format!("{},{challenge},{reply}", self.greeting);
        let signature = sign(digest::digest(mac.digest_algorithm(), client_key.as_ref()).as_ref(), &transcript);
        let proof: Vec<u8> = client_key.as_ref().iter().zip(signature.as_ref()).map(|(a, b)| a ^ b).collect();
        let key = hmac::Key::new(mac, sign(&salted, "Server Key").as_ref());
        Ok((format!("{reply},p={}", STANDARD.encode(proof)), ServerProof { key, transcript }))
    }
}

impl ServerProof {
    pub fn verify(&self, last_message: &[u8]) -> Result<()> {
        let signature = attribute(&String::from_utf8_lossy(last_message), "v=").and_then(|v| STANDARD.decode(v).ok());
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
        let client = Scram::new(SHA_256, &login, "rOprNGfwEbeRWgbNEkqO");
        let challenge = "r=rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0,s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096";
        let (answer, proof) = client.answer(challenge.as_bytes()).unwrap();
        assert!(answer.ends_with(",p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ="));
        assert!(proof.verify(b"v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=").is_ok());
        assert!(proof.verify(b"v=7rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=").is_err());
        assert!(proof.verify(b"").is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn refuses_a_weak_costly_or_foreign_challenge(count in prop_oneof![0..4096_u32, 100_001_u32..], nonce in "[a-z]{0,8}") {
            let login = login();
            let client = Scram::new(SHA_512, &login, "0");
            let (costly, foreign) = (format!("r=0x,s=AA==,i={count}"), format!("r={nonce},s=AA==,i=4096"));
            prop_assert!(client.answer(costly.as_bytes()).is_err() && client.answer(foreign.as_bytes()).is_err());
        }
    }
}
