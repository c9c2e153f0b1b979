//! How a call ends: a status for the program, and a message for its user.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use dormouse::{Error, Result};

/// How a call ended. Later releases may add values.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum dormouse_status {
    DORMOUSE_OK = 0,
    /// An argument cannot be used: a NULL, a wrong width, a mistake in JSON or in a condition.
    DORMOUSE_INVALID = 1,
    /// No memory has the id or the key.
    DORMOUSE_NOT_FOUND = 2,
    /// The path holds no store, or one that a later release wrote.
    DORMOUSE_NOT_A_STORE = 3,
    /// Another writer has the store open, and one of the two must be the only one.
    DORMOUSE_LOCKED = 4,
    /// The store was opened for reading.
    DORMOUSE_READ_ONLY = 5,
    /// The store has been closed.
    DORMOUSE_CLOSED = 6,
    /// Stored bytes fail their checksum.
    DORMOUSE_DAMAGED = 7,
    /// The disk or the budget has no room for the write.
    DORMOUSE_FULL = 8,
    /// The recorder is given writes faster than the disk takes them.
    DORMOUSE_BACKLOG_FULL = 9,
    /// The operating system refused. After a failed commit, reopen the store.
    DORMOUSE_IO = 10,
    /// A bug in Dormouse.
    DORMOUSE_INTERNAL = 11,
    /// Another process has not ended its commit in time. Nothing was written.
    DORMOUSE_BUSY = 12,
    /// Another program holds the claim.
    DORMOUSE_CLAIMED = 13,
}

use dormouse_status::*;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Why this thread's last failed call failed. It is never NULL, and lasts until the next failure.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_last_error() -> *const c_char {
    // A C++ destructor may call us after the thread's variables are gone.
    let at_exit = c"a call failed while its thread was ending, and only its status tells why";
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(at_exit.as_ptr())
}

/// The library's release, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Runs the body of an exported function. A panic that reached C would end the process.
#[inline]
pub fn guard(body: impl FnOnce() -> Result<()>) -> dormouse_status {
    // The engine guards its own state: after a panic in a commit, it takes no more writes.
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => DORMOUSE_OK,
        Ok(Err(error)) => fail(status_of(&error), &error.to_string()),
        Err(panic) => {
            let formatted = panic.downcast_ref::<String>().map(String::as_str);
            let cause = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
            fail(DORMOUSE_INTERNAL, &format!("a bug in Dormouse: {cause}"))
        }
    }
}

/// Drops a handle. That may close its store, and so needs the guard too.
pub fn free<T>(handle: Option<Box<T>>) {
    guard(|| {
        drop(handle);
        Ok(())
    });
}

/// A message for C, which could not see past a NUL in it.
pub fn c_message(message: &str) -> CString {
    CString::new(message.replace('\0', "\\0")).unwrap_or_default()
}

#[cold]
fn fail(status: dormouse_status, message: &str) -> dormouse_status {
    let _ = LAST_ERROR.try_with(|last| last.replace(c_message(message)));
    status
}

fn status_of(error: &Error) -> dormouse_status {
    match error {
        Error::UnknownId(_) | Error::UnknownKey(_) => DORMOUSE_NOT_FOUND,
        Error::NotAStore { .. } | Error::NewerFormat { .. } => DORMOUSE_NOT_A_STORE,
        Error::Locked { .. } => DORMOUSE_LOCKED,
        Error::Busy { .. } => DORMOUSE_BUSY,
        Error::Claimed { .. } => DORMOUSE_CLAIMED,
        Error::ReadOnly => DORMOUSE_READ_ONLY,
        Error::Closed => DORMOUSE_CLOSED,
        Error::Damaged { .. } => DORMOUSE_DAMAGED,
        Error::DiskFull { .. } | Error::BudgetFull { .. } | Error::BudgetTooSmall { .. } => {
            DORMOUSE_FULL
        }
        Error::BacklogFull { .. } => DORMOUSE_BACKLOG_FULL,
        Error::Io { .. } | Error::Failed { .. } => DORMOUSE_IO,
        _ => DORMOUSE_INVALID,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last_error() -> String {
        LAST_ERROR.with_borrow(|message| message.to_str().unwrap().into())
    }

    #[test]
    fn a_panic_becomes_a_status_and_a_message() {
        assert_eq!(guard(|| panic!("plain")), DORMOUSE_INTERNAL);
        assert_eq!(last_error(), "a bug in Dormouse: plain");
        let row = std::hint::black_box(7);
        assert_eq!(guard(|| panic!("row {row}")), DORMOUSE_INTERNAL);
        assert_eq!(last_error(), "a bug in Dormouse: row 7");
    }

    #[test]
    fn each_thread_has_its_own_message_and_a_nul_does_not_cut_it() {
        guard(|| Err(Error::Invalid("a\0b".into())));
        std::thread::spawn(|| guard(|| Err(Error::Closed))).join().unwrap();
        assert_eq!(last_error(), r"a\0b");
    }
}
