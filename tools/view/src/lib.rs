//! A web page of what a robot remembers, dreams and forgets, served on loopback to those who
//! have its secret address.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("robot.mem");
//! # dormouse::Store::builder().open(&path)?;
//! let server = dormouse_view::View::follow(&path)?.serve(None)?;
//! println!("Open {}", server.url()); // It is served until `server` is dropped.
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! `http` decides what is let in, `api` sums the store up for each part of the page, and `live`
//! carries a running robot's news. The page itself is in `page/`, and is built into the crate.

mod api;
mod http;
mod live;
mod source;

use std::path::Path;
use std::sync::Arc;

use dormouse::Store;
use dormouse_robot::sim::Simulator;
use dormouse_robot::{Board, Body};

pub use http::Server;
use live::Live;
pub use live::Watcher;
use source::Source;

/// The port that is taken if none is named and it is free.
pub const PORT_DEFAULT: u16 = 7878;

/// Why the page cannot be served.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The store cannot be opened.
    #[error(transparent)]
    Store(#[from] dormouse::Error),
    /// Another program has the port, or it is not ours to take.
    #[error("cannot listen on port {0}: {1}")]
    Port(u16, std::io::Error),
    /// The system has no thread or file to spare.
    #[error("cannot start the page's server: {0}")]
    Start(std::io::Error),
}

/// What the page shows: a store, and perhaps the robot that lives on it. It never writes the store.
pub struct View {
    source: Arc<Source>,
    live: Option<Arc<Live>>,
}

impl View {
    /// Opens a store read-only, and follows whichever process writes it. The indexes load behind
    /// the first view.
    ///
    /// # Errors
    /// [`Error::Store`] or [`Error::Start`].
    pub fn follow(path: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(Self { source: Source::follow(path.as_ref())?, live: None })
    }

    /// Shows a robot of this process too, and its `world` if that is simulated. Hand the watcher
    /// each report of [`Robot::live`](dormouse_robot::Robot::live).
    pub fn live<B: Board>(
        store: &Store,
        body: &Body<B>,
        world: Option<&Simulator>,
    ) -> (Self, Watcher) {
        let live = Arc::new(Live::new(body));
        let watcher = Watcher::new(Arc::clone(&live), world.cloned());
        (Self { source: Source::of(store.clone()), live: Some(live) }, watcher)
    }

    /// Serves the page on 127.0.0.1, from threads of its own. Port 0 is any that is free, and so
    /// is `None` if [`PORT_DEFAULT`] is taken.
    ///
    /// # Errors
    /// [`Error::Port`] or [`Error::Start`].
    pub fn serve(self, port: Option<u16>) -> Result<Server, Error> {
        Server::start(self, port)
    }
}

/// Lets this thread, and those that it starts, yield the CPU to a robot's control loop. Only on
/// Linux is that a matter of one thread.
fn lower_priority() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(10);
}
