"""Writes the dashboards, the alerts and their tests into the folder above this one."""

import argparse
import json
from pathlib import Path

import yaml
from grafana_foundation_sdk.cog.encoder import JSONEncoder

import overview
import plugins
import queues
import rule_tests
import rules
import subcluster
from alerts import GROUPS

FOLDER = Path(__file__).resolve().parent.parent
COMMAND = ".tools/dashboards/bin/python dashboards/source/generate.py"


def as_json(value: object) -> str:
    return json.dumps(value, cls=JSONEncoder, indent=2) + "\n"


def as_yaml(value: object) -> str:
    text = yaml.safe_dump(json.loads(as_json(value)), sort_keys=False, width=1000)
    return f"# Generated. Change dashboards/source, and run {COMMAND}\n{text}"


def files(docs: str) -> dict[str, str]:
    return {
        "overview.json": as_json(overview.DASHBOARD),
        "subcluster.json": as_json(subcluster.DASHBOARD),
        "queues.json": as_json(queues.DASHBOARD),
        "plugins.json": as_json(plugins.DASHBOARD),
        "alerts.yml": as_yaml(rules.for_prometheus(docs)),
        "alerts.test.yml": as_yaml(rule_tests.for_promtool(docs)),
        "provisioning/alerting/creel.yml": as_yaml(rules.for_grafana(docs)),
    }


def check(generated: dict[str, str]) -> None:
    for name, text in generated.items():
        if not (FOLDER / name).exists() or (FOLDER / name).read_text() != text:
            raise SystemExit(f"dashboards/{name} is out of date; run {COMMAND}")
    runbook = (FOLDER.parent / "docs/runbook.md").read_text().splitlines()
    entries = {line.removeprefix("### ") for line in runbook if line.startswith("### ")}
    if unmatched := entries ^ {alert.name for group in GROUPS.values() for alert in group}:
        raise SystemExit(f"docs/runbook.md and the alerts differ in {', '.join(sorted(unmatched))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only say if a file is out of date")
    parser.add_argument("--docs-url", default="docs", help="where the alerts find runbook.md")
    options = parser.parse_args()
    generated = files(options.docs_url.rstrip("/"))
    if options.check:
        return check(generated)
    for name, text in generated.items():
        (FOLDER / name).write_text(text)


if __name__ == "__main__":
    main()
