"""A short command checks its arguments without importing pydantic's Python code."""

import subprocess
import sys

from tests.support import imports

_PROGRAM = """
import forelore
with forelore.MemoryService.create(embed_model="") as memory:
    memory.list_memories()
    import pydantic, pydantic_core
    assert pydantic_core._pydantic_core.ValidationError is pydantic.ValidationError
    assert pydantic.TypeAdapter(int).validate_python("3") == 3
    try:
        memory.list_memories(limit=0)
    except forelore.ValidationError as error:
        print(error)
"""


def test_impact_loads_only_the_compiled_validator(repo, monkeypatch):
    repo.touch("a.py")
    monkeypatch.chdir(repo.root)
    output, modules = imports(["impact", "a.py"], "")
    assert output and "forelore.arguments" in modules
    assert not modules & {"pydantic", "pydantic_core", "pydantic_core.core_schema"}


def test_a_program_can_still_use_pydantic_afterwards():
    done = subprocess.run([sys.executable, "-c", _PROGRAM], capture_output=True, text=True)
    assert done.stdout.startswith("limit must be a whole number"), done.stderr
