use std::fs::{self, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use super::{Findings, examine_host, init};
use crate::harness::{Federation, Kdc, REALM, Run, Sandbox, assert_mentions, reserve, wait_until};

#[test]
fn each_fault_of_a_host_is_named_with_its_fix() {
    let mut sandbox = Sandbox::new();
    sandbox.export("JAVA_HOME", sandbox.path("no-java"));
    let (holder, closed) = (TcpListener::bind("127.0.0.1:0").unwrap(), reserve("127.0.0.1:0"));
    let [taken, away] = [holder.local_addr(), closed.local_addr()].map(Result::unwrap);
    let secret = sandbox.write("node.secret", "sixteen characters or more");
    fs::set_permissions(secret, Permissions::from_mode(0o644)).unwrap();
    sandbox.write("a-file", "");
    let settings = format!(
        "node-secret-file = 'node.secret'
        file-systems.hadoop-conf = 'no-conf'
        [node]
        rpc = '{taken}'
        http = '127.0.0.1:0'
        managers = ['{away}']
        local-dirs = ['a-file/local']
        memory = '1PiB'
        health.script = 'a-file'
        isolation.cgroups = 'off'"
    );
    sandbox.write("node.toml", settings);
    let mut doctor = sandbox.command("prlimit");
    doctor.args(["--nofile=500", env!("CARGO_BIN_EXE_creel"), "doctor", "--config", "node.toml"]);
    assert_mentions!(doctor.run().stdout, "FAILURE  ports", "Fix: stop the program");
    let found = Findings::of(&mut doctor);
    for (check, level, cause, fix) in [
        ("settings", "failure", "no-conf", "file-systems.hadoop-conf"),
        ("open-files", "warning", "only 500 files", "ulimit -n"),
        ("folders", "failure", "Not a directory", "node.local-dirs"),
        ("secrets", "failure", "mode 644", "chmod 600"),
        ("ports", "failure", "is in use", "node.rpc"),
        ("peers", "warning", "Connection refused", "node.managers"),
        ("cgroups", "warning", "process counts have no limit", "node.isolation.cgroups"),
        ("accounts", "warning", "can read the node's secrets", "run-as"),
        ("programs", "failure", "no-java/bin/java", "JAVA_HOME"),
        ("programs", "warning", "a-file cannot be run", "node.health.script"),
        ("size", "warning", "offers 1PiB", "lower `node.memory`"),
    ] {
        assert_mentions!(found.said(check, level), cause, fix);
    }

    let ports = "rpc = '127.0.0.1:0'\nhttp = '127.0.0.1:0'";
    sandbox.write("router.toml", format!("store.zookeeper = ['{away}']\n[router]\n{ports}"));
    let found = examine_host(&sandbox, "router.toml");
    assert_eq!(found.failed(), ["zookeeper", "peers"], "{found:?}");
    assert_mentions!(found.said("secrets", "warning"), "zookeeper.password is missing");
    assert!(!sandbox.path("data").exists(), "the doctor changes nothing");

    for (settings, advice) in [("[router]\n[node]", "--role"), ("[node]\nmemroy = 1", "line 2")] {
        sandbox.write("unclear.toml", settings);
        assert_mentions!(
            examine_host(&sandbox, "unclear.toml").said("settings", "failure"),
            advice
        );
    }
    let nobody = Findings::of(&mut sandbox.creel(&["doctor", "--url", &format!("http://{away}")]));
    assert_mentions!(nobody.said("router", "failure"), "cannot reach the router");
}

#[test]
fn stale_keys_and_unfit_certificates_are_found() {
    let kdc = Kdc::start();
    let (sandbox, closed) = (kdc.sandbox(), reserve("127.0.0.1:0"));
    init(&sandbox, &format!("--kerberos {REALM} --tls"));
    let settings = format!(
        "include = 'site/router.toml'
        router = {{ rpc = 'localhost:0', http = 'localhost:0', proxy = 'localhost:0' }}
        subclusters.main.managers = ['{}']",
        closed.local_addr().unwrap()
    );
    sandbox.write("router.toml", settings);
    let examine =
        || Findings::of(&mut sandbox.creel(&["doctor", "--config", "router.toml", "--kdc"]));
    let bare = examine();
    assert_mentions!(bare.said("security", "failure"), "yarn.keytab");
    assert_mentions!(bare.said("certificates", "failure"), "host.pem", "ca.pem");

    let certify = |days: u32, name: &str, key: &str| {
        let line = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days {days} -subj /CN=host \
             -addext subjectAltName=DNS:{name} -keyout {key} -out site/host.pem"
        );
        sandbox.command("openssl").args(line.split_whitespace()).run().success();
        fs::copy(sandbox.path("site/host.pem"), sandbox.path("site/ca.pem")).unwrap();
    };
    certify(90, "localhost", "site/secrets/host.key");
    fs::copy(kdc.service_keytab(), sandbox.path("site/secrets/yarn.keytab")).unwrap();
    let fit = examine();
    assert!(fit.failed().is_empty() && fit.said("certificates", "warning").is_empty(), "{fit:?}");
    assert_mentions!(fit.said("security", "ok"), "yarn/localhost", "the KDC takes");

    certify(3, "elsewhere.test", "another.key");
    kdc.keytab("newer", &["yarn/localhost"]);
    let unfit = examine();
    assert_mentions!(unfit.said("security", "failure"), "export its keytab again");
    assert_mentions!(
        unfit.said("certificates", "warning"),
        "expires on",
        "does not cover localhost"
    );
    assert_mentions!(unfit.said("certificates", "failure"), "tls.key-file");
}

#[test]
fn each_fault_of_a_federation_is_named_with_its_fix() {
    let federation =
        Federation::with_config("node.health = { script = 'health', script-interval = '200ms' }");
    let examine = || Findings::of(&mut federation.creel(&["doctor"]));
    let expect = |check: &str, level: &str, phrase: &str| {
        wait_until(phrase, || examine().said(check, level).contains(phrase));
    };
    let order =
        |words: &str| federation.creel(&words.split(' ').collect::<Vec<_>>()).run().success();
    wait_until("a clean bill of health", || examine().failed().is_empty());
    expect("daemons", "warning", "is the only manager of east");
    expect("clocks", "ok", "each that was read (4)");
    expect("versions", "ok", env!("CARGO_PKG_VERSION"));
    expect("plugins", "ok", "latest releases");

    let url = &federation.roles.routers[0].http;
    let stranger = Findings::of(&mut federation.sandbox.creel(&["doctor", "--url", url]));
    assert_mentions!(stranger.said("daemons", "warning"), "went unchecked", "--token-file");

    order("failover hold");
    expect("failover", "warning", "creel failover resume");
    order("subcluster limit east --active-apps 1");
    federation.detach(&["--subcluster", "east", "--", "sleep", "600"]);
    expect("subclusters", "failure", "east is FULL");
    order("subcluster drain east");
    expect("subclusters", "warning", "creel subcluster restore east");

    let script =
        federation.sandbox.write("health", "#!/bin/sh\necho 'ERROR the fan has stopped'\n");
    fs::set_permissions(script, Permissions::from_mode(0o755)).unwrap();
    expect("nodes", "warning", "the fan has stopped");
    expect("nodes", "failure", "west has no node");

    let manager = &federation.roles.subclusters["west"].managers[0];
    federation.kill(manager);
    expect("daemons", "failure", &format!("the manager at {} does not answer", manager.rpc));
    expect("subclusters", "failure", "west is ");
    expect("plugins", "warning", "west may not run the latest releases");
}

/// For a test that has an ensemble already.
pub fn check_on_zookeeper(federation: &Federation) {
    let (sandbox, router) = (&federation.sandbox, &federation.roles.routers[0].config);
    let says = |file: &str, check: &str, level: &str, phrase: &str| {
        wait_until(phrase, || examine_host(sandbox, file).said(check, level).contains(phrase));
    };
    says(router.to_str().unwrap(), "zookeeper", "ok", "gives a session");
    let node = &federation.nodes().next().unwrap().config;
    says(node.to_str().unwrap(), "peers", "ok", "stands by");
    sandbox.write("guess", "not the ensemble's password");
    sandbox.write("guess.toml", format!("include = {router:?}\nstore.password-file = 'guess'"));
    says("guess.toml", "zookeeper", "failure", "refuses this process access");
}
