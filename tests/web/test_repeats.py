"""A request that a proxy gives to a second server is carried out once."""

import asyncio
import socket

import uvicorn

from forelore.web.protocol import WholeReplies
from tests.web.running import TOKEN, running


def test_a_repeated_request_changes_nothing(store):
    with running(store) as server:

        def call(key, operation, token=TOKEN, **arguments):
            headers = {"Idempotency-Key": key, "Authorization": f"Bearer {token}"}
            return server.post(f"/v1/{operation}", json=arguments, headers=headers).json()

        store.remember("The pool size is 8.")
        facts = ["The pool size is 9.", {"content": "Twice.", "resolve_conflicts": False}]
        first = call("one", "remember_many", facts=[*facts, facts[1]])
        assert first["ops"] == {"invalidate": 1, "add": 2}
        latest = store.remember("The pool size is 10.")["id"]
        assert call("two", "undo", memory_id=latest)["restored"]
        assert call("three", "record_event", kind="deploy", content="Done.")["kind"] == "deploy"
        before = store.store_revision()

        assert call("one", "remember_many", facts=[*facts, facts[1]]) == first
        assert "error" in call("two", "undo", memory_id=first["results"][0]["id"])
        again = call("three", "record_event", kind="deploy", content="Done.")
        assert "carried out already" in again["error"]["message"]
        assert "another write" in call("one", "remember", content="Else.")["error"]["message"]
        assert store.store_revision() == before

        assert all(call("four", "pin", memory_id=latest)["pinned"] for _ in range(2))
        other = store.create_token("dev")["token"]
        assert call("one", "remember", other, content="Its own key.")["op"] == "add"

        tool = {"name": "remember", "arguments": {"content": "Over MCP."}}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": tool}
        headers = {"Idempotency-Key": "five", "Accept": "application/json"}
        replies = [server.post("/mcp", json=message, headers=headers).text for _ in range(2)]
        assert replies[0] == replies[1] and "Saved" in replies[0]
    assert store.verify_receipts()["valid"]


def test_a_replys_head_does_not_leave_before_its_body():
    ours, theirs = socket.socketpair()
    theirs.setblocking(False)
    early = []

    async def app(scope, receive, send):
        head = {"status": 200, "headers": [(b"content-length", b"4")]}
        await send({"type": "http.response.start", **head})
        try:
            early.append(theirs.recv(1000))
        except BlockingIOError:
            early.append(b"")
        await send({"type": "http.response.body", "body": b"done"})

    async def ask():
        loop, state = asyncio.get_running_loop(), uvicorn.server.ServerState()
        config = uvicorn.Config(app, ws="none", log_config=None, access_log=False)
        await loop.connect_accepted_socket(lambda: WholeReplies(config, state, {}), ours)
        await loop.sock_sendall(theirs, b"GET / HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n")
        return await loop.sock_recv(theirs, 1000)

    with theirs:
        assert (asyncio.run(ask())[-8:], early) == (b"\r\n\r\ndone", [b""])
