"""A tour on a throwaway project: demo."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click
from typing_extensions import TypedDict

from forelore.cli.options import json_option
from forelore.cli.terminal import bold, dim, emit
from forelore.context import Context
from forelore.settings import PREFIX, Settings

if TYPE_CHECKING:
    from forelore.advice.check import Check
    from forelore.impact.report import Impact

NOTE = "Billing cuts the report's columns by position. When a column is added, renumber -f here."
TASK = "Add a refund column to the report"


class Demo(TypedDict):
    impact: "Impact"
    note_id: str
    impact_with_note: "Impact"
    told: list[str]
    """By the hooks: at the prompt, and on opening the file."""
    check: "Check"


@click.command()
@click.option("--dashboard", is_flag=True, help="Open the dashboard on a larger project.")
@click.option("--no-open", is_flag=True, help="With --dashboard: only print the link.")
@json_option
def demo(dashboard: bool, no_open: bool, as_json: bool) -> None:
    """See it work on a throwaway project. Your own store is not touched."""
    import tempfile

    if dashboard and as_json:
        raise click.UsageError("--dashboard prints no result, so it does not go with --json.")
    with tempfile.TemporaryDirectory(prefix="forelore-demo-", ignore_cleanup_errors=True) as folder:
        if dashboard:
            _show(Path(folder).resolve(), no_open)
        else:
            emit(_run(Path(folder).resolve()), as_json, _story)


def _settings(folder: Path, model: str = "") -> dict[str, str]:
    # The user's settings might name a team's store, a key, or a model that has to be downloaded.
    blank = {name.removeprefix(PREFIX): "" for name in os.environ if name.startswith(PREFIX)}
    return blank | {"HOME": str(folder / "home"), "EMBED_MODEL": model}


def _show(folder: Path, no_open: bool) -> None:
    import signal

    from forelore.cli.demo import sessions, store
    from forelore.cli.servers import serve_and_open
    from forelore.models import files
    from forelore.web.config import configure

    # Being told to stop must delete the project too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    click.echo(dim("Making a throwaway project, which is deleted when you stop."))
    model = files.DEFAULT_MODEL if files.find(files.DEFAULT_MODEL, "") else ""
    with Context(Settings(_settings(folder, model))) as ctx:
        roots = tuple(map(str, store.fill(ctx, folder)))
        sessions.play(ctx, Path(roots[0]))
        serve_and_open(ctx, configure(ctx.settings, port=0, roots=roots), no_open)


def _run(folder: Path) -> Demo:
    from forelore.advice.check import check
    from forelore.cli.demo import agent, projects
    from forelore.impact.report import impact
    from forelore.memory.writes import remember

    root, settings = folder / "shop", _settings(folder)
    file = {"file_path": str(root / projects.WRITER)}
    projects.build_report(root)
    with Context(Settings(settings)) as ctx:
        first = impact(ctx, [projects.WRITER], repo_root=str(root))
        saved = remember(ctx, NOTE, repo_root=str(root), files=[projects.JOB])
        second = impact(ctx, [projects.WRITER], repo_root=str(root))
        told = [
            agent.told(root, settings, "UserPromptSubmit", prompt=TASK),
            agent.told(root, settings, "PostToolUse", tool_name="Read", tool_input=file),
        ]
        projects.add_column(root, "refund")
        checked = check(ctx, repo_root=str(root))
    return Demo(
        impact=first, note_id=saved["id"], impact_with_note=second, told=told, check=checked
    )


def _story(result: Demo) -> Iterator[str]:
    from forelore.cli.demo.projects import JOB, WRITER
    from forelore.cli.impact import check_lines, impact_lines

    steps = (
        (
            "A Python module writes a report, and a shell job cuts its columns by position.\n"
            "Neither names the other. You are about to edit the module, so you ask:",
            f"$ forelore impact {WRITER}",
            impact_lines(result["impact"], False),
        ),
        (
            "You find out why, and leave a note on the job.",
            f'$ forelore remember "{NOTE}" --file {JOB}',
            [f"Saved {result['note_id']}"],
        ),
        (
            "A connected agent has to ask nothing. Its hooks answer the prompt,",
            f"> {TASK}",
            result["told"][0].splitlines(),
        ),
        ("and then the file that it opens.", f"> Read {WRITER}", result["told"][1].splitlines()),
        (
            "And if someone adds a column and still forgets the job:",
            "$ forelore check",
            check_lines(result["check"], "Medium"),
        ),
    )
    for explanation, action, lines in steps:
        yield from (dim(explanation), "", bold(action), *lines, "")
    yield dim("That project is now deleted. In one of your own, try: forelore impact FILE")
