//! The tracking links in reports, which lead to this router's proxy.

use anyhow::{Context, Result};
use creel_config::RouterSettings;
use creel_model::{AppId, AppReport, AttemptReport, web_url};
use reqwest::Url;

use crate::Router;

/// Where people reach this router, with no `/` at the end.
pub(crate) fn own_url(settings: &RouterSettings) -> Result<String> {
    if let Some(text) = &settings.url {
        let is_bare = |url: &Url| {
            url.origin().is_tuple() && url.scheme().starts_with("http") && url.path() == "/"
        };
        let url = Url::parse(text.trim()).ok().filter(is_bare).with_context(|| {
            format!(
                "`router.url` is {text:?}; write a URL with no path, such as \
                 \"http://creel.example.com:8088\""
            )
        })?;
        return Ok(url.origin().ascii_serialization());
    }
    Ok(match settings.http.parse::<std::net::SocketAddr>() {
        Ok(all) if all.ip().is_unspecified() => {
            web_url(format!("{}:{}", nix::unistd::gethostname()?.display(), all.port()))
        }
        _ => web_url(&settings.http),
    })
}

impl Router {
    pub(crate) fn tracking_link(&self, app: AppId) -> String {
        format!("{}/proxy/{app}/", self.url)
    }

    pub(crate) fn linked(&self, report: AppReport) -> AppReport {
        AppReport { tracking_link: Some(self.tracking_link(report.id)), ..report }
    }

    pub(crate) fn linked_attempt(&self, report: AttemptReport) -> AttemptReport {
        AttemptReport { tracking_link: Some(self.tracking_link(report.id.app)), ..report }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(http: &str, url: Option<&str>) -> Result<String> {
        let (http, url) = (http.parse().unwrap(), url.map(String::from));
        own_url(&RouterSettings { http, url, ..RouterSettings::default() })
    }

    #[test]
    fn links_name_a_host_that_people_can_reach() {
        assert_eq!(url("rm.example:80", None).unwrap(), "http://rm.example:80");
        let host = nix::unistd::gethostname().unwrap();
        assert_eq!(url("[::]:8088", None).unwrap(), format!("http://{}:8088", host.display()));
        assert_eq!(url("[::]:8088", Some("https://c.example/")).unwrap(), "https://c.example");
        for bad in ["c.example:8088", "ftp://c.example", "http://c.example/yarn", ""] {
            assert!(url("[::]:8088", Some(bad)).unwrap_err().to_string().contains("router.url"));
        }
    }
}
