"""RSpec, Rails and minitest, a file at a time."""

import re

from forelore.code.runners.target import Run, Target


def command(target: Target) -> Run | None:
    folder = target.nearest("Gemfile", ".rspec") or ""
    start = ["bundle", "exec"] if target.has(f"{folder}Gemfile") else []
    path = target.seen_from(folder)
    if re.search(r"[:*?[{]", path):
        return None  # They would be read as a line, an example or a pattern.
    if path.endswith("_spec.rb") and (target.has(f"{folder}.rspec") or "RSpec" in target.source):
        return Run([*start, "rspec", path], folder)
    if path.startswith("test/") and target.has(f"{folder}bin/rails"):
        return Run(["bin/rails", "test", path], folder)
    if path.startswith("test/") and re.search(r"(?m)^require.*(helper|minitest)", target.source):
        return Run([*start, "ruby", "-Ilib:test", path], folder)
    return None
