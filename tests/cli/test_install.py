"""`scripts/check-install` runs real updates; these are the parts that need no installer."""

import shutil
import subprocess

import pytest

from forelore.admin import updates
from tests.support import run_cli


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        (
            {
                "url": "https://git.example/f.git",
                "vcs_info": {"vcs": "git", "requested_revision": "main"},
            },
            "forelore[ocr] @ git+https://git.example/f.git@main",
        ),
        (
            {"url": "https://files.example/forelore-1-py3-none-any.whl", "archive_info": {}},
            "forelore[ocr] @ https://files.example/forelore-1-py3-none-any.whl",
        ),
        ({"url": "file:///code/my%20copy", "dir_info": {"editable": True}}, "/code/my copy[ocr]"),
    ],
)
def test_an_update_names_its_source_and_keeps_its_extras(origin, source):
    assert {command[-1] for command in updates.commands(origin, ["ocr"])} == {source}


def test_bash_completes_commands_and_options():
    if not shutil.which("bash"):
        pytest.skip("needs bash")
    script = run_cli("completion", "bash").stdout
    assert subprocess.run(["bash", "-n"], input=script, text=True).returncode == 0
    for words, completed in (
        ("forelore rememb", "remember"),
        ("forelore hotsp", "hotspots"),
        ("forelore sync jo", "join"),
        ("forelore help consol", "consolidate"),
        ("forelore help sync jo", "join"),
        ("forelore erase --dry", "--dry-run"),
    ):
        env = {
            "_FORELORE_COMPLETE": "bash_complete",
            "COMP_WORDS": words,
            "COMP_CWORD": str(words.count(" ")),
        }
        assert f"plain,{completed}\n" in run_cli(env=env).stdout
