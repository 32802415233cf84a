use std::collections::BTreeSet;

use prometheus::{GaugeVec, IntCounterVec, Opts, Registry};

use super::not_granted;
use crate::bindings::metrics::Host;
use crate::sandbox::State;

const MAX_NAMES: usize = 32;
const MAX_NAME_BYTES: usize = 64;

/// The two families that hold what all plugins count.
#[derive(Clone)]
pub(crate) struct PluginMetrics {
    counters: IntCounterVec,
    gauges: GaugeVec,
}

/// One plugin's part of them.
pub(super) struct Metrics {
    families: PluginMetrics,
    plugin: String,
    names: BTreeSet<String>,
}

impl PluginMetrics {
    pub(crate) fn new() -> prometheus::Result<Self> {
        let counters = Opts::new("creel_plugin_counted_total", "What plugins have counted");
        let gauges = Opts::new("creel_plugin_value", "Values that plugins have set");
        let labels = ["plugin", "name"];
        Ok(Self {
            counters: IntCounterVec::new(counters, &labels)?,
            gauges: GaugeVec::new(gauges, &labels)?,
        })
    }

    pub(crate) fn register(&self, registry: &Registry) -> prometheus::Result<()> {
        registry.register(Box::new(self.counters.clone()))?;
        registry.register(Box::new(self.gauges.clone()))
    }

    pub(super) fn grant(&self, plugin: &str, names: &BTreeSet<String>) -> Result<Metrics, String> {
        if names.len() > MAX_NAMES || names.iter().any(|name| name.len() > MAX_NAME_BYTES) {
            return Err(format!("at most {MAX_NAMES} names, of {MAX_NAME_BYTES} bytes each"));
        }
        Ok(Metrics { families: self.clone(), plugin: plugin.into(), names: names.clone() })
    }
}

impl Metrics {
    fn labels(&self, name: &str) -> Result<[&str; 2], String> {
        let name = self.names.get(name).ok_or_else(|| not_granted("metrics", name))?;
        Ok([&self.plugin, name])
    }
}

impl Host for State {
    fn count(&mut self, name: String, amount: u64) -> Result<(), String> {
        let metrics = &self.granted.metrics;
        metrics.families.counters.with_label_values(&metrics.labels(&name)?).inc_by(amount);
        Ok(())
    }

    fn set(&mut self, name: String, value: f64) -> Result<(), String> {
        let metrics = &self.granted.metrics;
        metrics.families.gauges.with_label_values(&metrics.labels(&name)?).set(value);
        Ok(())
    }
}
