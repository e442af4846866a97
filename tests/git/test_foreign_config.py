"""A repository's own config names programs, and none of them is run."""

from tests.histories import grow
from tests.hosts.sessions import Session

COMMANDS = (
    *("remember Cents. --symbol price.py::total", "impact price.py", "check", "check --staged"),
    *("stale", "recall cents", "learn --yes", "graph impact", "hotspots", "doctor"),
    "why price.py:2",
)


def test_no_command_or_hook_runs_one(repo, cli, tmp_path):
    grow(repo, *["price.py schema.sql"] * 6)
    attributes = "* filter=spy diff=spy merge=spy\n"
    repo.commit({".gitattributes": attributes, "price.py": "def total():\n    return 1\n"})
    ran = tmp_path / "ran"
    for key in (
        *("filter.spy.clean", "filter.spy.smudge", "diff.spy.textconv", "diff.spy.command"),
        *("diff.external", "core.fsmonitor", "core.pager", "merge.spy.driver"),
    ):
        repo.git("config", key, f"echo {key} >> {ran}; cat")
    agent = Session(repo.root)
    for number, command in enumerate(COMMANDS * 2):
        # Git reads a file again only if its size has stayed the same.
        repo.write({"price.py": f"def total():\n    return {number % 10}\n"})
        assert cli(*command.split(), cwd=repo.root).exit_code == 0, command
        assert not ran.exists(), (command, ran.read_text())
    agent.prompt(), agent.shell("sed -i s/return/yield/ price.py"), agent.stop()
    assert not ran.exists(), ran.read_text()
    repo.git("status")
    assert ran.exists()
