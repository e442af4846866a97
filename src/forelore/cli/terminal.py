"""Reading from and printing to the terminal, for every command."""

import io
import json
import re
import sys
from collections.abc import Callable, Iterable
from typing import IO, TypeVar

import click

from forelore.errors import ValidationError
from forelore.limits import MAX_CONTENT
from forelore.records import Memory
from forelore.text import day, shorten

Result = TypeVar("Result")

PARTIAL = 3
"""The exit code when only part of the work could be done."""

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def text_argument(given: str) -> str:
    """An argument's text, or standard input for `-`."""
    return read_text(sys.stdin.buffer, 4 * MAX_CONTENT) if given == "-" else given


def read_text(file: IO[bytes], most_bytes: int) -> str:
    data = file.read(most_bytes + 1)
    if len(data) > most_bytes:
        raise ValidationError(f"The input is over the limit of {most_bytes:,} bytes.")
    # PowerShell writes UTF-16.
    codec = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    try:
        return io.TextIOWrapper(io.BytesIO(data), codec).read()
    except UnicodeDecodeError as error:
        raise ValidationError("The input is not UTF-8 text. Save it as UTF-8.") from error


def emit(result: Result, as_json: bool, render: Callable[[Result], Iterable[str] | str]) -> None:
    """Print a result as JSON, or as the lines that `render` gives. Styles are dropped in a pipe."""
    if as_json:
        click.echo(json.dumps(result, indent=2))
        return
    lines = render(result)
    for line in [lines] if isinstance(lines, str) else lines:
        click.echo(line)


def confirm(question: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise ValidationError("Nothing was changed: there is no terminal to ask on. Add --yes.")
    click.confirm(question, abort=True, err=True)


def printable(text: str) -> str:
    """Stored text and file names, without the characters that would drive a terminal."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str, width: int = 100) -> str:
    return printable(shorten(text, width))


def dim(text: str) -> str:
    return click.style(text, dim=True)


def bold(text: str) -> str:
    return click.style(text, bold=True)


def memory_line(memory: Memory) -> str:
    origin = memory["provenance"]
    text = one_line(memory["content"])
    if origin["source"] == "checkout":
        # A reason follows its subject, and would be cut off.
        text = f"{dim(one_line(origin['citation']))}  {one_line(memory['content'], 400)}"
    # A page that has not been dated yet has no time.
    date = (
        day(memory["valid_from"]) if memory["valid_from"] or origin["source"] != "checkout" else ""
    )
    if newer := memory.get("followed_by"):
        text += click.style(f"  [may be outdated by {newer[0]['id']}]", fg="yellow")
    return f"{dim(memory['id'])}  {dim(f'{date:10}')}  {text}"
