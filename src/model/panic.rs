//! Turns a panic into an error that still says what went wrong, and where.

use super::{Error, Outcome};
use crate::error;
use std::any::Any;
use std::cell::Cell;
use std::panic::{Location, UnwindSafe};
use std::sync::Once;

thread_local! {
    /// Only the hook sees the place of a panic. It runs on the thread that then catches the panic.
    static LAST_PLACE: Cell<Option<String>> = const { Cell::new(None) };
}

/// The hook belongs to this addon alone, since every addon has its own copy of Rust's standard library.
pub fn install_hook() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let print = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            LAST_PLACE.set(panic.location().map(short_place));
            // A library prints nothing, but a failing test has to.
            if cfg!(test) {
                print(panic);
            }
        }));
    });
}

/// Call it on the thread that has caught the panic. Nobody knows what the interrupted code had written.
pub fn to_error(payload: Box<dyn Any + Send>) -> Error {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    let message = formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
    let place = LAST_PLACE.take().unwrap_or_else(|| "an unknown place".to_owned());
    error!(InternalError, "The addon panicked at {place}: {message}. This is a bug; please report it.")
        .outcome(Outcome::Unknown)
}

pub fn catch<T>(work: impl FnOnce() -> super::Result<T> + UnwindSafe) -> super::Result<T> {
    std::panic::catch_unwind(work).unwrap_or_else(|payload| Err(to_error(payload)))
}

/// A dependency's path starts with folders of the machine that built it, of which only the crate's own says anything.
fn short_place(location: &Location) -> String {
    let file = location.file().replace('\\', "/");
    let start = file.rfind("/src/").and_then(|source| file[..source].rfind('/')).map_or(0, |slash| slash + 1);
    format!("{}:{}", &file[start..], location.line())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Code;

    #[test]
    fn a_panic_keeps_its_message_and_its_place() {
        install_hook();
        let (line, result) = (line!(), catch::<()>(|| panic!("{} is out of range", std::hint::black_box(7))));
        let error = result.unwrap_err();
        assert_eq!(error.code, Code::InternalError);
        assert!(error.message.contains(&format!("at src/model/panic.rs:{line}: 7 is out of range.")), "{error}");
    }
}
