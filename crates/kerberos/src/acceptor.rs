//! The server's side: checks tickets against a keytab, and names their holders.

use std::ffi::CString;
use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use tokio::sync::Semaphore;

use crate::gssapi::{Context, Credential, KERBEROS, Name, SPNEGO, Usage};
use crate::login::file_name;
use crate::{Error, NameRules, Result, blocking};

/// Each check reads the keytab and writes the replay cache.
const CHECKS_AT_ONCE: usize = 8;

/// Reads the keytab for each ticket, so new keys need no restart. It never calls a KDC.
#[derive(Clone)]
pub struct Acceptor {
    keys: Arc<Keys>,
    turns: Arc<Semaphore>,
}

struct Keys {
    principal: String,
    keytab: CString,
    rules: NameRules,
}

pub struct Accepted {
    pub principal: String,
    pub user: String,
    pub context: Context,
    /// Proves the server to the client. Empty if the client did not ask.
    pub reply: Vec<u8>,
}

/// The sender of an HTTP request.
#[derive(Clone, Debug)]
pub struct Negotiated {
    pub principal: String,
    pub user: String,
    /// The value for the response's `WWW-Authenticate` header.
    pub reply: Option<String>,
}

impl Acceptor {
    /// Fails unless the keytab has a key for `principal`. `HTTP/*` stands for each `HTTP` in it.
    pub fn new(principal: &str, keytab: &Path, rules: NameRules) -> Result<Self> {
        let keys = Keys { principal: principal.into(), keytab: file_name(keytab)?, rules };
        keys.credential(&[KERBEROS])
            .map_err(|it| it.while_trying(format!("serve as {principal}")))?;
        Ok(Self { keys: keys.into(), turns: Semaphore::new(CHECKS_AT_ONCE).into() })
    }

    pub fn principal(&self) -> &str {
        &self.keys.principal
    }

    pub fn rules(&self) -> &NameRules {
        &self.keys.rules
    }

    /// Checks a client's first token.
    pub async fn accept(&self, token: Vec<u8>) -> Result<Accepted> {
        self.check(token, &[KERBEROS]).await
    }

    /// Checks the value of an HTTP `Authorization` header.
    pub async fn negotiate(&self, header: &str) -> Result<Negotiated> {
        let token = (header.trim().split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("Negotiate"))
            .and_then(|(_, token)| BASE64.decode(token.trim()).ok())
            .ok_or_else(|| Error::new("the header is not `Negotiate` and a token in base64"))?;
        let Accepted { principal, user, reply, .. } =
            self.check(token, &[KERBEROS, SPNEGO]).await?;
        let reply = (!reply.is_empty()).then(|| format!("Negotiate {}", BASE64.encode(reply)));
        Ok(Negotiated { principal, user, reply })
    }

    async fn check(&self, token: Vec<u8>, mechanisms: &'static [&[u8]]) -> Result<Accepted> {
        let keys = self.keys.clone();
        blocking(&self.turns, move || {
            let (context, peer, reply) = (keys.credential(mechanisms))
                .and_then(|own| Context::accept(&own, &token))
                .map_err(|error| error.while_trying("accept the Kerberos token"))?;
            let principal = peer.to_principal()?;
            Ok(Accepted { user: keys.rules.user(&principal)?, principal, context, reply })
        })
        .await
    }
}

impl Keys {
    fn credential(&self, mechanisms: &[&'static [u8]]) -> Result<Credential> {
        let name = match self.principal.strip_suffix("/*") {
            Some(service) => Name::service(service),
            None => Name::principal(&self.principal),
        };
        let from = [(c"keytab", self.keytab.clone())];
        Credential::acquire(Some(&name?), Usage::Accept, mechanisms, &from)
    }
}
