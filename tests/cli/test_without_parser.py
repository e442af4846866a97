"""A platform that tree-sitter has no build for."""

from forelore import parts


def test_the_graph_names_what_it_lacks(home, cli, monkeypatch):
    monkeypatch.setattr(parts, "is_installed", lambda module: module != "tree_sitter")
    result = cli("graph", "search", "refund")
    assert result.exit_code and "tree-sitter is not installed" in result.output
