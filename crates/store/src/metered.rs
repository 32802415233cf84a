//! A store that shows its latency, errors, backlog and size as metrics.

use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use creel_daemon::{Line, Metrics, lock};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use prometheus::{Histogram, IntCounter};

use crate::{Change, Entry, Lane, Leadership, Result, Size, Store, StoreError, Versioned, Write};

const MEASURING_INTERVAL: Duration = Duration::from_secs(60);

/// What passes through a [`Leadership`] of the result is not counted, unless that is metered too.
pub fn metered(store: Arc<dyn Store>, metrics: &Metrics) -> Arc<dyn Store> {
    let durations = metrics.latency(
        "creel_store_duration_seconds",
        "How long the store took to answer, queueing included.",
        &["operation"],
    );
    let errors = metrics.counter(
        "creel_store_errors_total",
        "Calls to the store that failed, other than by losing a race.",
        &["operation"],
    );
    let [reads, lists, commits] = ["read", "list", "commit"].map(|operation| Meter {
        durations: durations.with_label_values(&[operation]),
        errors: errors.with_label_values(&[operation]),
    });
    show_size(&store, metrics);
    Arc::new(Metered { store, reads, lists, commits, unfinished: metrics.line("store") })
}

fn show_size(store: &Arc<dyn Store>, metrics: &Metrics) {
    let latest = Arc::<Mutex<Option<Size>>>::default();
    tokio::spawn(keep_measuring(Arc::downgrade(store), latest.clone()));
    metrics.at_scrape(move |page| {
        if let Some(Size { records, bytes }) = *lock(&latest) {
            page.gauge("creel_store_records", "Records in the store.", records as f64);
            page.gauge("creel_store_bytes", "The size of the store.", bytes as f64);
        }
    });
}

/// Ends once nobody else has the store.
async fn keep_measuring(store: Weak<dyn Store>, latest: Arc<Mutex<Option<Size>>>) {
    while let Some(measuring) = store.upgrade().map(|store| store.size()) {
        match measuring.await {
            Ok(size) => *lock(&latest) = Some(size),
            Err(error) => tracing::debug!(%error, "cannot measure the store"),
        }
        tokio::time::sleep(MEASURING_INTERVAL).await;
    }
}

struct Metered {
    store: Arc<dyn Store>,
    reads: Meter,
    lists: Meter,
    commits: Meter,
    unfinished: Line,
}

#[derive(Clone)]
struct Meter {
    durations: Histogram,
    errors: IntCounter,
}

impl Meter {
    fn time<T: 'static>(
        &self,
        call: impl Future<Output = Result<T>> + Send + 'static,
    ) -> BoxFuture<'static, Result<T>> {
        let (meter, started) = (self.clone(), Instant::now());
        let observe = move |outcome: &Result<T>| {
            meter.durations.observe(started.elapsed().as_secs_f64());
            meter.errors.inc_by((!matches!(outcome, Ok(_) | Err(StoreError::Conflict))).into());
        };
        call.inspect(observe).boxed()
    }
}

impl Store for Metered {
    fn get(&self, key: String) -> BoxFuture<'static, Result<Option<Versioned<Vec<u8>>>>> {
        self.reads.time(self.store.get(key))
    }

    fn list(&self, folder: &str) -> BoxFuture<'static, Result<Vec<Entry>>> {
        self.lists.time(self.store.list(folder))
    }

    fn submit(&self, commits: Vec<Vec<Write>>, lane: Lane) -> BoxFuture<'static, Result<()>> {
        self.commits.time(self.unfinished.during(self.store.submit(commits, lane)))
    }

    fn watch(&self, folder: &str) -> BoxStream<'static, Change> {
        self.store.watch(folder)
    }

    fn lead(self: Arc<Self>, post: &str) -> BoxFuture<'static, Result<Leadership>> {
        self.store.clone().lead(post)
    }

    fn size(&self) -> BoxFuture<'static, Result<Size>> {
        self.store.size()
    }
}
