//! A request's way from its connection to a worker thread, and its reply's way back.

use std::collections::HashMap;
use std::sync::Arc;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Body, Bytes, Incoming};
use hyper::http::request::Parts;
use hyper::{Method, Request, Response, StatusCode};
use tokio::sync::{Mutex, OwnedMutexGuard, OwnedSemaphorePermit};
use tokio::task::{JoinError, spawn_blocking};

use super::outbox::Outbox;
use super::routes::{self, PAYLOAD_PATH, PICTURE_PATH, SEARCH_PATH};
use super::secret::Secret;
use super::{HttpError, guard};
use crate::View;
use crate::api::PICTURE_BYTES_MAX;

/// Each of these serves one request at a time. A payload and a picture are held whole in RAM, and
/// searches that wait for a model must not take up all the workers.
const ONE_AT_A_TIME: [&str; 3] = [PAYLOAD_PATH, PICTURE_PATH, SEARCH_PATH];

/// What all connections share.
pub(super) struct Service {
    pub view: View,
    secret: Secret,
    outbox: Outbox,
    turns: HashMap<&'static str, Arc<Mutex<()>>>,
}

impl Service {
    pub fn new(view: View, secret: Secret) -> Self {
        let turns = ONE_AT_A_TIME.map(|path| (path, Arc::default())).into();
        Self { view, secret, outbox: Outbox::new(), turns }
    }

    /// `permit` is the connection's share of the limit on connections. The work keeps it too, so
    /// clients that hang up cannot pile work up.
    pub async fn respond(
        self: Arc<Self>,
        request: Request<Incoming>,
        permit: Arc<OwnedSemaphorePermit>,
    ) -> Result<Response<Full<Bytes>>, JoinError> {
        let (head, body) = request.into_parts();
        let refuse = |error: HttpError| Ok(error.reply(&head).map(Full::from));
        let path = match guard::check(&head, &self.secret) {
            Ok(path) => path.to_string(),
            Err(error) => return refuse(error),
        };
        let mut turn = self.wait_for_turn(&path).await;
        let body = match receive(&head, &path, body).await {
            Ok(body) => body,
            Err(error) => return refuse(error),
        };

        let request = Arc::new(routes::Request { head, path, body });
        let mut reserved = None;
        // Only large replies go round again, and those come from requests that change nothing.
        loop {
            let (service, request_copy, permit) =
                (Arc::clone(&self), request.clone(), permit.clone());
            let work = spawn_blocking(move || {
                let _held = (permit, turn);
                let (head, body) =
                    routes::answer(&service.view, &service.secret, &request_copy).into_parts();
                let body = service.outbox.admit(body, reserved);
                body.map(|body| Response::from_parts(head, Full::new(body)))
            });
            match work.await? {
                Ok(response) => return Ok(response),
                Err(shortage) => reserved = Some(self.outbox.wait_for_room(shortage).await),
            }
            turn = self.wait_for_turn(&request.path).await;
        }
    }

    async fn wait_for_turn(&self, path: &str) -> Option<OwnedMutexGuard<()>> {
        Some(Arc::clone(self.turns.get(path)?).lock_owned().await)
    }
}

/// Reads the body, which only a picture may have.
async fn receive(head: &Parts, path: &str, body: Incoming) -> Result<Bytes, HttpError> {
    let too_large = |why: &str| HttpError::new(StatusCode::PAYLOAD_TOO_LARGE, why);
    if body.is_end_stream() {
        return Ok(Bytes::new());
    }
    if head.method != Method::POST || path != PICTURE_PATH {
        return Err(too_large("this request must have no body"));
    }
    let limit =
        format!("a picture must arrive whole, in at most {} MB", PICTURE_BYTES_MAX / 1_000_000);
    if body.size_hint().lower() > PICTURE_BYTES_MAX as u64 {
        return Err(too_large(&limit));
    }
    let received = Limited::new(body, PICTURE_BYTES_MAX).collect().await;
    Ok(received.map_err(|_| too_large(&limit))?.to_bytes())
}
