//! Jobs that are larger than any one subcluster.

use std::collections::BTreeSet;
use std::fs;

use creel_model::{AppId, AppState, ContainerId, FinalStatus, SignalCommand};
use creel_protocol::Identity;
use creel_protocol::calls::{GetContainers, SignalToContainer};

use crate::harness::{
    Federation, ObjectServer, Run, Spark, assert_mentions, eventually, get, wait_until,
};
use crate::spark::{job, logs};
use crate::storage::wait_for_uploads;

/// Each subcluster has room for two containers of 1 GiB, or for one and a master.
const SMALL: &str = "
    subclusters = { east.nodes = 1, west.nodes = 1 }
    node.memory = '2GiB'
";

/// Notes its container in the folder `$0`, and runs until that has a file called `release`.
const HOLD: &str = r#"
    trap 'touch "$0/signalled"' TERM
    echo "task $CREEL_TASK"; touch "$0/$CONTAINER_ID"
    until [ -e "$0/release" ]; do sleep 0.05; done
"#;

/// A job whose home is east.
fn hold(federation: &Federation, folder: &str, options: &[&str]) -> AppId {
    let folder = federation.sandbox.path(folder);
    fs::create_dir(&folder).unwrap();
    let command = ["--", "bash", "-c", HOLD, folder.to_str().unwrap()];
    federation.detach(&[&["--subcluster=east"], options, &command].concat())
}

fn arrivals(federation: &Federation, folder: &str) -> BTreeSet<ContainerId> {
    let files = fs::read_dir(federation.sandbox.path(folder)).unwrap();
    files.filter_map(|file| file.unwrap().file_name().to_str()?.parse().ok()).collect()
}

#[track_caller]
fn wait_for_arrivals(federation: &Federation, folder: &str, count: usize) -> BTreeSet<ContainerId> {
    eventually("the tasks to start", || {
        Some(arrivals(federation, folder)).filter(|it| it.len() >= count)
    })
}

/// `creel up` gives the second subcluster the second thousand epochs.
fn is_in_west(container: &ContainerId) -> bool {
    container.epoch() >= 1000
}

#[track_caller]
fn wait_for_sample(federation: &Federation, subcluster: &str, sample: &str) {
    let url = format!("{}/metrics", federation.roles.subclusters[subcluster].managers[0].http);
    wait_until(sample, || get(&url).body.lines().any(|line| line == sample));
}

#[track_caller]
fn wait_for_why(federation: &Federation, app: AppId, phrase: &str) -> String {
    eventually(phrase, || {
        let why = federation.creel(&["why", &app.to_string()]).run().stdout;
        why.contains(phrase).then_some(why)
    })
}

#[test]
fn a_job_fills_two_subclusters_outlives_their_daemons_and_leaves_only_its_logs() {
    let server = ObjectServer::start();
    let federation = Federation::with_config(&format!(
        "{SMALL}\nfederation.span = true\nlog-aggregation.folder = 's3a://data/logs'"
    ));
    server.write_conf(&federation.roles.hadoop_conf);
    let app = hold(&federation, "job", &["-n4", "--tag=creel.failover=restart"]);
    let tasks = wait_for_arrivals(&federation, "job", 3);
    let borrowed = Vec::from_iter(tasks.iter().copied().filter(is_in_west));
    assert_eq!(borrowed.len(), 2);
    wait_for_sample(&federation, "east", "creel_borrowed_containers{lender=\"west\"} 2");
    wait_for_sample(&federation, "west", "creel_lent_containers{home=\"east\"} 2");
    wait_for_why(&federation, app, "No other subcluster");
    let leaving = federation.creel(&["subcluster", "leave", "west"]).run().failure();
    assert_mentions!(leaving, "still runs containers for other subclusters");
    assert_eq!(
        Vec::from_iter(federation.apps().iter().map(|it| (it.id, &*it.subcluster))),
        [(app, "east")]
    );
    let lists_all =
        || federation.call::<GetContainers>(app.attempt(1)).is_ok_and(|all| all.len() == 4);
    wait_until("the containers to be listed", lists_all);

    let owner = Identity::User(creel_api::current_user());
    federation.call_as::<SignalToContainer>(owner, (borrowed[0], SignalCommand::Graceful)).unwrap();
    wait_until("the signal", || federation.sandbox.path("job/signalled").exists());

    ["west", "east"].into_iter().for_each(|name| federation.crash_each_role(name));
    wait_until("the home to count the containers again", lists_all);
    federation.sandbox.write("job/release", "");
    assert_eq!(federation.app_when(app, AppState::Finished).final_status, FinalStatus::Succeeded);
    assert_eq!(arrivals(&federation, "job").len(), 4, "no task ran twice");
    assert_mentions!(logs(&federation, app), "task 0", "task 1", "task 2", "task 3");
    wait_for_sample(&federation, "west", "creel_guest_apps 0");

    wait_for_uploads(&federation, app);
    federation.kill_subcluster("west");
    assert_mentions!(logs(&federation, app), "task 0", "task 1", "task 2", "task 3");
}

#[test]
fn a_guest_obeys_the_lenders_queue_and_a_killed_one_frees_it() {
    let federation = Federation::with_config(&format!(
        "{SMALL}
        federation.queues.'root.wide'.span = true
        queues.root.wide.max-running-apps = 1
        queues.root.narrow = {{}}"
    ));
    let resident = federation.detach(&[
        "--subcluster=west",
        "--queue=wide",
        "--memory=128MiB",
        "--",
        "sleep",
        "600",
    ]);
    federation.app_when(resident, AppState::Running);
    let app = hold(&federation, "wide", &["-n3", "--queue=wide"]);
    assert_mentions!(wait_for_why(&federation, app, "max-running-apps"), "It asks subcluster west");

    federation.creel(&["kill", &resident.to_string()]).run().success();
    wait_for_arrivals(&federation, "wide", 3);
    federation.creel(&["kill", &app.to_string()]).run().success();
    wait_until("its processes to go", || federation.sandbox.processes_of(app).is_empty());
    wait_for_sample(&federation, "west", "creel_guest_apps 0");

    let app = hold(&federation, "narrow", &["-n3", "--queue=narrow"]);
    wait_for_arrivals(&federation, "narrow", 1);
    assert!(!wait_for_why(&federation, app, "next container").contains("subcluster west"));
    federation.sandbox.write("narrow/release", "");
    federation.app_when(app, AppState::Finished);
    assert!(!arrivals(&federation, "narrow").iter().any(is_in_west));
}

#[test]
fn a_global_maximum_holds_over_both_subclusters_and_clashing_epochs_are_named() {
    let federation = Federation::with_config(&format!(
        "{SMALL}
        federation = {{ span = true, global-queues = true }}
        queues.root.capped = {{ capacity = '50%', maximum = '60%' }}
        queues.root.default.capacity = '50%'"
    ));
    let app = hold(&federation, "capped", &["-n4", "--queue=capped"]);
    wait_for_arrivals(&federation, "capped", 2);
    wait_for_why(&federation, app, "No other subcluster");
    assert_eq!(arrivals(&federation, "capped").len(), 2);

    let lender = &federation.roles.subclusters["west"].managers[0];
    let settings = fs::read_to_string(&lender.config).unwrap();
    fs::write(&lender.config, settings.replace("epoch-base = 1000", "epoch-base = 999")).unwrap();
    federation.kill(lender);
    federation.restart("manager", lender);
    wait_for_why(&federation, app, "west cannot lend until its `manager.epoch-base` is its own");
}

#[test]
fn spark_gets_more_executors_than_a_subcluster_holds_and_survives_the_lenders_loss() {
    let federation =
        Federation::with_config(&format!("{SMALL}\nfederation.span = true\nfailover.lease = '6s'"));
    let clients = federation.clients();
    let mut submit = clients.spark_submit(Spark::V4, "client");
    submit.args([
        "--num-executors=3",
        "--executor-memory=512m",
        "--conf=spark.yarn.tags=creel.subcluster=east",
    ]);
    // Executors on one host would read each other's files.
    submit.args([
        "--conf=spark.shuffle.readHostLocalDisk=false",
        "--conf=spark.shuffle.io.maxRetries=0",
    ]);
    let mut submit = submit.arg(job("spanning.py")).arg(federation.sandbox.path("")).start();
    wait_until("the maps to run", || {
        assert!(!submit.has_ended(), "spark-submit has exited");
        federation.sandbox.path("mapped").exists()
    });
    let executors = arrivals(&federation, "maps");
    assert_eq!(executors.iter().filter(|id| !is_in_west(id)).count(), 1, "{executors:?}");

    federation.kill_subcluster("west");
    wait_for_sample(&federation, "east", "creel_borrowed_containers{lender=\"west\"} 0");
    federation.sandbox.write("release", "");
    let sums = [0, 1, 2].map(|first| (first, (first..3000).step_by(3).sum::<u64>()));
    assert_mentions!(submit.wait().success(), format!("sums: {sums:?}"));
    let app = federation.app_when(executors.first().unwrap().app(), AppState::Finished);
    assert_eq!((app.final_status, app.attempt), (FinalStatus::Succeeded, Some(1)));
}
