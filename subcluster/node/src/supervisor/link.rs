//! The daemon's end of the connection to the supervisor.

use std::collections::BTreeSet;
use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, ensure};
use creel_daemon::Line;
use creel_model::ContainerStatus;
use futures_util::StreamExt;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::process::{Child, Command};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_util::codec::{FramedRead, LinesCodec};

use super::succession::{self, retired_folder};
use super::wire::{self, Greeting, MAX_MESSAGE_BYTES, Order, Report, SocketAddress};
use crate::cgroup;
use crate::folders::Folders;
use crate::lifecycle::MAX_CONTAINERS;

/// For a supervisor to start, or to end all of its containers.
const PATIENCE: Duration = Duration::from_secs(30);
const DIAL_INTERVAL: Duration = Duration::from_millis(5);
/// A launch, a stop, a kill and a forget for every container.
pub(super) const MAX_UNSENT_ORDERS: usize = 4 * MAX_CONTAINERS;
/// More wait in the supervisor.
pub(super) const MAX_UNREAD_REPORTS: usize = 16;

/// One connection. Dropping `orders` closes it.
pub(crate) struct Link {
    /// What the supervisor held when it was reached.
    pub containers: Vec<ContainerStatus>,
    pub orders: mpsc::Sender<Order>,
    pub reports: Reports,
    pub(super) version: u32,
}

/// They end once the supervisor has gone.
pub(crate) type Reports = mpsc::Receiver<Report>;

impl Link {
    /// Reaches the folder's supervisor, starting one by the name `program` if there is none of this version.
    pub async fn establish(
        folders: &Folders,
        program: &Path,
        unread: &Line,
    ) -> anyhow::Result<Self> {
        let mut retired = Self::dial_retired(folders, unread).await?;
        let mut current = Self::reach(folders, program, unread).await?;
        if current.version < wire::VERSION {
            ensure!(
                retired.is_none(),
                "supervisors of two earlier releases are running; run the last release until the \
                 containers of the one before it have ended"
            );
            succession::retire(folders)
                .context("cannot set the last release's supervisor aside")?;
            retired =
                Some(std::mem::replace(&mut current, Self::reach(folders, program, unread).await?));
        }
        Ok(retired.into_iter().fold(current, succession::join))
    }

    async fn dial_retired(folders: &Folders, unread: &Line) -> anyhow::Result<Option<Self>> {
        let folder = retired_folder(folders);
        let link = timeout(PATIENCE, Self::dial(&folder, unread)).await;
        let link = link.context("the last release's supervisor does not answer")??;
        if link.is_none() {
            fs::remove_dir_all(folder).ok();
        }
        Ok(link)
    }

    async fn reach(folders: &Folders, program: &Path, unread: &Line) -> anyhow::Result<Self> {
        let log = folders.supervisor().join("log");
        let attempts = async {
            let mut started: Option<Child> = None;
            loop {
                if let Some(link) = Self::dial(&folders.supervisor(), unread).await? {
                    return Ok(link);
                }
                // A supervisor exits with success if the last one has not quite gone.
                match started.as_mut().map(Child::try_wait).transpose()? {
                    Some(None) => {}
                    Some(Some(exit)) if !exit.success() => anyhow::bail!("it ended with {exit}"),
                    _ => started = Some(spawn(folders, program, &log)?),
                }
                sleep(DIAL_INTERVAL).await;
            }
        };
        let link = timeout(PATIENCE, attempts).await.context("it does not answer").flatten();
        link.with_context(|| {
            format!("cannot reach the supervisor, which logs to {}", log.display())
        })
    }

    /// `None` if no supervisor is there.
    async fn dial(folder: &Path, unread: &Line) -> anyhow::Result<Option<Self>> {
        let connect = async {
            let address = SocketAddress::inside(folder)?;
            UnixStream::connect(address.path()).await
        };
        let (reader, writer) = match connect.await {
            Err(error) if is_absence(&error) => return Ok(None),
            connected => connected?.into_split(),
        };
        let mut lines = FramedRead::new(reader, LinesCodec::new_with_max_length(MAX_MESSAGE_BYTES));
        let Some(Ok(greeting)) = lines.next().await else {
            return Ok(None);
        };
        let greeting = Greeting::parse(&greeting)?;
        let (orders, unsent) = mpsc::channel(MAX_UNSENT_ORDERS);
        tokio::spawn(send_orders(unsent, writer, unread.clone()));
        let (heard, reports) = mpsc::channel(MAX_UNREAD_REPORTS);
        tokio::spawn(read_reports(lines, heard));
        let Greeting { version, containers } = greeting;
        Ok(Some(Self { containers, orders, reports, version }))
    }
}

fn is_absence(error: &io::Error) -> bool {
    use ErrorKind::{ConnectionRefused, ConnectionReset, NotFound};
    matches!(error.kind(), NotFound | ConnectionRefused | ConnectionReset)
}

fn spawn(folders: &Folders, program: &Path, log: &Path) -> anyhow::Result<Child> {
    let log = OpenOptions::new().create(true).append(true).open(log)?;
    // An upgrade may have replaced or removed the file, and the supervisor must be of this release.
    let mut command = Command::new("/proc/self/exe");
    command.arg0(program).arg("supervisor").arg(folders.root());
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log);
    command.spawn().with_context(|| format!("cannot run {}", program.display()))
}

async fn send_orders(
    mut orders: mpsc::Receiver<Order>,
    mut to: OwnedWriteHalf,
    unread: Line,
) -> io::Result<()> {
    while let Some(order) = orders.recv().await {
        unread.during(to.write_all(&wire::encode(&order)?)).await?;
    }
    Ok(())
}

async fn read_reports(
    mut lines: FramedRead<OwnedReadHalf, LinesCodec>,
    to: mpsc::Sender<Report>,
) -> Option<()> {
    loop {
        to.send(serde_json::from_str(&lines.next().await?.ok()?).ok()?).await.ok()?;
    }
}

/// Ends every container of the node whose data folder is `data_dir`, and then its supervisor.
/// A daemon that is still running reports them, and starts a new supervisor.
pub async fn stop_containers(data_dir: &Path) -> anyhow::Result<()> {
    let stop = async {
        let folders = Folders::at(data_dir);
        for folder in [folders.supervisor(), retired_folder(&folders)] {
            let Some(mut link) = Link::dial(&folder, &Line::default()).await? else { continue };
            ensure!(link.orders.send(Order::Exit).await.is_ok(), "the supervisor hung up");
            while link.reports.recv().await.is_some() {}
        }
        // If the supervisor and the keepers were killed, only cgroups still hold the containers.
        let cgroups = data_dir.canonicalize().map(|real| cgroup::candidates(None, &real));
        let clear = |node: &cgroup::Cgroup| node.destroy_all_but(&BTreeSet::new());
        Ok(tokio::task::spawn_blocking(move || cgroups.iter().flatten().for_each(clear)).await?)
    };
    let stopped = timeout(PATIENCE, stop).await.context("some outlived SIGKILL").flatten();
    stopped.with_context(|| format!("cannot stop the containers in {}", data_dir.display()))
}
