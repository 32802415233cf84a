//! The tracking proxy: an application's own web pages, under `/proxy/APP/`.
//!
//! Those pages are users' code, and must not run in the console's origin. So the router's main port
//! sends browsers on to a second one, and what it does serve there, to scripts, is sandboxed.

mod destination;
mod hosts;
mod relay;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{ACCEPT, CONTENT_SECURITY_POLICY, HOST, LOCATION, VIA};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use creel_config::RouterSettings;
use creel_daemon::listen;
use creel_model::AppState;
use creel_protocol::Caller;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use self::destination::{Asked, Destination};
use super::Problem;
use crate::Router;

/// Apps that answer slowly cannot take all of the router's connections.
const MOST_AT_ONCE: usize = 1024;
const OWN_VIA: &str = "1.1 creel";

pub(crate) struct Proxy {
    router: Arc<Router>,
    client: reqwest::Client,
    /// `router.proxy-hosts`.
    listed_hosts: Vec<String>,
    pages_port: u16,
    room: Arc<Semaphore>,
}

impl Proxy {
    /// The port on which browsers get apps' pages. `web` is the router's main one.
    pub async fn listen(settings: &RouterSettings, web: SocketAddr) -> anyhow::Result<TcpListener> {
        let any_port = SocketAddr::new(web.ip(), 0).to_string();
        listen(settings.proxy.as_deref().unwrap_or(&any_port), "router.proxy").await
    }

    pub fn new(
        router: Arc<Router>,
        settings: &RouterSettings,
        web: SocketAddr,
        pages: SocketAddr,
    ) -> anyhow::Result<Arc<Self>> {
        // A master serves only the address that its settings give for the router.
        let source = Some(web.ip()).filter(|address| !address.is_unspecified());
        Ok(Arc::new(Self {
            router,
            client: creel_api::http_client_from(source)?,
            listed_hosts: settings.proxy_hosts.clone(),
            pages_port: pages.port(),
            room: Arc::new(Semaphore::new(MOST_AT_ONCE)),
        }))
    }

    /// For the router's main port.
    pub fn routes(self: &Arc<Self>) -> axum::Router {
        let methods = get(beside_console).post(beside_console).put(beside_console);
        axum::Router::new().route("/proxy/{*rest}", methods).with_state(self.clone())
    }

    /// For the second port.
    pub fn page_routes(self: &Arc<Self>) -> axum::Router {
        let unknown = async || {
            let message = "this port serves only applications' pages, under /proxy/APP/";
            Problem(StatusCode::NOT_FOUND, message.into())
        };
        let methods = get(by_itself).post(by_itself).put(by_itself);
        axum::Router::new()
            .route("/proxy/{*rest}", methods)
            .fallback(unknown)
            .with_state(self.clone())
    }

    /// `console` starts the URL of the console's pages, and `pages` that of the app's, if this
    /// request should be sent on to them.
    async fn answer(
        &self,
        request: Request,
        console: &str,
        pages: Option<String>,
    ) -> Result<Response, Problem> {
        if request.headers().get(VIA).is_some_and(|via| via == OWN_VIA) {
            let message = "the application's tracking URL leads back to the tracking proxy";
            return Err(Problem(StatusCode::LOOP_DETECTED, message.into()));
        }
        let asked = Asked::new(request.uri())?;
        let (_, report) = self.router.report(&Caller::Daemon, asked.app).await?;
        let destination = report.tracking_url.as_deref().and_then(Destination::new);
        match (report.state, destination) {
            // Only a master that said goodbye has named a page that outlives it.
            (AppState::Finished, Some(history)) => redirect(history.url_of(&asked).as_str()),
            (AppState::Running, Some(master)) => match pages {
                Some(pages) => redirect(&format!("{pages}{asked}")),
                None if !asked.is_canonical => redirect(&asked.to_string()),
                None => self.relay(request, &asked, &master).await,
            },
            _ => redirect(&format!("{console}/cluster/app/{}", asked.app)),
        }
    }
}

async fn beside_console(State(proxy): State<Arc<Proxy>>, request: Request) -> Response {
    let pages = host_of_browser(request.headers());
    let pages = pages.map(|host| format!("//{}:{}", host.host(), proxy.pages_port));
    let mut response = in_words(proxy.answer(request, "", pages).await);
    response.headers_mut().append(CONTENT_SECURITY_POLICY, HeaderValue::from_static("sandbox"));
    response
}

async fn by_itself(State(proxy): State<Arc<Proxy>>, request: Request) -> Response {
    in_words(proxy.answer(request, &proxy.router.url, None).await)
}

/// The host that a browser named, if the request is one's for a page to show.
fn host_of_browser(headers: &HeaderMap) -> Option<Authority> {
    // Java's clients ask for `text/html` too, but only browsers for this.
    let is_browser = headers.get(ACCEPT)?.to_str().ok()?.contains("application/xhtml+xml");
    headers.get(HOST)?.to_str().ok()?.parse().ok().filter(|_| is_browser)
}

fn redirect(to: &str) -> Result<Response, Problem> {
    Ok((StatusCode::FOUND, [(LOCATION, to)]).into_response())
}

/// A person reads these in a browser's window, so they are plain text.
fn in_words(answer: Result<Response, Problem>) -> Response {
    answer.unwrap_or_else(|Problem(status, message)| (status, message + "\n").into_response())
}
