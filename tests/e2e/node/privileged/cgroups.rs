//! `auto` is whichever version has the machine's controllers. Where that is version 1, `v2` has
//! only what is built in: membership, the freezer, killing and CPU time.

use std::time::Instant;

use creel_model::{ExitStatus, Resource};
use nix::sys::signal::Signal::{SIGKILL, SIGSTOP, SIGUSR1};

use super::require_root;
use crate::harness::{cgroup_text, cgroups_of, is_alive, parent_of, signal, wait_until};
use crate::node::supervisor::launch_brood;
use crate::node::{Node, fence, limits};

fn on_both(check: fn(&str)) {
    require_root();
    ["auto", "v2"].into_iter().for_each(check);
}

#[test]
fn a_memory_hog_is_killed_while_its_neighbour_lives() {
    on_both(limits::check_hog);
}

#[test]
fn the_kernel_holds_the_memory_limit_with_no_polling_and_file_cache_does_not_count() {
    require_root();
    let node = Node::with("data", "isolation.measure-interval = '1h'");
    let exit_of = |script| node.end_of(limits::launch_within(&node, 32, script)).exit;
    assert_eq!(exit_of("dd if=/dev/zero of=/dev/null bs=64M count=1"), ExitStatus(-104));
    let cached = "dd if=/dev/null of=sparse bs=1M seek=64; cat sparse > /dev/null";
    assert_eq!(exit_of(cached), ExitStatus::SUCCESS);
}

#[test]
fn real_use_is_reported() {
    on_both(limits::check_measurements);
}

#[test]
fn the_memory_limit_follows_a_resize() {
    on_both(limits::check_resize);
}

#[test]
fn the_freezer_holds_the_fence() {
    on_both(fence::check_who_freezes);
    on_both(fence::check_restless_forks);
}

#[test]
fn a_frozen_container_dies_without_waking() {
    on_both(fence::check_death_while_frozen);
    on_both(fence::check_supervisor_lost_while_frozen);
}

#[test]
fn a_daemonising_child_does_not_outlive_its_container_nor_does_the_cgroup() {
    on_both(|cgroups| {
        let node = Node::with_cgroups(cgroups, "");
        for with_its_keeper in [false, true] {
            let (id, pids) = launch_brood(&node);
            let folders = cgroups_of(pids[3]);
            assert!(!folders.is_empty() && pids.iter().all(|pid| cgroups_of(*pid) == folders));
            if with_its_keeper {
                let owners = [parent_of(parent_of(pids[3])), parent_of(pids[3])];
                [SIGSTOP, SIGKILL]
                    .into_iter()
                    .for_each(|with| owners.iter().rev().for_each(|pid| signal(*pid, with)));
            } else {
                signal(pids[3], SIGUSR1);
            }
            node.end_of(id);
            wait_until("its processes to go", || pids.map(is_alive) == [false; 4]);
            assert!(folders.iter().all(|folder| !folder.parent().unwrap().exists()));
        }
    });
}

#[test]
fn a_cpu_cap_holds_and_follows_a_resize_as_do_shares() {
    require_root();
    // So that a vcore is a twentieth of a core, and the container has two.
    let vcores = 20 * std::thread::available_parallelism().unwrap().get();
    let isolation = "cap-cpu = true\nmeasure-interval = '50ms'";
    let node = Node::with("data", &format!("vcores = {vcores}\n[node.isolation]\n{isolation}"));
    let start = Instant::now();
    let (id, [pid]) = node.launch_for_pids("echo $$; while :; do :; done & while :; do :; done");
    wait_until("it to use some CPU", || limits::consumed(&node, id).cpu_millis >= 200);
    let (used, allowed) = (limits::consumed(&node, id).cpu_millis, start.elapsed() / 10);
    assert!(used <= allowed.as_millis() as u64 + 50, "{used} ms used, {allowed:?} allowed");

    let has = |quota: &str, weights: [&str; 2]| {
        cgroup_text(pid, &["cpu.cfs_quota_us", "cpu.max"]).split_whitespace().next() == Some(quota)
            && weights.contains(&cgroup_text(pid, &["cpu.shares", "cpu.weight"]).trim())
    };
    assert!(has("10000", ["2048", "200"]));
    limits::resize(&node, id, Resource::new(256, 3), 1);
    wait_until("the new limits", || has("15000", ["3072", "300"]));
}

#[test]
fn a_container_cannot_start_more_processes_than_its_limit() {
    require_root();
    let node = Node::with_cgroups("auto", "max-processes = 8");
    let id = node.launch(node.script("for _ in {1..20}; do sleep 600 & done; wait"));
    wait_until("a fork to fail", || node.log(id, "stderr").contains("fork"));
    assert!(node.sandbox.processes_of(id).len() <= 8);
    assert_eq!(node.output_of(node.script("echo unharmed | cat")), "unharmed\n");
}
