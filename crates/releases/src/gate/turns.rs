//! The line of questions in front of a plugin's instances.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use creel_daemon::lock;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout};

pub(super) const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// A line is overloaded when it is both this long and this slow. A burst or a pause is only one.
const LONG_LINE: usize = 256;
const SLOW_LINE: Duration = Duration::from_secs(1);

pub(super) struct Turns {
    /// Each question in line, or at an instance, holds a clone.
    instances: Arc<Semaphore>,
    last_wait: Mutex<Duration>,
}

impl Turns {
    pub fn new(instances: usize) -> Self {
        Self { instances: Arc::new(Semaphore::new(instances)), last_wait: Mutex::default() }
    }

    /// `None` if it has not come within [`LONGEST_WAIT`].
    pub async fn take(&self) -> Option<OwnedSemaphorePermit> {
        let joined = Instant::now();
        let turn = timeout(LONGEST_WAIT, self.instances.clone().acquire_owned()).await;
        *lock(&self.last_wait) = joined.elapsed();
        turn.ok()?.ok()
    }

    pub fn is_overloaded(&self) -> bool {
        Arc::strong_count(&self.instances) > LONG_LINE && *lock(&self.last_wait) >= SLOW_LINE
    }
}

#[cfg(test)]
mod tests {
    use tokio::task::JoinSet;
    use tokio::time::sleep;

    use super::*;

    /// After each of `questions` that come at once and take `each`, whether it was overloaded.
    async fn serve(turns: &Arc<Turns>, questions: usize, each: Duration) -> Vec<bool> {
        let ask = |turns: Arc<Turns>| async move {
            let _turn = turns.take().await.unwrap();
            sleep(each).await;
            turns.is_overloaded()
        };
        JoinSet::from_iter((0..questions).map(|_| ask(turns.clone()))).join_all().await
    }

    #[tokio::test(start_paused = true)]
    async fn only_a_line_that_is_long_and_slow_is_overloaded() {
        let (turns, millis) = (Arc::new(Turns::new(1)), Duration::from_millis);
        let flood = serve(&turns, 500, millis(10)).await;
        let overloaded = Vec::from_iter((0..500).filter(|served| flood[*served]));
        assert_eq!(overloaded, Vec::from_iter(100..=500 - LONG_LINE));

        assert!(!serve(&turns, 900, millis(1)).await.contains(&true));
        assert!(!serve(&turns, 9, millis(1000)).await.contains(&true));
    }

    #[tokio::test(start_paused = true)]
    async fn a_question_gives_up_on_an_instance_that_is_never_free() {
        let (turns, began) = (Turns::new(1), Instant::now());
        let _held = turns.take().await;
        assert!(turns.take().await.is_none());
        assert_eq!(began.elapsed(), LONGEST_WAIT);
    }
}
