use creel_api::views::Logs;
use creel_model::AppState;

use super::{kill, wait_for_output, wait_for_uploads};
use crate::harness::{Federation, ObjectServer, Run, assert_mentions, get, wait_until};

#[test]
fn following_prints_each_line_once_and_ends_with_the_app() {
    let federation = Federation::start();
    let go = federation.sandbox.path("go");
    let script = r#"echo before; until [ -e "$0" ]; do sleep 0.05; done; printf after"#;
    let app =
        federation.detach(&["--subcluster=east", "--", "bash", "-c", script, go.to_str().unwrap()]);
    let mut follower = federation.creel(&["logs", "--follow", &app.to_string()]).start();
    wait_until("the first line", || follower.output().stdout.contains("before\n"));
    federation.crash_each_role("east");
    federation.sandbox.write("go", "");
    let printed = follower.wait().success();
    assert_eq!(
        ["before\n", "after\n"].map(|line| printed.matches(line).count()),
        [1, 1],
        "{printed}"
    );
}

#[test]
fn uploaded_logs_are_read_once_their_nodes_and_their_app_are_gone() {
    let server = ObjectServer::start();
    let settings = "limits.ended-apps = 1\nlog-aggregation.folder = 's3a://data/logs'";
    let federation = Federation::with_config(settings);
    server.write_conf(&federation.roles.hadoop_conf);
    let app = federation.detach(&["--subcluster", "east", "--", "echo", "from afar"]);
    federation.app_when(app, AppState::Finished);
    wait_for_uploads(&federation, app);
    federation.roles.subclusters["east"].nodes.iter().for_each(|node| federation.kill(node));
    let print = || federation.creel(&["logs", &app.to_string()]);
    assert_mentions!(print().run().success(), "stdout <==\nfrom afar\n");

    let logs: Logs = federation.json(&["logs", &app.to_string()]);
    let (task, router) = (logs.containers.last().unwrap(), &federation.roles.routers[0].http);
    let read =
        |query: &str| get(&format!("{router}/api/v1/containers/{}/logs/{query}", task.container));
    assert_eq!(read(&format!("stdout?node={}&offset=5", task.node)).body, "afar\n");
    for query in [format!("absent?node={}", task.node), "stdout?node=..%2Fx".into()] {
        assert_eq!(read(&query).status, 404, "{query}");
    }

    kill(&federation, federation.detach(&["--subcluster", "east", "--", "true"]));
    let why = || federation.creel(&["why", &app.to_string()]).run().code;
    wait_until("the app to be forgotten", || why() == Some(1));
    assert_mentions!(print().run().success(), "from afar");
    assert_mentions!(print().env("HADOOP_USER_NAME", "other").run().failure(), app);
}

#[test]
fn expired_logs_are_removed_and_nothing_else() {
    let server = ObjectServer::start();
    let bucket = "/data/logs/ada/bucket-logs-tfile/0001";
    server.put(&format!("{bucket}/application_1_0001/node_1"), "old");
    server.put(&format!("{bucket}/notes/mine"), "old");
    let settings = "[log-aggregation]\nfolder = 's3a://data/logs'\nretention = '10s'";
    let federation = Federation::with_config(settings);
    server.write_conf(&federation.roles.hadoop_conf);
    wait_until("the old logs to go", || server.held().objects.len() == 1);
    assert!(server.held().objects.contains_key(&format!("{bucket}/notes/mine")));
}

#[test]
fn yarn_logs_prints_a_running_app_and_a_finished_one() {
    let federation = Federation::with_config("log-aggregation.container-size = '2MiB'");
    let script =
        r#"seq 500000 >&2; echo odd > "$LOG_DIRS/é 😀"; echo "task $CREEL_TASK"; sleep 600"#;
    let app = federation.detach(&["-n", "2", "--memory", "5GiB", "--", "bash", "-c", script]);
    wait_for_output(&federation, app, "task 0");
    wait_for_output(&federation, app, "task 1");
    let report = format!("{}/ws/v1/cluster/apps/{app}", federation.roles.routers[0].http);
    assert_mentions!(get(&report).body, r#""logAggregationStatus":"NOT_START""#);
    let clients = federation.clients();
    let yarn_logs = || clients.yarn(&["logs", "-applicationId", &app.to_string()]).run().success();
    assert_mentions!(yarn_logs(), "Type: LOCAL", "task 0\n", "task 1\n", "odd\n", ":\n1\n2\n");

    kill(&federation, app);
    wait_for_uploads(&federation, app);
    assert!(!get(&report).body.contains("logAggregationStatus"));
    let printed = yarn_logs();
    assert_mentions!(printed, "Type: AGGREGATED", "task 0\n", "task 1\n", "LogType:é 😀", "odd\n");
    assert_eq!(["bytes were cut", "\n500000\n"].map(|it| printed.matches(it).count()), [2, 2]);
}
