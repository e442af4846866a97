"""A value keeps its column, and a column gets a name only if the table gives it one."""

import random
import re

import pytest

from forelore import ValidationError
from forelore.documents import formats
from forelore.documents.formats.tables import Cell, pipe_tables, row_lines
from forelore.documents.passages import cut


def texts(text, kind):
    return [passage.text for passage in cut(formats.read_text(text, kind).sections)]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("alice,30,Berlin\nbob,25,Paris", "| alice | 30 | Berlin |\n| bob | 25 | Paris |"),
        ("Alice,Berlin\nBob,Paris", "| Alice | Berlin |\n| Bob | Paris |"),
        ("web-01,prod\nweb-02,test", "| web-01 | prod |\n| web-02 | test |"),
        ("a;1,5;;x\nb;2,5;y|z;", "| a | 1,5 |  | x |\n| b | 2,5 | y\\|z |  |"),
        ("name,Shop\nport,80\nretries,3", "| name | Shop |\n| port | 80 |\n| retries | 3 |"),
        ("Notes\nuse x; not y\nfoo; bar", "Notes: use x; not y\nNotes: foo; bar"),
        ("Tags\na;b\nc;d", "Tags: a;b\nTags: c;d"),
        ("use x; not y\nfoo; bar", "use x; not y\nfoo; bar"),
        ('Facts\n"a, b"\nc, d and e\nf', "Facts: a, b\nFacts: c, d and e\nFacts: f"),
        ("Region,2023,2024\nEU,1,2", "Region: EU; 2023: 1; 2024: 2"),
        (
            "Area,2025,,2026,\n,Q1,Q2,Q1,Q2\nEU,1,2,3,4",
            "Area: EU; 2025 / Q1: 1; 2025 / Q2: 2; 2026 / Q1: 3; 2026 / Q2: 4",
        ),
        ("Name,Note,Age\nAl,,3", "Name: Al; Age: 3\nEmpty columns: Note"),
        ("Name,,Age\nAl,b,3", "Name: Al; column 2: b; Age: 3"),
        ("Plan,Price\nTeam,12\n\nHost,Port\nweb,80", "Plan: Team; Price: 12\nHost: web; Port: 80"),
        (
            "Plan,Price\nTeam,1,5\nSolo,4",
            "More values than columns (Plan, Price): | Team | 1 | 5 |\nPlan: Solo; Price: 4",
        ),
        ("# From: a, b\nid,v,w\n1,2,3", "# From: a, b\nid: 1; v: 2; w: 3"),
        ('Name\tSize\n"5 disk\t3\n"7 disk\t4', 'Name: "5 disk; Size: 3\nName: "7 disk; Size: 4'),
        ('Name,Note\nAl,"said \\"hi\\", ok"', 'Name: Al; Note: said "hi", ok'),
        ("```csv\nPlan,Price\nTeam,12\n```", "Plan: Team; Price: 12"),
    ],
)
def test_delimited_text(given, expected):
    assert texts(given, "table") == [expected]


def test_a_quote_cannot_swallow_rows():
    with pytest.raises(ValidationError, match="Line 2 opens a quote"):
        texts('Name,Size\n"five,3\nsix,4\n"seven" inch,5', "table")


def test_a_cell_of_150_kb():
    found = texts(f'Name,Text\nAl,"{"word " * 30_000}"\nBo,last', "table")
    assert " ".join(found).count("word") == 30_000 and found[-1].endswith("Name: Bo; Text: last")


ROWS = [(f"service-{n}", f"team {n * 7919 % 101}") for n in range(200)]


@pytest.mark.parametrize(
    ("kind", "start", "header", "row"),
    [
        ("html", "<table><tr><th>Service<th>Owner", "| Service | Owner |", "<tr><td>{}<td>{}"),
        ("markdown", "- Owners:\n\n  |Service|Owner|\n  |-|-|", "|Service|Owner|", "  |{}|{}|"),
        ("markdown", "<table>\n<tr><th>Service</th></tr>", "<th>Service", "<tr><td>{}</td><td>{}"),
        ("rst", "======= =====\nService Owner\n======= =====", "Service Owner", "{} {}"),
        ("rst", "+---------+\n| Service |\n+=========+", "| Service |", "| {} {} |\n+---------+"),
        (
            "rst",
            ".. list-table::\n\n  * - Service\n    - Owner",
            "* - Service",
            "  * - {}\n    - {}",
        ),
        ("table", "Dienst,Wer", "| Dienst | Wer |", "Z{0[0]}{0[1]},Z{1[0]}\nZx,Zy"),
    ],
)
def test_each_passage_of_a_long_table_has_its_header(kind, start, header, row):
    found = texts("\n".join([start, *(row.format(*one) for one in ROWS)]), kind)
    assert len(found) > 2 and all(header in text for text in found)
    if kind != "table":
        assert all(any(a in text and b in text for text in found) for a, b in ROWS)


@pytest.mark.parametrize("seed", range(40))
def test_merged_cells_stand_in_every_place_that_they_cover(seed):
    rng = random.Random(seed)
    height, width = rng.randint(2, 6), rng.randint(2, 5)
    grid = [[""] * width for _ in range(height)]
    page = "<table><thead><tr>" + "".join(f"<th>h{n}" for n in range(width)) + "<tbody>"
    for down, row in enumerate(grid):
        page += "<tr>"
        for across in (at for at in range(width) if not row[at]):
            free = len(re.match("0*", "".join("01"[bool(one)] for one in row[across:]))[0])
            # The first row is whole, so that every column has a cell of its own.
            wide = rng.randint(1, min(free, width - 1)) if down else 1
            tall, value = rng.randint(1, height - down), f"{down}.{across}"
            page += f"<td rowspan={tall} colspan={wide}>{value}" + "</td>" * rng.randint(0, 1)
            for covered in grid[down : down + tall]:
                covered[across : across + wide] = [value] * wide
    (text,) = texts(page, "html")
    assert [line[2:-2].split(" | ") for line in text.split("\n")[2:]] == grid


def test_no_value_of_any_grid_is_lost():
    rng = random.Random(5)
    for _ in range(1_500):
        width, grid = rng.randint(1, 5), []
        for down in range(rng.randint(1, 7)):
            grid.append(row := [])
            for at in range(width):
                text = rng.choice(["", "", "w{}", "{}", "name {}", "w" * 70 + "{}"])
                choices = [Cell(text.format(100 + down * 5 + at), down, at)] * 4
                above = [grid[-2][at]] if down and grid[-2][at].column == at else []
                row.append(
                    rng.choice([*choices, *row[-1:] * (down == row[-1].row if row else 0), *above])
                )
        for lines in (row_lines(grid), pipe_tables(grid, rng.choice([-1, 0, 1, 2]))):
            shown = "\n".join(lines)
            assert all(cell.text in shown for row in grid for cell in row), (grid, shown)
