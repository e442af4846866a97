"""A handoff is never overwritten."""

from tests.hosts.sessions import Session, tools
from tests.sync.devices import Device


def handoffs(service):
    return sorted(
        (one["summary"], one["open_threads"])
        for one in service.list_sessions()["sessions"]
        if one["summary"]
    )


def test_work_after_a_cleared_context_leaves_its_own(service, repo):
    call = tools(service, repo.root)
    call("session", action="end", summary="First.", open_threads=["Docs"])
    Session(repo.root).start("clear")
    call("session", action="end", summary="Second.")
    assert handoffs(service) == [("First.", ["Docs"]), ("Second.", [])]
    assert "Second." in call("session")


def test_two_windows_without_a_goal_each_leave_one(service, repo):
    windows = [tools(service, repo.root) for _ in range(2)]
    for call in windows:
        call("session")
    for call, summary in zip(windows, ("One.", "Two."), strict=True):
        threads = {"open_threads": [summary]} if summary == "One." else {}
        call("session", action="end", summary=summary, **threads)
    assert handoffs(service) == [("One.", ["One."]), ("Two.", [])]


def test_ending_again_adds_a_record_unless_it_says_the_same(store):
    first = store.start_session()["session_id"]
    for _ in range(2):
        assert store.end_session(first, summary="Half.")["session_id"] == first
    assert store.end_session(first, open_threads=["Docs"])["session_id"] != first
    assert handoffs(store) == [("Half.", []), ("Half.", ["Docs"])]
    assert store.start_session()["bootstrap"]["open_threads"] == ["Docs"]


def test_one_session_that_two_devices_end_leaves_both(tmp_path, monkeypatch):
    one, two = (Device(tmp_path / name, monkeypatch) for name in "ab")
    session = one.start_session(workspace="acme")["session_id"]
    key = one.sync_init(str(one.folder), workspace="acme")["key"]
    one.deliver(two)
    two.sync_join(str(two.folder), key)
    one.end_session(session, summary="One.")
    two.end_session(session, summary="Two.")
    for _ in range(2):
        for device, other in ((one, two), (two, one)):
            device.sync()
            device.deliver(other)
    assert handoffs(one) == handoffs(two) == [("One.", []), ("Two.", [])]
    one.close(), two.close()
