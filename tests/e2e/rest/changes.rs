//! Who may change what through YARN's REST API.

use std::fs;

use creel_model::AppState;
use reqwest::Method;
use serde_json::{Value, json};

use super::{SETTINGS, read, send, url};
use crate::harness::{Federation, Run, assert_mentions, block_on};

#[track_caller]
fn assert_refused((status, reply): (u16, Value), expected: u16, words: &str) {
    assert_eq!(status, expected, "{reply}");
    assert_mentions!(reply["RemoteException"]["message"].as_str().unwrap(), words);
}

#[test]
fn submission_is_off_until_its_switch_is_set() {
    let federation = Federation::start();
    let manager = &federation.roles.subclusters["east"].managers[0];
    for (role, base) in [("router", &federation.roles.routers[0].http), ("manager", &manager.http)]
    {
        for path in ["apps/new-application", "apps"] {
            let url = format!("{base}/ws/v1/cluster/{path}?user.name=ada");
            let reply = send(Method::POST, &url, &[], Some(&json!({})));
            assert_refused(reply, 403, &format!("`{role}.rest-submission = true`"));
        }
    }
    let get = |path, headers| send(Method::GET, &url(&federation, path), headers, None);
    assert_refused(get("/ws/v1/cluster/reservation/list", &[]), 404, "does not serve");
    assert_refused(get("/ws/v1/cluster/apps/nonsense", &[]), 400, "application_1700000000000_0001");
    assert_refused(get("/ws/v1/cluster/apps?queue=nowhere", &[]), 400, "no queue");
    assert_refused(get("/ws/v1/cluster/info", &[("accept", "application/xml")]), 406, "JSON");
    assert_refused(get("/jmx?qry=Hadoop", &[]), 400, "pattern");
    let active = "/jmx?get=Hadoop:service=ResourceManager,name=ClusterMetrics::NumActiveNMs";
    assert_eq!(get(active, &[]).1["beans"][0]["NumActiveNMs"], 4);
}

#[test]
fn changes_need_a_name_that_the_queue_allows_and_never_come_from_a_page() {
    let federation = Federation::with_config(SETTINGS);
    let start = || {
        let mut run = federation.creel(&["run", "--detach", "--", "sleep", "600"]);
        let id = run.env("HADOOP_USER_NAME", "ada").run().success().trim().parse().unwrap();
        federation.app_when(id, AppState::Running).id
    };
    let (first, second) = (start(), start());
    let put = |path: String, headers: &[(&str, &str)], body: Value| {
        send(
            Method::PUT,
            &url(&federation, &format!("/ws/v1/cluster/apps/{path}")),
            headers,
            Some(&body),
        )
    };
    let kill = |query: &str, headers: &[(&str, &str)]| {
        put(
            format!("{first}/state{query}"),
            headers,
            json!({"state": "KILLED", "diagnostics": "Too big."}),
        )
    };

    assert_refused(kill("", &[]), 401, "user.name");
    assert_refused(kill("", &[("authorization", "Bearer guess")]), 401, "admin token");
    assert_refused(kill("?user.name=eve", &[]), 403, "eve may not change");
    assert_refused(kill("?user.name=ada", &[("origin", "http://127.0.0.1:1")]), 403, "web pages");
    assert_refused(
        put(format!("{first}/queue?user.name=eve"), &[], json!({"queue": "etl"})),
        403,
        "eve",
    );
    assert_refused(
        put(format!("{first}/priority?user.name=eve"), &[], json!({"priority": 1})),
        403,
        "eve",
    );
    assert_refused(
        put(format!("{first}/priority?user.name=ada"), &[], json!({"priority": "high"})),
        400,
        "high",
    );
    let asking = creel_api::http_client()
        .unwrap()
        .request(Method::OPTIONS, url(&federation, "/ws/v1/cluster/apps"));
    let preflight =
        block_on(async { asking.header("origin", "http://127.0.0.1:1").send().await }).unwrap();
    assert_eq!(preflight.status(), 200);
    assert!(!preflight.headers().keys().any(|name| name.as_str().starts_with("access-control")));
    assert_eq!(
        read::<Value>(&federation, &format!("/ws/v1/cluster/apps/{first}/state"))["state"],
        "RUNNING"
    );

    assert!(matches!(kill("", &[("x-creel-user", "ops")]).0, 200 | 202));
    assert_mentions!(
        federation.app_when(first, AppState::Killed).diagnostics,
        "by ops",
        "Too big."
    );
    let token = fs::read_to_string(federation.sandbox.path("federation/admin.token")).unwrap();
    let bearer = format!("Bearer {}", token.trim());
    let moved =
        put(format!("{second}/queue"), &[("authorization", &bearer)], json!({"queue": "etl"}));
    assert_eq!(moved, (200, json!({"queue": "root.etl"})));

    let post = |path: &str, body| {
        send(
            Method::POST,
            &url(&federation, &format!("/ws/v1/cluster/apps{path}?user.name=eve")),
            &[],
            body,
        )
    };
    let submission = json!({
        "application-id": post("/new-application", None).1["application-id"],
        "queue": "etl",
        "resource": {"memory": 128, "vCores": 1},
        "am-container-spec": {"commands": {"command": "true"}},
    });
    assert_refused(post("", Some(&submission)), 403, "eve");
}
