use std::fs;
use std::path::{Path, PathBuf};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

/// The live processes whose environment has a value for `name` that passes `test`.
pub(super) fn processes_with(name: &str, test: impl Fn(&str) -> bool) -> Vec<u32> {
    let has_it = |pid: &u32| {
        let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        let environment = String::from_utf8_lossy(&environment);
        let mut variables = environment.split('\0').filter_map(|variable| variable.split_once('='));
        variables.any(|(key, value)| key == name && test(value))
    };
    let names = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.file_name());
    names.filter_map(|name| name.to_str()?.parse().ok()).filter(has_it).collect()
}

/// A process shows as a zombie once its main thread ends, while others may still hold its ports.
pub fn is_alive(pid: u32) -> bool {
    status(pid, "State").is_some_and(|state| state != "Z" && state != "X")
        || status(pid, "Threads").is_some_and(|threads| threads != "0" && threads != "1")
}

/// By a signal, or by a cgroup's freezer.
pub fn is_frozen(pid: u32) -> bool {
    status(pid, "State").is_some_and(|state| state == "T")
        || cgroup_text(pid, &["freezer.state", "cgroup.events"])
            .lines()
            .any(|line| line == "FROZEN" || line == "frozen 1")
}

/// The folders of the cgroups that a node made for a container's process.
pub fn cgroups_of(pid: u32) -> Vec<PathBuf> {
    let memberships = fs::read_to_string(format!("/proc/{pid}/cgroup")).unwrap_or_default();
    let paths = memberships.lines().filter_map(|line| line.split_once(":/"));
    let top = Path::new("/sys/fs/cgroup");
    let own =
        paths.filter(|(_, path)| path.contains("container_")).flat_map(|(hierarchy, path)| {
            let controllers = hierarchy.split_once(':').unwrap().1;
            let mounts =
                if controllers.is_empty() { vec!["", "unified"] } else { vec![controllers] };
            mounts.into_iter().map(move |mount| top.join(mount).join(path))
        });
    own.filter(|folder| folder.exists()).collect()
}

/// Whichever of these files its cgroups have, one after another.
pub fn cgroup_text(pid: u32, names: &[&str]) -> String {
    let files =
        cgroups_of(pid).into_iter().flat_map(|it| names.iter().map(move |name| it.join(name)));
    files.flat_map(fs::read_to_string).collect()
}

pub fn is_named(pid: u32, name: &str) -> bool {
    status(pid, "Name").is_some_and(|own| own == name)
}

pub fn parent_of(pid: u32) -> u32 {
    status(pid, "PPid").expect("a live process").parse().unwrap()
}

pub fn peak_mib(pid: u32) -> u64 {
    status(pid, "VmHWM").expect("a live process").parse::<u64>().unwrap() / 1024
}

/// Resident memory without the executable's pages, which come and go with the machine's load.
pub fn private_mib(pid: u32) -> u64 {
    status(pid, "RssAnon").expect("a live process").parse::<u64>().unwrap() / 1024
}

/// Does nothing to a process that has already gone.
pub fn signal(pid: u32, signal: Signal) {
    kill(Pid::from_raw(pid as i32), signal).ok();
}

fn status(pid: u32, field: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let rest = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))?;
    rest.split_whitespace().next().map(String::from)
}
