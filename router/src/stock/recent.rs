//! An answer that is dear to a ResourceManager, and so is shared among those who want it.

use std::sync::Arc;
use std::time::Duration;

use creel_model::YarnError;
use tokio::sync::Mutex;
use tokio::time::Instant;

const FAILURE_LIFETIME: Duration = Duration::from_millis(250);

type Answer<T> = Result<Arc<T>, YarnError>;

/// A failure is shared too, or each caller in turn would wait out a timeout.
pub(super) struct Recent<T>(Mutex<Option<(Instant, Answer<T>)>>);

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T> Recent<T> {
    /// Awaits `fetch` unless an answer came within `lifetime`.
    pub async fn get(
        &self,
        lifetime: Duration,
        fetch: impl Future<Output = Result<T, YarnError>>,
    ) -> Answer<T> {
        let mut last = self.0.lock().await;
        match &*last {
            Some((came, Ok(answer))) if came.elapsed() < lifetime => Ok(answer.clone()),
            Some((came, Err(error))) if came.elapsed() < FAILURE_LIFETIME => Err(error.clone()),
            _ => {
                let answer = fetch.await.map(Arc::new);
                last.insert((Instant::now(), answer)).1.clone()
            }
        }
    }
}
