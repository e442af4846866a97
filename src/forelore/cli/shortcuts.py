"""Launchers for the dashboard. Each runs in a terminal, so that closing it stops the server."""

import os
import re
import shlex
import sys
from pathlib import Path

import platformdirs

from forelore import atomic


def install(options: list[str], platform: str = sys.platform) -> list[Path]:
    """Add the launcher to the applications, and to the desktop if there is one."""
    # -P: a launcher may start in any folder, and must import nothing from it.
    command = [sys.executable, "-P", "-m", "forelore", "dashboard", *options]
    if platform == "win32":
        roaming = Path(os.environ.get("APPDATA") or Path.home() / "AppData/Roaming")
        menu = roaming / "Microsoft/Windows/Start Menu/Programs"
        name, text = "Forelore.cmd", _batch_file(command)
    elif platform == "darwin":
        menu = Path.home() / "Applications"
        name, text = "Forelore.command", f"#!/bin/sh\nexec {shlex.join(command)}\n"
    else:
        menu = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "applications")
        name, text = "forelore.desktop", _desktop_entry(command)
    desktop = platformdirs.user_desktop_path()
    folders = [menu, desktop] if desktop.is_dir() and desktop != Path.home() else [menu]
    return [_write(folder / name, text) for folder in folders]


def _write(path: Path, text: str) -> Path:
    atomic.write(path, text, mode=0o755)
    return path


def _batch_file(command: list[str]) -> str:
    # A backslash before the closing quote would escape it.
    parts = [re.sub(r"\\$", r"\\\\", part).replace("%", "%%") for part in command]
    line = " ".join(f'"{part}"' for part in parts)
    return f"@echo off\r\nchcp 65001 >nul\r\n{line} || pause\r\n"


def _desktop_entry(command: list[str]) -> str:
    # The Desktop Entry format escapes twice: for the argument, then for the string that holds it.
    quoted = " ".join('"{}"'.format(re.sub(r'(["`$\\])', r"\\\1", part)) for part in command)
    line = quoted.replace("\\", "\\\\").replace("%", "%%").replace("\n", "\\n")
    icons = Path(__file__).parents[1].glob("web/static/assets/icon-*.svg")
    return (
        "[Desktop Entry]\nType=Application\nName=Forelore\n"
        "Comment=See and look after what your coding agents know\n"
        f"Exec={line}\nIcon={next(icons, 'applications-development')}\n"
        "Terminal=true\nCategories=Development;\n"
    )
