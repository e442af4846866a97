"""The words for each action of the audit trail. They are here so that a filter can match them."""

UNQUOTED = "a memory"
"""Stands for one that is erased, or not approved."""
VERSIONED = ("remember", "correct", "merge", "promote", "undo", "resolve_conflict")
"""Their first target is what was made or kept. The others are what that took the place of."""

_VERBS = {
    "remember": "saved",
    "correct": "corrected",
    "merge": "merged",
    "promote": "promoted",
    "retire": "retired",
    "undo": "undid a change to",
    "pin": "pinned",
    "unpin": "unpinned",
    "link": "linked",
    "unlink": "unlinked",
    "link_symbol": "tied code to",
    "approve": "approved",
    "reject": "rejected",
    "confirm": "confirmed",
    "update_memory": "edited",
    "move_memories": "moved",
    "resolve_conflict": "settled a conflict over",
    "archive": "archived",
    "digest": "summarised events as",
    "secure_erase": "erased",
}
_DEEDS = {
    "start_session": "started a session",
    "track_session": "worked in a session",
    "end_session": "ended a session",
    "close_thread": "closed a thread of a session",
    "accept_proposal": "accepted a proposal",
    "dismiss_proposal": "dismissed a proposal",
    "record_event": "logged an event",
    "secure_erase": "erased a passage, a handoff or an event",
    "import": "imported memories",
    "link": "linked imported passages",
    "sync": "synced with another device",
    "create_workspace": "created a workspace",
    "describe_workspace": "described a workspace",
    "rename_workspace": "renamed a workspace",
    "merge_workspaces": "merged two workspaces",
    "delete_workspace": "deleted a workspace",
    "join_repos": "joined two repositories",
    "split_repo": "split a repository",
    "set_workspace_routing": "chose the workspace of a repository",
    "create_token": "issued a token",
    "revoke_token": "revoked a token",
    "save_settings": "changed the settings",
    "restore": "restored a backup",
}
_REPLACED = "replaced"
KNOWN = tuple(_VERBS | _DEEDS)


def is_memory(target: str) -> bool:
    return target.startswith("mem_")


def deed(action: str, target: str, *, is_further: bool = False) -> str:
    """For a memory, the words that come before its text."""
    if is_memory(target) and action in _VERBS:
        return _REPLACED if is_further and action == "remember" else _VERBS[action]
    if action in _VERBS and action not in _DEEDS:
        return f"{_VERBS[action]} memories"
    # An action that is not known came with an import from another product.
    return _DEEDS.get(action) or f"ran {action.replace('_', ' ')}"


def actions_with(word: str) -> list[str]:
    """The known actions that may be told with this word, in lower case."""
    return [
        action
        for action in KNOWN
        if word in f"{deed(action, 'mem_')} {deed(action, 'mem_', is_further=True)}"
        or word in deed(action, "")
    ]
