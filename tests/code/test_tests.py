import pytest

from forelore.code.tests import tests_named_after as find


@pytest.mark.parametrize(
    ("source", "tests", "others"),
    [
        ("pkg/m.py", "pkg/tests/test_m.py", "pkg/tests/test_more.py pkg/tests/conftest.py"),
        ("src/shop/cart.py", "tests/shop/test_cart.py", "tests/other/test_cart.py"),
        ("src/shop/_models.py", "tests/test_model.py", "tests/fixtures/models.py"),
        ("src/Cart.tsx", "src/Cart.test.tsx src/__tests__/Cart.tsx", "src/Cart.stories.tsx"),
        ("src/cart/index.ts", "src/cart/index.spec.ts", "src/user/index.spec.ts"),
        ("src/login.ts", "cypress/e2e/login.cy.ts", "cypress/fixtures/login.json"),
        (
            "src/main/java/a/Cart.java",
            "src/test/java/a/CartTest.java",
            "src/test/java/b/CartTest.java",
        ),
        (
            "src/commonMain/kotlin/Cart.kt",
            "src/jvmTest/kotlin/CartSpec.kt",
            "src/jvmMain/kotlin/Cart.kt",
        ),
        (
            "src/main/scala/Cart.scala",
            "src/test/scala/CartSuite.scala",
            "src/main/scala/Contest.scala",
        ),
        ("pr/list/list.go", "pr/list/list_test.go", "issue/list/list_test.go"),
        ("src/parser.rs", "tests/parser.rs", "benches/parser.rs"),
        ("lib/cart.rb", "spec/cart_spec.rb", "docs/cart.md"),
    ],
)
def test_tests_are_found_by_name_and_layout(tmp_path, source, tests, others):
    paths = [source, *tests.split(), *others.split()]
    for path in paths:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    assert find(tmp_path, source, paths) == tests.split()


def test_a_test_that_history_does_not_know_is_found_in_the_usual_place(tmp_path):
    test = tmp_path / "src/test/java/a/CartTest.java"
    test.parent.mkdir(parents=True)
    test.touch()
    found = find(tmp_path, "src/main/java/a/Cart.java", ["deleted/CartTest.java"])
    assert found == ["src/test/java/a/CartTest.java"]
