//! The console's files, which are part of the binary.

use std::hash::{DefaultHasher, Hash, Hasher};

use axum::http::header::*;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

/// Nothing from elsewhere, nothing inline, no frames, and no way to turn a string into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

/// Each is the same document, whose script reads the address. Those under `/cluster` are YARN's.
const PAGES: [&str; 11] = [
    "/",
    "/apps",
    "/apps/{app}",
    "/queues",
    "/nodes",
    "/big-jobs",
    "/plugins",
    "/timeline",
    "/cluster",
    "/cluster/",
    "/cluster/{*page}",
];
const DOCUMENT: &str = include_str!("../../console/index.html");

macro_rules! embed {
    ($($path:literal)+) => {
        &[$(($path, include_str!(concat!("../../console/", $path)))),+]
    };
}

const FILES: &[(&str, &str)] = embed! {
    "address.js" "api.js" "dom.js" "format.js" "keys.js" "live.js" "main.js" "sections.js"
    "shell.js" "tail.js" "yarn-links.js"
    "icon.svg"
    "parts/badge.js" "parts/cost.js" "parts/dialog.js" "parts/filters.js" "parts/icon.js"
    "parts/layout.js" "parts/notice.js"
    "pages/app-kill.js" "pages/app-logs.js" "pages/app.js" "pages/apps.js" "pages/big-jobs.js"
    "pages/nodes.js" "pages/overview.js" "pages/plugins.js" "pages/queues.js" "pages/timeline.js"
    "style/base.css" "style/notices.css" "style/pages.css" "style/parts.css" "style/shell.css"
};

pub(crate) fn routes() -> axum::Router {
    let pages = PAGES.map(|path| (path.to_owned(), "index.html", DOCUMENT));
    let files = FILES.iter().map(|(name, text)| (format!("/console/{name}"), *name, *text));
    pages.into_iter().chain(files).fold(axum::Router::new(), |routes, (path, name, text)| {
        routes.route(&path, get(async move |asked: HeaderMap| serve(name, text, &asked)))
    })
}

/// A browser asks each time whether its copy is current, so an upgrade shows at once.
fn serve(name: &str, text: &'static str, asked: &HeaderMap) -> Response {
    let media_type = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    let tag = format!("\"{:x}\"", hasher.finish());
    let headers = [
        (CONTENT_TYPE, media_type),
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "same-origin"),
        (CACHE_CONTROL, "no-cache"),
        (ETAG, &tag),
    ];
    match asked.get(IF_NONE_MATCH).is_some_and(|known| *known == tag) {
        true => (StatusCode::NOT_MODIFIED, headers).into_response(),
        false => (headers, text).into_response(),
    }
}
