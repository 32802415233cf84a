//! `mapreduce_shuffle`: serves each reducer its part of the output of a node's maps.

mod request;
mod segment;

use std::io;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::{CONTENT_LENGTH, RETRY_AFTER};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use creel_daemon::Metrics;
use creel_protocol::JobKey;
use futures_util::{StreamExt, TryStreamExt, stream};
use prometheus::{IntCounter, IntCounterVec};
use tokio::sync::Semaphore;
use tracing::warn;

use self::request::Request;
use self::segment::Segment;
use super::roster::Roster;
use crate::folders::Folders;

/// Each holds an open file and a few buffers, and may take one of the 512 threads for disk work.
const MOST_FETCHES: usize = 400;
/// Reducers read this as milliseconds.
const BUSY_PAUSE: &str = "1000";
/// Both sides send these, and check the other's.
const DIALECT: [(&str, &str); 2] = [("name", "mapreduce"), ("version", "1.0.0")];

pub(super) struct ShuffleMetrics {
    requests: IntCounterVec,
    sent_bytes: IntCounter,
}

impl ShuffleMetrics {
    pub fn new(metrics: &Metrics) -> Self {
        let help = "Requests for map output.";
        let requests = metrics.counter("creel_node_shuffle_requests_total", help, &["outcome"]);
        for outcome in ["served", "malformed", "unauthorised", "busy", "failed"] {
            requests.with_label_values(&[outcome]).reset();
        }
        let sent = metrics.counter("creel_node_shuffle_sent_bytes_total", "Map output sent.", &[]);
        Self { requests, sent_bytes: sent.with_label_values::<&str>(&[]) }
    }
}

struct Shuffle {
    /// Part of what a reducer signs.
    port: u16,
    roster: Arc<Roster>,
    folders: Folders,
    room: Arc<Semaphore>,
    metrics: ShuffleMetrics,
}

enum Refusal {
    Malformed(String),
    Unauthorised,
    Busy,
    Failed(io::Error),
}

pub(super) fn start(
    port: u16,
    roster: &Arc<Roster>,
    folders: &Folders,
    metrics: ShuffleMetrics,
) -> Router {
    // Keys are read from the roster itself, so its news needs only to be saved.
    let saver = roster.clone();
    tokio::spawn(async move {
        loop {
            let (app, news) = saver.next_news().await;
            saver.told(app, news).await;
        }
    });
    let room = Semaphore::new(MOST_FETCHES).into();
    let shuffle = Shuffle { port, roster: roster.clone(), folders: folders.clone(), room, metrics };
    Router::new().route("/mapOutput", get(answer)).with_state(Arc::new(shuffle))
}

async fn answer(State(shuffle): State<Arc<Shuffle>>, uri: Uri, headers: HeaderMap) -> Response {
    let (outcome, response) = match shuffle.serve(&uri, &headers).await {
        Ok(response) => ("served", response),
        Err(Refusal::Malformed(why)) => {
            ("malformed", (StatusCode::BAD_REQUEST, why).into_response())
        }
        Err(Refusal::Unauthorised) => {
            let why = "the job is not on this node, or the request is not signed with its key";
            ("unauthorised", (StatusCode::UNAUTHORIZED, why).into_response())
        }
        Err(Refusal::Busy) => {
            ("busy", (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, BUSY_PAUSE)]).into_response())
        }
        Err(Refusal::Failed(error)) => {
            warn!(%error, "cannot serve a map's output");
            ("failed", (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response())
        }
    };
    shuffle.metrics.requests.with_label_values(&[outcome]).inc();
    (DIALECT, response).into_response()
}

impl Shuffle {
    async fn serve(&self, uri: &Uri, headers: &HeaderMap) -> Result<Response, Refusal> {
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        if DIALECT.iter().any(|(name, value)| header(name) != Some(value)) {
            return Err(Refusal::Malformed("this is version 1.0.0 of MapReduce's shuffle".into()));
        }
        let query = uri.query().unwrap_or_default();
        let Request { app, reduce, maps } = query.parse().map_err(Refusal::Malformed)?;
        let key = self.roster.data_of(app).and_then(|data| JobKey::decode(&data).ok());
        let (key, signature) = key.zip(header("UrlHash")).ok_or(Refusal::Unauthorised)?;
        if !key.has_signed(&format!("{}{}?{query}", self.port, uri.path()), signature) {
            return Err(Refusal::Unauthorised);
        }

        let place = self.room.clone().try_acquire_owned().map_err(|_| Refusal::Busy)?;
        let folders = self.folders.clone();
        let find_all = move || {
            let folders = folders.app_folders(app);
            maps.iter().map(|map| Segment::find(&folders, map, reduce)).collect()
        };
        let segments: io::Result<Vec<_>> =
            tokio::task::spawn_blocking(find_all).await.unwrap_or_else(|panic| Err(panic.into()));
        let segments = segments.map_err(Refusal::Failed)?;
        let length = segments.iter().map(Segment::length).fold(0, u64::saturating_add);
        let sent_bytes = self.metrics.sent_bytes.clone();
        let chunks = stream::iter(segments).then(Segment::stream).try_flatten();
        let chunks = chunks.inspect_ok(move |chunk| {
            let _held_until_the_last_chunk = &place;
            sent_bytes.inc_by(chunk.len() as u64);
        });
        let headers =
            [(CONTENT_LENGTH.as_str(), length.to_string()), ("ReplyHash", key.sign(signature))];
        Ok((headers, Body::from_stream(chunks)).into_response())
    }
}
