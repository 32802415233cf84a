"""An admission plugin: during office hours, apps tagged `backfill` go to a slower queue."""

# A component holds only the modules that are imported here, at the top.
import json
from dataclasses import dataclass

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.admission import Amendment, Verdict, Verdict_Allow, Verdict_Amend
from wit_world.imports.abort import abort
from wit_world.imports.application import App

HOUR_MS = 3_600_000


@dataclass
class Policy:
    """The fields are the `[settings]` of plugin.toml. Hours are in UTC."""

    queue: str = "root.slow"
    opens: int = 9
    closes: int = 17

    def admit(self, now: int, app: App) -> Verdict:
        if "backfill" in app.tags and self.opens <= now // HOUR_MS % 24 < self.closes:
            return Verdict_Amend(Amendment(self.queue, None, ["deferred"], [], None, None))
        return Verdict_Allow()


policy = Policy()


class Settings(exports.Settings):
    def configure(self, text: str) -> None:
        for name, value in json.loads(text).items():
            if name not in vars(policy):
                raise Err(f"unknown setting `{name}`")
            wanted = type(getattr(policy, name))
            if type(value) is not wanted:
                raise Err(f"setting `{name}` must be of type {wanted.__name__}")
            setattr(policy, name, value)


class Admission(exports.Admission):
    def admit(self, now: int, app: App) -> Verdict:
        try:
            return policy.admit(now, app)
        except Exception as error:
            # Without this, the host would see a trap and no message.
            abort(repr(error))
            raise
