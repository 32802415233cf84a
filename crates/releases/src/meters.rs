//! What Prometheus is told about plugins.

use std::collections::BTreeMap;

use creel_daemon::{Line, Metrics, Page};
use creel_plugin_host::Kind;
use creel_policy::FaultKind;
use prometheus::{HistogramVec, IntCounterVec};

use crate::{Stage, Standing};

/// Enough of a digest to tell two builds apart.
const DIGEST_SHOWN: usize = 12;

/// By kind alone, since releases come and go for ever.
pub(crate) struct Meters {
    pub calls: IntCounterVec,
    pub durations: HistogramVec,
    pub faults: IntCounterVec,
    pub denials: IntCounterVec,
    pub compared: IntCounterVec,
    pub group_lookups: IntCounterVec,
    /// Questions that wait for their turn with a live plugin.
    pub questions: Line,
    pub shadow_questions: Line,
}

impl Meters {
    pub fn new(metrics: &Metrics) -> Self {
        let meters = Self {
            calls: metrics.counter("creel_plugin_calls_total", "Calls to plugins.", &["kind"]),
            durations: metrics.latency(
                "creel_plugin_call_duration_seconds",
                "How long plugins took over a submission.",
                &["kind"],
            ),
            faults: metrics.counter(
                "creel_plugin_faults_total",
                "Calls to plugins that gave no answer.",
                &["kind", "fault"],
            ),
            denials: metrics.counter(
                "creel_plugin_denials_total",
                "Submissions that plugins turned away.",
                &["kind"],
            ),
            compared: metrics.counter(
                "creel_plugin_shadow_answers_total",
                "Answers of shadow releases, by how they compared with the live plugin's.",
                &["kind", "outcome"],
            ),
            group_lookups: metrics.counter(
                "creel_group_cache_lookups_total",
                "Look-ups of a user's groups, by whether the cache had them.",
                &["outcome"],
            ),
            questions: metrics.line("plugins"),
            shadow_questions: metrics.line("shadows"),
        };
        meters.start_at_zero();
        meters
    }

    /// Prometheus sees no increase in a series that it first meets at 1.
    fn start_at_zero(&self) {
        for kind in Kind::ALL.iter().map(|kind| kind.as_str()) {
            self.calls.with_label_values(&[kind]);
            self.denials.with_label_values(&[kind]);
            for outcome in ["same", "different"] {
                self.compared.with_label_values(&[kind, outcome]);
            }
            for fault in FaultKind::ALL {
                self.faults.with_label_values(&[kind, fault.as_str()]);
            }
        }
        for outcome in ["hit", "miss"] {
            self.group_lookups.with_label_values(&[outcome]);
        }
    }
}

/// Puts the plugins that a daemon now runs on its page.
pub fn describe_plugins(page: &mut Page, standings: &[Standing]) {
    let labels = |plugin: &Standing| {
        let stage = match plugin.stage {
            _ if plugin.tally.benched => "benched",
            Stage::Live => "live",
            Stage::Shadow => "shadow",
            Stage::Canary(_) => "canary",
            Stage::Removed => "removed",
        };
        let unreleased = if plugin.is_default { "default" } else { "configured" };
        [
            plugin.kind.to_string(),
            plugin.name.clone(),
            plugin.release.map_or(unreleased.into(), |number| number.to_string()),
            plugin.digest.chars().take(DIGEST_SHOWN).collect(),
            plugin.scope.to_string(),
            stage.into(),
        ]
    };
    page.gauges(
        "creel_plugin_info",
        "1 for each plugin that this daemon runs.",
        ["kind", "name", "release", "digest", "scope", "stage"],
        standings.iter().map(|plugin| (labels(plugin), 1.0)).collect::<BTreeMap<_, _>>(),
    );
}
