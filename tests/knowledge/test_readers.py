"""Which files are knowledge, and what is read from records, changelogs and commit messages."""

import base64
import random

import pytest

from forelore.guards import secrets
from forelore.knowledge.explanations import explain
from forelore.knowledge.kinds import kind_of
from forelore.knowledge.pages import read_page
from forelore.text import day
from tests.knowledge.support import WHY


@pytest.mark.parametrize(
    ("message", "why"),
    [
        (WHY, "removal"),
        ('Revert "Batch the writes"\n\nThis reverts commit 1234567abc.', "revert"),
        ('Revert "Bump urllib3"\n\nVersion 2 breaks our proxies.', "revert"),
        ("fix: lock the job\n\nOtherwise two workers take the same one.", "fix"),
        (
            "Release the lock\n\nHolding it in an upload caused all of the other jobs to wait.",
            "reason",
        ),
        ("Migrate from Celery to RQ", "migration"),
        ("feat(api)!: return cents", "breaking"),
        ("Merge pull request #7 from a/b\n\nMigrate from Celery to RQ", "migration"),
        ("Fix crash", ""),
        ("Fix crash\n\nCloses #12\nSigned-off-by: A Person <a@example.invalid>", ""),
        ("Fix typo because it was wrong", ""),
        ("Drop unused import", ""),
        ("Drop Python 3.6", ""),
        ("Deprecate total_seconds", ""),
        ("Bump ruff from 1 to 2", ""),
        ("Release 2.0.0", ""),
        ("Merge branch 'main'", ""),
        (
            "Add a flag (#4)\n\n* Lint\n\n* Revert it\n\nThis reverts commit 1234567.",
            "",
        ),
        ("", ""),
    ],
)
def test_which_commits_explain(message, why):
    assert explain(message).why == why


def test_only_trailers_and_bare_references_leave_a_message():
    links = ", ".join(f"closes https://example.invalid/issues/{n}" for n in range(40))
    # With words after them, such links once took a time that doubled with each.
    facts = f"request-id: is now sent with each call\n{links}, since they had one cause"
    trailers = f"{links}.\nFixes #1, fixes a/b#2\nChange-Id: I12ab\nTested-by: the night shift"
    assert explain(f"Tag calls\n\n{facts}\n\n{trailers}").body == facts


def test_bots_and_short_merges_explain_nothing():
    assert explain(WHY, author="renovate[bot]").why == explain(WHY, is_merge=True).why == ""


def test_which_files_are_knowledge():
    kinds = {
        "rules": "CLAUDE.md api/AGENTS.md .cursorrules .cursor/rules/style.mdc",
        "decision": "docs/adr/0001-queue.md ARCHITECTURE.md doc/decision-records/a.rst",
        "document": "README.md docs/agents.md lib/README.rst docs/releasing.md docs/history-api.md "
        "docs/testing/plan.md docs/license-keys.md docs/api/template-engine.md",
        "changelog": "CHANGELOG.md a/CHANGES.rst NEWS History.rdoc docs/releases/1.2.md",
        None: "LICENSE.md README.ja.md vendor/x/README.md tests/data/a.md app.py history.py "
        "docs/adr/template.md bin/changelog docs/adr/template-short.md docs/license.md "
        "docs/tests/fixtures/a.md tests/docs/a.md LICENSE-APACHE.md",
    }
    wanted = {path: kind for kind, paths in kinds.items() for path in paths.split()}
    assert {path: kind_of(path) for path in wanted} == wanted


@pytest.mark.parametrize(
    ("head", "standing"),
    [
        ("---\nstatus: rejected\n---\n# Queue", ("rejected", "", "")),
        ('---\nstatus: "superseded by ADR-0007"\n---', ("superseded", "ADR-0007", "")),
        ("---\nstatus: accepted\nsuperseded_by: 12\n---", ("superseded", "12", "")),
        ("---\nstatus: accepted\nsuperseded-by: null\n---", ("accepted", "", "")),
        ("+++\nstatus = 'Draft'\n+++", ("proposed", "", "")),
        ("# Queue\n\n## Status\n\nSuperseded by 2", ("superseded", "2", "")),
        ("## Status\n\nAccepted\n\nSupersedes [1. X](0001-x.md)", ("accepted", "", "0001-x.md")),
        ("## Status\nAccepted\nSuperceded by [2](0002-y.md)", ("superseded", "0002-y.md", "")),
        ("## Status\n\n~~Accepted~~ Deprecated", ("deprecated", "", "")),
        ("## Status\n\nAccepted, and partly superseded by 4", ("accepted", "", "")),
        ("## Status\n\nAccepted.\n\nWe rejected Kafka as too large.", ("accepted", "", "")),
        ("## Status\n\nProposed: 2021-03-01\nAccepted: 2021-04-02", ("accepted", "", "")),
        ("## Status\n\nNot accepted", ("rejected", "", "")),
        ("## Status\n\nNot approved", ("rejected", "", "")),
        ("Status: not yet accepted", ("proposed", "", "")),
        ("Status: Accepted, not yet implemented", ("accepted", "", "")),
        ("Status: no longer active", ("deprecated", "", "")),
        ("## Decision status\n\nCancelled", ("rejected", "", "")),
        ("Status: Proposed -> Accepted", ("accepted", "", "")),
        ("Status: Accepted (2020), deprecated (2022)", ("deprecated", "", "")),
        ("# [DEPRECATED] Use Redis", ("deprecated", "", "")),
        ("# Use Redis (superseded by 4)", ("superseded", "4", "")),
        ("# Keep orders (rejected ones too)", ("", "", "")),
        ("> This ADR has been superseded by [4](0004-x.md).", ("superseded", "0004-x.md", "")),
        ("Status: Rejected\n\n### State\n\nKept in Redis.", ("rejected", "", "")),
        ("Status: Rejected\n\n| Path | Status |\n|---|---|\n| / | 200 |", ("rejected", "", "")),
        ("Status\n======\n\nProposed", ("proposed", "", "")),
        ("# Queue\n\n* **Status:** ✅ Approved (2024-01-01)", ("accepted", "", "")),
        ("# Queue\n\n**Status**: _withdrawn_", ("rejected", "", "")),
        ("# Queue\n\nDate: 2024-01-01 | Status: Rejected", ("rejected", "", "")),
        ("| Date | 2024 |\n|---|---|\n| Status | Deprecated |", ("deprecated", "", "")),
        ("| Date | Status |\n|---|---|\n| 2024 | Rejected |", ("rejected", "", "")),
        (":Status: Final", ("accepted", "", "")),
        ("> Superseded by ADR 9.", ("superseded", "ADR 9", "")),
        ("Status: proposed | accepted | rejected | superseded by X", ("", "", "")),
        ("# Queue\n\nCelery was\nreplaced by RQ, and Kafka was rejected.", ("", "", "")),
        ("# Orders\n\n```yaml\nstatus: rejected\n```", ("", "", "")),
        ("# Log\n\n## One\n\nStatus: rejected\n\n## Two\n\nStatus: accepted", ("", "", "")),
    ],
)
def test_a_records_status(head, standing):
    text = f"{head}\n\n## Context\n\nThe draft was rejected twice.\n"
    for data in (text.encode(), text.replace("\n", "\r\n").encode("utf-16")):
        assert read_page("docs/adr/3.md", "decision", data).standing == standing


FIRST = "Dropped the Redis cache, because it served stale prices. " * 3 + "Really."
SECOND = "Added refunds, which take five days. " * 5 + "Truly."
CHANGELOGS = {
    "keep": "# Changelog\n\n## [2.3.0] - 2024-05-01\n\n### Drop Python 3.8\n\n- {0}\n- {1}\n\n"
    "## [2.2] - 2024-01-01\n\n- Old.\n\n[2.3.0]: https://example.invalid/compare\n",
    "generated": "## <small>[2.3.0](https://example.invalid/1.0...9.9) (2024-05-01)</small>\n"
    "### Fixes\n\n* {0}\n* {1}\n\n# 2.2 (2024-01-01)\n\n* Old.\n",
    "rst": "Changes\n=======\n\n.. _new:\n\nVersion 2.3.0\n~~~~~~~~~~~~~\n\nReleased 2024-05-01\n\n"
    "-   {0}\n-   {1}\n\nVersion 2.2\n~~~~~~~~~~~\n\n-   Old.\n",
    "rdoc": "=== v2.3.0 / 2024-05-01\n\n* {0}\n\n* {1}\n\n=== 2.2\n\n* Old.\n",
    "plain": "2.3.0 (2024-05-01)\n  * {0}\n  * {1}\n\n2.2\n  * Old.\n",
    "prose": "# shop 2.3.0, 1 May 2024\n\n{0}\n\n{1}\n\n# shop 2.2\n\nOld.\n",
}


@pytest.mark.parametrize("form", CHANGELOGS)
def test_a_changelog_gives_each_entry_with_its_version(form):
    data = CHANGELOGS[form].format(FIRST, SECOND).encode("utf-8-sig")
    parts = read_page("CHANGES", "changelog", data).parts
    assert [(part.text.lstrip("-* "), part.citation) for part in parts] == [
        (FIRST, "CHANGES, version 2.3.0"),
        (SECOND, "CHANGES, version 2.3.0"),
        ("Old.", "CHANGES, version 2.2"),
    ]
    assert day(parts[0].time) == "2024-05-01"


def test_an_entry_keeps_what_is_nested_in_it():
    entry = f"- {FIRST}\n  - {SECOND}\n\n  ```\n# 1.0 is no heading\n- nor this\n  ```"
    parts = read_page("NEWS.md", "changelog", f"## Unreleased\n{entry}\n- More".encode()).parts
    assert [(part.text, part.citation) for part in parts] == [
        (entry, "NEWS.md, unreleased"),
        ("- More", "NEWS.md, unreleased"),
    ]


@pytest.mark.parametrize("line", ["_2024-05-01_", "*(May 1st, 2024)*", "Released on 1 May 2024."])
def test_a_releases_date_on_a_line_of_its_own(line):
    (part,) = read_page("NEWS.md", "changelog", f"## 2.3\n{line}\n\n- More".encode()).parts
    assert (part.text, day(part.time)) == ("- More", "2024-05-01")


def test_a_page_about_releases_is_a_document():
    text = "# Releases\n\nWe follow semver.\n\n## Cycle\n\n- Patches\n- Minors\n"
    page = read_page("docs/releases.md", "changelog", text.encode())
    assert (page.kind, page.parts[1].citation) == ("document", "docs/releases.md § Cycle")


def test_a_key_in_a_changelog_is_redacted_across_its_empty_line():
    body, kind = base64.encodebytes(random.Random(1).randbytes(900)).decode(), "PGP PRIVATE KEY"
    key = f"-----BEGIN {kind} BLOCK-----\n\n{body}-----END {kind} BLOCK-----"
    page = read_page("CHANGES.md", "changelog", f"## 1.0\n\n- Sign with:\n\n{key}".encode())
    text = " ".join(secrets.redact(part.text) for part in page.parts)
    assert "Sign with" in text and not any(line in text for line in body.split())
