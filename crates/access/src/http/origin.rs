//! Keeps pages on other origins from changing anything.
//!
//! A browser names the page's origin in each request for a change. That it equals the `Host` header
//! is not enough, since whoever owns a domain can point it at this daemon. So the host must also be
//! one that nobody else can rebind: an address, `localhost`, or a name in the daemon's settings.

use axum::http::header::{HOST, ORIGIN};
use axum::http::{HeaderMap, StatusCode};
use url::{Host, Position, Url};

use super::Refusal;

#[derive(Default)]
pub(super) struct Origins {
    own_names: Vec<String>,
    /// Where people reach the daemon. A gateway there may rewrite `Host`.
    public: Option<Url>,
}

impl Origins {
    pub fn new(own_names: Vec<String>, public: Option<&str>) -> Self {
        Self { own_names, public: public.and_then(|url| url.parse().ok()) }
    }

    pub fn check(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let Some(origin) = headers.get(ORIGIN) else { return Ok(()) };
        let page = origin.to_str().ok().and_then(|text| text.parse().ok());
        let asked = headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
        if page.is_some_and(|page| self.is_own(&page, asked)) {
            return Ok(());
        }
        let message = format!(
            "Creel takes no changes from web pages on other origins, such as {origin:?}; if that \
             is this console's own address, set `router.url` to it"
        );
        Err(Refusal(StatusCode::FORBIDDEN, message))
    }

    fn is_own(&self, page: &Url, asked: &str) -> bool {
        let public = self.public.as_ref();
        let is_known = match page.host() {
            Some(Host::Domain(name)) => {
                name == "localhost"
                    || self.own_names.iter().any(|own| own.eq_ignore_ascii_case(name))
                    || public.is_some_and(|url| url.host_str() == Some(name))
            }
            address => address.is_some(),
        };
        let is_same = page[Position::BeforeHost..Position::AfterPort].eq_ignore_ascii_case(asked);
        (is_known && is_same) || public.is_some_and(|url| url.origin() == page.origin())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_daemon_s_own_pages_make_changes() {
        let origins = Origins::new(vec!["RM1".into()], Some("https://creel.example"));
        for (origin, host, is_allowed) in [
            ("http://127.0.0.1:8088", "127.0.0.1:8088", true),
            ("http://[::1]:8088", "[::1]:8088", true),
            ("http://localhost:9000", "localhost:9000", true),
            ("https://rm1:8088", "rm1:8088", true),
            ("https://creel.example", "10.0.0.1:8088", true),
            ("https://creel.example:8089", "creel.example:8089", true),
            ("https://creel.example:8089", "creel.example", false),
            ("http://127.0.0.1:8089", "127.0.0.1:8088", false),
            ("http://rebound.example:8088", "rebound.example:8088", false),
            ("http://creel.example", "10.0.0.1:8088", false),
            ("null", "127.0.0.1:8088", false),
            ("file:///page.html", "", false),
        ] {
            let headers =
                [(ORIGIN, origin), (HOST, host)].map(|(it, text)| (it, text.parse().unwrap()));
            assert_eq!(
                origins.check(&HeaderMap::from_iter(headers)).is_ok(),
                is_allowed,
                "{origin}"
            );
        }
    }
}
