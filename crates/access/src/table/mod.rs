//! Who may make each request: one line for each RPC method, and one for each HTTP route.
//!
//! A new line also needs a row in `tests/e2e/access`, which tries it as each kind of caller.

mod methods;
mod routes;

use creel_model::{AppId, AppReport, YarnError};
use creel_protocol::{Body, Method, NATIVE_PROTOCOL};

use crate::Guard;
use crate::calls::Later;
use crate::decision::Who;
use crate::party::Party;

type Reading = Box<dyn Fn(Body) -> Result<Subject, YarnError> + Send + Sync>;
type Screen = Box<dyn for<'a> Fn(&'a Guard, &'a Party, Body) -> Later<'a, Body> + Send + Sync>;

pub(crate) struct MethodRule {
    name: (&'static str, &'static str),
    pub who: Who,
    /// Whether it is audited even when it is allowed.
    pub changes: bool,
    pub subject: Reading,
    /// Blanks the reports in a reply.
    pub screen: Option<Screen>,
}

/// What a request is about.
#[derive(Default)]
pub(crate) struct Subject {
    pub app: Option<AppId>,
    /// For the audit log, so never a secret.
    pub words: String,
}

pub(crate) fn method_rule(protocol: &'static str, name: &'static str) -> Option<MethodRule> {
    match protocol {
        NATIVE_PROTOCOL => Some(plain((protocol, name), Who::Daemon)),
        _ => methods::all().into_iter().find(|rule| rule.name == (protocol, name)),
    }
}

fn plain(name: (&'static str, &'static str), who: Who) -> MethodRule {
    let subject = Box::new(|_| Ok(Subject::default()));
    MethodRule { name, who, changes: false, subject, screen: None }
}

/// Audited only if it is denied.
fn allow<M: Method>(who: Who) -> MethodRule {
    plain((M::PROTOCOL, M::NAME), who)
}

/// For any reader, with the reports in its reply blanked for those who may not view them.
fn list<M: Method>(reports: fn(&mut M::Response) -> Vec<&mut AppReport>) -> MethodRule {
    let screen: Screen = Box::new(move |guard, party, reply| {
        Box::pin(async move {
            let mut reply = M::decode_response(reply)?;
            guard.screen(party, reports(&mut reply)).await;
            M::encode_response(reply)
        })
    });
    MethodRule { screen: Some(screen), ..allow::<M>(Who::Reader) }
}

fn view<M: Method>(app: fn(M::Request) -> AppId) -> MethodRule {
    about::<M>(Who::Viewer, false, move |request| {
        let app = app(request);
        Subject { app: Some(app), words: app.to_string() }
    })
}

/// `what` gives the app, and the words for the audit log.
fn modify<M: Method>(what: fn(M::Request) -> (AppId, String)) -> MethodRule {
    about::<M>(Who::Modifier, true, move |request| {
        let (app, words) = what(request);
        Subject { app: Some(app), words }
    })
}

fn change<M: Method>(who: Who, words: fn(M::Request) -> String) -> MethodRule {
    about::<M>(who, true, move |request| Subject { app: None, words: words(request) })
}

/// An administrator's change, whose whole request is audited.
fn order<M: Method<Request: std::fmt::Debug>>() -> MethodRule {
    change::<M>(Who::Administrator, |request| format!("{request:?}"))
}

fn about<M: Method>(
    who: Who,
    changes: bool,
    read: impl Fn(M::Request) -> Subject + Send + Sync + 'static,
) -> MethodRule {
    let subject = Box::new(move |body| M::decode_request(body).map(&read));
    MethodRule { changes, subject, ..allow::<M>(who) }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Effect {
    Read,
    Change,
    /// A change whose body holds no secret, and is audited with it.
    Order,
}

/// `path` is the route's own, with its parameters' names in it.
pub(crate) fn route_rule(method: &str, path: &str) -> Option<(Who, Effect)> {
    let mut rules = routes::ALL.iter();
    let found = rules.find(|rule| rule.0 == method && covers(rule.1, path));
    found.map(|&(_, _, who, effect)| (who, effect))
}

/// For OpenAPI: the security schemes, of which a route needs one whatever the settings.
pub fn credentials_for(method: &str, path: &str) -> &'static [&'static str] {
    match route_rule(method, path) {
        Some((Who::Administrator, _)) => &["token", "kerberos"],
        Some((Who::User | Who::Modifier, _)) => &["user", "token", "kerberos"],
        _ => &[],
    }
}

pub(crate) fn has_route(path: &str) -> bool {
    routes::ALL.iter().any(|rule| covers(rule.1, path))
}

/// A pattern that ends in `*` covers a folder.
fn covers(pattern: &str, path: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == path, |folder| path.starts_with(folder))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn nothing_has_two_rules() {
        let methods: BTreeSet<_> = methods::all().iter().map(|rule| rule.name).collect();
        assert_eq!(methods.len(), methods::all().len());
        let routes: BTreeSet<_> = routes::ALL.iter().map(|rule| (rule.0, rule.1)).collect();
        assert_eq!(routes.len(), routes::ALL.len());
    }

    #[test]
    fn only_a_get_goes_unaudited() {
        for &(method, path, _, effect) in routes::ALL {
            assert_eq!(method == "GET", effect == Effect::Read, "{method} {path}");
        }
    }
}
