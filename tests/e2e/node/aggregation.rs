use std::fs;

use super::{APP, Node, USER, command};
use crate::harness::{Sandbox, metric, wait_until};

#[test]
fn an_upload_that_fails_outlasts_the_daemon_and_the_local_retention() {
    let remote = Sandbox::new();
    let obstacle = remote.write("logs", "");
    let settings =
        format!("log-retention = '1ms'\n[log-aggregation]\nfolder = 'file:{}'", obstacle.display());
    let mut node = Node::with("data", &settings);
    node.forget(node.launch(command("echo last words")));
    node.manager.state().orders.ended_apps.push(APP);
    let failures = r#"creel_node_log_uploads_total{outcome="failed"}"#;
    wait_until("the upload to be tried again", || metric(&node.http, failures) >= 2.0);
    node.restart_daemon();

    fs::remove_file(&obstacle).unwrap();
    wait_until("the local logs to go", || !node.data.join(format!("logs/{APP}")).exists());
    let file = format!("{USER}/bucket-logs-tfile/0001/{APP}/127.0.0.1_{}", node.id.port);
    let uploaded = fs::read(obstacle.join(file)).unwrap();
    assert!(String::from_utf8_lossy(&uploaded).contains("last words"));
    assert_eq!(fs::read_dir(node.data.join("owners")).unwrap().count(), 0);
}
