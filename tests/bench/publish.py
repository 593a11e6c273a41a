"""Puts the runs of ./dev bench in the table of docs/performance.md, and draws that table."""

import json
import re
import sys

from plot import draw
from rows import ROWS
from table import HEADER, judge, lines_of


def _text(lines):
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


_HEAD = _text([HEADER]) + "|---" * len(HEADER) + "|\n"


def _rows_of_table(body):
    """Each row's lines, by its name, which a footnote's mark may follow."""
    rows = {}
    for text in body.splitlines():
        line = [cell.strip() for cell in text.split("|")[1:-1]]
        if line[0]:
            lines = rows[line[0].split()[0]] = []
        lines.append(line)
    return rows


def _rows_of_report(path):
    """Judged by today's targets."""
    try:
        report = json.loads(path.read_text())
        quick, verdicts = report["quick"], judge(ROWS, report["runs"], report["errors"])
    except OSError as error:
        sys.exit(f"Cannot read {path}: {error.strerror}.")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        sys.exit(f"{path} is not what this ./dev bench writes ({error!r}). Measure its rows again.")
    if quick:
        sys.exit(f"{path} holds toy sizes. Measure its rows without --quick.")
    return {verdict["name"]: lines_of(verdict) for verdict in verdicts}


def publish(reports, docs):
    """A row comes whole from the last report that has it, so its ratios are those of interleaved runs.

    A row that no report has stays as it is.
    """
    page = docs / "performance.md"
    text = page.read_text()
    table = re.search(re.escape(_HEAD) + r"((?:\|.*\n)*)", text)
    if not table:
        sys.exit(f"{page} has no table of results. It must start with\n{_HEAD}")
    fresh = {}
    for path in reports:
        fresh |= _rows_of_report(path)
    rows = _rows_of_table(table[1]) | fresh
    lines = [line for row in ROWS for line in rows.get(row.name, [])]
    (docs / "performance.svg").write_text(draw(lines))
    page.write_text(text[: table.start(1)] + _text(lines) + text[table.end(1) :])

    names = [row.name for row in ROWS]
    for what, which in {
        "Replaced": list(fresh),
        "Kept": [name for name in names if name in rows and name not in fresh],
        "Never measured": [name for name in names if name not in rows],
        "Dropped, as no row has that name": [name for name in rows if name not in names],
    }.items():
        if which:
            print(f"{what}: {', '.join(which)}")
    return 0
