"""Drives a router with the yarn-api-client package. The argument is the router's URL."""

import sys
import time
from collections.abc import Callable
from typing import Any

from yarn_api_client import ResourceManager
from yarn_api_client.auth import SimpleAuth
from yarn_api_client.errors import APIError

PATIENCE_SECONDS = 300

yarn = ResourceManager([sys.argv[1]], timeout=PATIENCE_SECONDS, auth=SimpleAuth("ada"))


def wait_until(holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def metrics() -> Any:
    return yarn.cluster_metrics().data["clusterMetrics"]


def listed(**filters: object) -> list[str]:
    apps = yarn.cluster_applications(**filters).data["apps"]
    return [app["id"] for app in apps.get("app", [])]


def submit(name: str, subcluster: str) -> str:
    app: str = yarn.cluster_new_application().data["application-id"]
    launch = {
        "commands": {"command": "sleep $SECONDS_TO_SLEEP"},
        "environment": {"entry": [{"key": "SECONDS_TO_SLEEP", "value": "600"}]},
    }
    yarn.cluster_submit_application(
        {
            "application-id": app,
            "application-name": name,
            "application-type": name.upper(),
            "application-tags": {"tag": [name, f"creel.subcluster={subcluster}"]},
            "am-container-spec": launch,
            "resource": {"memory": 1024, "vCores": 1},
        }
    )
    return app


def check_cluster() -> None:
    assert yarn.cluster_information().data["clusterInfo"]["haState"] == "ACTIVE"
    figures = metrics()
    assert (figures["activeNodes"], figures["totalMB"]) == (4, 4 * 8192), figures
    assert (figures["appsSubmitted"], figures["allocatedMB"]) == (2, 2048), figures
    nodes = yarn.cluster_nodes(states=["RUNNING"]).data["nodes"]["node"]
    assert sorted(node["numContainers"] for node in nodes) == [0, 0, 1, 1], nodes
    assert yarn.cluster_node(nodes[3]["id"]).data["node"]["id"] == nodes[3]["id"]
    queue = yarn.cluster_scheduler_queue("default")
    assert (queue["capacity"], queue["absoluteUsedCapacity"]) == (50.0, 6.25), queue
    assert yarn.cluster_queue_partition(queue, "")["effectiveMinResource"]["memory"] == 16384
    assert [(it["username"], it["resourcesUsed"]["memory"]) for it in queue["users"]["user"]] == [
        ("ada", 2048)
    ]


def check_filters(first: str, second: str) -> None:
    assert listed() == listed(user="ada", queue="default", states=["ACCEPTED"]) == [second, first]
    assert listed(limit=1) == listed(name="two") == listed(application_tags=["TWO"]) == [second]
    assert listed(application_types=["one", "three"]) == [first]
    started = yarn.cluster_application(second).data["app"]["startedTime"]
    assert listed(started_time_begin=started) == [second]
    assert listed(started_time_end=started - 1) == [first]
    assert listed(user="bob") == listed(state="FAILED") == listed(queue="etl") == []
    counts = yarn.cluster_application_statistics(["ACCEPTED"], ["ONE"]).data["appStatInfo"]
    assert counts["statItem"] == [{"state": "ACCEPTED", "type": "one", "count": 1}]


def check_containers(app: str) -> None:
    (attempt,) = yarn.cluster_application_attempts(app).data["appAttempts"]["appAttempt"]
    ids = app, attempt["appAttemptId"]
    shown = yarn.cluster_application_attempt_info(*ids).data["appAttempt"]
    (container,) = yarn.cluster_application_attempt_containers(*ids).data["container"]
    assert container["containerId"] == attempt["containerId"] == shown["amContainerId"]
    shown = yarn.cluster_application_attempt_container_info(*ids, attempt["containerId"]).data
    assert shown["container"]["nodeHttpAddress"] == f"http://{attempt['nodeHttpAddress']}"


def check_changes(app: str) -> None:
    assert yarn.cluster_change_application_priority(app, 3).data == {"priority": 3}
    assert yarn.cluster_get_application_priority(app).data == {"priority": 3}
    yarn.cluster_change_application_queue(app, "etl")
    assert yarn.cluster_get_application_queue(app).data == {"queue": "root.etl"}
    yarn.cluster_update_application_timeout(app, "LIFETIME", "2090-01-01T01:00:00.000+0100")
    timeout = yarn.cluster_application_timeout(app, "LIFETIME").data["timeout"]
    assert timeout["expiryTime"] == "2090-01-01T00:00:00.000+0000", timeout
    yarn.cluster_application_kill(app)
    wait_until(lambda: metrics()["appsKilled"] == 1 and listed(final_status="KILLED") == [app])
    assert yarn.cluster_application_state(app).data == {"state": "KILLED"}
    assert listed(finished_time_begin=1) == [app]
    try:
        yarn.cluster_change_application_queue(app, "default")
    except APIError as refusal:
        assert "400" in str(refusal) and "cannot be changed" in str(refusal)
    else:
        raise AssertionError("an app that has ended was moved")


def main() -> None:
    first, second = submit("one", "east"), submit("two", "west")
    wait_until(lambda: metrics()["containersAllocated"] == 2 and metrics()["totalMB"] == 4 * 8192)
    check_cluster()
    check_filters(first, second)
    check_containers(second)
    check_changes(first)


main()
