"""Maven and Gradle."""

import re

from forelore.code.runners.target import Choice, Run, Target

_BUILDS = ("pom.xml", "build.gradle", "build.gradle.kts")
_PLAIN = re.compile(r"\w[\w ]*")
"""Both tools give a meaning to stars, commas and dots in a name, and have no way to escape them."""


def command(target: Target) -> Run | None:
    module, name = target.nearest(*_BUILDS), target.path.rpartition("/")[2].partition(".")[0]
    # Other source sets and integration tests have tasks of their own.
    if module is None or not target.path.startswith(f"{module}src/test/") or name.endswith("IT"):
        return None
    if not _PLAIN.fullmatch(name) or re.search(rf"\babstract class {name}\b", target.source):
        return None
    plain = all(_PLAIN.fullmatch(part) for choice in target.choices for part in choice.names)
    classes: dict[str, list[str]] = {}
    for names, is_test in (plain and target.choices) or [Choice((name,), is_test=False)]:
        holder = "$".join(names[:-1] if is_test else names) or name
        classes.setdefault(holder, []).extend(names[-1:] if is_test else [])
    build = _maven if target.has(f"{module}pom.xml") else _gradle
    return build(target, module, classes)


def _maven(target: Target, module: str, classes: dict[str, list[str]]) -> Run | None:
    top = module
    for folder in target.folders[target.folders.index(module) + 1 :]:
        if f"<module>{top.removeprefix(folder)[:-1]}</module>" in target.read(f"{folder}pom.xml"):
            top = folder
    tests = [f"{c}#{'+'.join(methods)}" if methods else c for c, methods in classes.items()]
    words = ["./mvnw" if target.has(f"{top}mvnw") else "mvn", "test", f"-Dtest={','.join(tests)}"]
    if part := module.removeprefix(top).removesuffix("/"):
        if not re.fullmatch(r"\w[\w./-]*", part):
            return None
        # The modules that it needs are built too, and have no such test.
        words += ["-pl", part, "-am", "-Dsurefire.failIfNoSpecifiedTests=false"]
    return Run(words, top)


def _gradle(target: Target, module: str, classes: dict[str, list[str]]) -> Run | None:
    build = target.read(f"{module}build.gradle") + target.read(f"{module}build.gradle.kts")
    if re.search(r"(?i)android|multiplatform", build):
        return None  # Their `test` task takes no filter.
    wrapper = target.nearest("gradlew")
    top = module if wrapper is None or not module.startswith(wrapper) else wrapper
    words = ["./gradlew" if top == wrapper else "gradle"]
    words += ["-p", target.argument(module.removeprefix(top))] if module != top else []
    package = re.search(r"(?m)^package ([\w.]+)", target.source)
    words.append("test")
    for holder, methods in classes.items():
        whole = f"{package[1]}.{holder}" if package else holder
        for test in [f"{whole}.{method}" for method in methods] or [whole]:
            words += ["--tests", test]
    return Run(words, top)
