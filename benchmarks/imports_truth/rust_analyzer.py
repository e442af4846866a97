"""rust-analyzer's SCIP index, of the crates that `cargo metadata` lists, with all features on."""

import json
import os
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path


def rows(root, _paths):
    with tempfile.TemporaryDirectory() as folder:
        index, project = Path(folder, "index.scip"), root / "rust-project.json"
        project.write_text(json.dumps(_project(root)), encoding="utf-8")
        try:
            subprocess.run(["rust-analyzer", "scip", root, "--output", index], check=True)
        finally:
            project.unlink()
        documents = [_fields(each) for each in _fields(index.read_bytes())[2]]
    homes, uses = defaultdict(set), []
    for document in documents:
        path, seen = document[1][0].decode(), set()
        for occurrence in map(_fields, document[2]):
            line, symbol = _number(occurrence[1][0], 0)[0] + 1, occurrence[2][0].decode()
            seen.add(line)
            if symbol.startswith("local "):
                continue
            if occurrence[3] and occurrence[3][0] & 1:
                homes[symbol].add(path)
            else:
                uses.append((path, line, symbol))
        yield "read", path, 0, ""
        # It runs no procedural macros, so it does not resolve the attributes that call them.
        for line, text in enumerate((root / path).read_bytes().split(b"\n"), 1):
            if line not in seen or text.lstrip().startswith(b"#["):
                yield "blind", path, line, ""
    texts = {path: (root / path).read_bytes().split(b"\n") for path in {use[0] for use in uses}}
    for path, line, symbol in uses:
        last = symbol.rpartition("/")[2]
        if not last:
            declared = f"mod {symbol.replace(' ', '/').split('/')[-2]};".encode()
            kind = "name" if declared in texts[path][line - 1] else "also"
        else:
            kind = "member" if "#" in last.rstrip("#") else "name"
        # The crates of one package give their items the same symbols.
        for home in () if path in homes[symbol] else homes[symbol]:
            yield kind if len(homes[symbol]) == 1 else "also", path, line, home


def _project(root):
    """Cargo's workspace without outside crates, so that nothing has to be downloaded."""
    command = ["cargo", "metadata", "--no-deps", "--offline", "--format-version=1"]
    toolchain = os.environ | {"RUSTUP_TOOLCHAIN": "stable"}
    packages = json.loads(subprocess.check_output(command, cwd=root, env=toolchain))["packages"]
    targets = [(package, target) for package in packages for target in package["targets"]]
    libraries = {
        package["name"]: (number, target["name"])
        for number, (package, target) in enumerate(targets)
        if {"lib", "rlib", "proc-macro"}.intersection(target["kind"])
    }
    needed = {
        package["name"]: [each["name"] for each in package["dependencies"] if not each["kind"]]
        for package in packages
    }

    def leads(name, other):
        return name == other or any(leads(each, other) for each in needed.get(name, ()))

    crates = []
    for number, (package, target) in enumerate(targets):
        is_library = libraries.get(package["name"], (None,))[0] == number
        named = [
            (each["name"], each["rename"])
            for each in package["dependencies"]
            # A library's tests may use what uses the library, but a project cannot have cycles.
            if not (is_library and each["kind"] == "dev" and leads(each["name"], package["name"]))
        ]
        named += [] if is_library else [(package["name"], None)]
        needs = {
            (rename or libraries[name][1]).replace("-", "_"): libraries[name][0]
            for name, rename in named
            if name in libraries
        }
        features = [f'feature="{name}"' for name in package["features"]]
        crates.append(
            {
                "display_name": target["name"].replace("-", "_"),
                "version": f"0.0.{number}",
                "root_module": target["src_path"],
                "edition": target["edition"],
                "deps": [{"crate": crate, "name": name} for name, crate in needs.items()],
                "cfg": ["test", "unix", "debug_assertions", *features],
                "is_workspace_member": True,
            }
        )
    return {"sysroot_src": os.environ["RUST_SRC_PATH"], "crates": crates}


def _fields(message):
    """A protocol buffer's values by field number. SCIP has only integers and bytes."""
    fields, at = defaultdict(list), 0
    while at < len(message):
        key, at = _number(message, at)
        value, at = _number(message, at)
        if key & 7 == 2:
            value, at = message[at : at + value], at + value
        fields[key >> 3].append(value)
    return fields


def _number(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return value, at
