"""The header that gcc opens for each `#include`, under the flags of the project's own build."""

import functools
import json
import os
import re
import shlex
import subprocess
from pathlib import Path

_MARKER = re.compile(r'# (\d+) "(.*)"')
_INCLUDE = re.compile(r'\s*#\s*include\s*([<"].*?[>"])')


def rows(root, paths):
    active = {}
    for entry in json.loads(Path(f"{root}.build/compile_commands.json").read_bytes()):
        compiler, *flags = shlex.split(entry["command"])
        flags = flags[: flags.index("-o")]
        command = [compiler, *flags, "-E", "-dI", "-fdirectives-only", entry["file"]]
        done = subprocess.run(command, cwd=entry["directory"], capture_output=True, check=False)
        search = (compiler, *(f for f in flags if f.startswith(("-I", "-i", "/"))))
        file, line = "", 0
        for text in done.stdout.decode(errors="replace").split("\n"):
            if marker := _MARKER.match(text):
                file, line = (
                    os.path.relpath(Path(entry["directory"], marker[2]), root),
                    int(marker[1]),
                )
                active.setdefault(file, set())
                continue
            if (found := _INCLUDE.match(text)) and not file.startswith(".."):
                active[file].add(line)
                header = _opened(search, (root / file).parent, found[1])
                yield "name", file, line, os.path.relpath(header or "/", root)
            line += 1
    for file in active.keys() & set(paths):
        yield "read", file, 0, ""
        lines = (root / file).read_text(encoding="utf-8", errors="replace").split("\n")
        for number, text in enumerate(lines, 1):
            if _INCLUDE.match(text) and number not in active[file]:
                yield "blind", file, number, ""


@functools.cache
def _opened(search, folder, spelled):
    """Asked on its own, since gcc does not name a header that its guard lets it skip."""
    command = [*search, "-H", "-M", "-MG", "-xc++" if "++" in search[0] else "-xc", "-"]
    asked = f"#include {spelled}\n"
    done = subprocess.run(command, cwd=folder, input=asked, capture_output=True, text=True)
    first = re.search(r"(?m)^\. (.*)", done.stderr)
    return first and folder / first[1]
