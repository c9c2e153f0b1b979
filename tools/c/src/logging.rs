//! The engine's messages, for the program's own log.

use std::ffi::{c_char, c_void};

use dormouse::Error;
use log::{Level, LevelFilter, Log, Metadata, Record};

use crate::input::required;
use crate::status::{c_message, dormouse_status, guard};

/// Has `log` told of what no call could report, such as a damaged memory that recall left out. Its
/// level is 1 for an error, 2 for a warning and 3 for information. `context` may be NULL. Without
/// this call such messages are dropped. It can be made once in a process.
///
/// # Safety
/// Any thread may call `log`, until the process ends. It must neither throw nor call Dormouse.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dormouse_set_logger(
    log: Option<extern "C" fn(context: *mut c_void, level: i32, message: *const c_char)>,
    context: *mut c_void,
) -> dormouse_status {
    guard(|| {
        let logger = Logger { log: required(log, "log")?, context: context.expose_provenance() };
        log::set_boxed_logger(Box::new(logger))
            .map_err(|_| Error::Invalid("a logger has been set already".into()))?;
        log::set_max_level(LevelFilter::Info);
        Ok(())
    })
}

struct Logger {
    log: extern "C" fn(*mut c_void, i32, *const c_char),
    /// An address, which unlike a pointer may be shared between threads.
    context: usize,
}

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.level() <= Level::Info
    }

    fn log(&self, record: &Record<'_>) {
        let context = std::ptr::with_exposed_provenance_mut(self.context);
        (self.log)(context, record.level() as i32, c_message(&record.args().to_string()).as_ptr());
    }

    fn flush(&self) {}
}
