//! Who may speak for a node. Whoever does is given the keys that sign tokens.

use creel_config::Config;
use creel_kerberos::{NameRules, Principal, names_of};
use creel_model::{ErrorKind, NodeId, YarnError};
use creel_protocol::{Call, Caller, Mechanism};

/// On the tracker port, a daemon is whoever holds the node secret.
pub(super) async fn check(config: &Config, call: &Call, node: &NodeId) -> Result<(), YarnError> {
    let security = &config.security;
    let pattern = security.node_principal.as_ref().or(security.principal.as_ref());
    let fault = match (&call.caller, &call.proof.principal, pattern) {
        (Caller::Daemon, ..) => return Ok(()),
        _ if !config.manager.stock_nodes => {
            "a Creel node needs this manager's `node-secret-file`, \
            and a stock NodeManager needs `manager.stock-nodes = true`"
                .into()
        }
        (Caller::User(_), ..) if call.proof.mechanism == Mechanism::Simple => return Ok(()),
        (_, Some(principal), Some(pattern)) if is_for(principal, pattern, &node.host).await => {
            return Ok(());
        }
        _ => format!(
            "a stock NodeManager needs a ticket as `security.node-principal`, for the host {}",
            node.host
        ),
    };
    Err(ErrorKind::AccessDenied
        .because(format!("the caller may not act as the node {node}: {fault}")))
}

async fn is_for(principal: &str, pattern: &str, host: &str) -> bool {
    let (Ok(shown), Ok(wanted)) = (Principal::parse(principal), Principal::parse(pattern)) else {
        return false;
    };
    let realm = wanted.realm.map(String::from).or_else(|| NameRules::system_realm().ok());
    if shown.service != wanted.service || shown.realm != realm.as_deref() {
        return false;
    }
    match shown.host {
        Some(named) if wanted.is_for_any_host() => {
            named.eq_ignore_ascii_case(host)
                || names_of(host).await.iter().any(|name| name == named)
        }
        named => named == wanted.host,
    }
}

#[cfg(test)]
mod tests {
    use creel_protocol::Proof;

    use super::*;

    const STOCK: &str = "manager.stock-nodes = true\nsecurity.node-principal = 'nm/_HOST@R'";

    async fn may_join(
        settings: &str,
        caller: Caller,
        mechanism: Mechanism,
        principal: &str,
    ) -> bool {
        let principal = (mechanism == Mechanism::Kerberos).then(|| principal.into());
        let (peer, proof) =
            (([127, 0, 0, 1], 1).into(), Proof { mechanism, principal, real_user: None });
        let call = Call { caller, relayed: false, peer, proof };
        check(&toml::from_str(settings).unwrap(), &call, &"localhost:1".parse().unwrap())
            .await
            .is_ok()
    }

    #[tokio::test]
    async fn a_stock_node_needs_the_setting_and_under_kerberos_its_own_hosts_principal() {
        use Mechanism::{Kerberos, Simple, Token};
        assert!(may_join("", Caller::Daemon, Token, "").await);
        for (settings, mechanism, principal, expected) in [
            ("", Simple, "", false),
            ("security.node-principal = 'nm/_HOST@R'", Kerberos, "nm/localhost@R", false),
            (STOCK, Simple, "", true),
            (STOCK, Token, "", false),
            (STOCK, Kerberos, "nm/localhost@R", true),
            (STOCK, Kerberos, "nm/elsewhere@R", false),
            (STOCK, Kerberos, "nm/localhost@OTHER", false),
            (STOCK, Kerberos, "hive/localhost@R", false),
            (STOCK, Kerberos, "nm@R", false),
        ] {
            let joins = may_join(settings, Caller::User("yarn".into()), mechanism, principal).await;
            assert_eq!(joins, expected, "{principal} by {mechanism:?}");
        }
    }
}
