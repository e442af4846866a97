# ruff: noqa: E501 (each pair of sources stands on one line)
import ast
import inspect
import json.decoder
import textwrap

import pytest

from forelore.code.anchors.fingerprint import flatten

SAME = [
    ("python", "def f(a,b): return g('x',[a,b])", 'def f(\n  a,\n  b,\n):\n  # why\n  return g("x", [a, b,],)'),
    ("python", "def f():\n  'Old.'\n  return a+b", 'def f():\n    """New."""\n    return (\n a\n + b)'),
    ("python", "def f(): return 'it\\'s' + f'a {b} c'", "def f(): return \"it's\" + (f'a {b}'\n ' c')"),
    ("python", "def f():\n  a, b = 0XFF, \\\n 2", "def f():\n  (a, b) = (0xff, 2)"),
    ("python", "def f(): return u'\\\\d'", "def f(): return r'\\d'"),
    ("python", "def f(): g((a for a in b), ); x[(a, 1e3)]", "def f(): g(a for a in b); x[a, 1_000.0]"),
    ("python", "class f(): x = 1", "class f:\n  x = 1"),
    ("javascript", "function f(){ return x => g('a') }", 'export function f() {\n  return (x) => g("a",);\n}'),
    ("typescript", "const f = x => x", "/** Doc. */\nconst f = (x) => x;"),
    ("tsx", "function f(){return <p>a b</p>}", "function f() {\n return (\n<p>\n  a\n  b\n</p>\n);\n}"),
    ("go", "package p\nfunc f() { a(); b(1) }", "package p\nfunc f() {\n\ta() // why\n\tb(\n1,\n)\n}"),
    ("rust", "fn f(a:u8)->u8{a}", "/// Doc.\nfn f(\n  a: u8,\n) -> u8 {\n  /* why */ a\n}"),
    ("sql", "create view f as select a from t", "CREATE VIEW f AS\n  SELECT a -- why\n  FROM t;"),
]  # fmt: skip
DIFFERENT = [
    ("python", "def f():\n  if a:\n    b()\n  c()", "def f():\n  if a:\n    b()\n    c()"),
    ("python", "def f(): return (a + b) * c", "def f(): return a + b * c"),
    ("python", "def f(): return (a,)", "def f(): return (a)"),
    ("python", "def f(): return x[a,]", "def f(): return x[a]"),
    ("python", "def f(): return 'a b'", "def f(): return 'a  b'"),
    ("python", "def f(): return 'a'", "def f(): return b'a'"),
    ("python", "def f(): return 'a'", "def f(): return a"),
    ("python", "def f(): return r''", "def f(): return r'\\\\'"),
    ("python", "def f(): return 1", "def f(): return 1.0"),
    ("python", "def f(): return ['a', 'b']", "def f(): return ['a' 'b']"),
    ("python", "def f(): return f'{a:>3}'", "def f(): return f'{a:>4}'"),
    ("python", "def f(): pass", "@cache\ndef f(): pass"),
    ("python", "def f(a=1): pass", "async def f(a=1): pass"),
    ("javascript", "function f(){ return `a ${b}` }", "function f(){ return `a  ${b}` }"),
    ("go", 'package p\nfunc f() { g("a") }', 'package p\nfunc f() { g("a ") }'),
    ("rust", "fn f() { g() }", "fn f() { g(); }"),
    ("rust", "fn f() {}", "#[cfg(test)]\nfn f() {}"),
    ("c", "void f() { for (;a;) g(); }", "void f() { for (a;;) g(); }"),
    ("c", "void f() { g(','); }", "void f() { g(' '); }"),
]  # fmt: skip


def tokens(language, source):
    return flatten(language, f"{source}\n".encode())[0]["f"].tokens


@pytest.mark.parametrize(("language", "before", "after"), SAME)
def test_formatting_and_comments_are_no_change(language, before, after):
    assert tokens(language, before) == tokens(language, after)


@pytest.mark.parametrize(("language", "before", "after"), DIFFERENT)
def test_the_smallest_edit_is_a_change(language, before, after):
    assert tokens(language, before) != tokens(language, after)


@pytest.mark.parametrize("module", [textwrap, json.decoder])
def test_real_code_is_the_same_after_python_has_rewritten_it(module):
    source = inspect.getsource(module)
    before, after = (
        {name: each.tokens for name, each in flatten("python", text.encode())[0].items()}
        for text in (source, ast.unparse(ast.parse(source)))
    )
    assert len(before) > 20
    assert before == after


def test_a_very_deep_expression():
    assert len(tokens("python", "def f(): return " + "a + " * 5_000 + "a")) > 10_000


def test_a_namesake_inside_a_rust_macro_does_not_join_a_definition():
    plain = b"fn wake() { a() }\n"
    wrapped = plain + b"cfg_not_io! { fn wake() { b() } fn park() {} }\n"
    before, after = (flatten("rust", source)[0] for source in (plain, wrapped))
    assert after["wake"] == before["wake"]
    assert after["park"].spans == [(2, 2)]
