//! The client's side: tickets from a keytab, or from the cache that `kinit` fills.

use std::ffi::{CStr, CString};
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use tokio::sync::Semaphore;

use crate::gssapi::{Context, Credential, KERBEROS, Name, SPNEGO, Usage};
use crate::principal::name_of;
use crate::{Error, Principal, Result, blocking};

/// Clones share their tickets.
#[derive(Clone)]
pub struct Login {
    source: Arc<Source>,
    /// One at a time, since renewing empties the cache first.
    turns: Arc<Semaphore>,
}

enum Source {
    Ambient,
    Cache(CString),
    Keytab { principal: String, keytab: CString, cache: CString },
}

/// A client's first token is out, and the server has yet to prove itself.
pub struct Initiated {
    context: Context,
    credential: Credential,
    target: Name,
}

impl Login {
    /// The tickets of whoever runs this process: `$KRB5CCNAME`, or the system's default.
    pub fn from_ticket_cache() -> Self {
        Self::new(Source::Ambient)
    }

    pub fn from_ticket_file(file: &Path) -> Result<Self> {
        Ok(Self::new(Source::Cache(file_name(file)?)))
    }

    /// Asks for no ticket until one is needed, so a daemon starts while the KDC is down.
    ///
    /// Tickets are kept in memory. The library fetches a new one at the first use after half of the
    /// last one's life, with the keys that the file has by then.
    pub fn from_keytab(principal: &str, keytab: &Path) -> Result<Self> {
        static LOGINS: AtomicU64 = AtomicU64::new(0);
        let cache = c_string(format!("MEMORY:creel-{}", LOGINS.fetch_add(1, Relaxed)).into())?;
        let (principal, keytab) = (principal.to_owned(), file_name(keytab)?);
        let keys = [(c"keytab", keytab.clone())];
        Name::principal(&principal)
            .and_then(|name| Credential::acquire(Some(&name), Usage::Accept, &[KERBEROS], &keys))
            .map_err(|error| error.while_trying(format!("log in as {principal}")))?;
        Ok(Self::new(Source::Keytab { principal, keytab, cache }))
    }

    fn new(source: Source) -> Self {
        Self { source: source.into(), turns: Semaphore::new(1).into() }
    }

    /// Whom a keytab logs in.
    pub fn principal(&self) -> Option<&str> {
        match &*self.source {
            Source::Keytab { principal, .. } => Some(principal),
            _ => None,
        }
    }

    /// Gives the first token for the server whose principal this is. If it has no realm, the
    /// library finds that of its host.
    pub async fn initiate(&self, server: &str) -> Result<(Initiated, Vec<u8>)> {
        match Principal::parse(server)? {
            Principal { service, host: Some(host), realm: None } => {
                self.start(format!("{service}@{host}"), Name::service, KERBEROS).await
            }
            _ => self.start(server.into(), Name::principal, KERBEROS).await,
        }
    }

    /// The value of an HTTP `Authorization` header, good for one request to `host`.
    pub async fn negotiate_header(&self, host: &str) -> Result<String> {
        let service = format!("HTTP@{}", name_of(host).await);
        let (_, token) = self.start(service, Name::service, SPNEGO).await?;
        Ok(format!("Negotiate {}", BASE64.encode(token)))
    }

    async fn start(
        &self,
        server: String,
        import: fn(&str) -> Result<Name>,
        mechanism: &'static [u8],
    ) -> Result<(Initiated, Vec<u8>)> {
        let (source, action) = (self.source.clone(), format!("get a Kerberos ticket for {server}"));
        let started = blocking(&self.turns, move || {
            let (target, credential) = (import(&server)?, source.credential(mechanism)?);
            let mut context = Context::new();
            let (token, _) = context.initiate(&credential, &target, mechanism, &[])?;
            Ok((Initiated { context, credential, target }, token))
        });
        started.await.map_err(|error| self.advise(error.while_trying(action)))
    }

    fn advise(&self, error: Error) -> Error {
        match self.principal().is_some() || error.is_outage {
            true => error,
            false => Error::new(format!("{error}; if you have no ticket, run `kinit`")),
        }
    }
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.principal().unwrap_or("the ticket cache"))
    }
}

impl Source {
    fn credential(&self, mechanism: &'static [u8]) -> Result<Credential> {
        let acquire = |name: Option<&Name>, from: &[(&CStr, CString)]| {
            Credential::acquire(name, Usage::Initiate, &[mechanism], from)
        };
        match self {
            Self::Ambient => Ok(Credential::ambient()),
            Self::Cache(cache) => acquire(None, &[(c"ccache", cache.clone())]),
            Self::Keytab { principal, keytab, cache } => acquire(
                Some(&Name::principal(principal)?),
                &[(c"client_keytab", keytab.clone()), (c"ccache", cache.clone())],
            ),
        }
    }
}

impl Initiated {
    /// Checks the server's proof that it is the one that was asked for. This needs no KDC.
    pub fn finish(mut self, reply: &[u8]) -> Result<Context> {
        match self.context.initiate(&self.credential, &self.target, KERBEROS, reply) {
            Ok((_, true)) => Ok(self.context),
            Ok(_) => Err(Error::new("the server did not prove who it is")),
            Err(error) => Err(error.while_trying("check who the server is")),
        }
    }
}

/// The library's name for a file of keys or tickets. Its own error would not say why one is unread.
pub(crate) fn file_name(file: &Path) -> Result<CString> {
    std::fs::File::open(file)
        .map_err(|error| Error::new(format!("cannot read {}: {error}", file.display())))?;
    c_string([b"FILE:", file.as_os_str().as_bytes()].concat())
}

fn c_string(bytes: Vec<u8>) -> Result<CString> {
    CString::new(bytes).map_err(|error| Error::new(error.to_string()))
}
