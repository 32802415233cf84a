//! Real jobs on Hadoop 3.5's own daemons.

use std::fs;
use std::process::Command;

use creel_api::views::{Node, Queue, SubclusterState};
use creel_model::{AppId, AppState, Ask, FinalStatus, Resource, SubclusterKind, Submission};
use creel_protocol::calls::{GetApplicationReport, GetNewApplication, SubmitApplication};
use creel_protocol::{Client, Identity};
use nix::sys::signal::Signal;

use super::{app_in, spark_job, subcluster_when, submit_sleeper, wait_for_a_node};
use crate::harness::{
    Clients, Federation, QUICK_JVM, Run, Sandbox, Stock, assert_mentions, block_on, get, is_alive,
    on_its_own_network, wait_until,
};

/// The first of the pair is a standby, which does not listen.
const BOTH_KINDS: &str = "
    subclusters.new.nodes = 1
    [subclusters.old]
    kind = 'hadoop'
    managers = ['127.0.0.2:8032', '127.0.0.1:8032']
    [[plugins.admission]]
    use = 'required-tags'
    settings.keys = ['team']
    [plugins.routing]
    use = 'priority-order'
    settings.order = ['old', 'new']
";
const TEAM: &str = "team=search";

#[test]
fn jobs_finish_on_both_kinds_of_member_under_one_plugin_and_avoid_a_dead_one() {
    on_its_own_network(|| {
        let site = Sandbox::new();
        let stock = Stock::configure(&site, &[]);
        let (_node, mut manager) = (stock.node_manager(), stock.resource_manager());
        let earlier = submit_directly();
        let federation = Federation::with_config(BOTH_KINDS);
        assert_eq!(wait_for_a_node(&federation, "old").kind, SubclusterKind::Hadoop);
        views_have_the_stock_member(&federation, earlier);
        admission_governs_both(&federation);

        let clients = federation.clients();
        std::thread::scope(|scope| {
            for home in ["old", "new"] {
                let tags = format!("{TEAM},creel.subcluster={home}");
                let mut spark = spark_job(&clients, &tags);
                let (sandbox, count) =
                    (&federation.sandbox, word_count(&federation, &clients, &tags));
                scope.spawn(move || {
                    let printed = spark.env("HADOOP_USER_NAME", "ada").run().success();
                    assert_mentions!(printed, "ada summed 499500");
                    count_words(sandbox, count, home);
                });
            }
        });
        wait_until("each job to have succeeded where it was sent", || {
            let apps = federation.apps();
            let done = apps.iter().filter(|app| app.final_status == FinalStatus::Succeeded);
            let mut done: Vec<_> = done.map(|app| [&*app.subcluster, &*app.app_type]).collect();
            done.sort();
            done == [["new", "MAPREDUCE"], ["new", "SPARK"], ["old", "MAPREDUCE"], ["old", "SPARK"]]
        });

        let submit = || submit_sleeper(&federation, |app| app.tags = [TEAM.into()].into()).unwrap();
        evacuate(&federation, submit());
        let before = submit();
        app_in(&federation, before, "old");
        manager.end(Signal::SIGKILL);
        app_in(&federation, submit(), "new");
        subcluster_when(&federation, "old", |it| it.problem.is_some());
        app_in(&federation, before, "old");
    });
}

fn submit_directly() -> AppId {
    block_on(async {
        let client = Client::new(Stock::CLIENT_ADDRESS, Identity::User("bob".into()));
        let mut app = Submission::new(client.call::<GetNewApplication>(()).await.unwrap().id);
        app.master_asks.push(Ask::anywhere(Resource::new(128, 1), 1));
        app.master_launch.commands.push("sleep 900".into());
        client.call::<SubmitApplication>(app.clone()).await.unwrap();
        app.id
    })
}

fn views_have_the_stock_member(federation: &Federation, earlier: AppId) {
    let app = app_in(federation, earlier, "old");
    assert_eq!((&*app.user, &*app.queue), ("bob", "root.default"));
    wait_until("its queues to have their shares", || {
        let queues: Vec<Queue> = federation.json(&["queues"]);
        let etl = queues.iter().find(|it| it.subcluster == "old" && it.report.path == "root.etl");
        etl.is_some_and(|it| it.report.guaranteed == Resource::new(2048, 2))
    });
    let nodes: Vec<Node> = federation.json(&["nodes"]);
    assert_eq!(nodes.iter().filter(|node| node.subcluster == "old").count(), 1);
    let page = |path: &str| get(&format!("{}{path}", federation.roles.routers[0].http)).body;
    for (path, phrase) in [
        ("/ws/v1/cluster/apps".into(), earlier.to_string()),
        ("/ws/v1/cluster/metrics".into(), r#""totalMB":16384"#.into()),
        ("/ws/v1/cluster/scheduler".into(), r#""queuePath":"root.etl""#.into()),
        (format!("/ws/v1/cluster/apps/{earlier}/appattempts"), ":8042".into()),
        (format!("/api/v1/apps/{earlier}/containers"), "_01_000001".into()),
        (format!("/api/v1/apps/{earlier}/logs"), "`yarn logs`".into()),
        (format!("/api/v1/apps/{earlier}/why"), "a Hadoop cluster".to_owned()),
    ] {
        wait_until(&format!("{phrase} in {path}"), || page(&path).contains(&phrase));
    }
    federation.creel(&["kill", &earlier.to_string()]).run().success();
    federation.app_when(earlier, AppState::Killed);
}

fn admission_governs_both(federation: &Federation) {
    for home in ["old", "new"] {
        let there = format!("creel.subcluster={home}");
        let denial = submit_sleeper(federation, |app| app.tags = [there].into()).unwrap_err();
        assert_mentions!(denial, "denied by the policy \"required-tags\"");
    }
    let astray = |app: &mut Submission| (app.tags, app.queue) = ([TEAM.into()].into(), "x".into());
    let refusal = submit_sleeper(federation, astray).unwrap_err();
    assert_mentions!(refusal, "subcluster old: ", "unknown queue", "subcluster new: ");
}

/// Its client would give up, and delete its files, if it ever saw the kill on the old home.
fn evacuate(federation: &Federation, id: AppId) {
    app_in(federation, id, "old");
    federation.creel(&["subcluster", "evacuate", "old"]).run().success();
    wait_until("its next attempt", || {
        let report = federation.call::<GetApplicationReport>(id).unwrap();
        assert!(!report.state.is_final(), "{report:#?}");
        report.attempt == Some(id.attempt(2))
    });
    app_in(federation, id, "new");
    federation.creel(&["subcluster", "restore", "old"]).run().success();
    subcluster_when(federation, "old", |it| it.state == SubclusterState::Running);
}

/// All in its master's JVM, and with no history server.
fn word_count(federation: &Federation, clients: &Clients, tags: &str) -> Command {
    let mut command = clients.hadoop("org.apache.hadoop.examples.ExampleDriver", &["wordcount"]);
    let staging = federation.sandbox.path("mapreduce").join(tags);
    let settings = [
        format!("mapreduce.job.tags={tags}"),
        format!("yarn.app.mapreduce.am.staging-dir={}", staging.display()),
        format!("yarn.app.mapreduce.am.command-opts={QUICK_JVM} -Xmx400m"),
        "mapreduce.job.ubertask.enable=true".into(),
        "mapreduce.jobhistory.address=".into(),
        "mapreduce.task.io.sort.mb=4".into(),
    ];
    command.args(settings.map(|setting| format!("-D{setting}")));
    command
}

fn count_words(sandbox: &Sandbox, mut count: Command, home: &str) {
    let text = sandbox.write(&format!("{home}/text"), "warp weft warp");
    let counts = text.with_file_name("counts");
    count.arg(text).arg(&counts).run().success();
    assert_eq!(fs::read_to_string(counts.join("part-r-00000")).unwrap(), "warp\t2\nweft\t1\n");
}

#[test]
fn spark_runs_on_a_stock_node_under_a_creel_manager() {
    on_its_own_network(|| {
        let federation = Federation::with_config(
            "manager.stock-nodes = true\nsubclusters = { east.nodes = 0, west.nodes = 1 }",
        );
        let manager = &federation.roles.subclusters["east"].managers[0];
        let tracker = creel_config::Config::load(&manager.config).unwrap().manager.tracker;
        let settings = [("yarn.resourcemanager.resource-tracker.address", &*tracker)];
        let _node = Stock::configure(&federation.sandbox, &settings).node_manager();
        wait_for_a_node(&federation, "east");

        let clients = federation.clients();
        let mut spark = spark_job(&clients, "creel.subcluster=east");
        let printed = spark.env("HADOOP_USER_NAME", "ada").run().success();
        assert_mentions!(printed, "ada summed 499500");

        let in_east = |app: &mut Submission| {
            app.tags = ["creel.subcluster=east".into()].into();
            let started = federation.sandbox.path("started");
            app.master_launch.commands = vec![format!("touch {}; sleep 900", started.display())];
        };
        let id = submit_sleeper(&federation, in_east).unwrap();
        wait_until("its master to start", || federation.sandbox.path("started").exists());
        let processes = federation.sandbox.processes_of(id);
        assert!(!processes.is_empty());
        federation.creel(&["subcluster", "evacuate", "east"]).run().success();
        app_in(&federation, id, "west");
        assert!(!processes.into_iter().any(is_alive));
    });
}
