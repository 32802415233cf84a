//! The guard around RPC methods.

use std::future::ready;
use std::net::{IpAddr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;

use creel_model::{ErrorKind, YarnError};
use creel_protocol::audit::Attempted;
use creel_protocol::{Body, Call, Caller, Dispatcher, Doorkeeper, Handler};

use crate::decision::Who;
use crate::party::Party;
use crate::table::{MethodRule, Subject, method_rule};
use crate::{Guard, INVENTORY};

pub(crate) type Later<'a, T> = Pin<Box<dyn Future<Output = Result<T, YarnError>> + Send + 'a>>;

struct Guarded<S> {
    guard: Guard,
    name: &'static str,
    rule: MethodRule,
    handler: Handler<S>,
}

impl Guard {
    /// Goes around all of a port's methods, once the last has been added.
    pub fn calls<S: Send + Sync + 'static>(&self, calls: Dispatcher<S>) -> Dispatcher<S> {
        calls.wrapped(|protocol, name, handler| -> Handler<S> {
            tracing::debug!(target: INVENTORY, "serves {protocol} {name}");
            let Some(rule) = method_rule(protocol, name) else {
                let refusal = ErrorKind::Unsupported.because(format!("{name} has no access rule"));
                return Box::new(move |_, _, _| Box::pin(ready(Err(refusal.clone()))));
            };
            let method = Arc::new(Guarded { guard: self.clone(), name, rule, handler });
            Box::new(move |state, call, body| match method.needs_no_hearing(&call) {
                true => (method.handler)(state, call, body),
                false => Box::pin(method.clone().answer(state, call, body)),
            })
        })
    }

    /// Whether `real`, calling from `from`, may act as `effective`.
    pub(crate) async fn check_proxy(
        &self,
        real: &str,
        effective: &str,
        from: IpAddr,
    ) -> Result<(), YarnError> {
        let mut outage = None;
        let groups = async {
            let found = self.records.groups(effective).await;
            found.unwrap_or_else(|error| {
                outage = Some(error).filter(|error| error.kind == ErrorKind::Unavailable);
                Vec::new()
            })
        };
        let verdict = self.policy.proxy_users.check(real, effective, groups, from).await;
        outage.map_or(verdict, Err)
    }
}

impl<S: Send + Sync + 'static> Guarded<S> {
    /// `allocate` and heartbeats pass here. What a router relays, it has decided and audited.
    fn needs_no_hearing(&self, call: &Call) -> bool {
        call.relayed
            || match (&call.caller, self.rule.who) {
                (Caller::Master(_), Who::Master) => !self.rule.changes,
                (Caller::Daemon, Who::Master | Who::NodeClient) => false,
                (Caller::Daemon, _) => !self.rule.changes,
                _ => false,
            }
    }

    async fn answer(
        self: Arc<Self>,
        state: Arc<S>,
        call: Call,
        body: Body,
    ) -> Result<Body, YarnError> {
        let (party, from) = (Party::from(&call.caller), call.peer.ip());
        let via = call.proof.real_user.clone();
        let Subject { app, words } = (self.rule.subject)(Body(body.0.clone()))?;
        let outcome = match self.guard.hear(&party).decide(self.rule.who, app).await {
            Ok(()) => (self.handler)(state, call, body).await,
            Err(refusal) => Err(refusal),
        };
        let attempted = || Attempted {
            by: party.acting_through(via.as_deref()),
            from,
            action: self.name.into(),
            subject: words,
        };
        match &outcome {
            Err(error) if is_denial(error) => attempted().denied(error),
            Err(error) if self.rule.changes => attempted().failed(error),
            Ok(_) if self.rule.changes => attempted().done(),
            _ => {}
        }
        match &self.rule.screen {
            Some(screen) if self.guard.policy.rules().private_apps => {
                screen(&self.guard, &party, outcome?).await
            }
            _ => outcome,
        }
    }
}

fn is_denial(error: &YarnError) -> bool {
    matches!(error.kind, ErrorKind::AccessDenied | ErrorKind::InvalidToken)
}

impl Doorkeeper for Guard {
    fn may_impersonate<'a>(
        &'a self,
        real: &'a str,
        effective: &'a str,
        from: IpAddr,
    ) -> Later<'a, ()> {
        Box::pin(self.check_proxy(real, effective, from))
    }

    fn refused(&self, peer: SocketAddr, error: &YarnError) {
        let (by, action) = (Party::Anonymous.to_string(), "connect".into());
        Attempted { by, from: peer.ip(), action, subject: String::new() }.denied(error);
    }
}
