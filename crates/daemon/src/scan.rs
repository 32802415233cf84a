//! Long walks over memory on readers' behalf.

use tokio::sync::Semaphore;

/// However many people poll, they get one core. The others wait, each holding a connection's place.
static TURN: Semaphore = Semaphore::const_new(1);

/// Runs `walk` off the threads that serve calls.
pub async fn scan<T: Send + 'static>(walk: impl FnOnce() -> T + Send + 'static) -> T {
    let turn = TURN.acquire().await;
    let walking = tokio::task::spawn_blocking(move || (walk(), turn).0);
    match walking.await.map_err(|error| error.try_into_panic()) {
        Ok(found) => found,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and this task with it.
        Err(Err(_)) => std::future::pending().await,
    }
}
