"""What every dashboard has: a datasource to pick, links to the others, and marks for incidents."""

from collections.abc import Mapping, Sequence
from itertools import count

from grafana_foundation_sdk.builders import dashboard as build
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.models import dashboard as model

from panels import DATASOURCE

Rows = Mapping[str, Sequence[Builder[model.Panel]]]

# A name, a colour, a query that has a value at such times, and a title.
MARKS = [
    (
        "New leaders",
        "blue",
        (
            "max by (subcluster) (creel_manager_term)"
            " > max by (subcluster) (max_over_time(creel_manager_term[1h] offset $__interval))"
        ),
        "A manager took the lead of {{subcluster}}",
    ),
    (
        "Lost subclusters",
        "red",
        'max by (subcluster) (creel_subcluster_state{state="LOST"}) == 1',
        "{{subcluster}} is lost",
    ),
]


def variable(label: str, series: str, *, many: bool) -> build.QueryVariable:
    """Offers the values that `label` has in `series`."""
    picker = (
        build.QueryVariable(label)
        .label(label.capitalize())
        .datasource(DATASOURCE)
        .query(f"label_values({series}, {label})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
    )
    everything = model.VariableOption(text="All", value="$__all")
    if many:
        picker.multi(True).include_all(True).all_value(".*").current(everything)
    return picker


def subclusters(*, many: bool) -> build.QueryVariable:
    # From routers too, so that a subcluster that is down can still be picked.
    series = '{__name__=~"creel_subcluster_up|creel_manager_active"}'
    return variable("subcluster", series, many=many)


def board(
    name: str, meaning: str, variables: Sequence[build.QueryVariable], rows: Rows
) -> model.Dashboard:
    others = (
        build.DashboardLink("Creel")
        .type(model.DashboardLinkType.DASHBOARDS)
        .tags(["creel"])
        .keep_time(True)
        .include_vars(True)
    )
    # The SDK would tuck the links away in a menu.
    others.build().placement = None  # type: ignore[assignment]
    dashboard = (
        build.Dashboard(f"Creel {name}")
        .uid(f"creel-{name}")
        .description(meaning)
        .tags(["creel"])
        .refresh("30s")
        .time("now-3h", "now")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(others)
        .variables([build.DatasourceVariable("datasource").type("prometheus"), *variables])
    )
    for mark, colour, query, title in MARKS:
        annotation = build.AnnotationQuery().name(mark).datasource(DATASOURCE).enable(True)
        dashboard.annotation(annotation.icon_color(colour).expr(query).title_format(title))
    ids = count(1)
    for title, panels in rows.items():
        dashboard.with_row(build.Row(title).id(next(ids)))
        for panel in panels:
            panel.build().id_val = next(ids)
            dashboard.with_panel(panel)
    return dashboard.build()
