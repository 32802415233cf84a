use std::fs;

use serde_json::{Value, json};

use super::{APP, Node, OTHER_APP, command};
use crate::harness::{get, metric, private_mib, wait_until};

#[test]
fn logs_are_listed_and_served_as_plain_text() {
    let node = Node::start();
    let id = node.end_of(node.launch(command("printf '<b>hello'"))).id;
    let api = |path: String| get(&format!("{}/api/v1/{path}", node.http));
    let listing = |path| serde_json::from_str::<Value>(&api(path).body).unwrap();
    let files = json!([{"name": "stderr", "bytes": 0}, {"name": "stdout", "bytes": 8}]);
    assert_eq!(listing(format!("containers/{id}/logs")), files);
    assert_eq!(listing(format!("apps/{APP}/logs")), json!([{"container": id, "files": files}]));
    assert_eq!(listing(format!("apps/{OTHER_APP}/logs")), json!([]));

    let page = api(format!("containers/{id}/logs/stdout?offset=3"));
    assert_eq!((&*page.content_type, &*page.body), ("text/plain; charset=utf-8", "hello"));
    assert_eq!(node.log(id, "stdout?offset=99"), "");
    assert_eq!(api("containers/nonsense/logs".into()).status, 400);
}

#[test]
fn only_plain_files_in_the_log_folder_are_served() {
    let node = Node::start();
    let private = node.sandbox.write("private/note", "private");
    let (file, folder) = (private.display(), private.parent().unwrap().display());
    let run = |line: String| node.end_of(node.launch(command(&line))).id;
    let littered = run(format!("cd <LOG_DIR>; ln -s {file} link; ln -s {folder} dir; mkfifo pipe"));
    let replaced = run(format!("rm -r <LOG_DIR>; ln -s {folder} <LOG_DIR>"));
    for (id, path) in [
        (littered, "/link"),
        (littered, "/pipe"),
        (littered, "/dir%2Fnote"),
        (littered, "/..%2F..%2F..%2F..%2Fprivate%2Fnote"),
        (littered, "/a%00b"),
        (replaced, "/note"),
        (replaced, ""),
    ] {
        let page = get(&format!("{}/api/v1/containers/{id}/logs{path}", node.http));
        assert_eq!(page.status, 404, "{path}: {}", page.body);
    }
    let listing = get(&format!("{}/api/v1/apps/{APP}/logs", node.http)).body;
    assert!(["link", "pipe", "note"].iter().all(|name| !listing.contains(name)), "{listing}");
}

#[test]
fn an_ended_app_loses_its_folders_and_keeps_its_logs() {
    let node = Node::start();
    let line = "mkdir -p $LOCAL_DIRS/shuffle/x; chmod 500 $LOCAL_DIRS/shuffle; echo done";
    let id = node.end_of(node.launch(command(line))).id;
    let folder = node.data.join(format!("apps/{APP}"));
    wait_until("the work folder to go", || !folder.join(id.to_string()).exists());
    assert!(folder.join("shuffle").exists());

    let (straggler, [_]) = node.launch_for_pids("echo $$; sleep 600");
    node.manager.state().orders.ended_apps.push(APP);
    assert_eq!(node.end_of(straggler).exit.0, -107);
    let is_empty = |name| fs::read_dir(node.data.join(name)).unwrap().next().is_none();
    wait_until("the app's folder to go", || is_empty("apps") && is_empty("trash"));
    assert_eq!(node.log(id, "stdout"), "done\n");
}

#[test]
fn logs_go_once_their_app_has_ended_and_the_retention_has_passed() {
    let node = Node::with("data", "log-retention = '1ms'");
    let live = node.grant(OTHER_APP);
    node.try_start(OTHER_APP, node.sign(&live), command("echo kept")).unwrap();
    node.end_of(live.container);
    node.output_of(command("true"));
    node.manager.state().orders.ended_apps.push(APP);
    wait_until("the logs to go", || !node.data.join(format!("logs/{APP}")).exists());
    assert_eq!(node.log(live.container, "stdout"), "kept\n");
}

#[test]
fn metrics_count_containers_and_the_node_stays_small() {
    let node = Node::start();
    node.launch_for_pids::<1>("echo $$; sleep 600");
    node.failure_of(command("false"));
    assert_eq!(get(&format!("{}/healthz", node.http)).status, 200);
    for (series, value) in [
        (r#"creel_node_containers{phase="running"}"#, 1.0),
        (r#"creel_node_containers_ended_total{outcome="failed"}"#, 1.0),
        (r#"creel_node_allocated{resource="memory-mb"}"#, 256.0),
        ("creel_node_manager_contact", 1.0),
    ] {
        assert_eq!(metric(&node.http, series), value, "{series}");
    }
    let backlog = r#"creel_event_backlog{queue="node"}"#;
    wait_until("an empty backlog", || metric(&node.http, backlog) == 0.0);
    // This unoptimised program's own pages add 45 to 55 MiB, by how the page cache holds them.
    let mib = private_mib(node.daemon.pid());
    assert!(mib < 12, "{mib} MiB");
}
