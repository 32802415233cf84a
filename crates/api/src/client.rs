//! A client of the router's HTTP API.

use std::fs;
use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use creel_kerberos::Login;
use creel_model::{AppId, VERSION};
use nix::unistd::{Uid, User};
use reqwest::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use reqwest::{Certificate, Method, Request, RequestBuilder, Response, StatusCode, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::history::AppHistory;
use crate::listings::AppQuery;
use crate::up_file::{self, UpFile};
use crate::views::{App, ContainerLogs, Failure, Info, Logs, Node, Queue, Subcluster, Why};

/// States who is calling. A page on another origin cannot send it.
pub const USER_HEADER: &str = "x-creel-user";

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const READ_TIMEOUT: Duration = Duration::from_secs(120);
/// How a router of another release answers a parameter, route, method or field that it lacks.
const NOT_UNDERSTOOD: [StatusCode; 4] = [
    StatusCode::BAD_REQUEST,
    StatusCode::NOT_FOUND,
    StatusCode::METHOD_NOT_ALLOWED,
    StatusCode::UNPROCESSABLE_ENTITY,
];

/// The name that Hadoop's clients would state: `HADOOP_USER_NAME`, or the account's.
pub fn current_user() -> String {
    let stated = std::env::var("HADOOP_USER_NAME").ok().filter(|name| !name.is_empty());
    stated.unwrap_or_else(|| {
        let account = User::from_uid(Uid::current()).ok().flatten();
        account.map_or_else(|| Uid::current().to_string(), |account| account.name)
    })
}

/// For Creel's own daemons, which never redirect. It trusts no certificate.
pub fn http_client() -> Result<reqwest::Client> {
    http_client_from(None)
}

/// The same, with connections that start at `source`.
pub fn http_client_from(source: Option<IpAddr>) -> Result<reqwest::Client> {
    Ok(builder().local_address(source).tls_certs_only([]).build()?)
}

/// For daemons that may use TLS. Without `ca_file` it trusts whom the machine does.
pub fn http_client_for(url: &str, ca_file: Option<&Path>) -> Result<reqwest::Client> {
    let Some(file) = ca_file else {
        return if url.starts_with("https:") { Ok(builder().build()?) } else { http_client() };
    };
    let shown = file.display();
    let text = fs::read(file).with_context(|| format!("cannot read the CA file {shown}"))?;
    let authorities = Certificate::from_pem_bundle(&text).unwrap_or_default();
    ensure!(!authorities.is_empty(), "the CA file {shown} holds no PEM certificate");
    Ok(builder().tls_certs_only(authorities).build()?)
}

fn builder() -> reqwest::ClientBuilder {
    #[expect(deprecated, reason = "ring is the one provider that Creel runs")]
    let _already_installed = rustls::crypto::ring::default_provider().install_default();
    let builder = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
    builder.connect_timeout(CONNECT_TIMEOUT).read_timeout(READ_TIMEOUT)
}

#[derive(Clone)]
pub struct Api {
    http: reqwest::Client,
    base: Url,
    /// Other routers, for when `base` takes no connection.
    spares: Vec<Url>,
    token: Option<String>,
}

impl Api {
    pub fn new(url: &str, token: Option<String>) -> Result<Self> {
        Self::trusting(None, url, token)
    }

    /// `ca_file` says who may have signed the router's certificate.
    pub fn trusting(ca_file: Option<&Path>, url: &str, token: Option<String>) -> Result<Self> {
        let base = Url::parse(url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let base = base.with_context(|| {
            format!("{url:?} is not a router's URL; write one such as http://127.0.0.1:8088")
        })?;
        Ok(Self { http: http_client_for(base.as_str(), ca_file)?, base, spares: Vec::new(), token })
    }

    /// The federation that `creel up` runs in `dir`, as its administrator if the token is readable.
    pub fn in_dir(dir: &Path) -> Result<Self> {
        let path = dir.join(up_file::NAME);
        ensure!(
            path.exists(),
            "no federation is running in {}; start one with `creel up`, or point at one with \
             CREEL_DIR or --url, which CREEL_URL also sets",
            dir.display()
        );
        let unreadable = || format!("cannot read {}", path.display());
        let up: UpFile = serde_json::from_slice(&fs::read(&path).with_context(unreadable)?)
            .with_context(unreadable)?;
        let (router, spares) = up.routers.split_first().with_context(unreadable)?;
        let token = fs::read_to_string(dir.join(up_file::ADMIN_TOKEN)).ok();
        let spares = spares.iter().map(|spare| spare.http.parse().with_context(unreadable));
        let token = token.map(|token| token.trim().into());
        let api = Self::trusting(up.ca_file.as_deref(), &router.http, token)?;
        Ok(Self { spares: spares.collect::<Result<_>>()?, ..api })
    }

    /// The page of metrics of the daemon at `url`, which is sent no credential.
    pub async fn metrics(&self, url: &str) -> Result<String> {
        Ok(self.http.get(format!("{url}/metrics")).send().await?.error_for_status()?.text().await?)
    }

    /// `host:port` for YARN's protocols: of a router that answers, and of any others that do.
    pub async fn rpc_addresses(&self) -> Result<(String, Vec<String>)> {
        let (mut addresses, mut failure) = (Vec::new(), None);
        for base in [&self.base].into_iter().chain(&self.spares) {
            let one = Self { base: base.clone(), spares: Vec::new(), ..self.clone() };
            match one.get::<Info>(&["info"]).await {
                Ok(info) => addresses.push(format!(
                    "{}:{}",
                    base.host_str().unwrap_or_default(),
                    info.rpc_port
                )),
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        match failure {
            Some(failure) if addresses.is_empty() => Err(failure),
            _ => Ok((addresses.remove(0), addresses)),
        }
    }

    pub async fn apps(&self) -> Result<Vec<App>> {
        self.get(&["apps"]).await
    }

    pub async fn app(&self, app: AppId) -> Result<App> {
        self.get(&["apps", &app.to_string()]).await
    }

    pub async fn nodes(&self) -> Result<Vec<Node>> {
        self.get(&["nodes"]).await
    }

    pub async fn queues(&self) -> Result<Vec<Queue>> {
        self.get(&["queues"]).await
    }

    pub async fn subclusters(&self) -> Result<Vec<Subcluster>> {
        self.get(&["subclusters"]).await
    }

    pub async fn why(&self, app: AppId) -> Result<Why> {
        self.get(&["apps", &app.to_string(), "why"]).await
    }

    /// The next few apps of a subcluster, and none once there are no more.
    pub async fn history(&self, subcluster: &str, after: Option<AppId>) -> Result<Vec<AppHistory>> {
        let request = self.request(Method::GET, &["subclusters", subcluster, "history"]);
        self.read(request.query(&[("after", after)])).await
    }

    /// Asks a route that takes an [`AppQuery`], and `options` of its own.
    pub async fn search<T: DeserializeOwned>(
        &self,
        route: &str,
        query: &AppQuery,
        options: &[(&str, String)],
    ) -> Result<T> {
        self.read(self.request(Method::GET, &[route]).query(query).query(options)).await
    }

    /// Returns the app as it then stands.
    pub async fn kill(&self, app: AppId) -> Result<App> {
        self.read(self.request(Method::POST, &["apps", &app.to_string(), "kill"])).await
    }

    pub async fn logs(&self, app: AppId) -> Result<Logs> {
        self.get(&["apps", &app.to_string(), "logs"]).await
    }

    /// One log file from byte `offset`, to be read in chunks.
    pub async fn log_file(&self, of: &ContainerLogs, file: &str, offset: u64) -> Result<Response> {
        let request =
            self.request(Method::GET, &["containers", &of.container.to_string(), "logs", file]);
        self.send(request.query(&[("node", &of.node), ("offset", &offset.to_string())])).await
    }

    /// Makes a change that has no answer but success.
    pub async fn post(&self, path: &[&str], body: &impl Serialize) -> Result<()> {
        self.send(self.request(Method::POST, path).json(body)).await.map(drop)
    }

    /// As [`post`](Self::post), for a route that answers.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        path: &[&str],
        body: &impl Serialize,
    ) -> Result<T> {
        self.read(self.request(Method::POST, path).json(body)).await
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T> {
        self.read(self.request(Method::GET, path)).await
    }

    async fn read<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        match self.send(request).await?.json().await {
            Ok(answer) => Ok(answer),
            Err(error) => {
                let stranger = || format!("{} did not answer as a Creel router does", self.base);
                Err(anyhow!(error).context(self.other_release().await.unwrap_or_else(stranger)))
            }
        }
    }

    /// Says so if the router's release is not this one, which may be why a call went wrong.
    async fn other_release(&self) -> Option<String> {
        let reply = self.deliver(self.request(Method::GET, &["info"])).await.ok()?;
        let Info { version, .. } = reply.json().await.ok()?;
        (version != VERSION).then(|| {
            format!(
                "the router runs Creel {}, and this command is of {VERSION}; try one of the \
                 router's release",
                version.escape_debug()
            )
        })
    }

    /// A request for `path` under `/api/v1`, with the caller's name and credential.
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        url.path_segments_mut()
            .expect("an http URL has a path")
            .pop_if_empty()
            .extend(["api", "v1"])
            .extend(path);
        let request = self.http.request(method, url).header(USER_HEADER, current_user().as_bytes());
        match &self.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }

    /// Turns a refusal into an error with the router's own words.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let reply = self.deliver(request).await?;
        let status = reply.status();
        if status.is_success() {
            return Ok(reply);
        }
        let Ok(Failure { error }) = reply.json().await else {
            bail!("{} answered {status}; is it a Creel router?", self.base)
        };
        if NOT_UNDERSTOOD.contains(&status)
            && let Some(difference) = self.other_release().await
        {
            bail!("{error} ({difference})");
        }
        bail!(error)
    }

    /// Shows a Kerberos ticket if the router asks for one.
    async fn deliver(&self, request: RequestBuilder) -> Result<Response> {
        let mut request = request.build()?;
        let again = request.try_clone();
        let mut reply = self.send_to_any(request).await.map_err(|error| self.explain(error))?;
        if let Some(copy) = again.filter(|_| self.token.is_none() && asks_to_negotiate(&reply)) {
            request = copy;
            *request.url_mut() = reply.url().clone();
            let host = request.url().host_str().unwrap_or_default();
            let ticket = Login::from_ticket_cache().negotiate_header(host).await?;
            request.headers_mut().insert(AUTHORIZATION, ticket.try_into()?);
            reply = self.http.execute(request).await.map_err(|error| self.explain(error))?;
        }
        Ok(reply)
    }

    fn explain(&self, error: reqwest::Error) -> anyhow::Error {
        let (cause, base) = (anyhow!(error).root_cause().to_string(), &self.base);
        if cause.contains("InvalidContentType") {
            return anyhow!(
                "{base} does not speak TLS; write http://, or set `[tls]` on the router"
            );
        }
        if !cause.starts_with("invalid peer certificate") {
            return anyhow!("cannot reach the router at {base} ({cause}); is it running?");
        }
        Untrusted(format!("{base} has an {cause}; name its signer with --ca-file or `tls.ca-file`"))
            .into()
    }

    /// Only a request that reached nobody is sent again.
    async fn send_to_any(&self, mut request: Request) -> reqwest::Result<Response> {
        for spare in &self.spares {
            let Some(copy) = request.try_clone() else { break };
            match self.http.execute(copy).await {
                Err(error) if error.is_connect() => {
                    let url = request.url_mut();
                    let _ = (url.set_host(spare.host_str()), url.set_port(spare.port()));
                }
                outcome => return outcome,
            }
        }
        self.http.execute(request).await
    }
}

fn asks_to_negotiate(reply: &Response) -> bool {
    let challenge = reply.headers().get(WWW_AUTHENTICATE);
    reply.status() == StatusCode::UNAUTHORIZED && challenge.is_some_and(|it| it == "Negotiate")
}

/// A router's certificate was refused, which waiting does not mend.
#[derive(Debug)]
pub struct Untrusted(String);

impl std::fmt::Display for Untrusted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Untrusted {}
