//! Polling and retrying: quick at first, and slower the longer that nothing happens.

use std::time::Duration;

use creel_model::{ErrorKind, YarnError};
use tokio::time::{Instant, sleep};

const SHORTEST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// A pause that adds an eighth to the time waited so far.
pub(crate) async fn pause(waiting_since: Instant) {
    sleep((waiting_since.elapsed() / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
}

/// Repeats a call for as long as the answer is "not now" and `patience` lasts.
pub(crate) async fn persist<T, F>(patience: Duration, call: impl Fn() -> F) -> Result<T, YarnError>
where
    F: Future<Output = Result<T, YarnError>>,
{
    let started = Instant::now();
    loop {
        match call().await {
            Err(error) if error.kind == ErrorKind::Unavailable && started.elapsed() < patience => {
                pause(started).await;
            }
            result => return result,
        }
    }
}
