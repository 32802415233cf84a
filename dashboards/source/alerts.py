"""Every alert, once. `rules.py` writes them for Prometheus and for Grafana."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Alert:
    name: str
    severity: Literal["critical", "warning", "info"]
    # PromQL that has a value in a healthy federation too, so that a test can tell that it works.
    measure: str
    condition: str
    lasting: str
    # `{label}` stands for that label's value, and `{value}` for the measure's.
    summary: str
    value_format: str = 'printf "%.0f"'


ROUTERS_UP = 'up{job="creel", role="router"}'
MANAGERS_UP = 'up{job="creel", role="manager"}'
DAEMON = "role, subcluster, instance"
# The others wait for a lost subcluster, a shadow or a download, and may well take long.
PROMPT_QUEUES = (
    "deliveries|cluster|clients|launches|announcements|store|plugins|node|disk|supervisor"
)


def in_state(state: str) -> str:
    return f'max by (subcluster) (creel_subcluster_state{{state="{state}"}})'


def submissions(series: str) -> str:
    return f'sum(increase(creel_rpc_{series}{{role="router", method="submitApplication"}}[10m]))'


def rise_of(counter: str, window: str) -> str:
    """For a count that is stored, and so carries on from one daemon to the next."""
    return (
        f"max by (subcluster) (max_over_time({counter}[{window}]))"
        f" - min by (subcluster) (min_over_time({counter}[{window}]))"
    )


def share_of_nodes(state: str) -> str:
    return (
        f'sum by (subcluster) (creel_nodes{{state="{state}"}})'
        ' / sum by (subcluster) (creel_nodes{state=~"RUNNING|UNHEALTHY|DECOMMISSIONING|LOST"})'
    )


DAEMONS = [
    Alert(
        "CreelRouterDown",
        "warning",
        ROUTERS_UP,
        "== 0",
        "2m",
        "Router {instance} does not answer.",
    ),
    Alert(
        "CreelNoRouter",
        "critical",
        f"(sum({ROUTERS_UP}) or vector(0))",
        "== 0",
        "1m",
        "No router answers, so no app can be submitted or launched.",
    ),
    Alert(
        "CreelNoReconciler",
        "critical",
        "sum(creel_router_reconciler)",
        "== 0",
        "2m",
        "No router is elected, so nothing would fail over.",
    ),
    Alert(
        "CreelManagerDown",
        "warning",
        MANAGERS_UP,
        "== 0",
        "2m",
        "Manager {instance} of {subcluster} does not answer.",
    ),
    Alert(
        "CreelManagerMissing",
        "warning",
        "max by (subcluster) (creel_subcluster_managers)"
        f" - (count by (subcluster) ({MANAGERS_UP})"
        " or 0 * max by (subcluster) (creel_subcluster_managers))",
        "> 0",
        "10m",
        "No router has ever reached {value} of the managers listed for {subcluster}.",
    ),
    Alert(
        "CreelNoLeader",
        "critical",
        f"max by (subcluster) (creel_manager_active or 0 * {MANAGERS_UP} or creel_subcluster_up)",
        "== 0",
        "1m",
        "No manager leads {subcluster}.",
    ),
    Alert(
        "CreelLeaderFlapping",
        "warning",
        rise_of("creel_manager_term", "15m"),
        ">= 3",
        "0m",
        "The lead of {subcluster} was taken {value} times in 15 minutes.",
    ),
]

FAILOVER = [
    Alert(
        "CreelSubclusterLost",
        "critical",
        in_state("LOST"),
        "== 1",
        "0m",
        "Subcluster {subcluster} is lost: its lease is revoked.",
    ),
    Alert(
        "CreelSubclusterFlapping",
        "warning",
        rise_of("creel_subcluster_lease_epoch", "1h"),
        ">= 2",
        "0m",
        "Subcluster {subcluster} was lost and came back {value} times in an hour.",
    ),
    Alert(
        "CreelSubclusterStalled",
        "critical",
        in_state("STALLED"),
        "== 1",
        "1m",
        "The manager of {subcluster} answers, but its scheduler or store has stopped.",
    ),
    Alert(
        "CreelNoLease",
        "critical",
        "max by (subcluster) (creel_lease_held)",
        "== 0",
        "2m",
        "The manager of {subcluster} holds no lease, so it launches nothing.",
    ),
    Alert(
        "CreelFailoverUnderWay",
        "warning",
        "sum by (subcluster) (increase(creel_failover_moves_total[5m]))",
        "> 0",
        "0m",
        "Apps are moving away from {subcluster}: about {value} in 5 minutes.",
    ),
    Alert(
        "CreelFailoverHeld",
        "warning",
        "max(creel_failover_held)",
        "== 1",
        "4h",
        "Failover has been held for 4 hours.",
    ),
    Alert(
        "CreelGlobalQueuesStale",
        "warning",
        "max by (subcluster) (creel_subcluster_division_age_seconds)",
        "> 60",
        "4m",
        "Subcluster {subcluster} is not getting its parts of the global queues.",
    ),
    Alert(
        "CreelTooLittleSpareCapacity",
        "warning",
        "max by (subcluster) "
        "(creel_subcluster_used_memory_bytes - creel_subcluster_spare_memory_bytes)",
        "> 0",
        "30m",
        "If {subcluster} were lost, the others would be {value}B short of memory for its apps.",
        "humanize1024",
    ),
]

APPS = [
    Alert(
        "CreelPendingAppsGrowing",
        "warning",
        "max by (subcluster) (delta(creel_subcluster_pending_apps[15m]))",
        "> 20",
        "10m",
        "Pending apps are piling up in {subcluster}: {value} more than 15 minutes ago.",
    ),
    Alert(
        "CreelQueueBlocked",
        "warning",
        'sum by (subcluster, queue) (creel_queue_pending_apps{reason!="starting"})'
        " * (sum by (subcluster, queue) (increase(creel_queue_apps_launched_total[5m])) == bool 0)",
        "> 0",
        "10m",
        "Queue {queue} in {subcluster} launches no app, while {value} wait.",
    ),
    Alert(
        "CreelAppWaitsLong",
        "warning",
        'max by (subcluster) (creel_app_stage_age_seconds{stage="scheduling"})',
        "> 3600",
        "1m",
        "An app in {subcluster} has waited {value} for its ApplicationMaster.",
        "humanizeDuration",
    ),
    Alert(
        "CreelAppsStuck",
        "warning",
        'max by (subcluster, stage) (creel_app_stage_age_seconds{stage!~"scheduling|running"})',
        "> 300",
        "1m",
        "An app in {subcluster} has been {stage} for {value}.",
        "humanizeDuration",
    ),
    Alert(
        "CreelSlowApps",
        "info",
        "max by (subcluster, queue) (creel_queue_running_app_age_seconds)",
        "> 86400",
        "0m",
        "An app of queue {queue} in {subcluster} has run for {value}.",
        "humanizeDuration",
    ),
    Alert(
        "CreelBreakerOpen",
        "critical",
        # At its limit a breaker closes each time that an app ends, and opens again at once.
        "max by (subcluster, limit) (avg_over_time(creel_breaker_open[5m]))",
        "> 0.5",
        "1m",
        "Subcluster {subcluster} refuses new apps, at limits.{limit}.",
    ),
    Alert(
        "CreelSubmissionsRefused",
        "warning",
        # With one more on the bottom, it takes at least five refusals.
        f"{submissions('errors_total')} / ({submissions('duration_seconds_count')} + 1)",
        "> 0.8",
        "5m",
        "Routers refuse nearly every submission.",
    ),
]

INTERNALS = [
    Alert(
        "CreelEventBacklog",
        "critical",
        f'max by ({DAEMON}, queue) (creel_event_backlog_age_seconds{{queue=~"{PROMPT_QUEUES}"}})',
        "> 5",
        "2m",
        "Events wait {value} in the {queue} queue of {role} {instance}.",
        "humanizeDuration",
    ),
    Alert(
        "CreelEventBacklogDeep",
        "warning",
        f'max by ({DAEMON}, queue) (creel_event_backlog{{queue=~"{PROMPT_QUEUES}"}})',
        "> 5000",
        "5m",
        "{value} events wait in the {queue} queue of {role} {instance}.",
    ),
    Alert(
        "CreelStoreLarge",
        "warning",
        f"max by ({DAEMON}) (creel_store_bytes)",
        f"> {2 << 30}",
        "15m",
        "The store of {role} {instance} holds {value}B.",
        "humanize1024",
    ),
    Alert(
        "CreelStoreSlow",
        "warning",
        f"histogram_quantile(0.99, sum by ({DAEMON}, le) "
        '(rate(creel_store_duration_seconds_bucket{operation="commit"}[5m])))',
        "> 1",
        "10m",
        "The slowest 1% of the commits of {role} {instance} take {value} or more.",
        "humanizeDuration",
    ),
    Alert(
        "CreelStoreFailing",
        "critical",
        f"sum by ({DAEMON}) (rate(creel_store_errors_total[3m]))",
        "> 0",
        "5m",
        "Calls from {role} {instance} to its store keep failing.",
    ),
]

PLUGINS = [
    Alert(
        "CreelPluginRolledBack",
        "warning",
        "sum by (kind) (increase(creel_plugin_rollbacks_total[30m]))",
        "> 0",
        "0m",
        "Creel rolled back a release of its {kind} plugin.",
    ),
    Alert(
        "CreelPluginFaulting",
        "warning",
        "sum by (kind, fault) (rate(creel_plugin_faults_total[5m]))",
        "> 0",
        "10m",
        "Calls to the {kind} plugin keep failing with {fault}.",
    ),
]

NODES = [
    Alert(
        "CreelNodesLost",
        "warning",
        share_of_nodes("LOST"),
        "> 0.05",
        "2m",
        "{value} of the nodes of {subcluster} are lost.",
        "humanizePercentage",
    ),
    Alert(
        "CreelNodesUnhealthy",
        "warning",
        share_of_nodes("UNHEALTHY"),
        "> 0.05",
        "5m",
        "{value} of the nodes of {subcluster} are unhealthy.",
        "humanizePercentage",
    ),
]

GROUPS = {
    "creel-daemons": DAEMONS,
    "creel-failover": FAILOVER,
    "creel-apps": APPS,
    "creel-internals": INTERNALS,
    "creel-plugins": PLUGINS,
    "creel-nodes": NODES,
}
