//! The page's files, built into the program.

use super::reply::{self, Reply};

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../page/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = files![
    "icon.svg",
    "index.html",
    "lib/api.js",
    "lib/cache.js",
    "lib/camera.js",
    "lib/chart.js",
    "lib/click.js",
    "lib/colour.js",
    "lib/dom.js",
    "lib/downloads.js",
    "lib/jobs.js",
    "lib/route.js",
    "lib/times.js",
    "lib/words.js",
    "main.js",
    "parts/card.js",
    "parts/closeup.js",
    "parts/facts.js",
    "parts/media.js",
    "parts/scene.js",
    "parts/senses.js",
    "parts/sketch.js",
    "styles/base.css",
    "styles/closeup.css",
    "styles/live.css",
    "styles/parts.css",
    "styles/views.css",
    "views/badges.js",
    "views/buttons.js",
    "views/dots.js",
    "views/dreams.js",
    "views/filters.js",
    "views/forgetting.js",
    "views/gestures.js",
    "views/live.js",
    "views/map.js",
    "views/memories.js",
    "views/results.js",
    "views/search.js",
    "views/timeline.js",
    "views/world.js",
];

pub(super) fn find(path: &str) -> Option<Reply> {
    let wanted = if path == "/" { "index.html" } else { path.strip_prefix('/')? };
    let &(name, text) = FILES.iter().find(|(name, _)| *name == wanted)?;
    let media_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Some(reply::bytes(media_type, text))
}
