//! The engine's messages, for Python's `logging`.
//!
//! The engine logs from its own threads and under its locks, where waiting for the GIL could
//! deadlock. So messages are queued, and the next call into a store hands them over.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use log::{Level, LevelFilter, Log, Metadata, Record};
use pyo3::prelude::*;

use crate::fork::UNINHERITED;
use crate::lock::lock;

const MESSAGES_MAX: usize = 1000;

static ANY_QUEUED: AtomicBool = AtomicBool::new(false);

struct Queue;

impl Log for Queue {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &Record<'_>) {
        let level = match record.level() {
            Level::Error => 40,
            Level::Warn => 30,
            Level::Info => 20,
            Level::Debug | Level::Trace => 10,
        };
        let messages = &mut lock(&UNINHERITED).messages;
        if messages.len() < MESSAGES_MAX {
            messages.push((level, record.args().to_string()));
        }
        ANY_QUEUED.store(true, SeqCst);
    }

    fn flush(&self) {}
}

pub fn install() {
    if log::set_logger(&Queue).is_ok() {
        log::set_max_level(LevelFilter::Debug);
    }
}

pub fn deliver(py: Python<'_>) -> PyResult<()> {
    if ANY_QUEUED.load(SeqCst) && ANY_QUEUED.swap(false, SeqCst) {
        let messages = std::mem::take(&mut lock(&UNINHERITED).messages);
        let logger = py.import("logging")?.call_method1("getLogger", ("dormouse",))?;
        for message in messages {
            logger.call_method1("log", message)?;
        }
    }
    Ok(())
}
