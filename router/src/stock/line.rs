//! Connections to one ResourceManager. Hadoop knows a caller by the connection, so each user has
//! their own.

use std::collections::BTreeMap;
use std::sync::{Mutex, Once};

use creel_config::SubclusterSettings;
use creel_daemon::lock;
use creel_kerberos::Login;
use creel_model::{ErrorKind, YarnError};
use creel_protocol::{Caller, Client, Identity, Kerberos, Method};
use tokio::time::Instant;

use crate::member::CALL_TIMEOUT;

/// Past this, the connection that has been idle for longest is closed.
const MOST_USERS: usize = 256;
const USUAL_ADMINISTRATOR: &str = "yarn";

#[derive(Clone)]
pub(super) enum Credentials {
    /// The name that the router states for itself.
    Stated(String),
    /// `login` is `None` on a router that does not use Kerberos.
    Kerberos { login: Option<Login>, server: String },
}

impl Credentials {
    pub fn new(settings: &SubclusterSettings, login: Option<&Login>) -> Self {
        match settings.principal.clone() {
            Some(server) => Self::Kerberos { login: login.cloned(), server },
            None => Self::Stated(settings.user.as_deref().unwrap_or(USUAL_ADMINISTRATOR).into()),
        }
    }

    /// The router's own, or a user's.
    fn identity(&self, user: Option<&str>) -> Result<Identity, YarnError> {
        match self.clone() {
            Self::Stated(own) => Ok(Identity::User(user.map_or(own, String::from))),
            Self::Kerberos { login: Some(login), server } => {
                Ok(Identity::Kerberos(Kerberos { login, server, acting_for: user.map(String::from) }))
            }
            Self::Kerberos { login: None, .. } => Err(ErrorKind::Unavailable.because(
                "it has a `principal`, so the router needs `security.authentication = \"kerberos\"`",
            )),
        }
    }
}

pub(super) struct Line {
    address: String,
    credentials: Credentials,
    /// Each with when it was last used. `None` is the router itself.
    clients: Mutex<BTreeMap<Option<String>, (Client, Instant)>>,
    denial: Once,
}

impl Line {
    pub fn new(address: &str, credentials: Credentials) -> Self {
        Self {
            address: address.into(),
            credentials,
            clients: Mutex::default(),
            denial: Once::new(),
        }
    }

    pub async fn ask<M: Method>(&self, request: M::Request) -> Result<M::Response, YarnError> {
        self.call::<M>(&Caller::Daemon, request).await
    }

    pub async fn call<M: Method>(
        &self,
        caller: &Caller,
        request: M::Request,
    ) -> Result<M::Response, YarnError> {
        let user = if *caller == Caller::Daemon { None } else { Some(caller.user()?) };
        let reply = self.client(user)?.call::<M>(request).await.map_err(without_stack_trace);
        if let Err(YarnError { kind: ErrorKind::AccessDenied, message: cause }) = &reply
            && user.is_none()
        {
            // Kills and moves are tried again and again, and nobody waits for their answers.
            self.denial.call_once(|| {
                let manager = &self.address;
                tracing::error!(manager, ?cause, "the router must pass `yarn.admin.acl` there");
            });
        }
        reply
    }

    fn client(&self, user: Option<&str>) -> Result<Client, YarnError> {
        let identity = self.credentials.identity(user)?;
        let mut clients = lock(&self.clients);
        let connect =
            || (Client::new(&self.address, identity).with_timeout(CALL_TIMEOUT), Instant::now());
        let (client, used) = clients.entry(user.map(String::from)).or_insert_with(connect);
        *used = Instant::now();
        let client = client.clone();
        if clients.len() > MOST_USERS {
            let idlest = clients.iter().min_by_key(|(_, (_, used))| *used);
            let idlest = idlest.map(|(user, _)| user.clone());
            idlest.and_then(|user| clients.remove(&user));
        }
        Ok(client)
    }
}

/// Hadoop also wraps a denial in a plain exception, with the denial's class in the text.
fn without_stack_trace(error: YarnError) -> YarnError {
    const DENIAL: &str = "AccessControlException: ";
    let text = error.message.split("\n\tat ").next().unwrap_or_default();
    match text.split_once(DENIAL) {
        Some((_, cause)) => ErrorKind::AccessDenied.because(cause),
        None => error.kind.because(text),
    }
}
