"""Nothing leaves the machine unasked."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from forelore.models import files
from tests.conftest import MODEL
from tests.histories import grow

SWITCHES = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "HF_XET_TELEMETRY_ENABLED")


@pytest.fixture(autouse=True)
def defaults(monkeypatch):
    """What a user's environment has, and the tests' own has not."""
    for name in (*SWITCHES, "DO_NOT_TRACK", "DISABLE_TELEMETRY", "HF_HUB_OFFLINE"):
        monkeypatch.delenv(name, raising=False)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def test_an_ordinary_day_sends_nothing_beyond_loopback(model, repo):
    if not hasattr(socket, "AF_PACKET") or os.getuid() or not shutil.which("ip"):
        pytest.skip("needs root on Linux and iproute2, to make a network namespace")
    if not files.find(MODEL):
        files.download(MODEL)
    grow(repo, *["price.py schema.sql"] * 5)
    repo.commit({"README.md": "# Shop\n\nPrices are kept in whole cents, since floats drift."})
    repo.git("remote", "add", "origin", "https://git.example/acme/shop")
    day = ["unshare", "--net", sys.executable, "-m", "tests.day", str(repo.root)]
    done = subprocess.run(day, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {"day": [], "trial": ["a name", "an address"]}


@pytest.mark.parametrize(
    "module", ["models.onnx", "models.files", "documents.formats.media", "hosts.hook"]
)
def test_telemetry_is_off_before_any_dependency_is_loaded(module):
    code = f"""
import os, sys
class Watch:
    def find_spec(self, name, *_):
        if name.partition(".")[0] not in (*sys.stdlib_module_names, "forelore"):
            assert all(name in os.environ for name in {SWITCHES}), name
sys.meta_path.insert(0, Watch())
import forelore.{module}
print(*map(os.environ.get, {SWITCHES}))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.split() == ["1", "1", "false"], done.stderr


@pytest.mark.parametrize(("name", "tokens"), [(MODEL, 0), ("team/private", 1)])
def test_a_download_names_no_agent_and_spends_a_token_only_when_refused(tmp_path, name, tokens):
    seen = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            seen.append(self.headers)
            self.send_response(401)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        variables = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path)}
        variables |= {"HF_TOKEN": "made-up", "CLAUDECODE": "1", "AI_AGENT": "claude-code"}
        code = f"import huggingface_hub.constants, forelore.models.files as f; f.download('{name}')"
        subprocess.run(
            [sys.executable, "-c", code], env=os.environ | variables, capture_output=True
        )
        hub.shutdown()
    assert seen and not any("agent/" in headers["User-Agent"] for headers in seen)
    assert ["Authorization" in headers for headers in seen] == [False, *[True] * tokens]
