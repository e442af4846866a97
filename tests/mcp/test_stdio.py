"""`forelore mcp` as a real process."""

import json
import os
import subprocess
import sys

import anyio
import pytest
from mcp import Client, StdioServerParameters

from tests.support import write_drafts

OLD_CLIENT = os.environ.get("FORELORE_TEST_MCP1_PYTHON")
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "t", "version": "1"},
}
NOISY = """
import forelore.mcp.replies as replies, forelore.__main__ as entry, os
written = replies.written
replies.written = lambda result: print("noise") or os.write(1, b"more noise\\n") and written(result)
entry.main()
"""
OLD_SCRIPT = """
import asyncio, os, sys
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

async def main():
    arguments = ["-m", "forelore", "mcp"]
    server = StdioServerParameters(command=sys.argv[1], args=arguments, env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        print(len((await session.list_tools()).tools))
        await session.call_tool("remember", {"content": "Money is stored as cents."})
        print((await session.call_tool("recall_context", {"query": "money"})).content[0].text)
        print((await session.call_tool("remember", {"content": ""})).isError)
asyncio.run(main())
"""


def test_the_official_client_remembers_recalls_and_gets_the_impact(model, repo):
    for _ in range(8):
        repo.touch("report.py", "cut.sh")
        repo.touch("README.md")

    async def work():
        started = StdioServerParameters(
            command=sys.executable,
            args=["-m", "forelore", "mcp"],
            env=dict(os.environ),
            cwd=repo.root,
        )
        async with Client(started) as client:
            calls = [
                (
                    "remember",
                    {
                        "content": (
                            "We moved the task queue from Celery to Dramatiq "
                            "because retries kept vanishing."
                        )
                    },
                ),
                ("remember", {"content": "Columns are cut by position.", "files": ["cut.sh"]}),
                ("recall_context", {"query": "why was our job queue changed?"}),
                ("impact", {"files": ["report.py"]}),
            ]
            return [(await client.call_tool(*call)).content[0].text for call in calls]

    *_, recalled, impact = anyio.run(work)
    assert "Dramatiq" in recalled
    assert all(words in impact for words in ("cut.sh", "8 of 8", "cut by position"))
    assert repo.git("status", "--porcelain") == ""


def test_the_previous_major_version_of_the_client_works():
    if not OLD_CLIENT:
        pytest.skip("needs a Python with mcp 1.x: set FORELORE_TEST_MCP1_PYTHON to it")
    done = subprocess.run(
        [OLD_CLIENT, "-c", OLD_SCRIPT, sys.executable], capture_output=True, text=True, timeout=120
    )
    lines = done.stdout.splitlines()
    assert (lines[0], lines[-1]) == ("10", "True"), done.stderr
    assert "Money is stored as cents." in done.stdout


def test_the_wire_holds_only_json_rpc_and_the_process_ends_with_its_input(monkeypatch, tmp_path):
    monkeypatch.setenv("FORELORE_EMBED_MODEL", "local:sentence-transformers/all-MiniLM-L6-v2")
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    requests = [
        ("initialize", HELLO),
        ("tools/call", {"name": "remember", "arguments": {"content": "Use uv."}}),
        ("tools/call", {"name": "recall_context", "arguments": {"query": "uv"}}),
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", NOISY, "mcp"], text=True, **pipes) as process:
        for number, (method, params) in enumerate(requests):
            print(
                json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}),
                file=process.stdin,
            )
            if number == 0:
                print(
                    json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}),
                    file=process.stdin,
                )
            process.stdin.flush()
            reply = json.loads(process.stdout.readline())
        rest, errors = process.communicate(timeout=30)
    assert (rest, process.returncode, "more noise" in errors) == ("", 0, True)
    text = reply["result"]["content"][0]["text"]
    assert "Use uv." in text and "text" in text.replace("Use uv.", "").lower()


CLIENT = f"""
import json, subprocess, sys, time
command = [sys.executable, "-m", "forelore", "mcp"]
server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
asked = {{"name": "recall_context", "arguments": {{"query": "job 7"}}}}
for number, (method, params) in enumerate([("initialize", {HELLO}), ("tools/call", asked)]):
    request = {{"jsonrpc": "2.0", "id": number, "method": method, "params": params}}
    print(json.dumps(request), file=server.stdin, flush=True)
    reply = server.stdout.readline()
print(reply, end="", flush=True)
time.sleep(600)
"""


def test_a_server_with_a_backlog_answers_by_text_and_ends_when_its_client_dies(model, service):
    drafts = [{"content": f"Job {n} ran.", "mtype": "episodic"} for n in range(1000)]
    write_drafts(service, drafts, embed=False)
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", CLIENT], text=True, **pipes) as client:
        reply = client.stdout.readline()
        client.kill()
        # The server shares this pipe, which therefore ends only once it has gone too.
        client.communicate(timeout=60)
    assert "Job 7 ran." in reply and "without a vector" in reply
