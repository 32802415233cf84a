//! One file system, such as a nameservice, a bucket or a mount: its time limit, its turns and its
//! connections. Volumes share none of these, so one that stalls holds up no other.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use creel_daemon::lock;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout};

use crate::backend::Backend;
use crate::{Actor, Rights};

const DOWNLOADS_AT_ONCE: usize = 8;
/// A call to a hung mount keeps its thread after it has timed out.
const THREADS_AT_ONCE: usize = 16;
/// The longest wait on a volume whose last call went unanswered.
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
/// After this, Hadoop's settings are read again.
const CONNECTION_LIFE: Duration = Duration::from_mins(1);

/// Whether a file system failed to answer, as against answering no.
pub fn is_outage(error: &io::Error) -> bool {
    error.kind() == ErrorKind::HostUnreachable
}

pub fn outage(why: impl ToString) -> io::Error {
    io::Error::new(ErrorKind::HostUnreachable, why.to_string())
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}

pub(crate) struct Volume {
    name: String,
    timeout: Duration,
    downloads: Arc<Semaphore>,
    pub threads: Arc<Semaphore>,
    state: Mutex<State>,
    went_down: Notify,
}

#[derive(Default)]
struct State {
    is_down: bool,
    outages: usize,
    last_answer: Option<Instant>,
    /// By user and rights, with when each was made.
    connections: HashMap<(String, Rights), (Instant, Arc<dyn Backend>)>,
}

impl Volume {
    pub fn new(name: String, timeout: Duration) -> Self {
        Self {
            name,
            timeout,
            downloads: Arc::new(Semaphore::new(DOWNLOADS_AT_ONCE)),
            threads: Arc::new(Semaphore::new(THREADS_AT_ONCE)),
            state: Mutex::default(),
            went_down: Notify::new(),
        }
    }

    /// `connect` is told how many outages there have been.
    pub fn connection(
        &self,
        actor: &Actor,
        connect: impl FnOnce(usize) -> io::Result<Arc<dyn Backend>>,
    ) -> io::Result<Arc<dyn Backend>> {
        let key = (actor.user.clone(), actor.rights.clone());
        let mut state = lock(&self.state);
        state.connections.retain(|_, (made, _)| made.elapsed() < CONNECTION_LIFE);
        if let Some((_, backend)) = state.connections.get(&key) {
            return Ok(backend.clone());
        }
        let outages = state.outages;
        drop(state);
        let backend = connect(outages)?;
        lock(&self.state).connections.insert(key, (Instant::now(), backend.clone()));
        Ok(backend)
    }

    /// Those in line all give up when the volume goes down, in place of each timing out in turn.
    pub async fn turn_to_download(&self) -> io::Result<OwnedSemaphorePermit> {
        tokio::select! {
            biased;
            turn = self.downloads.clone().acquire_owned() => turn.map_err(io::Error::other),
            () = self.went_down.notified() => Err(self.down("other calls to it have failed")),
        }
    }

    /// Makes one call, under the time limit.
    pub async fn call<T>(&self, call: impl Future<Output = io::Result<T>>) -> io::Result<T> {
        let is_probe = lock(&self.state).is_down;
        let limit = if is_probe { self.timeout.min(PROBE_TIMEOUT) } else { self.timeout };
        let start = Instant::now();
        let silent = |_| Err(outage(format!("it gave no answer within {limit:?}")));
        match timeout(limit, call).await.unwrap_or_else(silent) {
            Err(error) if is_outage(&error) => {
                self.note_outage(start);
                Err(self.down(error))
            }
            answer => {
                let mut state = lock(&self.state);
                (state.is_down, state.last_answer) = (false, Some(Instant::now()));
                answer
            }
        }
    }

    fn note_outage(&self, since: Instant) {
        let mut state = lock(&self.state);
        // Calls that failed together are one outage.
        state.outages += usize::from(!std::mem::take(&mut state.connections).is_empty());
        // One slow file does not condemn a volume that answers others.
        if state.last_answer.is_none_or(|answered| answered <= since) {
            state.is_down = true;
            self.went_down.notify_waiters();
        }
    }

    fn down(&self, why: impl std::fmt::Display) -> io::Error {
        outage(format!("{} is unreachable: {why}", self.name))
    }
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use futures_util::future::join_all;

    use super::*;

    const MINUTE: Duration = Duration::from_mins(1);

    async fn time_of_stalled_call(volume: &Volume) -> Duration {
        let start = Instant::now();
        assert!(is_outage(&volume.call(pending::<io::Result<()>>()).await.unwrap_err()));
        start.elapsed()
    }

    #[tokio::test(start_paused = true)]
    async fn a_volume_that_is_down_fails_quickly_until_it_answers() {
        let volume = Volume::new("v".into(), MINUTE);
        assert_eq!(time_of_stalled_call(&volume).await, MINUTE);
        assert_eq!(time_of_stalled_call(&volume).await, PROBE_TIMEOUT);
        volume.call(ready(Ok(()))).await.unwrap();
        assert_eq!(time_of_stalled_call(&volume).await, MINUTE);
    }

    #[tokio::test(start_paused = true)]
    async fn a_long_line_gives_up_with_the_first_timeout() {
        let (volume, start) = (Volume::new("v".into(), MINUTE), Instant::now());
        let download = async || {
            let _turn = volume.turn_to_download().await?;
            volume.call(pending::<io::Result<()>>()).await
        };
        let outcomes = join_all((0..1000).map(|_| download())).await;
        assert!(outcomes.iter().all(|outcome| outcome.as_ref().is_err_and(is_outage)));
        assert!(start.elapsed() <= MINUTE + PROBE_TIMEOUT);
    }
}
