//! How quickly a node starts a container whose files are cached, and what one costs it in memory.
//!
//! The node is real, and this process plays its manager and the ApplicationMaster. As root it also
//! measures cgroups and accounts. `cargo test --bench launch` is a small trial.

#[expect(dead_code, unused_imports, reason = "it serves the tests too")]
#[path = "../../tests/e2e/harness/mod.rs"]
mod harness;
#[expect(dead_code, reason = "it serves the tests too")]
#[path = "../../tests/e2e/node/manager.rs"]
mod manager;
mod node;

use std::fs;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use self::harness::{eventually, wait_until};
use self::node::Node;

/// Each is a name, and lines for `[node.isolation]`.
const UNPRIVILEGED: [(&str, &str); 1] = [("no cgroups", "cgroups = 'off'")];
const PRIVILEGED: [(&str, &str); 3] = [
    ("cgroups", ""),
    ("cgroups, another account", "run-as = 'shared-account'"),
    ("cgroups v2", "cgroups = 'v2'"),
];

fn main() {
    let count = if std::env::args().any(|argument| argument == "--bench") { 200 } else { 3 };
    let privileged = PRIVILEGED.into_iter().filter(|_| nix::unistd::geteuid().is_root());
    for (name, isolation) in UNPRIVILEGED.into_iter().chain(privileged) {
        let mut node = Node::start(isolation);
        // This one fills the cache.
        time_launch(&mut node);
        let mut times: Vec<_> = (0..count).map(|_| time_launch(&mut node)).collect();
        times.sort();
        let (median, slow) = (times[count / 2], times[count * 95 / 100]);
        let (own, kernel) = overhead_kib(&mut node, count as u64);
        println!(
            "{name}: start to process {median:.1?} median, {slow:.1?} at the 95th percentile; each \
             container costs {own} KiB in Creel's processes and {kernel} KiB in the kernel"
        );
    }
}

/// From before the connection is made until `date`, run by the launch script, reads the clock.
fn time_launch(node: &mut Node) -> Duration {
    let asked = SystemTime::now();
    let id = node.launch("date +%s%N");
    // Polling for the output sooner would compete with the launch.
    std::thread::sleep(Duration::from_millis(50));
    let nanos = eventually("the container to run", || node.output(id).trim().parse().ok());
    (UNIX_EPOCH + Duration::from_nanos(nanos)).duration_since(asked).unwrap()
}

/// The kernel's part is for the whole machine, so it includes the containers' own processes.
fn overhead_kib(node: &mut Node, count: u64) -> (u64, u64) {
    let read = |node: &Node| {
        let of_process = |pid: &u32| kib(&format!("/proc/{pid}/smaps_rollup"), &["Pss"]);
        let kernel = kib("/proc/meminfo", &["SUnreclaim", "Percpu", "KernelStack", "PageTables"]);
        (node.processes().iter().map(of_process).sum::<u64>(), kernel)
    };
    let before = read(node);
    let ids: Vec<_> = (0..count).map(|_| node.launch("echo up; exec sleep 600")).collect();
    wait_until("the containers to run", || ids.iter().all(|id| !node.output(*id).is_empty()));
    // A keeper shares the supervisor's pages until the supervisor writes to them, as it measures.
    std::thread::sleep(Duration::from_millis(15 * count));
    let after = read(node);
    (after.0.saturating_sub(before.0) / count, after.1.saturating_sub(before.1) / count)
}

/// Adds up some rows of a file of `Name: 123 kB` lines.
fn kib(file: &str, names: &[&str]) -> u64 {
    let text = fs::read_to_string(file).unwrap_or_default();
    let rows = text.lines().filter_map(|line| line.strip_suffix(" kB")?.split_once(':'));
    rows.filter(|(name, _)| names.contains(name)).flat_map(|(_, n)| n.trim().parse::<u64>()).sum()
}
