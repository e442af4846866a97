import pytest

from forelore.code.intents import LANGUAGES, in_words, intents_of

SOURCES = {
    "python": (
        '''
import pytest, unittest
EXAMPLE = "def test_in_a_string(): pass"

@pytest.fixture
def test_client(): ...

@pytest.mark.parametrize("n", [1, 2])
async def test_rejects_expired_tokens(n):
    def test_nested(): ...

class TestCart:
    def test_total(self):
        """Includes tax. More detail."""
    def helper(self): ...

class Refunds(unittest.TestCase):
    def testAreNeverNegative(self): ...

class Helper:
    def test_connection(self): ...
''',
        ["rejects expired tokens", "cart > total: Includes tax", "refunds > are never negative"],
    ),
    "typescript": (
        """
// it('is commented out', () => {})
describe('cart', () => {
  describe.each([1, 2])('with %i items', (n: number) => {
    it.only("doesn't go negative", () => { /x/.test('not a test') })
    test.concurrent.each`a | b`(`adds ${a}`, async () => {})
  })
  it.todo('refunds')
  context(Cart.name, function () { specify('is ' + 'empty', () => {}) })
})
test.describe.serial('login', () => {
  test.beforeEach('sets up', async () => {})
  test.skip(isMobile, 'not on phones')
  test('shows the user\\'s name', async ({ page }) => { await test.step('open', () => {}) })
})
""",
        [
            "cart > with %i items > doesn't go negative",
            "cart > with %i items > adds ${a}",
            "cart > refunds",
            "cart > Cart.name > is empty",
            "login > shows the user's name",
        ],
    ),
    "go": (
        """
package cart
func TestMain(m *testing.M) {}
func Testify() {}
func TestParseURL(t *testing.T) { x := []struct{ name string }{{"not run"}} }
func TestTotal(t *testing.T) {
    t.Run("with tax", func(t *testing.T) { t.Run(`rounds up`, func(t *testing.T) {}) })
}
func TestTables(t *testing.T) {
    tests := []struct{ name string; users []User }{
        {name: "keyed", users: []User{{name: "ann"}}},
        {"positional", nil},
    }
    more := map[string]struct{ n int }{"mapped": {n: 1}}
    for _, tt := range tests { t.Run(tt.name, func(t *testing.T) {}) }
}
func (s *Suite) TestRefunds() {}
""",
        [
            "parse URL",
            "total > with tax > rounds up",
            "tables > keyed",
            "tables > positional",
            "tables > mapped",
            "refunds",
        ],
    ),
    "rust": (
        """
fn test_helper() {}
#[cfg(test)]
mod tests {
    #[test]
    // Why.
    #[should_panic]
    fn rejects_empty_input() {}
    #[cfg(test)]
    fn helper() {}
    mod timeouts {
        #[tokio::test(start_paused = true)]
        async fn fire_once() {}
    }
}
""",
        ["rejects empty input", "timeouts > fire once"],
    ),
    "java": (
        """
class CartTest {
    @BeforeEach void shouldNotCount() {}
    @org.junit.Test(expected = Error.class) public void failsWhenEmpty() {}
    @ParameterizedTest @DisplayName("adds \\"free\\" items") void adds(int n) {}
    public void testOldStyle() {}
    @Nested class WhenFull { @Test void refusesMore() {} }
}
""",
        ["fails when empty", 'adds "free" items', "old style", "when full > refuses more"],
    ),
    "kotlin": (
        """
class A : FunSpec({
    context("a cart") {
        test("starts empty").config(enabled = true) { listOf(1).forEach { } }
    }
    "is a string spec" { }
    "a stack" should {
        "pop" { }
    }
    given("a user") {
        `when`("banned") {
            then("login fails") { }
        }
    }
})
class B {
    @Test
    fun `keeps its order`() {}

    fun helper() {}
}
""",
        [
            "a cart > starts empty",
            "is a string spec",
            "a stack should > pop",
            "given a user > when banned > then login fails",
            "keeps its order",
        ],
    ),
    "scala": (
        """
class A extends AnyFlatSpec {
  "A stack" should "pop" in { name should be ("x") }
  it should "push" taggedAs Slow in { }
  "A set" when { "empty" should { "have size 0" in { } } }
  describe("A map") { it("finds keys") { } }
  test("adds up") { }
}
""",
        [
            "A stack should pop",
            "should push",
            "A set when > empty should > have size 0",
            "A map > finds keys",
            "adds up",
        ],
    ),
}


@pytest.mark.parametrize("language", SOURCES)
def test_each_frameworks_promises_are_read(language):
    source, expected = SOURCES[language]
    assert [intent.title for intent in intents_of(source.encode(), language)] == expected


@pytest.mark.parametrize("language", sorted(LANGUAGES))
def test_a_file_cut_anywhere_or_in_another_language_is_survived(language):
    for source, _ in SOURCES.values():
        for end in range(0, len(source), 37):
            for intent in intents_of(source[:end].encode() + b"\xff", language):
                assert intent.title
                assert 1 <= intent.first_line <= intent.last_line


def test_windows_line_ends_and_deep_nesting():
    source, expected = SOURCES["python"]
    saved = source.replace("\n", "\r\n").encode("utf-8-sig")
    assert [intent.title for intent in intents_of(saved, "python")] == expected
    deep = "describe('d', () => {" * 2000 + "it('works', f)" + "})" * 2000
    (intent,) = intents_of(deep.encode(), "javascript")
    assert intent.title.endswith("d > works")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("test_rejectsExpiredJWT", "rejects expired JWT"),
        ("TestHTTPServer_returns404", "HTTP server returns404"),
        ("test_größe_zählt", "größe zählt"),
        ("test", "test"),
    ],
)
def test_names_become_words(name, words):
    assert in_words(name) == words
