//! A request's way from its connection to a worker thread, and its reply's way back.

use std::sync::Arc;

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::{Request, Response};
use tokio::sync::{Mutex, OwnedSemaphorePermit};
use tokio::task::{JoinError, spawn_blocking};

use super::outbox::Outbox;
use super::routes;
use super::secret::Secret;
use crate::View;

/// What all connections share.
pub(super) struct Service {
    view: View,
    secret: Secret,
    outbox: Outbox,
    /// A payload is read whole, so only one is read at a time.
    payload_turn: Arc<Mutex<()>>,
}

impl Service {
    pub fn new(view: View, secret: Secret) -> Self {
        Self { view, secret, outbox: Outbox::new(), payload_turn: Arc::default() }
    }

    /// `place` is the connection's share of the limit on connections. The work keeps it too, so
    /// clients that hang up cannot pile work up.
    pub async fn respond(
        self: Arc<Self>,
        request: Request<Incoming>,
        place: Arc<OwnedSemaphorePermit>,
    ) -> Result<Response<Full<Bytes>>, JoinError> {
        let is_payload = request.uri().path().ends_with(routes::PAYLOAD_PATH);
        let request = Arc::new(request);
        let mut reserved = None;
        // Only large replies go round again, and those come from requests that change nothing.
        loop {
            let turn = if is_payload {
                Some(Arc::clone(&self.payload_turn).lock_owned().await)
            } else {
                None
            };
            let (service, request, place) = (Arc::clone(&self), request.clone(), place.clone());
            let work = spawn_blocking(move || {
                let _held = (place, turn);
                let reply = routes::answer(&service.view, &service.secret, &request);
                let (head, body) = reply.into_parts();
                let body = service.outbox.admit(body, reserved);
                body.map(|body| Response::from_parts(head, Full::new(body)))
            });
            match work.await? {
                Ok(response) => return Ok(response),
                Err(shortage) => reserved = Some(self.outbox.wait_for_room(shortage).await),
            }
        }
    }
}
