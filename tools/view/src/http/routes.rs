//! Which address gives what. `GET` only reads. `POST` reaches the robot, or brings a picture.

use hyper::body::Bytes;
use hyper::http::request::Parts;
use hyper::{Method, StatusCode};
use serde::de::DeserializeOwned;

use super::assets;
use super::reply::{self, Refusal, Reply, json};
use super::secret::Secret;
use crate::View;
use crate::api::{self, Asked};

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
            Ok(assets::find(path).unwrap_or_else(|| reply::way_back(secret)))
        }
        Method::POST => act(view, path, query, body),
        _ => Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "only GET and POST are understood")),
    };
    answer.unwrap_or_else(|refusal| refusal.reply(head))
}

fn read(view: &View, path: &str, query: &str) -> Result<Reply, Refusal> {
    let asked = &Asked::new(view);
    Ok(match path {
        "/api/store" => json(&api::overview(asked)?),
        "/api/map" => json(&api::map(asked, &parse(query)?, &parse(query)?)?),
        "/api/timeline" => json(&api::timeline(asked, &parse(query)?)?),
        "/api/memory" => json(&api::memory(asked, &parse(query)?)?),
        "/api/nearest" => json(&api::nearest(asked, &parse(query)?)?),
        PAYLOAD_PATH => reply::payload(api::payload(asked, &parse(query)?)?),
        SEARCH_PATH => json(&api::search(asked, &parse(query)?, &parse(query)?)?),
        "/api/thumbnail" => reply::payload(api::thumbnail(asked, &parse(query)?)?),
        "/api/dreams" => json(&api::dreams(asked, &parse(query)?)?),
        "/api/forgetting" => json(&api::forgetting(asked, &parse(query)?)?),
        "/api/live" => json(&asked.live()?.news(&asked.snapshot)),
        _ => return Err(Refusal::missing("there is no such page")),
    })
}

fn act(view: &View, path: &str, query: &str, body: &[u8]) -> Result<Reply, Refusal> {
    let asked = &Asked::new(view);
    match path {
        PICTURE_PATH => return Ok(json(&api::receive_picture(asked, body)?)),
        "/api/press" => asked.live()?.press(&parse(query)?)?,
        "/api/pace" => asked.live()?.set_pace(&parse(query)?)?,
        _ => return Err(Refusal::missing("there is no such action")),
    }
    Ok(json(&()))
}

fn parse<T: DeserializeOwned>(query: &str) -> Result<T, Refusal> {
    serde_urlencoded::from_str(query)
        .map_err(|error| Refusal::invalid(format!("the address cannot be understood: {error}")))
}
