//! What the timeline records, and that it lasts.

use creel_model::AppState;
use creel_protocol::calls::RefreshQueues;
use serde_json::Value;

use crate::harness::{Federation, Run, assert_mentions, eventually, get, metric, wait_until};

impl Federation {
    /// Oldest first.
    fn timeline(&self) -> Vec<Value> {
        let page = get(&format!("{}/api/v1/timeline", self.console()));
        let entries: Vec<Value> = serde_json::from_str(&page.body).expect(&page.body);
        entries.into_iter().rev().collect()
    }

    /// Waits for entries of these kinds, in this order, and gives them.
    #[track_caller]
    pub fn timeline_tells(&self, kinds: &[&str]) -> Vec<Value> {
        eventually(&format!("{kinds:?} on the timeline"), || {
            let mut entries = self.timeline().into_iter();
            kinds.iter().map(|kind| entries.find(|entry| entry["kind"] == *kind)).collect()
        })
    }
}

#[test]
fn changes_are_recorded_with_their_authors_and_outlive_the_router() {
    let federation = Federation::start();
    let as_grace = |line: &str| {
        let words: Vec<_> = line.split(' ').collect();
        federation.creel(&words).env("HADOOP_USER_NAME", "grace").run()
    };
    let app = federation.detach(&["--subcluster", "east", "--", "sleep", "600"]);
    federation.app_when(app, AppState::Running);
    as_grace("subcluster drain nowhere").failure();
    as_grace("subcluster evacuate east").success();
    let moved = federation.timeline_tells(&["evacuated", "moved"]).remove(1);
    assert_eq!(moved["message"], "1 app moved from east to west");
    assert_eq!((&moved["apps"][0], &moved["by"]), (&app.to_string().into(), &Value::Null));

    as_grace("subcluster restore east").success();
    as_grace("failover hold").success();
    as_grace("plugin deploy fifo").success();
    as_grace("plugin rollback scheduling").success();
    federation.administer::<RefreshQueues>(None).unwrap();
    as_grace("subcluster limit west --active-apps 1").success();
    let opened = federation.timeline_tells(&["breaker-opened"]).remove(0);
    assert_mentions!(opened["message"], "west", "active-apps");

    let told = federation.timeline();
    let line = |entry: &Value| format!("{} {}", entry["kind"], entry["by"]).replace('"', "");
    let expected = [
        "evacuated grace",
        "moved null",
        "restored grace",
        "failover-held grace",
        "plugin-deployed grace",
        "plugin-rolled-back grace",
        &format!("queues-refreshed {}", creel_api::current_user()),
        "breaker-set grace",
        "breaker-opened null",
    ];
    assert_eq!(told.iter().map(line).collect::<Vec<_>>(), expected);

    let router = &federation.roles.routers[0];
    wait_until("the timeline to be saved", || {
        metric(&router.http, "creel_event_backlog{queue=\"timeline\"}") == 0.0
    });
    federation.kill(router);
    federation.restart("router", router);
    let manager = &federation.roles.subclusters["east"].managers[0];
    federation.kill(manager);
    federation.restart("manager", manager);
    federation.timeline_tells(&["new-leader"]);
    assert_eq!(federation.timeline()[..told.len()], told);
}
