//! Runs work that can hang, such as a read from a dead NFS mount, on a thread of its own,
//! so that the plugin's caller can give up on it.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;

use crate::limits::WAITING_TIME;
use crate::sandbox::State;

/// Threads of one plugin, counting those that were given up on and have not yet ended.
const MAX_WAITERS: usize = 64;

pub(super) struct Waiters(Arc<Semaphore>);

impl Default for Waiters {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MAX_WAITERS)))
    }
}

fn too_slow() -> String {
    format!("no answer came within the {} s that a call may wait", WAITING_TIME.as_secs())
}

impl State {
    /// Gives `work` what is left of this call's waiting time.
    pub(super) fn wait_for<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> Result<T, String> + Send + 'static,
    ) -> Result<T, String> {
        if self.waiting_left.is_zero() {
            return Err(too_slow());
        }
        let began = Instant::now();
        let permit = self.granted.waiters.0.clone().try_acquire_owned().map_err(|_| {
            format!("{MAX_WAITERS} earlier requests of this plugin are still unanswered")
        })?;
        let (answer, answered) = mpsc::channel();
        thread::Builder::new()
            .name("plugin-wait".into())
            .spawn(move || {
                let result = work();
                drop(permit);
                answer.send(result).ok();
            })
            .map_err(|error| format!("cannot start a thread: {error}"))?;
        let result = answered.recv_timeout(self.waiting_left);
        self.waiting_left = self.waiting_left.saturating_sub(began.elapsed());
        result.unwrap_or_else(|_| Err(too_slow()))
    }
}

/// Runs a network exchange from within [`State::wait_for`], and hangs up after `patience`.
pub(super) fn block_on<T>(
    patience: Duration,
    exchange: impl Future<Output = Result<T, String>>,
) -> Result<T, String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|error| format!("cannot start a runtime: {error}"))?.block_on(async {
        tokio::time::timeout(patience, exchange).await.unwrap_or_else(|_| Err(too_slow()))
    })
}
