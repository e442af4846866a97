"""A provider or a model hub on loopback, which answers as a test says."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import MappingProxyType
from typing import Any, NamedTuple


class Request(NamedTuple):
    method: str
    path: str
    headers: Any
    body: Any


class Answer(NamedTuple):
    status: int = 200
    """0 drops the connection."""
    body: Any = b""
    headers: Any = MappingProxyType({})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
        self.server.requests.append(request := Request(self.command, self.path, self.headers, body))
        status, body, headers = self.server.answer(request)
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        with suppress(OSError):
            if status:
                self.send_response(status)
                for name, value in {"Content-Length": len(data), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(b"" if self.command == "HEAD" else data)

    do_GET = do_HEAD = do_POST  # noqa: N815

    def log_message(self, *_):
        pass


@contextmanager
def serving(answer):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.requests, server.answer = [], answer
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.002,)).start()
        try:
            yield server
        finally:
            server.shutdown()
