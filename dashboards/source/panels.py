"""The few kinds of panel that the dashboards are made of, so that all look and read alike."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import TypeVar

from grafana_foundation_sdk.builders import common, prometheus, statetimeline, timeseries
from grafana_foundation_sdk.builders import dashboard as build
from grafana_foundation_sdk.builders import stat as stats
from grafana_foundation_sdk.builders import table as tables
from grafana_foundation_sdk.models import common as style
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

DATASOURCE = style.DataSourceRef(type_val="prometheus", uid="${datasource}")

Panel = TypeVar("Panel", stats.Panel, timeseries.Panel, tables.Panel, statetimeline.Panel)
# The colour from each value upward.
Steps = Mapping[float, str]


def rate(counter: str) -> str:
    return f"rate({counter}[$__rate_interval])"


def quantile(share: float, buckets: str, by: str = "") -> str:
    return f"histogram_quantile({share}, sum by ({by}{by and ', '}le) ({rate(buckets)}))"


def described(panel: Panel, title: str, meaning: str, width: int, height: int) -> Panel:
    return panel.title(title).description(meaning).datasource(DATASOURCE).span(width).height(height)


def thresholds(steps: Steps, base: str) -> build.ThresholdsConfig:
    above = [model.Threshold(value, colour) for value, colour in steps.items()]
    every = [model.Threshold(None, base), *above]
    return build.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(every)


def colours(mode: model.FieldColorModeId) -> build.FieldColor:
    return build.FieldColor().mode(mode)


def figure(
    title: str, meaning: str, query: str, unit: str = "short", steps: Steps | None = None
) -> stats.Panel:
    """The present value. It has a colour only if `steps` say what is good, and none when unknown."""
    panel = (
        described(stats.Panel(), title, meaning, 4, 4)
        .with_target(prometheus.Dataquery().ref_id("A").expr(query).instant())
        .reduce_options(common.ReduceDataOptions().calcs(["last"]))
        .graph_mode(style.BigValueGraphMode.NONE)
        .unit(unit)
        .no_value("no data")
    )
    if steps is None:
        return panel.color_mode(style.BigValueColorMode.NONE)
    return (
        panel.color_mode(style.BigValueColorMode.BACKGROUND)
        .color_scheme(colours(model.FieldColorModeId.THRESHOLDS))
        .thresholds(thresholds(steps, "gray"))
    )


def graph(
    title: str,
    meaning: str,
    lines: Mapping[str, str],
    unit: str = "short",
    *,
    stacked: bool = False,
    limit: float | None = None,
    width: int = 8,
) -> timeseries.Panel:
    """`lines` has a query for each legend. `limit` draws where an alert or a limit begins."""
    legend = (
        common.VizLegendOptions()
        .show_legend(True)
        .display_mode(style.LegendDisplayMode.TABLE)
        .placement(style.LegendPlacement.BOTTOM)
        .calcs(["lastNotNull", "max"])
        .sort_by("Last *")
        .sort_desc(True)
    )
    tooltip = (
        common.VizTooltipOptions()
        .mode(style.TooltipDisplayMode.MULTI)
        .sort(style.SortOrder.DESCENDING)
    )
    panel = (
        described(timeseries.Panel(), title, meaning, width, 9)
        .unit(unit)
        .min(0)
        .legend(legend)
        .tooltip(tooltip)
        .show_points(style.VisibilityMode.NEVER)
        .fill_opacity(40 if stacked else 5)
        .color_scheme(colours(model.FieldColorModeId.PALETTE_CLASSIC))
    )
    for ref, (name, query) in zip(ascii_uppercase, lines.items(), strict=False):
        panel.with_target(prometheus.Dataquery().ref_id(ref).expr(query).legend_format(name))
    if stacked:
        panel.stacking(common.StackingConfig().mode(style.StackingMode.NORMAL))
    if limit is not None:
        dashed = common.GraphThresholdsStyleConfig().mode(style.GraphThresholdsStyleMode.DASHED)
        panel.thresholds(thresholds({limit: "red"}, "transparent")).thresholds_style(dashed)
    return panel


def table(
    title: str,
    meaning: str,
    labels: Sequence[str],
    columns: Mapping[str, tuple[str, str]],
    *,
    empty: str = "no data",
    width: int = 24,
) -> tables.Panel:
    """A row for each set of `labels`. `columns` has a query and a unit for each heading."""
    panel = described(tables.Panel(), title, meaning, width, 8).filterable(True)
    headings = {}
    for ref, (heading, (query, unit)) in zip(ascii_uppercase, columns.items(), strict=False):
        target = prometheus.Dataquery().ref_id(ref).expr(query).instant()
        panel.with_target(target.format(PromQueryFormat.TABLE))
        panel.override_by_name(heading, [model.DynamicConfigValue("unit", unit)])
        headings[f"Value #{ref}" if len(columns) > 1 else "Value"] = heading
    if "subcluster" in labels:
        link = {"title": "Open this subcluster", "url": subcluster_url("${__value.raw}")}
        panel.override_by_name("subcluster", [model.DynamicConfigValue("links", [link])])
    layout = {
        "excludeByName": {"Time": True},
        "indexByName": {name: index for index, name in enumerate([*labels, *headings])},
        "renameByName": headings,
    }
    return (
        panel.no_value(empty)
        .sort_by([common.TableSortByFieldState().display_name(next(iter(columns))).desc(True)])
        .with_transformation(model.DataTransformerConfig(id_val="merge", options={}))
        .with_transformation(model.DataTransformerConfig(id_val="organize", options=layout))
    )


def timeline(
    title: str, meaning: str, name: str, query: str, states: Mapping[str, str]
) -> statetimeline.Panel:
    """The query gives an index into `states`, which has a colour for each."""
    shown = {
        str(index): model.ValueMappingResult(text=state, color=colour, index=index)
        for index, (state, colour) in enumerate(states.items())
    }
    return (
        described(statetimeline.Panel(), title, meaning, 12, 8)
        .with_target(prometheus.Dataquery().ref_id("A").expr(query).legend_format(name))
        .mappings([model.ValueMap(options=shown)])
        .color_scheme(colours(model.FieldColorModeId.FIXED))
        .merge_values(True)
        .show_value(style.VisibilityMode.AUTO)
        .legend(common.VizLegendOptions().show_legend(False))
    )


def subcluster_url(name: str) -> str:
    kept = "${__url_time_range}&${datasource:queryparam}"
    return f"/d/creel-subcluster?var-subcluster={name}&{kept}"
