//! A keeper: the fork of the supervisor that holds one container's process tree.
//!
//! It exits only once the whole tree has gone, with the exit code of the container's command.
//! SIGTERM asks it to stop the tree, and [`KILL_NOW`] to skip the grace.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::{Pid, getpid, getppid, setsid};

use super::signals::Signals;
use super::tree::{self, Census, Death, Reaped};
use super::wire::Launch;
use crate::launch::SHELL;

/// From SIGTERM to SIGKILL, as in YARN.
const GRACE: Duration = Duration::from_millis(250);
/// A process may fork between being listed and being killed, so the killing is repeated.
const KILL_INTERVAL: Duration = Duration::from_millis(50);
pub(super) const KILL_NOW: Signal = Signal::SIGHUP;
/// What shells answer for a command that they cannot run.
const CANNOT_RUN: i32 = 126;

pub(super) struct Keeper {
    pub launch: Launch,
    pub supervisor: Pid,
}

impl Keeper {
    /// Runs the container, and returns its exit code as a shell would give it.
    pub fn keep(self) -> i32 {
        self.start().and_then(|(command, signals)| watch(command, &signals)).unwrap_or_else(
            |error| {
                let message = format!("cannot run {SHELL} for {}: {error}", self.launch.id);
                let logged = append(&self.launch.stderr).and_then(|mut f| writeln!(f, "{message}"));
                if logged.is_err() {
                    eprintln!("{message}");
                }
                CANNOT_RUN
            },
        )
    }

    #[expect(unsafe_code, reason = "std has no other way to a new session and signal mask")]
    fn start(&self) -> io::Result<(Pid, Signals)> {
        let signals = Signals::capture()?;
        prctl::set_name(c"creel-keeper")?;
        prctl::set_child_subreaper(true)?;
        prctl::set_pdeathsig(KILL_NOW)?;
        if getppid() != self.supervisor {
            return Err(io::Error::other("the supervisor has died"));
        }
        let Launch { script, stdout, stderr, .. } = &self.launch;
        let mut command = Command::new(SHELL);
        command.arg(script).current_dir(script.with_file_name("")).env_clear();
        command.stdin(Stdio::null()).stdout(append(stdout)?).stderr(append(stderr)?);
        // SAFETY: the closure makes only system calls, which are safe between fork and exec.
        unsafe {
            command.pre_exec(|| {
                setsid()?;
                prctl::set_pdeathsig(Signal::SIGKILL)?;
                Ok(SigSet::empty().thread_set_mask()?)
            });
        }
        Ok((Pid::from_raw(command.spawn()?.id() as i32), signals))
    }
}

fn append(path: &Path) -> io::Result<File> {
    OpenOptions::new().create(true).append(true).open(path)
}

fn watch(command: Pid, signals: &Signals) -> io::Result<i32> {
    let mut exit_code = None;
    let mut kill_at: Option<Instant> = None;
    loop {
        signals.wait([], kill_at.map(|at| at.saturating_duration_since(Instant::now())))?;
        let requests = signals.requests_to_end();
        loop {
            match tree::reap() {
                Reaped::Child(pid, death) if pid == command => exit_code = Some(shell_code(death)),
                Reaped::Child(..) => {}
                Reaped::OthersLive => break,
                Reaped::NoChildren => return Ok(exit_code.unwrap_or(CANNOT_RUN)),
            }
        }
        if requests.contains(&KILL_NOW) || kill_at.is_some_and(|at| at <= Instant::now()) {
            signal_tree(Signal::SIGKILL);
            kill_at = Some(Instant::now() + KILL_INTERVAL);
        } else if kill_at.is_none() && (exit_code.is_some() || !requests.is_empty()) {
            signal_tree(Signal::SIGTERM);
            kill_at = Some(Instant::now() + GRACE);
        }
    }
}

fn signal_tree(signal: Signal) {
    tree::signal_all(Census::take().take_descendants(getpid()), signal);
}

fn shell_code(death: Death) -> i32 {
    match death {
        Death::Exited(code) => code,
        Death::Signalled(signal) => 128 + signal,
    }
}
