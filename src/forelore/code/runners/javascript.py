"""Vitest, Jest, Mocha, Playwright and Node's own runner."""

import json
import re
import shlex
from contextlib import suppress
from typing import Any

from forelore.code.runners.target import Run, Target, escaped, one_of
from forelore.git import patterns

_PACKAGES = {"vitest": "vitest", "jest": "jest", "mocha": "mocha", "@playwright/test": "playwright"}
_IMPORTED = re.compile(
    r"""(?:from|require\()\s*["'](vitest|node:test|bun:test|@jest/globals|@playwright/test)["']"""
)
_MANAGERS = {
    "pnpm-lock.yaml": ["pnpm", "exec"],
    "yarn.lock": ["yarn"],
    "bun.lock": ["bunx"],
    "bun.lockb": ["bunx"],
}
_SETUP = frozenset({"--require", "-r", "--import", "--loader", "--ui", "--config", "-c"})
"""Options of a package's test script that a single file needs as well."""
_MOCHA_CONFIGS = [f".mocharc.{end}" for end in ("json", "jsonc", "js", "cjs", "yml", "yaml")]


def command(target: Target) -> Run | None:
    imported = _IMPORTED.search(target.source)
    wanted = imported[1].replace("@jest/globals", "jest") if imported else None
    if wanted == "node:test":
        return _node(target)
    manifests = {f: _manifest(target, f) for f in target.folders if target.has(f + "package.json")}
    for folder, manifest in manifests.items():
        listed = _table(manifest, "devDependencies") | _table(manifest, "dependencies")
        # Playwright's tests always import it, or a fixture of their own that tells us nothing.
        runners = listed.keys() & ({wanted} if wanted else {"vitest", "jest", "mocha"})
        if len(runners) > 1 or (".cy." in target.path):
            return None
        if runners & _PACKAGES.keys():
            return _run(target, _PACKAGES[runners.pop()], folder, manifests)
    return None


def _run(
    target: Target, runner: str, installed: str, manifests: dict[str, dict[str, Any]]
) -> Run | None:
    # In a workspace, the root may install a runner that each package configures for itself.
    below = [folder for folder in target.folders if folder.startswith(installed)]
    folder = next(
        (f for f in below if _configs(target, f, runner) or runner in manifests.get(f, {})),
        installed,
    )
    manifest = manifests.get(folder, {})
    path, names = target.seen_from(folder), _pattern(target, runner)
    locks = (words for lock, words in _MANAGERS.items() if target.nearest(lock) is not None)
    start = [*next(locks, ["npx"]), runner]
    if runner == "vitest":
        config = _vitest_config(target, folder)
        words = [*start, "run", *(config or []), path, *(["-t", names] if names else [])]
        return None if config is None or re.search(r":\d+$", path) else Run(words, folder)
    if runner == "playwright":
        return Run([*start, "test", escaped(path), *(["-g", names] if names else [])], folder)
    if (setup := _setup(manifest, runner)) is None:
        return None
    if runner == "jest":
        selection = ["--runTestsByPath", path, *(["-t", names] if names else [])]
        return Run([*start, *setup, *selection], folder)
    # Mocha adds the files that its settings name to those that it is given.
    settings = "".join(target.read(folder + name) for name in _MOCHA_CONFIGS)
    if re.search(r"\bspec\b[\"']?\s*:", settings) or "spec" in _table(manifest, "mocha"):
        return None
    return Run([*start, *setup, path, *(["-g", names] if names else [])], folder)


def _node(target: Target) -> Run | None:
    folder = target.nearest("package.json") or ""
    setup, path = _setup(_manifest(target, folder), "node"), target.seen_from(folder)
    # It takes its arguments for patterns of files, and needs a loader for TypeScript.
    if setup is None or patterns.is_pattern(path) or not (setup or path.endswith("js")):
        return None
    # Not every version matches a test by its groups' names and its own together.
    names = list(dict.fromkeys(escaped(choice.names[0]) for choice in target.choices))
    selection = [f"--test-name-pattern=^{one_of(names)}$"] if names else []
    return Run(["node", *setup, "--test", *selection, path], folder)


def _pattern(target: Target, runner: str) -> str:
    """Each runner matches it against the titles of a test's groups and its own, joined."""
    # Vitest joins them with a space up to version 4, and with " > " since.
    joint = "[ >]+" if runner == "vitest" else " "
    # Playwright puts the project and file before them, and tags after.
    start, end = (" ", "( @|$)") if runner == "playwright" else ("^", "$")
    names = [
        joint.join(escaped(name) for name in choice.names) + (end if choice.is_test else " ")
        for choice in target.choices
    ]
    return start + one_of(names) if names else ""


def _configs(target: Target, folder: str, runner: str) -> list[str]:
    with suppress(OSError):
        names = (file.name for file in (target.root / folder).glob(f"{runner}*config*"))
        return sorted(name for name in names if name.isprintable())
    return []


def _vitest_config(target: Target, folder: str) -> list[str] | None:
    """The option for the configuration that takes in the file, if the default one does not."""
    path, configs = target.path.removeprefix(folder), _configs(target, folder, "vitest")
    default = [name for name in configs if re.fullmatch(r"vitest\.config\.\w+", name)]
    if not default or _is_taken(target.read(folder + default[0]), path) is not False:
        return []
    others = [name for name in configs if _is_taken(target.read(folder + name), path)]
    return ["-c", others[0]] if len(others) == 1 else None


def _is_taken(config: str, path: str) -> bool | None:
    """By the first `include` and `exclude` of its `test` settings. `None` if they do not tell."""
    settings = re.split(r"\btest:\s*\{", config[:50_000], maxsplit=1)[-1]
    if re.search(r"\b(projects|workspace|root|dir):", settings):
        return None
    own = re.split(r"\b(?:coverage|deps|typecheck|benchmark):", settings, maxsplit=1)[0]
    matches = {}
    for key in ("include", "exclude"):
        # Only the plain strings at the list's start: what follows may depend on anything.
        listed = re.search(rf"""\b{key}:\s*\[((?:\s*(?:'[^'\n]*'|"[^"\n]*"),?)*)""", own)
        globs = re.findall(r"""['"](?:\./)?([^'"]+)['"]""", listed[1] if listed else "")
        if globs and not any("(" in glob for glob in globs):
            matches[key] = any(_matches(glob, path) for glob in globs)
    return False if matches.get("exclude") else matches.get("include")


def _matches(glob: str, path: str) -> bool:
    pattern = patterns.parse(glob)
    return pattern.covers(path) if pattern else glob == path


def _setup(manifest: dict[str, Any], program: str) -> list[str] | None:
    """The options that the test script gives the runner. `None` if it needs more than those."""
    try:
        words = shlex.split(str(_table(manifest, "scripts").get("test", ""))[:2000])
    except ValueError:
        return None
    if any(word.startswith("NODE_OPTIONS=") or word == "react-scripts" for word in words):
        return None
    options: list[str] = []
    rest = iter(words[words.index(program) + 1 :] if program in words else [])
    for word in rest:
        if word in ("&&", "||", ";", "|"):
            break
        if word.partition("=")[0] in _SETUP:
            options += [word] if "=" in word else [word, next(rest, "")]
    return options if all(map(str.isprintable, options)) else None


def _manifest(target: Target, folder: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(manifest := json.loads(target.read(folder + "package.json")), dict):
            return manifest
    return {}


def _table(manifest: dict[str, Any], key: str) -> dict[str, Any]:
    table = manifest.get(key)
    return table if isinstance(table, dict) else {}
