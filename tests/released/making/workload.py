"""Makes a federation store every kind of record, and send every kind of message."""

from base64 import b64encode
from typing import Any

from federation import FOLDER, HOME, USER, Federation, creel, rmadmin, wait_until
from taps import Samples

# Only the first attempt waits, so the app ends once the sample is resumed.
HELD = "case $CONTAINER_ID in *_01_*) sleep 3600;; esac; echo task $CREEL_TASK resumed"


def administer(federation: Federation) -> None:
    creel("plugin", "deploy", "fifo", "--subcluster=east")
    creel("conf", "set", "core-site", "io.file.buffer.size=65536", "--final", "-m", "Larger reads")
    west = f"--manager={federation.managers[1]['rpc']}"
    creel("subcluster", "join", "west", west, "--label=region=far")
    creel("subcluster", "label", "east", "region=near")
    federation.wait_for_nodes()
    rmadmin("-refreshAdminAcls")
    rmadmin("-addToClusterNodeLabels", "fast(exclusive=false)")
    rmadmin("-updateNodeResource", federation.nodes[1]["rpc"], "4096", "4")


def entries(**values: Any) -> Any:
    return {"entry": [{"key": key, "value": value} for key, value in values.items()]}


def submit(federation: Federation, name: str, command: str, token: str, staged: bool) -> str:
    """An app that is its master alone."""
    app: str = federation.yarn("apps/new-application", {})["application-id"]
    launch = {
        "commands": {"command": command},
        "service-data": entries(diary=b64encode(b"page").decode()),
        "credentials": {"tokens": entries(creel=token)},
        "application-acls": entries(VIEW_APP="auditor"),
    }
    if staged:
        file = HOME / ".sparkStaging" / app / "input"
        file.parent.mkdir(parents=True)
        file.write_text("remember me\n")
        source = {"resource": file.as_uri(), "timestamp": file.stat().st_mtime_ns // 10**6}
        launch["local-resources"] = entries(input=source | {"type": "FILE", "visibility": "PUBLIC"})
    described = {
        "application-id": app,
        "application-name": name,
        "application-tags": {"tag": ["creel.subcluster=east"]},
        "resource": {"memory": 128, "vCores": 1},
        "am-container-spec": launch,
    }
    federation.yarn("apps", described)
    return app


def run_apps(federation: Federation, token: str, supervisor: Samples) -> list[str]:
    """One app ends well, one is killed, and two run on, of which the last spans."""

    def batch(name: str, *options: str) -> str:
        options = ("--detach", "--subcluster=east", f"--name={name}", *options)
        return creel("run", *options, user=USER)

    idle = submit(federation, "idle", "sleep 3600", token, staged=False)
    wait_until("its master", lambda: any(FOLDER.glob(f"east-node-1/logs/{idle}/*/stdout")))
    federation.tap_supervisor(supervisor)
    finished = batch("finished", "--", "echo", "remember me")
    federation.wait_for(finished, state="FINISHED")
    killed = submit(federation, "killed", "cat input; sleep 3600", token, staged=True)
    printed = f"east-node-1/logs/{killed}/*/stdout"
    wait_until("its output", lambda: any(it.stat().st_size for it in FOLDER.glob(printed)))
    creel("kill", killed, user=USER)
    wait_until("the uploads", lambda: len(list(FOLDER.glob("*/past-owners/*"))) == 2)
    spanning = batch("spanning", "-n2", "--", "sh", "-c", HELD)
    wait_until("a borrowed task", lambda: any(FOLDER.glob(f"west-node-1/logs/{spanning}/*/*")))
    federation.wait_for(spanning, containers=3)
    return [idle, finished, killed, spanning]


def ask_everything(federation: Federation, apps: list[str]) -> dict[str, Any]:
    """The answers of Creel's API, by path."""
    _, finished, _, spanning = apps
    for path in ["metrics", "scheduler"]:
        federation.yarn(path)
    paths = [
        *["info", "diagnoses", "targets", "subclusters", "nodes", "queues", "apps", "failover"],
        *["timeline", "top", "usage", "search/nodes", "search/apps"],
        *["client-settings/history", "plugins", "plugins/history"],
        *(f"apps/{spanning}/{part}" for part in ["why", "containers"]),
        *(f"subclusters/east/{part}" for part in ["evacuation", "history"]),
        f"apps/{finished}/logs",
        f"plugins/explain/{finished}",
    ]
    return {path: federation.api(path) for path in paths}
