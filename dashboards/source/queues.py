"""Who waits, why, and how each queue stands against its guarantee."""

from board import board, subclusters, variable
from panels import graph, rate, table

PICKED = 'subcluster=~"$subcluster", queue=~"$queue", queue!="root"'
BY_QUEUE = "by (subcluster, queue)"
BY_REASON = "by (subcluster, queue, reason)"
QUEUE = "{{queue}} in {{subcluster}}"


def of(metric: str) -> str:
    return f"creel_queue_{metric}{{{PICKED}}}"


def each(metric: str) -> str:
    return f"max {BY_QUEUE} ({of(metric)})"


def per_minute(counter: str) -> str:
    return f"60 * sum {BY_QUEUE} ({rate(of(counter))})"


def against(bound: str, resource: str = "memory_bytes") -> str:
    return f"{each(f'used_{resource}')} / ({each(f'{bound}_{resource}')} > 0)"


HAS_APPS = f"sum {BY_REASON} ({of('pending_apps')}) > 0"

WAITING = [
    table(
        "Who waits, and why",
        "`creel why APP` gives the numbers, and the setting to change. docs/scheduling.md "
        "explains each reason.",
        ["subcluster", "queue", "reason"],
        {
            "Oldest": (f"max {BY_REASON} ({of('pending_app_age_seconds')}) and {HAS_APPS}", "s"),
            "Pending apps": (HAS_APPS, "short"),
        },
        empty="Nobody",
    ),
    graph(
        "Pending apps",
        "Accepted, and not yet running.",
        {QUEUE: f"sum {BY_QUEUE} ({of('pending_apps')})"},
        stacked=True,
    ),
    graph(
        "Oldest pending app",
        "A line that only climbs is a blocked queue. One that saws is a slow one.",
        {QUEUE: each("pending_app_age_seconds")},
        "s",
    ),
    graph(
        "Running apps that want more",
        "By what keeps their next container from them.",
        {"{{queue}}: {{reason}}": f"sum by (queue, reason) ({of('waiting_apps')})"},
        stacked=True,
    ).no_value("None"),
]

SHARES = [
    table(
        "Memory now",
        "A parent includes its children.",
        ["subcluster", "queue"],
        {
            "Used": (each("used_memory_bytes"), "bytes"),
            "Of guarantee": (against("guaranteed"), "percentunit"),
            "Guaranteed": (each("guaranteed_memory_bytes"), "bytes"),
            "Maximum": (each("maximum_memory_bytes"), "bytes"),
            "Pending": (each("pending_memory_bytes"), "bytes"),
            "Containers": (each("containers"), "short"),
        },
        empty="-",
    ),
    graph(
        "Memory against guarantee",
        "Above 100% a queue borrows, and may be preempted. One with no guarantee is left out.",
        {QUEUE: against("guaranteed")},
        "percentunit",
        limit=1,
    ),
    graph(
        "Memory against maximum",
        "At 100% its apps wait, however empty the cluster is.",
        {QUEUE: against("maximum")},
        "percentunit",
        limit=1,
    ),
    graph(
        "Vcores against guarantee",
        "It binds only where the scheduler counts vcores.",
        {QUEUE: against("guaranteed", "vcores")},
        "percentunit",
        limit=1,
    ),
]

FLOW = [
    graph(
        "Apps launched",
        "Attempts that were granted an ApplicationMaster.",
        {QUEUE: per_minute("apps_launched_total")},
        "opm",
        width=6,
    ),
    graph(
        "Apps failed",
        "Those that ran out of attempts, or passed a limit.",
        {QUEUE: per_minute("apps_failed_total")},
        "opm",
        width=6,
    ),
    graph(
        "Containers preempted",
        "Under the queue that lost them.",
        {QUEUE: per_minute("containers_preempted_total")},
        "opm",
        width=6,
    ),
    graph(
        "Longest-running app",
        "`creel top` names it. Apps tagged `creel.long-running` are left out.",
        {QUEUE: each("running_app_age_seconds")},
        "s",
        width=6,
    ),
]

DASHBOARD = board(
    "queues",
    "Pending apps and their reasons, and use against guarantee.",
    [
        subclusters(many=True),
        variable("queue", 'creel_queue_info{subcluster=~"$subcluster", queue!="root"}', many=True),
    ],
    {"Waiting": WAITING, "Shares": SHARES, "Flow": FLOW},
)
