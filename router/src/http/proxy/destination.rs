//! Between the URLs that a viewer sees and those that a master serves.

use std::fmt;

use axum::http::{StatusCode, Uri};
use creel_model::AppId;
use reqwest::Url;

use crate::http::Problem;

/// What a viewer has asked for. It prints as its path and query on the proxy.
pub(super) struct Asked {
    pub app: AppId,
    /// What follows `/proxy/APP/`, still percent-encoded.
    path: String,
    query: Option<String>,
    /// Whether it was asked for as it prints, so that relative links work.
    pub is_canonical: bool,
}

impl Asked {
    pub fn new(uri: &Uri) -> Result<Self, Problem> {
        let rest = uri.path().strip_prefix("/proxy/").unwrap_or_default();
        // A master sends those who come to it directly here.
        let sent_back = rest.strip_prefix("redirect/");
        let rest = sent_back.unwrap_or(rest);
        let (app, path) = rest.split_once('/').unwrap_or((rest, ""));
        let app = app.parse().map_err(|bad| Problem(StatusCode::NOT_FOUND, format!("{bad}")))?;
        let is_canonical = sent_back.is_none() && rest.contains('/');
        Ok(Self { app, path: path.into(), query: uri.query().map(String::from), is_canonical })
    }
}

impl fmt::Display for Asked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "/proxy/{}/{}", self.app, self.path)?;
        self.query.iter().try_for_each(|query| write!(f, "?{query}"))
    }
}

/// A master's tracking URL.
pub(super) struct Destination(pub Url);

impl Destination {
    /// As in YARN, one without a scheme is `http`. Any but a web address counts as none.
    pub fn new(text: &str) -> Option<Self> {
        let scheme = if text.contains("://") { "" } else { "http://" };
        let mut url = Url::parse(&format!("{scheme}{text}")).ok()?;
        url.set_username("").and(url.set_password(None)).ok()?;
        ["http", "https"].contains(&url.scheme()).then_some(Self(url))
    }

    pub fn url_of(&self, asked: &Asked) -> Url {
        let mut url = self.0.clone();
        if !asked.path.is_empty() {
            url.set_path(&format!("{}/{}", self.folder(), asked.path));
        }
        let queries: Vec<_> = self.0.query().into_iter().chain(asked.query.as_deref()).collect();
        url.set_query(Some(queries.join("&")).filter(|query| !query.is_empty()).as_deref());
        url
    }

    /// Where a viewer should go when the master redirects to `url`.
    pub fn as_seen_by_viewer(&self, app: AppId, url: &Url) -> String {
        if url.origin() != self.0.origin() {
            return url.to_string();
        }
        let base = format!("/proxy/{app}");
        let within = |folder: &str| {
            url.path().strip_prefix(folder).filter(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        // Some masters add the proxy's prefix themselves.
        let Some(path) = within(&base).or_else(|| within(self.folder())) else {
            return url.to_string();
        };
        let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
        format!("{base}{path}{query}")
    }

    fn folder(&self) -> &str {
        self.0.path().trim_end_matches('/')
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const BASE: &str = "/proxy/application_1_0001";

    fn asked(path: &str) -> Option<Asked> {
        Asked::new(&path.parse().ok()?).ok()
    }

    #[test]
    fn a_path_and_query_are_joined_to_the_tracking_url() {
        for (tracking, rest, expected) in [
            ("node:4040", "/", "http://node:4040/"),
            ("http://node:4040", "/jobs/a%2Fb/?id=1", "http://node:4040/jobs/a%2Fb/?id=1"),
            ("https://u:p@node/ui/?a=1", "/x?b=2", "https://node/ui/x?a=1&b=2"),
            ("http://node/job/7", "", "http://node/job/7"),
        ] {
            let asked = asked(&format!("{BASE}{rest}")).unwrap();
            assert_eq!(Destination::new(tracking).unwrap().url_of(&asked).as_str(), expected);
        }
        for other in ["javascript:alert(1)", "javascript://x/%0Aalert(1)", "file:///etc", ""] {
            assert!(Destination::new(other).is_none(), "{other}");
        }
    }

    #[test]
    fn a_redirect_stays_on_the_proxy_if_it_stays_with_the_master() {
        let master = Destination::new("node:1/ui/").unwrap();
        let app = asked(BASE).unwrap().app;
        let seen = |url: &str| master.as_seen_by_viewer(app, &url.parse().unwrap());
        assert_eq!(seen("http://node:1/ui/jobs/?a=1"), format!("{BASE}/jobs/?a=1"));
        assert_eq!(seen(&format!("http://node:1{BASE}/jobs/")), format!("{BASE}/jobs/"));
        assert_eq!(seen("http://node:2/ui/jobs/"), "http://node:2/ui/jobs/");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn no_path_leads_to_another_host(rest in r"(/|\.\.|@|:|\\|%2f|\?|evil\.example){0,8}") {
            let master = Destination::new("node:4040").unwrap();
            if let Some(asked) = asked(&format!("{BASE}/{rest}")) {
                prop_assert_eq!(master.url_of(&asked).origin(), master.0.origin());
            }
        }
    }
}
