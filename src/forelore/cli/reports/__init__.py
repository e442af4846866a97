"""A check as a pull request shows it. Paths and notes stay text in each format.

markdown   the summary
github     annotations, the job's summary, and one comment
files      SARIF, and GitLab's Code Quality report
"""

from forelore.advice.findings import Finding, Kind
from forelore.cli.terminal import one_line
from forelore.git.ignore import is_note_path

TITLES: dict[Kind, str] = {
    "forgotten": "Probably forgotten",
    "reversal": "Goes back on earlier commits",
    "stale": "Notes that may be untrue now",
    "rule": "Rules that may be broken",
    "malformed": "Notes that cannot be used as they are",
    "note": "Notes on the changed lines",
}
LONGEST = 4096


def sentence(finding: Finding) -> str:
    """All of it on one line."""
    quote = f' "{finding["quote"]}"' if finding["quote"] else ""
    source = f" ({finding['subject']})" if finding["kind"] in ("stale", "rule", "note") else ""
    is_shared = finding["kind"] == "stale" and is_note_path(finding["subject"])
    step = " Edit or delete it, or confirm it with: forelore stale --confirm PATH" * is_shared
    return one_line(f"{finding['message']}{quote}{source}{step}", LONGEST)
