use std::fs;

use creel_model::ExitStatus;
use creel_protocol::ContainerTokenId;
use nix::sys::signal::Signal::SIGKILL;

use super::{APP, Node, OTHER_APP, command};
use crate::harness::{assert_mentions, wait_until};

#[test]
fn containers_spread_over_the_disks_and_leave_nothing_even_across_a_restart() {
    let mut node = Node::with(
        "data",
        "local-dirs = ['a', 'b']\nlog-dirs = ['b', 'c']\nhealth.max-disk-percent = 100",
    );
    let [a, b, c] = ["a", "b", "c"].map(|disk| node.sandbox.path(disk));
    let scratch = [&a, &b].map(|disk| disk.join(format!("apps/{APP}")));
    let local_dirs = format!("{},{}\n", scratch[0].display(), scratch[1].display());
    assert_eq!(node.output_of(command("echo $LOCAL_DIRS")), local_dirs);
    for (variable, disk) in [("PWD", &a), ("PWD", &b), ("LOG_DIRS", &b), ("LOG_DIRS", &c)] {
        let place = || node.output_of(command(&format!("echo ${variable}")));
        wait_until("a container on each disk", || place().starts_with(disk.to_str().unwrap()));
    }

    node.output_of(
        node.script("for disk in ${LOCAL_DIRS//,/ }; do mkdir -m 500 $disk/output; done"),
    );
    node.daemon.end(SIGKILL);
    node.sandbox.write(&format!("b/apps/{OTHER_APP}/output/file.out"), "");
    node.sandbox.write("a/trash/half-deleted/file", "");
    node.restart_daemon();
    assert_eq!(node.manager.state().registrations[1].apps, [APP, OTHER_APP]);
    assert!(scratch.iter().all(|folder| folder.join("output").exists()));

    node.manager.state().orders.ended_apps = vec![APP, OTHER_APP];
    let folders = [a.join("apps"), b.join("apps"), a.join("trash"), b.join("trash")];
    wait_until("the disks to be empty", || {
        folders.iter().all(|folder| fs::read_dir(folder).unwrap().next().is_none())
    });
}

#[test]
fn the_files_of_an_app_that_ended_while_its_disk_was_away_go_when_it_returns() {
    let node = Node::with("data", "local-dirs = ['a']\nlog-retention = '1s'");
    let leftover = node.sandbox.write(&format!("returned/{OTHER_APP}/file.out"), "");
    let found = node.sandbox.path(format!("a/apps/{OTHER_APP}"));
    fs::rename(leftover.parent().unwrap(), &found).unwrap();
    wait_until("the folder to go", || !found.exists());
}

#[test]
fn a_container_is_stopped_for_its_own_files_or_for_its_part_of_its_apps() {
    let node = Node::with_cgroups("auto", "max-scratch = '4MiB'");
    let write = |size, to| node.script(&format!("head -c {size}M /dev/urandom > {to}; sleep 600"));
    let modest = node.launch(write(3, "file"));
    let greedy = node.end_of(node.launch(write(6, "tmp/file")));
    assert_eq!(greedy.exit, ExitStatus(-109));
    assert_mentions!(greedy.diagnostics, "MiB of scratch disk", "limit is 4MiB");

    let elsewhere = |grant: &mut ContainerTokenId| grant.container.attempt.app = OTHER_APP;
    let spiller = node.launch_with(elsewhere, write(6, "$LOCAL_DIRS/spill"));
    assert_eq!(node.end_of(spiller).exit, ExitStatus(-109));
    assert_eq!(node.manager.status(modest).unwrap().exit, ExitStatus::UNKNOWN);
}
