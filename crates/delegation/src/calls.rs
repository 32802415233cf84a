//! Delegation tokens over RPC: the three calls, and connecting with a token.

use std::sync::Arc;

use creel_daemon::now;
use creel_model::{Blob, ErrorKind};
use creel_protocol::calls::{CancelDelegationToken, GetDelegationToken, RenewDelegationToken};
use creel_protocol::{Authenticator, Call, Caller, DelegationId, Dispatcher, Mechanism, Secret};
use futures_util::future::BoxFuture;

use crate::{Delegations, Result};

/// Serves the calls with what `issuer` finds in the server's state.
pub fn add_delegation_calls<S: Send + Sync + 'static>(
    calls: Dispatcher<S>,
    issuer: fn(&S) -> Result<&Delegations>,
) -> Dispatcher<S> {
    calls
        .on::<GetDelegationToken, _>(move |state, call, renewer| async move {
            let issuer = issuer(&state)?;
            let (owner, real_user) = (issuer.user_of(&call)?, call.proof.real_user.clone());
            Ok(issuer.issue(owner, real_user, &renewer).await?.0)
        })
        .on::<RenewDelegationToken, _>(move |state, call, token| async move {
            let issuer = issuer(&state)?;
            issuer.renew(issuer.user_of(&call)?, &token).await
        })
        .on::<CancelDelegationToken, _>(move |state, call, token| async move {
            let issuer = issuer(&state)?;
            issuer.cancel(issuer.user_of(&call)?, &token).await
        })
}

impl Delegations {
    /// If one token could fetch the next, a stolen one would never expire.
    pub(crate) fn user_of<'a>(&self, call: &'a Call) -> Result<&'a str> {
        if self.needs_kerberos && call.proof.mechanism != Mechanism::Kerberos {
            let why = "getting, renewing or cancelling a delegation token takes a Kerberos ticket";
            return Err(ErrorKind::AccessDenied.because(why));
        }
        call.caller.user()
    }
}

/// All the tokens that open a router's or a manager's port for clients.
pub struct Tokens {
    secret: Secret,
    delegations: Option<Arc<Delegations>>,
}

impl Tokens {
    /// For a standby, or a manager in a federation: neither has the records of delegation tokens.
    pub fn of_daemons_and_masters(secret: &Secret) -> Arc<Self> {
        Arc::new(Self { secret: secret.clone(), delegations: None })
    }

    pub fn with(delegations: Arc<Delegations>) -> Arc<Self> {
        Arc::new(Self { secret: delegations.secret.clone(), delegations: Some(delegations) })
    }
}

impl Authenticator for Tokens {
    fn recognise(&self, identifier: &[u8]) -> Result<(Caller, Blob)> {
        match DelegationId::recognise(identifier, &self.secret) {
            Ok((id, password)) => Ok((Caller::User(id.owner), password)),
            Err(_) => self.secret.recognise(identifier),
        }
    }

    fn confirm<'a>(&'a self, identifier: &'a [u8]) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let Ok((id, _)) = DelegationId::recognise(identifier, &self.secret) else {
                return Secret::check_age(identifier, now());
            };
            // Of all refusals, only this kind sends a client on to the other manager of a pair.
            let why =
                "only a router, or the active manager where there is none, takes delegation tokens";
            let delegations = self.delegations.as_ref();
            delegations
                .ok_or_else(|| ErrorKind::Unavailable.because(why))?
                .find(&id)
                .await
                .map(drop)
        })
    }
}
