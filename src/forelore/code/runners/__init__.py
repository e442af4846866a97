"""The command that runs some tests, where the project's own files make it evident.

Each module here has a `command` for one ecosystem, which gives `None` unless it is sure.
"""

import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from forelore.code.grammars import language_of
from forelore.code.intents import Intent, groups_of
from forelore.code.runners import cargo, go, javascript, jvm, python, ruby
from forelore.code.runners.target import Choice, Run, Target

LONGEST = 300
"""A command that would be longer runs the tests' groups instead, or their file."""

_RUNNERS: dict[str, Callable[[Target], Run | None]] = {
    "python": python.command,
    "javascript": javascript.command,
    "typescript": javascript.command,
    "tsx": javascript.command,
    "go": go.command,
    "rust": cargo.command,
    "java": jvm.command,
    "kotlin": jvm.command,
    "rb": ruby.command,
}


def command_for(root: Path, path: str, tests: Sequence[Intent] = ()) -> str:
    """For a POSIX shell in `root`: the tests, or else the whole file. Empty unless evident."""
    runner = _RUNNERS.get(language_of(path) or path.rpartition(".")[2])
    if not runner or not path.isprintable():
        return ""
    for choices in (_choices(tests, None), _choices(tests, 1), []):
        target = Target(root, path, choices)
        if not target.source or not (run := runner(target)):
            return ""
        line = shlex.join(run.words)
        if run.folder:
            line = f"(cd {shlex.quote(target.argument(run.folder))} && {line})"
        if len(line) <= LONGEST:
            break
    return line


def _choices(tests: Sequence[Intent], depth: int | None) -> list[Choice]:
    """A group stands for its tests if all of them are asked for. None means the whole file."""
    counts = Counter(group for test in set(tests) for group in groups_of(test))
    chosen: dict[Choice, None] = {}
    for test in tests:
        groups = zip(groups_of(test), test.sizes, strict=True)
        whole = (group for group, size in groups if counts[group] == size > 1)
        names = next(whole, test.names)[:depth]
        if not names or not all(map(str.isprintable, names)):
            return []
        chosen[Choice(names, test.is_named and names == test.names)] = None
    wider = {choice.names for choice in chosen}
    return [c for c in chosen if not any(c.names[:at] in wider for at in range(1, len(c.names)))]
