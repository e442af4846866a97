"""Whether each host's hooks really run, from its settings and from the traces that hooks leave."""

import shlex
from contextlib import suppress
from pathlib import Path
from typing import Literal

from typing_extensions import TypedDict

from forelore import adapters
from forelore.capture import projects
from forelore.context import Context
from forelore.errors import ForeloreError
from forelore.operation import operation
from forelore.sessions import runs

State = Literal["running", "silent", "stalled", "broken", "no_hooks", "not_connected", "unreadable"]

_MOST_PROJECTS = 20


class HostStatus(TypedDict):
    name: str
    label: str
    state: State
    """`silent`: it has hooks, and none has ever run. `stalled`: it has been started for days since
    the last one. `broken`: the program that they run is gone."""
    last_hook_at: float | None
    advice: str
    command: str
    """What would put it right, if a command would."""
    failure: str
    """Why a hook last failed, within a day."""


class Hosts(TypedDict):
    hosts: list[HostStatus]
    """Those that are installed or connected."""


@operation("owner", reads_files=True, words="are hooks running connected working agent")
def host_status(ctx: Context) -> Hosts:
    """Say for each agent host on this machine whether its hooks run. `doctor` also tries them."""
    from forelore.admin.projects import list_projects

    projects.require_at_hand(ctx)
    listed = list_projects(ctx)["projects"][:_MOST_PROJECTS]
    roots = [Path(one["root"]) for one in listed if one["root"]]
    folder = runs.folder(ctx.settings)
    failures = [cause.partition(": ") for _, cause in reversed(runs.failures(folder, 86_400))]
    causes, found = {host: cause for host, _, cause in failures}, list[HostStatus]()
    for name in adapters.CONNECTABLE:
        started, ran = (runs.last_run(name, part, folder) for part in ("server", "hook"))
        state, advice = _state(name, roots, started, ran)
        if state != "not_connected" or adapters.is_installed(name):
            needs_it = state in ("broken", "no_hooks", "not_connected")
            found.append(
                HostStatus(
                    name=name,
                    label=adapters.load(name).title,
                    state=state,
                    last_hook_at=ran,
                    advice=advice,
                    command=f"forelore connect {name}" * needs_it,
                    failure=causes.get(name, ""),
                )
            )
    return {"hosts": sorted(found, key=lambda one: -(one["last_hook_at"] or 0))}


def _state(
    name: str, roots: list[Path], started: float | None, ran: float | None
) -> tuple[State, str]:
    from forelore.admin.wiring.connection import Connection

    host, has_server, problem = adapters.load(name), False, ""
    has_hooks = any(map(host.has_package, roots or [Path.home()]))
    for scope in (None, *roots):
        try:
            found = Connection(name, scope)
            has_hooks, has_server = (
                has_hooks or bool(found.hook_commands),
                has_server or (bool(found.server) and (not found.is_shared or found.is_claimed)),
            )
        except ForeloreError as error:
            problem = problem or str(error)
            continue
        if (gone := _gone(found.hook_commands)) and not runs.is_recent(ran):
            return "broken", f"They run {gone}, which is gone."
        if has_hooks:
            break
    # Hooks may be set where Forelore does not look, such as in a company's settings.
    if has_hooks or runs.is_recent(ran):
        if ran and not runs.has_stalled(started, ran):
            return "running", ""
        return "stalled" if ran else "silent", runs.next_step(host)
    if problem:
        return "unreadable", problem
    if has_server:
        return "no_hooks", "It can ask Forelore, but is told nothing unasked."
    return "not_connected", ""


def _gone(commands: list[str | list[str]]) -> str:
    """A bare name is left alone, since the host's PATH may not be this process's."""
    for command in commands:
        with suppress(ValueError, IndexError):
            program = Path((shlex.split(command) if isinstance(command, str) else command)[0])
            if program.is_absolute() and not program.exists():
                return str(program)
    return ""
