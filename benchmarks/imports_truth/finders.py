"""Python's own finders, run by the interpreter that a repository's projects are installed in.

Nothing is imported. A file is read as `python FILE` or pytest would run it: the first folder above
it that is no package comes first on the path, unless the file is part of an installed package.
"""

import ast
import functools
import importlib.util
import json
import os
import re
import sys
from importlib.machinery import PathFinder
from pathlib import Path

ROOT = Path.cwd()


@functools.cache
def find(name, first):
    """A module's file, and the folders of its submodules."""
    parent, _, last = name.rpartition(".")
    if parent:
        folders = find(parent, first)[1]
        spec = PathFinder.find_spec(last, list(folders)) if folders else None
    else:
        before, sys.path = sys.path, [*filter(None, [first]), *sys.path]
        spec = next(filter(None, (each.find_spec(name, None) for each in sys.meta_path)), None)
        sys.path = before
    folders = spec and spec.submodule_search_locations
    # A namespace's path would be worked out again from `sys.path`, which has changed back.
    return spec and spec.origin, tuple(getattr(folders, "_path", folders) or ())


@functools.cache
def place_of(file):
    """The file's package, and the folder that goes first on the path."""
    for folder in reversed(file.parents):
        parts = file.with_suffix("").relative_to(folder).parts
        if find(".".join(parts).removesuffix(".__init__"), None)[0] == str(file):
            return ".".join(parts[:-1]), None
    folder = file.parent
    while (folder / "__init__.py").exists():
        folder = folder.parent
    return ".".join(file.parent.relative_to(folder).parts), str(folder)


@functools.cache
def statements(file):
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    texts = [text]
    if file.suffix == ".ipynb":
        cells = [cell for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
        texts = [re.sub(r"(?m)^(\s*)[%!].*", r"\1pass", "".join(cell["source"])) for cell in cells]
    found = []
    for each in texts:
        try:
            found += ast.walk(ast.parse(each))
        except SyntaxError:
            if file.suffix != ".ipynb":
                return None
    return found


def module_of(file, node):
    package, first = place_of(file)
    try:
        return importlib.util.resolve_name("." * node.level + (node.module or ""), package), first
    except ImportError:
        return "", first


def definers(origin, name, seen=()):
    """The files that a name passes through, if the module `origin` has it from another."""
    if origin in seen or not str(origin).endswith(".py") or not origin.startswith(str(ROOT)):
        return []
    for node in statements(Path(origin)) or ():
        if isinstance(node, ast.ImportFrom):
            module, first = module_of(Path(origin), node)
            for alias in node.names if module else ():
                if (alias.asname or alias.name) in (name, "*"):
                    inner = name if alias.name == "*" else alias.name
                    file = find(f"{module}.{inner}", first)[0] or find(module, first)[0]
                    yield file
                    yield from definers(file, inner, (*seen, origin))


def dependencies(file, node):
    first = place_of(file)[1]
    if isinstance(node, ast.Import):
        for alias in node.names:
            yield "name", find(alias.name, first)[0]
    elif isinstance(node, ast.ImportFrom):
        module = module_of(file, node)[0]
        origin = module and find(module, first)[0]
        for alias in node.names if module else ():
            yield "name", find(f"{module}.{alias.name}", first)[0] or origin or ""
            yield from (("also", each) for each in (origin, *definers(origin, alias.name)))
        if not module:
            yield "name", None
    elif isinstance(node, ast.Call) and node.args and isinstance(node.args[0], ast.Constant):
        name = node.args[0].value
        if ast.unparse(node.func).endswith(("import_module", "__import__")) and name:
            yield "name", None if name[0] == "." else find(name, first)[0]


def main():
    for path in sys.stdin.read().splitlines():
        nodes = statements(ROOT / path) if path.endswith((".py", ".ipynb")) else None
        if nodes is not None:
            print("read", path, 0, "", sep="\t")
        for node in nodes or ():
            for kind, target in dependencies(ROOT / path, node):
                if target:
                    print(kind, path, node.lineno, os.path.relpath(target, ROOT), sep="\t")
                elif kind == "name" and getattr(node, "level", 0):
                    for line in range(node.lineno, node.end_lineno + 1):
                        print("blind", path, line, "", sep="\t")


if __name__ == "__main__":
    main()
