use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use prometheus::core::Collector;
use prometheus::{
    Gauge, GaugeVec, HistogramOpts, HistogramVec, IntCounterVec, Opts, Registry, TextEncoder,
};

type Refresh = Box<dyn Fn() + Send>;

/// A daemon's metrics. Declaring a malformed or repeated name is a bug, and panics.
#[derive(Clone)]
pub struct Metrics {
    registry: Registry,
    refreshers: Arc<Mutex<Vec<Refresh>>>,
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
            refreshers: Arc::default(),
            registry,
        }
    }
}

impl Metrics {
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    pub fn gauge(&self, name: &str, help: &str, labels: &[&str]) -> GaugeVec {
        register(&self.registry, GaugeVec::new(Opts::new(name, help), labels))
    }

    pub fn counter(&self, name: &str, help: &str, labels: &[&str]) -> IntCounterVec {
        register(&self.registry, IntCounterVec::new(Opts::new(name, help), labels))
    }

    pub fn histogram(&self, name: &str, help: &str, labels: &[&str]) -> HistogramVec {
        register(&self.registry, HistogramVec::new(HistogramOpts::new(name, help), labels))
    }

    /// The gauges for one internal queue.
    pub fn backlog(&self, queue: &str) -> Backlog {
        let [depth, age] =
            [&self.backlog_depth, &self.backlog_age].map(|gauge| gauge.with_label_values(&[queue]));
        Backlog { depth, age }
    }

    /// Runs `refresh` before each scrape, to set gauges from a snapshot.
    pub fn before_scrape(&self, refresh: impl Fn() + Send + 'static) {
        self.refreshers.lock().unwrap_or_else(PoisonError::into_inner).push(Box::new(refresh));
    }

    /// Everything, in Prometheus's text format.
    pub fn scrape(&self) -> String {
        // Held to the end, so that one scrape never sees another's half-set gauges.
        let refreshers = self.refreshers.lock().unwrap_or_else(PoisonError::into_inner);
        refreshers.iter().for_each(|refresh| refresh());
        TextEncoder.encode_to_string(&self.registry.gather()).expect("gathered metrics encode")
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
