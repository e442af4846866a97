"""`remember-many` gives the facts that were meant, or an error that names the cause."""

import json

import pytest

from forelore import ValidationError
from forelore.cli.facts import parse

BOTH = ["One.", {"content": "Two // 2."}]
LIST = json.dumps(BOTH, indent=2)


@pytest.mark.parametrize(
    "text",
    [
        LIST,
        f'{{"facts": {LIST}}}',
        json.dumps({"data": {"memories": BOTH}}),
        f"```json\n{LIST}\n```\n",
        f"// From May\n/* Two\nlines */\n{LIST} // End\n# Done",
        '[ // first\n"One.", /* next */ {"content": "Two // 2.",},\n]',
        '"One.",\n{\n  "content": "Two // 2."\n}\n',
        '```\nOne.\n{"content": "Two // 2."}\n```',
        '["One."]\n[{"content": "Two // 2."}]',
    ],
)
def test_json_however_it_is_dressed(text):
    assert parse(text) == BOTH


def test_sentences_that_start_or_end_like_json():
    lines = [
        *("[api] Use v2", '"Fast" means under "5 ms"', '"Done" is a state.', "{name} is filled in"),
        *('["a"] is the default', '{"a": 1} is the default', "[ ] Ask Ines", "[[Deploys]] says so"),
        *(
            "#42 is fixed",
            "'Quoted'",
            '"C:\\path"',
            "9" * 5_000,
            '"Unclosed quote',
            "[1] is a note",
        ),
        *("/* is a comment's start", '"timeout": how long we wait', "[db] See [api]"),
    ]
    assert parse("\n".join(lines)) == lines
    assert [parse(line) for line in lines] == [[line] for line in lines]


@pytest.mark.parametrize("text", [LIST, json.dumps(BOTH), json.dumps({"facts": BOTH}, indent=1)])
def test_json_that_is_cut_short_anywhere_is_refused(text):
    for end in range(1, len(text)):
        with pytest.raises(ValidationError, match="cut short"):
            parse(text[:end])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LIST[2:], "Line 5 is a piece of JSON"),
        (f"```json\n{LIST}", "Line 1 opens a code fence"),
        (f"Here they are:\n```json\n{LIST}\n```", "Line 1 stands outside"),
        (f"{LIST}\nHope that helps!", "Line 7 is text beside the JSON"),
        (f"facts = {LIST}", "Line 1 is a piece of JSON"),
        ("['One.', 'Two.']", "Line 1 is not valid JSON"),
        ('{"content": "One."}\n{"content": "Tw', "Line 2 is not valid JSON"),
        ('{"content": "One.", "content": "Two."}', "same key twice"),
        (json.dumps({"workspace": "hr", "facts": BOTH}), "--workspace"),
        (f'[{{"content": "One.", "importance": {"9" * 5_000}}}]', "5,000 digits"),
        ("[" * 100_000 + '"a"' + "]" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_broken_or_ambiguous_names_its_cause(text, cause):
    with pytest.raises(ValidationError, match=cause):
        parse(text)


def test_powershell_writes_utf_16(cli):
    done = cli("remember-many", "--json", stdin=f"```json\n{LIST}\n```".encode("utf-16"))
    assert json.loads(done.output)["ops"] == {"add": 2}


def test_a_fence_on_one_line_and_rules_between_facts():
    assert parse('```json ["a", "b"] ```\n') == ["a", "b"]
    assert parse("One.\n---\nTwo.") == ["One.", "Two."]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('tent": "a"}, {"content": "b"}]', "piece of JSON"),
        ("- content: a\n  title: b", "YAML or CSV"),
        ("content,title\na,b", "YAML or CSV"),
    ],
)
def test_other_data_is_not_stored_as_lines(text, cause):
    with pytest.raises(ValidationError, match=cause):
        parse(text)
