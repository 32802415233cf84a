"""Checks a router's OpenAPI description, and its replies against that.

The arguments are the router's URL and the file of its admin token. One app is running in `east`.
"""

import re
import sys
import time
from pathlib import Path
from typing import Any

import requests
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

PATIENCE_SECONDS = 300
# In this order. The others are called with no body, and must be refused as the description says.
CHANGES: dict[str, object] = {
    "/api/v1/failover": {"held": True},
    "/api/v1/subclusters/{name}": {"service": "drained"},
    "/api/v1/plugins/rollback": {"kind": "scheduling"},
    "/api/v1/apps/{app}/kill": None,
}

router = sys.argv[1]
admin = {"Authorization": f"Bearer {Path(sys.argv[2]).read_text().strip()}"}
description = requests.get(f"{router}/api/v1/openapi.json").json()


def check(value: object, schema: Any) -> None:
    Draft202012Validator({**schema, "components": description["components"]}).validate(value)


def call(method: str, path: str, names: dict[str, str], body: Any, headers: Any) -> int:
    operation = description["paths"][path][method]
    needed = (
        it["name"] for it in operation["parameters"] if it["in"] == "query" and it["required"]
    )
    if body is not None:
        check(body, operation["requestBody"]["content"]["application/json"]["schema"])
    url, query = router + path.format(**names), {name: names[name] for name in needed}
    reply = requests.request(method, url, params=query, json=body, headers=headers)
    content = operation["responses"]["200" if reply.ok else "default"]["content"]
    media_type = reply.headers["Content-Type"].split(";")[0]
    value = reply.json() if media_type == "application/json" else reply.text
    check(value, content[media_type]["schema"])
    return reply.status_code


def names_in_use() -> dict[str, str]:
    app = requests.get(f"{router}/api/v1/apps").json()[0]["id"]
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        for logs in requests.get(f"{router}/api/v1/apps/{app}/logs").json()["containers"]:
            for file in logs["files"]:
                place = {"container": logs["container"], "node": logs["node"]}
                return {"app": app, "name": "east", "file": file["name"], **place}
        time.sleep(0.05)
    raise AssertionError("the app has no logs")


def main() -> None:
    validate(description)
    names = names_in_use()
    operations = [(method, path) for path, item in description["paths"].items() for method in item]
    for method, path in operations:
        if "security" in description["paths"][path][method]:
            assert call(method, path, names, None, {}) == 401, path
        if method == "get":
            known = {**names, "file": "core-site.xml"} if "client-settings" in path else names
            assert call(method, path, known, None, admin) == 200, path
        elif path not in CHANGES:
            assert 400 <= call(method, path, names, None, admin) < 500, path
        if method == "get" and re.search("{(app|container)}", path):
            wrong = {**names, "app": "nonsense", "container": "nonsense"}
            assert call(method, path, wrong, None, admin) == 400, path
    for path, body in CHANGES.items():
        assert call("post", path, names, body, admin) == 200, path


main()
