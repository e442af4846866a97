# ruff: noqa: E501 (the long lines are source in other languages)
"""Each way in which an ecosystem names its files. Every test states all of a project's dependencies."""

import json
import random

import pytest

from forelore.code.lookup import Node


def imports(*specifiers):
    return "".join(f"import {specifier!r};\n" for specifier in specifiers)


def empty(paths):
    return dict.fromkeys(paths.split(), "")


TSCONFIGS = {
    "package.json": '{"workspaces": ["tools/*"]}',
    "tools/config/package.json": '{"name": "@acme/config"}',
    "tools/config/base.json": '{"compilerOptions": {"paths": {"~/*": ["${configDir}/src/*"]}}}',
    "base.json": '\ufeff{ // shared\n"compilerOptions": {"baseUrl": "libs", /* a */ "paths": {"@x/*": ["x/*", "old/*"], "@x/deep/*": ["deep/*.impl"], "door": ["x/entry.ts"],},},}',
    "loose.json": '{"extends": "./loose.json", "compilerOptions": {"paths": {"@x/*": ["wrong/*"]}}}',
    "a/tsconfig.json": '{"extends": ["../loose", "../base.json"]}',
    "a/one.ts": imports("@x/first", "@x/second", "@x/deep/third", "plain"),
    "a/two.ts": imports("door"),
    "b/tsconfig.json": '{"files": [], "references": [{"path": "./tsconfig.node.json"}, {"path": "./tsconfig.app.json"}]}',
    "b/tsconfig.app.json": '{"extends": "@acme/config/base.json", "include": ["src"], "compilerOptions": {"rootDirs": ["src", "made"]}}',
    "b/tsconfig.node.json": '{"include": ["build.ts"], "compilerOptions": {"paths": {"~/*": ["./scripts/*"]}}}',
    "b/src/main.ts": imports("~/util", "./routes", "@x/first"),
    "b/build.ts": imports("~/util"),
    **empty(
        "libs/x/first.ts libs/old/first.ts libs/old/second.tsx libs/deep/third.impl.ts libs/plain.ts "
        "libs/x/deep/third.ts libs/x/entry.ts wrong/first.ts b/src/util.ts b/scripts/util.ts b/made/routes.ts"
    ),
}
PACKAGES = {
    "pnpm-workspace.yaml": "packages:\n  - 'packages/**'  # all\n  - '!**/fixtures/**'\n",
    "packages/ui/package.json": json.dumps(
        {
            "name": "@acme/ui",
            "exports": {
                ".": {"browser": "./web.js", "import": "./out/entry.js", "require": "./old.cjs"},
                "./icons/*": "./dist/esm/svg/*.mjs",
                "./icons/secret": None,
                "./theme": ["./code/colours.ts"],
            },
            "imports": {"#log": {"node": "./code/logger.ts"}, "#core": "core"},
            "dependencies": {"core": "workspace:*"},
        }
    ),
    "packages/ui/tsconfig.build.json": '{"compilerOptions": {"outDir": "out", "rootDir": "code"}}',
    "packages/ui/code/entry.ts": imports("#log", "@acme/ui/theme", "#core"),
    "packages/core/package.json": '{"name": "core", "main": "lib/start.js", "types": "types.d.ts"}',
    "packages/bundled/package.json": '{"name": "bundled", "main": "dist/bundled.esm.min.js"}',
    "packages/published/package.json": '{"name": "published"}',
    "packages/fixtures/react/package.json": '{"name": "react"}',
    "vendor/package.json": '{"name": "anything"}',
    "packages/app/package.json": '{"dependencies": {"published": "^1.0.0", "mine": "file:../../vendor", "short": "workspace:bundled@*"}}',
    "packages/app/a.ts": imports("@acme/ui", "@acme/ui/icons/add", "@acme/ui/icons/secret"),
    "packages/app/b.ts": imports("react", "published", "mine", "short", "@acme/ui/web.js"),
    "packages/app/c.js": "const ui = require('@acme/ui');\n",
    **empty(
        "packages/ui/web.js packages/ui/old.cjs packages/ui/src/svg/add.tsx packages/ui/src/svg/secret.tsx "
        "packages/ui/code/colours.ts packages/ui/code/logger.ts packages/core/lib/start.js packages/core/types.d.ts "
        "packages/bundled/src/index.ts packages/published/index.js packages/fixtures/react/index.js vendor/index.js"
    ),
}
CRATES = {
    "Cargo.toml": '[workspace]\nmembers = ["*"]\n[workspace.dependencies]\nkv = { path = "store", package = "acme-store" }\n',
    "store/Cargo.toml": '[package]\nname = "acme-store"\n[lib]\npath = "code/root.rs"\n',
    "store/code/root.rs": """
#[macro_use]
mod macros;
mod bail {}
#[path = "sys/unix.rs"]
mod imp;
with_io! { pub use io_only::Port; mod io_only; }
cfg_if::cfg_if! { if #[cfg(feature = "disk")] { mod disk; } else { mod memory; } }
pub mod api { pub mod open; pub use self::open::open; pub use crate::disk::*; }
pub use imp::Handle as File;
""",
    "store/code/macros.rs": "#[macro_export]\nmacro_rules! bail { () => {} }\nmacro_rules! with_io { () => {} }\n",
    "store/code/sys/unix.rs": "pub struct Handle;\nfn f() { super::api::open(); }\n",
    "store/code/disk.rs": "use super::*;\npub const PAGE: u32 = 1;\nimpl File { pub fn sync(&self) { bail!() } }\n",
    "store/code/io_only.rs": "with_io! { pub struct Port; }\n",
    "store/code/memory.rs": "pub const PAGE: u32 = 2;\n",
    "store/code/api/open.rs": "pub fn open() {}\n",
    "log/Cargo.toml": '[package]\nname = "log"\n',
    "log/src/lib.rs": "pub fn info() {}\n",
    "app/Cargo.toml": '[package]\nname = "app"\n[dependencies]\nkv.workspace = true\nlog = "0.4"\n',
    "app/src/main.rs": "fn main() { log::info(); assert_eq!(kv::api::PAGE, 1); kv::bail!(); }\n",
    "app/src/bin/tool.rs": "fn run(file: &kv::File) { file.sync() }\n",
}
GO_MODULES = {
    "go.work": "go 1.22\n\nuse (\n\t./app // the server\n\t./lib\n)\n",
    "app/go.mod": 'module "example.invalid/app"\nrequire (\n\texample.invalid/lib v1.0.0\n\texample.invalid/old v1.0.0\n)\nreplace other.invalid/fork v1.2.0 => ../third/fork\n',
    "lib/go.mod": "module example.invalid/lib\n",
    "old/go.mod": "module example.invalid/old\n",
    "old/old.go": "package old\nfunc Gone() {}\n",
    "third/fork/fork.go": "package fork\nvar Patched = true\n",
    "lib/go-yaml/a.go": "package yaml\ntype Doc struct{ Items []*Item }\nfunc Load() (*Doc, error)\n",
    "lib/go-yaml/item.go": "package yaml\ntype Item struct{ Key string }\n",
    "lib/go-yaml/unused.go": "package yaml\nconst Key = 1\n",
    "lib/go-yaml/gen.go": "//go:build ignore\npackage main\nfunc Load() {}\n",
    "lib/go-yaml/export_test.go": "package yaml\nvar Inner = Item{Key: 1}\n",
    "lib/go-yaml/a_test.go": 'package yaml_test\nimport "example.invalid/lib/go-yaml"\nvar x, y = yaml.Inner, Key\n',
    "lib/driver/register.go": "package driver\nfunc init() {}\n",
    "app/limits.go": "package main\nconst limit, doc = 1, 2\n",
    "app/main.go": """package main
import (
	_ "example.invalid/lib/driver"
	"example.invalid/lib/go-yaml"
	"example.invalid/old"
	"other.invalid/fork"
)
func main() {
	old.Gone()
	fork := fork.Patched
	doc, _ := yaml.Load()
	for _, item := range doc.Items { print(item.Key, fork) }
}
""",
    "app/check.go": "package main\nfunc check(n int) bool { return n < limit }\n",
}
PYTHON_PROJECTS = {
    "core/pyproject.toml": '[tool.setuptools.packages.find]\nwhere = ["code"]\n',
    "core/code/acme/core/__init__.py": "from .engine import Engine as Motor\n",
    "core/code/acme/core/engine.py": "import types, grpc\nfrom ..plugins import extra\nclass Engine: ...\n",
    "core/code/acme/core/spare.py": "from . import Motor\n",
    "core/tests/test_a.py": "import helper\nfrom acme.core import Motor\n",
    "plugins/setup.cfg": "[options]\npackage_dir =\n    =lib\n",
    "plugins/lib/acme/plugins/extra.py": "import importlib, helper, types\nimportlib.import_module('acme.core.spare')\nprint('acme.core')\n",
    "plugins/tests/test_b.py": "from tests import shared\nimport acme.plugins.extra\n",
    "tools/run.py": "import fast, app.models\n",
    "rust/pyproject.toml": '[tool.maturin]\npython-source = "python"\n',
    **empty(
        "core/tests/helper.py core/tests/shared.py plugins/lib/acme/plugins/types.py rust/python/fast.pyi "
        "plugins/lib/acme/grpc/__init__.py backend/app/__init__.py backend/app/models.py"
    ),
}
PROJECTS = {
    "Directory.Build.props": '<Project><ItemGroup><Using Include="Shop.Text" /></ItemGroup></Project>',
    "Core/Core.csproj": "<Project></Project>",
    "Core/Rule.cs": "namespace Shop { namespace Rules { public interface IRule {} } }",
    "Core/RuleOf.cs": "namespace Shop.Rules;\npublic interface IRule<T> {}",
    "Core/Audited.cs": "namespace Shop;\npublic class AuditedAttribute {}",
    "Core/Words.cs": "namespace Shop.Text;\npublic static class Words { public static int Shout(this string s) => 0; }",
    "Core/Colour.cs": "namespace Shop;\npublic enum Colour { Red }",
    "Web/Other/Other.csproj": "<Project></Project>",
    "Web/Other/Colour.cs": "namespace Shop;\npublic enum Colour { Red }",
    "Web/Web.csproj": '<Project><ProjectReference Include="$(Root)Core\\Core.csproj" /></Project>',
    "Web/Program.cs": "global using Shop.Rules;\nglobal using static Shop.Colour;\n",
    "Web/Paint.cs": "class Paint { int F() => Red; }",
    "Web/Page.cs": "namespace Shop.Web;\n[Audited] class Page { List<IRule<int>> rules; Colour Colour { get; } int F(string s) => s.Shout(); }",
}


def test_tsconfig(project):
    assert project(TSCONFIGS).dependencies() == {
        "a/one.ts": "libs/deep/third.impl.ts libs/old/second.tsx libs/plain.ts libs/x/first.ts",
        "a/two.ts": "libs/x/entry.ts",
        "b/src/main.ts": "b/made/routes.ts b/src/util.ts",
        "b/build.ts": "b/scripts/util.ts",
    }


def test_packages(project):
    assert project(PACKAGES).dependencies() == {
        "packages/ui/code/entry.ts": "packages/core/lib/start.js packages/core/types.d.ts packages/ui/code/colours.ts packages/ui/code/logger.ts",
        "packages/app/a.ts": "packages/ui/code/entry.ts packages/ui/src/svg/add.tsx",
        "packages/app/b.ts": "packages/bundled/src/index.ts vendor/index.js",
        "packages/app/c.js": "packages/ui/old.cjs",
    }


@pytest.mark.parametrize(("wanted", "linked"), [("^2.0.0", 1), ("*", 1), ("^1.4", 0), ("npm:b", 0)])
def test_npm_links_a_member_whose_version_fits(project, wanted, linked):
    files = {
        "package.json": '{"workspaces": {"packages": ["{a,b}"]}}',
        "a/package.json": '{"name": "a", "version": "2.1.0"}',
        "a/index.js": "",
        "b/package.json": json.dumps({"dependencies": {"a": wanted}}),
        "b/b.js": imports("a"),
    }
    assert project(files).dependencies() == ({"b/b.js": "a/index.js"} if linked else {})


def test_specifiers_and_bundler_aliases(project):
    files = {
        "svelte.config.js": "export default { kit: { alias: { '$parts/*': 'src/parts/*' } } };",
        "vite.config.ts": "export default { resolve: { alias: [{ find: '@', replacement: fileURLToPath(new URL('./src', import.meta.url)) }] } };",
        "webpack.config.js": "module.exports = { resolve: { alias: { cfg$: path.resolve(__dirname, 'src', 'settings.js') } } };",
        "src/aliases.js": imports("$lib/a", "$parts/b", "@/c", "cfg", "@scope/c"),
        "src/deep/forms.ts": imports("..", "../c.js?worker", "../d.mjs", "../e.css", "raw!../f"),
        "src/deep/named.ts": imports("../index.js"),
        "test/a.ts": imports("@/index"),
        "src/late.js": """/// <reference path="settings.js" />
/** @import { A } from './lib/a' */
/** @param {import('./c').C} c, as in import('./e') */
const f = () => import(/* lazy */ `./f`);
// import './e';
export { default as B } from './parts/b';
""",
        **empty(
            "src/lib/a.ts src/parts/b.ts src/c.ts src/d.mts src/e.ts src/f.js src/index.ts src/settings.js"
        ),
    }
    assert project(files).dependencies() == {
        "src/aliases.js": "src/c.ts src/lib/a.ts src/parts/b.ts src/settings.js",
        "src/deep/forms.ts": "src/c.ts src/d.mts src/f.js src/index.ts",
        "src/deep/named.ts": "src/index.ts",
        "test/a.ts": "src/index.ts",
        "src/late.js": "src/c.ts src/f.js src/lib/a.ts src/parts/b.ts src/settings.js",
    }


@pytest.mark.parametrize(
    "exported",
    [
        "function Row() {}\nexport default memo(Row);",
        "const Row = () => 1;\nexport default connect(state)(React.memo(Row, same)) as Page;",
        "export default memo(forwardRef(function Row() {}));",
        "function Row() {}\nexport { Row as default };",
        "function Row() {}\nmodule.exports = wrap(Row);",
        "function Row() {}\nexport = Row;",
        "function Row() {}\nexport = wrap(Row);",
        "function Row() {}\nconst Fast = memo(Row);\nexport default Fast;",
        "function Row() {}\nconst options = {};\nexport default themed(options, Row);",
        "function Row() {}\nexport default styled(Row).attrs({})`color: red`;",
        "function Row() {}\nexport default dev ? hot(Row) : Row.bind(null);",
        "function Row() {}\nexports.default = memo(Row<string>);",
        "function Row() {}\nmodule.exports = exports = Row;",
        "module.exports = class Row {};",
        "module.exports = memo(function Row() {});",
    ],
)
def test_a_default_export_is_called_under_any_name(project, exported):
    code = project(
        {
            "ui/line.tsx": exported,
            "ui/index.ts": "export { default as Entry } from './line';",
            "direct.tsx": "import Item from './ui/line';\nconst List = () => <Item />;",
            "far.tsx": "import { Entry as Cell } from './ui';\nconst Grid = () => <Cell />;",
        }
    )
    callers = type(code.graph)(code.graph.snapshot).incoming([Node("ui/line.tsx", "Row")])
    assert [str(edge.source) for edge in callers] == ["direct.tsx::List", "far.tsx::Grid"]
    assert code.dependencies()["far.tsx"] == "ui/index.ts ui/line.tsx"


def test_a_default_is_called_through_other_files(project):
    code = project(
        {
            "row.js": "export default function Row() {}",
            "door.js": "export { default } from './row';",
            "hall.js": "module.exports = require('./door').default;",
            "plain.js": "module.exports = function () {};",
            "a.jsx": "const Late = lazy(() => import('./door'));\nconst A = () => <Late />;",
            "b.js": "const Item = require('./hall').default;\nItem();",
            "c.js": "const run = require('./plain');\nrun();",
        }
    )
    callers = type(code.graph)(code.graph.snapshot).incoming([Node("row.js", "Row")])
    assert [str(edge.source) for edge in callers] == ["a.jsx::A", "b.js"]
    code.has("c.js calls plain.js::exports")
    assert code.dependencies()["a.jsx"] == "door.js row.js"


@pytest.mark.parametrize(
    ("manifest", "text", "specifier"),
    [
        ("vite.config.ts", "const src = resolve(__dirname, 'src');\nx = {'alias': {'@': src}}", "@/lib/a"),
        ("vite.config.ts", "const src = `${__dirname}/src`;\nx = {alias: {l: join(src, 'lib')}}", "l/a"),
        ("vite.config.ts", r"x = {alias: [{find: /^~\/(.*)/, replacement: '/src/$1'}]}", "~/lib/a"),
        ("config/webpack.config.js", "x = {alias: {'@': resolve(__dirname, '../src')}}", "@/lib/a"),
        ("webpack.config.js", "x = {resolve: {modules: ['src', 'node_modules']}}", "lib/a"),
        (".babelrc", '{"plugins": [["module-resolver", {"root": ["./src"]}]]} // all', "lib/a"),
        ("package.json", '{"jest": {"moduleNameMapper": {"^@/(.*)$": "<rootDir>/src/$1"}}}', "@/lib/a"),
        ("package.json", '{"name": "\\ud800", "main": "src/lib/a.ts", "_moduleAliases": {"@l": "src/lib"}}', "@l/a"),
        ("package.json", '{"name": "p", "typesVersions": {"*": {"door": ["src/lib/a.ts"]}}}', "p/door"),
        ("deno.jsonc", '{"imports": {"@/": "./src/"}}', "@/lib/a.ts"),
    ],
)  # fmt: skip
def test_other_aliases(project, manifest, text, specifier):
    files = {manifest: text, "main.ts": imports(specifier, "react"), **empty("src/lib/a.ts a.ts")}
    assert project(files).dependencies() == {"main.ts": "src/lib/a.ts"}


def test_members_of_an_assigned_class_keep_the_names_that_anchors_have(project):
    graph = project({"a.js": "module.exports = class Row { go() {} };"}).graph
    assert [node.qualname for node in graph.nodes_in("a.js")] == ["Row", "go"]


def test_a_file_for_each_platform(project):
    files = {"main.js": imports("./map"), **empty("map.ios.tsx map.android.tsx map.test.tsx")}
    assert project(files).dependencies() == {"main.js": "map.android.tsx map.ios.tsx"}


@pytest.mark.parametrize(
    ("manifest", "text", "path"),
    [
        ("setup.py", "setup(package_dir={'acme.tax': 'impl'})", "impl/__init__.py"),
        ("setup.cfg", "[options]\r\npackage_dir =\r\n  acme.tax = impl\r\n", "impl/__init__.py"),
        ("pyproject.toml", "[tool.setuptools.package-dir]\n'acme.tax' = 'impl'", "impl/__init__.py"),
        ("pyproject.toml", "[tool.hatch.build.sources]\npy = ''", "py/rates.py"),
        ("pyproject.toml", "[project]\nname = 'rates'", "rates.py"),
        ("setup.py", "setup(py_modules=[\n'rates'])", "rates.py"),
    ],
)  # fmt: skip
def test_other_names_of_python_projects(project, manifest, text, path):
    files = {f"one/{manifest}": text, "main.py": "import acme.tax, rates, loose"}
    found = project(files | empty(f"one/{path} one/loose.py")).dependencies()
    assert found == {"main.py": f"one/{path}"}


def test_an_inline_table_over_several_lines(project):
    files = {
        "a/Cargo.toml": "[package]\nname = 'a'\n[dependencies]\nb = {\n  path = '../b', # {\n}\n",
        "a/src/lib.rs": "use b::f;",
        "b/Cargo.toml": "[package]\nname = 'b'",
        "b/src/lib.rs": "pub fn f() {}",
    }
    assert project(files).dependencies() == {"a/src/lib.rs": "b/src/lib.rs"}


@pytest.mark.parametrize(
    "before",
    [
        "<template>{{ '<!--' }}<input placeholder='<style>'></template>",
        "<docs>Put it in a <script> tag.</docs>",
        "<script>let a // the last</script><p>",
        "<script>const row = () => <div>{1}</div></script>",
        f"<svg><path d='{'M1 2 ' * 5000}'/></svg>",
    ],
    ids=range(5),
)
def test_odd_components(project, before):
    script = "<script>import { f } from './f'\nf()</script>"
    graph = project({"A.vue": f"\n{before}{script}", "f.ts": "export function f() {}"}).graph
    assert [(e.relation, e.line) for e in graph.edges_from("A.vue")] == [
        ("imports", 2),
        ("calls", 3),
    ]
    assert not graph.snapshot.outline("A.vue").problem


@pytest.mark.parametrize(
    "first", [None, ['s = """open\n'], ["!pip install a \\\n", "  b c"], ["cd .."]]
)
def test_a_cell_does_not_spoil_the_next(project, first):
    sources = [first, ["from lib import f\n", "f()"], ['"""Done."""']]
    cells = [{"cell_type": "code", "source": source} for source in sources]
    text = json.dumps({"cells": cells, "metadata": {"kernelspec": None}}, indent=1)
    code = project({"a.ipynb": text, ".ipynb_checkpoints/a.ipynb": text, "lib.py": "def f(): ..."})
    assert code.dependencies() == {"a.ipynb": "lib.py"}
    assert '"f()"' in text.split("\n")[code.graph.edges_from("a.ipynb")[-1].line - 1]
    assert not code.graph.snapshot.outline("a.ipynb").problem


def test_commonjs_passes_names_on(project):
    code = project(
        {
            "impl.js": "function a() {}\nfunction b() {}\nmodule.exports = { first: a };\nexports.second = b;",
            "door.js": "module.exports = require('./impl');",
            "hall.js": "exports.inner = require('./door');",
            "user.js": "const { inner } = require('./hall');\ninner.first();",
            "late.js": "const { second } = await import('./door');\nsecond();",
        }
    )
    code.has("user.js calls impl.js::a\nlate.js calls impl.js::b")


def test_components(project):
    code = project(
        {
            "money.ts": "export function format() {}\nexport function parse() {}\n",
            "PriceTag.vue": """<template>
  <!-- <script>import './unused'</script> -->
  <b @click="save" style="color: var(--a)">Größe {{ format(cents) }} parse(it)</b>
</template>
<script setup lang="ts" generic="T extends Map<string, number>">
import { format } from './money'
function save(): void { var a }
</script>
<style>@import './unused';</style>
""",
            "Cart.vue": '<script src="./money.ts" />\n<script>import PriceTag from "./PriceTag.vue"</script>\n<template><price-tag /></template>',
            "Row.svelte": '<script context="module">\n  import { parse } from "./money.js";\n</script>\n<script type="application/ld+json">{"a": 1}</script>\n{#if parse(x)}ok{/if}',
            "page.astro": "---\nimport Row from './Row.svelte';\n---\n<Row />\n<script>import './money';</script>",
            "unused.ts": "",
        }
    )
    assert code.dependencies() == {
        "PriceTag.vue": "money.ts",
        "Cart.vue": "PriceTag.vue money.ts",
        "Row.svelte": "money.ts",
        "page.astro": "Row.svelte money.ts",
    }
    assert [(str(e.target), e.line) for e in code.graph.edges_from("PriceTag.vue")] == [
        ("money.ts", 6),
        ("money.ts::format", 3),
        ("PriceTag.vue::save", 3),
    ]
    code.has("Cart.vue calls PriceTag.vue\nRow.svelte calls money.ts::parse")
    assert code["PriceTag.vue::save"].line == 7
    assert not any(code.graph.snapshot.outline(p).problem for p in code.graph.snapshot.paths)


@pytest.mark.parametrize("indent", [1, None])
def test_notebooks(project, indent):
    picture = {"data": {"image/png": "A" * 2_100_000}, "source": ["import unused"]}
    cells = [
        {"cell_type": "markdown", "source": ["import unused"]},
        {"cell_type": "code", "outputs": [picture], "source": ["%%bash\n", "import unused"]},
        {
            "cell_type": "code",
            "source": "pip install x\n!pwd\nfiles = !ls\nfrom prep import clean\n",
        },
        {"cell_type": "code", "source": ["def run():\n", "    %time clean()\n", "    return 1"]},
    ]
    text = json.dumps({"cells": cells}, indent=indent)
    other = {"cells": cells[2:], "metadata": {"kernelspec": {"language": "julia"}}}
    code = project(
        {
            "study.ipynb": text,
            "julia.ipynb": json.dumps(other),
            "cut.ipynb": text[:200],
            "prep.py": "def clean(): ...\n",
            "unused.py": "",
        }
    )
    assert code.dependencies() == {"study.ipynb": "prep.py"}
    lines, run = ["", *text.split("\n")], code["study.ipynb::run"]
    imported, called = code.graph.edges_from("study.ipynb")
    assert "from prep" in lines[imported.line] and "%time clean" in lines[called.line]
    assert "def run" in lines[run.line] and "return 1" in lines[run.end_line]
    problems = [code.graph.snapshot.outline(f"{name}.ipynb").problem for name in ("study", "cut")]
    assert problems == ["", "syntax"]


def test_python_projects(project):
    assert project(PYTHON_PROJECTS).dependencies() == {
        "core/code/acme/core/__init__.py": "core/code/acme/core/engine.py",
        "core/code/acme/core/engine.py": "plugins/lib/acme/plugins/extra.py",
        "core/code/acme/core/spare.py": "core/code/acme/core/__init__.py core/code/acme/core/engine.py",
        "core/tests/test_a.py": "core/code/acme/core/__init__.py core/code/acme/core/engine.py core/tests/helper.py",
        "plugins/lib/acme/plugins/extra.py": "core/code/acme/core/spare.py",
        "plugins/tests/test_b.py": "plugins/lib/acme/plugins/extra.py",
        "tools/run.py": "backend/app/models.py rust/python/fast.pyi",
    }


def test_go_modules(project):
    assert project(GO_MODULES).dependencies() == {
        "app/main.go": "lib/driver/register.go lib/go-yaml/a.go lib/go-yaml/item.go third/fork/fork.go",
        "app/check.go": "app/limits.go",
        "lib/go-yaml/a.go": "lib/go-yaml/item.go",
        "lib/go-yaml/export_test.go": "lib/go-yaml/item.go",
        "lib/go-yaml/a_test.go": "lib/go-yaml/export_test.go",
    }


def test_go_build_constraints(project):
    files = {f"lock_{name}.go": "package p\nfunc lock() {}\n" for name in ("linux", "windows")}
    files |= dict.fromkeys(("any.go", "only_windows.go"), "package p\nvar _ = lock\n")
    code = project(files)
    assert code.reaching("lock_linux.go") == {"any.go::_ uses lock_linux.go::lock"}
    assert len(code.reaching("lock_windows.go")) == 2


def test_crates(project):
    found = project(CRATES).dependencies()
    assert {path: targets.replace("store/code/", "") for path, targets in found.items()} == {
        "store/code/root.rs": "api/open.rs disk.rs io_only.rs macros.rs memory.rs sys/unix.rs",
        "store/code/io_only.rs": "macros.rs",
        "store/code/sys/unix.rs": "api/open.rs",
        "store/code/disk.rs": "macros.rs root.rs sys/unix.rs",
        "app/src/main.rs": "disk.rs macros.rs",
        "app/src/bin/tool.rs": "disk.rs sys/unix.rs",
    }


def test_globs_that_lead_in_a_circle_hide_nothing(project):
    code = project(
        {
            "Cargo.toml": '[package]\nname = "a"\n',
            "src/lib.rs": "mod a; mod b; pub use a::*; pub use b::*;\nfn f() { g() }",
            "src/a.rs": "use super::*;\nfn h() { g() }",
            "src/b.rs": "use super::*;\npub fn g() {}",
        }
    )
    graph = type(code.graph)(code.graph.snapshot)
    for path in ("src/lib.rs", "src/a.rs"):
        assert (Node("src/b.rs", "g"), False) in [
            (e.target, e.guess) for e in graph.edges_from(path)
        ]


def test_an_import_depends_on_each_file_that_cfg_may_choose(project):
    files = {
        "Cargo.toml": '[package]\nname = "a"\n',
        "src/lib.rs": "mod unix; mod windows; mod user;\n#[cfg(unix)] use unix::Pipe;\n#[cfg(windows)] use windows::Pipe;",
        "src/user.rs": "use crate::Pipe;",
    } | dict.fromkeys(["src/unix.rs", "src/windows.rs"], "pub struct Pipe;")
    assert project(files).dependencies()["src/user.rs"] == "src/lib.rs src/unix.rs src/windows.rs"


def test_java_packages(project):
    files = {
        "src/main/a/Tag.java": "package a;\npublic @interface Tag {}",
        "src/main/a/Item.java": "package a;\npublic class Item {}",
        "src/main/b/Item.java": "package b;\npublic class Item {}",
        "src/main/b/Unused.java": "package b;\npublic class Unused {}",
        "src/main/c/Limits.java": "package c;\npublic class Limits { public static int MOST; }",
        "src/main/d/Far.java": "package d;\npublic class Far { public enum Mode {} }",
        "src/main/x/a/Tag.java": "package x.a;\npublic class Tag {}",
        "src/test/b/List.java": "package b;\nclass List {}",
        "src/main/b/Cart.java": "package b;\nimport a.*;\nimport z.Unused;\nimport static c.Limits.*;\n"
        "@Tag class Cart { List<Item> f(d.Far.Mode mode, Unused u) { return g(MOST); } }",
    }
    assert project(files).dependencies() == {
        "src/main/b/Cart.java": "src/main/a/Tag.java src/main/b/Item.java src/main/c/Limits.java src/main/d/Far.java"
    }


def test_csharp_projects(project):
    assert project(PROJECTS).dependencies() == {
        "Web/Page.cs": "Core/Audited.cs Core/Colour.cs Core/RuleOf.cs Core/Words.cs",
        "Web/Paint.cs": "Core/Colour.cs",
        "Web/Program.cs": "Core/Colour.cs",
    }


def test_include_directories(project):
    files = {
        "CMakeLists.txt": "target_include_directories(a PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/api>)",
        "tool/Makefile": "CFLAGS += -I../port/posix\n",
        "tool/main.c": '#include <time.h>\n#include <conf.h>\n#include "os.h"\n#include "local.h"\n',
        **empty(
            "util/time.h api/conf.h tool/old/conf.h port/posix/os.h port/a/os.h tool/local.h api/local.h"
        ),
    }
    assert project(files).dependencies() == {
        "tool/main.c": "api/conf.h port/posix/os.h tool/local.h"
    }


def test_terraform_sources(project):
    call = 'module "m" {{\n  source = "{}"\n}}\n'.format
    files = {
        "examples/a/main.tf": call("../.."),
        "examples/b/main.tf": call("../..//modules/net/"),
        "examples/c/main.tf": call("modules/net")
        + call("git::ssh://example.invalid/a//modules/net"),
        **empty("main.tf modules/net/vpc.tf modules/net/variables.tf examples/c/modules/net/a.tf"),
    }
    assert project(files).dependencies() == {
        "examples/a/main.tf": "main.tf",
        "examples/b/main.tf": "modules/net/variables.tf modules/net/vpc.tf",
    }


def mangled(value, chance):
    """The same manifest, with some of its values of another type."""
    if chance.random() < 0.25:
        return chance.choice([None, 1, "", "*", "../../..", [], {}, [[1]], {"": None}, True])
    if isinstance(value, dict):
        return {key: mangled(each, chance) for key, each in value.items()}
    return [mangled(each, chance) for each in value] if isinstance(value, list) else value


@pytest.mark.parametrize(
    "files", [TSCONFIGS, PACKAGES, CRATES, GO_MODULES, PYTHON_PROJECTS, PROJECTS]
)
def test_broken_manifests_cost_only_what_they_named(project, files):
    chance = random.Random(0)
    files = files | {"ok/a.js": imports("./b"), "ok/b.js": ""}
    manifests = sorted(files.keys() - project(files).graph.snapshot.paths)
    for _ in range(8):
        broken = {}
        for path in manifests:
            text = files[path]
            ways = [text[: chance.randrange(len(text))], "[" * 5000, "\0<<<<<<< HEAD\n", text]
            if text.startswith('{"'):
                ways += [json.dumps(mangled(json.loads(text), chance))] * 4
            elif path.endswith(".toml"):
                ways += ["package = 1\nlib = []\ntool = 2\nbin = [1]\ntarget = 3\ndependencies = 4"]
            broken[path] = chance.choice(ways)
        graph = project(broken).graph
        assert graph.edges_from("ok/a.js")[0].target == Node("ok/b.js")
        assert graph.incoming(map(Node, graph.snapshot.paths))
