"""Adding Forelore to a host's settings, and taking it out again."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from forelore import adapters
from forelore.adapters.adapter import SERVER, Adapter, Hook, Launch, Setting
from forelore.connections import snippets
from forelore.errors import ValidationError
from forelore.hosts.documents import Document, TextFile
from forelore.settings import Settings

_OUR_HOOK = re.compile(
    rf"""(?:^|[\s/\\"'])forelore(?:\.exe)?["']? hook (?:{"|".join(adapters.NAMES)})\b"""
)
_Keys = list[str | int]


class Connection:
    """A host's files, for the user or for a `project`. Nothing is written until `save`."""

    def __init__(self, host: str, project: Path | None) -> None:
        self.host, self.project = adapters.load(host), project
        servers, hooks = self.host.files(project)
        # A cloned repository must not choose which of the user's files is rewritten.
        for path in (servers, hooks):
            if project and not path.resolve().is_relative_to(project.resolve()):
                raise ValidationError(f"{path} leads out of the project, so it was left alone.")
        self.servers = Document(servers)
        kind = Document if self.host.plugin([]) is None else TextFile
        self.hooks = self.servers if hooks == servers else kind(hooks)
        self._policies = {TextFile(p): text for p, text in self.host.policies(project).items()}
        self.gains: list[str] = []
        """What `add` has changed for the better."""

    @property
    def changes(self) -> list[TextFile]:
        files = dict.fromkeys((self.servers, self.hooks, *self._policies))
        return [file for file in files if file.changed]

    @property
    def server(self) -> dict[str, Any]:
        found: dict[str, Any] = self.servers.get(dict, *self.host.servers_key, SERVER)
        return found

    @property
    def first_hook(self) -> str | list[str]:
        """The command that it runs at a start, as a shell's line or as words. Empty if none."""
        if not isinstance(self.hooks, Document):
            return self.host.plugin_command(self.hooks.after)
        ours = sorted(_our_handlers(self.hooks), key=lambda one: one[0] != self.host.hooks[0].event)
        return str(ours[0][1]["command"]) if ours else ""

    @property
    def is_shared(self) -> bool:
        """Two hosts read a project's `.mcp.json`, and the entry stays while the other needs it."""
        others = (one for one in map(adapters.load, adapters.CONNECTABLE) if one is not self.host)
        sharing = (one for one in others if one.files(self.project).servers == self.servers.path)
        return any(Connection(one.name, self.project).first_hook for one in sharing)

    def add(self, settings: Settings, *, hooks: bool) -> None:
        self._put_server(snippets.server_launch(settings))
        command = snippets.hook_command(self.host.name, settings)
        before = self.hooks.after
        self._put_hooks(command if hooks else None)
        self.gains += ["hooks see all of the agent's work"] if self.hooks.after != before else []
        for setting in self.host.settings:
            self._put_setting(setting)
        for file, text in self._policies.items():
            if not file.before:
                file.replace(text)
                self.gains.append("the reading tools run without a question")

    def remove(self) -> None:
        self._put_hooks(None)
        if self.server and not self.is_shared:
            self.servers.remove([*self.host.servers_key, SERVER])
        for setting in self.host.settings:
            self._remove_setting(setting)
        for file, text in self._policies.items():
            if file.before == text:
                file.replace("")

    def save(self) -> None:
        for file in self.changes:
            file.check_unchanged()
        for file in self.changes:
            file.save()

    def _put_server(self, launch: Launch) -> None:
        """What the user has added to the entry stays: variables, options and other fields."""
        old, host = self.server, self.host
        theirs, plain = host.launch_of(old), host.launch_of(host.server_entry(launch))
        entry = host.server_entry(launch._replace(variables=theirs.variables | launch.variables))
        if theirs.command[1 : len(plain.command)] == plain.command[1:]:
            words = next(value for value in entry.values() if isinstance(value, list))
            words += theirs.command[len(plain.command) :]
        switches = {key: old[key] for key in old if isinstance(entry.get(key), bool)}
        if (new := old | entry | switches) != old:
            self.servers.put([*host.servers_key, SERVER], new)
            self.gains += ["the first request waits for the tools"] if old else ["it has the tools"]

    def _put_hooks(self, command: list[str] | None) -> None:
        file, host = self.hooks, self.host
        if not isinstance(file, Document):
            if not file.before or host.plugin_command(file.before):
                file.replace((host.plugin(command) or "") if command else "")
            elif command:
                raise ValidationError(f"{file.path} was left alone, because it is not Forelore's.")
            return
        wanted = {hook.event for hook in host.hooks} if command else set()
        doomed = [keys for keys in _our_hooks(file) if keys[1] not in wanted]
        for keys in reversed(doomed):
            file.remove(keys)
        for key, value in host.hooks_header.items():
            if command and key not in file.get(dict):
                file.put([key], value)
            elif doomed and not command and file.get(dict) == host.hooks_header:
                file.remove([key])
        for hook in host.hooks if command else ():
            _put_hook(file, host, hook, command or [])

    def _document(self, setting: Setting) -> Document:
        wanted = self.hooks if setting.file == "hooks" else self.servers
        return wanted if isinstance(wanted, Document) else self.servers

    def _put_setting(self, setting: Setting) -> None:
        file, keys = self._document(setting), setting.keys
        before = file.after
        if isinstance(setting.value, list):
            for item in setting.value:
                if item not in (listed := file.get(list, *keys)):
                    file.put([*keys, len(listed)], item)
        elif keys[-1] not in file.get(dict, *keys[:-1]):
            file.put(list(keys), setting.value)
        self.gains += [setting.gain] if file.after != before else []

    def _remove_setting(self, setting: Setting) -> None:
        file, keys = self._document(setting), setting.keys
        if isinstance(setting.value, list):
            for place, item in reversed(list(enumerate(file.get(list, *keys)))):
                if item in setting.value:
                    file.remove([*keys, place])
        elif keys[-1] in file.get(dict, *keys[:-1]):
            file.remove(list(keys))


def _put_hook(file: Document, host: Adapter, hook: Hook, command: list[str]) -> None:
    entry = host.hook_entry(hook, command)
    ours = [keys for keys in _our_hooks(file) if keys[1] == hook.event]
    if len(ours) == 1 and entry in file.get(list, "hooks", hook.event):
        return
    for keys in reversed(ours):
        file.remove(keys)
    file.put(["hooks", hook.event, len(file.get(list, "hooks", hook.event))], entry)


def _groups(file: Document) -> Iterator[tuple[str, int, list[Any]]]:
    """Each entry's event and place, with its handlers. Some hosts list them without a group."""
    for event, entries in file.get(dict, "hooks").items():
        for place, entry in enumerate(entries if isinstance(entries, list) else ()):
            group = entry.get("hooks") if isinstance(entry, dict) else None
            yield event, place, group if group and isinstance(group, list) else [entry]


def _our_handlers(file: Document) -> Iterator[tuple[str, dict[str, Any]]]:
    return ((event, one) for event, _, group in _groups(file) for one in group if _is_ours(one))


def _our_hooks(file: Document) -> Iterator[_Keys]:
    """Where they are: a whole group, unless it also holds someone else's."""
    for event, place, handlers in _groups(file):
        ours = [at for at, handler in enumerate(handlers) if _is_ours(handler)]
        if len(ours) == len(handlers):
            yield ["hooks", event, place]
        else:
            for at in ours:
                yield ["hooks", event, place, "hooks", at]


def _is_ours(handler: object) -> bool:
    return isinstance(handler, dict) and bool(_OUR_HOOK.search(str(handler.get("command"))))
