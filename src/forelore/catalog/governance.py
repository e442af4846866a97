from forelore.admin import erasure, repositories, workspaces
from forelore.context import Context
from forelore.memory import consolidation, edits, review, revisions


class GovernanceOperations(Context):
    """Keeping memories true, reviewed and in their place."""

    correct = revisions.correct
    merge = revisions.merge
    promote = revisions.promote
    retire = edits.retire
    forget = edits.retire
    undo = edits.undo
    pin = edits.pin
    update_memory = edits.update_memory
    link = edits.link
    secure_erase = erasure.secure_erase
    review_inbox = review.review_inbox
    resolve_conflict = review.resolve_conflict
    approve = review.approve
    reject = review.reject
    consolidate = consolidation.consolidate
    file_proposals = consolidation.file_proposals
    list_proposals = consolidation.list_proposals
    settle_proposals = consolidation.settle_proposals
    list_workspaces = workspaces.list_workspaces
    list_repos = repositories.list_repos
    create_workspace = workspaces.create_workspace
    rename_workspace = workspaces.rename_workspace
    merge_workspaces = workspaces.merge_workspaces
    delete_workspace = workspaces.delete_workspace
    move_memories = workspaces.move_memories
    get_workspace_routing = repositories.get_workspace_routing
    set_workspace_routing = repositories.set_workspace_routing
    join_repos = repositories.join_repos
    split_repo = repositories.split_repo

    _part_checkout = repositories.part_checkout
    _write_correction = revisions.write_correction
