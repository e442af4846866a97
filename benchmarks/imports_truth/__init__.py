"""What each language's own tool says that a repository's files depend on.

Each tool takes a root and its tracked files, and gives rows of (kind, file, line, target):

    read     the tool has read the file
    name     it imports the target, or names a type, function or value that the target defines
    member   it uses a field or method that the target defines, on some value
    also     a true dependency that need not be found, such as a module in the middle of a path
    blind    the tool says nothing of the line: it is compiled out, or its import does not resolve

| Language | Needs |
|---|---|
| python | `.venv` in the repository, with its projects installed as editable |
| js | Its dependencies installed. On NODE_PATH: typescript, @vue/compiler-sfc, svelte, @astrojs/compiler |
| go, java, csharp | `go`, `java`, `dotnet`. Outside packages are not needed |
| rust | `cargo`, `rust-analyzer`, and the standard library's source at RUST_SRC_PATH |
| c | `compile_commands.json`, for gcc, in the folder REPOSITORY.build |
"""  # noqa: E501

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.imports_truth import gcc, rust_analyzer

HERE = Path(__file__).parent


def rows_from(command, root, given, **variables):
    """Run a program that reads lines, and prints rows with tabs between their fields."""
    done = subprocess.run(
        command,
        cwd=root,
        input="\n".join(given),
        stdout=subprocess.PIPE,
        encoding="utf-8",
        check=True,
        env=os.environ | variables,
    )
    rows = (line.split("\t") for line in done.stdout.splitlines())
    return [(kind, source, int(line), target) for kind, source, line, target in rows]


def python(root, paths):
    return rows_from([root / ".venv/bin/python", "-I", HERE / "finders.py"], root, paths)


def js(root, paths):
    return rows_from(["node", "--max-old-space-size=6000", HERE / "tsc.cjs"], root, paths)


def go(root, paths):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["go", "build", "-o", "uses", HERE / "uses.go"], cwd=folder, check=True)
        offline = {"GOPROXY": "off", "GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}
        return rows_from([Path(folder, "uses")], root, paths, **offline)


def java(root, paths):
    sources = [p for p in paths if p.endswith(".java") and not p.endswith("module-info.java")]
    return rows_from(["java", HERE / "Uses.java"], root, sources)


def csharp(root, paths):
    home = Path(shutil.which("dotnet")).resolve().parent
    roslyn = max(home.glob("sdk/*/Roslyn/bincore"))
    library = sorted(max(home.glob("packs/Microsoft.NETCore.App.Ref/*/ref/*")).glob("*.dll"))
    with tempfile.TemporaryDirectory() as folder:
        # MSBuild evaluates a copy, since a repository may ask for another version of the SDK.
        copy = Path(folder, "copy")
        shutil.copytree(root, copy, ignore=shutil.ignore_patterns(".git", "global.json"))
        projects = [_evaluated(copy / path) for path in paths if path.endswith(".csproj")]
        compiler = [shutil.copy(each, folder) for each in roslyn.glob("Microsoft.CodeAnalysis*dll")]
        shutil.copy(roslyn / "csc.runtimeconfig.json", Path(folder, "Uses.runtimeconfig.json"))
        references = [f"-r:{each}" for each in (*library, *compiler) if "Visual" not in str(each)]
        build = [
            "dotnet",
            roslyn / "csc.dll",
            "-nologo",
            "-w:0",
            "-out:Uses.dll",
            *references,
            HERE / "Uses.cs",
        ]
        subprocess.run(build, cwd=folder, check=True)
        return rows_from(["dotnet", Path(folder, "Uses.dll"), library[0].parent], copy, projects)


def _evaluated(project):
    def ask(*options):
        command = ["dotnet", "msbuild", "-nodeReuse:false", project, *options]
        return json.loads(subprocess.check_output(command, cwd=project.parent))

    known = ask("-getProperty:TargetFramework,TargetFrameworks")["Properties"]
    frameworks = known["TargetFramework"] or known["TargetFrameworks"]
    newest = max(frameworks.split(";"), key=lambda name: (name[3:4].isdigit(), "." in name, name))
    found = ask(
        f"-p:TargetFramework={newest.strip()}",
        "-getProperty:DefineConstants,AssemblyName,MSBuildProjectFullPath",
        "-getItem:Compile,Using,ProjectReference",
    )
    return json.dumps(found["Properties"] | found["Items"])


TOOLS = {
    "python": python,
    "js": js,
    "go": go,
    "rust": rust_analyzer.rows,
    "java": java,
    "csharp": csharp,
    "c": gcc.rows,
}
