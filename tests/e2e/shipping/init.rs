use std::fs;
use std::os::unix::fs::PermissionsExt;

use creel_config::Config;
use creel_queues::Properties;

use super::{Findings, examine_host, init};
use crate::harness::{Run, Sandbox, assert_mentions, on_its_own_network, wait_until};

const LARGE_SITE: &str = "--router r1.test,R2.test --subcluster east=e1.test,e2.test \
    --subcluster west=w1.test --zookeeper z1.test:2181,z2.test:2181 --kerberos CREEL.TEST --tls";
const ROLE_FILES: [&str; 5] = ["router", "manager-east", "manager-west", "node-east", "node-west"];

fn load(sandbox: &Sandbox, name: &str) -> Config {
    Config::load(&sandbox.path(format!("site/{name}.toml"))).unwrap()
}

#[test]
fn the_files_of_a_site_are_valid_and_agree() {
    let sandbox = Sandbox::new();
    assert_mentions!(
        init(&sandbox, LARGE_SITE),
        "east's managers: e1.test, e2.test",
        "yarn.keytab"
    );
    for name in ROLE_FILES {
        let checked = sandbox.creel(&["check", &format!("site/{name}.toml")]).run();
        assert_eq!((checked.code, &*checked.stderr), (Some(0), ""), "{name}");
    }
    let [router, east, west, node, _] = ROLE_FILES.map(|name| load(&sandbox, name));
    assert_eq!(&*router.subclusters["west"].managers[0], "w1.test:8142");
    assert_eq!(&*west.manager.rpc, "0.0.0.0:8142");
    assert_eq!((east.manager.epoch_base, west.manager.epoch_base), (0, 1000));
    assert_eq!(
        (&*east.manager.routers[1], &*node.node.managers[1]),
        ("r2.test:8032", "e2.test:8131")
    );
    assert!(node.security.is_kerberos() && node.tls.identity().is_some());
    assert_eq!(east.store.zookeeper.len(), 2);
    assert!(!node.secret_file.exists(), "a node is not told of the federation's secret");

    let clients = Properties::load(&sandbox.path("site/hadoop-conf/yarn-site.xml")).unwrap();
    let told = |key: &str| clients.get(&format!("yarn.resourcemanager.{key}")).unwrap().to_string();
    assert_eq!([told("address.rm2"), told("principal")], ["r2.test:8032", "yarn/_HOST@CREEL.TEST"]);

    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    let (token, password) = (router.router.admin_token_file, router.store.password_file);
    for secret in [router.secret_file, router.node_secret_file, token, password] {
        assert_eq!((mode(&secret), mode(secret.parent().unwrap())), (0o600, 0o700));
    }
    assert_eq!(mode(&router.path), 0o644);
}

#[test]
fn each_setting_that_is_turned_off_works_when_turned_on() {
    let sandbox = Sandbox::new();
    init(&sandbox, "");
    sandbox.write("site/capacity-scheduler.xml", include_str!("../scheduling/queues.xml"));
    sandbox.write("site/nodes.include", "");
    sandbox.write("site/nodes.exclude", "");
    let (is_off, mut tried) = (regex::Regex::new("(?m)^#([a-z])").unwrap(), 0);
    for name in ["site", "federation", "router", "manager-main", "nodes", "node-main"] {
        let file = format!("site/{name}.toml");
        let text = fs::read_to_string(sandbox.path(&file)).unwrap();
        for paragraph in text.split("\n\n").filter(|paragraph| is_off.is_match(paragraph)) {
            sandbox.write(&file, text.replace(paragraph, &is_off.replace_all(paragraph, "$1")));
            let config = load(&sandbox, name);
            let warnings = [config.load_queues().unwrap().warnings, config.warnings].concat();
            assert!(warnings.is_empty(), "{paragraph}\n{warnings:?}");
            creel_access::Keyring::check(&config.security).unwrap();
            tried += 1;
        }
        sandbox.write(&file, text);
    }
    assert!(tried > 30, "only {tried} were found");
}

#[test]
fn what_a_user_types_stays_text() {
    let sandbox = Sandbox::new();
    let (folder, realm) = ("/srv/\"a\" '''b\\\n[router]\nrpc = 1 # é", "A\"<&>\\");
    let options = ["init", "site", "--run-as", "node", "--data-dir", folder, "--kerberos", realm];
    sandbox.creel(&options).run().success();
    let (node, principal) = (load(&sandbox, "node-main"), format!("yarn/_HOST@{realm}"));
    assert_eq!(node.node.data_dir.to_str(), Some(&*format!("{folder}/node")));
    let clients = Properties::load(&sandbox.path("site/hadoop-conf/yarn-site.xml")).unwrap();
    assert_eq!(clients.get("yarn.resourcemanager.principal").unwrap().to_string(), principal);
    assert_eq!(node.security.principal, Some(principal));
    assert_eq!(&*node.node.rpc, "localhost:8041");
}

#[test]
fn a_site_that_could_not_work_is_refused_and_no_file_is_replaced() {
    let sandbox = Sandbox::new();
    for (options, status, advice) in [
        ("--router r1", 1, "--kerberos REALM, or --trust-network"),
        ("--router r1,r2 --trust-network", 1, "--zookeeper"),
        ("--subcluster a=m1 --trust-network", 1, "other hosts cannot reach localhost"),
        ("--subcluster a=localhost --subcluster a=localhost", 1, "a is named twice"),
        ("--kerberos A@B", 1, "not a Kerberos principal"),
        ("--data-dir data", 1, "starts with /"),
        ("--data-dir /a;b", 1, "unquoted"),
        ("--router r1:8032", 2, "with no port"),
        ("--router 0.0.0.0", 2, "nobody can dial"),
        ("--subcluster east", 2, "east=rm1,rm2"),
        ("--subcluster ../East=m1", 2, "cannot name a subcluster"),
        ("--zookeeper zk1", 2, "a host and a port"),
    ] {
        let refusal = sandbox.creel(&["init", "site"]).args(options.split(' ')).run();
        assert_eq!(refusal.code, Some(status), "{refusal}");
        assert_mentions!(refusal.stderr, advice);
        assert!(!sandbox.path("site").exists());
    }
    let mine = sandbox.write("site/nodes.toml", "mine");
    assert_mentions!(sandbox.creel(&["init", "site"]).run().failure(), "nodes.toml exists");
    assert_eq!(fs::read_to_string(mine).unwrap(), "mine");
    assert_eq!(fs::read_dir(sandbox.path("site")).unwrap().count(), 1);
}

/// Each role has a folder of its own, with only the files that `init` says it needs.
#[test]
fn a_site_runs_a_job_as_written_and_the_doctor_follows_it() {
    on_its_own_network(|| {
        let mut sandbox = Sandbox::new();
        sandbox.export("CREEL_TOKEN_FILE", "site/secrets/admin.token".into());
        let mut alias = sandbox.command("sh");
        alias
            .args(["-c", "PATH=$PATH:/usr/sbin ip address add 10.0.0.1/32 dev lo"])
            .run()
            .success();
        let listing = init(&sandbox, "--router 10.0.0.1 --trust-network --run-as node");
        for (role, kind) in [("router", "routers"), ("manager", "managers"), ("node", "node")] {
            let rows = listing.lines().filter_map(|line| line.split_once("  "));
            let needed =
                rows.filter(|(_, hosts)| hosts.contains(kind) || hosts.contains("every host"));
            for (file, _) in needed.filter(|(file, _)| !file.is_empty()) {
                let mut copy = sandbox.command("install");
                copy.args(["-Dm600", &format!("site/{file}"), &format!("{role}/{file}")])
                    .run()
                    .success();
            }
        }
        let roles = [
            ("router", "router/router.toml"),
            ("manager", "manager/manager-main.toml"),
            ("node", "node/node-main.toml"),
        ];
        let early = examine_host(&sandbox, roles[2].1);
        assert_eq!(early.failed(), ["peers"], "{early:?}");
        assert_mentions!(early.said("peers", "warning"), "cannot reach 10.0.0.1:8131");
        assert!(!sandbox.path("data").exists(), "the doctor changes nothing");

        let _daemons = roles.map(|(role, file)| sandbox.creel(&[role, "--config", file]).start());
        let url = "http://10.0.0.1:8088";
        let whole = || Findings::of(&mut sandbox.creel(&["doctor", "--url", url]));
        wait_until("a healthy federation", || whole().failed().is_empty());
        let mut job = sandbox.creel(&["run", "--url", url, "--", "echo", "it runs"]);
        assert_mentions!(job.run().success(), "it runs");
        for (_, file) in roles {
            wait_until("a greeting", || {
                examine_host(&sandbox, file).said("peers", "ok").contains("same secret")
            });
            let found = examine_host(&sandbox, file);
            assert!(found.failed().is_empty(), "{found:?}");
            assert_mentions!(found.said("settings", "ok"), "runs as process");
            assert_mentions!(found.said("ports", "ok"), "in use: 0.0.0.0:");
        }

        sandbox.write("node/secrets/node.secret", "that of another site");
        wait_until("a refusal", || {
            examine_host(&sandbox, roles[2].1)
                .said("peers", "failure")
                .contains("`node-secret-file`")
        });
    });
}
