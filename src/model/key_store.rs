//! The contents of a PKCS#12 file, which Node can use and cannot hand out.

use super::Result;
use crate::error;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use p12_keystore::Pkcs12Archive;
use p12_keystore::error::Error as Failure;
use serde::Serialize;

/// Each is DER, in Base64. The keys are PKCS#8.
#[derive(Serialize)]
pub struct KeyStore {
    keys: Vec<String>,
    certificates: Vec<String>,
}

/// The error's message is a clause, for the facade to put after the name of the file.
pub fn read_pkcs12(bytes: &[u8], password: &str) -> Result<KeyStore> {
    let archive = Pkcs12Archive::from_pkcs12(bytes, password).map_err(|failure| match failure {
        Failure::MacError(_) => error!(InvalidFile, "its password is wrong or missing"),
        Failure::UnpadError | Failure::Pkcs5Error(_) => {
            error!(InvalidFile, "its password is wrong, or its key has another password than the store")
        }
        other => {
            error!(InvalidFile, "it is not a JKS, PKCS12 or PEM file that we can read ({other})")
        }
    })?;
    Ok(KeyStore {
        keys: archive.keys.iter().map(|bag| STANDARD.encode(bag.key.as_der())).collect(),
        certificates: archive.certs.iter().map(|bag| STANDARD.encode(bag.cert.as_der())).collect(),
    })
}
