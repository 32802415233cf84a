//! The HTTP port that every role has.

mod limits;
mod tls;

use std::io;
use std::net::SocketAddr;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::header::CONTENT_TYPE;
use axum::http::{Request, StatusCode};
use axum::routing::get;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use self::limits::{HEADER_TIMEOUT, Impatient, LARGEST_BODY, LARGEST_HEAD, Room};
pub use self::tls::Tls;
use crate::Metrics;

/// The first byte of a TLS handshake. No HTTP method starts with it.
const TLS_HANDSHAKE: u8 = 0x16;

/// Each request has one among its extensions.
#[derive(Clone, Copy, Debug)]
pub struct Connection {
    pub peer: SocketAddr,
    /// The port has TLS, and this client has not used it.
    pub skips_tls: bool,
}

/// Serves `routes`, `/healthz` and `/metrics` until `stop`, which closes open connections too.
pub async fn serve(
    listener: TcpListener,
    routes: Router,
    metrics: Metrics,
    stop: CancellationToken,
) {
    serve_with(None, listener, routes, metrics, stop).await;
}

/// With `tls`, the port still takes plain HTTP, for scrapers and reducers. A route that is not for
/// them must look at its [`Connection`].
pub async fn serve_with(
    tls: Option<Tls>,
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
    let (routes, room) = (routes.layer(DefaultBodyLimit::max(LARGEST_BODY)), Room::default());
    while let Some((stream, peer)) = stop.run_until_cancelled(Listener::accept(&mut listener)).await
    {
        let Some(place) = room.enter(peer.ip()) else { continue };
        let conversation = open(stream, peer, tls.clone(), routes.clone());
        tokio::spawn(
            stop.clone()
                .run_until_cancelled_owned(async move { drop((conversation.await, place)) }),
        );
    }
}

async fn open(
    stream: TcpStream,
    peer: SocketAddr,
    tls: Option<Tls>,
    routes: Router,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut first = [0];
    timeout(HEADER_TIMEOUT, stream.peek(&mut first)).await??;
    let stream = Impatient::new(stream);
    match tls {
        Some(tls) if first == [TLS_HANDSHAKE] => {
            let stream = timeout(HEADER_TIMEOUT, tls.accept(stream)).await??;
            converse(stream, Connection { peer, skips_tls: false }, routes).await
        }
        _ => converse(stream, Connection { peer, skips_tls: tls.is_some() }, routes).await,
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    connection: Connection,
    routes: Router,
) -> io::Result<()> {
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(move |mut request: Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(connection);
        routes.call(request)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_buf_size(LARGEST_HEAD);
    http.serve_connection(TokioIo::new(stream), service).await.map_err(io::Error::other)
}
