"""pytest, Django and unittest."""

import re

from forelore.code.runners.target import Run, Target

_MANAGERS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile.lock": "pipenv"}
_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "Pipfile")
_REQUIREMENTS = ("requirements.txt", "requirements-dev.txt", "requirements-test.txt")
_OF_PYTEST = ("pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py")


def command(target: Target) -> Run | None:
    folder = target.nearest(*_MANIFESTS, "pytest.ini", "manage.py") or ""
    manager = next(([m, "run"] for lock, m in _MANAGERS.items() if _is_above(target, lock)), [])
    path = target.seen_from(folder)
    if _uses_pytest(target):
        # It would take these for the start of a test's name or parameters.
        fits = "[" not in path and "::" not in path
        return Run([*manager, "pytest", *_selection(target, path)], folder) if fits else None
    module = path.removesuffix(".py").split("/")
    if not all(map(str.isidentifier, module)):
        return None
    names = [".".join([*module, *choice.names]) for choice in target.choices] or [".".join(module)]
    if "django" in target.read(f"{folder}manage.py"):
        return Run([*manager, "python", "manage.py", "test", *names], folder)
    if re.search(r"(?m)^class \w+\((unittest\.)?\w*TestCase\)", target.source) and re.search(
        r"(?m)^(import|from) unittest\b", target.source
    ):
        return Run([*manager, "python", "-m", "unittest", *names], folder)
    return None


def _is_above(target: Target, name: str) -> bool:
    return target.nearest(name) is not None


def _uses_pytest(target: Target) -> bool:
    listed = (folder + name for folder in target.folders for name in _MANIFESTS + _REQUIREMENTS)
    return bool(
        re.search(r"(?m)^(import|from) pytest\b", target.source)
        or target.nearest(*_OF_PYTEST) is not None
        or any(re.search(r"(?m)^[^#\n]*?\bpytest\b", target.read(path)) for path in listed)
    )


def _selection(target: Target, path: str) -> list[str]:
    """`-k` is shorter than node ids, but takes every test whose name holds one of its words."""
    last = [choice.names[-1] for choice in target.choices]
    if 1 < len(last) < 50 and all(name.isascii() for name in last):
        defined = "\n".join([path, *re.findall(r"\b(?:def|class) (\w+)", target.source)]).lower()
        if all(defined.count(name.lower()) == 1 for name in last):
            return [path, "-k", " or ".join(last)]
    return ["::".join([path, *choice.names]) for choice in target.choices] or [path]
