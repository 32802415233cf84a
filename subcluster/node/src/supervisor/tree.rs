//! The processes below this one.
//!
//! A subreaper adopts every orphan below it, so neither `setsid` nor a double fork takes a
//! process out of its tree.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::time::Duration;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::{Pid, getpgrp};

use super::meter::Sample;

/// How a child ended.
#[derive(Clone, Copy)]
pub(super) enum Death {
    Exited(i32),
    Signalled(i32),
}

pub(super) enum Reaped {
    /// With the CPU time of it and all that it reaped, and the peak memory of the largest of them.
    Child(Pid, Death, Sample),
    OthersLive,
    NoChildren,
}

/// Collects one ended child, without waiting.
#[expect(unsafe_code, reason = "nix's waitpid drops a child that a real-time signal killed")]
pub(super) fn reap() -> Reaped {
    let mut status = 0;
    // SAFETY: all zeros is a valid `rusage`, and both it and `status` are valid for a write.
    let (pid, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::wait4(-1, &mut status, libc::WNOHANG, &mut usage), usage)
    };
    let death = match pid {
        ..0 => return Reaped::NoChildren,
        0 => return Reaped::OthersLive,
        _ if libc::WIFSIGNALED(status) => Death::Signalled(libc::WTERMSIG(status)),
        _ => Death::Exited(libc::WEXITSTATUS(status)),
    };
    let span = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    let cpu_time = span(usage.ru_utime) + span(usage.ru_stime);
    let used = Sample { memory_bytes: usage.ru_maxrss as u64 * 1024, cpu_time };
    Reaped::Child(Pid::from_raw(pid), death, used)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Process {
    pub pid: Pid,
    parent: Pid,
    group: Pid,
    /// It is running, or would on being woken.
    pub is_active: bool,
}

/// Every process on the machine at about one moment, by parent.
pub(super) struct Census(HashMap<Pid, Vec<Process>>);

impl Census {
    pub fn take() -> Self {
        let mut children = HashMap::<Pid, Vec<Process>>::new();
        for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
            if let Some(pid) = entry.file_name().to_str().and_then(|name| name.parse().ok())
                && let Ok(stat) = fs::read(entry.path().join("stat"))
                && let Some(process) = Process::parse(pid, &String::from_utf8_lossy(&stat))
            {
                children.entry(process.parent).or_default().push(process);
            }
        }
        Self(children)
    }

    /// Takes out the descendants of `root`, parents first.
    pub fn take_descendants(&mut self, root: Pid) -> Vec<Process> {
        let mut found = self.0.remove(&root).unwrap_or_default();
        let mut next = 0;
        while let Some(&Process { pid, .. }) = found.get(next) {
            found.extend(self.0.remove(&pid).unwrap_or_default());
            next += 1;
        }
        found
    }
}

impl Process {
    /// Reads `pid (name) state parent group ...`, where the name may hold anything.
    fn parse(pid: i32, stat: &str) -> Option<Self> {
        let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
        let is_active = matches!(fields.next()?, "R" | "S");
        let mut next_pid = || fields.next()?.parse().ok().map(Pid::from_raw);
        Some(Self { pid: Pid::from_raw(pid), parent: next_pid()?, group: next_pid()?, is_active })
    }
}

/// Signals a tree a group at a time, which also reaches children forked since the census.
/// A container has its own session, so its groups hold nothing else.
pub(super) fn signal_all(mut tree: Vec<Process>, signal: Signal) {
    // A command shares the keeper's group until it has started, and a dying process shows none.
    let own_group = getpgrp();
    let has_group = |process: &Process| process.group != own_group && process.group.as_raw() > 1;
    let mut groups = HashSet::new();
    tree.retain(|process| !has_group(process) || groups.insert(process.group));
    // The kernel wakes a frozen group whose parent dies, so only freezing starts from the top.
    if signal != Signal::SIGSTOP {
        tree.reverse();
    }
    for process in tree {
        // It may have gone by now.
        match has_group(&process) {
            true => killpg(process.group, signal).ok(),
            false => kill(process.pid, signal).ok(),
        };
    }
}

/// Signals only the processes that have a handler for it, since it would kill the others.
pub(super) fn signal_handlers(tree: Vec<Process>, signal: Signal) {
    for Process { pid, .. } in tree {
        let stat = inspect(pid).and_then(|process| process.stat());
        if stat.is_ok_and(|stat| stat.sigcatch & (1 << (signal as i32 - 1)) != 0) {
            kill(pid, signal).ok();
        }
    }
}

/// What a keeper's tree uses, leaving out memory that maps files.
pub(super) fn poll(keeper: Pid, tree: &[Process]) -> Sample {
    let (mut pages, mut ticks) = (0, 0);
    for pid in [keeper].into_iter().chain(tree.iter().map(|process| process.pid)) {
        let Ok(process) = inspect(pid) else { continue };
        let (Ok(stat), Ok(memory)) = (process.stat(), process.statm()) else { continue };
        // The time of a process that has ended is counted in its parent.
        ticks += (stat.cutime + stat.cstime) as u64;
        if pid != keeper {
            ticks += stat.utime + stat.stime;
            pages += memory.resident.saturating_sub(memory.shared);
        }
    }
    Sample {
        memory_bytes: pages * procfs::page_size(),
        cpu_time: Duration::from_millis(ticks * 1000 / procfs::ticks_per_second()),
    }
}

fn inspect(pid: Pid) -> procfs::ProcResult<procfs::process::Process> {
    procfs::process::Process::new(pid.as_raw())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_name_cannot_pose_as_a_parent() {
        let [pid, parent, group] = [7, 42, 9].map(Pid::from_raw);
        let parsed = Process::parse(7, "7 (a) S 1 (b) T 42 9 7");
        assert_eq!(parsed, Some(Process { pid, parent, group, is_active: false }));
    }
}
