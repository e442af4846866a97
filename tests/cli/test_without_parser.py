"""A platform that tree-sitter has no build for."""

import pytest

from forelore import parts
from forelore.code.grammars import family_of, lack_of
from forelore.errors import UnavailableError

CAUSE = "tree-sitter is not installed"


@pytest.fixture(autouse=True)
def no_parser(repo, monkeypatch):
    repo.commit({"pay.py": "def refund(): ...\n"})
    monkeypatch.setattr(parts, "is_installed", lambda module: module != "tree_sitter")
    lack_of.cache_clear()
    family_of.cache_clear()
    yield
    lack_of.cache_clear()
    family_of.cache_clear()


@pytest.mark.parametrize(
    "command",
    ["graph search refund", "remember Slow. --symbol refund", "impact pay.py --symbol refund"],
)
def test_a_command_names_what_it_lacks(home, cli, repo, command):
    result = cli(*command.split(), cwd=repo.root)
    assert result.exit_code and CAUSE in result.output


def test_the_library_names_what_it_lacks(service, repo):
    with pytest.raises(UnavailableError, match=CAUSE):
        service.code_impact(["pay.py"], repo_root=str(repo.root))
