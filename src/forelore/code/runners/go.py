"""`go test`, which runs packages and not files."""

import re

from forelore.code.runners.target import Run, Target, one_of

_MOST_LISTED = 6
# The toolchain sets these itself.
_GIVEN = re.compile(
    r"linux|darwin|windows|unix|\w+bsd|solaris|plan9|js|wasm|android|ios|cgo|race|ignore"
    r"|amd64|arm\d*|386|go1.*"
)


def command(target: Target) -> Run | None:
    module = target.nearest("go.mod")
    if module is None or not target.path.endswith("_test.go"):
        return None
    package = target.folders[0].removeprefix(module).removesuffix("/")
    if "..." in package:
        return None
    names = [choice.names[0] for choice in target.choices]
    if not names and not re.search(r"(?m)^func \([^)\n]*\) Test", target.source):
        in_file = re.findall(r"(?m)^func ((?:Test|Fuzz|Example)(?!Main\()\w*)\(", target.source)
        names = in_file if len(in_file) <= _MOST_LISTED else []
    tag = re.search(r"(?m)^//go:build (\w+)$", target.source)
    tags = ["-tags", tag[1]] if tag and not _GIVEN.fullmatch(tag[1]) else []
    selection = ["-run", f"^{one_of(names)}$"] if names else []
    return Run(["go", "test", *tags, f"./{package}" if package else ".", *selection], module)
