"""The alerts as Prometheus rules, and as Grafana's alert provisioning."""

from string import Formatter

from grafana_foundation_sdk.builders import alerting, expr, prometheus
from grafana_foundation_sdk.models.alerting import RelativeTimeRange, Rule
from grafana_foundation_sdk.models.common import DataSourceRef

from alerts import GROUPS, Alert

# As in provisioning/datasources/creel.yml.
DATASOURCE = "creel-prometheus"
FOLDER = "Creel"
EXPRESSIONS = "__expr__"


def query(alert: Alert) -> str:
    return f"{alert.measure} {alert.condition}"


def runbook_url(alert: Alert, docs: str) -> str:
    return f"{docs}/runbook.md#{alert.name.lower()}"


def annotations(alert: Alert, docs: str, value: str) -> dict[str, str]:
    names = [name for _, name, _, _ in Formatter().parse(alert.summary) if name]
    templates = {name: f"{{{{ $labels.{name} }}}}" for name in names}
    templates["value"] = f"{{{{ {value} | {alert.value_format} }}}}"
    return {"summary": alert.summary.format_map(templates), "runbook_url": runbook_url(alert, docs)}


def for_prometheus(docs: str) -> object:
    def rule(alert: Alert) -> object:
        return {
            "alert": alert.name,
            "expr": query(alert),
            "for": alert.lasting,
            "labels": {"severity": alert.severity},
            "annotations": annotations(alert, docs, "$value"),
        }

    groups = GROUPS.items()
    return {"groups": [{"name": name, "rules": list(map(rule, alerts))} for name, alerts in groups]}


def for_grafana(docs: str) -> object:
    def rule(alert: Alert) -> object:
        # In a file, the group says where its rules belong.
        fields = grafana_rule(alert, docs).to_json().items()
        return {key: it for key, it in fields if key not in {"folderUID", "orgID", "ruleGroup"}}

    groups = [
        {"name": name, "folder": FOLDER, "interval": "30s", "rules": list(map(rule, alerts))}
        for name, alerts in GROUPS.items()
    ]
    return {"apiVersion": 1, "groups": groups}


def grafana_rule(alert: Alert, docs: str) -> Rule:
    """Prometheus fires for each series that the query returns, even one whose value is 0."""
    series = (
        alerting.Query("A")
        .datasource_uid(DATASOURCE)
        .relative_time_range(RelativeTimeRange(from_val=600, to=0))
        .model(prometheus.Dataquery().ref_id("A").expr(query(alert)).instant())
    )
    is_returned = (
        alerting.Query("B")
        .datasource_uid(EXPRESSIONS)
        .model(
            expr.TypeMath()
            .ref_id("B")
            .datasource(DataSourceRef(type_val=EXPRESSIONS, uid=EXPRESSIONS))
            .expression("is_number($A) || is_inf($A)")
        )
    )
    return (
        alerting.Rule(alert.name)
        .uid(alert.name)
        .queries([series, is_returned])
        .condition("B")
        .for_val(alert.lasting)
        .no_data_state("OK")
        .exec_err_state("Error")
        .labels({"severity": alert.severity})
        .annotations(annotations(alert, docs, "$values.A.Value"))
        .build()
    )
