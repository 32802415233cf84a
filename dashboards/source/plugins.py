"""Which policies run where, and how they behave."""

from board import board, variable
from panels import figure, graph, quantile, rate, table

PICKED = 'kind=~"$kind"'
RELEASE = ["kind", "name", "release", "stage", "scope", "digest"]


def of(metric: str, *more: str) -> str:
    return f"creel_plugin_{metric}{{{', '.join([PICKED, *more])}}}"


def in_range(counter: str) -> str:
    return f"round(sum(increase({of(counter)}[$__range])))"


def in_stage(stages: str) -> str:
    staged = of("info", f'stage=~"{stages}"')
    return f"count(count by (kind, name, release) ({staged})) or 0 * count({of('info')})"


DIFFERENT = of("shadow_answers_total", 'outcome="different"')
HITS = 'creel_group_cache_lookups_total{outcome="hit"}'

HEALTH = [
    figure(
        "Rollbacks",
        "Automatic ones, in the time shown. `creel plugin history` gives the causes.",
        in_range("rollbacks_total"),
        steps={0: "green", 1: "red"},
    ),
    figure(
        "Faults",
        "Calls that gave no answer, in the time shown. `creel plugin list` has the last.",
        in_range("faults_total"),
        steps={0: "green", 1: "orange"},
    ),
    figure(
        "Benched",
        "Broken plugins that have a stand-in running in their place.",
        in_stage("benched"),
        steps={0: "green", 1: "red"},
    ),
    figure("On trial", "Shadows and canaries.", in_stage("shadow|canary")),
    figure("Denials", "Submissions turned away, in the time shown.", in_range("denials_total")),
    figure(
        "Longest wait for a plugin",
        "Submissions queue behind a plugin whose file or service is slow.",
        'max(creel_event_backlog_age_seconds{queue="plugins"})',
        "s",
        {0: "green", 1: "orange", 5: "red"},
    ),
    table(
        "What runs",
        "Two live releases of one kind and scope mean that a rollout has not reached everyone.",
        RELEASE,
        {"Daemons": (f"count by ({', '.join(RELEASE)}) ({of('info')})", "short")},
    ),
]

CONDUCT = [
    graph(
        "Releases",
        "How many daemons run each.",
        {
            "{{kind}}: {{name}} {{release}}, {{stage}}": "count by (kind, name, release, stage) "
            f"({of('info')})"
        },
    ),
    graph(
        "Calls",
        "A scheduler asks nothing while no apps compete.",
        {"{{kind}}": f"sum by (kind) ({rate(of('calls_total'))})"},
        "ops",
    ),
    graph(
        "Slowest 1% of calls",
        "Every submission waits for these. Scheduling calls count as the scheduler's time.",
        {"{{kind}}": quantile(0.99, of("call_duration_seconds_bucket"), "kind")},
        "s",
    ),
    graph(
        "Faults",
        "A fault in admission or group mapping refuses the submission.",
        {"{{kind}}: {{fault}}": f"60 * sum by (kind, fault) ({rate(of('faults_total'))}) > 0"},
        "opm",
    ).no_value("None"),
    graph(
        "Shadows that disagree",
        "Answers that differ from the live plugin's. `creel plugin list` has examples.",
        {"{{kind}}": f"60 * sum by (kind) ({rate(DIFFERENT)})"},
        "opm",
    ),
    graph(
        "Group cache hits",
        "Each miss asks the directory.",
        {"hits": f"sum({rate(HITS)}) / sum({rate('creel_group_cache_lookups_total')})"},
        "percentunit",
    ),
]

DASHBOARD = board(
    "plugins",
    "Releases, calls, faults and rollbacks.",
    [variable("kind", "creel_plugin_calls_total", many=True)],
    {"Is anything wrong?": HEALTH, "Conduct": CONDUCT},
)
