"""Reading what a test file promises. Each language has one function that recognises its tests."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from forelore.code.grammars import parser_for
from forelore.guards import injection, secrets

if TYPE_CHECKING:
    from tree_sitter import Node

_LONGEST_TITLE = 200
_READ = 2_000
_WITHHELD = "(title withheld)"
_DEEPEST_GROUPS = 6
_DEEPEST_NAMES = 20


class Intent(NamedTuple):
    title: str
    """The enclosing groups' titles and then its own, joined by " > "."""
    first_line: int
    last_line: int
    names: tuple[str, ...] = ()
    """What a runner calls its groups and then itself, as far as the source spells that out."""
    sizes: tuple[int, ...] = ()
    """How many of the file's tests are under each of `names`."""
    is_named: bool = False
    """Whether the last of `names` is a test's, and not a group's."""


class FoundTest(NamedTuple):
    title: str
    inside: "Node | None" = None
    """Where tests below this one may be."""
    is_test: bool = True
    """False for a mere group. A test with tests inside it counts as a group too."""
    name: str = ""
    """As its runner knows it. Empty if that is only settled when it runs."""


_SKIP = FoundTest("", None, False)


class _Names(NamedTuple):
    """They end at a test, since its subtests need what it has set up, or where one is unknown."""

    names: tuple[str, ...] = ()
    is_test: bool = False
    ended: bool = False

    def below(self, found: FoundTest) -> "_Names":
        if self.ended or not found.name or len(self.names) == _DEEPEST_NAMES:
            return self._replace(ended=True)
        return _Names((*self.names, found.name), found.is_test, found.is_test)


def _screened(found: FoundTest) -> FoundTest:
    """Titles are told to agents. One that is altered can no longer select its test."""
    title = found.title[:_READ]
    shown = _WITHHELD if injection.objection(title) else secrets.redact(title)
    return found if shown == title else found._replace(title=shown, name="")


def intents_of(source: bytes, language: str) -> list[Intent]:
    recognise = _RECOGNISERS[language]
    intents: list[Intent] = []
    groups = set()
    pending: list[tuple[Node, tuple[str, ...], _Names, int]] = [
        (parser_for(language).parse(source).root_node, (), _Names(), -1)
    ]
    while pending:
        node, titles, named, parent = pending.pop()
        found = recognise(node)
        inside = node if found is None else found.inside
        found = _screened(found) if found and found.title else found
        named = named.below(found) if found else named
        if found and found.title:
            titles = (*titles, " ".join(found.title.split())[:_LONGEST_TITLE])[-_DEEPEST_GROUPS:]
            if found.is_test:
                groups.add(parent)
                parent = len(intents)
                lines = node.start_point[0] + 1, node.end_point[0] + 1
                intents.append(Intent(" > ".join(titles), *lines, named.names, (), named.is_test))
        if inside:
            pending += [(child, titles, named, parent) for child in inside.named_children[::-1]]
    tests = [intent for at, intent in enumerate(intents) if at not in groups]
    sizes = Counter(group for test in tests for group in groups_of(test))
    return [test._replace(sizes=tuple(map(sizes.__getitem__, groups_of(test)))) for test in tests]


def groups_of(test: Intent) -> list[tuple[str, ...]]:
    """The names of each group that it is in, outermost first, and lastly its own."""
    return [test.names[: depth + 1] for depth in range(len(test.names))]


def in_words(name: str) -> str:
    """`test_rejectsExpiredJWT` as "rejects expired JWT"."""
    words = re.findall(r"[A-Z]{2,}s?\d*(?![a-z])|[A-Z]?[^\W_A-Z]+|[A-Z]", name)
    words = [word if word[:2].isupper() and len(word) > 1 else word.lower() for word in words]
    if len(words) > 1 and words[0] in ("test", "tests"):
        del words[0]
    return " ".join(words)


def _text(node: "Node | None") -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _name(node: "Node") -> str:
    return _text(node.child_by_field_name("name"))


def _string(node: "Node | None") -> str:
    """The text of a string literal, or of several that are added together."""
    if node and node.type == "binary_expression" and node.descendant_count < 100:
        parts = [_string(part) or f"{{{_text(part)}}}" for part in node.named_children]
        return "".join(parts) if any(part[0] != "{" for part in parts) else ""
    if node is None or "string" not in node.type:
        return ""
    quoted = re.fullmatch(r"\w*(\"\"\"|'''|[\"'`])(.*)\1", _text(node), re.DOTALL)
    return re.sub(r"\\([\"'`\\])", r"\1", quoted[2]) if quoted else ""


def _arguments(call: "Node") -> "list[Node]":
    given = call.child_by_field_name("arguments")
    return [node for node in given.named_children if node.type != "comment"] if given else []


def _below(node: "Node", *kinds: str) -> "Iterator[Node]":
    pending = [node]
    while pending:
        if (node := pending.pop()).type in kinds:
            yield node
        else:
            pending += reversed(node.named_children)


def _python(node: "Node") -> FoundTest | None:
    body = node.child_by_field_name("body")
    if node.type == "class_definition":
        name = _name(node)
        if "Test" not in name and "Test" not in _text(node.child_by_field_name("superclasses")):
            return (
                FoundTest(in_words(name), body, False)
                if name.endswith(("Mixin", "Base"))
                else _SKIP
            )
        # Any other may be a base that runs only under the names of its subclasses.
        bases = _text(node.child_by_field_name("superclasses"))
        runs = name if name.startswith("Test") or "Test" in bases else ""
        return FoundTest(in_words(re.sub(r"(?<=.)Test(s|Case)?$", "", name)), body, False, runs)
    if node.type != "function_definition":
        return _SKIP if node.type.endswith(("expression_statement", "decorator")) else None
    decorated = node.parent if node.parent and node.parent.type == "decorated_definition" else None
    marks = [_text(mark) for mark in decorated.named_children[:-1]] if decorated else []
    if not _name(node).startswith("test") or any(re.match(r"@[\w.]*fixture", m) for m in marks):
        return _SKIP
    first = body.named_child(0) if body and body.named_child_count else None
    said = _string(first.named_child(0)) if first and first.type == "expression_statement" else ""
    summary = re.split(r"\n\s*\n|(?<=\w\w\.)\s", said.strip())[0].removesuffix(".")
    title = in_words(_name(node))
    return FoundTest(f"{title}: {summary}" if summary else title, name=_name(node))


_JS_CALLEE = re.compile(
    r"(?:(?P<group>[xf]?(?:describe|context|suite)|test\.describe)|[xf]?(?:it|test|specify)|t\.test)"
    r"(?:\.(?:only|skip|todo|concurrent|sequential|serial|parallel|shuffle|fails?|failing|fixme"
    r"|each|for|skipIf|runIf))*"
)


def _javascript(node: "Node") -> FoundTest | None:
    if node.type in ("function_declaration", "variable_declarator"):
        return FoundTest("", node, False)  # Its tests belong to whichever group calls it.
    if node.type != "call_expression":
        return None
    callee = node.child_by_field_name("function")
    # In `it.each(table)(title, body)`, the callee is itself a call.
    while callee and callee.type == "call_expression":
        callee = callee.child_by_field_name("function")
    if not callee or callee.end_byte - callee.start_byte > 80:
        return None
    match, arguments = _JS_CALLEE.fullmatch("".join(_text(callee).split())), _arguments(node)
    title = _string(arguments[0]) if arguments else ""
    if not match or not arguments:
        return FoundTest("", node, False) if title else None  # It may be a group by another word.
    is_literal = _text(arguments[0])[1:-1] == title and not re.search(r"\\|\$\{", title)
    name = title if is_literal and not re.search(r"\.(each|for)\b", match[0]) else ""
    if (
        not title
        and len(arguments) > 1
        and not _string(arguments[1])  # Playwright's `test.skip(condition, "why")`.
        and arguments[0].type.endswith(("identifier", "member_expression"))
    ):
        title = _text(arguments[0]) if match["group"] else f"{{{_text(arguments[0])}}}"
    inside = node.child_by_field_name("arguments")
    if match["group"]:
        return FoundTest(title, inside, False, name)
    has_subtests = b".test(" in (node.text or b"")
    return FoundTest(title, inside if has_subtests else None, name=name) if title else None


def _go(node: "Node") -> FoundTest | None:
    if node.type in ("function_declaration", "method_declaration"):
        name = _name(node)
        if name == "TestMain" or not re.match(r"(Test|Fuzz)([^a-z]|$)", name):
            return _SKIP
        has_subtests = b".Run(" in (node.text or b"")
        inside = node.child_by_field_name("body") if has_subtests else None
        # A suite's method runs under whichever function starts the suite.
        return FoundTest(in_words(name), inside, name=name if "function" in node.type else "")
    if node.type == "call_expression" and len(arguments := _arguments(node)) == 2:
        callee = node.child_by_field_name("function")
        is_run = callee and _text(callee.child_by_field_name("field")) == "Run"
        if is_run and arguments[1].type in ("func_literal", "identifier"):
            title = _string(arguments[0])
            return FoundTest(title, arguments[1]) if title else None
    return _go_table_row(node) if node.type == "literal_value" else None


def _go_table_row(row: "Node") -> FoundTest | None:
    """A case of a table-driven test: `{name: "…", …}`, `{"…", …}` or a map's `"…": {…}`."""
    element = row.parent
    if not element or element.type != "literal_element" or not (holder := element.parent):
        return None
    keyed = holder.type == "keyed_element"
    table = holder.parent.parent if keyed and holder.parent else holder.parent
    kind = _text(table.child_by_field_name("type")) if table else ""
    if not re.match(r"(\[\]|map\[string\])(struct|\w*(?i:case|test))", kind):
        return _SKIP
    if keyed:
        return FoundTest(_string(holder.named_children[0].named_child(0)))
    label = r"(?i:(test_?|case_?)?name|desc|description|title|scenario)\b"
    for field in row.named_children:
        if field.type == "keyed_element" and re.fullmatch(label, _text(field.named_children[0])):
            return FoundTest(_string(field.named_children[-1].named_child(0)))
    if re.search(rf"struct\s*{{\s*{label}", kind) and row.named_child_count:
        first = row.named_children[0]
        return FoundTest(_string(first.named_child(0)) if first.named_child_count else "")
    return _SKIP


def _rust(node: "Node") -> FoundTest | None:
    if node.type == "mod_item":
        title = "" if _name(node) in ("test", "tests") else in_words(_name(node))
        return FoundTest(title, node.child_by_field_name("body"), False, _name(node))
    if node.type != "function_item":
        return None if node.type == "source_file" else _SKIP
    before = node.prev_named_sibling
    while before and before.type.endswith(("attribute_item", "comment")):
        if mark := re.match(r"#\[\s*(?:\w+::)*(\w*test|test_case|quickcheck)\b", _text(before)):
            # Other macros may turn the function into a module of cases.
            return FoundTest(in_words(_name(node)), name=_name(node) if mark[1] == "test" else "")
        before = before.prev_named_sibling
    return _SKIP


_JUNIT_TEST = re.compile(r"@(\w+\.)*(\w*Test|TestFactory|TestTemplate|Theory|Property)\b")


def _junit(node: "Node") -> FoundTest | None:
    is_class = node.type == "class_declaration"
    if not is_class and node.type not in ("method_declaration", "function_declaration"):
        return None
    modifiers = next((child for child in node.children if child.type == "modifiers"), None)
    marks = {_text(mark): mark for mark in modifiers.named_children} if modifiers else {}
    displayed = (mark for text, mark in marks.items() if re.match(r"@[\w.]*DisplayName\b", text))
    strings = (string for mark in displayed for string in _below(mark, "string_literal"))
    name = _name(node)
    title = _string(next(strings, None))
    worded = title or (name.strip("`") if name.startswith("`") else in_words(name))
    if is_class:
        return FoundTest(worded if "@Nested" in marks else title, node, False, name)
    junit3 = re.match(r"public\s+void\s+test\w*\(\)", _text(node))
    is_test = junit3 or any(map(_JUNIT_TEST.match, marks))
    return FoundTest(worded, name=name.strip("`")) if is_test else _SKIP


_BLOCKS = frozenset({"test", "it", "they", "scenario", "expect", "property", "ignore"})
_GROUPS = frozenset({"describe", "context", "feature"})
# These read as part of the sentence.
_VERBS = frozenset({"should", "must", "can", "given", "when", "then", "and", "which", "that"})


def _block(word: str, title: str, body: "Node") -> FoundTest | None:
    """A Kotest or ScalaTest block such as `test("…") { }`, which may be switched off or focused."""
    word = word.strip("`").lower().removeprefix("x")
    if not title or word not in _BLOCKS | _GROUPS | _VERBS:
        return None
    return FoundTest(f"{word} {title}" if word in _VERBS else title, body, word not in _GROUPS)


def _kotlin(node: "Node") -> FoundTest | None:
    if node.type not in ("call_expression", "infix_expression", "binary_expression"):
        return _junit(node)
    head, body = node.named_children[0], node.named_children[-1]
    if body.type not in ("annotated_lambda", "lambda_literal"):
        return None
    # Options follow the title: `test("…").config(…) { }`.
    options = head.named_child(0) if head.type == "call_expression" else None
    if options and options.type == "navigation_expression" and _text(options).endswith(".config"):
        head = options.named_children[0]
    if title := _string(head):
        verb = _text(node.named_children[1]).strip("`") if node.type == "infix_expression" else ""
        return FoundTest(f"{title} {verb.lower()}", body)
    if head.type != "call_expression":
        return None
    title = _string(next(_below(head.named_children[-1], "string_literal"), None))
    return _block(_text(head.named_children[0]), title, body)


def _scala(node: "Node") -> FoundTest | None:
    if node.type == "call_expression":
        head, body = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        if not head or not body or head.type != "call_expression" or not _arguments(head):
            return None
        word = _text(head.child_by_field_name("function"))
        return _block(word, _string(_arguments(head)[0]), body)
    if node.type != "infix_expression" or node.named_child_count != 3:
        return None
    head, operator, body = node.named_children
    word, title = _text(operator), _scala_sentence(head)
    if title and word in ("in", "is", "ignore", ">>"):
        return FoundTest(title, body)
    if title and "block" in body.type and (word in _VERBS or word == "-"):
        return FoundTest(title if word == "-" else f"{title} {word}", body, False)
    return None


def _scala_sentence(node: "Node") -> str:
    """`"A stack" should "pop"` or `it should "push"`, without any tags."""
    if node.type != "infix_expression" or node.named_child_count != 3 or node.descendant_count > 60:
        return _string(node)
    left, operator, right = node.named_children
    if _text(operator) == "taggedAs":
        return _scala_sentence(left)
    return f"{_string(left)} {_text(operator)} {_string(right)}" if _string(right) else ""


_RECOGNISERS: "dict[str, Callable[[Node], FoundTest | None]]" = {
    "python": _python,
    "javascript": _javascript,
    "typescript": _javascript,
    "tsx": _javascript,
    "go": _go,
    "rust": _rust,
    "java": _junit,
    "kotlin": _kotlin,
    "scala": _scala,
}
LANGUAGES = frozenset(_RECOGNISERS)
