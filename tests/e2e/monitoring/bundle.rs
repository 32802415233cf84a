//! `creel debug bundle`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::read_to_string;
use std::path::Path;

use creel_model::AppState;
use creel_protocol::calls::SubmitApplication;
use flate2::read::GzDecoder;
use serde_json::Value;

use crate::harness::{Federation, Run, Sandbox, assert_mentions, wait_until};
use crate::releases::fixture;

/// In every place where a user or an operator might write a secret.
const SECRET: &str = "hunter2";
const CONFIG: &str = "
    yarn-site = 'yarn-site.xml'
    queues.root.default = {}
    limits.active-apps = 77
    subclusters = { east.nodes = 1, empty.nodes = 0, gone.nodes = 0 }
    [plugins.routing]
    use = 'weighted'
    settings.weights = { east = 31337 }
    capabilities.http.audit.url = 'http://127.0.0.1:1/hunter2'
";
const SITE: &str = "<configuration><property>
    <name>yarn.resourcemanager.zk-auth</name><value>digest:rm:hunter2</value>
</property></configuration>";

/// By path, without the top folder.
fn unpack(path: &Path) -> BTreeMap<String, String> {
    let mut archive = tar::Archive::new(GzDecoder::new(File::open(path).unwrap()));
    let files = archive.entries().unwrap().map(Result::unwrap).map(|file| {
        let path = file.path().unwrap().display().to_string();
        (path.split_once('/').unwrap().1.to_owned(), read_to_string(file).unwrap())
    });
    files.collect()
}

/// Its name, tags, command, environment and output all hold the secret. So does a plugin's fault.
fn run_a_careless_app(federation: &Federation) {
    federation.creel(&["plugin", "deploy", &fixture("faulty_routing")]).run().success();
    let mut app = federation.new_submission();
    (app.name, app.tags) =
        (SECRET.into(), [SECRET, "creel.subcluster=east"].map(Into::into).into());
    app.master_launch.environment.insert("PASSWORD".into(), SECRET.into());
    app.master_launch.commands = vec![format!("echo {SECRET} 2><LOG_DIR>/stderr >&2; exit 3")];
    let id = app.id;
    federation.call::<SubmitApplication>(app).unwrap();
    assert_mentions!(federation.app_when(id, AppState::Failed).diagnostics, SECRET);

    let mut app = federation.new_submission();
    app.name = SECRET.into();
    federation.call::<SubmitApplication>(app).unwrap();
    wait_until("a rollback that quotes the app's name", || {
        federation.json::<Value>(&["plugin", "history"]).to_string().contains(SECRET)
    });
}

#[test]
fn a_bundle_has_what_a_review_needs_says_what_it_lacks_and_holds_no_secret() {
    let sandbox = Sandbox::new();
    sandbox.write("yarn-site.xml", SITE);
    sandbox.write("creel.toml", CONFIG);
    let federation = Federation::start_in(sandbox, &["--config", "creel.toml"]);
    run_a_careless_app(&federation);
    let pending = federation.detach(&["--subcluster", "empty", "--", "echo", SECRET]);
    federation.targets(&federation.roles.routers[0]);
    federation.kill(&federation.roles.subclusters["gone"].managers[0]);

    let output = federation.creel(&["debug", "bundle"]).run();
    assert_mentions!(output.stderr, "warning: no metrics/manager-gone", "log of manager-gone");
    let path = federation.sandbox.path(output.success().trim());
    let files = unpack(&path);
    let file = |prefix: &str| {
        let found = files.iter().find(|(name, _)| name.starts_with(prefix));
        found.unwrap_or_else(|| panic!("no {prefix} in {:#?}", files.keys())).1
    };
    assert_mentions!(file("manifest.json"), "\"format\": 1", "manager-gone");
    assert_mentions!(file("subclusters.json"), "UNREACHABLE");
    assert_mentions!(file("apps.json"), pending, "FAILED");
    assert_mentions!(file("why.json"), pending, "no-nodes");
    assert_mentions!(file("plugin-history.json"), "rollback", "faulty_routing");
    assert_mentions!(file("timeline.json"), "plugin-rolled-back");
    assert_mentions!(file("metrics/router"), "creel_subcluster_up{subcluster=\"gone\"} 0");
    assert_mentions!(file("metrics/manager-east"), "creel_queue_apps_failed_total");
    assert_mentions!(file("metrics/node-east"), "creel_node_containers_ended_total");
    assert_mentions!(file("settings/router"), "active-apps = 77", "use = \"weighted\"");
    assert_mentions!(file("logs/manager-east"), "WARN attempt failed");

    let config = creel_config::Config::load(&federation.roles.routers[0].config).unwrap();
    let [shared, nodes, admin] =
        [config.secret_file, config.node_secret_file, config.router.admin_token_file]
            .map(|file| fs::read_to_string(file).unwrap().trim().to_owned());
    for secret in [SECRET, "= 31337", &shared, &nodes, &admin] {
        for (name, text) in &files {
            assert!(!text.contains(secret), "{name} holds {secret}:\n{text}");
        }
    }

    let before = fs::read(&path).unwrap();
    let again = federation.creel(&["debug", "bundle", "--output"]).arg(&path).run();
    assert_mentions!(again.failure(), "cannot write", "exists");
    assert_eq!(fs::read(&path).unwrap(), before);

    let url = &federation.roles.routers[0].http;
    let anonymous = federation.creel(&["debug", "bundle", "--url", url, "-o", "plain.tgz"]).run();
    assert_mentions!(anonymous.stderr, "no settings and logs", "--token-file");
    let files = unpack(&federation.sandbox.path(anonymous.success().trim()));
    assert!(!files.keys().any(|name| name.starts_with("settings/") || name.starts_with("logs/")));
}
