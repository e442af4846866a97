import time
from datetime import UTC, datetime

import pytest

from forelore.search.dates import mentions

WEDNESDAY = datetime(2026, 3, 18, 15, tzinfo=UTC).timestamp()


def day(moment):
    return datetime.fromtimestamp(moment, UTC).date().isoformat()


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("on 2025-07-04", "2025-07-04", "2025-07-04"),
        ("on the 4th of July, 2025?", "2025-07-04", "2025-07-04"),
        ("JUL 4 2025", "2025-07-04", "2025-07-04"),
        ("24.12.2025", "2025-12-24", "2025-12-24"),
        ("12/24/2025", "2025-12-24", "2025-12-24"),
        ("the last week of May 2023", "2023-05-01", "2023-05-31"),
        ("in February", "2026-02-01", "2026-02-28"),
        ("during 2024", "2024-01-01", "2024-12-31"),
        ("Q4 2025", "2025-10-01", "2025-12-31"),
        ("am 4. März 2025", "2025-03-04", "2025-03-04"),
        ("el 4 de septiembre de 2025", "2025-09-04", "2025-09-04"),
        ("что было 4 Января?", "2026-01-04", "2026-01-04"),
        ("2025年9月4日に何を", "2025-09-04", "2025-09-04"),
        ("was war gestern?", "2026-03-17", "2026-03-17"),
        ("yesterday", "2026-03-17", "2026-03-17"),
        ("last Wednesday", "2026-03-11", "2026-03-11"),
        ("last week", "2026-03-09", "2026-03-15"),
        ("last quarter", "2025-10-01", "2025-12-31"),
        ("three days ago", "2026-03-15", "2026-03-15"),
        ("in the past 2 weeks", "2026-03-04", "2026-03-18"),
    ],
)
def test_a_date_is_read_however_it_is_spelled(text, first, last):
    period = mentions(text, WEDNESDAY)[0].periods[0]
    assert (day(period.start), day(period.end - 1)) == (first, last)


@pytest.mark.parametrize("text", ["May I deploy?", "port 2048", "version 1.2.3", "2025-13-45"])
def test_other_text_is_not_a_date(text):
    assert mentions(text, WEDNESDAY) == []


@pytest.fixture
def zone(monkeypatch):
    def move_to(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    yield move_to
    monkeypatch.undo()
    time.tzset()


TOKYO, LOS_ANGELES = "JST-9", "PST8PDT,M3.2.0,M11.1.0"
DEPLOYS = {
    "billing": "2025-09-03T16:00Z",
    "search": "2025-09-04T16:00Z",
    "mail": "2025-09-05T06:30Z",
    "docs": "2025-09-04",
}


def deployed(service, **asked):
    found = service.recall("what happened on 4 September 2025?", **asked)
    return {memory["content"].split()[1] for memory in found["memories"]}, found["context"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [("UTC0", {"search"}), (TOKYO, {"billing"}), (LOS_ANGELES, {"search", "mail"})],
)
def test_a_day_is_the_users_and_a_bare_date_is_everyones(service, zone, name, expected):
    zone(name)
    for what, when in DEPLOYS.items():
        service.remember(f"Deployed {what}", mtype="episodic", valid_from=when)
    found, context = deployed(service)
    assert found == expected | {"docs"}
    assert context.count("(2025-09-04") == len(found)


def test_commits_are_of_the_users_day_too(service, repo, zone, monkeypatch):
    for what, when in list(DEPLOYS.items())[:3]:
        for role in ("AUTHOR", "COMMITTER"):
            monkeypatch.setenv(f"GIT_{role}_DATE", when.replace("Z", ":00Z"))
        repo.touch(what, message=f"Deploy {what}")
    zone(TOKYO)
    assert deployed(service, repo_root=repo.root)[0] == {"billing"}
