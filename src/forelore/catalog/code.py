from forelore.context import Context
from forelore.graph import export, reach, search
from forelore.memory import anchors
from forelore.memory.stale import confirm, stale


class CodeOperations(Context):
    """The code graph, and notes that their code has outgrown."""

    index_repo = search.index_repo
    search_code = search.search_code
    code_path = search.code_path
    link_symbol = search.link_symbol
    query_code = search.query_code
    explain_code = search.explain_code
    code_impact = reach.code_impact
    compare_branches = reach.compare_branches
    export_code_graph = export.export_code_graph
    install_merge_driver = export.install_merge_driver
    stale = stale
    confirm = confirm
    _anchors_of = anchors.anchors_of
    _live_anchors = anchors.live_anchors
    _anchored_memories = anchors.anchored_memories
    _change_anchors = anchors.change_anchors
