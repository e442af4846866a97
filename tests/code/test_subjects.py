import apsw
import pytest

from forelore.code import subjects
from forelore.code.tests import SCHEMA, Intents

SPEC = """\
import { convertTargets, hoist as lift, resolve } from '../css'
import path from 'node:path'
describe('urls', () => {
  const run = () => 1
  // convertTargets(x) is tested below
  test('mentions', () => { expect('convertTargets()').toBe(run()); f({ convertTargets: 1 }) })
  test('joins', () => path.resolve('a'))
})
describe('convertTargets', () => {
  test('basic', () => convertTargets(1))
  test('none', f)
})
describe('convertTargetsLegacy', () => { test('old', () => convertTargetsLegacy(1)) })
describe('rules', () => {
  const run = () => convertTargets(lift(1))
  test('by a helper', () => run())
  test('resolves', () => resolve('a'))
})
"""
PYTHON = """\
import pytest
from shop.cache import Cache, convert_targets

@pytest.fixture
def filled():
    return Cache(size=3)

def test_reads(filled):
    assert filled.get("a")

def test_settings():
    'Unlike Cache.get(), it has a default.'
    def view():
        return convert_targets(1)
    assert {}.get("a") is view()

def test_views():
    def view(): ...
    view()

def test_convert_targets_twice(run):
    run("convert")

class TestCache:
    def test_get(self, made): ...
    def test_get_or_set(self, made): ...
"""
GO = """\
package a
func TestHost(t *testing.T) {
	for _, c := range []struct{ name string }{{name: "bare"}} {
		m := MatchHost{}
		t.Run(c.name, func(t *testing.T) { m.MatchRequest(c) })
	}
}
func TestPath(t *testing.T) {
	m := MatchPath{}
	m.MatchRequest(nil)
}
"""
RUST = """\
fn parse(text: &str) -> u8 { trim_all(text) }
fn trim_all(text: &str) -> u8 { 1 }
#[cfg(test)]
mod tests {
    use super::{parse, trim_all};
    #[test]
    fn digits() { assert_eq!(parse("1"), 1); }
    #[test]
    fn other() { assert_eq!("1".parse(), Ok(1)); }
}
"""
JAVA = """\
class CartTest {
  private Cart basket = new Cart();
  @Test void sums() { basket.add(1); }
  @Test void lists() { new ArrayList<>().add(1); }
}
"""
FILES = {
    "a.spec.ts": SPEC,
    "test_a.py": PYTHON,
    "a_test.go": GO,
    "a.rs": RUST,
    "CartTest.java": JAVA,
}


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    ("path", "symbol", "expected"),
    [
        (
            "a.spec.ts",
            "convertTargets",
            {
                "convertTargets > basic": "name and call",
                "convertTargets > none": "name",
                "rules > by a helper": "helper",
            },
        ),
        ("a.spec.ts", "hoist", {"rules > by a helper": "helper"}),
        ("a.spec.ts", "resolve", {"rules > resolves": "call"}),
        ("a.spec.ts", "resolve.inner", {"rules > resolves": "call"}),
        ("a.spec.ts", "run", {}),
        ("a.spec.ts", "minify", {}),
        ("test_a.py", "Cache.get", {"cache > get": "name", "reads": "call"}),
        ("test_a.py", "Store.get", {}),
        ("test_a.py", "convert_targets", {"convert targets twice": "name", "settings": "call"}),
        (
            "test_a.py",
            "Cache.__init__",
            {"cache > get": "name", "cache > get or set": "name", "reads": "helper"},
        ),
        ("a_test.go", "MatchHost.MatchRequest", {"host > bare": "call"}),
        ("a.rs", "parse", {"digits": "call"}),
        ("a.rs", "trim_all", {"digits": "helper"}),
        ("CartTest.java", "Cart.add", {"sums": "call"}),
    ],
)
def test_the_tests_of_a_symbol_name_it_or_call_it(tmp_path, saved, path, symbol, expected):
    (tmp_path / path).write_bytes(saved(FILES[path]).encode())
    cache = apsw.Connection(":memory:")
    cache.execute(SCHEMA)
    for _ in ("parsed", "cached"):
        found = subjects.tests_of(Intents(tmp_path, cache), path, [symbol], "a.rs")
        assert [(f.test.title.split(":")[0], f.how) for f in found] == list(expected.items())
