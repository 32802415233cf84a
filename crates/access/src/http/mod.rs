//! The guard around HTTP routes.

mod identity;
mod origin;
mod seal;
mod visitor;

use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::extract::{FromRequestParts, MatchedPath, RawPathParams, Request, State};
use axum::http::header::{ALLOW, LOCATION, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use creel_daemon::Metrics;
use creel_daemon::http::{Connection, serve_with};
use creel_model::{AppId, ContainerId, ErrorKind, YarnError};
use creel_protocol::audit::Attempted;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

pub(crate) use self::identity::Proofs;
pub use self::identity::TOKEN_HEADER;
use self::identity::{Identified, USER_HEADER};
pub use self::seal::LogPasses;
pub use self::visitor::Visitor;
use crate::decision::Who;
use crate::party::Party;
use crate::table::{Effect, has_route, route_rule};
use crate::{Guard, INVENTORY};

/// The body of a change that is audited with it.
const LARGEST_ORDER: usize = 64 << 10;

/// Why a request was not served.
pub struct Refusal(pub StatusCode, pub String);

/// Gives a refusal the shape that clients of the request's path expect.
type Wording = fn(&str, Refusal) -> Response;

impl Guard {
    /// Serves `routes` behind the guard, with TLS if it is set up, until `stop`.
    pub fn serve(
        &self,
        listener: TcpListener,
        (routes, wording): (axum::Router, Wording),
        metrics: Metrics,
        stop: CancellationToken,
    ) {
        tracing::debug!(target: INVENTORY, "serves {routes:?}");
        let routes = routes.layer(from_fn_with_state(Arc::new((self.clone(), wording)), answer));
        tokio::spawn(serve_with(self.policy.tls.clone(), listener, routes, metrics, stop));
    }
}

async fn answer(
    State(state): State<Arc<(Guard, Wording)>>,
    request: Request,
    next: Next,
) -> Response {
    let is_safe = request.method().is_safe();
    let answering = async move {
        let ((guard, wording), uri) = (&*state, request.uri().clone());
        let mut extra = HeaderMap::new();
        let outcome = guard.admit(request, next, &mut extra).await;
        let mut response = outcome.unwrap_or_else(|refusal| wording(uri.path(), refusal));
        response.headers_mut().extend(extra);
        response
    };
    if is_safe {
        return answering.await;
    }
    // A change runs to its end, and is audited, even if its client hangs up.
    let finished = tokio::spawn(answering).await;
    finished.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
}

impl Guard {
    /// Puts the headers that the reply needs, whatever it is, in `extra`.
    async fn admit(
        &self,
        request: Request,
        next: Next,
        extra: &mut HeaderMap,
    ) -> Result<Response, Refusal> {
        let (mut parts, body) = request.into_parts();
        let Some((who, effect)) = rule_of(&parts)? else {
            // No route: a fallback may say why not, and nothing else.
            let response = next.run(Request::from_parts(parts, body)).await;
            return match response.status().is_success() {
                true => Err(Refusal(StatusCode::NOT_FOUND, "there is no such route".into())),
                false => Ok(response),
            };
        };
        let connection = *parts.extensions.get::<Connection>().expect("the server adds it");
        let mut attempted = Attempted {
            by: Party::Anonymous.to_string(),
            from: connection.peer.ip(),
            action: format!("{} {}", parts.method, parts.uri.path()),
            subject: String::new(),
        };
        let serving = async {
            if connection.skips_tls && who != Who::Anyone {
                return Err(Refusal(
                    StatusCode::FORBIDDEN,
                    "this port needs TLS; use https://".into(),
                ));
            }
            if effect != Effect::Read {
                self.policy.proofs.origins.check(&parts.headers)?;
            }
            let identified = self.identify(&parts, attempted.from, extra).await;
            attempted.by = identified.party.acting_through(identified.proxy.as_deref());
            let app = app_named(&mut parts, who).await?;
            let verdict = self.hear(&identified.party).decide(who, app).await;
            verdict.map_err(|error| self.refusal(error, &identified, extra))?;
            if parts.method == Method::OPTIONS {
                return Ok([(ALLOW, "GET,HEAD,OPTIONS,POST,PUT")].into_response());
            }
            let body = match effect {
                Effect::Order => quote(body, &mut attempted.subject).await?,
                _ => body,
            };
            let Identified { party, proxy, .. } = identified;
            parts.extensions.insert(Visitor { guard: self.clone(), party, proxy });
            Ok(next.run(Request::from_parts(parts, body)).await)
        };
        let outcome = serving.await;
        audit(attempted, effect, &outcome);
        outcome
    }

    /// One who has not been identified is told how to be.
    fn refusal(&self, error: YarnError, identified: &Identified, extra: &mut HeaderMap) -> Refusal {
        let status = match error.kind {
            ErrorKind::AppNotFound => StatusCode::NOT_FOUND,
            ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            _ if identified.party == Party::Anonymous => StatusCode::UNAUTHORIZED,
            _ => StatusCode::FORBIDDEN,
        };
        if status != StatusCode::UNAUTHORIZED {
            return Refusal(status, error.message);
        }
        let advice = if self.policy.rules().is_secure {
            extra.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Negotiate"));
            "run `kinit`, and use SPNEGO, as `curl --negotiate -u :` does".into()
        } else {
            format!(
                "state your name with ?user.name= or in the {USER_HEADER} header, or send the admin token"
            )
        };
        Refusal(status, identified.fault.clone().unwrap_or(advice))
    }
}

/// `None` if the request has no route.
fn rule_of(parts: &Parts) -> Result<Option<(Who, Effect)>, Refusal> {
    let method = match parts.method {
        // Hadoop's clients sign in with this. The answer has no CORS header, so browsers are told no.
        Method::OPTIONS => return Ok(Some((Who::Reader, Effect::Read))),
        Method::HEAD => "GET",
        _ => parts.method.as_str(),
    };
    let Some(path) = parts.extensions.get::<MatchedPath>().map(MatchedPath::as_str) else {
        return Ok(None);
    };
    route_rule(method, path).map(Some).ok_or_else(|| match has_route(path) {
        true => {
            Refusal(StatusCode::METHOD_NOT_ALLOWED, format!("Creel does not serve {method} {path}"))
        }
        false => Refusal(StatusCode::NOT_IMPLEMENTED, format!("{path} has no access rule")),
    })
}

/// The app that a route is about, if its rule depends on one.
async fn app_named(parts: &mut Parts, who: Who) -> Result<Option<AppId>, Refusal> {
    if !matches!(who, Who::Viewer | Who::LogViewer | Who::Modifier) {
        return Ok(None);
    }
    let parameters = RawPathParams::from_request_parts(parts, &()).await;
    let parameters = parameters.map_err(|bad| Refusal(bad.status(), bad.body_text()))?;
    let (named, status) = match parameters.iter().next() {
        Some(("app", text)) => (text.parse(), StatusCode::BAD_REQUEST),
        Some(("container", text)) => {
            (text.parse().map(|id: ContainerId| id.app()), StatusCode::BAD_REQUEST)
        }
        Some(("rest", text)) => {
            let text = text.strip_prefix("redirect/").unwrap_or(text);
            (text.split('/').next().unwrap_or_default().parse(), StatusCode::NOT_FOUND)
        }
        _ => return Ok(None),
    };
    named.map(Some).map_err(|bad| Refusal(status, bad.to_string()))
}

async fn quote(body: Body, words: &mut String) -> Result<Body, Refusal> {
    let bytes = to_bytes(body, LARGEST_ORDER).await.map_err(|_| {
        let message = format!("this route takes a body of up to {LARGEST_ORDER} bytes");
        Refusal(StatusCode::PAYLOAD_TOO_LARGE, message)
    })?;
    *words = String::from_utf8_lossy(&bytes).into();
    Ok(bytes.into())
}

fn audit(mut attempted: Attempted, effect: Effect, outcome: &Result<Response, Refusal>) {
    let (status, cause) = match outcome {
        Ok(response) => (response.status(), response.status().as_str().to_owned()),
        Err(Refusal(status, message)) => (*status, message.clone()),
    };
    // A submission's reply names the new app.
    if let Some(made) = outcome.as_ref().ok().and_then(|reply| reply.headers().get(LOCATION))
        && status == StatusCode::ACCEPTED
        && attempted.subject.is_empty()
    {
        attempted.subject = String::from_utf8_lossy(made.as_bytes()).into();
    }
    match status {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => attempted.denied(cause),
        _ if effect == Effect::Read => {}
        _ if status.is_client_error() || status.is_server_error() => attempted.failed(cause),
        _ => attempted.done(),
    }
}
