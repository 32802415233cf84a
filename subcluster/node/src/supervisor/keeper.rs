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
use nix::sys::signal::{SigHandler, SigSet, Signal, signal};
use nix::unistd::{Pid, chdir, getpid, getppid, setsid};

use super::signals::Signals;
use super::tree::{self, Census, Death, Reaped};
use super::wire::Launch;
use crate::cgroup::Cgroup;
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
    /// The command goes in it. The keeper stays out, safe from its freezer and its limits.
    pub cgroup: Option<Cgroup>,
    pub supervisor: Pid,
}

impl Keeper {
    /// Runs the container, and returns its exit code as a shell would give it.
    pub fn keep(self) -> i32 {
        let watched = self.start().and_then(|(command, signals)| self.watch(command, &signals));
        if getppid() != self.supervisor {
            self.cgroup.iter().for_each(|own| _ = own.destroy());
            self.launch.limits.cgroup.iter().for_each(Cgroup::remove_if_unused);
        }
        watched.unwrap_or_else(|error| {
            let message = format!("cannot run {SHELL} for {}: {error}", self.launch.id);
            let log = self.append(&self.launch.stderr);
            if log.and_then(|mut log| writeln!(log, "{message}")).is_err() {
                eprintln!("{message}");
            }
            CANNOT_RUN
        })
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
        let Launch { script, stdout, stderr, account, .. } = &self.launch;
        let mut command = Command::new(SHELL);
        command.arg(script).env_clear();
        command.stdin(Stdio::null()).stdout(self.append(stdout)?).stderr(self.append(stderr)?);
        let (cgroup, account, work) =
            (self.cgroup.clone(), account.clone(), script.with_file_name(""));
        // SAFETY: the keeper has one thread, so the child finds no lock held.
        unsafe {
            command.pre_exec(move || {
                setsid()?;
                cgroup.iter().try_for_each(Cgroup::join)?;
                account.assume()?;
                chdir(&work)?;
                // A change of account clears this, so it comes after.
                prctl::set_pdeathsig(Signal::SIGKILL)?;
                // A node that was started by `nohup` or `&` ignores some, and a script could not
                // trap those.
                for inherited in [Signal::SIGHUP, Signal::SIGINT, Signal::SIGQUIT, Signal::SIGTERM]
                {
                    signal(inherited, SigHandler::SigDfl)?;
                }
                Ok(SigSet::empty().thread_set_mask()?)
            });
        }
        Ok((Pid::from_raw(command.spawn()?.id() as i32), signals))
    }

    fn append(&self, log: &Path) -> io::Result<File> {
        self.launch.account.act(|| OpenOptions::new().create(true).append(true).open(log))
    }

    fn watch(&self, command: Pid, signals: &Signals) -> io::Result<i32> {
        let mut exit_code = None;
        let mut kill_at: Option<Instant> = None;
        loop {
            signals.wait([], kill_at.map(|at| at.saturating_duration_since(Instant::now())))?;
            let requests = signals.requests_to_end();
            loop {
                match tree::reap() {
                    Reaped::Child(pid, death, _) if pid == command => {
                        exit_code = Some(shell_code(death))
                    }
                    Reaped::Child(..) => {}
                    Reaped::OthersLive => break,
                    Reaped::NoChildren => return Ok(exit_code.unwrap_or(CANNOT_RUN)),
                }
            }
            if requests.contains(&KILL_NOW) || kill_at.is_some_and(|at| at <= Instant::now()) {
                signal_tree(Signal::SIGKILL);
                self.cgroup.iter().for_each(Cgroup::kill);
                kill_at = Some(Instant::now() + KILL_INTERVAL);
            } else if kill_at.is_none() && (exit_code.is_some() || !requests.is_empty()) {
                signal_tree(Signal::SIGTERM);
                kill_at = Some(Instant::now() + GRACE);
            }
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
