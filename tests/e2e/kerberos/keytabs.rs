//! A daemon's own keys, and what it says when they will not do.

use std::fs;
use std::path::Path;

use creel_kerberos::{Acceptor, Login, NameRules};

use crate::harness::{Kdc, REALM, Run, assert_mentions, block_on, eventually, wait_until};

const KDC_LOG: &str = "CREEL_TEST_KDC_LOG";

/// Runs itself again, since the library finds the KDC by the environment.
#[test]
fn a_login_outlasts_its_tickets() {
    if let Some(log) = std::env::var_os(KDC_LOG) {
        return keep_calling(log.as_ref());
    }
    let kdc = Kdc::start();
    kdc.keytab("brief", &["brief/localhost"]);
    kdc.administer(&["modprinc", "-maxlife", "2s", "brief/localhost"]);
    let sandbox = kdc.sandbox();
    let mut again = sandbox.command(std::env::current_exe().unwrap());
    again.args(["--exact", "kerberos::keytabs::a_login_outlasts_its_tickets"]);
    assert_mentions!(again.env(KDC_LOG, kdc.log()).run().success(), "1 passed");
}

fn keep_calling(log: &Path) {
    let keytab = |name| log.with_file_name(format!("{name}.keytab"));
    let login = Login::from_keytab("brief/localhost", &keytab("brief")).unwrap();
    let rules = NameRules::parse("DEFAULT", &NameRules::system_realm().unwrap(), false).unwrap();
    let acceptor = Acceptor::new("HTTP/*", &keytab("yarn"), rules).unwrap();
    // On a busy machine, so brief a ticket may end before it is used.
    let call = || {
        let header = block_on(login.negotiate_header("127.0.0.1")).ok()?;
        block_on(acceptor.negotiate(&header)).ok().map(|sender| (header, sender))
    };
    let logins = || {
        let log = fs::read_to_string(log).unwrap();
        log.lines().filter(|line| line.contains("AS_REQ") && line.contains("ISSUE")).count()
    };
    wait_until("a third login", || call().is_some() && logins() >= 3);

    let (header, sender) = eventually("a call", call);
    assert_eq!(
        (sender.user, sender.principal),
        ("brief".into(), format!("brief/localhost@{REALM}"))
    );
    assert!(block_on(acceptor.negotiate(&header)).is_err(), "a replay was let in");
    for junk in ["Basic YWRh", "Negotiate ?", "Negotiate YWRh", "Negotiate "] {
        assert!(block_on(acceptor.negotiate(junk)).is_err(), "{junk}");
    }
}

#[test]
fn a_role_with_unsafe_or_wrong_settings_says_what_to_change() {
    let kdc = Kdc::start();
    let sandbox = kdc.sandbox();
    sandbox.write("kerberos.toml", kdc.settings());
    let complaint = |role, settings: &str| {
        let settings = format!("{settings}\nsubclusters.east.managers = ['127.0.0.1:1']");
        sandbox.creel(&[role, "--config"]).arg(sandbox.write("role.toml", settings)).run().failure()
    };
    // The address is from a range for documentation, so that it could not be bound in any case.
    for (role, key) in [("router", "http"), ("manager", "tracker"), ("node", "rpc")] {
        let open = format!("{role}.{key} = '192.0.2.1:1'");
        assert_mentions!(complaint(role, &open), "192.0.2.1:1", "security.trust-network");
    }
    let trusting = "router.rpc = '192.0.2.1:1'\nsecurity.trust-network = true";
    assert_mentions!(complaint("router", trusting), "cannot listen");

    let bare = "security.authentication = 'kerberos'";
    assert_mentions!(complaint("manager", bare), "security.principal", "security.keytab-file");
    for (setting, cause) in [
        ("keytab-file = 'absent'", "absent: No such file"),
        ("node-principal = 'nm/_HOST'", "cannot log in as nm/localhost"),
        ("principal = 'yarn'", "has no host"),
        ("http-principal = 'HTTP/elsewhere'", "security.http-principal"),
        ("auth-to-local = 'RULE:[1:$2]'", "security.auth-to-local"),
    ] {
        let settings = format!("include = 'kerberos.toml'\nsecurity.{setting}");
        assert_mentions!(complaint("node", &settings), cause);
    }

    // Files that are no libraries hide the real ones.
    for library in ["libgssapi_krb5.so.2", "libgssapi.so.3"] {
        sandbox.write(library, "");
    }
    let mut node = sandbox.creel(&["node", "--config", "kerberos.toml"]);
    let complaint = node.env("LD_LIBRARY_PATH", sandbox.path("")).run().failure();
    assert_mentions!(complaint, "install the package libgssapi-krb5-2");
}
