//! One request to a master, and its answer. Only the headers named here cross, so the viewer's
//! credentials never reach the master, and its cookies and policies never reach the browser.

use axum::body::Body;
use axum::extract::Request;
use axum::http::header::*;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use creel_access::Visitor;
use futures_util::StreamExt;

use super::destination::{Asked, Destination};
use super::{OWN_VIA, Proxy};
use crate::http::Problem;

const LARGEST_REQUEST: usize = 1024 * 1024;
/// YARN's name for a viewer who has not signed in. With no name at all, Spark skips its ACLs.
const ANONYMOUS: &str = "dr.who";

const TO_MASTER: [HeaderName; 8] = [
    ACCEPT,
    ACCEPT_ENCODING,
    ACCEPT_LANGUAGE,
    CONTENT_TYPE,
    IF_MODIFIED_SINCE,
    IF_NONE_MATCH,
    RANGE,
    USER_AGENT,
];
const TO_VIEWER: [HeaderName; 13] = [
    CACHE_CONTROL,
    CONTENT_DISPOSITION,
    CONTENT_ENCODING,
    CONTENT_LANGUAGE,
    CONTENT_RANGE,
    CONTENT_SECURITY_POLICY,
    CONTENT_TYPE,
    ETAG,
    EXPIRES,
    LAST_MODIFIED,
    VARY,
    X_CONTENT_TYPE_OPTIONS,
    X_FRAME_OPTIONS,
];

impl Proxy {
    pub(super) async fn relay(
        &self,
        request: Request,
        asked: &Asked,
        master: &Destination,
    ) -> Result<Response, Problem> {
        let place = self.room.clone().try_acquire_owned().map_err(|_| {
            Problem(StatusCode::SERVICE_UNAVAILABLE, "the tracking proxy is busy; try again".into())
        })?;
        let (app, url) = (asked.app, master.url_of(asked));
        let failed = |cause: &str| {
            let message = format!("cannot fetch the pages of {app} from {}: {cause}", master.0);
            Problem(StatusCode::BAD_GATEWAY, message)
        };
        if url.scheme() != "http" {
            return Err(failed("the tracking proxy does not speak HTTPS"));
        }
        let address = self.permitted_address(app, url.host_str().unwrap_or_default()).await?;
        let mut pinned = url.clone();
        pinned.set_ip_host(address).expect("an http URL has a host");

        let (viewer, body) = request.into_parts();
        let body = axum::body::to_bytes(body, LARGEST_REQUEST).await.map_err(|_| {
            let message =
                format!("the tracking proxy takes requests of up to {LARGEST_REQUEST} bytes");
            Problem(StatusCode::PAYLOAD_TOO_LARGE, message)
        })?;
        let name = viewer.extensions.get().and_then(Visitor::vouched_name);
        let name = name.filter(|name| name.chars().all(fits_a_cookie)).unwrap_or(ANONYMOUS);
        let sending = (self.client.request(viewer.method, pinned))
            .headers(only(&viewer.headers, &TO_MASTER))
            .header(HOST, url.authority())
            .header(COOKIE, format!("proxy-user={name}"))
            .header(VIA, OWN_VIA)
            .body(body);
        let reply = (sending.send().await)
            .map_err(|error| failed(&anyhow::Error::new(error).root_cause().to_string()))?;

        let mut headers = only(reply.headers(), &TO_VIEWER);
        let onward = reply.headers().get(LOCATION).and_then(|to| url.join(to.to_str().ok()?).ok());
        if let Some(onward) = onward {
            if onward.path().starts_with(&format!("/proxy/redirect/{app}")) {
                return Err(failed(&format!(
                    "it serves only the proxy at {}, and this router has another address; check \
                     `yarn.resourcemanager.webapp.address` in the submitter's settings",
                    onward.authority()
                )));
            }
            let onward = master.as_seen_by_viewer(app, &onward).parse().ok();
            headers.extend(onward.map(|onward| (LOCATION, onward)));
        }
        let status = reply.status();
        // The place is held until the last byte has gone.
        let body = reply.bytes_stream().inspect(move |_| _ = &place);
        let mut response = Response::new(Body::from_stream(body));
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        Ok(response)
    }
}

/// Masters do not decode the name.
fn fits_a_cookie(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "._-@$/".contains(letter)
}

fn only(headers: &HeaderMap, names: &[HeaderName]) -> HeaderMap {
    let kept = headers.iter().filter(|(name, _)| names.contains(name));
    kept.map(|(name, value)| (name.clone(), value.clone())).collect()
}
