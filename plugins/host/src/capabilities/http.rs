use std::error::Error;
use std::path::PathBuf;

use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, redirect};
use url::Url;

use super::files::read_secret;
use super::waiting::block_on;
use super::{install_cryptography, not_granted};
use crate::HttpService;
use crate::bindings::http::{Host, Method, Request, Response};
use crate::sandbox::State;

const MAX_BODY_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub(super) struct Service {
    client: Client,
    base: Url,
    bearer_token_file: Option<PathBuf>,
}

impl Host for State {
    fn send(&mut self, name: String, request: Request) -> Result<Response, String> {
        let service =
            self.granted.http.get(&name).ok_or_else(|| not_granted("http", &name))?.clone();
        let patience = self.waiting_left;
        self.wait_for(move || block_on(patience, service.send(request)))
            .map_err(|problem| format!("the HTTP service {name:?}: {problem}"))
    }
}

impl Service {
    pub(super) fn new(grant: &HttpService) -> Result<Self, String> {
        let base = Url::parse(&grant.url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| format!("{:?} is not a URL such as \"https://host/path\"", grant.url))?;
        if base.password().is_some() {
            return Err(
                "the URL holds a password, which would be shown; use bearer-token-file".into()
            );
        }
        install_cryptography();
        let mut client = Client::builder()
            .redirect(redirect::Policy::none())
            .no_proxy()
            // Each request has a runtime of its own, which a kept connection would not outlive.
            .pool_max_idle_per_host(0);
        if base.scheme() == "http" {
            client = client.tls_certs_only([]);
        }
        let client = client.build().map_err(with_causes)?;
        Ok(Self { client, base, bearer_token_file: grant.bearer_token_file.clone() })
    }

    /// Always the granted URL or one below it.
    fn url(&self, path: &[String], query: &[(String, String)]) -> Result<Url, String> {
        // Some servers decode an escaped slash before they resolve dots.
        let climbs = |segment: &&String| {
            segment.split(['/', '\\', ';']).any(|part| matches!(part, "." | ".."))
                || segment.is_empty()
                || segment.contains(char::is_control)
        };
        if let Some(segment) = path.iter().find(climbs) {
            return Err(format!("{segment:?} cannot be a segment of a path"));
        }
        let mut url = self.base.clone();
        if let (Ok(mut segments), false) = (url.path_segments_mut(), path.is_empty()) {
            segments.pop_if_empty().extend(path);
        }
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        Ok(url)
    }

    async fn send(&self, request: Request) -> Result<Response, String> {
        let url = self.url(&request.path, &request.query)?;
        let mut outgoing = match request.method {
            Method::Get => self.client.get(url),
            Method::Post => self.client.post(url),
        };
        if let Some(json) = request.json {
            outgoing = outgoing.header(CONTENT_TYPE, "application/json").body(json);
        }
        if let Some(path) = &self.bearer_token_file {
            outgoing = outgoing.bearer_auth(read_secret(path)?);
        }
        let mut response = outgoing.send().await.map_err(with_causes)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(with_causes)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_BODY_BYTES {
                return Err(format!("its answer is over {} MiB", MAX_BODY_BYTES >> 20));
            }
        }
        let body = String::from_utf8(body).map_err(|_| "its answer is not UTF-8 text")?;
        Ok(Response { status: response.status().as_u16(), body })
    }
}

fn with_causes(error: reqwest::Error) -> String {
    let error: &dyn Error = &error.without_url();
    let chain = std::iter::successors(Some(error), |error| (*error).source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_request_leaves_the_granted_url(
            path in prop::collection::vec(r"(\.|\.\.|/|\\|%2e|%2F|\?|#|@|:|\t|a){1,3}", 1..4),
        ) {
            let grant = HttpService { url: "http://127.0.0.1/api/".into(), bearer_token_file: None };
            if let Ok(url) = Service::new(&grant).unwrap().url(&path, &[]) {
                prop_assert!(url.as_str().starts_with(&grant.url), "{url}");
                prop_assert_eq!(url.path_segments().unwrap().count(), 1 + path.len());
                prop_assert_eq!((url.query(), url.fragment()), (None, None));
            }
        }
    }
}
