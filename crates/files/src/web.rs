//! `http:` and `https:`: single files, read with no credentials.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::iter::successors;
use std::sync::Arc;

use async_trait::async_trait;
use chrono::DateTime;
use creel_model::ResourceUrl;
use futures_util::{StreamExt, TryStreamExt};
use reqwest::header::{CONTENT_LENGTH, LAST_MODIFIED};
use reqwest::{Client, Method, Response, StatusCode, Url};

use crate::backend::{Backend, Chunks, Modified, Status};
use crate::invalid;
use crate::volume::outage;

pub(crate) fn choose_tls_provider() {
    #[expect(deprecated, reason = "ring is the one provider that Creel runs")]
    let _already_installed = rustls::crypto::ring::default_provider().install_default();
}

pub(crate) fn connect(root: &ResourceUrl) -> io::Result<Arc<dyn Backend>> {
    choose_tls_provider();
    let root = Url::parse(&root.to_string()).map_err(invalid)?;
    Ok(Arc::new(Site { client: Client::builder().build().map_err(translate)?, root }))
}

struct Site {
    client: Client,
    root: Url,
}

impl Site {
    async fn send(&self, method: Method, path: &str) -> io::Result<Response> {
        let mut url = self.root.clone();
        url.path_segments_mut().expect("an http URL has a path").extend(path.split('/').skip(1));
        let reply = self.client.request(method, url).send().await.map_err(translate)?;
        let text = format!("the server answered {}", reply.status());
        Err(match reply.status().as_u16() {
            404 | 410 => io::Error::new(ErrorKind::NotFound, text),
            429 | 502..=504 => outage(text),
            _ => return Ok(reply),
        })
    }
}

#[async_trait]
impl Backend for Site {
    /// A server that refuses `HEAD` says nothing, and may still answer `GET`.
    async fn status(&self, path: &str) -> io::Result<Status> {
        let reply = self.send(Method::HEAD, path).await?;
        let headers = (reply.status() == StatusCode::OK).then(|| reply.headers());
        let header = |name| headers?.get(name)?.to_str().ok();
        let modified = header(LAST_MODIFIED).and_then(|at| DateTime::parse_from_rfc2822(at).ok());
        Ok(Status {
            is_folder: false,
            bytes: header(CONTENT_LENGTH).and_then(|bytes| bytes.parse().ok()),
            modified: modified.map_or(Modified::Unknown, |at| Modified::Seconds(at.timestamp())),
            is_open_to_all: true,
        })
    }

    async fn read(&self, path: &str, offset: u64) -> io::Result<Chunks> {
        if offset > 0 {
            return Err(ErrorKind::Unsupported.into());
        }
        let reply = self.send(Method::GET, path).await?;
        match reply.status() {
            StatusCode::OK => Ok(reply.bytes_stream().map_err(translate).boxed()),
            refusal => Err(io::Error::other(format!("the server answered {refusal}"))),
        }
    }
}

fn translate(error: reqwest::Error) -> io::Error {
    let causes = successors(Some(&error as &(dyn Error + 'static)), |cause| (*cause).source());
    let text = causes.last().map(ToString::to_string).unwrap_or_default();
    // Waiting mends neither a loop of redirects nor a certificate.
    let is_lasting = error.is_builder() || error.is_redirect() || text.contains("certificate");
    if is_lasting { io::Error::other(text) } else { outage(text) }
}
