//! Jobs that never end by themselves, through a restart of their manager.

use std::process::Command;

use creel_model::{AppState, FinalStatus};
use creel_protocol::calls::{GetApplicationAttempts, GetContainers};

use super::lines_of;
use crate::harness::{
    Clients, Federation, QUICK_JVM, Run, Sandbox, Spark, compile, hadoop_home, on_its_own_network,
    tool, wait_until,
};
use crate::spark::job;

const STREAMS: [&str; 2] = ["flink", "spark"];

#[test]
fn flink_and_spark_streams_run_on_through_a_manager_restart() {
    on_its_own_network(|| {
        let mut sandbox = Sandbox::new();
        sandbox.export("HADOOP_HOME", hadoop_home());
        sandbox.write("creel.toml", "[subclusters.east]");
        let federation = Federation::start_in(sandbox, &["--config", "creel.toml"]);
        let (clients, folder) = (federation.clients(), federation.sandbox.path(""));
        let mut spark = clients.spark_submit(Spark::V4, "cluster");
        let mut spark = spark.arg(job("ticks.py")).arg(&folder).start();
        flink_run(&federation, &clients).arg(&folder).run().success();
        let both_go_on = || {
            for (stream, so_far) in STREAMS.map(|name| (name, lines_of(&federation, name).len())) {
                wait_until(&format!("{stream} to tick"), || {
                    lines_of(&federation, stream).len() > so_far
                });
            }
        };
        let containers = || -> Vec<_> {
            let attempts = federation.apps().into_iter().map(|app| app.id.attempt(1));
            let reports = attempts.flat_map(|attempt| federation.call::<GetContainers>(attempt));
            reports.flatten().map(|container| container.id).collect()
        };
        both_go_on();
        let before = containers();
        assert_eq!(before.len(), 4);

        let manager = &federation.roles.subclusters["east"].managers[0];
        federation.kill(manager);
        both_go_on();
        federation.restart("manager", manager);
        wait_until("the same containers to be listed", || containers() == before);
        both_go_on();

        federation.sandbox.write("release", "");
        spark.wait().success();
        for app in federation.apps() {
            let status = federation.app_when(app.id, AppState::Finished).final_status;
            assert_eq!(status, FinalStatus::Succeeded);
            assert_eq!(federation.call::<GetApplicationAttempts>(app.id).unwrap().len(), 1);
        }
        for ticks in STREAMS.map(|name| lines_of(&federation, name)) {
            assert!(
                ticks.iter().enumerate().all(|(index, tick)| *tick == index.to_string()),
                "{ticks:?}"
            );
        }
    });
}

/// `flink run --target yarn-application`, which returns once the job's master runs.
fn flink_run(federation: &Federation, clients: &Clients) -> Command {
    let (lib, sandbox) = (tool("flink/pyflink/lib"), &federation.sandbox);
    let classes = compile("FlinkTicks", &format!("{}/*", lib.display()));
    let jar = sandbox.path("ticks.jar");
    let mut pack = sandbox.command("jar");
    pack.arg("--create").arg("--file").arg(&jar).args(["--main-class=FlinkTicks", "-C"]);
    pack.arg(classes).arg(".").run().success();

    let settings = format!(
        "jobmanager.memory.process.size: 1g\n\
         taskmanager.memory.process.size: 1g\n\
         env.java.opts.all: {QUICK_JVM} --add-opens=java.base/java.util=ALL-UNNAMED\n\
         yarn.heartbeat.interval: 1\n\
         yarn.staging-directory: file://{}",
        sandbox.path("staging").display(),
    );
    let conf = sandbox.write("flink-conf/config.yaml", settings).with_file_name("");
    let mut flink =
        clients.java(&[format!("{}/*", lib.display())], "org.apache.flink.client.cli.CliFrontend");
    flink.env("FLINK_CONF_DIR", conf).env("FLINK_LIB_DIR", lib);
    flink.args(["run", "--target", "yarn-application"]).arg(jar);
    flink
}
