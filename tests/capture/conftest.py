import time

import pytest


@pytest.fixture
def root(repo, service):
    """A checkout on `main`, with a store."""
    repo.commit({"vat.py": "RATE = 20\n", "retry.py": "ATTEMPTS = 10\n"})
    return repo.root


@pytest.fixture
def later(monkeypatch):
    """`later(days)` moves the clock on."""

    def move(days):
        clock = time.time
        monkeypatch.setattr(time, "time", lambda: clock() + days * 86_400)

    return move
