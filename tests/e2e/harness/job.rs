use std::fmt;
use std::process::{Child, Command, Stdio};

use nix::sys::signal::Signal;
use tempfile::NamedTempFile;

use super::{eventually, signal};

/// Ways to run a command that never wait for ever.
pub trait Run {
    fn start(&mut self) -> Job;

    #[track_caller]
    fn run(&mut self) -> Output {
        self.start().wait()
    }
}

impl Run for Command {
    fn start(&mut self) -> Job {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        self.stdin(Stdio::null()).stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        let child = self.spawn().unwrap_or_else(|error| panic!("cannot run {self:?}: {error}"));
        let words = [self.get_program()].into_iter().chain(self.get_args());
        let command = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        Job { command, child, stdout, stderr }
    }
}

/// A running command. It is killed when dropped, and its output is shown if the test has failed.
pub struct Job {
    command: String,
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Job {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// What it has printed so far. `code` is `None` while it runs, or if a signal ended it.
    pub fn output(&mut self) -> Output {
        let code = self.child.try_wait().unwrap().and_then(|status| status.code());
        let [stdout, stderr] = [&self.stdout, &self.stderr]
            .map(|file| String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned());
        Output { command: self.command.clone(), code, stdout, stderr }
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    #[track_caller]
    pub fn wait(&mut self) -> Output {
        let what = format!("`{}` to end", self.command);
        eventually(&what, || self.has_ended().then(|| self.output()))
    }

    #[track_caller]
    pub fn end(&mut self, with: Signal) -> Output {
        if !self.has_ended() {
            signal(self.pid(), with);
        }
        self.wait()
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.output());
        }
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

pub struct Output {
    command: String,
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Asserts that it succeeded, and gives its stdout.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{self}");
        self.stdout
    }

    /// Asserts that it exited with status 1, and gives its stderr.
    #[track_caller]
    pub fn failure(self) -> String {
        assert_eq!(self.code, Some(1), "{self}");
        self.stderr
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { command, code, stdout, stderr } = self;
        let [stdout, stderr] = [stdout, stderr].map(|text| excerpt(text));
        write!(f, "`{command}`, exit code {code:?}\n--- stdout\n{stdout}\n--- stderr\n{stderr}")
    }
}

pub(super) fn excerpt(text: &str) -> String {
    creel_model::abridge(text.into(), 12_000)
}
