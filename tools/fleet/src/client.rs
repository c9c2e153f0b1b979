//! What the clients of S3, PostgreSQL and local folders share.

use crate::{Error, Result};

/// An environment variable, if it is set and not empty.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The libraries are asynchronous, so each client has a runtime that runs them on the caller's
/// thread.
pub(crate) fn runtime() -> Result<tokio::runtime::Runtime> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|cause| Error::Destination(format!("starting a client: {cause}")))
}
