"""A real server on loopback, in a thread."""

import socket
import ssl
import threading
from contextlib import contextmanager

import httpx2
import uvicorn

from forelore.web.browser import token_of
from forelore.web.config import Config
from forelore.web.protocol import WholeReplies
from forelore.web.server import create_app

TOKEN = "a-token-for-the-tests"
CONFIG = Config(TOKEN, dashboard_key="a-key-for-the-tests")
LOCAL = token_of(CONFIG)
"""That of a browser which `forelore dashboard` has signed in."""


class Server(httpx2.Client):
    def __init__(self, url, **options):
        nobody = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Spares loading certificates.
        super().__init__(base_url=url, timeout=60, trust_env=False, verify=nobody, **options)

    def call(self, operation, token=TOKEN, **arguments):
        headers = {"Authorization": f"Bearer {token}"}
        return self.post(f"/v1/{operation}", json=arguments, headers=headers)

    @property
    def url(self):
        return str(self.base_url).rstrip("/")


@contextmanager
def running(service, profile="native", port=0, **options):
    app = create_app(service._ctx, CONFIG._replace(**options), profile)
    server = uvicorn.Server(
        uvicorn.Config(
            app, http=WholeReplies, log_level="warning", ws="none", timeout_graceful_shutdown=1
        )
    )
    with socket.create_server(("127.0.0.1", port)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            with Server(url, headers={"Authorization": f"Bearer {TOKEN}"}) as client:
                client.get("/health")
                yield client
        finally:
            server.should_exit = True
            thread.join(30)
