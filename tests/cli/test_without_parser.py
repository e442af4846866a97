"""A platform that tree-sitter has no build for."""

from click.testing import CliRunner

from forelore import parts
from forelore.cli.graph import graph


def test_the_graph_names_what_it_lacks(home, monkeypatch):
    monkeypatch.setattr(parts, "is_installed", lambda module: module != "tree_sitter")
    result = CliRunner().invoke(graph, ["search", "refund"])
    assert result.exit_code and "tree-sitter is not installed" in str(result.exception)
