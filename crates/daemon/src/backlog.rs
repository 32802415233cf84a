//! A bounded queue whose depth and age are the event backlog metric.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use creel_model::{ErrorKind, Time, YarnError};
use tokio::sync::mpsc::{self, error::TrySendError};

use crate::{Metrics, now};

pub fn channel<T: Send + 'static>(
    name: &'static str,
    limit: usize,
    metrics: &Metrics,
) -> (Sender<T>, Receiver<T>) {
    let (sender, receiver) = mpsc::channel(limit);
    let oldest = Arc::new(AtomicU64::default());
    let gauges = metrics.backlog(name);
    let (watched, watched_oldest) = (sender.downgrade(), oldest.clone());
    metrics.before_scrape(move || {
        let depth = watched.upgrade().map_or(0, |sender| limit - sender.capacity());
        gauges.set(depth, now() - Time(watched_oldest.load(Relaxed)));
    });
    (Sender { name, sender, oldest: oldest.clone() }, Receiver { receiver, oldest })
}

pub struct Sender<T> {
    name: &'static str,
    sender: mpsc::Sender<(Time, T)>,
    /// No waiting event was sent before this time.
    oldest: Arc<AtomicU64>,
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        Self { name: self.name, sender: self.sender.clone(), oldest: self.oldest.clone() }
    }
}

impl<T> Sender<T> {
    pub fn depth(&self) -> usize {
        self.sender.max_capacity() - self.sender.capacity()
    }

    /// Refuses at once if the queue is full: for work that a caller can retry.
    pub fn try_send(&self, event: T) -> Result<(), YarnError> {
        self.sender.try_send(self.stamp(event)).map_err(|error| match error {
            TrySendError::Full(_) => ErrorKind::Unavailable.because(format!(
                "overloaded: {} events wait in the `{}` queue; try again shortly",
                self.sender.max_capacity(),
                self.name
            )),
            TrySendError::Closed(_) => stopping(),
        })
    }

    /// Waits for room: for events that must not be lost.
    pub async fn send(&self, event: T) -> Result<(), YarnError> {
        self.sender.send(self.stamp(event)).await.map_err(|_| stopping())
    }

    fn stamp(&self, event: T) -> (Time, T) {
        let now = now();
        if self.depth() == 0 {
            self.oldest.store(now.0, Relaxed);
        }
        (now, event)
    }
}

/// The error for a call that arrives while its daemon shuts down.
pub fn stopping() -> YarnError {
    ErrorKind::Unavailable.because("the daemon is stopping")
}

pub struct Receiver<T> {
    receiver: mpsc::Receiver<(Time, T)>,
    oldest: Arc<AtomicU64>,
}

impl<T> Receiver<T> {
    /// Cancel-safe. `None` once every sender is gone.
    pub async fn recv(&mut self) -> Option<T> {
        let stamped = self.receiver.recv().await?;
        Some(self.unstamp(stamped))
    }

    pub fn try_recv(&mut self) -> Option<T> {
        let stamped = self.receiver.try_recv().ok()?;
        Some(self.unstamp(stamped))
    }

    fn unstamp(&self, (sent, event): (Time, T)) -> T {
        self.oldest.store(sent.0, Relaxed);
        event
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_queue_refuses_and_shows_its_depth() {
        let metrics = Metrics::default();
        let (sender, mut receiver) = channel("door", 2, &metrics);
        assert_eq!((sender.try_send(1), sender.try_send(2)), (Ok(()), Ok(())));
        assert_eq!(sender.try_send(3).unwrap_err().kind, ErrorKind::Unavailable);
        assert!(metrics.scrape().contains("creel_event_backlog{queue=\"door\"} 2\n"));

        assert_eq!((receiver.try_recv(), receiver.try_recv()), (Some(1), Some(2)));
        assert!(metrics.scrape().contains("creel_event_backlog_age_seconds{queue=\"door\"} 0\n"));
    }
}
