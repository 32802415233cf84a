use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use nix::sys::signal::Signal;
use tempfile::TempDir;
use tokio::runtime::Builder;
use walkdir::WalkDir;

use super::job::excerpt;
use super::processes::{processes_with, signal};
use super::wait::within;

/// Marks every process that a sandbox starts, and those that they start in turn.
pub(super) const MARK: &str = "CREEL_TEST_SANDBOX";
const EXIT_PATIENCE: Duration = Duration::from_secs(20);

/// A temporary folder. When dropped it ends its processes, and after a failure shows its logs.
pub struct Sandbox {
    root: PathBuf,
    variables: Vec<(&'static str, PathBuf)>,
    _folder: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = TempDir::with_prefix("creel-").unwrap();
        Self { root: folder.path().canonicalize().unwrap(), variables: Vec::new(), _folder: folder }
    }

    /// Sets a variable for every command.
    pub fn export(&mut self, name: &'static str, value: PathBuf) {
        self.variables.push((name, value));
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// A command that runs in the folder, with next to nothing in its environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        let passed = ["PATH", "HOME", "CREEL_LOG"];
        let passed = passed.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        command.current_dir(&self.root).env_clear().envs(passed).env(MARK, &self.root);
        command.envs(self.variables.iter().cloned());
        command
    }

    pub fn creel(&self, args: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_creel"));
        command.args(args);
        command
    }

    /// Every process started here, but for containers, which get an environment of their own.
    pub fn processes(&self) -> Vec<u32> {
        processes_with(MARK, |folder| self.root == Path::new(folder))
    }

    /// The processes of one container, or of all of an app's.
    pub fn processes_of(&self, id: impl ToString) -> Vec<u32> {
        let id = id.to_string();
        processes_with("LOG_DIRS", |logs| {
            Path::new(logs).starts_with(&self.root) && logs.contains(&id)
        })
    }

    /// Nodes whose every process was killed have left them behind.
    fn remove_cgroups(&self) {
        let entries = WalkDir::new(&self.root).max_depth(4).into_iter().flatten();
        let ledgers = entries.filter(|entry| entry.file_name() == "ledger");
        let nodes: Vec<_> = ledgers.map(|ledger| ledger.path().with_file_name("")).collect();
        // The caller may be inside a runtime already.
        let remove = move || {
            let runtime = Builder::new_current_thread().enable_all().build().unwrap();
            nodes.iter().for_each(|node| drop(runtime.block_on(creel_node::stop_containers(node))));
        };
        std::thread::spawn(remove).join().ok();
    }

    fn show_logs(&self) {
        for file in WalkDir::new(&self.root).sort_by_file_name().into_iter().flatten() {
            let name = file.file_name().to_string_lossy();
            if (name.ends_with("log") || name == "stderr" || name == "stdout")
                && file.file_type().is_file()
                && let Ok(bytes @ [_, ..]) = fs::read(file.path()).as_deref()
            {
                let text = excerpt(&String::from_utf8_lossy(bytes));
                eprintln!("--- {}\n{text}", file.path().display());
            }
        }
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.show_logs();
        }
        // SIGTERM goes first, since it lets keepers end their containers.
        for with in [Signal::SIGTERM, Signal::SIGKILL] {
            within(EXIT_PATIENCE, || {
                let left = self.processes();
                left.iter().for_each(|pid| signal(*pid, with));
                left.is_empty().then_some(())
            });
        }
        self.remove_cgroups();
    }
}
