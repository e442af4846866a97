"""`cargo test`, which needs a file's package, its crate, and its module in that."""

import re
import tomllib
from collections.abc import Iterator
from typing import Any

from forelore.code.runners.target import Run, Target

_PLAIN = re.compile(r"\w[\w-]*")
_FEATURE = re.compile(r'feature\s*=\s*"(\w[\w-]*)"')


def command(target: Target) -> Run | None:
    if (folder := target.nearest("Cargo.toml")) is None:
        return None
    try:
        return _command(target, folder, tomllib.loads(target.read(f"{folder}Cargo.toml")))
    except (ValueError, RecursionError, LookupError, TypeError, AttributeError):
        return None  # Cargo would not read that manifest either.


def _command(target: Target, folder: str, manifest: dict[str, Any]) -> Run | None:
    path = target.path.removeprefix(folder)
    crates = [crate for crate in _crates(manifest, path) if target.has(folder + crate[0])]
    for root, option, required in sorted(crates, key=lambda crate: crate[0] != path):
        if (found := _module(target, folder + root)) is None:
            continue
        module, conditions = found
        features = _features(manifest, required, [*conditions, *_conditions_of_tests(target)])
        above = [f for f in target.folders if "[workspace" in target.read(f"{f}Cargo.toml")]
        # The workspace may not count it as a member, but Cargo then says so.
        start = above[0] if above else folder
        package = ["-p", manifest["package"]["name"]] if start != folder else []
        if not all(_PLAIN.fullmatch(word) for word in (*package[1:], *option[1:], *features)):
            return None
        enabled = ["--features", ",".join(features)] if features else []
        return Run(["cargo", "test", *package, *option, *enabled, *_filters(target, module)], start)
    return None


def _crates(manifest: dict[str, Any], path: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each crate that the file may be in: its root file, its option and its required features."""
    for kind, usual in (("test", "tests"), ("bin", "src/bin")):
        declared = {crate["name"]: crate for crate in manifest.get(kind, [])}
        for name, crate in declared.items():
            if "path" in crate and crate.get("harness", True):
                yield crate["path"], [f"--{kind}", name], crate.get("required-features", [])
        if path.startswith(f"{usual}/") and manifest["package"].get(f"auto{kind}s", True):
            name = path.removeprefix(f"{usual}/").partition("/")[0].removesuffix(".rs")
            if (crate := declared.get(name, {})).get("harness", True):
                for root in (f"{usual}/{name}.rs", f"{usual}/{name}/main.rs"):
                    yield root, [f"--{kind}", name], crate.get("required-features", [])
    yield manifest.get("lib", {}).get("path", "src/lib.rs"), ["--lib"], []
    yield "src/main.rs", ["--bins"], []


def _module(target: Target, root: str) -> tuple[list[str], list[str]] | None:
    """The file's module path from a crate's root, and the attributes on the way."""
    folder = root[: root.rfind("/") + 1]
    if not target.path.startswith(folder):
        return None
    inner = target.path.removeprefix(folder).removesuffix(".rs").removesuffix("/mod")
    module = [] if target.path == root else inner.split("/")
    source = target.read(root)
    conditions = _inner_attributes(source)
    for name in module:
        lines = source.split("\n")
        declares = re.compile(rf"\s*(pub(\(\w+\))? )?mod (r#)?{re.escape(name)};")
        at = next((at for at, line in enumerate(lines) if declares.match(line)), None)
        if not name.isidentifier() or (at is None and "automod::dir!" not in source):
            return None
        source = target.read(f"{folder}{name}.rs") or target.read(f"{folder}{name}/mod.rs")
        conditions += [*_attributes(lines, at or 0), *_inner_attributes(source)]
        folder += f"{name}/"
    return module, conditions


def _inner_attributes(source: str) -> list[str]:
    return re.findall(r"(?m)^#!\[cfg\(.*", source)


def _attributes(lines: list[str], at: int) -> Iterator[str]:
    while at > 0 and (line := lines[at - 1].lstrip()).startswith(("#[", "//")):
        at -= 1
        if line.startswith("#[cfg("):
            yield line


def _conditions_of_tests(target: Target) -> Iterator[str]:
    names, lines = {name for c in target.choices for name in c.names}, target.source.split("\n")
    for at, line in enumerate(lines if names else []):
        if (item := re.match(r"\s*(?:pub |async )*(?:fn|mod) (\w+)", line)) and item[1] in names:
            yield from _attributes(lines, at)


def _features(manifest: dict[str, Any], required: list[str], conditions: list[str]) -> list[str]:
    """Those without which the tests are not compiled, and that are off by default."""
    wanted = set(required)
    for condition in conditions:
        named = [] if "not(" in condition else _FEATURE.findall(condition)
        wanted.update(named[:1] if "any(" in condition else named)
    table, on, pending = manifest.get("features", {}), set(), ["default"]
    while pending:
        if (feature := pending.pop()) not in on:
            on.add(feature)
            pending += table.get(feature, [])
    return sorted(wanted - on)


def _filters(target: Target, module: list[str]) -> list[str]:
    choices = target.choices
    names = ["::".join([*module, *c.names]) + ("" if c.is_test else "::") for c in choices]
    if choices and all(choice.is_test for choice in choices):
        return ["--", "--exact", *names]
    if not module:
        return ["--", *names] if names else []
    # A filter matches anywhere in a name, so `env::` would take `help_env::` too.
    beside = (target.root / target.path).parent.glob(f"*?{module[-1]}.rs")
    others = sorted(f"{file.stem}::" for file in beside if file.stem.isidentifier())
    skipped = [word for other in others for word in ("--skip", other)]
    return ["--", *(names or ["::".join([*module, ""])]), *skipped]
