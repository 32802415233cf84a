"""One subcluster: its leader, apps, scheduler, store and nodes."""

from board import board, subclusters
from overview import STATES, state_index
from panels import figure, graph, quantile, rate, timeline

HERE = 'subcluster="$subcluster"'


def of(metric: str, *more: str) -> str:
    return f"creel_{metric}{{{', '.join([HERE, *more])}}}"


def of_managers(metric: str) -> str:
    return of(metric, 'role="manager"')


def of_root(metric: str) -> str:
    return of(f"queue_{metric}", 'queue="root"')


ACTIVE_APPS_LIMIT = of("breaker_limit", 'limit="active-apps"')
ILL_NODES = of("nodes", 'state=~"RUNNING|UNHEALTHY|LOST"')
NODE_EVENT_AGES = of("event_backlog_age_seconds", 'role="node"')
CACHE_HITS = f"sum({rate(of('node_cache_hits_total'))})"
CACHE_MISSES = f"sum({rate(of('node_cache_fetches_total'))})"

HEALTH = [
    figure(
        "Leaders",
        "Managers that say that they lead. It should be 1.",
        f"sum({of('manager_active')}) or 0 * max({of('subcluster_up')})",
        steps={0: "red", 1: "green", 2: "orange"},
    ),
    figure(
        "Lease held",
        "Without a lease the manager launches nothing, and `restart` apps freeze.",
        f"max({of('lease_held')})",
        "bool_yes_no",
        {0: "red", 1: "green"},
    ),
    figure(
        "Breaker",
        "Active apps against `limits.active-apps`. At 100% new apps are refused.",
        f"max({of('active_apps')}) / max({ACTIVE_APPS_LIMIT})",
        "percentunit",
        {0: "green", 0.8: "orange", 1: "red"},
    ),
    figure(
        "Scheduler busy",
        "The share of the time that it works. Near 100%, events pile up.",
        f"sum({rate(of('scheduler_round_duration_seconds_sum'))})",
        "percentunit",
        {0: "green", 0.7: "orange", 0.9: "red"},
    ),
    figure("Usable nodes", "Those that can take containers.", f"max({of('usable_nodes')})"),
    figure(
        "Nodes in trouble",
        "Silent, unhealthy or lost. `creel nodes` names them.",
        f"sum({ILL_NODES}) - sum({of('usable_nodes')})",
        steps={0: "green", 1: "orange"},
    ),
    timeline("State", "As the routers see it.", "{{subcluster}}", state_index(HERE), STATES),
    timeline(
        "Managers",
        "Which one leads.",
        "{{instance}}",
        f'max by (instance) ({of("manager_active")} + 1 or 0 * up{{{HERE}, role="manager"}})',
        {"down": "red", "standby": "blue", "active": "green"},
    ),
]

APPS = [
    graph(
        "Apps by stage",
        "docs/metrics.md says what each stage waits for.",
        {"{{stage}}": f"sum by (stage) ({of('apps')})"},
        stacked=True,
    ),
    graph(
        "Longest in a passing stage",
        "These stages should take seconds. `registering` includes localisation.",
        {
            "{{stage}}": "max by (stage) "
            f"""({of("app_stage_age_seconds", 'stage!~"scheduling|running"')})"""
        },
        "s",
        limit=300,
    ),
    graph(
        "Apps coming and going",
        "`completed` apps gave a verdict, which may be failure.",
        {
            event: f"60 * sum({rate(of_root(f'apps_{event}_total'))})"
            for event in ("submitted", "completed", "failed", "killed")
        },
        "opm",
    ),
]

SCHEDULER = [
    graph(
        "Memory",
        "Pending memory beside free memory means that a limit binds, or that no node has room.",
        {
            "capacity": f"max({of('subcluster_capacity_memory_bytes')})",
            "used": f"sum({of_root('used_memory_bytes')})",
            "pending": f"sum({of_root('pending_memory_bytes')})",
        },
        "bytes",
    ),
    graph(
        "Containers coming and going",
        "Preempted ones are also counted as released.",
        {
            event: f"sum({rate(of_root(f'containers_{event}_total'))})"
            for event in ("allocated", "released", "preempted")
        },
        "ops",
    ),
    graph(
        "From ask to grant",
        "Of the containers that were granted. Those that still wait are not in it.",
        {
            f"{{{{container}}}}, {name}": quantile(
                share, of("allocation_wait_seconds_bucket"), "container"
            )
            for name, share in (("median", 0.5), ("slowest 1%", 0.99))
        },
        "s",
    ),
]

INTERNALS = [
    graph(
        "Event backlog",
        "docs/metrics.md says what each queue holds.",
        {"{{queue}}": f"max by (queue) ({of_managers('event_backlog')})"},
    ),
    graph(
        "Wait of the oldest event",
        "If `store` is oldest, the store is the cause. If `cluster` is, the scheduler.",
        {"{{queue}}": f"max by (queue) ({of_managers('event_backlog_age_seconds')})"},
        "s",
        limit=5,
    ),
    graph(
        "Slowest 1% of calls",
        "As the manager measures them.",
        {"{{method}}": quantile(0.99, of_managers("rpc_duration_seconds_bucket"), "method")},
        "s",
    ),
    graph(
        "Store: slowest 1%",
        "Queueing included.",
        {"{{operation}}": quantile(0.99, of("store_duration_seconds_bucket"), "operation")},
        "s",
        limit=1,
    ),
    graph(
        "Managers' memory",
        "Resident.",
        {"{{instance}}": of_managers("process_resident_memory_bytes")},
        "bytes",
    ),
    graph(
        "Managers' processor time",
        "100% is one core.",
        {"{{instance}}": rate(of_managers("process_cpu_seconds_total"))},
        "percentunit",
    ),
]

NODES = [
    graph(
        "Nodes by state",
        "A silent node stays RUNNING until `manager.node-expiry`.",
        {"{{state}}": f"sum by (state) ({of('nodes')}) > 0"},
        stacked=True,
    ),
    graph(
        "How containers end",
        "`aborted` is the cluster's doing, and `failed` the app's.",
        {"{{outcome}}": f"sum by (outcome) ({rate(of('node_containers_ended_total'))})"},
        "ops",
        stacked=True,
    ),
    graph(
        "Time to prepare a container",
        "Mostly localisation.",
        {
            "median": quantile(0.5, of("node_preparation_seconds_bucket")),
            "slowest 1%": quantile(0.99, of("node_preparation_seconds_bucket")),
        },
        "s",
    ),
    graph(
        "Memory granted and really used",
        "A wide gap is memory that apps ask for and leave idle. `creel top` says which.",
        {
            "granted": f"sum({of_root('used_memory_bytes')})",
            "used": f"sum({of('node_measured_memory_bytes')})",
        },
        "bytes",
    ),
    graph(
        "Containers killed at a limit",
        "Their apps should ask for more.",
        {"{{limit}}": f"60 * sum by (limit) ({rate(of('node_limit_kills_total'))})"},
        "opm",
    ),
    graph(
        "Faults on nodes",
        "`creel nodes --json` has each node's health report.",
        {
            "nodes that do not answer a scrape": f'sum(1 - up{{{HERE}, role="node"}})',
            "nodes that cannot reach the manager": f"sum(1 - {of('node_manager_contact')})",
            "full or failed disks": f"sum({of('node_bad_disks')})",
            "auxiliary services down": f"sum(1 - {of('node_service_up')})"
            f" or 0 * sum({of('node_healthy')})",
        },
    ),
]

FILES = [
    graph(
        "Cache hits",
        "Files that a node already had. Each miss is a download.",
        {"hits": f"{CACHE_HITS} / ({CACHE_HITS} + {CACHE_MISSES})"},
        "percentunit",
        width=6,
    ),
    graph(
        "Longest wait on a node",
        "`fetches` and `log-uploads` grow while a file system is slow or away.",
        {"{{queue}}": f"max by (queue) ({NODE_EVENT_AGES})"},
        "s",
        width=6,
    ),
    graph(
        "Log uploads",
        "One that failed is tried again. One that was abandoned is not.",
        {"{{outcome}}": f"60 * sum by (outcome) ({rate(of('node_log_uploads_total'))})"},
        "opm",
        width=6,
    ),
    graph(
        "Shuffle requests",
        "Reducers' requests for map output.",
        {"{{outcome}}": f"sum by (outcome) ({rate(of('node_shuffle_requests_total'))})"},
        "reqps",
        width=6,
    ),
]

DASHBOARD = board(
    "subcluster",
    "One subcluster's manager, scheduler, store and nodes.",
    [subclusters(many=False)],
    {
        "Is anything wrong?": HEALTH,
        "Apps": APPS,
        "Scheduler": SCHEDULER,
        "The manager's internals": INTERNALS,
        "Nodes": NODES,
        "Files": FILES,
    },
)
