//! The backlog of work that waits somewhere other than in a channel.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use creel_model::Time;
use futures_util::FutureExt;

use crate::{Metrics, lock, now};

/// It only counts. Whoever joins it sets the limit.
#[derive(Clone, Default)]
pub struct Line(Arc<Mutex<Waiting>>);

#[derive(Default)]
struct Waiting {
    next_ticket: u64,
    since: BTreeMap<u64, Time>,
}

/// Counts as waiting until it is dropped.
pub struct PlaceInLine {
    line: Line,
    ticket: u64,
}

impl Metrics {
    /// Shows as the event backlog of `queue`.
    pub fn line(&self, queue: &str) -> Line {
        let (line, gauges) = (Line::default(), self.backlog(queue));
        let watched = line.clone();
        self.before_scrape(move || {
            let since = &lock(&watched.0).since;
            let oldest = since.values().next().map(|joined| now() - *joined);
            gauges.set(since.len(), oldest.unwrap_or_default());
        });
        line
    }
}

impl Line {
    pub fn join(&self) -> PlaceInLine {
        let waiting = &mut *lock(&self.0);
        waiting.next_ticket += 1;
        waiting.since.insert(waiting.next_ticket, now());
        PlaceInLine { line: self.clone(), ticket: waiting.next_ticket }
    }

    /// Counts `work` from now until it ends, or is dropped.
    pub fn during<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        let place = self.join();
        // An `async` block would keep room for `work` twice.
        work.inspect(|_| drop(place))
    }
}

impl Drop for PlaceInLine {
    fn drop(&mut self) {
        lock(&self.line.0).since.remove(&self.ticket);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simulate_time;

    #[test]
    fn work_is_counted_until_it_ends_and_is_stored_once() {
        let (line, ballast) = (Line::default(), [0_u8; 1024]);
        let waiting = || lock(&line.0).since.len();
        let mut work = std::pin::pin!(line.during(async move { ballast.into_iter().count() }));
        assert!(size_of_val(&*work) < 2 * ballast.len());
        assert_eq!(waiting(), 1);
        assert_eq!(work.as_mut().now_or_never(), Some(ballast.len()));
        assert_eq!(waiting(), 0);
    }

    #[test]
    fn the_age_is_that_of_the_oldest_that_still_waits() {
        let metrics = Metrics::default();
        let line = metrics.line("door");
        let [first, second, _third] = [1_000, 2_000, 3_000].map(|at| {
            simulate_time(Time(at));
            line.join()
        });
        let shows = |depth, age| {
            let page = metrics.scrape();
            page.contains(&format!("backlog{{queue=\"door\"}} {depth}\n"))
                && page.contains(&format!("backlog_age_seconds{{queue=\"door\"}} {age}\n"))
        };
        simulate_time(Time(10_000));
        drop(second);
        assert!(shows(2, 9));
        drop(first);
        assert!(shows(1, 7));
    }
}
