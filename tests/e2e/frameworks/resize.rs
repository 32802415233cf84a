//! Hadoop's `AMRMClient` and `NMClient` resize a container, and its `yarn` command signals it.

use creel_model::{AppState, ContainerId, ErrorKind, SignalCommand};
use creel_protocol::calls::{GetContainerReport, SignalToContainer, SubmitApplication};

use super::lines_of;
use crate::harness::{
    Federation, QUICK_JVM, Run, assert_mentions, compile, eventually, hadoop_jars, wait_until,
};
use crate::spark::logs;

#[test]
fn a_container_is_grown_shrunk_and_signalled() {
    let federation = Federation::start();
    let clients = federation.clients();
    let heard = federation.sandbox.path("heard").display().to_string();
    let script = federation.sandbox.write(
        "task.sh",
        format!(
            "trap 'echo quit >>{heard}' QUIT; trap 'exit 7' TERM; echo ready >{heard}\n\
             while :; do sleep 0.1; done"
        ),
    );
    let (classes, conf) = (compile("Resizer", &hadoop_jars()), &federation.roles.hadoop_conf);
    let class_path = format!("{}:{}:{}", classes.display(), conf.display(), hadoop_jars());
    let mut app = federation.new_submission();
    app.master_asks[0].size.memory_mb = 1024;
    app.master_launch.commands = vec![format!(
        "$JAVA_HOME/bin/java {QUICK_JVM} -cp '{class_path}' Resizer {}",
        script.display()
    )];
    federation.call::<SubmitApplication>(app.clone()).unwrap();

    let task: ContainerId = eventually("the master to resize its task", || {
        assert!(federation.apps().iter().all(|app| !app.state.is_final()));
        lines_of(&federation, "resized").first()?.parse().ok()
    });
    wait_until("the router to show its size", || {
        federation.call::<GetContainerReport>(task).is_ok_and(|it| it.size.memory_mb == 1024)
    });
    wait_until("the task to set its traps", || lines_of(&federation, "heard") == ["ready"]);
    let mut yarn = clients.yarn(&["container", "-signal", &task.to_string()]);
    yarn.env("HADOOP_USER_NAME", "ada").run().success();
    wait_until("a thread dump's signal", || lines_of(&federation, "heard") == ["ready", "quit"]);

    let unknown = (task.attempt.container(0, 99), SignalCommand::Forceful);
    let refusal = federation.call::<SignalToContainer>(unknown);
    assert_eq!(refusal.unwrap_err().kind, ErrorKind::ContainerNotFound);
    federation.call::<SignalToContainer>((task, SignalCommand::Graceful)).unwrap();
    federation.app_when(app.id, AppState::Finished);
    assert_mentions!(
        logs(&federation, app.id),
        "grown: version 1 has 2048 MB, and 2048 on its node",
        "grown again: version 2 has 3072 MB, and 3072 on its node",
        "stale: INCORRECT_CONTAINER_VERSION_ERROR at 2",
        "huge: RESOURCE_OUTSIDE_ALLOWED_RANGE at 2",
        "old token: the token is for version 1",
        "shrunk: version 3 has 1024 MB, and 1024 on its node",
        "ended with 7",
    );
}
