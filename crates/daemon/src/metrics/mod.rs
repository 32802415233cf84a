//! What a daemon serves at `/metrics`. Events are counted as they happen, in a registry; states
//! are read from snapshots at each scrape, onto a [`Page`].

mod line;
mod page;
mod process;
mod roll;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use prometheus::core::Collector;
use prometheus::proto::MetricType;
use prometheus::{Gauge, GaugeVec, HistogramOpts, HistogramVec, IntCounterVec, Opts, Registry};

pub use self::line::{Line, PlaceInLine};
pub use self::page::Page;
pub use self::roll::{Count, Roll};
use crate::lock;

/// From a call that memory answers to one that is about to time out, in seconds.
const LATENCIES: [f64; 9] = [0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0];

type Reader = Box<dyn Fn(&mut Page) + Send>;

/// A daemon's metrics. Declaring a malformed or repeated name is a bug, and panics.
#[derive(Clone)]
pub struct Metrics {
    registry: Registry,
    /// The registered families, without their samples.
    declared: Arc<Mutex<Page>>,
    readers: Arc<Mutex<Vec<Reader>>>,
    backlog_depth: GaugeVec,
    backlog_age: GaugeVec,
}

impl Default for Metrics {
    fn default() -> Self {
        let registry = Registry::new();
        let backlog =
            |name, help| register(&registry, GaugeVec::new(Opts::new(name, help), &["queue"]));
        Self {
            backlog_depth: backlog("creel_event_backlog", "Events waiting in an internal queue."),
            backlog_age: backlog(
                "creel_event_backlog_age_seconds",
                "How long the oldest event in an internal queue has waited.",
            ),
            declared: Arc::default(),
            readers: Arc::new(Mutex::new(vec![Box::new(process::describe)])),
            registry,
        }
    }
}

impl Metrics {
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    pub fn gauge(&self, name: &str, help: &str, labels: &[&str]) -> GaugeVec {
        lock(&self.declared).declare(name, help, MetricType::GAUGE);
        register(&self.registry, GaugeVec::new(Opts::new(name, help), labels))
    }

    pub fn counter(&self, name: &str, help: &str, labels: &[&str]) -> IntCounterVec {
        lock(&self.declared).declare(name, help, MetricType::COUNTER);
        register(&self.registry, IntCounterVec::new(Opts::new(name, help), labels))
    }

    pub fn histogram(&self, name: &str, help: &str, labels: &[&str]) -> HistogramVec {
        self.histogram_with(name, help, labels, prometheus::DEFAULT_BUCKETS)
    }

    /// A histogram of the seconds that calls take.
    pub fn latency(&self, name: &str, help: &str, labels: &[&str]) -> HistogramVec {
        self.histogram_with(name, help, labels, &LATENCIES)
    }

    pub fn histogram_with(
        &self,
        name: &str,
        help: &str,
        labels: &[&str],
        buckets: &[f64],
    ) -> HistogramVec {
        lock(&self.declared).declare(name, help, MetricType::HISTOGRAM);
        let options = HistogramOpts::new(name, help).buckets(buckets.into());
        register(&self.registry, HistogramVec::new(options, labels))
    }

    /// For a server to call with each method that it has answered, how long that took, and whether
    /// it failed.
    pub fn rpc_observer(&self) -> impl Fn(&str, Duration, bool) + Clone + Send + Sync + use<> {
        let durations = self.latency(
            "creel_rpc_duration_seconds",
            "How long this daemon took to answer a call.",
            &["method"],
        );
        let errors =
            self.counter("creel_rpc_errors_total", "Calls answered with an error.", &["method"]);
        move |method, took, failed| {
            durations.with_label_values(&[method]).observe(took.as_secs_f64());
            errors.with_label_values(&[method]).inc_by(failed.into());
        }
    }

    /// The gauges for one internal queue.
    pub fn backlog(&self, queue: &str) -> Backlog {
        let [depth, age] =
            [&self.backlog_depth, &self.backlog_age].map(|gauge| gauge.with_label_values(&[queue]));
        Backlog { depth, age }
    }

    /// Runs `refresh` before each scrape, to set gauges from a snapshot.
    pub fn before_scrape(&self, refresh: impl Fn() + Send + 'static) {
        self.at_scrape(move |_| refresh());
    }

    /// Runs `read` at each scrape. What it leaves off the page is gone, such as a deleted queue.
    pub fn at_scrape(&self, read: impl Fn(&mut Page) + Send + 'static) {
        lock(&self.readers).push(Box::new(read));
    }

    /// Everything, in Prometheus's text format.
    pub fn scrape(&self) -> String {
        // Held to the end, so that one scrape never sees another's half-set gauges.
        let readers = lock(&self.readers);
        let mut page = lock(&self.declared).clone();
        readers.iter().for_each(|read| read(&mut page));
        page.include(self.registry.gather());
        page.into_text()
    }
}

pub struct Backlog {
    depth: Gauge,
    age: Gauge,
}

impl Backlog {
    pub fn set(&self, depth: usize, oldest: Duration) {
        self.depth.set(depth as f64);
        self.age.set(if depth == 0 { 0.0 } else { oldest.as_secs_f64() });
    }
}

fn register<M: Collector + Clone + 'static>(
    registry: &Registry,
    metric: prometheus::Result<M>,
) -> M {
    let metric = metric.expect("a metric's name and labels are well formed");
    registry.register(Box::new(metric.clone())).expect("a metric is declared once");
    metric
}
