"""A model that follows a script, in the wire formats of Anthropic, OpenAI and Google."""

import json
import threading
import uuid
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SUMMARY = "<state_snapshot>The work so far.</state_snapshot>"
"""The answer to an aside, which takes no step: a title, or a summary to compact with."""


@dataclass(frozen=True)
class Call:
    """A step that calls a tool. A step that is a string ends the turn."""

    tool: str
    arguments: dict | str


@dataclass(frozen=True)
class Request:
    body: dict

    @property
    def text(self):
        """Every string in it, which is all that the model can know."""
        return "\n".join(_strings(self.body))

    @property
    def is_aside(self):
        """A host's own question offers no tools, or dictates the form of the answer."""
        parts = [self.body, *self.body.get("input", [])]
        return "format" in self.body.get("text", {}) or not any(p.get("tools") for p in parts)


class Model(ThreadingHTTPServer):
    def __init__(self, listener):
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.url = "http://{}:{}".format(*self.server_address)
        self.follow([])
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def follow(self, steps):
        """Start a new script. `requests[n]` will be the request that step `n` answered.

        A function among the steps is called when its turn comes, and returns the step.
        """
        self.steps, self.requests = deque(steps), []

    def answer(self, request):
        if request.is_aside:
            return SUMMARY
        self.requests.append(request)
        step = self.steps.popleft() if self.steps else "The script has ended."
        return step() if callable(step) else step

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        route = self.path.partition("?")[0].replace(":", "/").rpartition("/")[2]
        if route in _STREAMS:
            events = _STREAMS[route](self.server.answer(Request(body)))
            self._send("text/event-stream", "".join(map(_frame, events)))
        elif route == "generateContent":
            self._send("application/json", json.dumps(next(_google(SUMMARY))))
        else:
            self.send_error(404)

    def _send(self, kind, text):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _anthropic(step):
    if isinstance(step, Call):
        block = {"type": "tool_use", "id": _id("toolu"), "name": step.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
        reason = "tool_use"
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
        reason = "end_turn"
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {"id": _id("msg"), "type": "message", "role": "assistant", "model": "scripted"}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _openai(step):
    if isinstance(step, Call):
        item = {"type": "custom_tool_call", "call_id": _id("call")}
        item |= {"name": step.tool, "input": step.arguments}
    else:
        item = {"type": "message", "id": _id("msg"), "role": "assistant"}
        item["content"] = [{"type": "output_text", "text": step}]
    response = {"id": _id("resp")}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": response | {"usage": usage}}


def _google(step):
    if isinstance(step, Call):
        part = {"functionCall": {"name": step.tool, "args": step.arguments}}
    else:
        part = {"text": step}
    yield {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 100, "totalTokenCount": 110},
    }


_STREAMS = {"messages": _anthropic, "responses": _openai, "streamGenerateContent": _google}


def _frame(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
