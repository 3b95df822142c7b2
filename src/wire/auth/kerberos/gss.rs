//! The calls of the GSS API that a client needs, made safe. Those that may ask the KDC block.

use super::library::{Buffer, Handle, KeyValue, KeyValueSet, Library, Oid, OidSet};
use std::ffi::{CStr, CString, c_int};
use std::ptr::{null, null_mut};
use std::sync::Arc;

// Object identifiers, in DER.
/// 1.2.840.113554.1.2.2
const KERBEROS_MECHANISM: Oid = oid(b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02");
/// 1.2.840.113554.1.2.2.1, for `name/instance@REALM`.
const PRINCIPAL_NAME: Oid = oid(b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02\x01");
/// 1.2.840.113554.1.2.1.4, for `service@host`.
const HOST_BASED_SERVICE: Oid = oid(b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x01\x04");

const MECHANISMS: OidSet = OidSet { count: 1, elements: &KERBEROS_MECHANISM };
const TO_INITIATE: c_int = 1;
const DEFAULT_LIFETIME: u32 = 0;
/// The server has to prove who it is (2), and messages are checked for order (8) and integrity (32).
const CONTEXT_FLAGS: u32 = 2 | 8 | 32;
/// The bits of a major status that mean failure.
const ERROR_BITS: u32 = 0xffff_0000;
const CONTINUE_NEEDED: u32 = 1;
// The kinds of status that `gss_display_status` explains.
const MAJOR_STATUS: c_int = 1;
const MINOR_STATUS: c_int = 2;

pub type Result<T> = std::result::Result<T, Failure>;

pub struct Failure {
    /// Kerberos's own error code.
    pub code: i32,
    /// The library's words, which name principals and files and never a key.
    pub text: String,
}

struct Name {
    library: &'static Library,
    handle: Handle,
}

pub struct Credential {
    library: &'static Library,
    handle: Handle,
    /// Dropped after the handle, which uses it.
    _cache: Option<MemoryCache>,
}

/// A ticket cache of our own, so that tickets from a keytab never replace those in the user's cache.
struct MemoryCache {
    library: &'static Library,
    name: CString,
}

/// One login's conversation with one server.
pub struct Context {
    credential: Arc<Credential>,
    target: Name,
    handle: Handle,
    pub is_established: bool,
}

// SAFETY: MIT's handles are tied to no thread. A credential has a lock of its own, a name never changes, and a context
// is only used through `&mut`.
unsafe impl Send for Credential {}
unsafe impl Sync for Credential {}
unsafe impl Send for Context {}
unsafe impl Sync for Context {}

const fn oid(der: &'static [u8]) -> Oid {
    Oid { length: der.len() as u32, elements: der.as_ptr() }
}

/// For the library to read.
fn lend(bytes: &[u8]) -> Buffer {
    Buffer { length: bytes.len(), value: bytes.as_ptr() }
}

/// Returns what `fill` has the library write into a buffer, beside its own result, and frees the buffer.
fn receive<T>(library: &Library, fill: impl FnOnce(&mut Buffer) -> T) -> (T, Vec<u8>) {
    let mut buffer = Buffer { length: 0, value: null() };
    let result = fill(&mut buffer);
    if buffer.value.is_null() {
        return (result, Vec::new());
    }
    // SAFETY: the library has allocated `length` bytes, which are copied before they are freed.
    unsafe {
        let bytes = std::slice::from_raw_parts(buffer.value, buffer.length).to_vec();
        (library.gss_release_buffer)(&mut 0, &mut buffer);
        (result, bytes)
    }
}

/// Makes a call, which gets the place for its minor status and returns the major one.
fn check(library: &Library, call: impl FnOnce(&mut u32) -> u32) -> Result<u32> {
    let mut minor = 0;
    let major = call(&mut minor);
    if major & ERROR_BITS == 0 {
        return Ok(major);
    }
    // The major status is mostly "Unspecified GSS failure". The details of the minor one last until this thread's next
    // call.
    let (status, kind) = if minor == 0 { (major, MAJOR_STATUS) } else { (minor, MINOR_STATUS) };
    // SAFETY: every pointer is to a live value.
    let (_, text) =
        receive(library, |text| unsafe { (library.gss_display_status)(&mut 0, status, kind, null(), &mut 0, text) });
    Err(Failure { code: minor as i32, text: String::from_utf8_lossy(&text).trim_end_matches('\0').to_owned() })
}

impl Name {
    fn import(library: &'static Library, text: &str, kind: &Oid) -> Result<Self> {
        let mut name = Self { library, handle: null_mut() };
        // SAFETY: every pointer is to a live value.
        check(library, |minor| unsafe {
            (library.gss_import_name)(minor, &lend(text.as_bytes()), kind, &mut name.handle)
        })?;
        Ok(name)
    }

    /// No name stands for the default one.
    fn of_user(library: &'static Library, principal: Option<&str>) -> Result<Self> {
        principal.map_or(Ok(Self { library, handle: null_mut() }), |text| Self::import(library, text, &PRINCIPAL_NAME))
    }
}

impl Credential {
    pub fn from_ticket_cache(library: &'static Library, principal: Option<&str>) -> Result<Self> {
        let mut credential = Self { library, handle: null_mut(), _cache: None };
        credential.acquire_from(principal, &[])?;
        Ok(credential)
    }

    pub fn from_keytab(library: &'static Library, principal: Option<&str>, path: &str) -> Result<Self> {
        let cache_name = c_text(format!("MEMORY:kafka-topic-admin-{:032x}", rand::random::<u128>()));
        let cache = MemoryCache { library, name: cache_name.clone() };
        let mut credential = Self { library, handle: null_mut(), _cache: Some(cache) };
        let keytab = c_text(format!("FILE:{path}"));
        credential.acquire_from(principal, &[(c"client_keytab", &keytab), (c"ccache", &cache_name)])?;
        Ok(credential)
    }

    /// The library keeps these tickets in a cache of its own, which goes with the credential.
    pub fn from_password(library: &'static Library, principal: Option<&str>, password: &str) -> Result<Self> {
        let name = Name::of_user(library, principal)?;
        let mut credential = Self { library, handle: null_mut(), _cache: None };
        // SAFETY: every pointer is to a live value, or is null for a result that we do not want.
        check(library, |minor| unsafe {
            (library.gss_acquire_cred_with_password)(
                minor,
                name.handle,
                &lend(password.as_bytes()),
                DEFAULT_LIFETIME,
                &MECHANISMS,
                TO_INITIATE,
                &mut credential.handle,
                null_mut(),
                &mut 0,
            )
        })?;
        Ok(credential)
    }

    fn acquire_from(&mut self, principal: Option<&str>, store: &[(&CStr, &CStr)]) -> Result<()> {
        let library = self.library;
        let name = Name::of_user(library, principal)?;
        let entries: Vec<KeyValue> =
            store.iter().map(|(key, value)| KeyValue { key: key.as_ptr(), value: value.as_ptr() }).collect();
        let store = KeyValueSet { count: entries.len() as u32, elements: entries.as_ptr() };
        // SAFETY: every pointer is to a live value, or is null for the default or a result that we do not want.
        let acquired = check(library, |minor| unsafe {
            (library.gss_acquire_cred_from)(
                minor,
                name.handle,
                DEFAULT_LIFETIME,
                &MECHANISMS,
                TO_INITIATE,
                if entries.is_empty() { null() } else { &store },
                &mut self.handle,
                null_mut(),
                &mut 0,
            )
        });
        acquired.map(drop)
    }
}

/// The options hold no NUL.
fn c_text(text: String) -> CString {
    CString::new(text).unwrap_or_default()
}

impl Context {
    /// `target` is `service@host`.
    pub fn new(credential: Arc<Credential>, target: &str) -> Result<Self> {
        let target = Name::import(credential.library, target, &HOST_BASED_SERVICE)?;
        Ok(Self { credential, target, handle: null_mut(), is_established: false })
    }

    /// The next token for the server, after its `reply` to the last. Only the first step may ask the KDC.
    pub fn step(&mut self, reply: &[u8]) -> Result<Vec<u8>> {
        let library = self.credential.library;
        let (status, token) = receive(library, |token| {
            // SAFETY: every pointer is to a live value, or is null for what we do not use.
            check(library, |minor| unsafe {
                (library.gss_init_sec_context)(
                    minor,
                    self.credential.handle,
                    &mut self.handle,
                    self.target.handle,
                    &KERBEROS_MECHANISM,
                    CONTEXT_FLAGS,
                    DEFAULT_LIFETIME,
                    null_mut(),
                    &lend(reply),
                    null_mut(),
                    token,
                    null_mut(),
                    null_mut(),
                )
            })
        });
        self.is_established = status? & CONTINUE_NEEDED == 0;
        Ok(token)
    }

    pub fn unwrap(&mut self, message: &[u8]) -> Result<Vec<u8>> {
        let library = self.credential.library;
        let (status, contents) = receive(library, |contents| {
            // SAFETY: every pointer is to a live value, or is null for a result that we do not want.
            check(library, |minor| unsafe {
                (library.gss_unwrap)(minor, self.handle, &lend(message), contents, null_mut(), null_mut())
            })
        });
        status.map(|_| contents)
    }

    /// Signed, and not sealed.
    pub fn wrap(&mut self, contents: &[u8]) -> Result<Vec<u8>> {
        let library = self.credential.library;
        let (status, message) = receive(library, |message| {
            // SAFETY: every pointer is to a live value, or is null for a result that we do not want.
            check(library, |minor| unsafe {
                (library.gss_wrap)(minor, self.handle, 0, 0, &lend(contents), null_mut(), message)
            })
        });
        status.map(|_| message)
    }
}

impl Drop for Name {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, or null, which the library passes over.
        unsafe { (self.library.gss_release_name)(&mut 0, &mut self.handle) };
    }
}

impl Drop for Credential {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, or null, which the library passes over.
        unsafe { (self.library.gss_release_cred)(&mut 0, &mut self.handle) };
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, or null, which the library refuses.
        unsafe { (self.credential.library.gss_delete_sec_context)(&mut 0, &mut self.handle, null_mut()) };
    }
}

/// The GSS API has no call for this, and a cache in memory would last as long as the process.
impl Drop for MemoryCache {
    fn drop(&mut self) {
        let (mut context, mut cache) = (null_mut(), null_mut());
        // SAFETY: each handle is used only after the call that makes it has succeeded.
        unsafe {
            if (self.library.krb5_init_context)(&mut context) != 0 {
                return;
            }
            if (self.library.krb5_cc_resolve)(context, self.name.as_ptr(), &mut cache) == 0 {
                (self.library.krb5_cc_destroy)(context, cache);
            }
            (self.library.krb5_free_context)(context);
        }
    }
}
