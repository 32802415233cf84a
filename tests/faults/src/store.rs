//! One process's view of a store: slow, cut off, and unsure whether a commit went through.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use creel_store::{
    Change, Entry, Lane, Leadership, Memory, Result, Size, Store, StoreError, Versioned, Write,
};
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt};
use tokio::sync::{mpsc, oneshot};
use tokio::time::sleep;

use crate::world::World;

pub struct Server {
    /// For partitions.
    name: String,
    records: Arc<dyn Store>,
    /// Only the latest leader's writes are taken.
    leaders: AtomicU32,
}

type Commit = (Vec<Vec<Write>>, oneshot::Sender<Result<()>>);

#[derive(Clone)]
struct Connection {
    world: Arc<World>,
    machine: String,
    server: Arc<Server>,
}

struct View {
    connection: Connection,
    commits: mpsc::UnboundedSender<Commit>,
}

impl Server {
    pub fn new(name: String) -> Arc<Self> {
        Arc::new(Self { name, records: Arc::new(Memory::default()), leaders: AtomicU32::new(0) })
    }

    /// A `sole` writer deposes the one before, as a manager that wins an election does.
    pub fn connect(
        self: &Arc<Self>,
        world: &Arc<World>,
        machine: &str,
        sole: bool,
    ) -> Arc<dyn Store> {
        let term = self.leaders.fetch_add(sole.into(), Relaxed) + u32::from(sole);
        let connection =
            Connection { world: world.clone(), machine: machine.into(), server: self.clone() };
        let (commits, waiting) = mpsc::unbounded_channel();
        // Commits that are on their way outlive the process.
        tokio::spawn(connection.clone().apply(waiting, term));
        Arc::new(View { connection, commits })
    }
}

impl Connection {
    async fn cross(&self) -> Result<()> {
        sleep(self.world.latency()).await;
        let (cut, stormy) = {
            let links = self.world.links();
            (links.is_cut(&self.machine, &self.server.name), links.stormy)
        };
        match cut || (stormy && self.world.chance(0.004)) {
            true => Err(StoreError::Backend("connection lost".into())),
            false => Ok(()),
        }
    }

    async fn round_trip<T>(
        self,
        at_server: impl FnOnce(&dyn Store) -> BoxFuture<'static, Result<T>>,
    ) -> Result<T> {
        self.cross().await?;
        let answer = at_server(self.server.records.as_ref()).await;
        self.cross().await.and(answer)
    }

    async fn apply(self, mut waiting: mpsc::UnboundedReceiver<Commit>, term: u32) {
        let mut broken = false;
        while let Some((commits, done)) = waiting.recv().await {
            while self.world.links().slow_store == Some(&self.server.name) {
                sleep(self.world.millis(50..100)).await;
            }
            let server = self.server.clone();
            let outcome = self.clone().round_trip(move |records| {
                match !broken && server.leaders.load(Relaxed) == term {
                    true => records.submit(commits, Lane::Ordinary),
                    false => async { Err(StoreError::Deposed) }.boxed(),
                }
            });
            let outcome = outcome.await;
            // A leader's write fails only when it has lost its post, and then all later ones do.
            broken |= term > 0 && outcome.is_err();
            let _ = done.send(outcome);
        }
    }
}

impl Store for View {
    fn get(&self, key: String) -> BoxFuture<'static, Result<Option<Versioned<Vec<u8>>>>> {
        self.connection.clone().round_trip(|records| records.get(key)).boxed()
    }

    fn list(&self, folder: &str) -> BoxFuture<'static, Result<Vec<Entry>>> {
        let folder = folder.to_owned();
        self.connection.clone().round_trip(move |records| records.list(&folder)).boxed()
    }

    fn submit(&self, commits: Vec<Vec<Write>>, _: Lane) -> BoxFuture<'static, Result<()>> {
        let (done, outcome) = oneshot::channel();
        let _ = self.commits.send((commits, done));
        outcome.map(|outcome| outcome.unwrap_or(Err(StoreError::Deposed))).boxed()
    }

    fn watch(&self, folder: &str) -> BoxStream<'static, Change> {
        self.connection.server.records.watch(folder).boxed()
    }

    /// The worst that an election can do: every router believes that it has won.
    fn lead(self: Arc<Self>, post: &str) -> BoxFuture<'static, Result<Leadership>> {
        Arc::new(Memory::default()).lead(post)
    }

    fn size(&self) -> BoxFuture<'static, Result<Size>> {
        self.connection.server.records.size()
    }
}
