//! The server, through a socket. What the page makes of it is tested in `browser/`.

mod following;
mod live;
mod model;
mod safety;
mod search;
mod summaries;
mod support;
