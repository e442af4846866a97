"""How the graph's results read on a terminal."""

from collections.abc import Iterable, Iterator

import click

from forelore.cli.support import bold, dim, one_line, printable
from forelore.graph.reach import BranchComparison, CodeImpact
from forelore.graph.symbols import CodeAnswer, CodePath, Explanation, FoundSymbols, Indexed
from forelore.graph.view import CodeEdge, CodeSymbol, LinkedMemory, Neighbour
from forelore.memory.anchors import describe
from forelore.text import counted

_SHOWN = 12
_RISK_COLOURS = {"low": "green", "medium": "yellow", "high": "red"}
_PROBLEMS = {"syntax": "syntax error, read in part", "skipped": "binary, minified or huge"}
_PASSIVE = {
    "calls": "is called by",
    "imports": "is imported by",
    "inherits": "is a base of",
    "uses": "is used by",
    "contains": "is in",
}


def indexed(result: Indexed) -> Iterator[str]:
    if not result["files_scanned"]:
        yield f"There is no source in a supported language in {printable(result['root_path'])}."
        return
    files = counted(sum(result["languages"].values()), "file")
    symbols, edges = counted(result["symbols"], "symbol"), counted(result["edges"], "reference")
    yield f"{files}, {symbols}, {edges}"
    yield dim(", ".join(f"{name} {count:,}" for name, count in result["languages"].items()))
    yield (
        f"{result['files_indexed']:,} new or changed, {result['files_unchanged']:,} unchanged, "
        f"{result['files_removed']:,} removed"
    )
    problems = [f"{path}: {_PROBLEMS[kind]}" for path, kind in result["problems"].items()]
    yield from _section(
        "Not fully read", problems, result["files_failed"] + result["files_skipped"]
    )


def found(result: FoundSymbols | CodeAnswer) -> Iterator[str]:
    if not result["symbols"]:
        yield "No symbol matches."
    for symbol in result["symbols"]:
        yield _heading(symbol)
        if symbol["docstring"]:
            yield f"  {one_line(symbol['docstring'])}"
        if callers := symbol["called_by"][:3]:
            more = symbol["caller_count"] - len(callers)
            names = ", ".join(c["id"].rpartition("::")[2] + _guess(c) for c in callers)
            yield dim(printable(f"  used by {names}" + (f" and {more:,} more" if more else "")))
        yield from (f"  note {_note(memory)}" for memory in symbol["linked_memories"][:3])


def answer(result: CodeAnswer) -> Iterator[str]:
    yield from found(result)
    yield from _section("Among these", map(_edge, result["edges"]))
    yield from _memories(result["context"])


def explanation(result: Explanation) -> Iterator[str]:
    if not result["symbols"]:
        yield "No symbol matches."
    for number, symbol in enumerate(result["symbols"]):
        yield ("\n" if number else "") + _heading(symbol)
        yield from (
            f"  {printable(text)}" for text in (symbol["signature"], symbol["docstring"]) if text
        )
        if symbol["members"]:
            yield f"  members: {one_line(', '.join(symbol['members']), 300)}"
        yield from _section("Used by", map(_neighbour, symbol["called_by"]), symbol["caller_count"])
        yield from _section("Uses", map(_neighbour, symbol["calls"]))
        yield from _section("Notes", map(_note, symbol["linked_memories"]))
    yield from _section("What joins them", map(_edge, result["chain"]))
    yield from _memories(result["context"])


def path(result: CodePath) -> Iterator[str]:
    if not result["found"]:
        yield result["reason"]
        return
    yield bold(printable(result["path"][0]["id"]))
    for edge, node in zip(result["edges"], result["path"][1:], strict=True):
        verb = edge["relation"] if edge["target"] == node["id"] else _PASSIVE[edge["relation"]]
        line = dim(f"  line {edge['line']}") if edge["line"] else ""
        yield f"  {verb} {printable(node['id'])}{_guess(edge)}{line}"


def impact(result: CodeImpact) -> Iterator[str]:
    if not result["changed_files"]:
        yield "Nothing has changed."
        return
    risk, counts = result["risk"], result["metrics"]
    level = click.style(f"Risk {risk['level']}", fg=_RISK_COLOURS[risk["level"]], bold=True)
    yield (
        f"{level} ({risk['score']}): {counted(counts['symbols'], 'symbol')} in "
        f"{counted(counts['changed_files'], 'file')}, "
        f"used by {counted(counts['dependent_files'], 'other')}"
    )
    tests = set(result["test_files"])
    code = [file for file in result["dependent_files"] if file not in tests]
    zones = [
        f"{z['id']} ({z['dependent_files']} files)" for z in result["potential_conflict_zones"]
    ]
    yield from _section("Refers to removed code", map(_edge, result["broken"]), counts["broken"])
    yield from _section("Symbols", (s["id"] for s in result["symbols"]), counts["symbols"])
    yield from _section("Most used", zones)
    yield from _section("Dependent files", code, counts["dependent_files"] - counts["test_files"])
    yield from _section("Tests", result["test_files"], counts["test_files"])
    yield from _section("Notes", map(_note, result["memory_mentions"]), counts["memory_mentions"])
    if counts["communities"] > 1:
        yield from _section("Communities", result["communities_affected"], counts["communities"])


def comparison(result: BranchComparison) -> Iterator[str]:
    yield from impact(result["impact"])
    overlap = result["overlap"]
    other = printable(overlap["other"])
    if not overlap["files"] and not overlap["crossings"]:
        yield f"\nNo overlap with {other}."
    yield from _section(f"Files that {other} changes too", overlap["files"])
    yield from _section(f"Symbols that {other} changes too", overlap["symbols"])
    yield from _section("One side changes what the other uses", map(_edge, overlap["crossings"]))


def _section(title: str, items: Iterable[str], total: int = 0) -> Iterator[str]:
    lines = list(items)
    if lines:
        yield f"\n{bold(title)}"
        yield from (f"  {one_line(line, 300)}" for line in lines[:_SHOWN])
        if more := max(total, len(lines)) - len(lines[:_SHOWN]):
            yield dim(f"  and {more:,} more")


def _memories(context: str) -> list[str]:
    return [f"\n{bold('Memories')}", printable(context)] if context else []


def _heading(symbol: CodeSymbol) -> str:
    place = printable(f"{symbol['file']}:{symbol['span'].partition('-')[0]}")
    return f"{bold(printable(symbol['fqname']))}  {dim(symbol['kind'])}  {place}"


def _note(memory: LinkedMemory) -> str:
    warning = describe(memory["anchor"])
    return f'{memory["id"]} "{one_line(memory["content"])}"' + (
        f" [{printable(warning)}]" if warning else ""
    )


def _guess(link: CodeEdge | Neighbour) -> str:
    return " (guess)" if link["guess"] else ""


def _neighbour(neighbour: Neighbour) -> str:
    how = "" if neighbour["relation"] == "calls" else f" ({neighbour['relation']})"
    return f"{neighbour['id']}{how}{_guess(neighbour)}"


def _edge(edge: CodeEdge) -> str:
    return f"{edge['source']} {edge['relation']} {edge['target']}{_guess(edge)}"
