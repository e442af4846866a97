"""A check as a pull request shows it. Paths and notes stay text in each format.

markdown   the summary
github     annotations, the job's summary, and one comment
files      SARIF, and GitLab's Code Quality report
"""

import shlex

from forelore.advice.findings import Finding, Kind
from forelore.cli.terminal import one_line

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
    source = f" ({finding['subject']})" if finding["kind"] in ("rule", "note") else ""
    step = f" If it still holds: {confirmation(finding)}" if finding["kind"] == "stale" else ""
    return one_line(f"{finding['message']}{quote}{source}{step}", LONGEST)


def confirmation(finding: Finding) -> str:
    return f"forelore stale --confirm {shlex.quote(finding['subject'])}"
