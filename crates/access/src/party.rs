//! Whoever makes a request, over RPC or HTTP.

use std::fmt;

use creel_model::{AppId, AttemptId};
use creel_protocol::Caller;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Party {
    Anonymous,
    /// A name in an HTTP request, with no proof. It never makes an administrator.
    Stated(String),
    /// Proven by Kerberos, or whoever an RPC connection's handshake names.
    User(String),
    /// The owner of a delegation token in an HTTP request.
    Delegated(String),
    /// The holder of the admin token, with the name that they state.
    TokenHolder(Option<String>),
    Master(AttemptId),
    NodeClient(AttemptId),
    /// A router that fetches an app's logs from a node, for someone whom it has let see them.
    LogFetcher(AppId),
    Daemon,
}

impl Party {
    /// The name that ACLs are checked against.
    pub fn user(&self) -> Option<&str> {
        match self {
            Self::Stated(name) | Self::User(name) | Self::Delegated(name) => Some(name),
            _ => None,
        }
    }

    /// For the audit log, with the proxy user that acts for this one, if there is one.
    pub fn acting_through(&self, proxy: Option<&str>) -> String {
        proxy.map_or_else(|| self.to_string(), |proxy| format!("proxy:{proxy} as {self}"))
    }
}

impl From<&Caller> for Party {
    fn from(caller: &Caller) -> Self {
        match caller {
            Caller::User(name) => Self::User(name.clone()),
            Caller::Master(attempt) => Self::Master(*attempt),
            Caller::NodeClient(token) => Self::NodeClient(token.attempt),
            Caller::Daemon => Self::Daemon,
        }
    }
}

/// As the audit log names it. The kind comes first, so that no name can pass for another kind.
impl fmt::Display for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Anonymous => f.write_str("anonymous"),
            Self::Stated(name) => write!(f, "stated:{name}"),
            Self::User(name) => write!(f, "user:{name}"),
            Self::Delegated(name) => write!(f, "delegated:{name}"),
            Self::TokenHolder(name) => write!(f, "admin-token:{}", name.as_deref().unwrap_or("")),
            Self::Master(attempt) | Self::NodeClient(attempt) => write!(f, "master:{attempt}"),
            Self::LogFetcher(_) | Self::Daemon => f.write_str("daemon"),
        }
    }
}
