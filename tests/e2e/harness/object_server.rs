//! Enough of S3 on loopback, which is a plain web server too.
//!
//! Paths under `/web/` need no credentials, and the others need [`ObjectServer::KEY`].

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::body::Bytes;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use tokio::runtime::Runtime;

use super::site_xml;

pub struct ObjectServer {
    pub address: SocketAddr,
    held: Arc<Mutex<Held>>,
    _runtime: Runtime,
}

#[derive(Default)]
pub struct Held {
    /// By `/BUCKET/KEY`.
    pub objects: BTreeMap<String, Bytes>,
    pub downloads: usize,
    pub is_overloaded: bool,
}

impl ObjectServer {
    pub const KEY: &str = "test-key";
    /// When every object was written.
    pub const MODIFIED: i64 = 1_700_000_000_000;

    pub fn start() -> Self {
        let (runtime, held) = (Runtime::new().unwrap(), Arc::default());
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap();
        let routes = axum::Router::new().fallback(answer).with_state(Arc::clone(&held));
        runtime.spawn(axum::serve(listener, routes).into_future());
        Self { address, held, _runtime: runtime }
    }

    pub fn held(&self) -> MutexGuard<'_, Held> {
        self.held.lock().unwrap()
    }

    pub fn put(&self, path: &str, contents: impl Into<Bytes>) {
        self.held().objects.insert(path.into(), contents.into());
    }

    /// Writes a `core-site.xml` that sends every bucket here, and has keys for two.
    pub fn write_conf(&self, folder: &Path) {
        let properties = [
            ("endpoint", &*format!("http://{}", self.address)),
            ("bucket.data.access.key", Self::KEY),
            ("bucket.data.secret.key", "secret"),
            ("bucket.stale.access.key", "revoked"),
            ("bucket.stale.secret.key", "secret"),
        ]
        .map(|(name, value)| (format!("fs.s3a.{name}"), value.into()));
        std::fs::create_dir_all(folder).unwrap();
        std::fs::write(folder.join("core-site.xml"), site_xml(&properties)).unwrap();
    }
}

async fn answer(
    State(held): State<Arc<Mutex<Held>>>,
    (method, uri, headers): (Method, Uri, HeaderMap),
    Query(query): Query<HashMap<String, String>>,
    body: Bytes,
) -> Response {
    let mut held = held.lock().unwrap();
    let path = percent_encoding::percent_decode_str(uri.path()).decode_utf8().unwrap();
    let header = |name| headers.get(name).map_or("", |value| value.to_str().unwrap());
    let is_signed = header("authorization").contains(&format!("Credential={}/", ObjectServer::KEY));
    match method {
        _ if held.is_overloaded => StatusCode::SERVICE_UNAVAILABLE.into_response(),
        _ if !is_signed && !path.starts_with("/web/") => StatusCode::FORBIDDEN.into_response(),
        Method::PUT => {
            held.objects.insert(path.into(), body);
            [("etag", "\"1\"")].into_response()
        }
        Method::POST => held.delete(&path, str::from_utf8(&body).unwrap()).into_response(),
        _ if query.contains_key("list-type") => held.list(&path, &query).into_response(),
        _ => {
            held.downloads += usize::from(method == Method::GET);
            held.get(&path, header("range"))
        }
    }
}

impl Held {
    fn get(&self, path: &str, range: &str) -> Response {
        let Some(object) = self.objects.get(path) else {
            return StatusCode::NOT_FOUND.into_response();
        };
        let facts = [("last-modified", "Tue, 14 Nov 2023 22:13:20 GMT"), ("etag", "\"1\"")];
        let Some(start) = range.strip_prefix("bytes=").map(|it| it.trim_end_matches('-')) else {
            return (facts, object.clone()).into_response();
        };
        let part =
            [("content-range", format!("bytes {start}-{}/{}", object.len() - 1, object.len()))];
        let rest = object.slice(start.parse::<usize>().unwrap()..);
        (StatusCode::PARTIAL_CONTENT, facts, part, rest).into_response()
    }

    fn list(&self, bucket: &str, query: &HashMap<String, String>) -> String {
        let prefix = query.get("prefix").map_or("", String::as_str);
        let entry = |(path, object): (&String, &Bytes)| {
            let rest = path.strip_prefix(&format!("{bucket}/{prefix}"))?;
            Some(match rest.split_once('/').filter(|_| query.contains_key("delimiter")) {
                Some((folder, _)) => {
                    format!("<CommonPrefixes><Prefix>{prefix}{folder}/</Prefix></CommonPrefixes>")
                }
                None => format!(
                    "<Contents><Key>{prefix}{rest}</Key><Size>{}</Size>\
                     <LastModified>2023-11-14T22:13:20Z</LastModified></Contents>",
                    object.len()
                ),
            })
        };
        let entries: BTreeSet<_> = self.objects.iter().filter_map(entry).collect();
        format!("<ListBucketResult>{}</ListBucketResult>", String::from_iter(entries))
    }

    fn delete(&mut self, bucket: &str, request: &str) -> String {
        let keys = request.split("<Key>").skip(1).map(|rest| rest.split_once('<').unwrap().0);
        let deleted = keys.map(|key| {
            self.objects.remove(&format!("{bucket}/{key}"));
            format!("<Deleted><Key>{key}</Key></Deleted>")
        });
        format!("<DeleteResult>{}</DeleteResult>", deleted.collect::<String>())
    }
}
