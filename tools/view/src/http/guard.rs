//! Which requests are let in.
//!
//! Listening on loopback keeps other computers out, but not other sites in the user's browser. One
//! may point its own name at 127.0.0.1, which `Host` gives away, or post a form, which `Origin` does.
//! Nor does it keep other accounts out, which is the job of the [`Secret`].

use hyper::header::{HOST, HeaderName, ORIGIN};
use hyper::http::request::Parts;
use hyper::{Method, StatusCode};

use super::HttpError;
use super::secret::Secret;

const OWN_NAMES: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

/// Returns the request's path, without the secret.
pub(super) fn check<'a>(request: &'a Parts, secret: &Secret) -> Result<&'a str, HttpError> {
    let sole = |name| {
        let mut values = request.headers.get_all(name).iter();
        values.next().filter(|_| values.next().is_none())?.to_str().ok()
    };
    let forbidden = |why: &str| HttpError::new(StatusCode::FORBIDDEN, why);
    let host = sole(HOST)
        .filter(|host| is_own(host) && request.uri.host().is_none_or(is_own))
        .ok_or_else(|| forbidden("the Host must be 127.0.0.1 or localhost; use an SSH tunnel"))?;
    let path = secret.strip_from(request.uri.path())?;
    let origin = sole(ORIGIN).and_then(|origin| origin.strip_prefix("http://"));
    if ![Method::GET, Method::HEAD].contains(&request.method) && origin != Some(host) {
        return Err(forbidden("only the page itself may act, and the Origin is not the page's"));
    }
    // It could not read the answer, but could keep a robot's computer busy making it.
    let is_foreign = sole(HeaderName::from_static("sec-fetch-site"))
        .is_some_and(|site| !["same-origin", "none"].contains(&site));
    if is_foreign && path.starts_with("/api/") {
        return Err(forbidden("another site may not ask about the store"));
    }
    Ok(path)
}

/// The port may be any, since a tunnel's near end has its own.
fn is_own(host: &str) -> bool {
    let with_port = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    let name = with_port.map_or(host, |(name, _)| name);
    OWN_NAMES.iter().any(|own| own.eq_ignore_ascii_case(name))
}
