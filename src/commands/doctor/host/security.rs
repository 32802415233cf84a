//! Whether the role could prove who it is, and learn who its callers are.

use creel_access::Keyring;
use creel_kerberos::Login;

use super::{Host, Role, wait};
use crate::commands::doctor::finding::{Verdict, failure, ok, warning};

pub(super) fn check(Host { config, role, may_ask_kdc }: &Host) -> Vec<Verdict> {
    let keyring = match role {
        Role::Router => wait(Keyring::of_router(config)),
        Role::Manager => wait(Keyring::of_manager(config)),
        Role::Node => wait(Keyring::of_node(config)),
    };
    let keyring = match keyring {
        Ok(keyring) => keyring,
        Err(cause) => return vec![failure(cause, "complete `[security]` as in docs/kerberos.md")],
    };
    let Some(login) = keyring.login() else {
        let who = if config.security.trust_network { "the network" } else { "this machine" };
        return vec![ok(format!("there is no Kerberos, and everyone on {who} is trusted"))];
    };
    let principal = login.principal().unwrap_or_default();
    let mut verdicts = vec![ok(format!("the keytab has keys for {principal} and for HTTP"))];
    verdicts.extend(may_ask_kdc.then(|| log_in(login, principal)));
    if config.tls.identity().is_none() {
        let cause = "HTTP has no TLS, so its cookies and tokens can be read on the network";
        verdicts.push(warning(cause, "set `[tls]` on every host"));
    }
    verdicts
}

fn log_in(login: &Login, principal: &str) -> Verdict {
    match wait(login.initiate(principal)) {
        Ok(_) => ok("the KDC takes those keys"),
        Err(cause) if cause.is_outage => failure(cause, "start the KDC, or correct krb5.conf"),
        Err(cause) => failure(
            cause,
            "if the principal has expired or has newer keys, renew it and export its keytab again",
        ),
    }
}
