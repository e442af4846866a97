"""How to set up and start each host, and how its model spells a read, an edit or a command."""

import json
import subprocess
from dataclasses import dataclass

from scripts.surface import ROOT
from tests.real_hosts.desk import eventually
from tests.real_hosts.model import Call


@dataclass
class Run:
    """What one start of a host printed, and what it sent to the model."""

    output: str
    errors: str
    requests: list
    survivors: dict
    """The processes that did not end with it."""

    def first_with(self, text):
        """How many steps the model had taken when it first saw `text`; `None` if it never did."""
        return next((n for n, request in enumerate(self.requests) if text in request.text), None)


class Host:
    name: str
    free_hand: tuple = ()
    """The options with which a script lets the agent edit, run commands and call any tool."""

    def __init__(self, desk):
        self.desk = desk

    def prepare(self):
        """Do what a user has done before meeting Forelore: choose a model, trust the project."""

    def approve(self):
        """Do what `connect` asks the user to do next."""

    def connect(self, *options):
        self.prepare()
        self.desk.forelore("connect", self.name, "--yes", *options)
        self.approve()

    def manage(self, *arguments):
        """Run one of its own commands, which needs no model."""
        done = subprocess.run(
            self.command(*arguments),
            cwd=self.desk.project,
            input="y\n",
            capture_output=True,
            encoding="utf-8",
            timeout=60,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    def command(self, *arguments, **variables):
        return self.desk.inside([*self.program, *arguments], self.variables | variables)

    def run(self, prompt, steps, *options):
        """Start the host as a script would, and let the model take these steps."""
        self.desk.model.follow(steps)
        done = subprocess.run(
            self.command(*self.scripted(prompt, *options)),
            cwd=self.desk.project,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=90,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        eventually(lambda: not self.desk.network.processes(), seconds=3)
        requests, survivors = self.desk.model.requests, self.desk.network.processes()
        return Run(done.stdout, done.stderr, requests, survivors)

    def write(self, name, text):
        path = self.desk.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def configure(self, name, **settings):
        """Add to a JSON file in the home."""
        path = self.desk.home / name
        self.write(name, json.dumps(json.loads(path.read_bytes()) | settings))


class Claude(Host):
    name = "claude"
    free_hand = ("--permission-mode", "acceptEdits", "--allowedTools", "Bash,mcp__forelore")
    key = "sk-ant-dummy"

    @property
    def program(self):
        return [self.desk.packages / "@anthropic-ai/claude-code-linux-x64/claude"]

    @property
    def variables(self):
        return {
            "ANTHROPIC_API_KEY": self.key,
            "ANTHROPIC_BASE_URL": self.desk.model.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }

    def prepare(self):
        answered = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [self.key]},
            "projects": {str(self.desk.project): {"hasTrustDialogAccepted": True}},
        }
        self.write(".claude.json", json.dumps(answered))

    def install(self):
        for path in (ROOT, ROOT / "integrations/claude"):
            said = self.manage("plugin", "validate", path)
            assert said.rstrip().endswith("Validation passed"), said
        self.manage("plugin", "marketplace", "add", ROOT)
        self.manage("plugin", "install", "forelore@forelore")

    def scripted(self, prompt, *options):
        return ["-p", prompt, *options]

    def read(self, path):
        return Call("Read", {"file_path": str(self.desk.project / path)})

    def edit(self, path, old, new):
        file = str(self.desk.project / path)
        return Call("Edit", {"file_path": file, "old_string": old, "new_string": new})

    def shell(self, command, folder=None):
        return Call("Bash", {"command": f"cd {folder} && {command}" if folder else command})

    def tool(self, name, **arguments):
        return Call(f"mcp__forelore__{name}", arguments)


class Codex(Host):
    name = "codex"
    free_hand = ("--sandbox", "workspace-write")

    @property
    def program(self):
        return list(self.desk.packages.glob("@openai/codex-linux-x64/vendor/*/bin/codex"))

    @property
    def variables(self):
        return {"SCRIPTED_KEY": "dummy"}

    def prepare(self):
        settings = f"""\
model_provider = "scripted"
check_for_update_on_startup = false

[analytics]
enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{self.desk.model.url}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"

[projects."{self.desk.project}"]
trust_level = "trusted"
"""
        self.write(".codex/config.toml", settings)

    def approve(self):
        """Record what a user's approval in `/hooks` does."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        with subprocess.Popen(self.command("app-server"), cwd=self.desk.project, **pipes) as server:

            def ask(method, **params):
                message = {"id": method, "method": method, "params": params}
                print(json.dumps(message), file=server.stdin, flush=True)
                replies = map(json.loads, server.stdout)
                return next(reply["result"] for reply in replies if reply.get("id") == method)

            ask("initialize", clientInfo={"name": "tests", "version": "1"})
            hooks = ask("hooks/list", cwds=[str(self.desk.project)])["data"][0]["hooks"]
        with (self.desk.home / ".codex/config.toml").open("a", encoding="utf-8") as settings:
            for hook in hooks:
                settings.write(f'\n[hooks.state."{hook["key"]}"]\n')
                settings.write(f'trusted_hash = "{hook["currentHash"]}"\n')

    def scripted(self, prompt, *options):
        return ["exec", *options, prompt]

    def read(self, path):
        """Codex has no tool for reading."""
        return self.shell(f"sed -n 1,200p {path}")

    def edit(self, path, old, new):
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch"
        return self._script("apply_patch", patch)

    def shell(self, command, folder=""):
        where = str(self.desk.project / folder)
        return self._script("exec_command", {"cmd": command, "workdir": where})

    def tool(self, name, **arguments):
        return self._script(f"mcp__forelore__{name}", arguments)

    def _script(self, tool, argument):
        return Call("exec", f"text(await tools.{tool}({json.dumps(argument)}))")


class Gemini(Host):
    name = "gemini"
    free_hand = ("--approval-mode", "yolo")

    @property
    def program(self):
        script = self.desk.packages / "@google/gemini-cli/bundle/gemini.js"
        return ["node", script]

    @property
    def variables(self):
        return {
            "GEMINI_API_KEY": "dummy",
            "GEMINI_MODEL": "gemini-2.5-pro",
            "GOOGLE_GEMINI_BASE_URL": self.desk.model.url,
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }

    def prepare(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
        }
        self.write(".gemini/settings.json", json.dumps(settings))
        trusted = {str(self.desk.project): "TRUST_FOLDER"}
        self.write(".gemini/trustedFolders.json", json.dumps(trusted))

    def install(self):
        self.manage("extensions", "install", "--consent", ROOT / "integrations/gemini")

    def scripted(self, prompt, *options):
        return ["-p", prompt, *options]

    def read(self, path):
        return Call("read_file", {"file_path": path})

    def edit(self, path, old, new):
        change = {"instruction": "Change it.", "old_string": old, "new_string": new}
        return Call("replace", {"file_path": path, **change})

    def shell(self, command, folder=None):
        where = {"dir_path": folder} if folder else {}
        return Call("run_shell_command", {"command": command, **where})

    def tool(self, name, **arguments):
        """Gemini CLI adds this argument to every tool's schema, and passes it on."""
        return Call(f"mcp_forelore_{name}", arguments | {"wait_for_previous": True})


class OpenCode(Host):
    name = "opencode"

    @property
    def program(self):
        return [self.desk.packages / "@opencode/cli-linux-x64/bin/opencode"]

    @property
    def variables(self):
        return {"ANTHROPIC_API_KEY": "dummy", "OPENCODE_DISABLE_MODELS_FETCH": "1"}

    def prepare(self):
        settings = {
            "model": "anthropic/claude-sonnet-4-5",
            "providers": {"anthropic": {"settings": {"baseURL": f"{self.desk.model.url}/v1"}}},
        }
        self.write(".config/opencode/opencode.json", json.dumps(settings))

    def scripted(self, prompt, *options):
        # Without `--standalone`, a service stays behind and keeps its MCP servers.
        return ["run", "--standalone", *options, prompt]

    def read(self, path):
        return Call("read", {"path": path})

    def edit(self, path, old, new):
        return Call("edit", {"path": path, "oldString": old, "newString": new})

    def shell(self, command, folder=None):
        return Call("shell", {"command": command} | ({"workdir": folder} if folder else {}))

    def tool(self, name, **arguments):
        return Call(f"forelore_{name}", arguments)


HOSTS = (Claude, Codex, Gemini, OpenCode)
