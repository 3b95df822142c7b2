//! MIT's Kerberos library, which is loaded at the first login, so that the addon also runs where there is none.
//!
//! The types and functions are those of RFC 2744, and a few of MIT's own.

use crate::error;
use crate::model::Result;
use std::ffi::{c_char, c_int, c_void};
use std::sync::OnceLock;

pub type Handle = *mut c_void;

#[repr(C)]
pub struct Buffer {
    pub length: usize,
    pub value: *const u8,
}

#[repr(C)]
pub struct Oid {
    pub length: u32,
    pub elements: *const u8,
}

#[repr(C)]
pub struct OidSet {
    pub count: usize,
    pub elements: *const Oid,
}

#[repr(C)]
pub struct KeyValue {
    pub key: *const c_char,
    pub value: *const c_char,
}

#[repr(C)]
pub struct KeyValueSet {
    pub count: u32,
    pub elements: *const KeyValue,
}

/// Makes `struct Library`, with a field for each of these C functions, and `Library::look_up`.
macro_rules! functions {
    ($(fn $name:ident($($argument:ident: $kind:ty),*) $(-> $result:ty)?;)*) => {
        pub struct Library {
            $(pub $name: unsafe extern "C" fn($($argument: $kind),*) $(-> $result)?,)*
            _loaded: libloading::Library,
        }

        impl Library {
            fn look_up(loaded: libloading::Library) -> std::result::Result<Self, libloading::Error> {
                // SAFETY: each has the signature of MIT's headers, and the library stays loaded beside it.
                unsafe { Ok(Self { $($name: *loaded.get(stringify!($name))?,)* _loaded: loaded }) }
            }
        }
    };
}

// The results that we never ask for are `Handle`s here, and are passed as null.
functions! {
    fn gss_import_name(minor: *mut u32, text: *const Buffer, kind: *const Oid, name: *mut Handle) -> u32;
    fn gss_acquire_cred_from(
        minor: *mut u32, name: Handle, seconds: u32, mechanisms: *const OidSet, usage: c_int,
        store: *const KeyValueSet, credential: *mut Handle, actual_mechanisms: Handle, lifetime: *mut u32
    ) -> u32;
    fn gss_acquire_cred_with_password(
        minor: *mut u32, name: Handle, password: *const Buffer, seconds: u32, mechanisms: *const OidSet, usage: c_int,
        credential: *mut Handle, actual_mechanisms: Handle, lifetime: *mut u32
    ) -> u32;
    fn gss_init_sec_context(
        minor: *mut u32, credential: Handle, context: *mut Handle, target: Handle, mechanism: *const Oid, flags: u32,
        seconds: u32, channel_bindings: Handle, input: *const Buffer, actual_mechanism: Handle, output: *mut Buffer,
        actual_flags: Handle, lifetime: Handle
    ) -> u32;
    fn gss_unwrap(
        minor: *mut u32, context: Handle, input: *const Buffer, output: *mut Buffer, was_sealed: Handle, quality: Handle
    ) -> u32;
    fn gss_wrap(
        minor: *mut u32, context: Handle, seal: c_int, quality: u32, input: *const Buffer, was_sealed: Handle,
        output: *mut Buffer
    ) -> u32;
    fn gss_display_status(
        minor: *mut u32, status: u32, kind: c_int, mechanism: *const Oid, position: *mut u32, text: *mut Buffer
    ) -> u32;
    fn gss_release_buffer(minor: *mut u32, buffer: *mut Buffer) -> u32;
    fn gss_release_name(minor: *mut u32, name: *mut Handle) -> u32;
    fn gss_release_cred(minor: *mut u32, credential: *mut Handle) -> u32;
    fn gss_delete_sec_context(minor: *mut u32, context: *mut Handle, output: *mut Buffer) -> u32;
    fn krb5_init_context(context: *mut Handle) -> i32;
    fn krb5_cc_resolve(context: Handle, name: *const c_char, cache: *mut Handle) -> i32;
    fn krb5_cc_destroy(context: Handle, cache: Handle) -> i32;
    fn krb5_free_context(context: Handle);
}

/// A failure is not remembered, since the library may be installed while we run.
pub fn load() -> Result<&'static Library> {
    static LIBRARY: OnceLock<Library> = OnceLock::new();
    if let Some(library) = LIBRARY.get() {
        return Ok(library);
    }
    let library = Library::look_up(open()?).map_err(|cause| not_installed(&cause))?;
    Ok(LIBRARY.get_or_init(|| library))
}

fn not_installed(cause: &libloading::Error) -> crate::model::Error {
    let cause = std::error::Error::source(cause).map_or_else(|| cause.to_string(), ToString::to_string);
    error!(
        Unsupported,
        "Kerberos needs MIT's library, which cannot be loaded ({cause}). Install libgssapi-krb5-2 on Debian or Ubuntu, \
         or krb5-libs on Red Hat, Amazon Linux or Alpine."
    )
}

#[cfg(not(target_os = "linux"))]
fn open() -> Result<libloading::Library> {
    Err(error!(Unsupported, "Kerberos is built for Linux only, and not for {}.", std::env::consts::OS))
}

#[cfg(target_os = "linux")]
fn open() -> Result<libloading::Library> {
    use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
    const RTLD_DEEPBIND: c_int = 8;
    // Node exports an OpenSSL of its own, and a Kerberos library that binds to it can crash. Deep binding prevents that.
    // But it also binds the library to glibc's `free`, which aborts on memory from an allocator such as jemalloc.
    let binding = if uses_glibc_allocator() { RTLD_DEEPBIND } else { 0 };
    // SAFETY: the library's initialisers only set up its own state.
    let opened = unsafe { Library::open(Some("libgssapi_krb5.so.2"), RTLD_NOW | RTLD_LOCAL | binding) };
    opened.map(Into::into).map_err(|cause| not_installed(&cause))
}

/// Asks the loader and not `LD_PRELOAD`, which a program may have removed, and is only one way to replace `malloc`.
#[cfg(target_os = "linux")]
fn uses_glibc_allocator() -> bool {
    use libloading::os::unix::Library;
    // Every allocator has it. `malloc` itself would not do: where a program takes its address, that is a stub's.
    const FUNCTION: &str = "malloc_usable_size";
    // SAFETY: glibc is loaded already, and the addresses are only compared.
    unsafe {
        let address_in = |library: Library| library.get::<Handle>(FUNCTION).ok().map(|symbol| symbol.into_raw());
        cfg!(target_env = "gnu") && Library::new("libc.so.6").ok().and_then(address_in) == address_in(Library::this())
    }
}
