"""Adding Forelore to a host's settings, and taking it out again."""

import re
from pathlib import Path
from typing import Any

from forelore import adapters
from forelore.adapters.adapter import SERVER, Launch, Setting
from forelore.admin import connections
from forelore.admin.wiring import hook_entries
from forelore.admin.wiring.settings_file import Document, TextFile
from forelore.errors import ValidationError
from forelore.settings import Settings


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
    def is_remote(self) -> bool:
        """The user's own entry for a server that runs elsewhere, which is never changed."""
        return self.host.has_address(self.server) and "command" not in self.server

    @property
    def names_a_store(self) -> bool:
        return self.is_remote or "FORELORE_DB" in self.host.launch_of(self.server).variables

    @property
    def hook_commands(self) -> list[str | list[str]]:
        """The different ways in which its hooks run Forelore, as a shell's line or as words."""
        if isinstance(self.hooks, Document):
            return [*hook_entries.commands(self.hooks)]
        return [words] if (words := self.host.plugin_command(self.hooks.after)) else []

    @property
    def is_claimed(self) -> bool:
        """Whether something besides the server's entry shows that this host was connected."""
        lists = (one for one in self.host.settings if isinstance(one.value, list))
        return bool(self.hook_commands) or any(
            item in one.value for one in lists for item in self._document(one).get(list, *one.keys)
        )

    @property
    def is_shared(self) -> bool:
        """Two hosts read a project's `.mcp.json`, and the entry stays while the other needs it."""
        others = (one for one in map(adapters.load, adapters.CONNECTABLE) if one is not self.host)
        sharing = (one for one in others if one.files(self.project).servers == self.servers.path)
        return any(Connection(one.name, self.project).is_claimed for one in sharing)

    def add(self, settings: Settings, *, hooks: bool) -> None:
        launch = connections.server_launch(settings)
        if not self.is_remote:
            launch = self._put_server(launch)
        self._put_hooks(connections.hook_command(self.host.name, launch) if hooks else None)
        if self.is_remote:
            return
        for setting in self.host.settings:
            self._put_setting(setting)
        for file, text in self._policies.items():
            if not file.before:
                file.replace(text)
                self.gains.append("the reading tools run without a question")

    def remove(self) -> None:
        self._put_hooks(None)
        if self.is_remote:
            return
        if self.server and not self.is_shared:
            self.servers.remove([*self.host.servers_key, SERVER])
        for setting in self.host.settings:
            self._remove_setting(setting)
        for file, text in self._policies.items():
            if file.before == text:
                file.replace("")

    def check_unchanged(self) -> None:
        for file in self.changes:
            file.check_unchanged()

    def save(self) -> None:
        self.check_unchanged()
        for file in self.changes:
            file.save()

    def _put_server(self, launch: Launch) -> Launch:
        """What the user has added to the entry stays: variables, options and other fields."""
        old, host = self.server, self.host
        theirs = host.launch_of(old)
        command = [*launch.command, *self._options(theirs.command)]
        entry = host.server_entry(launch := Launch(command, theirs.variables | launch.variables))
        switches = {key: old[key] for key in old if isinstance(entry.get(key), bool)}
        if (new := old | entry | switches) != old:
            self.servers.put([*host.servers_key, SERVER], new)
            told = [
                key for key, value in launch.variables.items() if theirs.variables.get(key) != value
            ]
            fields = [
                key for key in new if new[key] != old.get(key) and new[key] != launch.variables
            ]
            gain = f"the server's entry sets {', '.join(fields + told)}"
            self.gains.append(gain if old else "the server is added")
        return launch

    def _options(self, command: list[str]) -> list[str]:
        """Whatever follows `mcp`, however Forelore was started."""
        if any(re.search(r"\smcp\s+--", word) for word in command):
            raise self.servers.refusal(f"the options of '{SERVER}' are inside a shell's line")
        places = [at for at, word in enumerate(command) if at and word == "mcp"]
        places.sort(key=lambda at: SERVER not in command[at - 1])
        return command[places[0] + 1 :] if places else []

    def _put_hooks(self, command: list[str] | None) -> None:
        file, host = self.hooks, self.host
        if isinstance(file, Document):
            self.gains += hook_entries.put(file, host, command)
        elif not file.before or host.plugin_command(file.before):
            file.replace((host.plugin(command) or "") if command else "")
            self.gains += ["the plugin is brought up to date"] if file.changed else []
        elif command:
            raise ValidationError(f"{file.path} was left alone, because it is not Forelore's.")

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
