use creel_daemon::{Line, Metrics};
use creel_model::{ExitStatus, Resource};
use prometheus::{Gauge, GaugeVec, Histogram, IntCounter, IntCounterVec};

use crate::lifecycle::{Node, Phase};
use crate::supervisor::since_boot;

#[derive(Clone)]
pub(crate) struct NodeMetrics {
    containers: GaugeVec,
    allocated: GaugeVec,
    ended: IntCounterVec,
    limit_kills: IntCounterVec,
    used_bytes: Gauge,
    used_cores: Gauge,
    lease_seconds: Gauge,
    pub preparation_seconds: Histogram,
    pub supervisor_losses: IntCounter,
    pub manager_contact: Gauge,
    pub cache: CacheMetrics,
}

#[derive(Clone)]
pub(crate) struct CacheMetrics {
    pub bytes: Gauge,
    pub fetches: IntCounter,
    pub hits: IntCounter,
    pub line: Line,
}

const LIMITS: [(ExitStatus, &str); 2] =
    [(ExitStatus::OVER_MEMORY, "memory"), (ExitStatus::OVER_DISK, "disk")];
const NO_LABELS: &[&str] = &[];

impl NodeMetrics {
    pub fn new(metrics: &Metrics) -> Self {
        let gauge = |name, help| metrics.gauge(name, help, &[]).with_label_values(NO_LABELS);
        let counter = |name, help| metrics.counter(name, help, &[]).with_label_values(NO_LABELS);
        let help = "Containers killed for going over a limit.";
        let limit_kills = metrics.counter("creel_node_limit_kills_total", help, &["limit"]);
        LIMITS.iter().for_each(|(_, limit)| limit_kills.with_label_values(&[limit]).reset());
        Self {
            limit_kills,
            used_bytes: gauge("creel_node_measured_memory_bytes", "What containers really use."),
            used_cores: gauge("creel_node_measured_cpu_cores", "What containers really use."),
            containers: metrics.gauge("creel_node_containers", "Containers held.", &["phase"]),
            allocated: metrics.gauge(
                "creel_node_allocated",
                "Resources granted to the containers that have not ended.",
                &["resource"],
            ),
            ended: metrics.counter(
                "creel_node_containers_ended_total",
                "Containers that have ended.",
                &["outcome"],
            ),
            preparation_seconds: metrics
                .histogram(
                    "creel_node_preparation_seconds",
                    "From a start request until the container's files are in place.",
                    &[],
                )
                .with_label_values(NO_LABELS),
            lease_seconds: gauge(
                "creel_node_lease_remaining_seconds",
                "How much longer fenced containers may run. At 0 they are frozen.",
            ),
            supervisor_losses: counter(
                "creel_node_supervisor_losses_total",
                "Times that the connection to the supervisor was lost.",
            ),
            manager_contact: gauge(
                "creel_node_manager_contact",
                "1 if the last call to the manager was answered, else 0.",
            ),
            cache: CacheMetrics {
                bytes: gauge("creel_node_cache_bytes", "The size of the localised files."),
                fetches: counter("creel_node_cache_fetches_total", "Resources fetched."),
                hits: counter("creel_node_cache_hits_total", "Resources found in the cache."),
                line: metrics.line("fetches"),
            },
        }
    }

    pub fn observe(&self, node: &Node) {
        self.lease_seconds.set((node.lease() - since_boot()).as_secs_f64());
        let used = node.utilisation();
        self.used_bytes.set((used.memory_mb << 20) as f64);
        self.used_cores.set(used.millicores as f64 / 1000.0);
        for name in Phase::NAMES {
            let count = node.containers().filter(|(_, phase)| phase.name() == name).count();
            self.containers.with_label_values(&[name]).set(count as f64);
        }
        let mut allocated = Resource::default();
        let live = node.containers().filter(|(_, phase)| !matches!(phase, Phase::Ended(_)));
        live.for_each(|(record, _)| allocated += &record.size);
        for name in [Resource::MEMORY, Resource::VCORES] {
            self.allocated.with_label_values(&[name]).set(allocated.get(name) as f64);
        }
    }

    pub fn count_end(&self, exit: ExitStatus) {
        let outcome = match exit {
            ExitStatus::SUCCESS => "succeeded",
            ExitStatus::ABORTED | ExitStatus::DISKS_FAILED => "aborted",
            ExitStatus::UNKNOWN
            | ExitStatus::FILES_UNREACHABLE
            | ExitStatus::OVER_MEMORY
            | ExitStatus::OVER_DISK
            | ExitStatus(1..) => "failed",
            _ => "stopped",
        };
        self.ended.with_label_values(&[outcome]).inc();
        if let Some((_, limit)) = LIMITS.iter().find(|(status, _)| *status == exit) {
            self.limit_kills.with_label_values(&[limit]).inc();
        }
    }
}
