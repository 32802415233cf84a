//! `creel up`: a whole federation on this machine.

mod files;
mod frameworks;
mod layout;
mod processes;
mod reservations;
mod storage;
pub mod stores;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use creel_api::views::SubclusterState;
use creel_api::{Api, up_file};
use creel_config::Address;
use creel_daemon::{DataDir, listen, stop_on_signal};
use tokio::process::Command;

use self::layout::Layout;
use self::processes::Processes;
use crate::target::DEFAULT_DIR;

const READY_TIMEOUT: Duration = Duration::from_secs(60);
const READY_POLL: Duration = Duration::from_millis(10);

#[derive(clap::Args)]
pub struct Args {
    /// Where state and logs go. The same folder resumes the same state on the same ports
    #[arg(long, env = "CREEL_DIR", default_value = DEFAULT_DIR)]
    dir: PathBuf,
    /// The router's RPC port; 0 picks free ports [default: 8032]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// A creel.toml with queues and other settings [default: the one last used in this folder]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Keep state on these ZooKeeper servers, and run two routers and two managers per subcluster
    #[arg(long, value_name = "HOST:PORT,...", value_delimiter = ',')]
    zookeeper: Vec<Address>,
    /// Also run a small job on each subcluster
    #[arg(long)]
    sample: bool,
}

impl Args {
    pub async fn run(self) -> Result<()> {
        let stop = stop_on_signal()?;
        let lock = DataDir::lock(&self.dir)?;
        let dir = lock.path();
        forget_addresses(dir);
        let layout = Layout::plan(dir, self.config.as_deref(), self.port, &self.zookeeper)?;
        creel_model::link_with_tls(layout.tls.identity().is_some());
        stores::check_none_is_left_behind(dir, &layout)?;
        listen(&layout.routers[0].rpc, "--port").await?;
        listen(&layout.routers[0].http, "--port").await?;
        layout.save(dir)?;
        files::write_configs(dir, &layout)?;

        let mut processes = Processes::new(dir, &layout);
        let outcome = stop.run_until_cancelled(self.serve(dir, &layout, &mut processes)).await;
        eprintln!("Stopping.");
        forget_addresses(dir);
        let stopped = processes.stop().await;
        outcome.unwrap_or(Ok(())).and(stopped)
    }

    /// Ends only with an error.
    async fn serve(&self, dir: &Path, layout: &Layout, processes: &mut Processes) -> Result<()> {
        processes.start()?;
        tokio::select! {
            ready = tokio::time::timeout(READY_TIMEOUT, ready(dir, layout)) => {
                ready.with_context(|| format!("not ready after {READY_TIMEOUT:?}; see the logs in {}", dir.display()))??;
            }
            exit = processes.next_exit() => bail!("{exit}\n{}", exit.last_words()),
        }
        files::write_up_file(dir, layout, processes)?;
        eprintln!("{}", welcome(dir, layout));
        if self.sample {
            run_samples(dir, layout).await?;
        }
        eprintln!("Press Ctrl-C to stop.");
        loop {
            let exit = processes.next_exit().await;
            eprintln!("{exit}. It stays down; restart it with:\n  {}", exit.restart_command());
        }
    }
}

/// `up.json` exists only while jobs can be submitted.
fn forget_addresses(dir: &Path) {
    let _ = fs::remove_file(dir.join(up_file::NAME));
}

async fn ready(dir: &Path, layout: &Layout) -> Result<()> {
    let token = creel_daemon::read_or_create_secret(&dir.join(up_file::ADMIN_TOKEN))?;
    for router in &layout.routers {
        let api = Api::trusting(layout.tls.ca_file.as_deref(), &router.url(), Some(token.clone()))?;
        sees_every_node(&api, layout).await?;
    }
    Ok(())
}

async fn sees_every_node(api: &Api, layout: &Layout) -> Result<()> {
    loop {
        let subclusters = match api.subclusters().await {
            Err(error) if error.is::<creel_api::Untrusted>() => return Err(error),
            answer => answer.unwrap_or_default(),
        };
        let has_all_nodes = |(name, planned): (&String, &layout::Subcluster)| {
            subclusters.iter().any(|seen| {
                seen.name == *name
                    && !matches!(seen.state, SubclusterState::Unreachable | SubclusterState::Lost)
                    && seen.nodes as usize >= planned.nodes.len()
            })
        };
        // A Hadoop member may be down, and may be the only one.
        if !subclusters.is_empty() && layout.subclusters.iter().all(has_all_nodes) {
            return Ok(());
        }
        tokio::time::sleep(READY_POLL).await;
    }
}

fn welcome(dir: &Path, layout: &Layout) -> String {
    let subclusters = layout
        .subclusters
        .iter()
        .map(|(name, planned)| format!("{name} ({} nodes)", planned.nodes.len()));
    let subclusters =
        subclusters.chain(layout.stock_members.keys().map(|name| format!("{name} (Hadoop)")));
    let routers = layout.routers.iter();
    let routers = routers.map(|router| format!("  router  {}, {}\n", router.rpc, router.url()));
    format!(
        "Creel is up: {}.\n  console {}/\n{}  creel   export CREEL_DIR={}\n  Hadoop  export HADOOP_CONF_DIR={}",
        subclusters.collect::<Vec<_>>().join(", "),
        layout.routers[0].url(),
        routers.collect::<String>(),
        dir.display(),
        dir.join(files::HADOOP_CONF).display(),
    )
}

async fn run_samples(dir: &Path, layout: &Layout) -> Result<()> {
    const GREET: &str = r#"echo "Hello from $1: task $CREEL_TASK ran in $CONTAINER_ID""#;
    for (name, _) in layout.subclusters.iter().filter(|(_, planned)| !planned.nodes.is_empty()) {
        let mut job = Command::new(std::env::current_exe()?);
        job.args([
            "run",
            "--name",
            "sample",
            "-n",
            "2",
            "--memory",
            "128MiB",
            "--subcluster",
            name,
        ]);
        job.args(["--", "sh", "-c", GREET, "sh", name])
            .env("CREEL_DIR", dir)
            .env_remove("CREEL_URL");
        if !job.kill_on_drop(true).status().await?.success() {
            bail!("the sample job failed on subcluster {name}");
        }
    }
    Ok(())
}
