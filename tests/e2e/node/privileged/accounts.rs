use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use creel_model::{AppId, ContainerId, ContainerStatus, LaunchContext};
use nix::unistd::User;

use super::require_root;
use crate::harness::{Run, Sandbox, assert_mentions, eventually, resource_of, wait_until};
use crate::node::{APP, Node, OTHER_APP, command};

fn node_with(settings: &str) -> Node {
    require_root();
    let node = Node::with_cgroups("auto", settings);
    set_mode(&node.sandbox, 0o755);
    node
}

fn set_mode(sandbox: &Sandbox, mode: u32) {
    fs::set_permissions(sandbox.path(""), Permissions::from_mode(mode)).unwrap();
}

fn launch_as(node: &Node, user: &'static str, app: AppId, launch: LaunchContext) -> ContainerId {
    node.user.set(user);
    node.launch_with(|grant| grant.container.attempt.app = app, launch)
}

fn run_as(node: &Node, user: &'static str, app: AppId, script: &str) -> ContainerStatus {
    node.end_of(launch_as(node, user, app, node.script(script)))
}

#[test]
fn one_user_can_neither_read_nor_signal_what_is_anothers_or_the_nodes() {
    let node = node_with("run-as = 'submitter'\nminimum-uid = 1");
    let keep = "umask 0; echo secret | tee own $LOCAL_DIRS/shared > $LOG_DIRS/log
        echo $$ $PWD/{own,container_tokens} $(readlink jar) $LOCAL_DIRS/shared $LOG_DIRS/{log,stdout}; sleep 600";
    let resources = [("jar".into(), resource_of(&node.sandbox.write("private.jar", "")))].into();
    let owner = launch_as(&node, "nobody", APP, LaunchContext { resources, ..node.script(keep) });
    let told = eventually("paths", || {
        Some(node.log(owner, "stdout")).filter(|it| it.ends_with("/stdout\n"))
    });
    let (pid, paths) = told.trim().split_once(' ').unwrap();
    let ledger = node.data.join(format!("ledger/{owner}"));

    let pry = format!(
        "id -un; id -G; for file in {paths} /proc/{pid}/environ {}; do cat $file > /dev/null && echo read; done
         kill -0 {pid} && echo signalled; kill -0 $PPID && echo keeper; true",
        ledger.display()
    );
    let gid = |name| User::from_name(name).unwrap().unwrap().gid;
    let stranger = run_as(&node, "daemon", OTHER_APP, &pry).id;
    assert_eq!(node.log(stranger, "stdout"), format!("daemon\n{}\n", gid("daemon")));
    assert_eq!(node.log(stranger, "stderr").matches("Permission denied").count(), 8);
    let same_user = node.log(run_as(&node, "nobody", APP, &pry).id, "stdout");
    assert_eq!(same_user, format!("nobody\n{}\n{}signalled\n", gid("nobody"), "read\n".repeat(7)));
}

#[test]
fn the_node_follows_no_link_that_a_user_plants() {
    let node = node_with("run-as = 'shared-account'");
    let victim = node.sandbox.write("victim/file", "secret");
    let folder = victim.parent().unwrap();
    let next = APP.attempt(1).container(0, node.sequence.get() + 2);
    let plant = format!(
        "id -un; ln -s {0}/file $LOG_DIRS/leak; ln -s {0} $LOCAL_DIRS/{next}; ln -s {0} $LOCAL_DIRS/output",
        folder.display()
    );
    let planter = run_as(&node, "ada", APP, &plant).id;
    assert_eq!(node.log(planter, "stdout"), "nobody\n");
    assert_mentions!(node.log(planter, "leak"), "no log");
    assert_mentions!(node.failure_of(command("true")), "File exists");

    node.manager.state().orders.ended_apps.push(APP);
    let is_empty = |name| fs::read_dir(node.data.join(name)).unwrap().next().is_none();
    wait_until("the app's folder to go", || is_empty("apps") && is_empty("trash"));
    assert_eq!(
        (fs::read_dir(folder).unwrap().count(), fs::read(&victim).unwrap()),
        (1, b"secret".into())
    );
}

#[test]
fn a_user_cannot_have_the_node_fetch_what_they_could_not_read() {
    let node = node_with("run-as = 'shared-account'");
    let secret = node.sandbox.write("secret", "");
    fs::set_permissions(&secret, Permissions::from_mode(0o640)).unwrap();
    let resources = [("loot".into(), resource_of(&secret))].into();
    let failure = node.failure_of(LaunchContext { resources, ..command("true") });
    assert_mentions!(failure, "cannot localise", "denied");
}

#[test]
fn a_user_who_may_not_run_is_told_why() {
    let node = node_with("run-as = 'submitter'\nallowed-system-users = ['root', 'daemon', 'bin']");
    for (user, cause) in [
        ("ada", "no account"),
        ("root", "may not run as root"),
        ("bin", "banned-users"),
        ("sys", "minimum-uid"),
    ] {
        assert_mentions!(run_as(&node, user, APP, "true").diagnostics, cause);
    }
    assert_eq!(run_as(&node, "daemon", APP, "true").exit.0, 0);
    set_mode(&node.sandbox, 0o700);
    assert_mentions!(run_as(&node, "daemon", APP, "true").diagnostics, "chmod o+x");
}

#[test]
fn a_node_without_root_refuses_to_promise_accounts_or_cgroups() {
    require_root();
    let (sandbox, nobody) = (Sandbox::new(), User::from_name("nobody").unwrap().unwrap());
    set_mode(&sandbox, 0o777);
    // The build's own folder may be closed to other users.
    let (built, program) = (env!("CARGO_BIN_EXE_creel"), sandbox.path("creel"));
    if fs::hard_link(built, &program).is_err() {
        sandbox.command("cp").arg(built).arg(&program).run().success();
    }
    for (setting, cause) in
        [("run-as = 'submitter'", "needs root"), ("cgroups = 'v2'", "cannot make cgroups")]
    {
        let ports = "rpc = '127.0.0.1:0'\nhttp = '127.0.0.1:0'\nmanagers = ['127.0.0.1:0']";
        sandbox.write("creel.toml", format!("[node]\n{ports}\nisolation.{setting}"));
        let mut node = sandbox.command(&program);
        node.args(["node", "--config", "creel.toml"])
            .uid(nobody.uid.as_raw())
            .gid(nobody.gid.as_raw());
        assert_mentions!(node.run().failure(), cause);
    }
}
