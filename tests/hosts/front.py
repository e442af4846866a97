"""What stands before a team's server, and can fail as a network or a load balancer does."""

import http.client
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Front(ThreadingHTTPServer):
    """`fault` is "", "slow", "dropped", "redirect" or a status. The answers to the requests that
    `lose` names are lost, once each, after the server has carried them out."""

    def __init__(self, behind, listener=None):
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener or socket.create_server(("127.0.0.1", 0))
        self.url = "http://{}:{}".format(*self.socket.getsockname())
        self.behind = behind.removeprefix("http://")
        self.fault, self.lose, self.seen, self.ending = "", [], [], threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.ending.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        front, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        front.seen.append(f"{self.path} {self.headers['Authorization']} {body.decode()}")
        if front.fault == "slow":
            front.ending.wait()
        elif front.fault == "redirect":
            self._send(307, b"", Location=f"{front.url}/elsewhere")
        elif isinstance(front.fault, int):
            self._send(front.fault, b"<html>Not now</html>")
        elif not front.fault:
            server = http.client.HTTPConnection(front.behind)
            server.request("POST", self.path, body, dict(self.headers))
            reply = server.getresponse()
            status, data = reply.status, reply.read()
            server.close()
            if (name := json.loads(body)["name"]) in front.lose:
                front.lose.remove(name)
            else:
                self._send(status, data)

    def _send(self, status, data, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
