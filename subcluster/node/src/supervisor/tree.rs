//! The processes below this one.
//!
//! A subreaper adopts every orphan below it, so neither `setsid` nor a double fork takes a
//! process out of its tree.

use std::collections::HashMap;
use std::fs;

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpid};

/// How a child ended.
#[derive(Clone, Copy)]
pub(super) enum Death {
    Exited(i32),
    Signalled(i32),
}

pub(super) enum Reaped {
    Child(Pid, Death),
    OthersLive,
    NoChildren,
}

/// Collects one ended child, without waiting.
#[expect(unsafe_code, reason = "nix's waitpid drops a child that a real-time signal killed")]
pub(super) fn reap() -> Reaped {
    let mut status = 0;
    // SAFETY: `status` is valid for the one write.
    match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
        ..0 => Reaped::NoChildren,
        0 => Reaped::OthersLive,
        pid if libc::WIFSIGNALED(status) => {
            Reaped::Child(Pid::from_raw(pid), Death::Signalled(libc::WTERMSIG(status)))
        }
        pid => Reaped::Child(Pid::from_raw(pid), Death::Exited(libc::WEXITSTATUS(status))),
    }
}

/// Signals every descendant, but for the branches that `spared` picks. Returns how many.
pub(super) fn signal_descendants(signal: Signal, spared: impl Fn(Pid) -> bool) -> usize {
    let mut children = children_by_parent();
    let mut pending = children.remove(&getpid()).unwrap_or_default();
    pending.retain(|child| !spared(*child));
    let mut signalled = 0;
    while let Some(pid) = pending.pop() {
        signalled += usize::from(kill(pid, signal).is_ok());
        pending.extend(children.remove(&pid).unwrap_or_default());
    }
    signalled
}

fn children_by_parent() -> HashMap<Pid, Vec<Pid>> {
    let mut children = HashMap::<Pid, Vec<Pid>>::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        if let Some(pid) = entry.file_name().to_str().and_then(|name| name.parse().ok())
            && let Ok(stat) = fs::read(entry.path().join("stat"))
            && let Some(parent) = parent_in(&String::from_utf8_lossy(&stat))
        {
            children.entry(parent).or_default().push(Pid::from_raw(pid));
        }
    }
    children
}

/// Reads `pid (name) state parent ...`, where the name may hold anything.
fn parent_in(stat: &str) -> Option<Pid> {
    let (_, after_name) = stat.rsplit_once(')')?;
    after_name.split_whitespace().nth(1)?.parse().ok().map(Pid::from_raw)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_name_cannot_pose_as_a_parent() {
        assert_eq!(parent_in("7 (a) S 1 (b) R 42 7 7"), Some(Pid::from_raw(42)));
    }
}
