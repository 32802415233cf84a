//! Whether this machine is fit for one role.

mod certificates;
mod folders;
mod network;
mod node;
mod peers;
mod secrets;
mod security;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use creel_config::Config;
use creel_daemon::DataDir;
use futures_util::future::join_all;
use procfs::process::{Limit, LimitValue, Process};
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;

use super::finding::{Finding, Verdict, failure, findings, in_time, ok, or_ok, warning};
use crate::commands::check::validate;
use crate::role::Role;

/// Above the connections that one RPC port and one HTTP port admit.
const ENOUGH_OPEN_FILES: u64 = 65_536;

struct Host {
    config: Config,
    role: Role,
    may_ask_kdc: bool,
}

/// It has a thread to itself, and gives no verdict on what the role does not use.
type Check = fn(&Host) -> Vec<Verdict>;

const CHECKS: [(&str, Check); 14] = [
    ("settings", settings),
    ("open-files", open_files),
    ("folders", folders::check),
    ("secrets", secrets::check),
    ("security", security::check),
    ("certificates", certificates::check),
    ("ports", network::ports),
    ("host-name", network::host_name),
    ("zookeeper", peers::zookeeper),
    ("peers", peers::daemons),
    ("cgroups", node::cgroups),
    ("accounts", node::accounts),
    ("programs", node::programs),
    ("size", node::size),
];

pub async fn examine(file: PathBuf, role: Option<Role>, may_ask_kdc: bool) -> Vec<Finding> {
    let host = match on_thread(move || Host::load(&file, role, may_ask_kdc)).await {
        Ok(host) => Arc::new(host),
        Err(cause) => {
            return findings("settings", vec![failure(cause, "mend that, and run this again")]);
        }
    };
    let run = async |(name, check): (_, Check)| {
        let host = host.clone();
        let verdicts = on_thread(move || Ok(check(&host))).await.unwrap_or_else(|cause| {
            vec![failure(cause, "look for a disk, a name server or a peer that hangs")]
        });
        findings(name, verdicts)
    };
    join_all(CHECKS.map(run)).await.into_iter().flatten().collect()
}

async fn on_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    in_time(async { spawn_blocking(work).await? }).await
}

/// For a check's own thread.
fn wait<T>(work: impl Future<Output = T>) -> T {
    Handle::current().block_on(work)
}

impl Host {
    fn load(file: &Path, role: Option<Role>, may_ask_kdc: bool) -> Result<Self> {
        let config = Config::load(file)?;
        match (role, &Role::named_in(&config)?[..]) {
            (Some(role), _) | (None, &[role]) => Ok(Self { config, role, may_ask_kdc }),
            _ => bail!(
                "{} is not for just one role; add --role with router, manager or node",
                file.display()
            ),
        }
    }

    fn data_dir(&self) -> &Path {
        match self.role {
            Role::Router => &self.config.router.data_dir,
            Role::Manager => &self.config.manager.data_dir,
            Role::Node => &self.config.node.data_dir,
        }
    }

    /// The role's process, if it runs.
    fn daemon(&self) -> Option<u32> {
        DataDir::holder(self.data_dir())
    }

    fn uses_zookeeper(&self) -> bool {
        self.role != Role::Node && !self.config.store.zookeeper.is_empty()
    }
}

fn settings(host @ Host { config, role, .. }: &Host) -> Vec<Verdict> {
    let warnings = match role {
        Role::Node => Ok(config.warnings.clone()),
        _ => validate(config).map(|(_, warnings)| warnings),
    };
    let mut troubles = match warnings {
        Ok(all) => {
            all.iter().map(|it| warning(it, "remove that setting, or complete it")).collect()
        }
        Err(cause) => vec![failure(cause, "mend that, until `creel check` passes")],
    };
    if let Some(folder) = &config.file_systems.hadoop_conf
        && let Err(cause) = folder.read_dir()
    {
        let cause = format!("cannot read {}: {cause}", folder.display());
        troubles
            .push(failure(cause, "set `file-systems.hadoop-conf` to the folder of core-site.xml"));
    }
    let state =
        host.daemon().map_or("is not running".into(), |pid| format!("runs as process {pid}"));
    or_ok(troubles, format!("{} is valid, for a {role} that {state}", config.path.display()))
}

fn open_files(host: &Host) -> Vec<Verdict> {
    let (process, whose) = match host.daemon() {
        Some(pid) => (Process::new(pid as i32), format!("the {}", host.role)),
        None => (Process::myself(), format!("a {} started from here", host.role)),
    };
    // Routers and managers raise theirs as far as they may.
    let pick = |it: Limit| if host.role == Role::Node { it.soft_limit } else { it.hard_limit };
    let limit = process.and_then(|it| it.limits()).map(|it| pick(it.max_open_files));
    vec![match limit {
        Ok(LimitValue::Value(limit @ ..ENOUGH_OPEN_FILES)) => warning(
            format!("{whose} may open only {limit} files, and each connection takes one"),
            format!("start it from Creel's systemd unit, or after `ulimit -n {ENOUGH_OPEN_FILES}`"),
        ),
        Ok(_) => ok(format!("{whose} may open at least {ENOUGH_OPEN_FILES} files")),
        Err(cause) => warning(
            format!("cannot read the limits of {whose}: {cause}"),
            "run this as the daemon's account, with /proc mounted",
        ),
    }]
}
