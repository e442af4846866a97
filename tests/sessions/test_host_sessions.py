from forelore.access.place import Place
from forelore.sessions.handoffs import Activity


def test_each_agent_joins_its_own_hosts_last_active_session_once(store):
    def track(host, key, *files):
        return Activity(host, key, files, place=Place(repo="shop")).answer(store._ctx)

    def start(client, goal):
        return store.start_session(repo="shop", agent=client, client=client, goal=goal)[
            "session_id"
        ]

    left, right, editor = track("claude", "left"), track("claude", "right"), track("cursor", "x")
    assert track("claude", "left") == left
    assert start("claude-code", "tax") == left
    assert start("claude-code", "refunds") == right
    assert start("copilot", "docs") not in (left, right, editor)
    assert start("cursor-vscode", "docs") == editor

    store.end_session(left, summary="Tax is done.")
    assert track("claude", "left", "late.py") == left
    following = start("claude-code", "invoices")
    assert track("claude", "left", "invoice.py") == following != left
    handoff = store.start_session(repo="shop")["bootstrap"]
    assert (handoff["files"], handoff["edited_since"]) == (["late.py"], ["invoice.py"])
    assert 'Edited since: "invoice.py"' in store.proactive_context(repo="shop")["context_summary"]
