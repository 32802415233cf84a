//! The HTTP port that every role has.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::Metrics;

/// Serves `routes`, `/healthz` and `/metrics` until `stop`.
pub async fn serve(
    listener: TcpListener,
    routes: Router,
    metrics: Metrics,
    stop: CancellationToken,
) {
    let scrape = async move || ([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], metrics.scrape());
    let routes = routes.route("/healthz", get(async || "ok\n")).route("/metrics", get(scrape));
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    // Closing kept-alive connections matters to a process that goes on to serve something else.
    let server =
        axum::serve(listener, routes).with_graceful_shutdown(stop.clone().cancelled_owned());
    stop.run_until_cancelled(server.into_future()).await;
}
