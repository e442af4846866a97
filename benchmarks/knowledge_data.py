"""The questions on public repositories, and whether a passage is a right source for one."""

import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks.recall_data import cases


class Question(NamedTuple):
    text: str
    sources: list[str]
    """As the file of questions has them. There are none if nothing answers it."""

    def is_answered_by(self, origin: str, text: str) -> bool:
        """`origin` is a path, or a commit's id of at least ten digits."""
        return any(
            (name == "*" or origin.endswith(name) or origin.startswith(name))
            and re.search(pattern, text.replace("`", ""), re.IGNORECASE)
            for name, _, pattern in (source.partition(":") for source in self.sources)
        )


def repositories(name: str, clones: Path) -> dict[Path, list[Question]]:
    """By the folder of each clone, which must be at the commit that the questions are for."""
    found = {}
    for heading, rows in cases(name).items():
        folder, commit = heading.split()
        asked = ["git", "-C", clones / folder, "rev-parse", "HEAD"]
        if subprocess.run(asked, capture_output=True, text=True).stdout.strip() != commit:
            sys.exit(f"{clones / folder} must be a clone that is at {commit}.")
        found[clones / folder] = [Question(r[0], [] if r[1] == "-" else r[1].split()) for r in rows]
    return found
