"""The scenes of `scenes.py` as a file for `promtool test rules`."""

from alerts import GROUPS, Alert
from rules import runbook_url
from scenes import SCENES, Scene


def for_promtool(docs: str) -> object:
    tests = []
    for alert in (alert for group in GROUPS.values() for alert in group):
        scenes = SCENES.get(alert.name, [])
        if {scene.summary is None for scene in scenes} != {True, False}:
            raise SystemExit(f"{alert.name} needs a scene where it fires and one where it is quiet")
        tests += [test(alert, scene, docs) for scene in scenes]
    return {"rule_files": ["alerts.yml"], "evaluation_interval": "1m", "tests": tests}


def test(alert: Alert, scene: Scene, docs: str) -> object:
    setting = {
        "name": f"{alert.name}: {scene.story}",
        "interval": "1m",
        "input_series": [{"series": name, "values": it} for name, it in scene.series.items()],
    }
    end = f"{scene.minutes}m"
    if scene.summary is None:
        ever = f'count_over_time(ALERTS{{alertname="{alert.name}", alertstate="firing"}}[{end}])'
        return setting | {"promql_expr_test": [{"expr": ever, "eval_time": end, "exp_samples": []}]}
    firing = {
        "exp_labels": {"severity": alert.severity, **scene.labels},
        "exp_annotations": {"summary": scene.summary, "runbook_url": runbook_url(alert, docs)},
    }
    expected = {"alertname": alert.name, "eval_time": end, "exp_alerts": [firing]}
    return setting | {"alert_rule_test": [expected]}
