use serde_json::{Value, json};

use super::{APP, Node, OTHER_APP, USER};
use crate::harness::{assert_mentions, get};

fn ask(node: &Node, path: &str) -> (u16, Value) {
    let page = get(&format!("{}/ws/v1/node{path}", node.http));
    (page.status, serde_json::from_str(&page.body).expect(&page.body))
}

#[test]
fn the_node_and_what_it_holds_are_described_in_yarns_shapes() {
    let node = Node::start();
    let info = &ask(&node, "/info").1["nodeInfo"];
    assert_eq!((&info["id"], &info["nodeHealthy"]), (&json!(node.id.to_string()), &json!(true)));
    assert_eq!(info["totalPmemAllocatedContainersMB"], 8192);
    assert_eq!(ask(&node, "").1["nodeInfo"]["id"], info["id"]);
    assert_eq!(ask(&node, "/apps").1, json!({"apps": {}}));

    let (id, [_]) = node.launch_for_pids("echo $$; sleep 600");
    let app = json!({"id": APP, "state": "RUNNING", "user": USER, "containerids": [id]});
    assert_eq!(ask(&node, "/apps?state=RUNNING").1, json!({"apps": {"app": [app]}}));
    assert_eq!(ask(&node, "/apps?user=other").1, json!({"apps": {}}));
    let container = json!({
        "id": id, "state": "RUNNING", "exitCode": -1000, "diagnostics": "", "user": USER,
        "totalMemoryNeededMB": 256, "totalVCoresNeeded": 2, "executionType": "GUARANTEED",
        "containerLogsLink": format!("{}/ws/v1/node/containers/{id}/logs", node.http),
        "nodeId": node.id.to_string(), "containerLogFiles": ["stderr", "stdout"],
    });
    assert_eq!(ask(&node, "/containers").1, json!({"containers": {"container": [container]}}));
    assert_eq!(ask(&node, &format!("/containers/{id}")).1, json!({"container": container}));

    node.stop(id);
    node.forget(id);
    let app = json!({"id": APP, "state": "RUNNING", "user": USER});
    assert_eq!(ask(&node, &format!("/apps/{APP}")).1, json!({"app": app}));
    for (path, status) in [
        (format!("/apps/{OTHER_APP}"), 404),
        (format!("/containers/{id}"), 404),
        (format!("/containers/{id}/logs/..%2Fstdout"), 404),
        (format!("/containers/{id}/logs/stdout?size=big"), 400),
        ("/containers/nonsense".into(), 400),
        ("/apps?state=nonsense".into(), 400),
    ] {
        let (code, reply) = ask(&node, &path);
        assert!(code == status && reply["RemoteException"]["message"].is_string(), "{path}");
    }
}

#[test]
fn a_log_is_served_from_either_end() {
    let node = Node::start();
    let id = node.end_of(node.launch(super::command("printf abcdef"))).id;
    let listed = &ask(&node, &format!("/containers/{id}/logs")).1["containerLogsInfo"][0];
    assert_eq!(listed["containerLogInfo"][1]["fileSize"], "6");
    for (size, shown) in [("", "abcdef"), ("2", "ab"), ("-2", "ef"), ("-99", "abcdef")] {
        let page = get(&format!("{}/ws/v1/node/containerlogs/{id}/stdout?size={size}", node.http));
        assert_mentions!(
            page.body,
            format!("LogLength:6\nLogContents:\n{shown}End of LogType:stdout.")
        );
    }
}
