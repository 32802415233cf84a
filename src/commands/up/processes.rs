//! Starts, watches and stops the roles.

use std::fmt;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use creel_daemon::DataDir;
use futures_util::future::{join_all, select_all};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::process::{Child, Command};

use super::files::HADOOP_CONF;
use super::layout::{Layout, Ports};
use crate::role::STARTED_BY_UP;

const GRACE: Duration = Duration::from_secs(5);
const STOP_POLL: Duration = Duration::from_millis(5);
const LINES_OF_LAST_WORDS: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Router,
    Manager,
    Node,
}

#[derive(Clone)]
pub struct Role {
    pub kind: Kind,
    /// Empty for a router.
    pub subcluster: String,
    /// From 1, among those of its kind and subcluster.
    pub number: usize,
    pub ports: Ports,
    pub folder: PathBuf,
}

impl Role {
    pub fn all(dir: &Path, layout: &Layout) -> Vec<Role> {
        let mut roles = Vec::new();
        let mut add = |kind, subcluster: &str, stem: &str, all: Vec<Ports>| {
            roles.extend(all.into_iter().zip(1..).map(|(ports, number)| {
                let folder = dir.join(format!("{stem}-{number}"));
                Role { kind, subcluster: subcluster.into(), number, ports, folder }
            }));
        };
        add(Kind::Router, "", "router", layout.routers.clone());
        for (name, planned) in &layout.subclusters {
            let managers = planned.managers.iter().map(|manager| manager.ports.clone());
            add(Kind::Manager, name, &format!("{name}-manager"), managers.collect());
            add(Kind::Node, name, &format!("{name}-node"), planned.nodes.clone());
        }
        roles
    }

    pub fn config(&self) -> PathBuf {
        self.folder.join("creel.toml")
    }

    fn log(&self) -> PathBuf {
        self.folder.join("creel.log")
    }

    fn subcommand(&self) -> &'static str {
        match self.kind {
            Kind::Router => "router",
            Kind::Manager => "manager",
            Kind::Node => "node",
        }
    }

    fn spawn(&self) -> std::io::Result<Child> {
        let _ = fs::rename(self.log(), self.log().with_extension("log.1"));
        let log = File::create(self.log())?;
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(self.subcommand()).arg("--config").arg(self.config()).env(STARTED_BY_UP, "1");
        // Containers inherit it. Flink finds its ResourceManager only there.
        command.env("HADOOP_CONF_DIR", self.folder.with_file_name(HADOOP_CONF));
        // A group of its own keeps Ctrl-C from it, so that `up` decides the order of stopping.
        command.process_group(0).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()
    }
}

pub struct Exit {
    role: Role,
    status: std::io::Result<ExitStatus>,
}

impl Exit {
    pub fn last_words(&self) -> String {
        let log = fs::read_to_string(self.role.log()).unwrap_or_default();
        let lines: Vec<_> = log.lines().collect();
        let error = lines.iter().rposition(|line| line.starts_with("error: "));
        lines[error.unwrap_or(lines.len().saturating_sub(LINES_OF_LAST_WORDS))..].join("\n")
    }

    pub fn restart_command(&self) -> String {
        format!("creel {} --config {}", self.role.subcommand(), self.role.config().display())
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.role.folder.file_name().unwrap_or_default().display();
        let status = self.status.as_ref().map_or_else(ToString::to_string, ToString::to_string);
        write!(f, "{name} has stopped ({status}); its log is {}", self.role.log().display())
    }
}

pub struct Processes {
    roles: Vec<(Role, Option<Child>)>,
}

impl Processes {
    pub fn new(dir: &Path, layout: &Layout) -> Self {
        Self { roles: Role::all(dir, layout).into_iter().map(|role| (role, None)).collect() }
    }

    pub fn start(&mut self) -> Result<()> {
        for (role, child) in &mut self.roles {
            *child = Some(
                role.spawn()
                    .with_context(|| format!("cannot start {}", role.config().display()))?,
            );
        }
        Ok(())
    }

    pub fn running(&self) -> impl Iterator<Item = (&Role, u32)> {
        self.roles.iter().filter_map(|(role, child)| Some((role, child.as_ref()?.id()?)))
    }

    pub async fn next_exit(&mut self) -> Exit {
        let alive = self.roles.iter_mut().filter_map(|(role, child)| {
            Some((role, child.as_mut().filter(|child| child.id().is_some())?))
        });
        let exits: Vec<_> = alive
            .map(|(role, child)| {
                Box::pin(async { Exit { status: child.wait().await, role: role.clone() } })
            })
            .collect();
        if exits.is_empty() { std::future::pending().await } else { select_all(exits).await.0 }
    }

    /// Managers go before nodes, so that they do not take the end of containers for failures.
    pub async fn stop(mut self) -> Result<()> {
        let (nodes, others): (Vec<_>, Vec<_>) =
            self.roles.drain(..).partition(|(role, _)| role.kind == Kind::Node);
        join_all(others.into_iter().map(async |(role, child)| stop_daemon(&role, child).await))
            .await;
        let nodes = nodes.into_iter().map(async |(role, child)| {
            stop_daemon(&role, child).await;
            creel_node::stop_containers(&role.folder).await
        });
        join_all(nodes).await.into_iter().collect()
    }
}

/// Stops the child or, if that has gone, whatever was restarted by hand in its place.
async fn stop_daemon(role: &Role, mut child: Option<Child>) {
    let mut running = || {
        let own = child
            .as_mut()
            .and_then(|child| child.try_wait().ok()?.map_or_else(|| child.id(), |_| None));
        own.or_else(|| DataDir::holder(&role.folder)).map(|pid| Pid::from_raw(pid.cast_signed()))
    };
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let Some(pid) = running() else { return };
        let (_, signalled) = (kill(pid, signal), Instant::now());
        while running().is_some() && signalled.elapsed() < GRACE {
            tokio::time::sleep(STOP_POLL).await;
        }
    }
}
