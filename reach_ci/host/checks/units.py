"""A systemd unit is running. Of a pattern such as `*`, no unit has failed."""

from collections.abc import Iterator

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ToolError
from reach_ci.core.process import child_environment, run_process
from reach_ci.host.checks import Observation, Watched

_PROPERTIES = "--property=Id,LoadState,ActiveState,SubState,Result,Type,TriggeredBy"


def check(watched: Watched, deadline: Deadline) -> Iterator[Observation]:
    finished = run_process(
        ["systemctl", "show", _PROPERTIES, "--", watched.subject], deadline, env=child_environment({})
    )
    if finished.code:
        raise ToolError(f"systemctl {finished.last_words}")
    blocks = finished.output.decode(errors="replace").split("\n\n")
    units = [dict(line.partition("=")[::2] for line in block.splitlines()) for block in blocks if block.strip()]
    if any(sign in watched.subject for sign in "*?["):
        failed = [_failed(unit)._replace(part=unit["Id"]) for unit in units if unit.get("ActiveState") == "failed"]
        yield from failed or [Observation(f"No unit that matches {watched.shown} has failed")]
        return
    unit = {"Id": watched.shown} | (units[0] if units else {})
    name, state = unit["Id"], unit.get("ActiveState", "")
    # These are meant to rest until a timer or a socket starts them.
    may_rest = unit.get("Type") == "oneshot" or bool(unit.get("TriggeredBy"))
    if unit.get("LoadState", "not-found") == "not-found":
        yield Observation(f"There is no unit {name}", "critical", "Check its name with `systemctl list-unit-files`.")
    elif state == "failed" or unit.get("SubState") == "auto-restart":
        yield _failed(unit)
    elif state == "inactive" and not may_rest:
        yield Observation(f"{name} is not running", "critical", f"`systemctl status {name}` says why.")
    else:
        yield Observation(f"{name} is {state}")


def _failed(unit: dict[str, str]) -> Observation:
    name = unit["Id"]
    return Observation(
        f"{name} has failed", "critical", f"Its result is {unit.get('Result')}; see `journalctl -u {name}`."
    )
