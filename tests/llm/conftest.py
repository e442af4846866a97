import json
import threading

import pytest

from tests.providers import Answer, serving

KEY = "key-for-the-stub"


@pytest.fixture
def stub(home, waits, monkeypatch):
    """Answers with `replies` in turn, and then with the last again. Name it first.

    Each is a value, raw text, a status, "late" or a whole `Answer`.
    """
    closing = threading.Event()

    def answer(request):
        reply = server.replies.pop(0) if server.replies[1:] else server.replies[0]
        if isinstance(reply, Answer):
            return reply
        if reply == "late":
            closing.wait(5)
        if isinstance(reply, int):
            return Answer(reply, {"error": {"message": f"An error that repeats {KEY}"}})
        text = reply if isinstance(reply, str) else json.dumps(reply)
        if request.path.endswith("/messages"):
            wrapped = {"content": [{"type": "thinking"}, {"type": "text", "text": text}]}
            return Answer(200, wrapped | {"usage": {"input_tokens": 9, "output_tokens": 2}})
        wrapped = {"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}
        return Answer(200, wrapped | {"usage": {"prompt_tokens": 9, "completion_tokens": 2}})

    with serving(answer) as server:
        server.replies = []
        settings = {"PROVIDER": "compatible", "MODEL": "small", "API_KEY": KEY, "URL": server.url}
        for name, value in settings.items():
            monkeypatch.setenv(f"FORELORE_LLM_{name}", value)
        yield server
        closing.set()
