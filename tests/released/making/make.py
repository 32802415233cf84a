"""Freezes what a release stores and says: `python3 tests/released/making/make.py PATH/TO/creel`.

Run it from the release's own checkout, after tests/install-tools. It writes tests/released/VERSION.
"""

import gzip
import json
import os
import shutil
import socket
import sys
import tarfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import workload
import znodes
from federation import FOLDER, HOME, REPOSITORY, USER, Federation, creel
from taps import Samples

PLUGINS = {
    "scheduling": "fair",
    "routing": "least-loaded",
    "admission": "required-tags",
    "group-mapping": "static-groups",
}
# What is written afresh at each start, or by containers.
PASSING = [
    "creel.log",
    "*/creel.toml",
    "lock",
    "hadoop-conf",
    "up.json",
    "supervisor",
    "state",
    "*/apps/*/*",
]
# The store's records name the host.
AS_LOCALHOST = [
    "unshare",
    "--map-root-user",
    "--uts",
    "sh",
    "-c",
    'hostname localhost && "$0" "$@"',
]


def write_json(path: Path, values: dict[str, Any]) -> None:
    """One line for each entry."""
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in sorted(values.items()))
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def pack(to: Path) -> None:
    def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        path = Path(entry.name)
        entry.uname = entry.gname = ""
        return None if any(map(path.match, PASSING)) else entry

    with tarfile.open(to, "w:gz") as archive:
        archive.add(HOME / "creel.toml", "creel.toml", filter=anonymous)
        archive.add(FOLDER, FOLDER.name, filter=anonymous)


def freeze_state(out: Path) -> None:
    calls, supervisor = Samples(), Samples()
    with ExitStack() as stack:
        federation = Federation(stack)
        federation.tap_managers(calls)
        workload.administer(federation)
        token = federation.yarn("delegation-token", {"renewer": USER})["token"]
        apps = workload.run_apps(federation, token, supervisor)
        creel("failover", "hold")
        write_json(out / "api.json", workload.ask_everything(federation, apps))
        (out / "trace.json").write_text(creel("trace", "export") + "\n")
        (out / "delegation.token").write_text(token + "\n")
        federation.stop_daemons()
        write_json(out / "calls.json", calls.kept)
        write_json(out / "supervisor.json", supervisor.kept)
        log = (FOLDER / "router-1/creel.log").read_text().splitlines(keepends=True)
        (out / "audit.log").write_text("".join(line for line in log if " audit outcome=" in line))
        creel("store", "backup", out / "backup.json")
        pack(out / "folder.tar.gz")
    nodes = json.dumps(znodes.restored(out / "backup.json"), indent=0)
    (out / "znodes.json.gz").write_bytes(gzip.compress(nodes.encode(), mtime=0))


def freeze_plugins(out: Path) -> None:
    for kind, name in PLUGINS.items():
        sources = shutil.ignore_patterns("src", "Cargo.toml")
        shutil.copytree(REPOSITORY / "plugins/policies" / name, out / kind, ignore=sources)
        shutil.copy(REPOSITORY / f"plugins/components/{name}.wasm", out / kind / "plugin.wasm")


def check_anonymous(out: Path) -> None:
    telling = {f"{Path.home()}/", str(REPOSITORY), "registry/src/"}
    for file in filter(Path.is_file, out.rglob("*")):
        data = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        if found := [text for text in telling if text.encode() in data]:
            sys.exit(f"{file} names this machine: {found}")


def main(program: Path) -> None:
    HOME.mkdir()
    shutil.copy(program, HOME / "creel")
    shutil.copy(Path(__file__).with_name("settings.toml"), HOME / "creel.toml")
    out = HOME / creel("--version").split()[-1]
    out.mkdir()
    freeze_state(out)
    freeze_plugins(out / "plugins")
    check_anonymous(out)
    shutil.copytree(out, REPOSITORY / "tests/released" / out.name)
    shutil.rmtree(HOME)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if socket.gethostname() != "localhost":
        os.execvp("unshare", [*AS_LOCALHOST, sys.executable, *sys.argv])
    main(Path(sys.argv[1]))
