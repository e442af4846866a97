"""A change to a manifest is judged by the commits that did the same kind of thing to it."""

import json

import pytest

from tests.hosts.sessions import Session
from tests.support import Repo


def package(version, names, indent=2):
    listed = dict.fromkeys(names, "^1.0.0")
    return json.dumps({"name": "shop", "version": version, "dependencies": listed}, indent=indent)


def pom(version, names):
    listed = "".join(
        f"    <dependency>\n      <artifactId>{name}</artifactId>\n"
        f"      <version>1.{len(names)}</version>\n    </dependency>\n"
        for name in names
    )
    return f"<project>\n  <dependencies>\n{listed}  </dependencies>\n  <version>{version}</version>"


MANIFESTS = {
    "package.json": package,
    "composer.json": lambda version, names: package(version, names, None),
    "pom.xml": pom,
    "pyproject.toml": lambda version, names: (
        f'[project]\ndependencies = {json.dumps(names, indent=4)}\nversion = "{version}"\n'
    ),
    "Cargo.toml": lambda version, names: (
        "".join(f'[dependencies.{name}]\nversion = "1.{len(names)}"\n' for name in names)
        + f'[package]\nversion = "{version}"\n'
    ),
    "setup.py": lambda version, names: f"setup(version='{version}', install_requires={names})\n",
    "about.py": lambda version, names: (
        f"VERSION = ({version.replace('.', ', ')})\nUSES = {names}\n"
    ),
    "build.gradle": lambda version, names: f"version '{version}'\nlibs = {names}\n",
    "pubspec.yaml": lambda version, names: f"version: {version}+1\r\nuses: {names}\r\n",
}
RELEASE_FILES = {"src/version.txt", "CHANGELOG.md"}


class Project:
    def __init__(self, service, repo, manifest="package.json"):
        self.service, self.repo, self.manifest = service, repo, manifest
        self.number, self.names, self.log = 0, ["first"], ""
        repo.commit({"README.md": "Shop\n", "NOTICE": ""} | self.release())

    def file(self):
        return {self.manifest: MANIFESTS[self.manifest](f"1.{self.number}.0", self.names)}

    def bump(self):
        self.number += 1
        return self.file()

    def release(self):
        files = self.bump()
        self.log = f"## 1.{self.number}.0\n\n- Work\n\n{self.log}"
        return files | {"src/version.txt": f"1.{self.number}.0\n", "CHANGELOG.md": self.log}

    def depend(self):
        self.names.append("lib" + "x" * len(self.names))
        return self.file()

    def live(self, steps):
        for step in steps:
            files = self.release() if step == "r" else self.depend()
            self.repo.commit(files | ({"NOTICE": str(self.names)} if step == "d" else {}))
        return self

    def check(self, **options):
        found = self.service.check(repo_root=str(self.repo.root), **options)["files"]
        return {file["path"]: file for file in found if file["level"] != "Low"}

    def likely(self):
        return {path for path, file in self.check().items() if file["level"] != "Medium"}


@pytest.mark.parametrize("manifest", MANIFESTS)
def test_a_dependency_needs_no_release_but_a_new_version_does(service, repo, manifest):
    project = Project(service, repo, manifest).live("rrrrrr")
    repo.write(project.depend())
    assert not RELEASE_FILES & set(project.check())
    assert project.likely() == set()
    repo.write(project.bump())
    assert project.likely() == RELEASE_FILES


def test_each_kind_of_change_gets_its_own_partners_with_true_counts(service, repo):
    project = Project(service, repo).live("rrrdrrrdrrrdrrrdrrr")
    repo.write(project.depend())
    found = [project.check()]
    repo.git("add", "--all")
    found.append(project.check(staged=True))
    repo.commit()
    for each in (*found, project.check(range="HEAD~1")):
        assert not RELEASE_FILES & set(each)
        assert each["NOTICE"]["level"] in ("Critical", "High")
        assert each["NOTICE"]["reason"] == "together in 5 of 5 commits, not counting version bumps"
    repo.write(project.bump())
    assert project.likely() == RELEASE_FILES
    reason = project.check()["CHANGELOG.md"]["reason"]
    assert reason == "together in 15 of 15 commits, counting only version bumps"


def test_a_version_that_goes_up_with_every_change_is_still_asked_for(service, repo):
    project = Project(service, repo)
    for _ in range(6):
        repo.commit(project.depend() | project.release())
    repo.write(project.depend())
    assert project.likely() == RELEASE_FILES


def test_updates_of_a_dependency_are_no_releases(service, repo):
    text = '[package]\nversion = "1.0.0"\n[dependencies]\nserde = {{ version = "1.{}" }}\n'
    for number in range(7):
        repo.commit({"Cargo.toml": text.format(number), "NOTICE": str(number)})
    repo.write({"Cargo.toml": text.format(6) + 'log = "0.4"\n'})
    (found,) = service.check(repo_root=str(repo.root))["files"]
    assert (found["path"], found["level"]) == ("NOTICE", "Critical")


def test_a_changelog_needs_a_release_only_for_a_new_version(service, repo):
    project = Project(service, repo).live("rrrrrr")
    repo.write({"CHANGELOG.md": f"## Unreleased\n\n- More\n\n{project.log}"})
    assert project.likely() == set()
    repo.write({"CHANGELOG.md": f"## 2.0.0\n\n- More\n\n{project.log}"})
    assert project.likely() == {"package.json", "src/version.txt"}


def test_a_file_that_is_only_named_keeps_all_its_partners(service, repo):
    project = Project(service, repo).live("rrrrrr")
    assert set(project.check(files=["package.json"])) >= RELEASE_FILES


def test_a_clone_without_old_contents_fetches_nothing_and_is_silent_too(service, repo, tmp_path):
    project = Project(service, repo).live("rrrrrr")
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "--filter=blob:none", repo.root.as_uri(), tmp_path / "thin")
    project.repo = thin = Repo(tmp_path / "thin")
    objects = thin.git("count-objects", "-v")
    thin.write(project.depend())
    assert project.likely() == set()
    thin.write(project.bump())
    assert project.likely() == RELEASE_FILES
    assert thin.git("count-objects", "-v") == objects


@pytest.mark.parametrize(
    ("change", "partners"),
    [
        ({"pinia": "^3.0.0"}, set()),
        ({"vue": "^9.0.0"}, {"vue-ts"}),
        ({"vite": "^9.0.0"}, {"vue-ts", "react"}),
    ],
)
def test_a_range_that_manifests_share_ties_only_that_line(service, repo, change, partners):
    def manifest(name, number, more=()):
        ranges = dict.fromkeys(["vite", name.removesuffix("-ts")], f"^1.{number}.0") | dict(more)
        return {f"{name}/package.json": json.dumps({"dependencies": ranges}, indent=2)}

    for n in range(8):
        repo.commit(manifest("vue", n) | manifest("vue-ts", n) | manifest("react", n))
    repo.write(manifest("vue", 7, change))
    found = service.check(repo_root=str(repo.root))["files"]
    assert {file["path"].split("/")[0] for file in found if file["level"] != "Low"} == partners


def test_hooks_name_the_files_of_a_release_only_for_one(service, repo):
    project = Project(service, repo).live("rrrrrr")
    assert "CHANGELOG" not in Session(repo.root).read("package.json")
    for name, change in (("two", project.depend), ("three", project.bump)):
        told = Session(repo.root, name).edit("package.json", change()["package.json"])
        assert ("CHANGELOG" in told) == (name == "three")
