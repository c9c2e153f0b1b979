//! What goes out, and the headers that keep a store's content from ever running in a browser.

use dormouse::Payload;
use hyper::StatusCode;
use hyper::header::{
    ACCEPT, CONTENT_DISPOSITION, CONTENT_SECURITY_POLICY, CONTENT_TYPE, HeaderValue, LOCATION,
};
use hyper::http::request::Parts;
use serde::Serialize;
use serde_json::json;

use super::secret::Secret;

pub(super) type Reply = hyper::Response<Vec<u8>>;

/// With Trusted Types and no policy, the browser refuses `innerHTML` and its kin outright.
const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self' blob:; media-src blob:; connect-src 'self'; base-uri 'none'; \
    form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; \
    trusted-types 'none'";
const PAYLOAD_POLICY: &str = "default-src 'none'; frame-ancestors 'none'; sandbox";
const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", PAGE_POLICY),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// An error, with the status that it is told by.
#[derive(Debug)]
pub(crate) struct HttpError {
    status: StatusCode,
    message: String,
    /// Of a mistake in a condition, in characters from 1.
    position: Option<usize>,
}

impl HttpError {
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        Self { status, message: message.to_string(), position: None }
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn missing(message: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    /// JSON for the page's scripts, and plain text for someone who opened the address.
    pub(super) fn reply(self, request: &Parts) -> Reply {
        let accepted = request.headers.get(ACCEPT);
        let mut reply = if accepted.is_some_and(|types| types.as_bytes().starts_with(b"text/html"))
        {
            bytes("text/plain; charset=utf-8", self.message)
        } else {
            json(&json!({ "error": self.message, "position": self.position }))
        };
        *reply.status_mut() = self.status;
        reply
    }
}

impl From<dormouse::Error> for HttpError {
    fn from(error: dormouse::Error) -> Self {
        use dormouse::Error::{Condition, Invalid, TooLarge, UnknownId, UnknownModality};
        match error {
            UnknownId(_) => Self::missing(error),
            Condition { position, .. } => Self { position: Some(position), ..Self::invalid(error) },
            UnknownModality { .. } | Invalid(_) | TooLarge { .. } => Self::invalid(error),
            _ => Self::new(StatusCode::INTERNAL_SERVER_ERROR, error),
        }
    }
}

/// The type is static, so that none of a store's text can end up in a header.
pub(super) fn bytes(media_type: &'static str, bytes: impl Into<Vec<u8>>) -> Reply {
    let mut reply = Reply::new(bytes.into());
    for (name, value) in HEADERS.into_iter().chain([(CONTENT_TYPE.as_str(), media_type)]) {
        reply.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    reply
}

pub(super) fn json(value: &impl Serialize) -> Reply {
    bytes("application/json", serde_json::to_vec(value).expect("its keys are strings"))
}

/// Sends the browser to the page's own address, which its relative links need.
pub(super) fn redirect_to_page(secret: &Secret) -> Reply {
    let mut reply = bytes("text/plain", "");
    *reply.status_mut() = StatusCode::TEMPORARY_REDIRECT;
    let path = HeaderValue::try_from(format!("/{}/", secret.as_str()));
    reply.headers_mut().insert(LOCATION, path.expect("a secret is hexadecimal"));
    reply
}

/// For an address that has the secret, but names nothing.
pub(super) fn no_such_page(secret: &Secret) -> Reply {
    let link = format!("<a href=\"/{}/\">Open the store</a>", secret.as_str());
    let page = format!("<!doctype html><title>Dormouse</title><p>There is no such page. {link}.");
    let mut reply = bytes("text/html; charset=utf-8", page);
    *reply.status_mut() = StatusCode::NOT_FOUND;
    reply
}

/// A picture or a sound as what it is, and anything else as a download.
pub(super) fn payload(payload: Payload) -> Reply {
    let media_type = crate::api::harmless_type(&payload.media_type);
    let mut reply = bytes(media_type.unwrap_or("application/octet-stream"), payload.bytes);
    let headers = reply.headers_mut();
    headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(PAYLOAD_POLICY));
    if media_type.is_none() {
        headers.insert(CONTENT_DISPOSITION, HeaderValue::from_static("attachment"));
    }
    reply
}
