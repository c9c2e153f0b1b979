//! The server: one thread for all sockets, and a few for the answers.
//!
//! A connection carries one request and has a deadline, so a client that stalls holds nothing but
//! its own socket and its reply, and not for long.

mod assets;
mod guard;
mod outbox;
mod reply;
mod routes;
mod secret;
mod service;

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::sync::{Semaphore, oneshot};

pub(crate) use reply::HttpError;
use secret::Secret;
use service::Service;

use crate::{Error, PORT_DEFAULT, View};

/// The request line and the headers together.
const HEAD_BYTES_MAX: usize = 32 << 10;
const HEAD_TIME_MAX: Duration = Duration::from_secs(5);
const CONNECTION_TIME_MAX: Duration = Duration::from_secs(60);
/// Further ones wait in the system's queue.
const CONNECTIONS_MAX: usize = 256;
const WORKERS: usize = 4;
/// After a failure to accept, as when the process is out of files.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
const TIDYING_PERIOD: Duration = Duration::from_secs(2);

/// Serves the page until it is dropped.
#[must_use = "dropping it stops it"]
pub struct Server {
    address: SocketAddr,
    url: String,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    pub(crate) fn start(view: View, port: Option<u16>) -> Result<Self, Error> {
        let bind = |port| {
            TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|cause| Error::Port(port, cause))
        };
        let listener = port.map_or_else(|| bind(PORT_DEFAULT).or_else(|_| bind(0)), bind)?;
        Self::spawn(view, listener).map_err(Error::Start)
    }

    fn spawn(view: View, listener: TcpListener) -> io::Result<Self> {
        let address = listener.local_addr()?;
        let secret = Secret::generate()?;
        let url = format!("http://{address}/{}/", secret.as_str());
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder.enable_all().max_blocking_threads(WORKERS).build()?;
        listener.set_nonblocking(true)?;
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
        let (stop, stopped) = oneshot::channel();
        let thread = thread::Builder::new().name("view-server".into()).spawn(move || {
            if view.live.is_some() {
                crate::lower_priority();
            }
            let service = Arc::new(Service::new(view, secret));
            runtime.spawn(keep_tidy(Arc::clone(&service)));
            runtime.spawn(accept(listener, service));
            _ = runtime.block_on(stopped);
        })?;
        Ok(Self { address, url, running: Some((stop, thread)) })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// What to open in a browser. It holds the secret that lets anyone in, so keep it private.
    pub fn url(&self) -> String {
        self.url.clone()
    }
}

impl Drop for Server {
    /// Its threads hold the store open, so they must be gone before anyone opens it again.
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

/// Runs whether or not a browser is there.
async fn keep_tidy(service: Arc<Service>) {
    loop {
        tokio::time::sleep(TIDYING_PERIOD).await;
        let service = Arc::clone(&service);
        _ = tokio::task::spawn_blocking(move || crate::api::tidy(&service.view)).await;
    }
}

async fn accept(listener: tokio::net::TcpListener, service: Arc<Service>) {
    let permits = Arc::new(Semaphore::new(CONNECTIONS_MAX));
    let mut http = http1::Builder::new();
    http.keep_alive(false).max_header_size(HEAD_BYTES_MAX);
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME_MAX);
    while let Ok(permit) = Arc::clone(&permits).acquire_owned().await {
        let Ok((socket, _)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let (service, permit) = (Arc::clone(&service), Arc::new(permit));
        let respond = move |request| Arc::clone(&service).respond(request, Arc::clone(&permit));
        let connection = http.serve_connection(TokioIo::new(socket), service_fn(respond));
        tokio::spawn(tokio::time::timeout(CONNECTION_TIME_MAX, connection));
    }
}
