//! TLS to brokers and to ZooKeeper, and what its failures mean.

use super::dial::Stream;
use crate::error;
use crate::model::address::Address;
use crate::model::error::Fault;
use crate::model::security::Tls;
use crate::model::{Attempt, Error, Result, Setback};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use std::sync::Arc;
use tokio::net::TcpStream;

type Verdict<T> = std::result::Result<T, rustls::Error>;

pub struct Connector {
    inner: tokio_rustls::TlsConnector,
    servername: Option<String>,
    /// The option that it was made from, for messages.
    option: &'static str,
}

/// The standard checks, less those that the user turned off.
#[derive(Debug)]
struct Verifier {
    standard: Arc<WebPkiServerVerifier>,
    trusted: Vec<CertificateDer<'static>>,
    verify_chain: bool,
    verify_hostname: bool,
}

impl Connector {
    pub fn new(options: &Tls) -> Result<Self> {
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds everywhere without CMake")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let option = options.option;
        let trusted = certificates(&options.ca, &format!("{option}.ca"))?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        let standard = WebPkiServerVerifier::builder_with_provider(Arc::new(roots), provider.clone())
            .build()
            .map_err(|_| error!(InvalidArgument, "{option}.ca holds no usable certificate."))?;
        let verifier = Verifier {
            standard,
            trusted,
            verify_chain: options.verify_chain,
            verify_hostname: options.verify_hostname,
        };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|cause| error!(InternalError, "Cannot set up TLS: {cause}."))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let config = match &options.identity {
            None => builder.with_no_client_auth(),
            Some((cert, key)) => {
                let key = PrivateKeyDer::from_pem_slice(key.as_bytes())
                    .map_err(|_| error!(InvalidArgument, "{option}.key holds no PEM private key."))?;
                builder.with_client_auth_cert(certificates(cert, &format!("{option}.cert"))?, key).map_err(|cause| {
                    error!(InvalidArgument, "{option}.cert and {option}.key cannot be used together: {cause}.")
                })?
            }
        };
        Ok(Self { inner: Arc::new(config).into(), servername: options.servername.clone(), option })
    }

    /// Without a connector, the socket stays as it is.
    pub async fn wrap(connector: Option<&Self>, socket: TcpStream, address: &Address) -> Attempt<Box<dyn Stream>> {
        let Some(Self { inner, servername, option }) = connector else { return Ok(Box::new(socket)) };
        let host = servername.as_ref().unwrap_or(&address.host);
        let name = ServerName::try_from(host.clone()).map_err(|_| {
            error!(InvalidArgument, "'{host}' cannot be checked against a certificate. Set {option}.servername.")
        })?;
        Ok(Box::new(inner.connect(name, socket).await.map_err(|cause| handshake_failed(&cause, address, option))?))
    }
}

fn handshake_failed(cause: &std::io::Error, address: &Address, option: &str) -> Setback {
    if let Some(error) = explain_failure(cause, address, option) {
        return error.into();
    }
    let hangup = error!(
        ConnectionFailed,
        "{address} hung up on the TLS handshake. If it is a plain listener, leave {option} out."
    );
    Setback::Retry(hangup.fault(Fault::Hangup))
}

fn certificates(pem: &str, option: &str) -> Result<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<std::result::Result<Vec<_>, _>>() {
        Ok(all) if !all.is_empty() => Ok(all),
        _ => Err(error!(InvalidArgument, "{option} holds no PEM certificate. Pass the file's contents, not its path.")),
    }
}

/// The error for a failure of TLS itself, which a retry would not mend. `None` for a failure of the socket.
pub fn explain_failure(cause: &std::io::Error, address: &Address, option: &str) -> Option<Error> {
    Some(match cause.get_ref()?.downcast_ref::<rustls::Error>()? {
        rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer | CertificateError::BadSignature) => error!(
            AuthenticationFailed,
            "The certificate of {address} comes from an unknown certificate authority. Pass that authority as {option}.ca."
        ),
        rustls::Error::InvalidCertificate(problem) if is_name_mismatch(problem) => error!(
            AuthenticationFailed,
            "The certificate of {address} is for another host name: {problem}. Use a name from its subjectAltName, or \
             set {option}.servername."
        ),
        rustls::Error::InvalidCertificate(problem) => {
            error!(AuthenticationFailed, "The certificate of {address} is not trusted: {problem}. Check {option}.ca.")
        }
        rustls::Error::InvalidMessage(_) => {
            error!(ConnectionFailed, "{address} does not speak TLS. Leave {option} out, or use a TLS listener.")
        }
        other => error!(
            AuthenticationFailed,
            "{address} ended the TLS session ({other}). It may need a client certificate that it trusts: {option}.cert and \
             {option}.key."
        ),
    })
}

fn is_name_mismatch(problem: &CertificateError) -> bool {
    matches!(problem, CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. })
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        let verdict = match self.standard.verify_server_cert(leaf, chain, name, ocsp, now) {
            // `openssl req -x509` marks a self-signed certificate as an authority, which the standard checks refuse
            // in a server, after they have checked its dates. Node and Java take it when it is itself trusted.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(problem)))
                if problem.to_string().contains("CaUsedAsEndEntity") && self.trusted.contains(leaf) =>
            {
                verify_server_name(&ParsedCertificate::try_from(leaf)?, name)
            }
            verdict => verdict.map(drop),
        };
        match verdict {
            // The name is checked last, so the chain has passed.
            Err(rustls::Error::InvalidCertificate(problem)) if !self.verify_hostname && is_name_mismatch(&problem) => {}
            Err(error) if self.verify_chain => return Err(error),
            _ => {}
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        cert: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        self.standard.verify_tls12_signature(message, cert, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        cert: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        self.standard.verify_tls13_signature(message, cert, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.standard.supported_verify_schemes()
    }
}
