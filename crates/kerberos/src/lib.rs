//! Kerberos through the system's GSSAPI library, which is loaded when it is first needed.
//!
//! A [`Login`] proves who this process is, and an [`Acceptor`] checks who others are. Calls that
//! may wait for a KDC, a disk or DNS are `async`, and run on a bounded number of threads.

mod acceptor;
mod gssapi;
mod login;
mod principal;
mod rules;

use std::sync::Arc;

use tokio::sync::Semaphore;

pub use acceptor::{Accepted, Acceptor, Negotiated};
pub use gssapi::Context;
pub use login::{Initiated, Login};
pub use principal::{Principal, expand_host, names_of};
pub use rules::NameRules;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    /// No KDC answered, so a later try may work.
    pub is_outage: bool,
}

type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), is_outage: false }
    }

    fn while_trying(self, action: impl std::fmt::Display) -> Self {
        Self { message: format!("cannot {action}: {}", self.message), ..self }
    }
}

/// The thread keeps its turn even if the caller stops waiting, so a hung KDC holds only `turns`.
async fn blocking<T: Send + 'static>(
    turns: &Arc<Semaphore>,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let turn = turns.clone().acquire_owned().await;
    let outcome = tokio::task::spawn_blocking(move || (work(), turn).0).await;
    outcome.map_err(|error| Error::new(error.to_string()))?
}
