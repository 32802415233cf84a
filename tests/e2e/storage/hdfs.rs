//! Two real HDFS clusters, which every check here shares.

use creel_api::up_file::Role;
use creel_api::views::{Logs, Why};
use creel_model::{AppId, AppState, LocalResource, ResourceKind, Visibility};

use super::{kill, staging_folders, submit, wait_for_output, wait_for_uploads};
use crate::harness::{
    Federation, Hdfs, Run, assert_mentions, eventually, heavy_turn, metric, resource_at, wait_until,
};

struct Site {
    federation: Federation,
    /// The default file system, which holds the logs.
    main: Hdfs,
    other: Hdfs,
}

const SETTINGS: &str = "
    failover = { lease = '8s', mode = 'restart' }
    file-systems.timeout = '5s'
    log-aggregation.folder = 'hdfs://main/tmp/logs'
    staging.grace = '3s'
    node.log-retention = '1ms'";

#[test]
fn jobs_use_two_clusters_through_their_outages() {
    let _turn = heavy_turn();
    let (main, other) = std::thread::scope(|scope| {
        let other = scope.spawn(Hdfs::start);
        (Hdfs::start_ha("main"), other.join().unwrap())
    });
    let mut site = Site { federation: Federation::with_config(SETTINGS), main, other };
    site.main.write_conf(&site.federation.roles.hadoop_conf, &[&site.other]);
    site.files_are_read_as_their_user_from_either_name_node();
    site.a_paused_name_node_delays_only_uploads();
    let moved = site.a_killed_jobs_folder_is_removed_and_a_moved_jobs_is_spared();
    site.a_job_whose_files_died_with_its_subcluster_waits(moved);
}

fn resource(hdfs: &Hdfs, path: &str) -> LocalResource {
    resource_at(&hdfs.url(path), hdfs.stat(path).unwrap().modified_ms as i64)
}

fn staging(app: AppId) -> String {
    format!("/user/ada/.flink/{app}")
}

impl Site {
    fn files_are_read_as_their_user_from_either_name_node(&self) {
        let Self { federation, main, .. } = self;
        let run = |file: &LocalResource| submit(federation, "east", |_| file.clone());
        let refusal = |file| federation.app_when(run(&file), AppState::Failed).diagnostics;
        main.write("/user/ada/mine", "first");
        main.chown("/user/ada/mine", "ada");
        main.chmod("/user/ada/mine", 0o600);
        let mine = resource(main, "/user/ada/mine");
        let app = run(&mine);
        wait_for_output(federation, app, "first");
        kill(federation, app);
        let public = LocalResource { visibility: Visibility::Public, ..mine.clone() };
        assert_mentions!(refusal(public), "marked PUBLIC");
        main.chown("/user/ada/mine", "bob");
        assert_mentions!(refusal(mine), "Permission denied: user=ada");

        main.fail_over();
        main.write("/tmp/tree/a/b", "second");
        let tree = LocalResource {
            kind: ResourceKind::Archive,
            visibility: Visibility::Public,
            ..resource(main, "/tmp/tree")
        };
        let app = run(&tree);
        wait_for_output(federation, app, "second");
        kill(federation, app);
        wait_for_uploads(federation, app);
        let logs = main.stat("/tmp/logs/ada").unwrap();
        assert_eq!((&*logs.owner, logs.mode), ("ada", 0o770));
    }

    fn a_paused_name_node_delays_only_uploads(&self) {
        let Self { federation, main, .. } = self;
        main.pause();
        let mut run = federation.creel(&["run", "-n", "4", "--", "echo", "as usual"]);
        assert_eq!(run.run().success(), "as usual\n".repeat(4));
        main.resume();
        let app = federation.apps().iter().map(|app| app.id).max().unwrap();
        wait_for_uploads(federation, app);
        let local = |node: &Role| node.config.with_file_name(format!("logs/{app}"));
        wait_until("the local logs to go", || federation.nodes().all(|node| !local(node).exists()));
        let printed = federation.creel(&["logs", &app.to_string()]).run().success();
        assert_eq!(printed.matches("as usual\n").count(), 4);
    }

    /// On the cluster that is not the default.
    fn staged_job(&self) -> AppId {
        let app = submit(&self.federation, "east", |app| {
            let jar = format!("{}/job.jar", staging(app));
            self.other.write(&jar, "staged");
            for path in ["/user/ada/.flink", &staging(app)] {
                self.other.chown(path, "ada");
            }
            resource(&self.other, &jar)
        });
        wait_for_output(&self.federation, app, "staged");
        app
    }

    fn a_killed_jobs_folder_is_removed_and_a_moved_jobs_is_spared(&self) -> AppId {
        let Self { federation, other, .. } = self;
        let moved = self.staged_job();
        federation.creel(&["subcluster", "evacuate", "east"]).run().success();
        assert_eq!(self.next_attempt_to_run(moved, 1), 2);
        federation.creel(&["subcluster", "restore", "east"]).run().success();

        let [killed, foreign] = [(); 2].map(|()| self.staged_job());
        other.chown(&staging(foreign), "bob");
        other.chmod(&staging(foreign), 0o755);
        other.pause();
        for app in [killed, foreign] {
            kill(federation, app);
        }
        let manager = &federation.roles.subclusters["east"].managers[0];
        federation.kill(manager);
        federation.restart("manager", manager);
        wait_until("it to lead", || metric(&manager.http, "creel_manager_active") == 1.0);
        other.resume();
        wait_until("a folder to be refused", || staging_folders(&manager.http, "abandoned") == 1.0);
        wait_until("the killed job's folder to go", || !other.exists(&staging(killed)));
        assert!([moved, foreign].iter().all(|app| other.exists(&staging(*app))));
        moved
    }

    fn a_job_whose_files_died_with_its_subcluster_waits(&mut self, app: AppId) {
        let federation = &self.federation;
        self.other.kill();
        federation.kill_subcluster("west");
        let why = eventually("the job to wait for its files", || {
            let why: Why = federation.json(&["why", &app.to_string()]);
            (why.explanation.reason == "files-unreachable").then_some(why)
        });
        assert_eq!((why.state, &*why.subcluster), (AppState::Accepted, "east"));
        let unreachable = format!("{} is unreachable", self.other.url(""));
        assert_mentions!(why.explanation.message, "job.jar", unreachable);
        let diagnostics = || federation.app_when(app, AppState::Accepted).diagnostics;
        wait_until("its diagnostics to say so", || diagnostics().contains(&unreachable));

        self.other.restart();
        assert_eq!(self.next_attempt_to_run(app, 2), 3);
    }

    fn next_attempt_to_run(&self, app: AppId, after: u32) -> u32 {
        eventually("another attempt to run", || {
            let listed = self.federation.creel(&["logs", "--json", &app.to_string()]).run().stdout;
            let logs: Logs = serde_json::from_str(&listed).ok()?;
            let last = logs.containers.iter().rfind(|of| of.files.iter().any(|it| it.bytes > 0))?;
            Some(last.container.attempt.number).filter(|number| *number > after)
        })
    }
}
