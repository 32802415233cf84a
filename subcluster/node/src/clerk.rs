//! Does small jobs on the disk in the order given, so that the lifecycle's task never waits on it.

use creel_daemon::{Metrics, backlog};
use tokio::sync::oneshot;

use crate::folders::Folders;
use crate::lifecycle::MAX_CONTAINERS;

type Chore = Box<dyn FnOnce(&Folders) + Send>;

#[derive(Clone)]
pub(crate) struct Clerk(backlog::Sender<Chore>);

impl Clerk {
    pub fn spawn(folders: Folders, metrics: &Metrics) -> Self {
        let (sender, mut chores) = backlog::channel::<Chore>("disk", MAX_CONTAINERS, metrics);
        tokio::spawn(async move {
            while let Some(chore) = chores.recv().await {
                let folders = folders.clone();
                tokio::task::spawn_blocking(move || chore(&folders)).await.ok();
            }
        });
        Self(sender)
    }

    /// Queues a chore. Its result comes through the receiver, which may be dropped.
    pub async fn assign<T: Send + 'static>(
        &self,
        chore: impl FnOnce(&Folders) -> T + Send + 'static,
    ) -> oneshot::Receiver<T> {
        let (done, result) = oneshot::channel();
        self.0.send(Box::new(move |folders| drop(done.send(chore(folders))))).await.ok();
        result
    }

    /// Waits for every chore assigned so far.
    pub async fn settle(&self) {
        self.assign(|_| ()).await.await.ok();
    }
}
