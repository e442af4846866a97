"""Forelore in real agent hosts. A test sees what reached the model, and what was printed."""

import os
import shutil
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from forelore.models import files
from tests.conftest import MODEL, MODEL_CACHE
from tests.real_hosts.desk import Desk
from tests.real_hosts.shop import furnish

INSTALLED = os.environ.get("FORELORE_TEST_HOSTS")


@pytest.fixture(scope="session")
def new_desk(tmp_path_factory):
    if not INSTALLED:
        pytest.skip("needs the agent hosts: set FORELORE_TEST_HOSTS to what scripts/hosts prints")
    if not files.find(MODEL):
        files.download(MODEL)

    @contextmanager
    def opened():
        with closing(Desk(tmp_path_factory.mktemp("desk"), Path(INSTALLED))) as desk:
            (desk.home / ".cache").mkdir()
            (desk.home / ".cache/huggingface").symlink_to(MODEL_CACHE)
            furnish(desk)
            yield desk
        # Codex's terminal copies the whole program here.
        shutil.rmtree(desk.home / ".codex/packages", ignore_errors=True)

    return opened


@pytest.fixture
def desk(new_desk):
    with new_desk() as opened:
        yield opened
