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
