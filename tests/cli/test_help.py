"""The front door, and the ways from it to every other command."""

import re
import shlex

import pytest

from tests.support import imports

DAILY = [
    "init",
    "connect",
    "learn",
    "doctor",
    "ask",
    "remember",
    "impact",
    "check",
    "stale",
    "dashboard",
]


def listed(text):
    return re.findall(r"(?m)^  ([a-z][a-z-]*)  +[A-Z]", text)


def test_the_front_door_has_ten_commands_on_one_screen(cli):
    text = cli("--help").stdout
    assert listed(text) == DAILY
    assert len(text.splitlines()) < 24 and max(map(len, text.splitlines())) < 80
    assert cli().output == cli("-h").stdout == cli("help").stdout == text


def test_its_example_works(cli, repo):
    repo.touch("shop/cart.py")
    examples = re.findall(r"(?m)^  forelore (.*)", cli("--help").stdout)
    saved, shown = (cli(*shlex.split(line), cwd=repo.root) for line in examples)
    assert saved.stdout.startswith("Saved") and "Prices are in cents." in shown.stdout


@pytest.mark.parametrize("arguments", [["--help"], ["help"], ["completion", "bash"]])
def test_it_imports_no_command(arguments):
    output, modules = imports(arguments, "")
    assert output and {name for name in modules if name.startswith("forelore.")} <= {
        f"forelore.{name}"
        for name in ("__main__", "cli", "cli.main", "errors", "telemetry", "version")
    }
    assert not modules & {"apsw", "pydantic_core"}


def test_help_all_lists_every_command_and_each_has_its_own_help(cli):
    names = listed(cli("help", "all").stdout)
    assert {*DAILY, "hotspots", "remember-many", "hook"} < set(names)
    for words in (*([name] for name in names), ["sync", "join"]):
        text = cli("help", *words).stdout
        assert text == cli(*words, "--help").stdout
        assert " ".join(words) in text.splitlines()[0]


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("imapct a.py", "Did you mean 'impact'"),
        ("hotspot", "Did you mean 'hotspots'?"),
        ("Recall", "Did you mean 'recall'"),
        ("help consolidat", "Did you mean 'consolidate'?"),
        ("help sync jion", "Did you mean 'join'?"),
        ("help pin it", "has no subcommands"),
        ("xyzzy", "See 'forelore help all'."),
    ],
)
def test_a_mistyped_command_gets_the_nearest_one(cli, typed, said):
    done = cli(*typed.split())
    assert done.exit_code == 2 and said in done.stderr
