"""With a person at the terminal, a forgotten partner is worth one more turn, and a notice shows."""

import json

from tests.real_hosts import shop, spy
from tests.real_hosts.desk import eventually
from tests.real_hosts.drivers import Claude, Codex, Gemini


class Terminal:
    """A host's own interface, in tmux."""

    def __init__(self, host, *options):
        self._desk = host.desk
        command = host.command(*options, TERM="xterm-256color")
        self._tmux("new-session", "-d", "-x", "150", "-y", "60", *command)

    def await_text(self, text):
        assert eventually(lambda: text in self._screen()), self._screen()

    def enter(self, text):
        self._tmux("send-keys", "-l", text)
        self.await_text(text)
        # Return is taken for a part of a paste if it follows too soon, so it may take several.
        for _ in range(10):
            self._tmux("send-keys", "Enter")
            if eventually(lambda: self._desk.model.requests, seconds=2):
                return

    def _screen(self):
        return self._tmux("capture-pane", "-p")

    def _tmux(self, *arguments):
        return self._desk.run("tmux", "-S", self._desk.scratch / "tmux", *arguments)


def change(host, file):
    return host.shell(f"sed -i 's/^#/##/' {file.path}")


def assert_prolonged_once(host, ready):
    model = host.desk.model
    model.follow([change(host, shop.PRICE), "Changed it.", "The schema can stay."])

    terminal = Terminal(host, *host.free_hand)
    terminal.await_text(ready)
    terminal.enter("Change the comment.")
    terminal.await_text("The schema can stay.")
    terminal.await_text(spy.NOTICE)

    assert not eventually(lambda: len(model.requests) > 3, seconds=2)
    _, before, after = (request.text.count(shop.PRICE.warning) for request in model.requests)
    assert after == before + 1


def test_claude_prolongs_a_turn_once(desk):
    claude = Claude(desk)
    spy.connect(claude)
    assert_prolonged_once(claude, ready="accept edits on")


def test_codex_prolongs_a_turn_once_but_not_for_a_script_that_resumes_the_session(desk):
    codex = Codex(desk)
    spy.connect(codex)
    assert_prolonged_once(codex, ready="for shortcuts")
    desk.network.end_processes()  # Its daemon would keep the session locked.

    steps = [change(codex, shop.TAX), "The answer."]
    run = codex.run("Now the tax.", steps, *codex.free_hand, "resume", "--last")

    assert run.first_with("The schema can stay.") == 0
    assert run.first_with(shop.TAX.warning) == 1
    assert run.output == "The answer.\n"


def test_gemini_shows_a_notice_and_only_what_was_typed_is_a_prompt(desk):
    gemini = Gemini(desk)
    spy.connect(gemini)
    gemini.write(".gemini/commands/review.toml", 'prompt = "Never approve {{args}} untested."')
    gemini.write("reason", json.dumps({"decision": "deny", "reason": "Always run the linter."}))
    hooks = json.loads((desk.home / ".gemini/settings.json").read_bytes())["hooks"]
    once = {"type": "command", "command": "cat ~/reason; echo {} >~/reason"}
    hooks["AfterAgent"].append({"hooks": [once]})
    gemini.configure(".gemini/settings.json", hooks=hooks)

    desk.model.follow(["Changed it.", "Linted."])
    terminal = Terminal(gemini)
    terminal.await_text("Type your message")
    terminal.enter("Change the comment.")
    terminal.await_text("Linted.")
    terminal.await_text(spy.NOTICE)
    desk.model.follow(["Reviewed."])
    terminal.enter("/review the cart")
    terminal.await_text("Reviewed.")

    prompts = [event.prompt for event in spy.events(desk) if event.moment == "prompt"]
    assert prompts == ["Change the comment.", "", "/review the cart"]
