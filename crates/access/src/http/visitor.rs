//! What a handler may ask about whoever the guard has let in.

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use creel_model::{AppReport, ErrorKind, YarnError};
use creel_protocol::Caller;

use crate::Guard;
use crate::party::Party;

#[derive(Clone)]
pub struct Visitor {
    pub(super) guard: Guard,
    pub(super) party: Party,
    pub(super) proxy: Option<String>,
}

impl<S: Send + Sync> FromRequestParts<S> for Visitor {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        parts.extensions.get().cloned().ok_or(StatusCode::INTERNAL_SERVER_ERROR)
    }
}

impl Visitor {
    /// On whose behalf a change is made. The admin token's holder acts as the daemon itself.
    pub fn caller(&self) -> Result<Caller, YarnError> {
        match &self.party {
            Party::TokenHolder(_) => Ok(Caller::Daemon),
            party => (party.user().map(|name| Caller::User(name.into())))
                .ok_or_else(|| ErrorKind::AccessDenied.because("this needs a user's name")),
        }
    }

    /// A user's name, or the one that the admin token's holder states.
    pub fn name(&self) -> Option<&str> {
        match &self.party {
            Party::TokenHolder(name) => name.as_deref(),
            party => party.user(),
        }
    }

    /// The proxy user that acts for the visitor.
    pub fn proxy(&self) -> Option<&str> {
        self.proxy.as_deref()
    }

    /// The name that others may rely on: a proven one or, while apps are private, a stated one.
    pub fn vouched_name(&self) -> Option<&str> {
        let counts =
            !matches!(self.party, Party::Stated(_)) || self.guard.policy.rules().private_apps;
        self.party.user().filter(|_| counts)
    }

    /// Blanks the reports of the apps that the visitor may not view.
    pub async fn screen(&self, apps: Vec<&mut AppReport>) {
        self.guard.screen(&self.party, apps).await;
    }

    /// For each app in turn.
    pub async fn may_view(&self, apps: &[&AppReport]) -> Vec<bool> {
        self.guard.may_view(&self.party, apps).await
    }
}
