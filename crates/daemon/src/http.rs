//! The HTTP port that every role has.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use crate::Metrics;

/// Past this, a new connection is closed at once.
const MOST_CONNECTIONS: usize = 10_000;
/// For the next request's header. Longer than clients keep an idle connection, so that they close first.
const HEADER_TIMEOUT: Duration = Duration::from_secs(120);

/// Serves `routes`, `/healthz` and `/metrics` until `stop`, which closes open connections too.
pub async fn serve(
    mut listener: TcpListener,
    routes: Router,
    metrics: Metrics,
    stop: CancellationToken,
) {
    // Off the workers, which heartbeats need.
    let scrape = async move || match spawn_blocking(move || metrics.scrape()).await {
        Ok(page) => Ok(([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], page)),
        Err(_) => Err(StatusCode::INTERNAL_SERVER_ERROR),
    };
    let routes = routes.route("/healthz", get(async || "ok\n")).route("/metrics", get(scrape));
    let room = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT);
    while let Some((stream, _)) = stop.run_until_cancelled(Listener::accept(&mut listener)).await {
        let Ok(place) = room.clone().try_acquire_owned() else { continue };
        let _ = stream.set_nodelay(true);
        let connection =
            http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes.clone()));
        tokio::spawn(
            stop.clone().run_until_cancelled_owned(async move { drop((connection.await, place)) }),
        );
    }
}
