"""Each test gets its own home, and none sees the developer's store, config or git settings."""

import gc
import os
import re
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from forelore import MemoryService
from tests.stores import KeptDatabase, database, new_store
from tests.support import Repo

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
RECORDED = os.environ.get("FORELORE_TEST_RECORDED")
# Taken before any test moves HOME, so that the model is downloaded once.
MODEL_CACHE = os.environ.get("HF_HOME") or str(Path.home() / ".cache" / "huggingface")

# Every core is busy already, and each process's idle threads would spin.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
# As the command does: a tenth of the time would go on finding no garbage.
gc.set_threshold(200_000)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"A skip is a failure in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def git_template(tmp_path_factory):
    """Git's own is mostly samples of hooks, which each repository would copy."""
    folder = tmp_path_factory.mktemp("template")
    (folder / "hooks").mkdir()
    (folder / "info").mkdir()
    (folder / "info/exclude").touch()
    return folder


@pytest.fixture(autouse=True)
def home(request, tmp_path_factory, git_template, monkeypatch):
    """FORELORE_HOME. The model is off unless the test asks for `model`."""
    for name in list(os.environ):
        if name.startswith(("FORELORE_", "GIT_", "XDG_", "CLAUDE_", "CODEX_", "GEMINI_")):
            monkeypatch.delenv(name)
    user = tmp_path_factory.mktemp("user")
    variables = {
        "HOME": user,
        "USERPROFILE": user,
        "HF_HOME": MODEL_CACHE,
        "FORELORE_HOME": user / "forelore",
        "FORELORE_EMBED_MODEL": "",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_TEMPLATE_DIR": git_template,
    }
    for role in ("AUTHOR", "COMMITTER"):
        variables |= {f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.invalid"}
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(user)
    failures = request.session.testsfailed
    yield user / "forelore"
    # Files that have reached the disk take far longer to remove, and a later run would wait.
    if request.session.testsfailed == failures:
        shutil.rmtree(user, ignore_errors=True)


@pytest.fixture
def model(home, monkeypatch):
    """Turn the real embedding model on. Name it before `service` among a test's arguments."""
    if not find_spec("onnxruntime"):
        pytest.skip("needs onnxruntime, which has no build for this Python")
    monkeypatch.setenv("FORELORE_EMBED_MODEL", MODEL)


@pytest.fixture
def postgres_url():
    """The URL of a new, empty database."""
    with database() as url:
        yield url


@pytest.fixture
def service(home):
    """The store in the test's home, which the CLI also uses."""
    with new_store(home / "forelore.db") as opened:
        yield opened


@pytest.fixture(scope="session")
def kept_database():
    with KeptDatabase() as kept:
        yield kept


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, home, kept_database, monkeypatch):
    """Like `service`, once on each engine."""
    postgres = request.param == "postgresql"
    target = kept_database.emptied() if postgres else home / "forelore.db"
    monkeypatch.setenv("FORELORE_DB", str(target))
    with (MemoryService.create if postgres else new_store)(target) as opened:
        yield opened


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "shop")


@pytest.fixture(scope="session")
def originals(tmp_path_factory):
    return tmp_path_factory.mktemp("originals")


@pytest.fixture
def built(repo, originals):
    """`built(build)` is `repo` as `build(repo)` leaves it. Only its first test has to run that."""

    def copy(build):
        if not (original := originals / f"{build.__module__}.{build.__name__}").exists():
            build(repo)
            repo.git("repack", "-adq")  # Fewer files to copy.
            shutil.copytree(repo.root, original)
        else:
            shutil.copytree(original, repo.root, dirs_exist_ok=True)
            repo.git("update-index", "--refresh")
        return repo

    return copy


@pytest.fixture
def cli(monkeypatch):
    """Run `forelore ARGS` in this process; `tests.support.run_cli` starts a real one."""
    from forelore.cli.main import main

    def invoke(*args, cwd=None, stdin=None):
        if cwd:
            monkeypatch.chdir(cwd)
        return CliRunner().invoke(main, list(map(str, args)), input=stdin, catch_exceptions=False)

    return invoke


@pytest.fixture
def recorded():
    """The folder with Engraphis's recorded schemas and a real database of each product."""
    if not RECORDED:
        pytest.skip("needs the recorded interfaces: set FORELORE_TEST_RECORDED to their folder")
    return Path(RECORDED)


@pytest.fixture
def nothing_said_can_be_remembered(monkeypatch):
    """The echo guard knows advice by its wording, so it must follow every change of that."""
    from forelore.guards.echo import without_echo
    from tests.hosts.sessions import Session

    said = Session.said

    def checked(*arguments, **fields):
        text = said(*arguments, **fields)
        assert without_echo(re.sub("</?forelore>", "", text)).strip() == ""
        return text

    monkeypatch.setattr(Session, "said", checked)


@pytest.fixture
def waits(monkeypatch):
    """The pauses before a provider is asked again, which are noted and not taken."""
    from forelore.models import posting

    monkeypatch.setattr(posting, "sleep", (taken := []).append)
    return taken
