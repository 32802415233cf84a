//! The daemon's end of the connection to the supervisor.

use std::fs::OpenOptions;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, ensure};
use creel_model::ContainerStatus;
use futures_util::StreamExt;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::process::{Child, Command};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_util::codec::{FramedRead, LinesCodec};

use super::wire::{self, Greeting, MAX_MESSAGE_BYTES, Order, SocketAddress};
use crate::folders::Folders;
use crate::lifecycle::MAX_CONTAINERS;

/// For a supervisor to start, or to end all of its containers.
const PATIENCE: Duration = Duration::from_secs(30);
const DIAL_INTERVAL: Duration = Duration::from_millis(5);
/// A launch, a stop, a kill and a forget for every container.
const MAX_UNSENT_ORDERS: usize = 4 * MAX_CONTAINERS;

/// One connection. Dropping `orders` closes it.
pub(crate) struct Link {
    /// What the supervisor held when it was reached.
    pub containers: Vec<ContainerStatus>,
    pub orders: mpsc::Sender<Order>,
    pub reports: Reports,
}

pub(crate) struct Reports(FramedRead<OwnedReadHalf, LinesCodec>);

impl Reports {
    /// The next container to end, or `None` once the supervisor has gone.
    pub async fn next(&mut self) -> Option<ContainerStatus> {
        serde_json::from_str(&self.0.next().await?.ok()?).ok()
    }
}

impl Link {
    /// Reaches the folder's supervisor, running `program` as one if there is none.
    pub async fn establish(folders: &Folders, program: &Path) -> anyhow::Result<Self> {
        let log = folders.supervisor().join("log");
        let attempts = async {
            let mut started: Option<Child> = None;
            loop {
                if let Some(link) = Self::dial(folders).await? {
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
    async fn dial(folders: &Folders) -> anyhow::Result<Option<Self>> {
        let connect = async {
            let address = SocketAddress::inside(&folders.supervisor())?;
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
        let containers = Greeting::parse(&greeting)?.containers;
        let (orders, unsent) = mpsc::channel(MAX_UNSENT_ORDERS);
        tokio::spawn(send_orders(unsent, writer));
        Ok(Some(Self { containers, orders, reports: Reports(lines) }))
    }
}

fn is_absence(error: &io::Error) -> bool {
    use ErrorKind::{ConnectionRefused, ConnectionReset, NotFound};
    matches!(error.kind(), NotFound | ConnectionRefused | ConnectionReset)
}

fn spawn(folders: &Folders, program: &Path, log: &Path) -> anyhow::Result<Child> {
    let log = OpenOptions::new().create(true).append(true).open(log)?;
    let mut command = Command::new(program);
    command.arg("supervisor").arg(folders.root());
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log);
    command.spawn().with_context(|| format!("cannot run {}", program.display()))
}

async fn send_orders(mut orders: mpsc::Receiver<Order>, mut to: OwnedWriteHalf) -> io::Result<()> {
    while let Some(order) = orders.recv().await {
        to.write_all(&wire::encode(&order)?).await?;
    }
    Ok(())
}

/// Ends every container of the node whose data folder is `data_dir`, and then its supervisor.
/// A daemon that is still running reports them, and starts a new supervisor.
pub async fn stop_containers(data_dir: &Path) -> anyhow::Result<()> {
    let stop = async {
        if let Some(mut link) = Link::dial(&Folders::at(data_dir)).await? {
            ensure!(link.orders.send(Order::Exit).await.is_ok(), "the supervisor hung up");
            while link.reports.next().await.is_some() {}
        }
        Ok(())
    };
    let stopped = timeout(PATIENCE, stop).await.context("some outlived SIGKILL").flatten();
    stopped.with_context(|| format!("cannot stop the containers in {}", data_dir.display()))
}
