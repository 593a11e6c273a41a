"""Draws verdicts as an SVG: a bar for each line of their table, from parity with its peer."""

import math
from html import escape

from table import advantage

# The axis is logarithmic, from 1 / REACH to REACH, so that a loss is as long as the same win.
REACH = 3
WIDTH, PITCH, TOP = 930, 18, 80
NAME_X, PEER_X, CENTRE, HALF = 10, 400, 612, 195
MET, MISSED = "#2166ac", "#d6452b"


def _x(ratio):
    return round(CENTRE + HALF * max(-1, min(1, math.log(ratio, REACH))), 1)


def _text(x, y, words, anchor="start", colour="#222"):
    return f'<text x="{x:g}" y="{y + 4}" text-anchor="{anchor}" fill="{colour}">{escape(words)}</text>'


def _box(left, right, y, height, colour):
    size = f'width="{max(right - left, 1):g}" height="{height}"'
    return f'<rect x="{left:g}" y="{y - height / 2:g}" {size} fill="{colour}"/>'


def _line(y, name, demand):
    """Of a demand's alternatives, it draws the one that does best against its target."""
    yield _text(NAME_X, y, name)
    if not demand:
        yield _text(CENTRE + 5, y, "failed", colour=MISSED)
        return
    best = max(demand, key=lambda comparison: advantage(comparison) / advantage(comparison, "target"))
    colour, ratio = MET if best["met"] else MISSED, advantage(best)
    end, mark = _x(ratio), _x(advantage(best, "target"))
    yield _text(PEER_X, y, best["peer"], "end", "#555")
    yield _box(min(end, CENTRE), max(end, CENTRE), y, 9, colour)
    yield _box(mark - 1, mark + 1, y, 13, "#000")
    label = f"{ratio:.2f}" if ratio < 10 else f"{ratio:,.0f}"
    label += (" level" if best["level"] else "") + ("" if best["met"] else " missed")
    yield _text(max(end, mark, CENTRE) + 5, y, label, colour=colour)


def draw(verdicts):
    lines = [
        (row, "" if position else verdict["name"], demand)
        for row, verdict in enumerate(verdicts)
        for position, demand in enumerate(verdict.get("demands", [[]]))
    ]
    height = TOP + PITCH * len(lines) + 16
    met = sum(any(comparison["met"] for comparison in demand) for *_, demand in lines)
    stripes, marks = [], []
    for number, (row, name, demand) in enumerate(lines):
        y = TOP + PITCH * number
        if row % 2 == 0:
            stripes.append(_box(0, WIDTH, y, PITCH, "#f2f2f2"))
        marks += _line(y, name, demand)
    axis = []
    for label, ratio in {
        "1/3": 1 / 3,
        "1/2": 1 / 2,
        "2/3": 2 / 3,
        "1": 1,
        "1.5": 1.5,
        "2": 2,
        "3": 3,
    }.items():
        x, colour = _x(ratio), "#555" if ratio == 1 else "#d4d4d4"
        axis.append(f'<path d="M{x} {TOP - 9}V{height - 22}" stroke="{colour}"/>')
        axis += [_text(x, y, label, "middle") for y in (TOP - 18, height - 12)]
    title = f"Tileyard against each peer or limit: {met} of {len(lines)} targets met"
    key = "Right of 1 is better: the rate over the peer's, or the peer's time or memory over ours."
    marks_key = f"A black mark is the target. Blue meets it, and red misses it. Bars stop at {REACH} times."
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
        f' viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="11">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        f'<g font-size="14" font-weight="bold">{_text(NAME_X, 14, title)}</g>',
        _text(NAME_X, 32, key),
        _text(NAME_X, 46, marks_key),
        *stripes,
        *axis,
        *marks,
        "</svg>\n",
    ]
    return "\n".join(parts)
