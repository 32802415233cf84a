use serde::{Deserialize, Serialize};

/// Why a call failed. The kind becomes a Java class name at the wire, and clients act on it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
pub struct YarnError {
    pub kind: ErrorKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorKind {
    /// "Not now": `StandbyException`, the one answer that every client retries.
    /// An unreachable peer is reported this way too.
    Unavailable,
    /// "Never": a plain `YarnException`.
    Refused,
    AccessDenied,
    InvalidToken,
    AppNotFound,
    AttemptNotFound,
    ContainerNotFound,
    MasterNotRegistered,
    InvalidMasterRequest,
    InvalidResourceRequest,
    /// A method or protocol that this daemon does not serve.
    Unsupported,
}

impl ErrorKind {
    pub fn because(self, message: impl Into<String>) -> YarnError {
        YarnError { kind: self, message: message.into() }
    }
}
