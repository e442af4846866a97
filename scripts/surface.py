"""What programs may rely on: whatever the user docs show, a line for each, in tests/surface.txt.

That file also knows the last release, so that no git history is needed. A line with `+` is new
since then, and may still go. One with `-` was released and is gone, and needs an upgrade step.
"""

import inspect
import re
from pathlib import Path
from typing import get_type_hints

import click

import forelore
from forelore.catalog import OPERATIONS
from forelore.cli.main import main as root_command
from forelore.compat.engraphis.routes import ROUTES
from forelore.mcp import profiles

ROOT = Path(__file__).parent.parent
FILE = ROOT / "tests" / "surface.txt"
OPENERS = {"forelore.open": forelore.open, "MemoryService.create": forelore.MemoryService.create}

_FOR_DEVELOPERS = ("architecture.md", "benchmarks.md")


def today():
    pages = [page for page in (ROOT / "docs").glob("*.md") if page.name not in _FOR_DEVELOPERS]
    shown = _code_in("\n".join(page.read_text("utf-8") for page in (ROOT / "README.md", *pages)))
    return {*_library(shown), *_commands(), *_tools(shown), *_routes(shown)}


def released(recorded):
    return {line[2:] for line in recorded.splitlines() if line[0] != "+"}


def listing(before, now):
    marks = dict.fromkeys(now, "+") | {line: " " if line in now else "-" for line in before}
    return "".join(f"{marks[line]} {line}\n" for line in sorted(marks))


def unexplained(before, now, changelog):
    """The lines that are gone, and that no row under "Unreleased" names in its code spans."""
    section = changelog.partition("\n## Unreleased")[2].partition("\n## ")[0]
    rows = [_code_in(row) for row in section.splitlines()]

    def names(line):
        owner, _, member = line.partition(": ")
        # A step for a whole command or operation covers all that it had.
        words = owner.split()[1:] + (member.split()[-1:] if owner in now else [])
        return set(words) - {"forelore"}

    return sorted(line for line in before - now if not any(names(line) <= row for row in rows))


def parameters(function):
    """As a caller gives them: without an operation's context."""
    return [one for one in inspect.signature(function).parameters.values() if one.name != "ctx"]


def result_keys(function):
    return list(get_type_hints(get_type_hints(function)["return"]))


def commands(command=root_command, parent=None, name="forelore"):
    context = click.Context(
        command, parent, name, terminal_width=100, max_content_width=100, **command.context_settings
    )
    yield context
    for child in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(context, child), context, child)


def _library(shown):
    """All but the exports is in docs/operations.md."""
    yield from (f"export {name}" for name in forelore.__all__ if name in shown)
    for name, function in OPENERS.items():
        yield from _with_members(f"function {name}", _arguments(function))
    for found in OPERATIONS.values():
        keys = [f"result {key}" for key in result_keys(found.call)]
        members = [f"effect {found.effect}", *_arguments(found.call), *keys]
        yield from _with_members(f"operation {found.name}", members)


def _arguments(function):
    for position, one in enumerate(parameters(function)):
        yield f"argument {one.name}"
        if one.kind is one.POSITIONAL_OR_KEYWORD:
            yield f"position {position} {one.name}"


def _commands():
    """All of it is in docs/cli.md."""
    for context in commands():
        options = [one for one in context.command.params if isinstance(one, click.Option)]
        flags = [flag for one in options for flag in (*one.opts, *one.secondary_opts)]
        yield from _with_members(f"command {context.command_path}", flags)


def _tools(shown):
    """The other profiles' tools are compared with their products' own, in tests/compat."""
    yield from (f"profile {name}" for name in profiles.NAMES)
    for tool in profiles.load("native").tools:
        if tool.name in shown:
            yield from _with_members(f"tool {tool.name}", shown & tool.schema["properties"].keys())


def _routes(shown):
    """Those under /v1 are the operations."""
    paths = {f"/api{route.split()[1]}" for route in ROUTES}
    return (f"route {path}" for path in paths & shown)


def _with_members(owner, members):
    return [owner, *(f"{owner}: {member}" for member in members)]


def _code_in(markdown):
    """The names in its code spans and blocks, whole and by their dotted parts."""
    code = " ".join(span for _, span in re.findall(r"(```|`)(.+?)\1", markdown, re.DOTALL))
    return {*re.findall(r"[\w./-]+", code), *re.findall(r"[\w/-]+", code)}
