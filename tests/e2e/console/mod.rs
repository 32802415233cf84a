//! The console in Chromium, the timeline, and the tracking proxy.

mod proxy;
mod spark;
mod timeline;

use std::fs;
use std::process::Command;

use creel_model::{NodeId, NodeRegistration, Resource, Submission};
use creel_protocol::Client;
use creel_protocol::calls::{RegisterNodeManager, SubmitApplication};
use futures_util::{StreamExt, stream};

pub use self::proxy::tracked_pages;
use crate::harness::{
    Federation, Run, assert_mentions, block_on, get, heavy_turn, in_checkout, wait_until,
};

impl Federation {
    fn console(&self) -> &str {
        &self.roles.routers[0].http
    }

    /// Runs files of `browser/` in turn.
    fn browser_tests(&self, files: &[&str]) -> Command {
        let python = in_checkout(".tools/browser/bin/python");
        assert!(python.exists(), "{} is missing; run tests/install-tools", python.display());
        let mut command = self.sandbox.command(python);
        command.args(["-B", "-m", "pytest", "--exitfirst", "--tb=short", "-pno:cacheprovider"]);
        command.args(files.iter().map(|file| in_checkout("tests/e2e/console/browser").join(file)));
        command.env("CREEL", env!("CARGO_BIN_EXE_creel")).env("TMPDIR", self.sandbox.path(""));
        command.env("CREEL_DIR", self.roles.hadoop_conf.with_file_name(""));
        command
    }

    /// They only register, at loopback addresses, and are never given a container.
    fn add_idle_nodes(&self, count: u16) {
        let config = fs::read_to_string(&self.roles.subclusters["east"].managers[0].config);
        let config: toml::Table = config.unwrap().parse().unwrap();
        let tracker = config["manager"]["tracker"].as_str().unwrap();
        let client = &Client::new(tracker, self.node_identity());
        let register = async |number: u16| {
            let [high, low] = number.to_be_bytes();
            let registration = NodeRegistration {
                node: format!("127.1.{high}.{low}:8041").parse::<NodeId>().unwrap(),
                http_port: 8042,
                capacity: Resource::new(65_536, 16),
                version: creel_model::VERSION.into(),
                stock: false,
                label: None,
                rack: Some(format!("/rack-{:03}", number / 40)),
                containers: Vec::new(),
                apps: Vec::new(),
            };
            client.call::<RegisterNodeManager>(registration).await.unwrap();
        };
        block_on(stream::iter(0..count).for_each_concurrent(64, register));
    }
}

#[test]
fn the_console_serves_an_empty_a_busy_a_troubled_and_a_large_federation() {
    let _turn = heavy_turn();
    let mut federation = Federation::with_config(include_str!("creel.toml"));
    let address = format!("console {}/", federation.console());
    wait_until("its address", || federation.up.output().stderr.contains(&address));
    assert_mentions!(get(&format!("{}/cluster", federation.console())).body, "<title>Creel");

    let files = ["test_empty.py", "test_busy.py", "test_app.py", "test_keys.py", "test_trouble.py"];
    federation.browser_tests(&files).run().success();

    for number in 0..120 {
        let name = format!("bulk {number}");
        let app = Submission { name, unmanaged: true, ..federation.new_submission() };
        federation.call::<SubmitApplication>(app).unwrap();
    }
    federation.add_idle_nodes(10_000);
    federation.browser_tests(&["test_large.py"]).run().success();
}
