"""Command Code."""

from pathlib import Path

from forelore.adapters.adapter import Adapter, Files, Hook


class CommandCode(Adapter):
    name, title, client, program = "commandcode", "Command Code", "commandcode", "command-code"
    # A matcher on SessionStart or Stop keeps the hook from firing.
    hooks = (
        Hook("SessionStart", "start"),
        Hook("PreToolUse", "turn", "EDIT|WRITE|SHELL"),
        Hook("PostToolUse", "tool", "READ|EDIT|WRITE|SHELL"),
        Hook("Stop", "stop"),
    )
    project_variable = "COMMANDCODE_PROJECT_DIR"
    reads = frozenset({"read_file"})
    edits = frozenset({"edit_file", "write_file"})
    shells = frozenset({"shell_command"})
    path_fields = ("file_path", "filePath", "absolute_path", "absolutePath", "path")

    def files(self, project: Path | None) -> Files:
        if project:
            return Files(project / ".mcp.json", project / ".commandcode/settings.local.json")
        folder = Path.home() / ".commandcode"
        return Files(folder / "mcp.json", folder / "settings.json")


ADAPTER = CommandCode()
