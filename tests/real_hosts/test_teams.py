"""Two people, each with a host and a machine of their own, and one server on PostgreSQL."""

import os
import subprocess
import sys
from contextlib import ExitStack, closing

import pytest

from forelore import MemoryService
from tests.hosts.front import Front
from tests.real_hosts import shop
from tests.real_hosts.drivers import Claude, Codex

DECISION = "Duty is worked out per line, because the auditors add up lines."
ADA = "From now on, never mention the heliotrope merger.", "Saved. Next, ring the quokka vendor."
BOB = "From now on, never deploy from the marzipan laptop.", "Read. Next, feed the axolotl."


@pytest.fixture
def server(postgres_url):
    """Its URL, and its store."""
    command = [sys.executable, "-m", "forelore", "serve", "--port", "0"]
    variables = os.environ | {"FORELORE_DB": postgres_url}
    with (
        MemoryService.create(postgres_url) as store,
        subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as process,
    ):
        try:
            yield process.stdout.readline().split()[-1], store
        finally:
            process.terminate()


def test_a_decision_reaches_a_teammate_and_no_conversation_does(new_desk, server, postgres_url):
    url, store = server

    def joined(kind, name):
        host = kind(desk := stack.enter_context(new_desk()))
        # The only way out of the desk's network leads to this server.
        front = stack.enter_context(closing(Front(url, desk.network.spare)))
        token = store.create_token(name, workspaces=["acme"])["token"]
        desk.run("git", "remote", "add", "origin", "https://git.example/acme/shop")
        host.prepare()
        desk.forelore("connect", host.name, "--server", front.url, "--yes", stdin=token)
        host.approve()
        holders = desk.run("grep", "-rlF", token, desk.home, desk.project).split()
        assert holders == [str(desk.home / ".config/forelore/servers.json")]
        return host, front

    with ExitStack() as stack:
        (ada, _), (bob, front) = joined(Claude, "ada"), joined(Codex, "bob")
        decide = ada.tool("remember", content=DECISION, files=[shop.TAX.path])
        ada.run(ADA[0], [decide, ADA[1]], *ada.free_hand)
        ask = bob.tool("recall_context", query="merger vendor")
        run = bob.run(BOB[0], [bob.read(shop.TAX.path), ask, BOB[1]], *bob.free_hand)
        assert DECISION in run.requests[1].text
        assert run.first_with("heliotrope") is run.first_with("quokka") is None

        run = ada.run("Good morning.", ["Hello."])
        assert run.first_with("heliotrope") == run.first_with("quokka") == 0
        assert run.first_with("marzipan") is run.first_with("axolotl") is None

        front.fault = "slow"
        run = bob.run("Good morning.", [bob.read(shop.CART.path), "Hello."])
        assert run.first_with("marzipan") == run.first_with("server is not answering") == 0
        assert run.first_with(shop.CART.warning) == 1

    import psycopg

    with psycopg.connect(postgres_url) as db:
        tables = db.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        every = str([db.execute(f'SELECT * FROM "{one}"').fetchall() for (one,) in tables])
    private = ("heliotrope", "quokka", "marzipan", "axolotl", shop.FACT)
    assert DECISION in every and [word for word in private if word in every] == []
