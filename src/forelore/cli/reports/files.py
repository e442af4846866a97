"""A check as a file that another tool shows: SARIF 2.1.0, or GitLab's Code Quality report."""

import hashlib
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from forelore import git
from forelore.advice.findings import NOTICES, Finding
from forelore.cli.reports import TITLES, sentence
from forelore.version import __version__


def sarif(findings: Sequence[Finding], warnings: Sequence[str]) -> dict[str, Any]:
    rules = [{"id": kind, "shortDescription": {"text": title}} for kind, title in TITLES.items()]
    notices = [{"level": "warning", "message": _message(one)} for one in warnings]
    run = {
        "tool": {"driver": {"name": "Forelore", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notices}],
        "results": list(map(_result, findings)),
    }
    return {"version": "2.1.0", "runs": [run]}


def code_quality(findings: Sequence[Finding]) -> list[dict[str, Any]]:
    return [
        {
            "description": sentence(one),
            "check_name": f"forelore-{one['kind']}",
            "fingerprint": _fingerprint(one),
            "severity": "info" if one["kind"] in NOTICES else "minor",
            "location": {"path": one["path"], "lines": {"begin": one["line"]}},
        }
        for one in findings
    ]


def _result(finding: Finding) -> dict[str, Any]:
    place = {
        "artifactLocation": {"uri": quote(git.encoded(finding["path"])), "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": finding["line"], "endLine": finding["end_line"]},
    }
    return {
        "ruleId": finding["kind"],
        "level": "note" if finding["kind"] in NOTICES else "warning",
        "message": _message(sentence(finding)),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"forelore/v1": _fingerprint(finding)},
    }


def _message(text: str) -> dict[str, str]:
    """Even in SARIF's plain text, brackets make a link and braces a placeholder."""
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\\\[\]]", r"\\\g<0>", text))}


def _fingerprint(finding: Finding) -> str:
    """The same after a push that moves its lines."""
    detail = finding["message"] if finding["kind"] == "malformed" else ""
    said = ascii((finding["kind"], finding["path"], finding["subject"], detail))
    return hashlib.sha256(said.encode()).hexdigest()[:32]
