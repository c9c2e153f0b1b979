//! Which address gives what. `GET` only reads, and only `POST` reaches the robot.

use hyper::body::Incoming;
use hyper::{Method, Request, StatusCode};
use serde::de::DeserializeOwned;

use super::reply::{self, Refusal, Reply, json};
use super::secret::Secret;
use super::{assets, guard};
use crate::View;
use crate::api::{self, Asked};

pub(super) const PAYLOAD_PATH: &str = "/api/payload";

pub(super) fn answer(view: &View, secret: &Secret, request: &Request<Incoming>) -> Reply {
    let query = request.uri().query().unwrap_or_default();
    let answer = guard::check(request, secret).and_then(|path| match *request.method() {
        Method::GET | Method::HEAD if path.is_empty() => Ok(reply::redirect_to_page(secret)),
        Method::GET | Method::HEAD => {
            assets::find(path).map_or_else(|| read(view, path, query), Ok)
        }
        Method::POST => act(view, path, query),
        _ => Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "only GET and POST are understood")),
    });
    answer.unwrap_or_else(Refusal::reply)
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
        "/api/dreams" => json(&api::dreams(asked, &parse(query)?)?),
        "/api/forgetting" => json(&api::forgetting(asked, &parse(query)?)?),
        "/api/live" => json(&asked.live()?.news(&asked.snapshot)),
        _ => return Err(Refusal::missing("there is no such page")),
    })
}

fn act(view: &View, path: &str, query: &str) -> Result<Reply, Refusal> {
    let asked = Asked::new(view);
    match path {
        "/api/press" => asked.live()?.press(&parse(query)?),
        "/api/pace" => asked.live()?.set_pace(&parse(query)?)?,
        _ => return Err(Refusal::missing("there is no such action")),
    }
    Ok(json(&()))
}

fn parse<T: DeserializeOwned>(query: &str) -> Result<T, Refusal> {
    serde_urlencoded::from_str(query)
        .map_err(|error| Refusal::invalid(format!("the address cannot be understood: {error}")))
}
