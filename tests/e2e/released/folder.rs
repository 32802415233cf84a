//! The folder of `creel up`, resumed: its layout, its stores, its nodes' files and its logs.

use std::fs;

use creel_api::Api;
use creel_api::views::App;
use creel_model::{AppState, FinalStatus};
use creel_protocol::calls::{GetClusterNodeLabels, GetNewApplication};
use creel_protocol::{Identity, token_from_text};
use serde_json::{Value, json};

use super::Release;
use super::shapes::assert_keeps;
use crate::harness::{Federation, Run, assert_mentions, block_on, on_its_own_network, wait_until};
use crate::spark::logs;

struct Resumed {
    federation: Federation,
    release: Release,
}

#[test]
fn a_federation_carries_on_from_where_it_was() {
    // The layout names its ports.
    on_its_own_network(|| {
        for release in Release::all() {
            let sandbox = release.unpack();
            // That leaves only the aggregated copies.
            fs::remove_dir_all(sandbox.path("federation/east-node-1/logs")).unwrap();
            let federation = Federation::start_in(sandbox, &["--config", "creel.toml"]);
            let resumed = Resumed { federation, release };
            resumed.has_its_settings_and_history();
            resumed.has_its_ended_apps_and_their_logs();
            resumed.takes_its_delegation_token();
            resumed.finishes_the_app_that_was_running();
            resumed.audits_in_the_same_words();
        }
    });
}

fn each(all: &Value, field: &str) -> Value {
    all.as_array().unwrap().iter().map(|one| one[field].clone()).collect()
}

impl Resumed {
    /// What a route of the API answered then, and what it does now.
    fn answers(&self, path: &str) -> [Value; 2] {
        let api = Api::in_dir(&self.federation.sandbox.path("federation")).unwrap();
        let now = block_on(api.get(&Vec::from_iter(path.split('/')))).unwrap();
        [self.release.json::<Value>("api.json")[path].take(), now]
    }

    fn app(&self, name: &str) -> App {
        let apps: Vec<App> = serde_json::from_value(self.answers("apps")[0].take()).unwrap();
        apps.into_iter().find(|app| app.name == name).unwrap()
    }

    fn has_its_settings_and_history(&self) {
        for path in ["targets", "failover", "client-settings/history", "plugins/history"] {
            let [then, now] = self.answers(path);
            assert_keeps(path, &then, &now);
        }
        for (path, field) in [("subclusters", "labels"), ("nodes", "capacity")] {
            let [then, now] = self.answers(path).map(|all| each(&all, field));
            assert_eq!(then, now, "{path}");
        }
        let [then, now] = self.answers("timeline").map(|all| all.as_array().unwrap().clone());
        assert_keeps("timeline", &json!(then), &json!(now[now.len() - then.len()..]));
        let labels = self.federation.call::<GetClusterNodeLabels>(()).unwrap();
        assert_eq!(labels, [("fast".into(), false)].into());
        wait_until("east to run its deployed plugin", || {
            let [then, now] = self.answers("plugins").map(|places| {
                let east = places.as_array().unwrap().iter().find(|it| it["place"] == "east");
                ["name", "release", "digest"]
                    .map(|field| east.unwrap()["plugins"][0][field].clone())
            });
            then == now
        });
    }

    fn has_its_ended_apps_and_their_logs(&self) {
        for name in ["finished", "killed"] {
            let then = self.app(name);
            assert_eq!(json!(self.federation.app_when(then.id, then.state)), json!(then));
            assert_mentions!(logs(&self.federation, then.id), "remember me");
        }
        let [then, now] = self.answers(&format!("apps/{}/logs", self.app("finished").id));
        let [then, now] = [then, now].map(|logs| each(&logs["containers"], "files"));
        assert_keeps("logs", &then, &now);
    }

    fn takes_its_delegation_token(&self) {
        let token = token_from_text(self.release.text("delegation.token").trim()).unwrap();
        self.federation.call_as::<GetNewApplication>(Identity::Token(token), ()).unwrap();
    }

    /// Its master is this release's, and reads the plan that the earlier `creel run` made.
    fn finishes_the_app_that_was_running(&self) {
        let ended = self.federation.app_when(self.app("spanning").id, AppState::Finished);
        assert_eq!((ended.final_status, ended.attempt), (FinalStatus::Succeeded, Some(2)));
        assert_mentions!(logs(&self.federation, ended.id), "task 0 resumed", "task 1 resumed");
    }

    /// Creel never reads its audit log, but other programs do.
    fn audits_in_the_same_words(&self) {
        let audited = self.release.text("audit.log");
        let held = audited.lines().find(|line| line.contains("/api/v1/failover")).unwrap();
        let mut hold = self.federation.creel(&["failover", "hold"]);
        hold.env("HADOOP_USER_NAME", "operator").run().success();
        let (_time, words) = held.split_once(' ').unwrap();
        let log = self.federation.sandbox.path("federation/router-1/creel.log");
        wait_until(words, || fs::read_to_string(&log).unwrap().contains(words));
    }
}
