from forelore.context import Context
from forelore.memory import (
    consolidating,
    governing,
    projects,
    review,
    rewriting,
    routes,
    workspaces,
)
from forelore.sync import erasing


class GovernanceOperations(Context):
    """Keeping memories true, reviewed and in their place."""

    correct = rewriting.correct
    merge = rewriting.merge
    promote = rewriting.promote
    retire = governing.retire
    forget = governing.retire
    undo = governing.undo
    pin = governing.pin
    update_memory = governing.update_memory
    link = governing.link
    secure_erase = erasing.secure_erase
    review_inbox = review.review_inbox
    resolve_conflict = review.resolve_conflict
    approve = review.approve
    reject = review.reject
    consolidate = consolidating.consolidate
    file_proposals = consolidating.file_proposals
    list_proposals = consolidating.list_proposals
    settle_proposals = consolidating.settle_proposals
    list_workspaces = workspaces.list_workspaces
    list_repos = routes.list_repos
    create_workspace = workspaces.create_workspace
    rename_workspace = workspaces.rename_workspace
    merge_workspaces = workspaces.merge_workspaces
    delete_workspace = workspaces.delete_workspace
    move_memories = workspaces.move_memories
    get_workspace_routing = routes.get_workspace_routing
    set_workspace_routing = routes.set_workspace_routing
    join_repos = projects.join_repos
    split_repo = projects.split_repo

    _part_checkout = projects.part_checkout
    _write_correction = rewriting.write_correction
