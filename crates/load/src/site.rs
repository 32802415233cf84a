//! What the nodes and masters of one run share.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use creel_model::Container;
use creel_protocol::{Client, ContainerTokenId, Identity};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::ledger::Ledger;
use crate::workload::{Server, Workload, node_number};

/// How long a call may take, and a count may stand still.
const PATIENCE: Duration = Duration::from_mins(2);
const WATCH_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Load {
    /// Nodes register, and send no heartbeats.
    Joining,
    /// Apps ask for their shares, and no container ends.
    Filling,
    /// Containers end at the workload's rate, and apps replace them.
    Steady,
    /// Every app always wants more. Each heartbeat frees this fraction of its node.
    Saturating { vacancy: f64 },
}

#[derive(Default)]
pub(crate) struct Tally {
    pub registrations: AtomicUsize,
    pub granted: AtomicU64,
    /// Granted with a token, ended by a node, and reported so to its master.
    pub completed: AtomicU64,
    /// Ended in any other way.
    pub lost: AtomicU64,
    /// Calls that the server refused for now, or did not answer.
    pub unanswered: AtomicU64,
    pub heartbeat_millis: AtomicU64,
}

pub(crate) struct Site {
    pub server: Server,
    pub workload: Workload,
    pub tally: Tally,
    pub stop: CancellationToken,
    pub tasks: TaskTracker,
    nodes: Vec<Mutex<Ledger>>,
    load: Mutex<Load>,
    fault: OnceLock<String>,
}

pub(crate) fn connect(address: &str, identity: Identity) -> Client {
    Client::new(address, identity).with_timeout(PATIENCE)
}

impl Site {
    pub fn new(server: Server, workload: Workload) -> Arc<Self> {
        Arc::new(Self {
            server,
            nodes: (0..workload.nodes).map(|_| Mutex::default()).collect(),
            workload,
            tally: Tally::default(),
            stop: CancellationToken::new(),
            tasks: TaskTracker::new(),
            load: Mutex::new(Load::Joining),
            fault: OnceLock::new(),
        })
    }

    /// The first task to fail fails the run.
    pub fn spawn(self: &Arc<Self>, task: impl Future<Output = Result<()>> + Send + 'static) {
        let site = self.clone();
        self.tasks.spawn(async move {
            if let Err(fault) = task.await {
                site.fault.get_or_init(|| format!("{fault:#}"));
            }
        });
    }

    pub fn load(&self) -> Load {
        *lock(&self.load)
    }

    pub fn set_load(&self, load: Load) {
        *lock(&self.load) = load;
    }

    pub fn node(&self, number: usize) -> MutexGuard<'_, Ledger> {
        lock(&self.nodes[number])
    }

    pub fn live_containers(&self) -> usize {
        self.nodes.iter().map(|node| lock(node).count()).sum()
    }

    /// Checking every signature would take the cores from the server, so one of each reply is.
    pub fn start_containers(&self, granted: &[Container]) -> Result<()> {
        for (place, container @ Container { id, node, token, .. }) in granted.iter().enumerate() {
            let ledger = node_number(node).and_then(|number| self.nodes.get(number));
            let mut ledger =
                lock(ledger.with_context(|| format!("{id} is on {node}, a stranger"))?);
            let token = token.as_ref().with_context(|| format!("{id} came without a token"))?;
            if place == 0 {
                let claim = ContainerTokenId::verify(token, ledger.container_key.as_slice())?;
                ensure!((claim.container, &claim.node) == (*id, node), "{id} has another's token");
            }
            ledger.start(container)?;
        }
        self.tally.granted.fetch_add(granted.len() as u64, Relaxed);
        Ok(())
    }

    pub fn check(&self) -> Result<()> {
        self.fault.get().map_or(Ok(()), |fault| bail!("{fault}"))
    }

    pub async fn wait(&self, time: Duration) -> Result<()> {
        sleep(time).await;
        self.check()
    }

    /// Waits until nothing is missing, for as long as that count keeps changing.
    pub async fn wait_for(&self, what: &str, missing: impl Fn() -> usize) -> Result<()> {
        let (mut last, mut since) = (missing(), Instant::now());
        while last > 0 {
            self.wait(WATCH_INTERVAL).await?;
            if std::mem::replace(&mut last, missing()) != last {
                since = Instant::now();
            }
            ensure!(since.elapsed() < PATIENCE, "gave up waiting for {last} {what}");
        }
        Ok(())
    }

    /// Returns whether the run goes on.
    pub async fn pause_until(&self, time: Instant) -> bool {
        self.stop.run_until_cancelled(tokio::time::sleep_until(time.into())).await.is_some()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The next tick of a timetable. Ticks that were missed are not made up, and callers that one stall
/// has bunched together spread out again.
pub(crate) fn next_tick(last: Instant, interval: Duration) -> Instant {
    let missed = last.elapsed().div_duration_f64(interval.max(Duration::from_millis(1)));
    last + interval.mul_f64(missed.floor() + 1.0)
}
