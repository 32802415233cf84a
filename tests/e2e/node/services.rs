//! An auxiliary service that is a program of its own.

use std::fs;

use creel_model::{AppId, Blob, LaunchContext};
use nix::sys::signal::Signal;

use super::{APP, Node, OTHER_APP, USER, command};
use crate::harness::{assert_mentions, is_alive, metric, signal, wait_until};

/// Notes all that it hears, and cannot start while the file `broken` exists.
const DIARY: &str = r#"
[node.services.diary]
command = ["bash", "-c", '''
    [[ -e broken ]] && echo "error no ink" && exit 3
    echo $$ >pid; echo "a line for the log"; echo "ok $(printf hello | base64)"
    while read -r verb app user data; do
        echo $verb $app $(base64 -d <<<$user) $(base64 -d <<<$data) >>heard.$$; echo ok
    done
''']
"#;

impl Node {
    fn diary(&self, file: &str) -> std::path::PathBuf {
        self.data.join("services/diary/state").join(file)
    }

    fn diary_pid(&self) -> Option<u32> {
        fs::read_to_string(self.diary("pid")).ok()?.trim().parse().ok()
    }

    /// Waits until the latest run of the service has heard just these lines.
    #[track_caller]
    fn diary_hears(&self, lines: &[&str]) {
        wait_until(&format!("the service to hear {lines:?}"), || {
            let file = self.diary(&format!("heard.{}", self.diary_pid().unwrap_or(0)));
            fs::read_to_string(file).is_ok_and(|text| text.lines().eq(lines.iter().copied()))
        });
    }

    fn run_with_diary(&self, app: AppId) -> String {
        let service_data = [("diary".into(), Blob::from("key"))].into();
        let launch =
            LaunchContext { service_data, ..command("echo $NM_AUX_SERVICE_diary | base64 -d") };
        let grant = self.grant(app);
        self.try_start(app, self.sign(&grant), launch).unwrap();
        self.log(self.end_of(grant.container).id, "stdout")
    }
}

#[test]
fn a_service_hears_of_each_app_through_its_own_death_and_the_daemons() {
    let mut node = Node::with("data", DIARY);
    let [first, second] = [APP, OTHER_APP].map(|app| format!("start {app} {USER} key"));
    for app in [APP, APP, OTHER_APP] {
        assert_eq!(node.run_with_diary(app), "hello");
    }
    node.diary_hears(&[&first, &second]);

    let killed = node.diary_pid();
    signal(killed.unwrap(), Signal::SIGKILL);
    wait_until("another run", || node.diary_pid().is_some_and(|pid| Some(pid) != killed));
    node.diary_hears(&[&first, &second]);
    assert_eq!(metric(&node.http, r#"creel_node_service_failures_total{service="diary"}"#), 1.0);

    // One app ends while the service is down, and the daemon dies before it is back.
    fs::write(node.diary("broken"), "").unwrap();
    signal(node.diary_pid().unwrap(), Signal::SIGKILL);
    wait_until("the service to be down", || {
        metric(&node.http, r#"creel_node_service_up{service="diary"}"#) == 0.0
    });
    node.manager.state().orders.ended_apps.push(APP);
    wait_until("the app's folder to go", || !node.data.join(format!("apps/{APP}")).exists());
    wait_until("the cause to be logged", || node.daemon.output().stderr.contains("no ink"));
    assert_mentions!(node.daemon.output().stderr, "a line for the log");
    node.restart_daemon();
    fs::remove_file(node.diary("broken")).unwrap();
    node.diary_hears(&[&format!("end {APP}"), &second]);

    node.daemon.end(Signal::SIGKILL);
    wait_until("the service to follow its daemon", || !is_alive(node.diary_pid().unwrap()));
}
