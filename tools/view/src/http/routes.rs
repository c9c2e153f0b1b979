//! Which address gives what. `GET` only reads. `POST` reaches the robot, or brings a picture.

use hyper::body::Bytes;
use hyper::http::request::Parts;
use hyper::{Method, StatusCode};
use serde::de::DeserializeOwned;

use super::assets;
use super::reply::{self, HttpError, Reply, json};
use super::secret::Secret;
use crate::View;
use crate::api::{self, Context};

pub(super) const PAYLOAD_PATH: &str = "/api/payload";
pub(super) const PICTURE_PATH: &str = "/api/picture";
pub(super) const SEARCH_PATH: &str = "/api/search";

/// A request that the guard has let in.
pub(super) struct Request {
    pub head: Parts,
    /// Without the secret.
    pub path: String,
    pub body: Bytes,
}

pub(super) fn answer(
    view: &View,
    secret: &Secret,
    Request { head, path, body }: &Request,
) -> Reply {
    let query = head.uri.query().unwrap_or_default();
    let answer = match head.method {
        Method::GET | Method::HEAD if path.is_empty() => Ok(reply::redirect_to_page(secret)),
        Method::GET | Method::HEAD if path.starts_with("/api/") => read(view, path, query),
        Method::GET | Method::HEAD => {
            Ok(assets::find(path).unwrap_or_else(|| reply::no_such_page(secret)))
        }
        Method::POST => act(view, path, query, body),
        _ => {
            Err(HttpError::new(StatusCode::METHOD_NOT_ALLOWED, "only GET and POST are understood"))
        }
    };
    answer.unwrap_or_else(|error| error.reply(head))
}

fn read(view: &View, path: &str, query: &str) -> Result<Reply, HttpError> {
    let context = &Context::new(view);
    Ok(match path {
        "/api/store" => json(&api::overview(context)?),
        "/api/map" => json(&api::map(context, &parse(query)?, &parse(query)?)?),
        "/api/timeline" => json(&api::timeline(context, &parse(query)?)?),
        "/api/memory" => json(&api::memory(context, &parse(query)?)?),
        "/api/nearest" => json(&api::nearest(context, &parse(query)?)?),
        PAYLOAD_PATH => reply::payload(api::payload(context, &parse(query)?)?),
        SEARCH_PATH => json(&api::search(context, &parse(query)?, &parse(query)?)?),
        "/api/thumbnail" => reply::payload(api::thumbnail(context, &parse(query)?)?),
        "/api/dreams" => json(&api::dreams(context, &parse(query)?)?),
        "/api/forgetting" => json(&api::forgetting(context, &parse(query)?)?),
        "/api/live" => json(&context.live()?.news(&context.snapshot)),
        _ => return Err(HttpError::missing("there is no such page")),
    })
}

fn act(view: &View, path: &str, query: &str, body: &[u8]) -> Result<Reply, HttpError> {
    let context = &Context::new(view);
    match path {
        PICTURE_PATH => return Ok(json(&api::receive_picture(context, body)?)),
        "/api/press" => context.live()?.press(&parse(query)?)?,
        "/api/pace" => context.live()?.set_pace(&parse(query)?)?,
        _ => return Err(HttpError::missing("there is no such action")),
    }
    Ok(json(&()))
}

fn parse<T: DeserializeOwned>(query: &str) -> Result<T, HttpError> {
    serde_urlencoded::from_str(query)
        .map_err(|error| HttpError::invalid(format!("the address cannot be understood: {error}")))
}
