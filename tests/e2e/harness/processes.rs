use std::fs;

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

pub fn is_frozen(pid: u32) -> bool {
    status(pid, "State").is_some_and(|state| state == "T")
}

pub fn is_named(pid: u32, name: &str) -> bool {
    status(pid, "Name").is_some_and(|own| own == name)
}

pub fn parent_of(pid: u32) -> u32 {
    status(pid, "PPid").expect("a live process").parse().unwrap()
}

pub fn resident_mib(pid: u32) -> u64 {
    status(pid, "VmRSS").expect("a live process").parse::<u64>().unwrap() / 1024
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
