"""Puts the runs of ./dev bench in the documents, each between its two marks.

The dozen rows go to docs/performance.md, its plot and the project's README, all from one report. The other
rows go to the README in this folder.
"""

import json
import re
import sys
from dataclasses import dataclass

from plot import draw
from rows import DOZEN, PEERS, ROWS
from table import HEADER, ROUNDS, advantage, judge, lines_of, number

BEGIN, END = "<!-- ./dev bench --publish writes from here -->", "<!-- to here -->"


@dataclass(frozen=True)
class Report:
    machine: str
    rounds: int
    verdicts: dict[str, dict]


def _read(path):
    """Judged by today's targets."""
    try:
        saved = json.loads(path.read_text())
        verdicts = {verdict["name"]: verdict for verdict in judge(ROWS, saved["runs"], saved["errors"])}
        quick, report = saved["quick"], Report(saved["machine"], saved["rounds"], verdicts)
    except OSError as error:
        sys.exit(f"Cannot read {path}: {error.strerror}.")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        sys.exit(f"{path} is not what this ./dev bench writes ({error!r}). Measure its rows again.")
    if quick:
        sys.exit(f"{path} holds toy sizes. Measure its rows without --quick.")
    return report


class Page:
    """A document, and the part of it that is generated."""

    def __init__(self, path):
        parts = re.fullmatch(f"(.*?){re.escape(BEGIN)}(.*?){re.escape(END)}(.*)", path.read_text(), re.DOTALL)
        if not parts:
            sys.exit(f"{path} has no place for figures. Mark it with the lines\n{BEGIN}\n{END}")
        self._path = path
        self._before, self.generated, self._after = parts.groups()

    def write(self, generated):
        self._path.write_text(f"{self._before}{BEGIN}\n\n{generated}\n{END}{self._after}")


def _table(header, lines):
    head, *body = (f"| {' | '.join(line)} |\n" for line in [header, *lines])
    return head + "|---" * len(header) + "|\n" + "".join(body)


def _rows_of_table(text):
    """Each row's lines, by its name."""
    rows = {}
    for text_line in text.strip().splitlines()[2:]:
        line = [cell.strip() for cell in text_line.split("|")[1:-1]]
        if line[0]:
            lines = rows[line[0]] = []
        lines.append(line)
    return rows


def _headline(verdict):
    """A row's cells against the best of its peers, or None if it has no peer."""
    comparisons = [each for demand in verdict.get("demands", []) for each in demand if each["peer"] in PEERS]
    if not comparisons:
        return None
    best = min(comparisons, key=advantage)
    speed = "level" if best["level"] else f"{number(advantage(best))} times"
    return [verdict["work"], best["peer"], speed]


def _publish_dozen(report, root, performance, readme):
    verdicts = [report.verdicts[row.name] for row in ROWS if row.name in DOZEN]
    setting = f"Two cores of {report.machine}, medians of {report.rounds} interleaved rounds.\n\n"
    (root / "docs/performance.svg").write_text(draw(verdicts))
    performance.write(setting + _table(HEADER, [line for verdict in verdicts for line in lines_of(verdict)]))
    headlines = filter(None, map(_headline, verdicts))
    readme.write(setting + _table(["work", "the best peer", "Tileyard's speed against it"], headlines))
    print("Replaced the dozen rows of docs/performance.md, its plot, and the figures of README.md.")


def _publish_others(reports, page):
    """A row comes whole from the last report that has it. One that no report has stays as it is."""
    rows, fresh = _rows_of_table(page.generated), {}
    for report in reports:
        for name, verdict in report.verdicts.items():
            if name not in DOZEN:
                first, *rest = lines_of(verdict)
                fresh[name] = [[*first, report.machine], *([*line, ""] for line in rest)]
    rows |= fresh
    lines = []
    for row in ROWS:
        if row.name not in DOZEN:
            unmeasured = [[row.name, row.work, "", "", "", "", "", "not measured", ""]]
            lines += rows.get(row.name, unmeasured)
    page.write(_table([*HEADER, "machine"], lines))
    if fresh:
        print(f"Replaced in tests/bench/README.md: {', '.join(fresh)}.")


def publish(paths, root):
    reports = [_read(path) for path in paths]
    performance, readme, others = (
        Page(root / name) for name in ("docs/performance.md", "README.md", "tests/bench/README.md")
    )
    whole = [report for report in reports if report.verdicts.keys() >= set(DOZEN) and report.rounds >= ROUNDS]
    if whole:
        _publish_dozen(whole[-1], root, performance, readme)
    elif left := [name for name in DOZEN if any(name in report.verdicts for report in reports)]:
        print(
            f"Left out {', '.join(left)}: docs/performance.md takes its dozen rows from one run of at least "
            f"{ROUNDS} rounds. Measure them with --dozen."
        )
    _publish_others(reports, others)
