//! GSSAPI (RFC 4752): a login with a Kerberos ticket, through the system's library.

mod exchange;
mod gss;
mod library;

use super::postponed;
use crate::model::error::Fault;
use crate::model::security::{Kerberos, KerberosProof};
use crate::model::{Attempt, Error, Setback};
use crate::{bail, error};
use exchange::Gssapi;
use gss::{Context, Credential, Failure};
use parking_lot::Mutex;
use std::io::Read;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::oneshot;

// Kerberos's codes for the failures that get advice of their own.
const KDC_UNREACHABLE: i32 = -1_765_328_228;
const KDC_UNAVAILABLE: i32 = -1_765_328_355;
const UNKNOWN_SERVER: i32 = -1_765_328_377;
const UNKNOWN_REALM: i32 = -1_765_328_230;
const NO_DEFAULT_REALM: i32 = -1_765_328_160;
const NO_TICKET_CACHE: i32 = -1_765_328_189;
/// The first byte of a keytab, in both versions of the format.
const KEYTAB_MAGIC: u8 = 5;
/// Longer than the pause before a retry.
const UNHEARD_REFUSAL_LIFETIME: Duration = Duration::from_secs(5);

/// The tickets that an `Admin`'s connections share.
pub struct Tickets {
    options: Kerberos,
    /// From a keytab or a password. A ticket cache is read for each login, since `kinit` replaces it.
    kept: Mutex<Option<Arc<Credential>>>,
    /// The library may block for half a minute, and cannot be stopped. One thread at a time is all that this can cost.
    turn: Arc<tokio::sync::Mutex<Option<Refusal>>>,
    /// The service for which that thread is getting a ticket.
    awaited_service: Mutex<Option<String>>,
}

/// The last failure that no retry would mend. Asking the KDC again with a wrong password could lock the account.
struct Refusal {
    error: Error,
    at: Instant,
    /// The attempt that it was for had not given up yet.
    was_heard: bool,
}

impl Refusal {
    /// For those who have waited behind it, and for the retry of an attempt that has missed it.
    fn holds_for(&self, asked: Instant) -> bool {
        self.at >= asked || (!self.was_heard && self.at.elapsed() < UNHEARD_REFUSAL_LIFETIME)
    }
}

/// A context that has its ticket.
struct Started {
    context: Context,
    first_token: Vec<u8>,
    /// The ticket may be from before this login, and the server's key may have changed since.
    is_reused: bool,
}

impl Tickets {
    pub fn new(options: Kerberos) -> Self {
        Self { options, kept: Mutex::default(), turn: Arc::default(), awaited_service: Mutex::default() }
    }

    pub async fn begin(self: &Arc<Self>, host: &str) -> Attempt<Gssapi<'_>> {
        let asked = Instant::now();
        let mut turn = self.turn.clone().lock_owned().await;
        if let Some(refusal) = turn.as_mut().filter(|refusal| refusal.holds_for(asked)) {
            refusal.was_heard = true;
            return Err(refusal.error.clone().into());
        }
        let (tickets, host, (reply, started)) = (self.clone(), host.to_owned(), oneshot::channel());
        let thread = std::thread::Builder::new().name("kafka-topic-krb".into()).spawn(move || {
            *tickets.awaited_service.lock() = Some(tickets.service_on(&host));
            let result = tickets.start(&host).map_err(|setback| setback.map_error(|error| error.fault(Fault::Login)));
            *tickets.awaited_service.lock() = None;
            if let Err(Setback::Failed(error)) = &result {
                *turn = Some(Refusal { error: error.clone(), at: Instant::now(), was_heard: !reply.is_closed() });
            }
            let _ = reply.send(result);
        });
        if let Err(cause) = thread {
            return Err(postponed(&format!("Cannot start a thread for Kerberos: {cause}.")));
        }
        let started = started.await.map_err(|_| error!(InternalError, "The thread for Kerberos gave no result."))?;
        Ok(Gssapi::new(self, started?))
    }

    pub fn awaited(&self) -> Option<String> {
        let service = self.awaited_service.lock().clone()?;
        Some(format!("The Kerberos KDC has not answered with a ticket for {service}. Check the KDC in krb5.conf."))
    }

    fn discard(&self) {
        self.kept.lock().take();
    }

    /// Blocks.
    fn start(&self, host: &str) -> Attempt<Started> {
        let kept = self.kept.lock().clone();
        if let Some(credential) = kept {
            match self.start_with(credential, host) {
                Ok(started) => return Ok(Started { is_reused: true, ..started }),
                Err(failure) if is_kdc_down(&failure) => return Err(self.explain(&failure, host)),
                // Most likely its tickets have expired.
                Err(_) => self.discard(),
            }
        }
        let credential = Arc::new(self.acquire(host)?);
        if !matches!(self.options.proof, KerberosProof::TicketCache) {
            *self.kept.lock() = Some(credential.clone());
        }
        self.start_with(credential, host).map_err(|failure| self.explain(&failure, host))
    }

    fn acquire(&self, host: &str) -> Attempt<Credential> {
        let library = library::load()?;
        let principal = self.options.principal.as_deref();
        let credential = match &self.options.proof {
            KerberosProof::TicketCache => Credential::from_ticket_cache(library, principal),
            KerberosProof::Password(password) => Credential::from_password(library, principal, password),
            KerberosProof::Keytab(name) => {
                let path = name.strip_prefix("FILE:").unwrap_or(name);
                check_keytab(path)?;
                Credential::from_keytab(library, principal, path)
            }
        };
        credential.map_err(|failure| self.explain(&failure, host))
    }

    fn start_with(&self, credential: Arc<Credential>, host: &str) -> gss::Result<Started> {
        let mut context = Context::new(credential, &format!("{}@{host}", self.options.service_name))?;
        let first_token = context.step(&[])?;
        Ok(Started { context, first_token, is_reused: false })
    }

    fn explain(&self, failure: &Failure, host: &str) -> Setback {
        let (service, cause) = (self.service_on(host), &failure.text);
        let user = self.options.principal.as_ref().map(|principal| format!(" as {principal}")).unwrap_or_default();
        let problem = format!("Cannot get a Kerberos ticket for {service}{user}: {cause}.");
        if is_kdc_down(failure) {
            return postponed(&format!("{problem} Check the KDC in krb5.conf."));
        }
        let advice = match &self.options.proof {
            // The library passes over a keytab that lacks the principal, and then misses the cache.
            KerberosProof::Keytab(path) if failure.code == NO_TICKET_CACHE => {
                let principal = self.options.principal.as_deref().unwrap_or("any principal");
                return error!(AuthenticationFailed, "The keytab {path} has no key for {principal}.").into();
            }
            _ if failure.code == UNKNOWN_SERVER => {
                "Check serviceName, and that the server is addressed by the host name in its principal.".to_owned()
            }
            _ if matches!(failure.code, UNKNOWN_REALM | NO_DEFAULT_REALM) => {
                let file = std::env::var("KRB5_CONFIG").unwrap_or_else(|_| "/etc/krb5.conf".to_owned());
                format!("Check that {file} exists and has the realm, in the same case.")
            }
            KerberosProof::TicketCache => "Run kinit, or pass a keytab or a password.".to_owned(),
            KerberosProof::Keytab(path) => format!("Check that {path} has this principal's current keys."),
            KerberosProof::Password(_) => "Check the principal and the password.".to_owned(),
        };
        error!(AuthenticationFailed, "{problem} {advice}").into()
    }

    fn service_on(&self, host: &str) -> String {
        format!("{}/{host}", self.options.service_name)
    }
}

fn is_kdc_down(failure: &Failure) -> bool {
    matches!(failure.code, KDC_UNREACHABLE | KDC_UNAVAILABLE)
}

/// The library passes over a keytab that it cannot read, and then complains of a missing ticket cache.
fn check_keytab(path: &str) -> Attempt<()> {
    let mut first = [0];
    match std::fs::File::open(path).and_then(|mut file| file.read(&mut first)) {
        Ok(_) if first == [KEYTAB_MAGIC] => Ok(()),
        Ok(_) => bail!(AuthenticationFailed, "{path} is not a keytab. Is it still in Base64?"),
        Err(cause) => bail!(AuthenticationFailed, "The keytab {path} cannot be read: {cause}."),
    }
}
