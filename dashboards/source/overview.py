"""The first look: is anything wrong, and where?"""

from alerts import PROMPT_QUEUES
from board import board, subclusters
from panels import figure, graph, quantile, rate, table, timeline

PICKED = 'subcluster=~"$subcluster"'
FIRING = 'alertname=~"Creel.*", alertstate="firing"'
ROUTERS = 'role="router"'

# The gravest last, since that is the one shown when routers disagree.
STATES = {
    "RUNNING": "green",
    "STANDBY": "blue",
    "DRAINED": "purple",
    "EVACUATED": "dark-purple",
    "DEGRADED": "yellow",
    "FULL": "orange",
    "STALLED": "dark-orange",
    "UNREACHABLE": "red",
    "LOST": "dark-red",
}


def each(metric: str) -> str:
    return f"max by (subcluster) (creel_subcluster_{metric}{{{PICKED}}})"


def state_index(selector: str) -> str:
    indexed = (
        f'creel_subcluster_state{{{selector}, state="{state}"}} * {index}'
        for index, state in enumerate(STATES)
    )
    return f"max by (subcluster) ({' or '.join(indexed)})"


HEALTH = [
    figure(
        "Alerts firing",
        "Critical ones and warnings, as Prometheus evaluates them. Grafana lists its own under Alerting.",
        f'count(ALERTS{{{FIRING}, severity!="info"}}) or 0 * count(up{{job="creel"}})',
        steps={0: "green", 1: "red"},
    ),
    figure(
        "Routers and managers down",
        "Those that Prometheus cannot scrape.",
        'sum(1 - up{job="creel", role=~"router|manager"})',
        steps={0: "green", 1: "red"},
    ),
    figure(
        "Subclusters in trouble",
        "Degraded, full, stalled, unreachable or lost. `creel subclusters` says why.",
        "sum(max by (subcluster) (creel_subcluster_state"
        f'{{{PICKED}, state=~"DEGRADED|FULL|STALLED|UNREACHABLE|LOST"}}))',
        steps={0: "green", 1: "red"},
    ),
    figure("Pending apps", "Accepted, and not yet running.", f"sum({each('pending_apps')})"),
    figure(
        "Oldest pending app",
        "`creel why APP` says what holds it back.",
        f"max(creel_queue_pending_app_age_seconds{{{PICKED}}})",
        "s",
        {0: "green", 300: "orange", 900: "red"},
    ),
    figure(
        "Oldest event",
        "The longest wait in an internal queue that should be prompt, on any daemon.",
        f'max(creel_event_backlog_age_seconds{{queue=~"{PROMPT_QUEUES}"}})',
        "s",
        {0: "green", 1: "orange", 5: "red"},
    ),
    timeline(
        "Subcluster states",
        "As the routers see them. docs/failover.md explains each.",
        "{{subcluster}}",
        state_index(PICKED),
        STATES,
    ),
    table(
        "What is firing",
        "docs/runbook.md has an entry for each.",
        ["alertname", "severity", "subcluster", "queue"],
        {
            "Alerts": (
                f"count by (alertname, severity, subcluster, queue) (ALERTS{{{FIRING}}})",
                "short",
            )
        },
        empty="None",
        width=12,
    ),
]

LOAD = [
    graph(
        "Pending apps",
        "The queues dashboard breaks these down by queue and reason.",
        {"{{subcluster}}": each("pending_apps")},
        stacked=True,
    ),
    graph(
        "Why apps are pending",
        "The reasons of `creel why`. `starting` apps have their container.",
        {"{{reason}}": f"sum by (reason) (creel_queue_pending_apps{{{PICKED}}})"},
        stacked=True,
    ),
    graph(
        "Running apps",
        "For a subcluster that is away, as last heard.",
        {"{{subcluster}}": each("running_apps")},
        stacked=True,
    ),
    graph(
        "Memory in use",
        "What containers hold, of what usable nodes have.",
        {"{{subcluster}}": f"{each('used_memory_bytes')} / {each('capacity_memory_bytes')}"},
        "percentunit",
    ),
    graph(
        "Vcores in use",
        "It can pass 100% where the scheduler counts only memory.",
        {"{{subcluster}}": f"{each('used_vcores')} / {each('capacity_vcores')}"},
        "percentunit",
    ),
    graph("Usable nodes", "Those that can take containers.", {"{{subcluster}}": each("nodes")}),
]

FAILOVER = [
    graph(
        "Would it fit elsewhere?",
        "A subcluster's memory in use, against what the others have free. Over 100%, some of "
        "its apps would have to wait if it were lost.",
        {
            "{{subcluster}}": f"clamp_max({each('used_memory_bytes')}"
            f" / clamp_min({each('spare_memory_bytes')}, 1), 2)"
        },
        "percentunit",
        limit=1,
    ),
    graph(
        "Apps moving away",
        "By failover or evacuation, from each subcluster.",
        {
            "{{subcluster}}": "60 * sum by (subcluster) "
            f"({rate(f'creel_failover_moves_total{{{PICKED}}}')})"
        },
        "opm",
    ),
    graph(
        "Apps in a subcluster that is away",
        "They wait for it, for `creel subcluster evacuate`, or for `failover.give-up-after`.",
        {"{{subcluster}}": f"{each('homed_apps')} * (1 - {each('up')})"},
    ),
]

INTERNALS = [
    graph(
        "Event backlog",
        "The deepest of each kind of internal queue. docs/metrics.md says what each holds.",
        {"{{role}} {{queue}}": "max by (role, queue) (creel_event_backlog)"},
        width=12,
    ),
    graph(
        "Wait of the oldest event",
        "A deep queue that moves is load. An old event means that something has stopped.",
        {"{{role}} {{queue}}": "max by (role, queue) (creel_event_backlog_age_seconds)"},
        "s",
        limit=5,
        width=12,
    ),
    graph(
        "Routers: slowest 1% of calls",
        "What clients and ApplicationMasters feel. It includes the manager's time.",
        {"{{method}}": quantile(0.99, f"creel_rpc_duration_seconds_bucket{{{ROUTERS}}}", "method")},
        "s",
        width=6,
    ),
    graph(
        "Routers: failed calls",
        "Refusals count too, such as a submission to a full federation.",
        {"{{method}}": f"sum by (method) ({rate(f'creel_rpc_errors_total{{{ROUTERS}}}')})"},
        "reqps",
        width=6,
    ),
    graph(
        "Stores: slowest 1% of commits",
        "Every submission and launch waits for commits. A router's store is the federation's.",
        {
            "{{role}} {{subcluster}}": quantile(
                0.99, 'creel_store_duration_seconds_bucket{operation="commit"}', "role, subcluster"
            )
        },
        "s",
        limit=1,
        width=6,
    ),
    graph(
        "Stores: size",
        "It follows `limits.ended-apps`.",
        {"{{role}} {{subcluster}}": "max by (role, subcluster) (creel_store_bytes)"},
        "bytes",
        width=6,
    ),
]

DASHBOARD = board(
    "overview",
    "The whole federation. Start here.",
    [subclusters(many=True)],
    {"Is anything wrong?": HEALTH, "Load": LOAD, "Failover": FAILOVER, "Internals": INTERNALS},
)
